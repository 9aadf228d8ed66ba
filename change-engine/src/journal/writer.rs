//! The one task that writes. Jobs that wait together are committed together, so concurrent
//! changes share each sync of the disk.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::{
    sync::{mpsc, oneshot},
    time::Instant,
};

use super::{
    connect::Location,
    database::{Connection, Parameter, Statement, sql, unavailable},
};
use crate::problem::{Problem, Result};

const MOST_JOBS_IN_A_COMMIT: usize = 64;
const COMMIT_TIMEOUT: Duration = Duration::from_secs(30);
/// How often an idle PostgreSQL connection, which is this process's sign of life, is checked.
const IDLE_CHECK: Duration = Duration::from_secs(5);
/// More than the journal needs for an ordinary write.
const PROBE_BYTES: usize = 256 << 10;

pub struct Job {
    /// Unless this touches a row, the job is skipped.
    pub guard: Option<Statement>,
    pub statements: Vec<Statement>,
    /// Whether it must be on disk when it is answered.
    pub durable: bool,
    /// Whether what it deletes must also leave SQLite's log.
    pub erases: bool,
}

impl Job {
    /// It reaches the disk with the next durable one.
    pub fn lazy(statements: Vec<Statement>) -> Self {
        Self { guard: None, statements, durable: false, erases: false }
    }

    /// One statement, for which [`Writer::run`] tells whether it touched a row.
    pub fn checked(statement: Statement) -> Self {
        Self { guard: Some(statement), ..Self::lazy(Vec::new()) }
    }
}

type Queued = (Job, oneshot::Sender<Result<bool>>);

pub struct Writer {
    queue: mpsc::UnboundedSender<Queued>,
    /// Until when the last probe of the disk counts. A failed commit ends that.
    probed_until: Mutex<Instant>,
    probe_interval: Duration,
}

impl Writer {
    pub async fn start(location: Location, process: i64) -> Result<Self> {
        // PostgreSQL archives every byte that a probe writes.
        let seconds = if matches!(location, Location::Postgres(_)) { 60 } else { 1 };
        let session = Arc::new(Session { location, process });
        let opening = Arc::clone(&session);
        let connection = session.location.run(async move { opening.connect().await }).await?;
        let (queue, jobs) = mpsc::unbounded_channel();
        tokio::spawn(session.serve(Some(connection), jobs));
        let probed_until = Mutex::new(Instant::now());
        Ok(Self { queue, probed_until, probe_interval: Duration::from_secs(seconds) })
    }

    /// Whether the job's guard let it run.
    pub async fn run(&self, job: Job) -> Result<bool> {
        let (answer, answered) = oneshot::channel();
        self.queue.send((job, answer)).map_err(|_| Problem::fault())?;
        let ran = answered.await.map_err(|_| Problem::fault())?;
        ran.inspect_err(|_| *self.probed_until.lock() = Instant::now())
    }

    /// Fails if the database cannot be written to, or has no room left.
    pub async fn check(&self) -> Result<()> {
        let mut statements = vec![sql!("DELETE FROM blobs WHERE change_id = ''")];
        if Instant::now() < *self.probed_until.lock() {
            return self.run(Job::lazy(statements)).await.map(drop);
        }
        // Random, so that it cannot be compressed.
        let bytes = Parameter::Bytes(rand::random_iter().take(PROBE_BYTES).collect());
        statements.insert(0, sql!("INSERT INTO blobs VALUES ('', 0, 0, '', 0, $1)", bytes));
        self.run(Job::lazy(statements)).await?;
        *self.probed_until.lock() = Instant::now() + self.probe_interval;
        Ok(())
    }
}

struct Session {
    location: Location,
    process: i64,
}

impl Session {
    async fn serve(
        self: Arc<Self>,
        mut connection: Option<Connection>,
        mut queue: mpsc::UnboundedReceiver<Queued>,
    ) {
        let mut waiting = Vec::new();
        loop {
            let next = queue.recv_many(&mut waiting, MOST_JOBS_IN_A_COMMIT);
            match tokio::time::timeout(IDLE_CHECK, next).await {
                Ok(0) => return,
                Ok(_) => {}
                Err(_) if matches!(self.location, Location::Folder(_)) => continue,
                Err(_) => {
                    let checking = self.resume(connection, "SELECT 1");
                    let checked = tokio::time::timeout(IDLE_CHECK, checking).await;
                    connection = checked.ok().and_then(Result::ok);
                    continue;
                }
            }
            let (jobs, answers): (Vec<_>, Vec<_>) = waiting.drain(..).unzip();
            let committing = self.location.run(Arc::clone(&self).commit(connection.take(), jobs));
            let committed = tokio::time::timeout(COMMIT_TIMEOUT, committing).await;
            let ran = committed.unwrap_or_else(|late| Err(unavailable(late))).map(|(used, ran)| {
                connection = Some(used);
                ran
            });
            for (index, answer) in answers.into_iter().enumerate() {
                let _ = answer.send(ran.as_ref().map(|ran| ran[index]).map_err(Clone::clone));
            }
        }
    }

    async fn connect(&self) -> Result<Connection> {
        let mut connection = self.location.connect().await?;
        if matches!(self.location, Location::Postgres(_)) {
            let sign_of_life = sql!("SELECT pg_advisory_lock($1)::text", self.process);
            connection.execute(&sign_of_life).await?;
        }
        Ok(connection)
    }

    /// Runs `script` on the old connection, or on a new one if that has been lost.
    async fn resume(&self, old: Option<Connection>, script: &'static str) -> Result<Connection> {
        if let Some(mut connection) = old
            && connection.script(script).await.is_ok()
        {
            return Ok(connection);
        }
        let mut connection = self.connect().await?;
        connection.script(script).await?;
        Ok(connection)
    }

    /// On any failure the connection is dropped, which rolls the transaction back.
    async fn commit(
        self: Arc<Self>,
        connection: Option<Connection>,
        jobs: Vec<Job>,
    ) -> Result<(Connection, Vec<bool>)> {
        let begin = self.location.begin(jobs.iter().any(|job| job.durable));
        let erases = jobs.iter().any(|job| job.erases);
        let mut connection = self.resume(connection, begin).await?;
        let mut ran = Vec::new();
        for job in jobs {
            let may_run = match &job.guard {
                Some(guard) => connection.execute(guard).await?,
                None => true,
            };
            for statement in job.statements.into_iter().filter(|_| may_run) {
                connection.execute(&statement).await?;
            }
            ran.push(may_run);
        }
        connection.script("COMMIT").await?;
        if erases && matches!(self.location, Location::Folder(_)) {
            // The jobs are committed even if this fails, and a later checkpoint does the same.
            let _ = connection.script("PRAGMA wal_checkpoint(TRUNCATE)").await;
        }
        Ok((connection, ran))
    }
}

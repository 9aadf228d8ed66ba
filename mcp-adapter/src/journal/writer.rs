//! The one task that writes. Jobs that wait together are committed together, so concurrent
//! changes share each sync of the disk.

use std::{borrow::Cow, time::Duration};

use sqlx::{
    Any, AnyConnection, AssertSqlSafe, Connection, Executor, any::AnyArguments, query::Query,
};
use tokio::sync::{mpsc, oneshot};

use super::{Location, unavailable};
use crate::{Result, call::fault};

const MOST_JOBS_IN_A_COMMIT: usize = 64;
const COMMIT_TIMEOUT: Duration = Duration::from_secs(30);
/// How often an idle PostgreSQL connection, which is this process's sign of life, is checked.
const IDLE_CHECK: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub enum Parameter {
    Text(String),
    Integer(i64),
    Bytes(Vec<u8>),
}

impl<T: AsRef<str> + ?Sized> From<&T> for Parameter {
    fn from(text: &T) -> Self {
        // PostgreSQL takes no NUL in a text. Stored JSON has it escaped, so only a filter can.
        Self::Text(text.as_ref().replace('\0', "\u{fffd}"))
    }
}

impl From<i64> for Parameter {
    fn from(number: i64) -> Self {
        Self::Integer(number)
    }
}

impl From<u32> for Parameter {
    fn from(number: u32) -> Self {
        Self::Integer(number.into())
    }
}

/// SQL that both databases take. Every value but a number goes in as a parameter.
#[derive(Clone)]
pub struct Statement {
    pub text: Cow<'static, str>,
    pub parameters: Vec<Parameter>,
}

macro_rules! sql {
    ($text:expr $(, $parameter:expr)* $(,)?) => {
        $crate::journal::writer::Statement {
            text: $text.into(),
            parameters: vec![$($parameter.into()),*],
        }
    };
}
pub(super) use sql;

impl Statement {
    pub fn query(&self) -> Query<'_, Any, AnyArguments> {
        let query = sqlx::query(AssertSqlSafe(self.text.as_ref()));
        self.parameters.iter().fold(query, |query, parameter| match parameter {
            Parameter::Text(text) => query.bind(text.as_str()),
            Parameter::Integer(number) => query.bind(*number),
            Parameter::Bytes(bytes) => query.bind(bytes.as_slice()),
        })
    }
}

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
}

type Queued = (Job, oneshot::Sender<Result<bool>>);

#[derive(Clone)]
pub struct Writer(mpsc::UnboundedSender<Queued>);

impl Writer {
    pub async fn start(location: Location, process: i64) -> Result<Self> {
        let mut task = Task { location, process, connection: None };
        task.connection = Some(task.connect().await?);
        let (queue, jobs) = mpsc::unbounded_channel();
        tokio::spawn(task.run(jobs));
        Ok(Self(queue))
    }

    /// Whether the job's guard let it run.
    pub async fn run(&self, job: Job) -> Result<bool> {
        let (answer, answered) = oneshot::channel();
        self.0.send((job, answer)).map_err(|_| fault())?;
        answered.await.map_err(|_| fault())?
    }
}

struct Task {
    location: Location,
    process: i64,
    connection: Option<AnyConnection>,
}

impl Task {
    async fn run(mut self, mut queue: mpsc::UnboundedReceiver<Queued>) {
        let mut waiting = Vec::new();
        loop {
            let next = queue.recv_many(&mut waiting, MOST_JOBS_IN_A_COMMIT);
            match tokio::time::timeout(IDLE_CHECK, next).await {
                Ok(0) => return,
                Ok(_) => {}
                Err(_) => {
                    self.check_connection().await;
                    continue;
                }
            }
            let (jobs, answers): (Vec<_>, Vec<_>) = waiting.drain(..).unzip();
            let committed = tokio::time::timeout(COMMIT_TIMEOUT, self.commit(&jobs)).await;
            let committed = committed.unwrap_or_else(|elapsed| Err(unavailable(elapsed)));
            for (index, answer) in answers.into_iter().enumerate() {
                let _ = answer.send(committed.as_ref().map(|ran| ran[index]).map_err(Clone::clone));
            }
        }
    }

    async fn check_connection(&mut self) {
        if let Some(mut connection) = self.connection.take()
            && matches!(tokio::time::timeout(IDLE_CHECK, connection.ping()).await, Ok(Ok(())))
        {
            self.connection = Some(connection);
        } else if let Ok(connected) = tokio::time::timeout(IDLE_CHECK, self.connect()).await {
            self.connection = connected.ok();
        }
    }

    async fn connect(&mut self) -> Result<AnyConnection> {
        let mut connection = self.location.connect().await?;
        if matches!(self.location, Location::Postgres(_)) {
            let sign_of_life = sql!("SELECT pg_advisory_lock($1)::text", self.process);
            sign_of_life.query().execute(&mut connection).await?;
        }
        Ok(connection)
    }

    /// On any failure the connection is dropped, which rolls the transaction back.
    async fn commit(&mut self, jobs: &[Job]) -> Result<Vec<bool>> {
        let begin = self.location.begin(jobs.iter().any(|job| job.durable));
        let mut begun = None;
        if let Some(mut connection) = self.connection.take() {
            begun = connection.execute(begin).await.is_ok().then_some(connection);
        }
        let mut connection = match begun {
            Some(connection) => connection,
            None => {
                let mut connection = self.connect().await?;
                connection.execute(begin).await?;
                connection
            }
        };
        let mut ran = Vec::new();
        for job in jobs {
            let may_run = match &job.guard {
                Some(guard) => guard.query().execute(&mut connection).await?.rows_affected() > 0,
                None => true,
            };
            for statement in job.statements.iter().filter(|_| may_run) {
                statement.query().execute(&mut connection).await?;
            }
            ran.push(may_run);
        }
        connection.execute("COMMIT").await?;
        if matches!(self.location, Location::Folder(_)) && jobs.iter().any(|job| job.erases) {
            // The jobs are committed whatever becomes of this, and a later checkpoint does the same.
            let _ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").await;
        }
        self.connection = Some(connection);
        Ok(ran)
    }
}

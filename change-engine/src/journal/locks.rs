//! Locks on paths, shared by all processes on one journal.
//!
//! A request takes one ticket for all its claims, and waits only for earlier tickets that clash
//! with it. So locks are fair, cannot deadlock, and writes to different items never wait.

use std::{
    collections::{HashSet, hash_map::Entry},
    time::Duration,
};

use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::{Claims, Job, Journal, Statement, liveness::NOBODY, sql};
use crate::problem::{Problem, Result};

pub const LONGEST_WAIT: Duration = Duration::from_secs(120);
const POLL_RANGE: (Duration, Duration) = (Duration::from_millis(1), Duration::from_millis(50));

/// Released when dropped. If a change under it is still pending then, it becomes an [`Orphan`].
pub struct Lock {
    journal: Journal,
    holder: String,
}

/// A lock whose process has died or given up. It holds until its change has been settled.
pub struct Orphan {
    holder: String,
    owner: i64,
}

impl Lock {
    /// `None` if this process has that lock already.
    fn new(journal: &Journal, holder: String) -> Option<Self> {
        let mut held = journal.0.held.lock();
        let Entry::Vacant(free) = held.entry(holder.clone()) else { return None };
        free.insert(CancellationToken::new());
        Some(Self { journal: journal.clone(), holder })
    }

    pub fn holder(&self) -> &str {
        &self.holder
    }

    /// Touches a row only while the lock is ours. Another process takes it over if we seem dead,
    /// as after a lost connection to PostgreSQL.
    pub(super) fn fence(&self) -> Statement {
        let owner = self.journal.0.process.id;
        sql!("UPDATE locks SET owner = owner WHERE holder = $1 AND owner = $2", &self.holder, owner)
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        let (journal, holder) = (self.journal.clone(), self.holder.clone());
        let owner = journal.0.process.id;
        let statements = vec![
            sql!(
                "DELETE FROM locks WHERE holder = $1 AND owner = $2 AND NOT EXISTS
                     (SELECT 1 FROM changes WHERE holder = $1 AND status = 'pending')",
                &holder,
                owner
            ),
            sql!(
                "UPDATE locks SET owner = $3 WHERE holder = $1 AND owner = $2",
                &holder,
                owner,
                NOBODY
            ),
        ];
        let release = async move {
            while journal.0.writer.run(Job::lazy(statements.clone())).await.is_err() {
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
            let released = journal.0.held.lock().remove(&holder);
            released.inspect(CancellationToken::cancel);
        };
        self.journal.0.releases.spawn_on(release, &self.journal.0.runtime);
    }
}

impl Journal {
    /// Waits for its turn, and gives a conflict when its `patience` ends. An orphan that stands in
    /// the way is passed to `settle`.
    pub async fn lock<Settled: Future<Output = Result<()>>>(
        &self,
        repository: &str,
        claims: &Claims,
        patience: Duration,
        settle: impl Fn(Orphan) -> Settled,
    ) -> Result<Lock> {
        let lock = Lock::new(self, uuid::Uuid::new_v4().to_string()).ok_or_else(Problem::fault)?;
        let ticket = sql!(
            "INSERT INTO locks (holder, owner, repository, claims) VALUES ($1, $2, $3, $4)",
            &lock.holder,
            self.0.process.id,
            repository,
            &crate::to_json(&claims)
        );
        self.0.writer.run(Job::lazy(vec![ticket])).await?;
        let earlier = sql!(
            "SELECT holder, claims FROM locks
             WHERE repository = $1 AND ticket < (SELECT ticket FROM locks WHERE holder = $2)
             ORDER BY ticket",
            repository,
            &lock.holder
        );
        let mut ahead = Vec::new();
        for row in self.read(earlier).await? {
            let theirs: Claims = row.json(1)?;
            if theirs.clashes(claims) {
                ahead.push(row.string(0)?);
            }
        }
        self.wait_for(ahead, patience, settle).await?;
        Ok(lock)
    }

    /// Waits until a change is no longer pending.
    pub async fn wait_for_change<Settled: Future<Output = Result<()>>>(
        &self,
        change_id: &str,
        settle: impl Fn(Orphan) -> Settled,
    ) -> Result<()> {
        let holder =
            sql!("SELECT holder FROM changes WHERE id = $1 AND status = 'pending'", change_id);
        let holders = self.read(holder).await?.into_iter().map(|row| row.string(0));
        self.wait_for(holders.collect::<Result<_, _>>()?, LONGEST_WAIT, settle).await
    }

    async fn wait_for<Settled: Future<Output = Result<()>>>(
        &self,
        mut ahead: Vec<String>,
        patience: Duration,
        settle: impl Fn(Orphan) -> Settled,
    ) -> Result<()> {
        let deadline = Instant::now() + patience;
        let mut pause = POLL_RANGE.0;
        // The last one ahead is watched, so that a release wakes one waiter and not all of them.
        while let Some(last) = ahead.last() {
            let ours = self.0.held.lock().get(last).cloned();
            if let Some(released) = ours {
                let _ = tokio::time::timeout_at(deadline, released.cancelled()).await;
            } else {
                tokio::time::sleep(pause).await;
                pause = (pause + pause / 8).min(POLL_RANGE.1);
            }
            let mut owners =
                self.owners(sql!("SELECT holder, owner FROM locks ORDER BY ticket")).await?;
            let awaited: HashSet<_> = ahead.iter().collect();
            owners.retain(|lock| awaited.contains(&lock.holder));
            if owners.len() < ahead.len() {
                pause = POLL_RANGE.0;
            }
            ahead = owners.iter().map(|lock| lock.holder.clone()).collect();
            if let Some(first) = owners.into_iter().next() {
                if Instant::now() >= deadline {
                    return Err(Problem::conflict(
                        "Another change has held this item for two minutes. Try again later.",
                    ));
                }
                if self.is_orphan(&first).await? {
                    settle(first).await?;
                }
            }
        }
        Ok(())
    }

    pub async fn orphans(&self, repository: &str) -> Result<Vec<Orphan>> {
        let all = sql!(
            "SELECT holder, owner FROM locks WHERE repository = $1 ORDER BY ticket",
            repository
        );
        let mut orphans = Vec::new();
        for lock in self.owners(all).await? {
            if self.is_orphan(&lock).await? {
                orphans.push(lock);
            }
        }
        Ok(orphans)
    }

    /// Takes over an orphan, unless another process was quicker.
    pub async fn adopt(&self, Orphan { holder, owner }: Orphan) -> Result<Option<Lock>> {
        // Dropping the lock releases it only if this process owns it by then.
        let Some(lock) = Lock::new(self, holder) else { return Ok(None) };
        let take = sql!(
            "UPDATE locks SET owner = $3 WHERE holder = $1 AND owner = $2",
            &lock.holder,
            owner,
            self.0.process.id
        );
        let taken = self.0.writer.run(Job::checked(take)).await?;
        Ok(taken.then_some(lock))
    }

    /// A release is not synced to disk, so a crash of PostgreSQL can bring back a lock that this
    /// process has let go of.
    async fn is_orphan(&self, lock: &Orphan) -> Result<bool> {
        match lock.owner == self.0.process.id {
            true => Ok(!self.0.held.lock().contains_key(&lock.holder)),
            false => Ok(!self.is_alive(lock.owner).await?),
        }
    }

    async fn owners(&self, select: Statement) -> Result<Vec<Orphan>> {
        let rows = self.read(select).await?;
        rows.iter()
            .map(|row| Ok(Orphan { holder: row.string(0)?, owner: row.integer(1)? }))
            .collect()
    }
}

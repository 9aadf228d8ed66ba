//! Settles the changes whose process died, or lost the CMS, before they were finished.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;

use crate::{
    Bridge, Caller, Code, Problem, Result,
    changes::{
        Op,
        entry::{self, Entry, Fate},
        reversing::reversal::Purpose,
        running::record::Record,
    },
    journal::{ChangeRow, Claim, Lock, Orphan, Status, Transaction},
};

/// How long a request of a dead process is given to take effect, before its absence counts.
const IN_FLIGHT: Duration = Duration::from_secs(2);
/// How long a request with no answer is watched for, after its change has ended.
const WATCH: Duration = Duration::from_secs(120);
/// How long a change that cannot be settled, though the CMS is up, may keep its items locked.
const PATIENCE: Duration = Duration::from_secs(600);

pub async fn recover(bridge: &Arc<Bridge>) -> Result<()> {
    let Some(caller) = bridge.callers().next() else { return Ok(()) };
    let _one_at_a_time = bridge.recovering.lock().await;
    let (journal, repository) = (bridge.journal().await?, caller.scope().repository());
    let mut outcome = Ok(());
    for orphan in journal.orphans(&repository).await? {
        outcome = outcome.and(settle(bridge, orphan).await);
    }
    for change in journal.in_doubt(&repository, Timestamp::now() - WATCH).await? {
        if let Some(caller) = bridge.caller(&change.caller) {
            outcome = outcome.and(settled(&caller, &change.id).await.map(drop));
        }
    }
    outcome
}

/// On an error the lock becomes an orphan again, and the next to meet it tries anew.
pub async fn settle(bridge: &Arc<Bridge>, orphan: Orphan) -> Result<()> {
    let journal = bridge.journal().await?;
    let Some(lock) = journal.adopt(orphan).await? else { return Ok(()) };
    let Some(change) = journal.pending_under(&lock).await? else { return Ok(()) };
    let age = age(&change);
    let Some(caller) = bridge.caller(&change.caller) else {
        return give_up_in_time(
            bridge,
            &change,
            &lock,
            Problem::conflict(
                "An unfinished change holds this item, and its caller is not in this process's \
                 settings. Start the bridge that has that caller, or wait ten minutes.",
            ),
        )
        .await;
    };
    let mut record = Record::resume(&caller, journal, lock, change.clone()).await?;
    match complete_or_roll_back(&mut record, age).await {
        Ok(()) => {
            tracing::warn!(change = change.id, status = %record.change.status, "settled an unfinished change");
            Ok(())
        }
        Err(problem) => give_up_in_time(bridge, &change, &record.into_lock(), problem).await,
    }
}

async fn complete_or_roll_back(record: &mut Record, age: Duration) -> Result<()> {
    let Some(last) = record.entries.len().checked_sub(1) else { return record.finish(None).await };
    // An answer that a live process waited for in vain may be delayed for any length of time.
    let was_awaited = record.entries[last].has(Fate::Lost);
    let is_upload = record.entries[last].ops(Fate::Sending).any(|op| op.new_bytes().is_some());
    if !is_upload {
        record.look_again(last, false).await?;
    }
    if !record.entries[last].summary.is_complete {
        tokio::time::sleep(IN_FLIGHT.saturating_sub(age)).await;
        record.look_again(last, !was_awaited).await?;
    }
    if record.status() != Status::Applied {
        match (record.header.atomic, record.entries[last].summary.is_complete) {
            (true, _) => record.roll_back(0..last + 1, Purpose::Recovery).await,
            (false, false) => record.roll_back(last..last + 1, Purpose::Recovery).await,
            (false, true) => {}
        }
    }
    if record.is_cut_off {
        return Err(Problem::cms_unavailable(
            "The CMS cannot be reached to finish an earlier change. Try again once it is up.",
        ));
    }
    record.finish(None).await
}

async fn give_up_in_time(
    bridge: &Bridge,
    change: &ChangeRow,
    lock: &Lock,
    problem: Problem,
) -> Result<()> {
    if problem.code == Code::CmsUnavailable || age(change) < PATIENCE {
        return Err(problem);
    }
    let mut transaction = Transaction::default();
    transaction.set_status(&change.id, Status::Unknown);
    bridge.journal().await?.commit(transaction, lock).await
}

fn age(change: &ChangeRow) -> Duration {
    Timestamp::now().duration_since(change.touched_at).try_into().unwrap_or_default()
}

/// Waits for a change to end, and looks whether a request of it has arrived late. The record holds
/// a lock that keeps the change as it is.
pub async fn settled(caller: &Caller, change_id: &str) -> Result<Option<Record>> {
    let (journal, repository) = (caller.bridge.journal().await?, caller.scope().repository());
    let lock = caller.lock(&[Claim::named("change", change_id)]).await?;
    journal.wait_for_change(change_id, |orphan| settle(&caller.bridge, orphan)).await?;
    if let Some(change) = journal.change(&repository, change_id).await? {
        look_for_latecomers(caller, change).await?;
    }
    match journal.change(&repository, change_id).await? {
        Some(change) => Record::resume(caller, journal, lock, change).await.map(Some),
        None => Ok(None),
    }
}

/// A request that completes its change makes it applied. Any other is taken back like the rest.
async fn look_for_latecomers(caller: &Caller, change: ChangeRow) -> Result<()> {
    let (journal, is_watched) = (caller.bridge.journal().await?, age(&change) < WATCH);
    let entries = entry::load(journal, &change.id).await?;
    // As time passes, a value that is as it should be is ever more likely someone else's work. It
    // may then still prove a lone write applied, but is not taken back.
    let is_sought = |entry: &Entry| {
        entry.open_op().is_some() && (is_watched || (entries.len() == 1 && entry.has(Fate::Lost)))
    };
    let sought: Vec<usize> =
        (0..entries.len()).filter(|index| is_sought(&entries[*index])).collect();
    if sought.is_empty() {
        return Ok(());
    }
    let claims = sought.iter().map(|index| &entries[*index]).flat_map(|entry| {
        entry.open_op().into_iter().flat_map(Op::claims).chain([Claim::item(entry.path())])
    });
    let lock = caller.lock(&claims.collect::<Vec<_>>()).await?;
    let mut record = Record::resume(caller, journal, lock, change).await?;
    let mut has_news = false;
    for index in sought {
        if !journal.was_written_since(&record.change, &record.entries[index].to_row()).await? {
            record.look_again(index, false).await?;
        }
        let entry = &record.entries[index];
        if entry.open_op().is_some() {
            continue;
        }
        has_news = true;
        let is_wanted = match record.header.atomic {
            true => record.status() == Status::Applied,
            false => entry.summary.is_complete,
        };
        if !is_wanted && is_watched {
            record.roll_back(index..index + 1, Purpose::Recovery).await;
        }
    }
    if has_news && !record.is_cut_off { record.finish(None).await } else { Ok(()) }
}

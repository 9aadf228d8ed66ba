//! One suite for both databases. The PostgreSQL half is ignored unless asked for, and reads
//! `POSTGRES_URL`.

use std::time::Duration;

use cms_client::{Blob, RepoPath};
use futures::TryStreamExt;
use tempfile::TempDir;
use tokio::runtime::Handle;

use super::*;

struct Fixture {
    location: Location,
    /// Keeps the tests that share a PostgreSQL apart.
    repository: String,
    _folder: TempDir,
}

impl Fixture {
    fn new(postgres_url: Option<String>) -> Self {
        let folder = TempDir::new().unwrap();
        let sqlite = Location::Folder(folder.path().join("a b?%é"));
        let location = postgres_url.map_or(sqlite, |url| Location::Postgres(url.into()));
        Self { location, repository: uuid::Uuid::new_v4().to_string(), _folder: folder }
    }

    /// Each journal stands for a process of its own.
    async fn open(&self) -> Journal {
        Journal::open(self.location.clone(), &Handle::current(), |_, _, _| Ok(())).await.unwrap()
    }

    async fn lock(&self, journal: &Journal, claim: Claim) -> Lock {
        let settle = |orphan| async { journal.adopt(orphan).await.map(drop) };
        journal
            .lock(&self.repository, &Claims::from(vec![claim]), LONGEST_WAIT, settle)
            .await
            .unwrap()
    }

    /// A change of `caller` to item 7 at `path`, `days_ago`, with a receipt and bytes.
    async fn record(
        &self,
        journal: &Journal,
        caller: &str,
        path: &str,
        status: Status,
        days_ago: i64,
    ) -> (ChangeRow, Lock) {
        let at = jiff::Timestamp::now() - jiff::SignedDuration::from_hours(24 * days_ago);
        let then = uuid::Timestamp::from_unix_time(at.as_second() as u64, 0, 0, 0);
        let change = ChangeRow {
            id: if days_ago == 0 { uuid::Uuid::now_v7() } else { uuid::Uuid::new_v7(then) }
                .to_string(),
            repository: self.repository.clone(),
            caller: caller.into(),
            roots: r#"["/Root/Content"]"#.into(),
            status,
            touched_at: at,
            header: Header { tool: "t".into(), at, atomic: true, steps: 1, ..Header::default() },
        };
        let lock = self.lock(journal, Claim::named("test", &change.id)).await;
        let paths = [path.to_lowercase(), path.to_lowercase()];
        let step = StepRow {
            position: 0,
            item_id: 7,
            touches: true,
            paths,
            head: "s".into(),
            ops: "w".into(),
            diff: "d".into(),
            outcome: Outcome::Applied,
            action: "update".into(),
            group: 0,
            recipe: String::new(),
        };
        let receipt = ReceiptRow {
            key: change.id.clone(),
            change_id: change.id.clone(),
            fingerprint: "f".into(),
            result: "r".into(),
        };
        journal.keep_bytes(&change, 0, 7, &Blob::from(bytes())).await.unwrap();
        let mut transaction = Transaction::default();
        transaction.insert_change(&change, &lock);
        transaction.put_step(&change, step);
        transaction.put_receipt(&receipt);
        journal.commit(transaction, &lock).await.unwrap();
        (change, lock)
    }

    fn within(&self, root: &str) -> ChangeFilter {
        ChangeFilter {
            repository: self.repository.clone(),
            roots: vec![path(root)],
            ..ChangeFilter::default()
        }
    }
}

fn path(text: &str) -> RepoPath {
    RepoPath::stored(text)
}

/// More than one part's worth.
fn bytes() -> Vec<u8> {
    (0..1_100_000_u32).map(|index| index as u8).collect()
}

async fn kept(journal: &Journal, change: &ChangeRow) -> Vec<u8> {
    journal.kept_bytes(&change.id, 0).try_collect::<Vec<_>>().await.unwrap().concat()
}

async fn a_lock_waits_for_a_clash_in_another_process_and_for_nothing_else(fixture: Fixture) {
    let (one, other) = (fixture.open().await, fixture.open().await);
    let folder = fixture.lock(&one, Claim::subtree(&path("/Root/A"))).await;
    let _sibling = fixture.lock(&other, Claim::subtree(&path("/Root/AB"))).await;
    let _parent = fixture.lock(&other, Claim::item(&path("/Root"))).await;

    let mut inside = std::pin::pin!(fixture.lock(&other, Claim::item(&path("/root/a/x"))));
    assert!(tokio::time::timeout(Duration::from_millis(200), &mut inside).await.is_err());
    drop(folder);
    inside.await;
}

async fn a_lock_dies_with_its_process(fixture: Fixture) {
    let survivor = fixture.open().await;
    let (location, repository) = (fixture.location.clone(), fixture.repository.clone());
    let dying = move || {
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let journal =
            runtime.block_on(Journal::open(location, runtime.handle(), |_, _, _| Ok(()))).unwrap();
        let claims = Claims::from(vec![Claim::item(&path("/Root/A"))]);
        let lock = runtime
            .block_on(journal.lock(&repository, &claims, LONGEST_WAIT, |_| async { Ok(()) }));
        // With its runtime gone first, the lock cannot be released.
        drop(runtime);
        drop(lock.unwrap());
    };
    tokio::task::spawn_blocking(dying).await.unwrap();
    let settled = std::sync::atomic::AtomicBool::new(false);
    let settle = |orphan| async {
        settled.store(true, std::sync::atomic::Ordering::SeqCst);
        survivor.adopt(orphan).await.map(drop)
    };
    survivor
        .lock(
            &fixture.repository,
            &vec![Claim::item(&path("/Root/A"))].into(),
            LONGEST_WAIT,
            settle,
        )
        .await
        .unwrap();
    assert!(settled.into_inner());
}

/// PostgreSQL can lose the release of a lock when it crashes.
async fn a_released_lock_that_comes_back_blocks_nothing(fixture: Fixture) {
    let (journal, claim) = (fixture.open().await, Claim::item(&path("/Root/A")));
    let revived = sql!(
        "INSERT INTO locks (holder, owner, repository, claims) VALUES ($1, $2, $1, $3)",
        &fixture.repository,
        journal.0.process.id,
        &crate::to_json(&[&claim])
    );
    journal.0.writer.run(Job::lazy(vec![revived])).await.unwrap();
    tokio::time::timeout(Duration::from_secs(20), fixture.lock(&journal, claim)).await.unwrap();
}

#[tokio::test]
async fn a_journal_with_no_room_left_fails_its_check() {
    let fixture = Fixture::new(None);
    let journal = fixture.open().await;
    let full = "CREATE TRIGGER full BEFORE INSERT ON blobs WHEN length(NEW.bytes) > 4096
                BEGIN SELECT RAISE(ABORT, 'the disk is full'); END";
    journal.0.writer.run(Job::lazy(vec![sql!(full)])).await.unwrap();
    assert_eq!(journal.check().await.unwrap_err().code, crate::Code::JournalUnavailable);
}

async fn a_pending_change_outlives_its_lock_and_is_adopted_once(fixture: Fixture) {
    let (one, other) = (fixture.open().await, fixture.open().await);
    let (change, lock) = fixture.record(&one, "a", "/Root/Content/x", Status::Pending, 0).await;
    assert!(other.orphans(&fixture.repository).await.unwrap().is_empty());
    drop(lock);
    one.drain().await;

    let mut seen = other.orphans(&fixture.repository).await.unwrap();
    let mut seen_too = one.orphans(&fixture.repository).await.unwrap();
    let adopted = other.adopt(seen.remove(0)).await.unwrap().unwrap();
    assert!(one.adopt(seen_too.remove(0)).await.unwrap().is_none());
    assert_eq!(other.pending_under(&adopted).await.unwrap().unwrap().id, change.id);
}

async fn a_process_whose_lock_was_taken_over_cannot_commit(fixture: Fixture) {
    let journal = fixture.open().await;
    let (change, lock) = fixture.record(&journal, "a", "/Root/Content/x", Status::Pending, 0).await;
    let take_over = sql!("UPDATE locks SET owner = 2 WHERE holder = $1", lock.holder());
    journal.0.writer.run(Job::lazy(vec![take_over])).await.unwrap();
    let mut transaction = Transaction::default();
    transaction.set_status(&change.id, Status::Applied);
    assert!(journal.commit(transaction, &lock).await.is_err());
    assert_eq!(
        journal.change(&fixture.repository, &change.id).await.unwrap().unwrap().status,
        Status::Pending
    );
}

async fn lists_and_totals_keep_to_repository_roots_caller_and_item(fixture: Fixture) {
    let journal = fixture.open().await;
    let mut ids = Vec::new();
    for (caller, at) in
        [("a", "/Root/Content/É/x"), ("b", "/Root/Content/É"), ("a", "/Root/Content/É2")]
    {
        ids.push(fixture.record(&journal, caller, at, Status::Applied, 0).await.0.id);
    }
    let all = fixture.within("/Root/Content");
    for (filter, expected) in [
        (all.clone(), vec![2, 1, 0]),
        (fixture.within("/root/content/é"), vec![1, 0]),
        (ChangeFilter { caller: Some("a".into()), ..all.clone() }, vec![2, 0]),
        (ChangeFilter { caller: Some("a\0'".into()), ..all.clone() }, vec![]),
        (ChangeFilter { under: Some(path("/Root/Content/É")), ..all.clone() }, vec![1, 0]),
        (ChangeFilter { items: Some(vec![8]), ..all.clone() }, vec![]),
        (ChangeFilter { repository: "other".into(), ..all.clone() }, vec![]),
        (ChangeFilter { roots: Vec::new(), ..all.clone() }, vec![]),
    ] {
        let found: Vec<_> = journal
            .changes(&filter, None, 10)
            .await
            .unwrap()
            .into_iter()
            .map(|row| row.id)
            .collect();
        assert_eq!(
            found,
            expected.iter().map(|index: &usize| ids[*index].clone()).collect::<Vec<_>>()
        );
        assert_eq!(journal.count(&filter).await.unwrap(), expected.len() as u64);
    }
    assert_eq!(journal.changes(&all, Some(&ids[2]), 1).await.unwrap()[0].id, ids[1]);
}

async fn items_and_remarks_are_looked_up_many_at_once(fixture: Fixture) {
    let journal = fixture.open().await;
    fixture.record(&journal, "a", "/Root/Content/x", Status::Applied, 1).await;
    let (change, lock) = fixture.record(&journal, "b", "/Root/Content/x", Status::Applied, 0).await;
    let newest = journal.newest_changes(&fixture.repository, &[7, 8]).await.unwrap();
    assert_eq!(Vec::from_iter(newest.iter().map(|(id, it)| (*id, &it.id))), [(7, &change.id)]);
    assert!(journal.newest_changes("other", &[7]).await.unwrap().is_empty());

    let mut transaction = Transaction::default();
    for number in [1, u32::MAX] {
        transaction.put_remark(&change.id, RemarkKind::Error, number, number.to_string());
    }
    journal.commit(transaction, &lock).await.unwrap();
    let found = journal.remarks_numbered(&change.id, RemarkKind::Error, &[0, u32::MAX]).await;
    assert_eq!(found, Ok(vec![u32::MAX]));
}

async fn forgetting_erases_values_bytes_and_results_but_not_the_change(fixture: Fixture) {
    let journal = fixture.open().await;
    let (change, lock) = fixture.record(&journal, "a", "/Root/Content/x", Status::Applied, 0).await;
    assert_eq!(kept(&journal, &change).await, bytes());
    let mut transaction = Transaction::default();
    transaction.forget(&fixture.repository, &[7]);
    journal.commit(transaction, &lock).await.unwrap();

    let step = journal
        .steps(&change.id, &StepFilter { with_values: true, ..Default::default() })
        .await
        .unwrap()
        .remove(0);
    assert_eq!([step.head, step.ops, step.diff], ["s", "", ""]);
    assert_eq!(journal.receipt(&change.id).await.unwrap().unwrap().result, "");
    assert!(kept(&journal, &change).await.is_empty());
}

async fn pruning_takes_old_changes_with_all_their_parts_unless_they_are_pending(fixture: Fixture) {
    let journal = fixture.open().await;
    let (old, _) = fixture.record(&journal, "a", "/Root/Content/x", Status::Applied, 31).await;
    let (pending, _lock) =
        fixture.record(&journal, "a", "/Root/Content/x", Status::Pending, 31).await;
    let (recent, _) = fixture.record(&journal, "a", "/Root/Content/x", Status::Applied, 29).await;
    journal.prune(Duration::from_secs(30 * 24 * 3600)).await.unwrap();

    for (change, stays) in [(old, false), (pending, true), (recent, true)] {
        assert_eq!(journal.change(&fixture.repository, &change.id).await.unwrap().is_some(), stays);
        assert_eq!(journal.receipt(&change.id).await.unwrap().is_some(), stays);
        assert_eq!(
            journal
                .steps(&change.id, &StepFilter { with_values: true, ..Default::default() })
                .await
                .unwrap()
                .len(),
            usize::from(stays)
        );
        assert_eq!(kept(&journal, &change).await.is_empty(), !stays);
    }
    assert_eq!(journal.count(&fixture.within("/Root/Content")).await.unwrap(), 2);
}

async fn processes_that_start_together_migrate_once(fixture: Fixture) {
    for journal in futures::future::join_all((0..4).map(|_| fixture.open())).await {
        assert_eq!(journal.check().await, Ok(()));
    }
}

macro_rules! on_both {
    ($($test:ident),* $(,)?) => {
        mod sqlite {
            $(#[tokio::test]
            async fn $test() { super::$test(super::Fixture::new(None)).await })*
        }
        mod postgres {
            $(#[tokio::test]
            #[ignore = "needs POSTGRES_URL"]
            async fn $test() {
                super::$test(super::Fixture::new(Some(std::env::var("POSTGRES_URL").unwrap()))).await
            })*
        }
    };
}

on_both![
    a_lock_waits_for_a_clash_in_another_process_and_for_nothing_else,
    a_lock_dies_with_its_process,
    a_released_lock_that_comes_back_blocks_nothing,
    a_pending_change_outlives_its_lock_and_is_adopted_once,
    a_process_whose_lock_was_taken_over_cannot_commit,
    lists_and_totals_keep_to_repository_roots_caller_and_item,
    items_and_remarks_are_looked_up_many_at_once,
    forgetting_erases_values_bytes_and_results_but_not_the_change,
    pruning_takes_old_changes_with_all_their_parts_unless_they_are_pending,
    processes_that_start_together_migrate_once,
];

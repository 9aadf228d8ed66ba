//! The repository's file: restarts, several openers, and what it holds.

use futures::{TryStreamExt, future::join_all};

use super::*;

fn count(folder: &Folder, table: &str) -> i64 {
    folder
        .sqlite()
        .query_row(&format!("SELECT count(*) FROM {table}"), [], |row| row.get(0))
        .unwrap()
}

#[tokio::test]
async fn a_restart_keeps_everything_and_seeds_nothing_again() {
    let folder = Folder::new();
    let cms = folder.as_user(None);
    let file = cms.add_file(&team(&cms, "Docs").await, "new.txt", "kept").await;
    let memos = team(&cms, "Memos").await;
    cms.destroy(memos.id).await.unwrap();
    let id = cms.repository();
    drop(cms);

    let cms = folder.as_user(None);
    assert_eq!((cms.repository(), cms.read(&file).await.unwrap()), (id, file.clone()));
    assert_eq!(cms.bytes(&file, None).await, b"kept");
    assert_eq!(refusal(cms.at(&memos.path).await), NotFound);
    assert_ne!(Folder::new().as_user(None).repository(), cms.repository());
}

#[tokio::test]
async fn first_starts_at_once_seed_once_and_lose_no_write() {
    let folder = Folder::new();
    let handles: Vec<Embedded> = std::thread::scope(|scope| {
        let starts: Vec<_> = (0..6).map(|_| scope.spawn(|| folder.as_user(None))).collect();
        starts.into_iter().map(|start| start.join().unwrap()).collect()
    });
    assert!(handles.iter().all(|cms| cms.repository() == handles[0].repository()));

    let archive = team(&handles[0], "Archive").await;
    let create = async |cms: &Embedded, name: String| {
        cms.create(&new_item(&archive, "Task", &name, Fields::new())).await.map_err(|e| e.kind)
    };
    // Every opener tries each name.
    let attempts = (0..10).flat_map(|name| handles.iter().map(move |cms| (cms, name.to_string())));
    let outcomes = join_all(attempts.map(|(cms, name)| create(cms, name))).await;

    let refusals: Vec<_> = outcomes.into_iter().filter_map(Result::err).collect();
    assert_eq!(refusals, [Conflict; 50]);
    assert_eq!(handles[5].list(&archive, &all()).await.total, 10);
}

#[tokio::test]
async fn a_read_does_not_wait_for_a_writer() {
    let folder = Folder::new();
    let cms = folder.as_user(None);
    let task = team(&cms, "Tasks/launch-checklist").await;
    let other_process = folder.sqlite();
    other_process.execute_batch("BEGIN IMMEDIATE").unwrap();

    let read_then_release = async {
        let seen = cms.read(&task).await.unwrap();
        other_process.execute_batch("COMMIT").unwrap();
        seen
    };
    let (saved, seen) = tokio::join!(cms.set(&task, "Index", Value::Integer(1)), read_then_release);

    assert_eq!((seen, saved.field("Index")), (task, &Value::Integer(1)));
}

#[cfg(unix)]
#[tokio::test]
async fn only_the_owner_can_read_the_files() {
    use std::os::unix::fs::PermissionsExt;
    let folder = Folder::new();
    let _open = folder.as_user(None);
    let files = std::fs::read_dir(folder.file().parent().unwrap()).unwrap();
    let modes = files.map(|file| file.unwrap().metadata().unwrap().permissions().mode() & 0o777);
    assert_eq!(modes.collect::<Vec<_>>(), [0o600; 4]);
}

#[tokio::test]
async fn a_file_from_a_newer_release_is_refused() {
    let folder = Folder::new();
    let running = folder.as_user(None);
    let task = team(&running, "Tasks/launch-checklist").await;
    folder.sqlite().pragma_update(None, "user_version", 999).unwrap();

    for error in [folder.open(None).err().unwrap(), running.trash(task.id).await.unwrap_err()] {
        assert!(error.detail.contains("newer release"), "{error}");
    }
}

#[test]
fn another_programs_file_is_refused_and_left_alone() {
    let folder = Folder::new();
    std::fs::create_dir(folder.file().parent().unwrap()).unwrap();
    folder.sqlite().execute_batch("CREATE TABLE theirs (a)").unwrap();
    let database = std::fs::read(folder.file()).unwrap();

    for (bytes, why) in [(database, "another program's"), (vec![b'x'; 5000], "damaged")] {
        std::fs::write(folder.file(), &bytes).unwrap();
        let error = folder.open(None).err().unwrap();
        assert!(error.detail.contains(why) && error.detail.contains("repository.db"), "{error}");
        assert_eq!(std::fs::read(folder.file()).unwrap(), bytes);
    }
}

#[tokio::test]
async fn bytes_are_shared_and_freed_with_their_last_user() {
    let folder = Folder::new();
    let cms = folder.as_user(None);
    let tables = ["chunks", "blobs", "versions", "field_index", "word_index", "items"];
    let counts = || tables.map(|table| count(&folder, table));
    let (policies, before) = (team(&cms, "Policies").await, counts());

    let file = cms.add_file(&policies, "large.bin", vec![0; 2_500_000]).await;
    let file = cms.set(&file, "Index", Value::Integer(1)).await;
    let copy = cms.copy_as(&file, &policies.path.join("copy.bin")).await.unwrap().id;
    assert_eq!(count(&folder, "chunks"), before[0] + 3);

    cms.destroy(file.id).await.unwrap();
    assert_eq!(count(&folder, "chunks"), before[0] + 3);
    cms.trash(copy).await.unwrap();
    cms.destroy(copy).await.unwrap();
    assert_eq!(counts(), before);
}

#[tokio::test]
async fn of_two_uploads_to_one_name_the_loser_leaves_nothing() {
    let folder = Folder::new();
    let cms = folder.as_user(None);
    let target = team(&cms, "Docs").await.path.join("large.bin");
    let (before, bytes) = (count(&folder, "chunks"), blob(vec![0; 2_500_000]));

    let new = cms_client::NewItem::new(&target, "File");
    let outcomes = join_all([0, 1].map(|_| cms.create_file(&new, &bytes))).await;

    let refusals: Vec<_> = outcomes.into_iter().filter_map(Result::err).map(|e| e.kind).collect();
    assert_eq!(refusals, [Conflict]);
    assert_eq!((count(&folder, "chunks"), count(&folder, "uploads")), (before + 3, 0));
}

#[tokio::test]
async fn a_download_ends_with_an_error_if_its_bytes_go() {
    let folder = Folder::new();
    let cms = folder.as_user(None);
    let file = cms.add_file(&team(&cms, "Docs").await, "large.bin", vec![0; 2_500_000]).await;
    let download = cms.download(file.id, None, None).await.unwrap();

    cms.replace_file(&file, &blob(vec![1; 2_500_000])).await.unwrap();

    assert_eq!(refusal(download.bytes.try_collect::<Vec<_>>().await.map(drop)), Conflict);
}

#[tokio::test]
async fn no_password_is_stored() {
    let folder = Folder::new();
    let cms = folder.as_user(None);
    let public = cms.at(&path("/Root/IMS/Public")).await.unwrap();
    let given = fields([("FullName", text("findable")), ("Email", text("a@example.com"))]);
    let new =
        NewItem { password: Some("hunter2-a".into()), ..new_item(&public, "User", "a", given) };
    let user = cms.create(&new).await.unwrap();
    cms.set_password(user.id, &"hunter2-b".into()).await.unwrap();
    drop(cms);

    let stored = String::from_utf8_lossy(&std::fs::read(folder.file()).unwrap()).into_owned();
    assert!(stored.contains("findable") && !stored.contains("hunter2"));
}

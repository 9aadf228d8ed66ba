use std::collections::BTreeMap;

use tempfile::TempDir;
use walkdir::WalkDir;

use super::*;
use crate::{Code, packs::path::PackPath};

fn id() -> PackId {
    "team/notes".parse().unwrap()
}

fn offer(major: u64, files: &[(&str, &str)]) -> Offer {
    let file = |(path, text): &(&str, &str)| (PackPath::parse(path).unwrap(), (*text).into());
    Offer { id: id(), version: Version::new(major, 0, 0), files: files.iter().map(file).collect() }
}

fn install(dir: &TempDir, offer: &Offer) -> Result<Outcome> {
    Store::change_in(dir.path(), "local", |store| store.install(offer, None))
}

fn uninstall(dir: &TempDir) -> Result<Outcome> {
    Store::change_in(dir.path(), "local", |store| store.uninstall(store.require(&id())?))
}

fn version(dir: &TempDir) -> Option<u64> {
    Store::open(dir.path(), "local").unwrap().get(&id()).unwrap().map(|pack| pack.version.major)
}

/// Everything below, with the text of each file.
fn tree(top: &Path) -> BTreeMap<PathBuf, Option<String>> {
    let paths = WalkDir::new(top).min_depth(1).into_iter().map(|entry| entry.unwrap().into_path());
    paths.map(|path| (path.clone(), fs::read_to_string(path).ok())).collect()
}

/// With version 1 installed.
fn installed() -> (TempDir, Slot) {
    let dir = tempfile::tempdir().unwrap();
    let outcome = install(&dir, &offer(1, &[("a.md", "one"), ("sub/b.md", "one")])).unwrap();
    (dir, Slot::at(outcome.pack.folder))
}

fn half_fill(folder: &Path) {
    fs::create_dir_all(folder).unwrap();
    fs::write(folder.join("a.md"), "tw").unwrap();
}

#[test]
fn a_kill_before_the_new_folder_is_in_place_leaves_the_earlier_version() {
    for is_between_renames in [false, true] {
        let (dir, slot) = installed();
        let before = tree(dir.path());
        half_fill(&slot.scratch);
        fs::write(records::draft_of(&dir.path().join(folder_name("local")).join(INDEX)), "{")
            .unwrap();
        if is_between_renames {
            fs::rename(&slot.folder, &slot.aside).unwrap();
        }
        assert_eq!((version(&dir), tree(dir.path())), (Some(1), before));
    }
}

#[test]
fn a_kill_after_it_leaves_the_new_version() {
    let (dir, slot) = installed();
    install(&dir, &offer(2, &[("a.md", "two")])).unwrap();
    let after = tree(dir.path());
    for remains in [&slot.scratch, &slot.aside] {
        half_fill(remains);
        assert_eq!((version(&dir), tree(dir.path())), (Some(2), after.clone()));
    }
}

#[test]
fn a_killed_first_install_or_uninstall_leaves_nothing() {
    let (dir, slot) = installed();
    slot.remove().unwrap();
    assert_eq!((version(&dir), tree(dir.path())), (None, BTreeMap::new()));
}

#[cfg(unix)]
#[test]
fn a_folder_that_a_live_process_is_building_is_left_alone() {
    let (dir, slot) = installed();
    let build = |next: &Path| {
        half_fill(next);
        assert_eq!(version(&dir), Some(1));
        assert_eq!(install(&dir, &offer(2, &[])).err().unwrap().code, Code::Conflict);
        Ok(())
    };
    slot.replace(build).unwrap();
    assert_eq!(fs::read_to_string(slot.folder.join("a.md")).unwrap(), "tw");
}

#[test]
fn a_write_that_fails_leaves_the_earlier_version() {
    let (dir, _) = installed();
    let before = tree(dir.path());
    let too_long = "x".repeat(400);
    assert!(install(&dir, &offer(2, &[("a.md", "two"), (&too_long, "two")])).is_err());
    assert_eq!(tree(dir.path()), before);
}

#[test]
fn an_added_file_in_the_way_of_a_new_one_stops_an_update() {
    for new in ["mine.md", "MINE.md", "mine.md/c.md"] {
        let (dir, slot) = installed();
        fs::write(slot.folder.join("mine.md"), "mine").unwrap();
        let before = tree(dir.path());
        let problem = install(&dir, &offer(2, &[(new, "two")])).err().unwrap();
        assert!(problem.code == Code::Conflict && problem.detail.contains("mine.md"), "{problem}");
        assert_eq!(tree(dir.path()), before);
    }
}

#[test]
fn installing_again_puts_back_what_is_missing() {
    let (dir, slot) = installed();
    let same = offer(1, &[("a.md", "one"), ("sub/b.md", "one")]);
    assert!(!install(&dir, &same).unwrap().is_changed);
    fs::remove_file(slot.folder.join("sub/b.md")).unwrap();
    assert!(install(&dir, &same).unwrap().is_changed);
    assert_eq!(fs::read_to_string(slot.folder.join("sub/b.md")).unwrap(), "one");
}

#[cfg(unix)]
#[test]
fn a_link_in_an_installed_pack_is_kept_and_never_followed() {
    let ((dir, slot), elsewhere) = (installed(), tempfile::tempdir().unwrap());
    fs::rename(slot.folder.join("sub"), elsewhere.path().join("sub")).unwrap();
    std::os::unix::fs::symlink(elsewhere.path().join("sub"), slot.folder.join("sub")).unwrap();
    let before = tree(elsewhere.path());
    assert_eq!(
        install(&dir, &offer(2, &[("sub/b.md", "two")])).err().unwrap().code,
        Code::Conflict
    );
    assert_eq!(uninstall(&dir).unwrap().kept, ["sub"]);
    assert!(slot.folder.join("sub").is_symlink());
    assert_eq!(tree(elsewhere.path()), before);
}

#[test]
fn each_caller_has_one_plain_folder_whatever_its_name() {
    let names = ["a", "A", "a/", "../a", "a.", "", "é", "ő", &"a".repeat(999), &"a".repeat(998)];
    let folders: std::collections::BTreeSet<_> =
        names.iter().map(|name| folder_name(name).to_lowercase()).collect();
    assert_eq!(folders.len(), names.len());
    assert!(folders.iter().all(|folder| crate::packs::reference::is_name(folder)), "{folders:?}");
}

/// What the first release wrote. Never change it: add a case for each new format.
#[test]
fn records_of_format_1_open() {
    let dir = tempfile::tempdir().unwrap();
    let home = dir.path().join("local-25bf8e1a2393f110");
    fs::create_dir_all(home.join("team/notes")).unwrap();
    let index = r#"{"format": 1, "packs": [{"pack": "team/notes", "made_folders": 2}]}"#;
    let receipt = r#"{"format": 1, "version": "3.0.0", "installed_at": "2027-01-04T09:30:00Z", "files":
        {"a.md": "7692c3ad3540bb803c020b3aee66cd8887123234ea0c6e7143c0add73ff431ed"}}"#;
    fs::write(home.join("installed.json"), index).unwrap();
    fs::write(home.join("team/notes/.installed.json"), receipt).unwrap();
    fs::write(home.join("team/notes/a.md"), "one").unwrap();
    assert_eq!(version(&dir), Some(3));
    uninstall(&dir).unwrap();
    assert_eq!(tree(dir.path()), BTreeMap::new());
}

#[test]
fn a_newer_or_damaged_record_is_refused_and_left_as_it_is() {
    for (text, said) in [(r#"{"format": 2, "other": []}"#, "newer"), ("{", "damaged")] {
        for is_index in [true, false] {
            let (dir, slot) = installed();
            let index = dir.path().join(folder_name("local")).join(INDEX);
            fs::write(if is_index { index } else { slot.folder.join(RECEIPT) }, text).unwrap();
            let before = tree(dir.path());
            assert!(install(&dir, &offer(2, &[])).err().unwrap().detail.contains(said));
            assert!(uninstall(&dir).err().unwrap().detail.contains(said));
            assert_eq!(tree(dir.path()), before);
        }
    }
}

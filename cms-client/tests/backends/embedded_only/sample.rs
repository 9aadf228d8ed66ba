//! The sample content, on which the manual's examples rely.

use super::*;

#[tokio::test]
async fn the_team_workspace_is_as_the_manual_says() {
    let folder = Folder::new();
    let cms = folder.as_user(None);
    let top = team(&cms, "").await;
    let lists = cms.list(&top, &all()).await;
    assert_eq!(names(&lists), ["Tasks", "Archive", "Memos", "Docs", "Policies", "Office"]);
    assert_eq!(cms.list(&lists.items[0], &all()).await.total, 12);
    assert_eq!(cms.list(&lists.items[1], &all()).await.total, 0);

    let task = team(&cms, "Tasks/launch-checklist").await;
    assert_eq!(task.field("Status"), &choice("active"));
    assert_eq!(task.field("TaskCompletion"), &Value::Integer(40));
    let history = cms.history(&team(&cms, "Policies/travel.md").await).await;
    assert_eq!(history, ["2.0 published", "1.1 rejected", "1.0 published", "0.1 draft"]);

    for (type_name, expected) in [("Task", 4), ("Memo", 3), ("File", 5)] {
        let (words, type_name) = (search_words("Nimbus"), Some(type_name.into()));
        assert_eq!(cms.hits(&Query { words, type_name, ..under(&top) }).await.len(), expected);
    }
}

#[tokio::test]
async fn the_editor_edits_and_the_reader_reads() {
    let folder = Folder::new();
    let (editor, reader) = (folder.as_user(Some("editor")), folder.as_user(Some("reader")));
    let policy = team(&editor, "Policies/travel.md").await;
    let rights = async |cms: &Embedded| cms.details(&policy.id.into()).await.unwrap().rights;

    let editing = rights(&editor).await;
    assert!(editing.save && editing.publish && !editing.approve && !editing.set_permissions);
    assert_eq!(rights(&reader).await, Rights::default());
    let content = reader.at(&path("/Root/Content")).await.unwrap();
    assert_eq!(names(&reader.list(&content, &all()).await), ["Team", "Packs"]);
    let assigned = team(&reader, "Tasks/launch-checklist").await;
    assert_eq!(assigned.field("AssignedTo").as_links().len(), 1);
}

#[tokio::test]
async fn the_pack_has_the_files_that_its_manifest_names() {
    let folder = Folder::new();
    let cms = folder.as_user(Some("reader"));
    let pack = path("/Root/Content/Packs/team/style-guide/1.0.0");
    let manifest = cms.bytes(&cms.at(&pack.join("ayaiay.yaml")).await.unwrap(), None).await;
    let manifest = String::from_utf8(manifest).unwrap();
    let files: Vec<_> = manifest.split_whitespace().filter(|word| word.ends_with(".md")).collect();

    assert_eq!(files.len(), 3);
    for file in files.into_iter().chain(["README.md"]) {
        assert!(cms.at(&pack.join(file)).await.unwrap().size > Some(0), "{file}");
    }
}

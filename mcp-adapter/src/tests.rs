//! The adapter's behaviour on a mock CMS, which fails a test at any request that it did not expect.

use std::{sync::Arc, time::Duration};

use cms_client::{
    Authorship, ContentType, Details, Error, FieldDef, FieldKind, Item, Link, Located, MockCms,
    Modes, Page, Policy, RepoPath, Rights, Schema, State, Value, Version,
};
use serde_json::{Value as Json, json};
use tempfile::TempDir;

use crate::{Bridge, Caller, CallerSettings, Code, Options, Problem, Role, Toolset};

const USER: u32 = 1;
const TASK: &str = "/Root/Content/Tasks/t1";

fn task(path: &str, note: &str) -> Item {
    Item {
        id: 7,
        path: RepoPath::stored(path),
        type_name: "Task".into(),
        display_name: "t1".into(),
        version: Version { major: 1, minor: 0 },
        state: State::Published,
        modified_at: jiff::Timestamp::UNIX_EPOCH,
        revision: format!("r-{note}"),
        size: None,
        fields: [("Note".to_owned(), Value::text(note))].into(),
        native: Default::default(),
        authorship: Some(Authorship {
            created_by: USER,
            created_at: jiff::Timestamp::UNIX_EPOCH,
            saved_by: if note.starts_with("another") { USER + 1 } else { USER },
            is_edited: !note.is_empty(),
        }),
    }
}

fn details(item: Item) -> Details {
    let rights =
        Rights { save: true, add: true, delete: true, delete_children: true, ..Rights::default() };
    Details { item, rights, checked_out_to: None }
}

fn cms() -> MockCms {
    let field = |name: &str, kind| FieldDef {
        name: name.into(),
        kind,
        multiple: true,
        ..FieldDef::default()
    };
    let fields = vec![field("Note", FieldKind::ShortText), field("See", FieldKind::Reference)];
    let task = ContentType { name: "Task".into(), fields, ..ContentType::default() };
    let schema = Arc::new(Schema::new([task], ContentType::default()));
    let fresh = Arc::clone(&schema);
    let mut cms = MockCms::new();
    cms.expect_check_values().returning(|_, _| Ok(()));
    cms.expect_check_path().returning(|_, _| Ok(()));
    cms.expect_capabilities().return_const(cms_client::sensenet::CAPABILITIES);
    cms.expect_clock().return_const(jiff::Timestamp::UNIX_EPOCH);
    cms.expect_user().returning(|| Ok(USER));
    cms.expect_inherited_modes().returning(|_| Ok(Modes::from(Policy::default())));
    cms.expect_repository().return_const("mock");
    cms.expect_schema().returning(move || Ok(Arc::clone(&schema)));
    cms.expect_fresh_schema().returning(move || Ok(Arc::clone(&fresh)));
    cms
}

/// A CMS in which the task's note is "old".
fn cms_with_task() -> MockCms {
    let mut cms = cms();
    cms.expect_details().returning(|_| Ok(details(task(TASK, "old"))));
    cms
}

struct Fixture {
    process: Arc<Bridge>,
    caller: Caller,
    _data: TempDir,
}

impl Fixture {
    fn new(cms: MockCms) -> Self {
        Self::with(cms, Role::Editor, |_| ())
    }

    fn with(cms: MockCms, role: Role, set: impl FnOnce(&mut Options)) -> Self {
        let data = TempDir::new().unwrap();
        let mut options = Options::new(data.path().to_owned());
        set(&mut options);
        let roots = vec![RepoPath::stored("/Root/Content")];
        let caller = CallerSettings {
            name: "c".into(),
            role,
            roots,
            cms: Arc::new(cms),
            has_local_files: false,
            writes: Default::default(),
            is_approver: false,
            member_id: None,
        };
        let process = Bridge::new(options, vec![caller]);
        Self { caller: process.caller("c").unwrap(), process, _data: data }
    }

    async fn call(&self, tool: &str, arguments: Json) -> Result<Json, Problem> {
        Ok(serde_json::from_str(&self.caller.call(tool, arguments).await?.json).unwrap())
    }

    async fn refusal(&self, tool: &str, arguments: Json) -> Code {
        self.call(tool, arguments).await.unwrap_err().code
    }
}

fn set_note(note: &str) -> Json {
    json!({"contentId": TASK, "fields": {"Note": note}})
}

fn with(mut arguments: Json, name: &str, value: impl Into<Json>) -> Json {
    arguments[name] = value.into();
    arguments
}

#[tokio::test]
async fn a_tool_that_is_not_offered_never_reaches_the_cms() {
    let reader = Fixture::with(cms(), Role::Reader, |_| ());
    assert_eq!(reader.refusal("update_content", set_note("x")).await, Code::Forbidden);
    let read_only = Fixture::with(cms(), Role::Admin, |options| options.read_only = true);
    assert_eq!(read_only.refusal("update_content", set_note("x")).await, Code::Forbidden);
    assert!(read_only.caller.tools().all(|tool| tool.is_read_only()));
    let docs = Fixture::with(cms(), Role::Admin, |options| options.toolsets = vec![Toolset::Docs]);
    assert_eq!(docs.refusal("get_content", json!({"contentId": TASK})).await, Code::UnknownTool);
}

#[tokio::test]
async fn outside_the_roots_a_path_is_forbidden_and_an_id_is_not_found() {
    let mut cms = cms();
    cms.expect_get().times(1).returning(|_, _, _| Ok(task("/Root/Other/t1", "secret")));
    let bridge = Fixture::new(cms);
    assert_eq!(
        bridge.refusal("get_content", json!({"contentId": "/Root/Other"})).await,
        Code::Forbidden
    );
    let problem = bridge.call("get_content", json!({"contentId": 7})).await.unwrap_err();
    assert_eq!(problem, Error::no_item(7).into());
}

#[tokio::test]
async fn a_hit_outside_the_roots_is_dropped_even_if_the_backend_gives_it() {
    let mut cms = cms();
    let items = vec![task(TASK, "in"), task("/Root/Content2/t1", "out")];
    cms.expect_search().return_once(|_, _| Ok(Page { items, total: 2, next: None }));
    cms.expect_gap_in_index().returning(|_| Ok(None));
    let page = Fixture::new(cms).call("search_content", json!({"text": "x"})).await.unwrap();
    assert_eq!((&page["total"], page["items"].as_array().unwrap().len()), (&json!(1), 1));
}

#[tokio::test]
async fn a_reference_outside_the_roots_has_no_path_unless_it_is_a_user() {
    let link =
        |id, path: &str, is_identity| Link { id, path: Some(RepoPath::stored(path)), is_identity };
    let mut item = task(TASK, "old");
    item.fields.insert(
        "See".into(),
        Value::Links(vec![link(2, "/Root/X", false), link(1, "/Root/IMS/u", true)]),
    );
    let mut cms = cms();
    cms.expect_get().return_once(|_, _, _| Ok(item));
    let item = Fixture::new(cms).call("get_content", json!({"contentId": TASK})).await.unwrap();
    assert_eq!(item["fields"]["See"], json!([{"id": 2}, {"id": 1, "path": "/Root/IMS/u"}]));
}

#[tokio::test]
async fn dry_runs_stale_revisions_and_equal_values_send_nothing() {
    let bridge = Fixture::new(cms_with_task());

    let preview =
        bridge.call("update_content", with(set_note("new"), "dryRun", true)).await.unwrap();
    assert_eq!(preview["diff"], json!([{"field": "Note", "before": "old", "after": "new"}]));
    assert_eq!((preview.get("changeId"), &preview["item"]["revision"]), (None, &json!("r-old")));

    let stale = with(set_note("new"), "expectedRevision", "r-older");
    assert_eq!(bridge.refusal("update_content", stale).await, Code::StaleRevision);
    let same = bridge.call("update_content", set_note("old")).await.unwrap();
    assert_eq!((same.get("changeId"), &same["diff"]), (None, &json!([])));
}

#[tokio::test]
async fn the_result_shows_what_the_cms_stored_not_what_was_sent() {
    let mut cms = cms_with_task();
    cms.expect_update().times(1).returning(|_, _| Ok(task(TASK, "NEW")));
    let write = Fixture::new(cms).call("update_content", set_note("new")).await.unwrap();
    assert_eq!(
        (&write["diff"][0]["after"], &write["item"]["fields"]["Note"]),
        (&json!("NEW"), &json!("NEW"))
    );
}

#[tokio::test]
async fn a_value_that_the_cms_ignores_is_no_success() {
    let mut cms = cms_with_task();
    cms.expect_update().times(1).returning(|_, _| Ok(task(TASK, "old")));
    assert_eq!(Fixture::new(cms).refusal("update_content", set_note("new")).await, Code::CmsError);
}

#[tokio::test]
async fn a_lost_answer_is_settled_by_reading_and_never_by_sending_again() {
    for (error, stored, outcome) in [
        (Error::outcome_unknown(""), "new", None),
        (Error::failed(""), "new", None),
        (Error::outcome_unknown(""), "old", Some(Code::OutcomeUnknown)),
        (Error::failed(""), "old", Some(Code::CmsError)),
        (Error::failed(""), "another's", Some(Code::OutcomeUnknown)),
    ] {
        let mut cms = cms_with_task();
        cms.expect_update().times(1).return_once(|_, _| Err(error));
        cms.expect_get().returning(|_, _, _| Ok(task(TASK, stored)));
        let result = Fixture::new(cms).call("update_content", set_note("new")).await;
        assert_eq!(result.err().map(|problem| problem.code), outcome, "{stored}");
    }
}

#[tokio::test]
async fn a_write_that_arrives_late_is_found_by_upkeep_and_by_a_retry() {
    let mut cms = cms_with_task();
    cms.expect_update().times(1).return_once(|_, _| Err(Error::outcome_unknown("")));
    let stored = Arc::new(std::sync::Mutex::new("old"));
    let note = Arc::clone(&stored);
    cms.expect_get().returning(move |_, _, _| Ok(task(TASK, &note.lock().unwrap())));
    let (bridge, keyed) = (Fixture::new(cms), with(set_note("new"), "idempotencyKey", "k"));
    let status =
        async || bridge.call("list_changes", json!({})).await.unwrap()["items"][0]["status"].take();
    for _ in 0..2 {
        assert_eq!(bridge.refusal("update_content", keyed.clone()).await, Code::OutcomeUnknown);
    }
    assert_eq!(status().await, "unknown");

    *stored.lock().unwrap() = "new";
    bridge.process.start().await.unwrap();
    assert_eq!(status().await, "applied");
    assert_eq!(bridge.call("update_content", keyed).await.unwrap()["diff"][0]["after"], "new");
}

#[tokio::test]
async fn a_name_that_the_cms_numbers_is_taken_back() {
    let numbered = || task("/Root/Content/Tasks/t1(1)", "");
    let mut cms = cms();
    cms.expect_details().returning(move |item| match item {
        cms_client::Locator::Id(_) => Ok(details(numbered())),
        _ => Ok(details(Item { id: 2, ..task("/Root/Content/Tasks", "") })),
    });
    cms.expect_locate_many().returning(|_| Ok(Vec::new()));
    cms.expect_child_types().returning(|_| Ok(vec!["Task".into()]));
    cms.expect_create().times(1).returning(move |_| Ok(numbered()));
    cms.expect_descendants().returning(|_, _| Ok(vec![Some(Vec::new())]));
    cms.expect_trash_obstacles().returning(|_| Ok(vec![None]));
    let (destroyed, was_destroyed) = std::sync::mpsc::channel();
    cms.expect_destroy()
        .times(1)
        .returning(move |id| destroyed.send(id).map_err(|_| Error::failed("")));
    let create = json!({"parent": "/Root/Content/Tasks", "type": "Task", "name": "t1"});
    assert_eq!(Fixture::new(cms).refusal("create_content", create).await, Code::Conflict);
    assert_eq!(was_destroyed.try_recv(), Ok(7));
}

#[tokio::test]
async fn a_delete_that_would_destroy_is_refused() {
    let mut cms = cms_with_task();
    cms.expect_trash_obstacles().returning(|_| Ok(vec![Some("the trash is off".into())]));
    let bridge = Fixture::new(cms);
    let problem = bridge.call("delete_content", json!({"contentId": TASK})).await.unwrap_err();
    assert!(problem.code == Code::Conflict && problem.detail.contains("the trash is off"));
    let permanent = json!({"contentId": TASK, "permanent": true, "expectedRevision": "r-old"});
    assert_eq!(bridge.refusal("delete_content", permanent).await, Code::Forbidden);
}

#[tokio::test]
async fn a_reference_field_with_hidden_targets_is_not_written() {
    let mut cms = cms_with_task();
    let user = Located {
        id: 1,
        path: RepoPath::stored("/Root/IMS/u"),
        type_name: "User".into(),
        is_identity: true,
    };
    cms.expect_locate().returning(move |_| Ok(user.clone()));
    cms.expect_hidden_targets().returning(|_, _, _| Ok(vec![true]));
    let edit = json!({"contentId": TASK, "edits": [{"field": "See", "add": [1]}]});
    assert_eq!(Fixture::new(cms).refusal("update_content", edit).await, Code::Conflict);
}

#[tokio::test]
async fn without_a_journal_no_write_is_sent() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let bridge = Fixture::with(cms_with_task(), Role::Editor, |options| {
        options.data_dir = file.path().to_owned()
    });
    assert_eq!(bridge.refusal("update_content", set_note("new")).await, Code::JournalUnavailable);
}

#[tokio::test]
async fn the_cache_serves_reads_until_the_next_write() {
    let mut cms = cms_with_task();
    let mut notes = ["old", "new"].into_iter();
    cms.expect_get().times(2).returning(move |_, _, _| Ok(task(TASK, notes.next().unwrap())));
    cms.expect_update().returning(|_, _| Ok(task(TASK, "new")));
    let bridge = Fixture::with(cms, Role::Editor, |options| {
        options.content_cache = Duration::from_secs(600)
    });
    let read = async || {
        bridge.call("get_content", json!({"contentId": TASK})).await.unwrap()["fields"]["Note"]
            .take()
    };
    assert_eq!([read().await, read().await], ["old", "old"]);
    bridge.call("update_content", set_note("new")).await.unwrap();
    assert_eq!(read().await, "new");
}

#[tokio::test]
async fn a_panic_in_a_tool_is_a_problem_with_no_detail_of_it() {
    let mut cms = cms();
    cms.expect_get().returning(|_, _, _| panic!("secret"));
    let problem =
        Fixture::new(cms).call("get_content", json!({"contentId": TASK})).await.unwrap_err();
    assert!(problem.code == Code::InternalError && !problem.detail.contains("secret"));
}

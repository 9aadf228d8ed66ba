//! `search_content`.

use serde_json::{Value, json};

use super::{ADMIN, start, with};
use crate::support::Backend;

on_both_backends!(
    each_argument_narrows_a_search,
    conditions_are_exact_and_values_stay_values,
    what_the_index_cannot_answer_is_refused,
    a_raw_query_runs_on_sensenet_alone,
);

async fn each_argument_narrows_a_search(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    bridge
        .create(&workspace.tasks, "Task", "both", json!({"Description": "The yearly budget plan"}))
        .await;
    bridge.create(&workspace.tasks, "Task", "one", json!({"Description": "A budget"})).await;
    let strict = bridge.strict_library(&workspace).await;
    bridge.write_text(&format!("{strict}/draft.txt"), "budget").await;
    for (arguments, expected) in [
        (json!({"text": "the PLAN of budget"}), vec!["both"]),
        (json!({"text": "budget", "sort": "Name"}), vec!["both", "draft.txt", "one"]),
        (json!({"text": "budget", "type": "file"}), vec!["draft.txt"]),
        (json!({"text": "budget", "state": "draft"}), vec!["draft.txt"]),
        (
            json!({"type": "Task", "under": workspace.tasks, "sort": "-modifiedAt"}),
            vec!["one", "both"],
        ),
        (json!({"text": "budget", "under": workspace.documents}), vec![]),
    ] {
        let arguments = with(json!({"under": workspace.path}), arguments);
        assert_eq!(
            bridge.names("search_content", arguments.clone()).await,
            expected,
            "{arguments}"
        );
    }
    bridge
        .refused(
            "not_found",
            "search_content",
            json!({"under": format!("{}/Typo", workspace.path)}),
        )
        .await;
}

async fn conditions_are_exact_and_values_stay_values(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    for (name, fields) in [
        (
            "early",
            json!({"DueDate": "2027-03-01T10:00:10Z", "DisplayName": "a*b \" OR x", "Priority": "Urgent"}),
        ),
        (
            "late",
            json!({"DueDate": "2027-03-01T10:00:50Z", "DisplayName": "aXb", "AssignedTo": [1]}),
        ),
        ("never", json!({"TaskCompletion": 50})),
    ] {
        bridge.create(&workspace.tasks, "Task", name, fields).await;
    }
    for (field, op, value, expected) in [
        ("DueDate", "gt", json!("2027-03-01T10:00:20Z"), vec!["late"]),
        ("DueDate", "lt", json!("2027-03-01T11:00:20+01:00"), vec!["early"]),
        ("DueDate", "ne", json!("2027-03-01T10:00:10Z"), vec!["late", "never"]),
        ("DisplayName", "starts_with", json!("A*b"), vec!["early"]),
        ("displayname", "contains", json!("\" or"), vec!["early"]),
        ("Priority", "eq", json!("urgent"), vec!["early"]),
        ("TaskCompletion", "gte", json!(50), vec!["never"]),
        ("Version", "eq", json!("1.0"), vec!["early", "late", "never"]),
        ("AssignedTo", "eq", json!(ADMIN), vec!["late"]),
    ] {
        let search = json!({"under": workspace.tasks, "type": "Task", "where": [{"field": field, "op": op, "value": value}]});
        assert_eq!(bridge.names("search_content", search).await, expected, "{field} {op} {value}");
    }
}

async fn what_the_index_cannot_answer_is_refused(backend: Backend) {
    let (bridge, _) = start(backend).await;
    let condition = |field: &str, op: &str, value: &str| -> Value {
        json!({"type": "Task", "where": [{"field": field, "op": op, "value": value}]})
    };
    for (code, arguments, hint) in [
        ("unsupported", condition("Description", "contains", "x"), "find_text"),
        ("unsupported", condition("DueDate", "contains", "2027"), "gte"),
        ("invalid_arguments", condition("Status", "eq", "done"), "completed"),
        ("invalid_arguments", condition("DueDate", "gt", "03/04/2027"), "2027-03-01"),
        ("invalid_arguments", json!({"text": "the of"}), "stop words"),
    ] {
        let detail = bridge.refused(code, "search_content", arguments).await;
        assert!(detail.contains(hint), "{detail}");
    }
}

async fn a_raw_query_runs_on_sensenet_alone(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let search = json!({"under": workspace.path, "query": "TypeIs:TaskList"});
    match backend {
        Backend::Sensenet => assert_eq!(bridge.names("search_content", search).await, ["Tasks"]),
        Backend::Embedded => drop(bridge.refused("unsupported", "search_content", search).await),
    }
}

#[tokio::test]
async fn words_between_angle_brackets_and_in_utf16_files_are_found() {
    let (bridge, workspace) = start(Backend::Embedded).await;
    let code = json!({"Description": "if a<b zebrafish and c>d, use Vec<Quokka>"});
    bridge.create(&workspace.tasks, "Task", "t1", code).await;
    bridge
        .create(&workspace.tasks, "Task", "t2", json!({"Description": "<quokka>a</quokka>"}))
        .await;
    let utf16: Vec<u8> = "\u{feff}a wombat".encode_utf16().flat_map(u16::to_le_bytes).collect();
    bridge.put(&format!("/files{}/a.txt", workspace.documents), utf16).await;
    for (word, name) in [("zebrafish", "t1"), ("quokka", "t1"), ("wombat", "a.txt")] {
        assert_eq!(bridge.names("search_content", json!({"text": word})).await, [name]);
    }
}

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{Place, ROLES, World, has};
use crate::support::{Api, Backend, column, text};

on_both_backends!(every_tool_obeys_roles_and_roots_on_every_door);

#[derive(Clone, Copy, PartialEq)]
enum Outside {
    /// The row names something that lies in the place, and outside the roots that is refused.
    Refused,
    /// It succeeds, and shows nothing of what is outside.
    Unseen,
    /// It names no place, and with the role it gets as far as a refusal that says this.
    Stopped(&'static str),
}

/// The tool, the least role, and arguments that work inside the roots. A tool that names two
/// items has a row for each.
#[rustfmt::skip]
fn rows(world: &World, at: &Place) -> Vec<(&'static str, &'static str, Outside, Value)> {
    use Outside::{Refused, Stopped, Unseen};
    let (inside, user, group) = (&world.inside, &world.user, &world.group);
    let task = json!({"contentId": at.task});
    let edit = json!({"contentId": at.task, "fields": {"TaskCompletion": 7}});
    vec![
        ("get_content", "reader", Refused, task.clone()),
        ("GetSenseNetContentDetails", "reader", Refused, task.clone()),
        ("list_children", "reader", Refused, json!({"contentId": at.tasks})),
        ("list_children", "reader", Unseen, json!({})),
        ("search_content", "reader", Refused, json!({"under": at.tasks})),
        ("search_content", "reader", Unseen, json!({"type": "Task"})),
        ("find_text", "reader", Refused, json!({"find": "second", "under": at.tasks})),
        ("list_content_types", "reader", Refused, json!({"parent": at.tasks})),
        ("get_content_type", "reader", Unseen, json!({"type": "Task"})),
        ("read_file", "reader", Refused, json!({"contentId": at.file})),
        ("create_content", "editor", Refused, json!({"parent": at.tasks, "type": "Task", "name": "new"})),
        ("update_content", "editor", Refused, edit.clone()),
        ("write_file", "editor", Refused, json!({"path": at.new_file, "text": "new"})),
        ("move_content", "editor", Refused, json!({"contentId": at.task, "target": inside.other_tasks})),
        ("move_content", "editor", Refused, json!({"contentId": inside.task, "target": at.other_tasks})),
        ("copy_content", "editor", Refused, json!({"contentId": at.task, "target": inside.other_tasks})),
        ("copy_content", "editor", Refused, json!({"contentId": inside.task, "target": at.other_tasks})),
        ("delete_content", "editor", Refused, task.clone()),
        ("list_trash", "editor", Unseen, json!({})),
        ("restore_content", "editor", Refused, json!({"contentId": at.trashed, "target": inside.tasks})),
        ("restore_content", "editor", Refused, json!({"contentId": inside.trashed, "target": at.other_tasks})),
        ("list_versions", "reader", Refused, task.clone()),
        ("diff_versions", "reader", Refused, json!({"contentId": at.task, "from": "1.0"})),
        ("restore_version", "editor", Refused, json!({"contentId": at.task, "version": "1.0"})),
        ("change_state", "editor", Refused, json!({"contentId": at.task, "action": "checkout"})),
        ("apply_changes", "editor", Refused, json!({"steps": [{"tool": "update_content", "arguments": edit}]})),
        ("apply_changes", "admin", Unseen, json!({"steps": [{"tool": "update_user", "arguments": {"user": user, "fullName": "Other"}}]})),
        ("list_changes", "editor", Unseen, json!({"limit": 200})),
        ("undo_change", "editor", Refused, json!({"changeId": at.change})),
        ("get_change", "editor", Refused, json!({"changeId": at.change})),
        ("cancel_change", "editor", Stopped("no change"), json!({"changeId": "none"})),
        ("undo_changes", "editor", Refused, json!({"changeIds": [at.change]})),
        ("change_many", "editor", Refused, json!({"select": {"under": at.tasks}, "tool": "delete_content"})),
        ("change_many", "admin", Unseen, json!({"select": {"ids": [inside.task]}, "tool": "set_permissions", "arguments": {"inherit": false}})),
        ("replace_text", "editor", Refused, json!({"select": {"ids": [at.file]}, "find": "a", "replace": "b"})),
        ("import_rows", "editor", Refused, json!({"csv": "Name\nnew", "parent": at.tasks, "type": "Task"})),
        ("get_table", "reader", Refused, json!({"select": {"under": at.tasks}})),
        ("get_table", "reader", Refused, json!({"select": {"ids": [at.task]}})),
        ("get_table", "reader", Refused, json!({"select": {"under": inside.tasks, "exclude": [at.task]}})),
        ("find_users", "editor", Unseen, json!({})),
        ("get_user", "admin", Unseen, json!({"user": "1"})),
        ("create_user", "admin", Unseen, json!({"loginName": "newcomer", "email": "new@example.com", "fullName": "New"})),
        ("update_user", "admin", Unseen, json!({"user": user, "fullName": "Other"})),
        ("create_group", "admin", Unseen, json!({"name": "Newcomers"})),
        ("update_group", "admin", Unseen, json!({"group": group, "add": [user]})),
        ("get_permissions", "admin", Refused, task),
        ("set_permissions", "admin", Refused, json!({"contentId": at.task, "identity": group, "allow": ["Open"]})),
        ("ping", "reader", Unseen, json!({})),
        ("server_info", "reader", Unseen, json!({})),
        ("search_docs", "reader", Unseen, json!({"query": "roots"})),
        ("get_doc", "reader", Unseen, json!({})),
        ("search_packs", "reader", Unseen, json!({})),
        ("get_pack_info", "reader", Stopped("no pack a/b"), json!({"pack": "a/b"})),
        ("get_agent_content", "reader", Stopped("no pack a/b"), json!({"pack": "a/b", "agent": "c"})),
        ("get_instruction_content", "reader", Stopped("no pack a/b"), json!({"pack": "a/b", "instruction": "c"})),
        ("get_prompt_template", "reader", Stopped("no pack a/b"), json!({"pack": "a/b", "prompt": "c"})),
        ("install_pack", "reader", Stopped("no pack a/b"), json!({"pack": "a/b"})),
        ("update_pack", "reader", Stopped("not installed"), json!({"pack": "a/b"})),
        ("uninstall_pack", "reader", Stopped("not installed"), json!({"pack": "a/b"})),
        ("list_installed", "reader", Unseen, json!({})),
        ("validate_manifest", "reader", Unseen, json!({"content": "name: a"})),
        ("publish_pack", "editor", Stopped("only stdio"), json!({"path": "a", "publisher": "b"})),
    ]
}

/// The outcome on REST, which MCP must share.
async fn call(caller: &Api, tool: &str, arguments: &Value) -> Result<Value, Value> {
    let outcome = caller.call(tool, arguments.clone()).await;
    let blocks = caller.post(&format!("/mcp/tools/{tool}/call"), arguments).await;
    assert_eq!(blocks.status == 200, outcome.is_ok(), "{tool} {arguments}");
    let answer = caller.rpc("tools/call", json!({"name": tool, "arguments": arguments})).await;
    match &outcome {
        Ok(_) => assert!(answer["result"]["structuredContent"].is_object(), "{tool}: {answer}"),
        Err(problem) => assert_eq!(
            answer["result"]["content"][0]["text"].as_str().map(|it| it.parse().unwrap()),
            Some(problem.clone()),
            "{answer}"
        ),
    }
    outcome
}

async fn every_tool_obeys_roles_and_roots_on_every_door(backend: Backend) {
    let world = World::new(backend).await;
    let changes_before = world.change_count().await;
    let all = world.bridge.as_caller("admin").get("/mcp/tools").await.json();
    let has_dry_run = |name: &str| {
        let tool = all.as_array().unwrap().iter().find(|tool| tool["name"] == name).unwrap();
        tool["inputSchema"]["properties"].get("dryRun").is_some()
    };

    for role in ROLES {
        let caller = world.bridge.as_caller(role);
        let allowed = rows(&world, &world.inside).into_iter().filter(|row| has(role, row.1));
        assert_eq!(
            column(&caller.get("/mcp/tools").await.json(), "name")
                .into_iter()
                .collect::<BTreeSet<_>>(),
            allowed.map(|row| row.0).collect(),
            "the tools offered to {role} differ from the rows"
        );

        for (tool, needed, outside, mut arguments) in rows(&world, &world.inside) {
            // What is allowed is only previewed, so that each row finds the same items.
            if has(role, needed) && has_dry_run(tool) {
                arguments["dryRun"] = true.into();
            }
            let outcome = call(&caller, tool, &arguments).await;
            if let (Outside::Stopped(said), true) = (outside, has(role, needed)) {
                let problem = outcome.expect_err(tool);
                assert!(text(&problem["detail"]).contains(said), "{role}, {tool}: {problem}");
                continue;
            }
            match outcome {
                Ok(result) => {
                    assert!(has(role, needed), "{role} may {tool}");
                    assert!(!result.to_string().contains(&world.outside.path), "{tool}: {result}");
                }
                Err(problem) => assert!(
                    !has(role, needed) && problem["code"] == "forbidden",
                    "{role}, {tool} {arguments}: {problem}"
                ),
            }
        }

        for place in [&world.outside_by_path, &world.outside_by_id] {
            for (tool, needed, outside, arguments) in rows(&world, place) {
                if outside != Outside::Refused {
                    continue;
                }
                let outcome = call(&caller, tool, &arguments).await;
                let problem = outcome.expect_err(&format!("{role} may {tool} {arguments}"));
                let names_path = arguments.to_string().contains(&world.outside.path);
                let code = if names_path || !has(role, needed) { "forbidden" } else { "not_found" };
                assert_eq!(problem["code"], code, "{role}, {tool} {arguments}: {problem}");
                assert!(names_path || !text(&problem["detail"]).contains(&world.outside.path));
            }
        }
    }
    assert_eq!(world.change_count().await, changes_before);
}

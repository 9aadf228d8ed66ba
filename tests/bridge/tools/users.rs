//! Users, groups and permissions.

use serde_json::{Value, json};

use super::{ADMIN, start, start_with, with};
use crate::support::{Backend, Sensenet, Setup, column, text, unique};

on_both_backends!(
    a_name_that_a_user_and_a_group_share_is_never_guessed,
    a_user_is_onboarded_and_offboarded,
    a_batch_cannot_give_one_login_name_twice,
    two_calls_cannot_give_one_login_name_twice,
    a_password_is_in_no_result_log_or_journal,
    groups_hold_each_member_once_and_never_themselves,
    the_diff_shows_the_permissions_that_are_implied,
    content_tools_never_change_a_user_or_a_group,
    a_dry_run_knows_the_rights_of_the_cms_user,
);

fn new_user(login: &str) -> Value {
    json!({"loginName": login, "email": "someone@example.com", "fullName": "New User"})
}

async fn a_user_is_onboarded_and_offboarded(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let (login, group) = (format!("{}@example.com", unique("u")), unique("Readers"));
    let file = format!("{}/a.txt", workspace.documents);
    bridge.write_text(&file, "welcome").await;
    let steps = json!([
        {"tool": "create_user", "arguments": new_user(&login)},
        {"tool": "create_group", "arguments": {"name": group}},
        {"tool": "update_group", "arguments": {"group": group, "add": [login]}},
        {"tool": "set_permissions", "arguments": {"contentId": workspace.documents, "identity": group, "allow": ["open"]}},
    ]);
    let user =
        bridge.ok("apply_changes", json!({"steps": steps})).await["results"][0]["item"].take();
    assert_eq!(
        (&user["fields"]["Enabled"], text(&user["fields"]["LoginName"])),
        (&json!(true), login.as_str())
    );
    bridge.refused("conflict", "create_user", new_user(&login.to_uppercase())).await;
    assert_eq!(bridge.names("find_users", json!({"group": group})).await, [text(&user["name"])]);
    assert_eq!(
        bridge.names("find_users", json!({"text": login[1..13]})).await,
        [text(&user["name"])]
    );

    let reach = bridge.ok("get_user", json!({"user": login})).await;
    let group_path = format!("/Root/IMS/Public/{group}");
    assert!(column(&reach["groups"], "path").contains(&group_path.as_str()));
    let grant = reach["grants"]
        .as_array()
        .unwrap()
        .iter()
        .find(|grant| grant["path"] == workspace.documents)
        .unwrap();
    assert_eq!(
        (text(&grant["identity"]["path"]), &grant["allow"][4]),
        (group_path.as_str(), &json!("Open"))
    );

    let as_user = match backend {
        Backend::Embedded => bridge.setup.clone().set("local.user", &login),
        Backend::Sensenet => bridge
            .setup
            .clone()
            .set("sensenet.api_key", Sensenet::from_environment().new_api_key(&user["id"]).await),
    };
    let as_user = as_user.start().await;
    assert_eq!(as_user.read_text(&file).await, "welcome");
    as_user.refused("not_found", "get_content", json!({"contentId": workspace.tasks})).await;

    bridge.ok("update_user", json!({"user": login, "enabled": false})).await;
    let refusal = as_user.call("read_file", json!({"contentId": file})).await.unwrap_err();
    assert_eq!(
        refusal["code"],
        if backend == Backend::Embedded { "forbidden" } else { "cms_error" }
    );
    bridge.refused("conflict", "update_user", json!({"user": ADMIN, "enabled": false})).await;
}

async fn a_batch_cannot_give_one_login_name_twice(backend: Backend) {
    let (bridge, login) = (start(backend).await.0, unique("u"));
    let elsewhere =
        with(new_user(&login.to_uppercase()), json!({"parent": "/Root/IMS/BuiltIn/Portal"}));
    let steps =
        [new_user(&login), elsewhere].map(|it| json!({"tool": "create_user", "arguments": it}));
    let refusal =
        bridge.refused("conflict", "apply_changes", json!({"steps": steps, "dryRun": true})).await;
    assert!(refusal.contains("is taken"), "{refusal}");
}

async fn two_calls_cannot_give_one_login_name_twice(backend: Backend) {
    let (bridge, user) = (start(backend).await.0, new_user(&unique("u")));
    let elsewhere = with(user.clone(), json!({"parent": "/Root/IMS/BuiltIn/Portal"}));
    let (first, second) =
        tokio::join!(bridge.call("create_user", user), bridge.call("create_user", elsewhere));
    assert!(first.is_ok() != second.is_ok(), "{first:?} {second:?}");
}

async fn a_password_is_in_no_result_log_or_journal(backend: Backend) {
    let (mut bridge, _) = start_with(Setup::on(backend).set("log.level", "debug")).await;
    let (login, password) = (unique("u"), unique("Secret-1"));
    let create = with(new_user(&login), json!({"password": password, "idempotencyKey": login}));
    let change = json!({"user": login, "password": format!("{password}2")});
    let results = [
        bridge.ok("create_user", create.clone()).await,
        bridge.ok("create_user", create.clone()).await,
        bridge
            .call("create_user", with(create, json!({"password": format!("{password}3")})))
            .await
            .unwrap_err(),
        bridge.ok("update_user", change.clone()).await,
        bridge
            .call("apply_changes", json!({"steps": [{"tool": "update_user", "arguments": change}]}))
            .await
            .unwrap_err(),
        bridge.ok("get_user", json!({"user": login})).await,
        bridge.ok("list_changes", json!({})).await,
    ];
    assert_eq!(
        (&results[1], text(&results[2]["code"]), &results[3]["undoable"]),
        (&results[0], "conflict", &json!(false))
    );
    bridge.terminate().await;
    let all =
        json!(results).to_string() + &bridge.log() + &crate::journal::stored_text(&bridge.setup);
    assert!(all.contains(&login) && !all.contains(&password));
}

async fn groups_hold_each_member_once_and_never_themselves(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let [outer, middle, inner] = ["a", "b", "c"].map(unique);
    for name in [&outer, &middle, &inner] {
        bridge.ok("create_group", json!({"name": name})).await;
    }
    let add = |group: &str, member: &str| json!({"group": group, "add": [member, member]});
    bridge.ok("update_group", add(&outer, &middle)).await;
    bridge.ok("update_group", add(&middle, &inner)).await;
    assert_eq!(bridge.ok("update_group", add(&outer, &middle)).await.get("changeId"), None);
    for member in [&outer, &inner] {
        assert!(
            bridge.refused("conflict", "update_group", add(&inner, member)).await.contains("cycle")
        );
    }
    bridge.refused("not_found", "update_group", add(&inner, &workspace.tasks)).await;
    let emptied = bridge.ok("update_group", json!({"group": outer, "remove": [middle]})).await;
    assert_eq!(emptied["item"]["fields"].get("Members"), None);
}

async fn the_diff_shows_the_permissions_that_are_implied(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let user = bridge.ok("create_user", new_user(&unique("u"))).await["item"].take();
    let set = |more| with(json!({"contentId": workspace.tasks, "identity": user["path"]}), more);
    let stored = async || {
        let permissions = bridge.ok("get_permissions", json!({"contentId": workspace.tasks})).await;
        let entries = permissions["entries"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|entry| entry["identity"]["id"] == user["id"]);
        entries
            .map(|entry| json!({"allow": entry["allow"], "deny": entry["deny"]}))
            .collect::<Vec<_>>()
    };
    let save = bridge.ok("set_permissions", set(json!({"allow": ["Save"]}))).await;
    let implied = [
        "See",
        "Preview",
        "PreviewWithoutWatermark",
        "PreviewWithoutRedaction",
        "Open",
        "OpenMinor",
        "Save",
    ];
    assert_eq!(save["diff"][0]["after"], json!({"allow": implied, "deny": []}));
    for change in
        [json!({"deny": ["Open"]}), json!({"clear": ["Open"]}), json!({"allow": ["Delete"]})]
    {
        let write = bridge.ok("set_permissions", set(change)).await;
        assert_eq!(stored().await, [write["diff"][0]["after"].clone()]);
    }
    bridge.ok("set_permissions", set(json!({"allow": ["See"], "localOnly": true}))).await;
    bridge.ok("set_permissions", set(json!({"clear": ["all"]}))).await;
    assert_eq!(stored().await, [json!({"allow": ["See"], "deny": []})]);

    let detail = bridge
        .refused("invalid_arguments", "set_permissions", set(json!({"allow": ["Sav"]})))
        .await;
    assert!(detail.contains("Did you mean Save?"), "{detail}");
    bridge
        .refused(
            "invalid_arguments",
            "set_permissions",
            set(json!({"allow": ["Save"], "deny": ["Open"]})),
        )
        .await;
}

async fn content_tools_never_change_a_user_or_a_group(backend: Backend) {
    let (bridge, _) = start_with(Setup::on(backend).set("local.roots", ["/Root"])).await;
    let user = bridge.ok("create_user", new_user(&unique("u"))).await["item"].take();
    for (tool, arguments) in [
        ("update_content", json!({"contentId": user["id"], "fields": {"Enabled": false}})),
        ("delete_content", json!({"contentId": user["id"]})),
        ("delete_content", json!({"contentId": "/Root/IMS/Public", "dryRun": true})),
        ("create_content", json!({"parent": "/Root/IMS/Public", "type": "Group", "name": "g"})),
    ] {
        bridge.refused("forbidden", tool, arguments).await;
    }
}

async fn a_dry_run_knows_the_rights_of_the_cms_user(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let (setup, user) =
        bridge.setup.clone().with_own_user(&bridge, "editor", &workspace.path).await;
    let deny = |item: &str, right: &str| json!({"contentId": item, "identity": user["id"], "deny": [right]});
    bridge.ok("set_permissions", deny(&workspace.tasks, "Delete")).await;
    let closed = format!("{}/closed.txt", workspace.documents);
    let frozen = format!("{}/frozen.txt", workspace.documents);
    for (path, right) in [(&closed, "Preview"), (&frozen, "Save")] {
        bridge.write_text(path, "x").await;
        bridge.ok("set_permissions", deny(path, right)).await;
    }
    let other = setup.start().await;
    let editor = other.as_caller("editor");
    let dry = |arguments| with(arguments, json!({"dryRun": true}));

    editor.refused("forbidden", "get_content", json!({"contentId": closed})).await;
    editor
        .refused(
            "forbidden",
            "write_file",
            dry(json!({"path": frozen, "text": "y", "overwrite": true})),
        )
        .await;
    let create = json!({"parent": workspace.tasks, "type": "Task", "name": "t1"});
    assert_eq!(editor.ok("create_content", dry(create.clone())).await["undoable"], false);
    let task = editor.ok("create_content", create).await;
    assert_eq!(task["undoable"], false);
    editor
        .refused("forbidden", "delete_content", dry(json!({"contentId": task["item"]["id"]})))
        .await;

    // Restoring takes the right to save.
    let deleted = editor.ok("delete_content", json!({"contentId": frozen})).await;
    assert_eq!(deleted["undoable"], false);
    editor
        .refused("forbidden", "restore_content", dry(json!({"contentId": deleted["item"]["id"]})))
        .await;

    // What the user may do, it can also undo.
    editor.undo(&editor.write_text(&format!("{}/own.txt", workspace.documents), "x").await).await;
    let spare = bridge.write_text(&format!("{}/spare.txt", workspace.documents), "x").await;
    editor
        .undo(&editor.ok("delete_content", json!({"contentId": spare["item"]["id"]})).await)
        .await;
    editor.undo(&editor.set(&task["item"]["id"], json!({"Status": "waiting"})).await).await;
}

async fn a_name_that_a_user_and_a_group_share_is_never_guessed(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let name = crate::support::unique("hr");
    let user = json!({"loginName": name, "email": "hr@example.com", "fullName": "H"});
    let user = bridge.ok("create_user", user).await["item"].take();
    bridge.ok("create_group", json!({"name": name, "parent": "/Root/IMS/BuiltIn/Portal"})).await;
    let grant = json!({"contentId": workspace.path, "identity": name, "allow": ["Open"]});
    assert!(
        bridge.refused("invalid_arguments", "set_permissions", grant).await.contains("could be")
    );
    bridge.ok("update_group", json!({"group": name, "add": [user["id"]]})).await;
    let renamed = bridge.ok("update_user", json!({"user": name, "fullName": "R"})).await;
    assert_eq!(renamed["item"]["id"], user["id"]);
}

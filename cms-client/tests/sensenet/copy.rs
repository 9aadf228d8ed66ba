//! The order of a copy's requests, and what becomes of one that fails.

use cms_client::{Content, ErrorKind::*, Item};
use serde_json::{Value as Json, json};

use crate::{stand_in::*, support::*};

const COPY: &str = "POST /('Root')/CopyBatch";
const SET: &str = "POST /content(20)/SetPermissions";
const STAGE: &str = "unfinished-copy-1";

/// An item that `user` has just made.
fn made(id: u32, type_name: &str, relative: &str, user: u32) -> Json {
    let now = "2999-01-01T00:00:00Z";
    row(
        id,
        type_name,
        relative,
        json!({"CreatedById": user, "ModifiedById": user, "CreationDate": now, "ModificationDate": now}),
    )
}

fn acl(inherits: bool, allowed: u32) -> wiremock::ResponseTemplate {
    let identity = json!({"id": allowed, "path": "/Root/IMS/Public/g"});
    let entry = json!({"identity": identity, "propagates": true, "permissions": {"See": {"value": "allow"}}});
    ok(json!({"path": "/Root/Content/x", "inherits": inherits, "entries": [entry]}))
}

fn placed(id: u32, relative: &str) -> wiremock::ResponseTemplate {
    one(json!({"results": [{"Id": id, "Path": format!("/Root/Content/{relative}")}], "errors": []}))
}

/// The task 9, which is to be copied into the folder `f`.
async fn scene(is_private: bool) -> (StandIn, Item) {
    let stand_in = StandIn::start().await;
    let source = stand_in.item(task(9, json!({}))).await;
    let info =
        json!({"path": source.path, "break": is_private, "permissions": [], "subPermissions": []});
    let missing = refusal(404, "ResourceNotFound", "ContentNotFoundException", "");
    for (line, reply) in [
        ("GET /Root", list(0, [])),
        ("GET /content(9)", one(task(9, json!({})))),
        (
            "GET /content(9)/GetPermissionInfo",
            one(json!({"identity": {"path": "/Root/IMS/me"}, "permissionInfo": info})),
        ),
        ("GET /content(9)/GetPermissions", acl(false, 4)),
        ("GET /Root/Content('f')", one(row(8, "Folder", "f", json!({})))),
        ("GET /content(8)/GetPermissions", acl(true, 3)),
        ("GET /content(8)/EffectiveAllowedChildTypes", list(1, [json!({"Name": "Folder"})])),
        ("POST /Root/Content/f('t9')/GetCurrentUser", missing),
        ("POST /Root/Content('f')", one(made(20, "Folder", &format!("f/{STAGE}"), ME))),
        ("GET /content(20)", one(made(20, "Folder", &format!("f/{STAGE}"), ME))),
        (SET, one(json!({"Id": 20}))),
        ("POST /content(20)/Delete", status(204)),
    ] {
        stand_in.on(line, reply).await;
    }
    (stand_in, source)
}

async fn writes(stand_in: &StandIn) -> Vec<String> {
    let mut lines = stand_in.lines().await;
    lines.retain(|line| !line.starts_with("GET") && !line.ends_with("GetCurrentUser"));
    lines
}

#[tokio::test]
async fn a_private_item_is_copied_only_into_a_closed_place_and_leaves_it_sealed() {
    for is_closed in [true, false] {
        let (stand_in, source) = scene(true).await;
        let inside = format!("f/{STAGE}/t9");
        for reply in [acl(true, 3), acl(false, 3), acl(false, if is_closed { ME } else { 3 })] {
            stand_in.once("GET /content(20)/GetPermissions", reply).await;
        }
        stand_in.on(COPY, placed(21, &inside)).await;
        stand_in.on("GET /content(21)", one(made(21, "Task", &inside, ME))).await;
        stand_in
            .on(&format!("GET /Root/Content/f/{STAGE}('t9')"), one(made(21, "Task", &inside, ME)))
            .await;
        stand_in.once("GET /content(21)/GetPermissions", acl(true, 4)).await;
        stand_in.on("GET /content(21)/GetPermissions", acl(false, ME)).await;
        let seal = "POST /content(21)/SetPermissions";
        stand_in.on(seal, one(json!({"Id": 21}))).await;
        stand_in.on("POST /('Root')/MoveBatch", placed(21, "f/t9")).await;

        let (to, via) = (path("/Root/Content/f/t9"), [path("/Root/Content/f").join(STAGE)]);
        let outcome = stand_in.cms.copy(&source, &to, &via).await;

        let building =
            if is_closed { vec![COPY, seal, seal, "POST /('Root')/MoveBatch"] } else { vec![] };
        let expected =
            [vec!["POST /Root/Content('f')", SET, SET], building, vec!["POST /content(20)/Delete"]];
        assert_eq!(writes(&stand_in).await, expected.concat());
        assert_eq!(
            outcome.map(|copy| copy.id).map_err(|error| error.kind),
            if is_closed { Ok(21) } else { Err(Conflict) }
        );
    }
}

#[tokio::test]
async fn a_copy_that_was_planned_as_open_is_not_made_once_its_original_is_private() {
    let (stand_in, source) = scene(true).await;
    assert_eq!(kind(stand_in.cms.copy(&source, &path("/Root/Content/f/t9"), &[]).await), Conflict);
    assert_eq!(writes(&stand_in).await, [""; 0]);
}

#[tokio::test]
async fn what_a_failed_copy_left_is_removed_only_if_it_is_the_copiers_own() {
    let denied = || {
        one(
            json!({"results": [], "errors": [envelope("NotSpecified", "SenseNetSecurityException", "")]}),
        )
    };
    for (reply, author, expected, is_removed) in [
        (denied(), ME, Forbidden, true),
        (denied(), ME + 1, Failed, false),
        (status(504), ME, OutcomeUnknown, false),
    ] {
        let (stand_in, source) = scene(false).await;
        stand_in.on(COPY, reply).await;
        stand_in.on("GET /Root/Content/f('t9')", one(made(20, "Task", "f/t9", author))).await;
        assert_eq!(
            kind(stand_in.cms.copy(&source, &path("/Root/Content/f/t9"), &[]).await),
            expected
        );
        assert_eq!(writes(&stand_in).await.len(), 1 + usize::from(is_removed));
    }
}

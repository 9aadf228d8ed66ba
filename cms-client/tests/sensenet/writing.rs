//! What is sent for a write, and what its refusals mean.

use cms_client::{Content, ErrorKind::*, Fields, NewItem, Value};
use serde_json::json;

use crate::{stand_in::*, support::*};

const PATCH: &str = "PATCH /content(9)";

#[tokio::test]
async fn an_update_is_one_patch_of_the_named_fields_in_the_forms_that_sensenet_stores() {
    let stand_in = StandIn::start().await;
    let item = stand_in.item(task(9, json!({}))).await;
    stand_in.on(PATCH, one(task(9, json!({"Code": "stored"})))).await;
    let set = fields([
        ("Urgent", Value::Boolean(true)),
        ("DueDate", date("2027-03-01T01:00:00.123456789+01:00")),
        ("Labels", choices(&["mine", "d"])),
        ("AssignedTo", links(&[3, 4])),
        ("Description", Value::text("<p>\n")),
        ("VersioningMode", choices(&["2"])),
    ]);
    let cleared = set.keys().map(|name| (name.clone(), Value::Unset)).collect();
    for changes in [set, cleared] {
        let saved = stand_in.cms.update(&item, &edit(&changes, None)).await.unwrap();
        assert_eq!(saved.field("Code").as_text(), "stored");
    }
    let [set, cleared] = &stand_in.asked().await[..] else { panic!("not one request each") };
    assert_eq!(
        set.json(),
        json!({
            "Urgent": true,
            "DueDate": "2027-03-01T00:00:00.1234567Z",
            "Labels": ["d", "~other.mine"],
            "AssignedTo": [3, 4],
            "Description": "<p>\n",
            "VersioningMode": ["2"],
        })
    );
    assert_eq!(
        cleared.json(),
        json!({
            "Urgent": false,
            "DueDate": "0001-01-01T00:00:00Z",
            "Labels": [],
            "AssignedTo": [],
            "Description": null,
            "VersioningMode": ["0"],
        })
    );
    assert!(set.text().ends_with('}'));
}

#[tokio::test]
async fn what_sensenet_would_ignore_or_alter_is_not_sent() {
    let stand_in = StandIn::start().await;
    let item = stand_in.item(task(9, json!({}))).await;
    for change in [
        ("code", Value::text("wrong case")),
        ("RemainingDays", Value::Integer(1)),
        ("ModificationDate", date("2027-03-01T00:00:00Z")),
        ("Site", Value::text("https://example.com")),
        ("Urgent", Value::text("true")),
        ("Index", Value::Integer(1 << 31)),
        ("Cost", Value::Number(f64::NAN)),
        ("Code", Value::text("2027-03-01T10:00:00+01:00")),
        ("Code", Value::text("/Date(0)/")),
        ("DisplayName", Value::text("$5, or less")),
        ("DisplayName", Value::text("🙂".repeat(226))),
    ] {
        let error =
            stand_in.cms.update(&item, &edit(&fields([change.clone()]), None)).await.unwrap_err();
        assert!(error.kind == Invalid && error.detail.contains(change.0), "{change:?}: {error}");
    }
    assert!(stand_in.asked().await.is_empty());
}

#[tokio::test]
async fn a_create_names_its_type_and_reports_the_name_that_was_given() {
    let stand_in = StandIn::start().await;
    stand_in.on("POST /Root('Content')", one(row(9, "User", "u(1)", json!({})))).await;
    let mut new = NewItem {
        path: path("/Root/Content/u"),
        type_name: "User".to_owned(),
        fields: Fields::new(),
        password: Some("pw".into()),
    };
    assert_eq!(stand_in.cms.create(&new).await.unwrap().name(), "u(1)");
    new.path = path("/Root/Content/would--be-cleaned");
    assert_eq!(kind(stand_in.cms.create(&new).await), Invalid);
    let [asked] = &stand_in.asked().await[..] else { panic!("more than one request") };
    assert_eq!(asked.json(), json!({"__ContentType": "User", "Name": "u", "Password": "pw"}));
}

#[tokio::test]
async fn a_rename_onto_a_name_in_use_is_not_sent() {
    let hidden = wiremock::ResponseTemplate::new(404);
    let visible = refusal(500, "UnknownAction", "InvalidContentActionException", "");
    for in_use in [hidden, visible] {
        let stand_in = StandIn::start().await;
        let item = stand_in.item(task(9, json!({}))).await;
        let probe = "POST /Root/Content('t8')/GetCurrentUser";
        stand_in.on(probe, in_use).await;
        let renamed = stand_in.cms.update(&item, &edit(&Fields::new(), Some("t8".into()))).await;
        assert_eq!(kind(renamed), Conflict);
        assert_eq!(stand_in.lines().await, [probe]);
    }
}

#[tokio::test]
async fn refusals_are_told_by_their_cause_and_not_by_their_status() {
    let stand_in = StandIn::start().await;
    for (status, code, exception, message, expected) in [
        (403, "ContentAlreadyExists", "NodeAlreadyExistsException", "", Conflict),
        (403, "Forbidden", "SenseNetSecurityException", "", Forbidden),
        (500, "NotEnoughPermissions", "InvalidContentActionException", "", Forbidden),
        (500, "CheckedOutToSomeoneElse", "InvalidContentActionException", "", Conflict),
        (500, "NotSpecified", "LockedNodeException", "", Conflict),
        (500, "NotSpecified", "InvalidOperationException", "it does not allow the type", Invalid),
        (500, "NotSpecified", "InvalidOperationException", "Something else", Failed),
        (400, "RequestError", "NodeIsOutOfDateException", "", Conflict),
        (400, "RequestError", "InvalidContentException", "", Invalid),
        (400, "RequestError", "ApplicationException", "Protected content cannot be", Forbidden),
        (400, "InvalidSelectParameter", "ODataException", "", Failed),
        (404, "ResourceNotFound", "ContentNotFoundException", "", NotFound),
    ] {
        stand_in.once("POST /content(9)/Delete", refusal(status, code, exception, message)).await;
        let error = stand_in.cms.destroy(9).await.unwrap_err();
        assert!(error.kind == expected && !error.detail.contains("internal"), "{code}: {error:?}");
    }
    assert_eq!(stand_in.asked().await[0].json(), json!({"permanent": true}));
}

#[tokio::test]
async fn once_a_write_is_taken_no_error_says_that_it_was_not() {
    let stand_in = StandIn::start().await;
    let item = stand_in.item(task(9, json!({}))).await;
    stand_in.once(PATCH, status(200).set_body_string("{\"d\": {\"Id\"")).await;
    stand_in.once(PATCH, one(task(9, json!({"Sponsor": {"__deferred": {}}})))).await;
    stand_in.once(PATCH, one(task(9, json!({"Version": null})))).await;
    for expected in [OutcomeUnknown, Failed, Failed] {
        assert_eq!(kind(stand_in.cms.update(&item, &edit(&Fields::new(), None)).await), expected);
    }
}

#[tokio::test]
async fn a_move_goes_by_batch_whose_failures_come_with_a_200() {
    let (stand_in, target) = (StandIn::start().await, path("/Root/Content/f"));
    let clash = envelope("NotSpecified", "SenseNet.Data.NodeAlreadyExistsException", "");
    stand_in.on("POST /('Root')/MoveBatch", one(json!({"results": [], "errors": [clash]}))).await;

    let error = stand_in.cms.move_to(9, &target).await.unwrap_err();
    assert!(error.kind == Conflict && !error.detail.contains("internal"), "{error}");
    assert_eq!(stand_in.asked().await[0].json(), json!({"targetPath": target, "paths": [9]}));
}

#[tokio::test]
async fn a_target_that_only_the_index_knows_is_hidden_unless_it_was_destroyed() {
    let stand_in = StandIn::start().await;
    let visible = json!([{"Id": 3, "Path": "/Root/a", "Type": "Task"}]);
    let item = stand_in.item(task(9, json!({"AssignedTo": visible}))).await;
    let range = regex::Regex::new(r"AssignedTo:\[(\d+) TO (\d+)\]").unwrap();
    let index = move |request: &wiremock::Request| {
        let query = Asked(request.clone()).query();
        let holds = |ids: regex::Captures| {
            [3, 5000]
                .iter()
                .any(|id| (ids[1].parse().unwrap()..=ids[2].parse().unwrap()).contains(id))
        };
        list(usize::from(range.captures_iter(&query).any(holds)), [])
    };
    stand_in.on("GET /Root", index).await;
    assert_eq!(stand_in.cms.hides_targets(&item, "AssignedTo", None).await, Ok(true));
    let gone = refusal(404, "ResourceNotFound", "ContentNotFoundException", "");
    stand_in.on("POST /content(5000)/GetCurrentUser", gone).await;
    assert_eq!(stand_in.cms.hides_targets(&item, "AssignedTo", None).await, Ok(false));
}

#[tokio::test]
async fn the_refusals_of_sql_server_are_given_their_causes() {
    let stand_in = StandIn::start().await;
    let referred =
        refusal(400, "RequestError", "ApplicationException", "You cannot delete this content");
    stand_in.on("POST /content(9)/Delete", referred).await;
    let nested = envelope("NotSpecified", "SenseNet.DataException", "Node cannot be moved.");
    stand_in.on("POST /('Root')/MoveBatch", one(json!({"results": [], "errors": [nested]}))).await;
    assert!(stand_in.cms.destroy(9).await.unwrap_err().detail.contains("disable such a user"));
    let moved = stand_in.cms.move_to(9, &path("/Root/Content")).await;
    assert!(moved.unwrap_err().detail.contains("inside another such list"));
}

#[tokio::test]
async fn the_editors_copy_of_a_rich_text_is_read_and_written_with_it() {
    let stand_in = StandIn::start().await;
    let both = json!({"text": "<p>a</p>", "editor": "own"});
    let stored = task(9, json!({"Description": both.to_string()}));
    let item = stand_in.item(stored.clone()).await;
    stand_in.on(PATCH, one(stored)).await;
    let undo = edit(
        &fields([
            ("Description", item.field("Description").clone()),
            ("DisplayName", Value::text("t9")),
        ]),
        None,
    );
    stand_in
        .cms
        .update(&item, &cms_client::Edit { native: item.native.clone(), ..undo })
        .await
        .unwrap();
    let asked = &stand_in.asked().await[0];
    assert_eq!(asked.json(), json!({"Description": both, "DisplayName": null}));
    assert_eq!(asked.option("richtexteditor"), "all");
}

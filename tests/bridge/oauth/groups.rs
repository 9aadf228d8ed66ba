//! Members of groups, who have no settings of their own.

use serde_json::{Value, json};

use super::issuer::{Issuer, Key};
use crate::support::{Api, Bridge, Setup, column, text};

const TASK: &str = "/Root/Content/Team/Tasks/launch-checklist";
const GROUPS: &str = r#"
[groups]
staff = { user = "editor" }
writers = { claim = "/CMS/Writers", role = "editor", user = "editor" }
interns = { role = "editor", writes = "propose", user = "editor", roots = ["/Root/Content/Team"] }
trainees = { role = "editor", writes = "propose", user = "editor", roots = ["/Root/Content/Team/Tasks"] }
leads = { role = "admin" }
"#;

struct Company {
    key: Key,
    issuer: Issuer,
    bridge: Bridge,
}

impl Company {
    async fn start(change: impl FnOnce(Setup) -> Setup) -> Self {
        let key = Key::elliptic("k");
        let issuer = Issuer::with_openid(vec![key.public()]);
        let bridge = change(issuer.setup().settings(GROUPS)).start().await;
        Self { key, issuer, bridge }
    }

    fn with(&self, more: Value) -> Api {
        let mut claims = self.issuer.claims();
        claims.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        self.bridge.with_token(&self.key.sign(&claims))
    }

    fn member(&self, subject: &str, user_name: &str, group: &str) -> Api {
        self.with(json!({"sub": subject, "preferred_username": user_name, "groups": [group]}))
    }

    async fn proposal_by_ann(&self) -> Value {
        self.member("1", "ann", "interns").post("/mcp/tools/update_content", edit(10)).await.json()
    }
}

fn edit(completion: u8) -> Value {
    json!({"contentId": TASK, "fields": {"TaskCompletion": completion}, "idempotencyKey": "same"})
}

#[tokio::test]
async fn one_group_counts_by_role_then_writes_then_name() {
    let company = Company::start(|setup| setup).await;
    for (groups, rights) in [
        (json!("staff"), json!(["reader", "direct", ["/Root/Content"]])),
        (json!(["other", "staff", "/CMS/Writers"]), json!(["editor", "direct", ["/Root/Content"]])),
        (
            json!(["trainees", "/CMS/Writers", "interns"]),
            json!(["editor", "propose", ["/Root/Content/Team"]]),
        ),
        (json!(["trainees", "leads"]), json!(["admin", "direct", ["/Root/Content"]])),
    ] {
        let info =
            company.with(json!({"sub": "s", "groups": groups})).ok("server_info", json!({})).await;
        assert_eq!(json!([info["role"], info["writes"], info["roots"]]), rights, "{groups}");
    }
    let named = company.with(json!({"groups": ["leads"]})).ok("server_info", json!({})).await;
    assert_eq!((&named["caller"], &named["role"]), (&json!("assistant"), &json!("reader")));
}

#[tokio::test]
async fn whoever_is_in_no_group_is_told_why() {
    let company = Company::start(|setup| setup).await;
    for (claims, said) in [
        (json!({"sub": "s"}), "names no groups in the claim groups"),
        (json!({"sub": "s", "groups": ["writers", "Staff"]}), "may get in: writers, Staff"),
        (json!({"sub": "s", "_claim_names": {"groups": "src1"}}), "too many groups"),
    ] {
        let detail = company.with(claims).refused("forbidden", "ping", json!({})).await;
        assert!(detail.contains(said), "{detail}");
    }
}

#[tokio::test]
async fn the_groups_can_be_in_a_nested_claim() {
    let company =
        Company::start(|setup| setup.set("oauth.groups_claim", "realm_access.roles")).await;
    company
        .with(json!({"sub": "s", "realm_access": {"roles": ["staff"]}}))
        .ok("ping", json!({}))
        .await;
    company
        .with(json!({"sub": "s", "groups": ["staff"]}))
        .refused("forbidden", "ping", json!({}))
        .await;
}

#[tokio::test]
async fn changes_and_keys_belong_to_the_subject_and_not_to_the_user_name() {
    let company = Company::start(|setup| setup).await;
    let [ann, namesake, renamed] = [("1", "ann"), ("2", "ann"), ("1", "anne")]
        .map(|(subject, name)| company.member(subject, name, "/CMS/Writers"));
    let first = ann.ok("update_content", edit(10)).await;
    assert_eq!(renamed.ok("update_content", edit(10)).await["changeId"], first["changeId"]);
    let second = namesake.ok("update_content", edit(20)).await;
    ann.refused("not_found", "undo_change", json!({"changeId": second["changeId"]})).await;
    for (api, own) in [(&renamed, &first), (&namesake, &second)] {
        let listed = api.ok("list_changes", json!({})).await;
        assert_eq!(column(&listed["items"], "changeId"), [text(&own["changeId"])]);
    }

    let lead = company.member("3", "lee", "leads");
    let all = lead.ok("list_changes", json!({})).await;
    let names = column(&all["items"], "caller");
    assert!(names.iter().all(|name| name.starts_with("ann#")) && names[0] != names[1], "{names:?}");
    assert_eq!(ann.ok("server_info", json!({})).await["caller"], names[1]);
    assert_eq!(lead.ok("list_changes", json!({"caller": names[1]})).await["total"], 1);
    let detail = lead.refused("invalid_arguments", "list_changes", json!({"caller": "Ann"})).await;
    assert!(names.iter().all(|name| detail.contains(name)), "{detail}");
    let posing = company.member("4", names[1], "/CMS/Writers");
    assert_eq!(posing.ok("list_changes", json!({})).await["total"], 0);
    assert!(!text(&posing.ok("server_info", json!({})).await["caller"]).contains(names[1]));
}

#[tokio::test]
async fn a_members_proposal_is_approved_after_a_restart_and_never_by_the_member() {
    let mut company = Company::start(|setup| setup).await;
    let proposal = company.proposal_by_ann().await;
    company.bridge.restart().await;
    let (route, body) = (
        format!("/changes/{}/approve", text(&proposal["changeId"])),
        json!({"planHash": proposal["planHash"]}),
    );
    let promoted = company.member("1", "someone else", "leads").post(&route, &body).await;
    assert!(promoted.refusal(403, "forbidden").contains("own proposal"));

    let lead = company.member("2", "lee", "leads");
    let approved = lead.post(&route, &body).await.json();
    assert!(text(&approved["decidedBy"]).starts_with("lee#"), "{approved}");
    assert_eq!(
        lead.ok("get_content", json!({"contentId": TASK})).await["fields"]["TaskCompletion"],
        10
    );
}

#[tokio::test]
async fn each_member_has_a_rate_of_their_own() {
    let company = Company::start(|setup| setup.set("limits.calls_per_second", 1)).await;
    let ann = company.member("1", "ann", "staff");
    let calls = futures::future::join_all((0..20).map(|_| ann.post("/mcp/tools/ping", ""))).await;
    assert!(calls.iter().any(|response| response.status == 429));
    company.member("2", "bob", "staff").ok("ping", json!({})).await;
}

#[tokio::test]
async fn a_faulty_group_is_named() {
    let issuer = Issuer::with_openid(Vec::new());
    for (setup, said) in [
        (Setup::new().set("groups.a.role", "admin"), "groups.a needs oauth.issuer"),
        (issuer.setup().set("groups.a.role", "editor"), "Set groups.a.user"),
        (issuer.setup().set("groups.a.token", "t"), "a group has no token"),
        (issuer.setup().set("groups.a.claim", "b").set("groups.b.role", "admin"), "the same claim"),
        (issuer.setup().set("callers.assistant.claim", "a"), "only a [groups.NAME]"),
        (issuer.setup().set("oauth.scopes", "a\"b"), "oauth.scopes"),
    ] {
        let output = setup.run(&["serve"]).await;
        assert!(output.failure().contains(said), "{output:?}");
    }
}

#[tokio::test]
async fn a_member_who_becomes_a_named_caller_still_cannot_approve_their_own_proposal() {
    let mut company = Company::start(|setup| setup).await;
    let proposal = company.proposal_by_ann().await;
    let promoted = company
        .bridge
        .setup
        .clone()
        .set("callers.ann.subject", "1")
        .set("callers.ann.role", "admin");
    company.bridge = promoted.start().await;
    let route = format!("/changes/{}/approve", text(&proposal["changeId"]));
    let response = company
        .member("1", "ann", "interns")
        .post(&route, json!({"planHash": proposal["planHash"]}))
        .await;
    assert!(response.refusal(403, "forbidden").contains("own proposal"));
}

#[tokio::test]
async fn ids_may_be_numbers_and_a_user_name_keeps_its_letters() {
    let company = Company::start(|setup| setup.set("groups.staff.claim", "12")).await;
    for (names, shown) in [
        (["हिन्दी", "x"], "हिन्दी#"),
        (["CORP\\ann", "x"], "CORP\\ann#"),
        (["", "<a>@b\u{202e}"], "a@b#"),
    ] {
        let claims =
            json!({"sub": 7, "groups": [12], "preferred_username": names[0], "email": names[1]});
        let info = company.with(claims).ok("server_info", json!({})).await;
        assert!(text(&info["caller"]).starts_with(shown), "{info}");
    }
}

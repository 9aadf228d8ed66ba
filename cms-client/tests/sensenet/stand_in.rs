//! A server that gives canned replies in sensenet's shapes, and remembers what it was asked.

use cms_client::{
    Content, Id, Item, Select,
    sensenet::{Sensenet, Server, Settings},
};
use serde_json::{Value as Json, json};
use wiremock::{Match, Mock, MockServer, Request, Respond, ResponseTemplate, matchers};

use crate::support::settings;

pub const KEY: &str = "s3cret-key";
pub const ME: Id = 50;

pub struct StandIn {
    pub server: MockServer,
    pub cms: Sensenet,
}

/// A request as sensenet would read it.
pub struct Asked(pub Request);

impl Asked {
    /// The method and what follows `/odata.svc`.
    pub fn line(&self) -> String {
        format!("{} {}", self.0.method, self.0.url.path().trim_start_matches("/odata.svc"))
    }

    pub fn option(&self, name: &str) -> String {
        let found = self.0.url.query_pairs().find(|(option, _)| option == name);
        found.map(|(_, value)| value.into_owned()).unwrap_or_default()
    }

    /// The Content Query, without the backslashes that quote its values.
    pub fn query(&self) -> String {
        self.option("query").replace('\\', "")
    }

    pub fn json(&self) -> Json {
        self.0.body_json().unwrap()
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.0.body).into_owned()
    }
}

impl StandIn {
    /// With the types cached, and nothing asked so far.
    pub async fn start() -> Self {
        Self::start_with(|_| {}).await
    }

    pub async fn start_with(change: impl FnOnce(&mut Settings)) -> Self {
        let server = MockServer::builder().start().await;
        let mut settings = settings(&server.uri());
        change(&mut settings);
        let cms = Server::new(settings).unwrap().as_user(Some(KEY.into()));
        let stand_in = Self { server, cms };
        stand_in.reset().await;
        stand_in.cms.schema().await.unwrap();
        stand_in.reset().await;
        stand_in
    }

    /// Forgets the requests and all replies but the standing ones.
    pub async fn reset(&self) {
        self.server.reset().await;
        let user = one(json!({"Id": ME, "Path": "/Root/IMS/Public/me"}));
        for (function, reply) in [("GetCurrentUser", user), ("GetSchema", ok(schema()))] {
            let path = matchers::path(format!("/odata.svc/('Root')/{function}"));
            Mock::given(path).respond_with(reply).with_priority(9).mount(&self.server).await;
        }
    }

    /// Answers the requests whose [`Asked::line`] is `line`.
    pub async fn on(&self, line: &str, reply: impl Respond + 'static) {
        Mock::given(is(line)).respond_with(reply).mount(&self.server).await;
    }

    /// Answers one such request. The earlier call answers first.
    pub async fn once(&self, line: &str, reply: ResponseTemplate) {
        Mock::given(is(line)).respond_with(reply).up_to_n_times(1).mount(&self.server).await;
    }

    /// The requests so far, apart from probes of the server's health.
    pub async fn asked(&self) -> Vec<Asked> {
        let all = self.server.received_requests().await.unwrap().into_iter().map(Asked);
        all.filter(|asked| !asked.line().ends_with("GetRepositoryType")).collect()
    }

    pub async fn lines(&self) -> Vec<String> {
        self.asked().await.iter().map(Asked::line).collect()
    }

    /// The item that the backend makes of `row`. It resets the server.
    pub async fn item(&self, row: Json) -> Item {
        let id: Id = serde_json::from_value(row["Id"].clone()).unwrap();
        self.reset().await;
        self.on(&format!("GET /content({id})"), one(row)).await;
        let item = self.cms.get(&id.into(), &Select::Content, None).await.unwrap();
        self.reset().await;
        item
    }
}

fn is(line: &str) -> impl Match + use<> {
    let line = line.to_owned();
    move |request: &Request| Asked(request.clone()).line() == line
}

pub fn ok(body: Json) -> ResponseTemplate {
    ResponseTemplate::new(200).set_body_string(serde_json::to_string_pretty(&body).unwrap())
}

pub fn status(code: u16) -> ResponseTemplate {
    ResponseTemplate::new(code)
}

pub fn one(row: Json) -> ResponseTemplate {
    ok(json!({"d": row}))
}

pub fn list(count: usize, rows: impl IntoIterator<Item = Json>) -> ResponseTemplate {
    ok(json!({"d": {"__count": count, "results": Vec::from_iter(rows)}}))
}

pub fn envelope(code: &str, exception: &str, message: &str) -> Json {
    json!({"error": {
        "code": code,
        "exceptiontype": exception,
        "message": {"lang": "en-us", "value": format!("{message} (internal)")},
        "innererror": {"trace": "at SenseNet.internal"},
    }})
}

pub fn refusal(status: u16, code: &str, exception: &str, message: &str) -> ResponseTemplate {
    ResponseTemplate::new(status).set_body_json(envelope(code, exception, message))
}

/// An item at `/Root/Content/{relative}`, with `more` on top.
pub fn row(id: Id, type_name: &str, relative: &str, more: Json) -> Json {
    let mut row = json!({
        "Id": id,
        "Path": format!("/Root/Content/{relative}"),
        "Type": type_name,
        "Version": "V1.0.A",
        "VersionId": 7,
        "ModificationDate": "2020-01-01T10:00:00.01Z",
        "VersionModificationDate": "2020-01-01T10:00:00.01Z",
    });
    row.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    row
}

pub fn task(id: Id, more: Json) -> Json {
    row(id, "Task", &format!("t{id}"), more)
}

pub fn field(name: &str, class: &str, more: Json) -> Json {
    let mut field = more;
    field["Name"] = json!(name);
    field["FieldClassName"] = json!(format!("SenseNet.ContentRepository.Fields.{class}Field"));
    field
}

pub fn content_type(name: &str, parent: &str, fields: Vec<Json>) -> Json {
    json!({
        "ContentTypeName": name,
        "ParentTypeName": Some(parent).filter(|parent| !parent.is_empty()),
        "AllowedChildTypes": if name == "TaskList" { vec!["Task", "Unseen"] } else { vec![] },
        "IsTransitiveForAllowedTypes": name == "Folder",
        "FieldSettings": fields,
    })
}

pub fn schema() -> Json {
    let plain = |name, class| field(name, class, json!({}));
    let hidden = json!({"VisibleBrowse": 1, "VisibleEdit": 1, "VisibleNew": 1});
    let computed = json!({"ReadOnly": true, "VisibleEdit": 1});
    let options = json!([{"Value": "a", "Text": "Active"}, {"Value": "d", "Text": "Done"}]);
    let base = vec![
        field("Id", "Integer", computed.clone()),
        field("InTree", "ShortText", computed.clone()),
        plain("Name", "ShortText"),
        plain("DisplayName", "ShortText"),
        plain("Description", "LongText"),
        plain("Index", "Integer"),
        plain("ValidFrom", "DateTime"),
        field("ModificationDate", "DateTime", hidden.clone()),
        field("CreatedBy", "Reference", hidden.clone()),
        field("VersionModifiedBy", "Reference", hidden.clone()),
        field("VersioningMode", "VersioningMode", hidden.clone()),
        field("RejectReason", "LongText", hidden.clone()),
    ];
    let task = vec![
        field("Description", "RichText", json!({"Compulsory": true})),
        plain("DueDate", "DateTime"),
        plain("Code", "ShortText"),
        plain("Cost", "Number"),
        field("Urgent", "Boolean", json!({"Type": "NullFieldSetting"})),
        field("Status", "Choice", json!({"Options": options})),
        field(
            "Labels",
            "Choice",
            json!({"Options": options, "AllowMultiple": true, "AllowExtraValue": true}),
        ),
        field("AssignedTo", "Reference", json!({"AllowMultiple": true})),
        plain("Sponsor", "Reference"),
        plain("Site", "HyperLink"),
        field("RemainingDays", "Integer", computed.clone()),
    ];
    let file = vec![
        plain("Binary", "Binary"),
        field("Size", "Number", computed.clone()),
        field("MimeType", "ShortText", computed),
        plain("PageCount", "Integer"),
    ];
    let user = vec![
        field("Email", "ShortText", hidden),
        plain("Password", "Password"),
        plain("MultiFactorEnabled", "Boolean"),
    ];
    json!([
        content_type("GenericContent", "", base),
        content_type("Folder", "GenericContent", vec![]),
        content_type("TaskList", "Folder", vec![]),
        content_type("Task", "GenericContent", task),
        content_type("File", "GenericContent", file),
        content_type("User", "GenericContent", user),
        content_type(
            "Book",
            "Unseen",
            vec![plain("PageCount", "Integer"), plain("Sponsor", "ShortText")]
        ),
    ])
}

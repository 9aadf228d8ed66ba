//! Answers as sensenet does for a repository in which every item is the same Task.
//!
//! Usage: `upstream PORT DELAY_MILLISECONDS`

use std::time::Duration;

use actix_web::{App, HttpRequest, HttpResponse, HttpServer, web};
use serde_json::{Value, json};

const ADMIN: &str = "/Root/IMS/BuiltIn/Portal/Admin";
const SAVED: &str = "2020-01-04T09:30:00.25Z";

/// Names, their kind of field, and their value. A reference that is not expanded has none.
fn fields(id: u32) -> Vec<(&'static str, &'static str, Value)> {
    let description = "<p>Confirm the release notes, the pricing page and the support rota before \
                       the launch, and tell the team when each of them is done.</p>";
    vec![
        ("Id", "Integer", json!(id)),
        ("Name", "ShortText", json!(format!("t{id}"))),
        ("Path InTree InFolder", "ShortText", json!(format!("/Root/Content/Team/Tasks/t{id}"))),
        ("Type TypeIs Icon", "ShortText", json!("Task")),
        ("DisplayName", "ShortText", json!("Ship it")),
        ("Description", "RichText", json!(description.repeat(7))),
        ("Version", "Version", json!("V1.0.A")),
        ("DueDate", "DateTime", json!("2027-03-01T00:00:00Z")),
        ("StartDate", "DateTime", json!("0001-01-01T00:00:00")),
        ("Status", "Choice", json!(["active"])),
        ("Priority", "Choice", json!(["1"])),
        ("TaskCompletion", "Integer", json!(40)),
        ("AssignedTo", "Reference", json!([{"Id": 1, "Path": ADMIN, "Type": "User"}])),
        (
            "ParentId VersionId OwnerId CreatedById ModifiedById Depth RemainingDays",
            "Integer",
            json!(4),
        ),
        ("Index RateCount", "Integer", json!(0)),
        ("RateAvg", "Number", json!(0.0)),
        ("DueText DueCssClass", "ShortText", json!("sn-deadline-later")),
        (
            "CreationDate ModificationDate VersionCreationDate VersionModificationDate ValidFrom ValidTill",
            "DateTime",
            json!(SAVED),
        ),
        (
            "VersioningMode InheritableVersioningMode ApprovingMode InheritableApprovingMode SavingState",
            "Choice",
            json!(["0"]),
        ),
        (
            "IsSystemContent IsFolder Hidden EnableLifespan Locked TrashDisabled Approvable Publishable IsTaggable IsRateable",
            "Boolean",
            json!(false),
        ),
        ("ExtensionData Tags RateStr CheckInComments RejectReason", "LongText", json!(null)),
        ("BrowseUrl Sharing SharedWith SharedBy SharingMode SharingLevel", "Sharing", json!("")),
        (
            "Owner CreatedBy ModifiedBy VersionCreatedBy VersionModifiedBy CheckedOutTo Versions Workspace",
            "Reference",
            json!({}),
        ),
        ("BrowseApplication AllowedChildTypes EffectiveAllowedChildTypes Rate", "Other", json!({})),
    ]
}

fn task(id: u32, saved: &[u8]) -> String {
    let mut task = serde_json::Map::new();
    for (names, _, value) in fields(id) {
        for name in names.split(' ') {
            let deferred = json!({"__deferred": {"uri": format!("/odata.svc/Root/Content/Team/Tasks('t{id}')/{name}")}});
            task.insert(name.to_owned(), if value == json!({}) { deferred } else { value.clone() });
        }
    }
    task.extend(serde_json::from_slice::<serde_json::Map<_, _>>(saved).unwrap_or_default());
    format!("{:#}", json!({"d": task}))
}

fn schema() -> Value {
    let on_form = [
        "Description",
        "DueDate",
        "StartDate",
        "Status",
        "Priority",
        "TaskCompletion",
        "AssignedTo",
    ];
    let settings = fields(0).into_iter().flat_map(|(names, kind, _)| {
        names.split(' ').map(move |name| {
            let hidden = u8::from(!on_form.contains(&name));
            json!({"Name": name, "FieldClassName": format!("SenseNet.ContentRepository.Fields.{kind}Field"),
                   "ReadOnly": hidden == 1 && name != "DisplayName",
                   "AllowMultiple": name == "AssignedTo",
                   "VisibleBrowse": hidden, "VisibleEdit": hidden, "VisibleNew": hidden})
        })
    });
    json!([
        {"ContentTypeName": "GenericContent", "FieldSettings": settings.collect::<Vec<_>>()},
        {"ContentTypeName": "Task", "ParentTypeName": "GenericContent"},
        {"ContentTypeName": "User", "ParentTypeName": "GenericContent"},
    ])
}

struct Replies {
    fixed: web::Bytes,
    delay: Duration,
}

async fn answer(
    request: HttpRequest,
    body: web::Bytes,
    replies: web::Data<Replies>,
) -> HttpResponse {
    if !replies.delay.is_zero() {
        actix_web::rt::time::sleep(replies.delay).await;
    }
    let path = request.path();
    let last = path.rsplit('/').next().unwrap_or_default();
    let digits: String = last.replace("%27", "").chars().filter(char::is_ascii_digit).collect();
    let reply = match digits.parse() {
        Ok(1404) if body.is_empty() => replies.fixed.clone(),
        Ok(id) => task(id, &body).into(),
        Err(_) if last == "GetSchema" => schema().to_string().into(),
        Err(_) => json!({"d": {"Id": 1, "Path": ADMIN}}).to_string().into(),
    };
    HttpResponse::Ok().content_type("application/json").body(reply)
}

#[actix_web::main]
async fn main() -> std::io::Result<()> {
    let arguments: Vec<String> = std::env::args().collect();
    let delay = Duration::from_millis(arguments[2].parse().map_err(std::io::Error::other)?);
    let replies = web::Data::new(Replies { fixed: task(1404, b"").into(), delay });
    let app = move || App::new().app_data(replies.clone()).default_service(web::to(answer));
    HttpServer::new(app)
        .workers(1)
        .tcp_nodelay(true)
        .bind(format!("127.0.0.1:{}", arguments[1]))?
        .run()
        .await
}

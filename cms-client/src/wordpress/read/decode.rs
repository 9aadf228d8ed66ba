//! The values of a row.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::{Placed, Row, time_of};
use crate::{
    Digest, FieldKind, Fields, Id, Item, Link, Native, RepoPath, State, Value, Version,
    field::{DISPLAY_NAME, LOGIN_NAME, MODIFIED_AT, NAME, PUBLISH_DATE, SIZE},
    kind,
    wordpress::{
        folders::Folder,
        site::{Family, Form, RouteField, Site},
    },
};

/// An item as it is now. Earlier versions have the ids of their revisions.
pub const PRESENT: Version = Version { major: 1, minor: 0 };
const NOTES: &str = "@wordpress";
const CLOCK_SLACK: SignedDuration = SignedDuration::from_secs(5);

/// What a save must know of a post besides its values.
#[derive(Default, Serialize, Deserialize)]
pub struct Notes {
    pub status: String,
    pub parent: Option<Id>,
    pub has_twin: bool,
}

impl Notes {
    pub fn of(item: &Item) -> Self {
        item.native.get(NOTES).and_then(|it| Self::deserialize(it).ok()).unwrap_or_default()
    }
}

pub fn folder_item(folder: &Folder) -> Item {
    assemble(folder.id, folder.path.clone(), kind::FOLDER, Fields::new(), "")
}

impl Placed {
    /// With every value that the row has, and no paths in references. The revision is right only
    /// if the row was read whole.
    pub fn item(&self, site: &Site, now: Timestamp) -> Item {
        let Self { row, .. } = self;
        let values = row.route.fields.iter().map(|field| (field, row.value(field)));
        let (mut writable, mut others) = (Fields::new(), Fields::new());
        for (field, value) in values.filter(|(_, value)| *value != Value::Unset) {
            let fields = if field.def.read_only { &mut others } else { &mut writable };
            fields.insert(field.def.name.clone(), value);
        }
        if row.route.family == Family::Users {
            // Only an administrator is told the login name, from which the slug is made.
            others.entry(LOGIN_NAME.to_owned()).or_insert_with(|| Value::text(row.own_name()));
            writable.append(&mut others);
        }
        // The time counts whole seconds, and stays when a term or a picture is destroyed.
        let stamp = format!("{} {}", row.text("modified_gmt"), row.text("status"));
        let mut item =
            assemble(row.id, self.present_path(), &row.route.type_name, writable, &stamp);
        item.fields.append(&mut others);
        item.state = row.state();
        if let Some(modified_at) = time_of(&row.json["modified_gmt"]) {
            item.modified_at = modified_at;
            item.fields.insert(MODIFIED_AT.to_owned(), Value::Date(modified_at));
        }
        if row.route.family == Family::Media {
            item.size = Some(row.size.unwrap_or(0));
            item.fields.insert(SIZE.to_owned(), Value::Number(row.size.unwrap_or(0) as f64));
        }
        if row.has_floating_date(site, now) {
            item.native.insert(PUBLISH_DATE.to_owned(), Json::Null);
        }
        let (status, has_twin) = (row.text("status").to_owned(), row.is_shared == Some(true));
        item.native
            .insert(NOTES.to_owned(), json!(Notes { status, parent: row.parent(), has_twin }));
        item
    }
}

fn assemble(id: Id, path: RepoPath, type_name: &str, mut fields: Fields, stamp: &str) -> Item {
    let mut revision =
        Digest::of(&serde_json::to_vec(&(stamp, &path, &fields)).unwrap_or_default()).sha256;
    revision.truncate(20);
    let mut native = Native::new();
    let title = fields.entry(DISPLAY_NAME.to_owned()).or_insert_with(|| {
        native.insert(DISPLAY_NAME.to_owned(), Json::Null);
        Value::text(path.name())
    });
    let display_name = title.as_text().to_owned();
    let plumbing = [(NAME, path.name()), ("Path", path.as_str()), ("Type", type_name)];
    fields.extend(plumbing.map(|(name, text)| (name.to_owned(), Value::text(text))));
    fields.insert("Id".to_owned(), Value::Integer(id.into()));
    Item {
        id,
        path,
        type_name: type_name.to_owned(),
        display_name,
        version: PRESENT,
        state: State::Published,
        modified_at: Timestamp::UNIX_EPOCH,
        revision,
        size: None,
        fields,
        authorship: None,
        native,
    }
}

impl Row {
    pub fn value(&self, field: &RouteField) -> Value {
        let json = match field.form {
            Form::Raw => &self.json[&field.key]["raw"],
            Form::Meta => &self.json["meta"][&field.key],
            _ => &self.json[&field.key],
        };
        let text = json.as_str().unwrap_or_default();
        match (field.form, field.def.kind) {
            (Form::Ids(family), _) => {
                let ids = json.as_array().map_or(std::slice::from_ref(json), Vec::as_slice);
                let mut ids: Vec<_> = ids.iter().filter_map(|own| family.id(own)).collect();
                // WordPress gives terms in the order of their names, which a rename changes.
                ids.sort_unstable();
                let link = |id| Link { id, path: None, is_identity: family == Family::Users };
                Value::links(ids.into_iter().map(link).collect())
            }
            (Form::Escaped, _) => Value::text(html_escape::decode_html_entities(text)),
            (_, FieldKind::Integer) => Value::Integer(json.as_i64().unwrap_or(0)),
            (_, FieldKind::Number) => Value::Number(json.as_f64().unwrap_or(0.0)),
            (_, FieldKind::Boolean) => Value::Boolean(*json == true),
            (_, FieldKind::DateTime) => time_of(json).map_or(Value::Unset, Value::Date),
            (_, FieldKind::Choice) if !text.is_empty() => Value::Choices(vec![text.to_owned()]),
            (_, FieldKind::Other) if !json.is_null() && *json != json!([]) => {
                Value::Other(json.clone())
            }
            _ => Value::text(text),
        }
    }

    /// A draft that was never given a date reads as dated at its last save. So does one that was made
    /// with a date and not saved since. A date to come, or from before the user's account, is taken
    /// for a given one, since it is worse to lose a date than to fix one.
    pub fn has_floating_date(&self, site: &Site, now: Timestamp) -> bool {
        let possible = site.user.registered_at..=now + CLOCK_SLACK;
        let Some(date) = time_of(&self.json["date_gmt"]).filter(|it| possible.contains(it)) else {
            return false;
        };
        // One save reads the clock twice.
        let is_of_save = |saved: Timestamp| (0..=1).contains(&saved.duration_since(date).as_secs());
        self.may_share_slug() && time_of(&self.json["modified_gmt"]).is_some_and(is_of_save)
    }
}

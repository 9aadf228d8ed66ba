//! The fields of a type, from the JSON schema of its route.

use serde_json::Value as Json;

use super::Family;
use crate::{
    ChoiceOption, FieldDef,
    FieldKind::{self, *},
    Initial, Shown, field, kind,
};

pub const BODY: &str = "Body";
pub const CATEGORIES: &str = "Categories";
pub const FEATURED_IMAGE: &str = "FeaturedImage";
pub const LINK: &str = "Link";
pub const STICKY: &str = "Sticky";
/// Only a version has it.
pub const MODIFIED_BY: &str = "ModifiedBy";

/// The column is a MySQL TEXT of 65,535 bytes, and a character takes up to three.
const MOST_TITLE_CHARS: f64 = 20_000.0;
const MOST_TERM_NAME_CHARS: f64 = 200.0;

#[derive(Clone)]
pub struct RouteField {
    pub def: FieldDef,
    /// WordPress's name for it.
    pub key: String,
    /// In `_fields`.
    pub asked_as: String,
    pub form: Form,
}

/// How a row holds a value.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Plain,
    /// As `raw`, beside what is rendered. It passes the HTML filter.
    Raw,
    /// With HTML's entities, although it is plain text.
    Escaped,
    Meta,
    Ids(Family),
}

fn def(name: &str, kind: FieldKind) -> FieldDef {
    FieldDef { name: name.to_owned(), kind, ..FieldDef::default() }
}

fn route_field(key: &str, form: Form, def: FieldDef) -> RouteField {
    let asked_as = if form == Form::Meta { "meta" } else { key }.to_owned();
    RouteField { def, key: key.to_owned(), asked_as, form }
}

fn title() -> FieldDef {
    FieldDef { shown: Shown::OnRequest, ..def(field::DISPLAY_NAME, ShortText) }
}

fn plumbing(name: &str, kind: FieldKind) -> FieldDef {
    FieldDef { shown: Shown::Plumbing, read_only: true, ..def(name, kind) }
}

/// What every item has.
pub fn base() -> Vec<FieldDef> {
    let texts = [field::NAME, "Path", "Type"].map(|name| plumbing(name, ShortText));
    let others = [plumbing("Id", Integer), plumbing(field::MODIFIED_AT, DateTime), title()];
    texts.into_iter().chain(others).collect()
}

/// The fields that are worked out, and not read from one key.
pub fn derived(family: Family) -> Vec<FieldDef> {
    match family {
        Family::Posts => vec![plumbing(MODIFIED_BY, Reference)],
        Family::Media => vec![
            plumbing(field::SIZE, Number),
            FieldDef { read_only: true, ..def(field::BYTES, Binary) },
        ],
        Family::Terms | Family::Users => Vec::new(),
    }
}

pub fn of_users() -> Vec<RouteField> {
    let fixed = |def| FieldDef { read_only: true, ..def };
    vec![
        route_field("name", Form::Escaped, fixed(title())),
        route_field("name", Form::Escaped, fixed(def(field::FULL_NAME, ShortText))),
        route_field("username", Form::Plain, fixed(def(field::LOGIN_NAME, ShortText))),
        route_field("email", Form::Plain, fixed(def(field::EMAIL, ShortText))),
        route_field("roles", Form::Plain, fixed(def("Roles", Other))),
    ]
}

/// `taxonomies` has the key and the type name of each that the type may have.
pub fn of_route(
    family: Family,
    properties: &Json,
    taxonomies: &[(String, String)],
) -> Vec<RouteField> {
    let mut fields = own_fields(family, properties);
    for (key, type_name) in taxonomies.iter().filter(|_| family != Family::Terms) {
        let terms = FieldDef {
            multiple: true,
            target_types: vec![type_name.clone()],
            default: (key == "categories").then_some(Initial::Computed),
            ..def(&capitalised(key), Reference)
        };
        fields.push(route_field(key, Form::Ids(Family::Terms), terms));
    }
    fields.retain(|field| properties.get(&field.key).is_some());
    let metas = properties["meta"]["properties"].as_object().into_iter().flatten();
    fields.extend(metas.map(|(key, schema)| route_field(key, Form::Meta, meta(key, schema))));

    let reserved = base().into_iter().chain(derived(family)).map(|field| field.name);
    let mut taken: Vec<_> = reserved.filter(|name| name != field::DISPLAY_NAME).collect();
    for RouteField { def, .. } in &mut fields {
        while taken.iter().any(|name| name.eq_ignore_ascii_case(&def.name)) {
            def.name.push('_');
        }
        taken.push(def.name.clone());
    }
    fields
}

fn own_fields(family: Family, properties: &Json) -> Vec<RouteField> {
    let plain = |key, def| route_field(key, Form::Plain, def);
    let preset = |def| FieldDef { required: true, default: Some(Initial::Computed), ..def };
    let choice = |key, name| plain(key, preset(with_options(def(name, Choice), &properties[key])));
    let setting =
        |key, name, kind| plain(key, FieldDef { shown: Shown::WhenChanged, ..def(name, kind) });
    let target =
        |type_name: &str, def| FieldDef { target_types: vec![type_name.to_owned()], ..def };
    let address = |key, name| plain(key, FieldDef { read_only: true, ..def(name, Other) });
    // Only the route of posts understands a part of a key.
    let raw = |key, def| match family {
        Family::Posts => {
            RouteField { asked_as: format!("{key}.raw"), ..route_field(key, Form::Raw, def) }
        }
        _ => route_field(key, Form::Raw, def),
    };
    let post_title = raw("title", FieldDef { max: Some(MOST_TITLE_CHARS), ..title() });
    let author = preset(target(kind::USER, def("Author", Reference)));
    let author = route_field("author", Form::Ids(Family::Users), author);
    match family {
        Family::Posts => vec![
            post_title,
            raw("content", def(BODY, RichText)),
            raw("excerpt", def("Excerpt", LongText)),
            plain(
                "date_gmt",
                FieldDef { default: Some(Initial::Now), ..def(field::PUBLISH_DATE, DateTime) },
            ),
            author,
            route_field(
                "featured_media",
                Form::Ids(Family::Media),
                target("Media", def(FEATURED_IMAGE, Reference)),
            ),
            setting("sticky", STICKY, Boolean),
            setting("menu_order", "MenuOrder", Integer),
            choice("format", "Format"),
            choice("comment_status", "CommentStatus"),
            plain("template", def("Template", ShortText)),
            address("link", LINK),
        ],
        Family::Media => vec![
            post_title,
            plain("alt_text", def("AltText", ShortText)),
            raw("caption", def("Caption", LongText)),
            raw("description", def("Description", RichText)),
            author,
            address("source_url", "Url"),
            plain("mime_type", plumbing("MimeType", ShortText)),
        ],
        Family::Terms | Family::Users => vec![
            route_field(
                "name",
                Form::Escaped,
                FieldDef { max: Some(MOST_TERM_NAME_CHARS), ..preset(title()) },
            ),
            plain("description", def("Description", LongText)),
            address("link", LINK),
        ],
    }
}

fn with_options(def: FieldDef, schema: &Json) -> FieldDef {
    let values = schema["enum"].as_array().into_iter().flatten().filter_map(Json::as_str);
    let option = |value: &str| ChoiceOption { value: value.to_owned(), text: value.to_owned() };
    FieldDef { options: values.filter(|it| !it.is_empty()).map(option).collect(), ..def }
}

fn meta(key: &str, schema: &Json) -> FieldDef {
    let (kind, bounds) = match schema["type"].as_str() {
        Some("string") if schema["enum"].is_array() => (Choice, ["", ""]),
        Some("string") => (ShortText, ["minLength", "maxLength"]),
        Some("integer") => (Integer, ["minimum", "maximum"]),
        Some("number") => (Number, ["minimum", "maximum"]),
        Some("boolean") => (Boolean, ["", ""]),
        _ => (Other, ["", ""]),
    };
    let [min, max] = bounds.map(|bound| schema[bound].as_f64());
    FieldDef {
        description: schema["description"].as_str().filter(|it| !it.is_empty()).map(String::from),
        read_only: kind == Other || schema["readonly"] == true,
        why_read_only: (kind == Other).then_some("it holds a list or an object"),
        default: Some(Initial::Computed),
        min,
        max,
        ..with_options(def(key, kind), schema)
    }
}

pub fn capitalised(key: &str) -> String {
    let mut letters = key.chars();
    letters.next().map(|first| first.to_uppercase().chain(letters).collect()).unwrap_or_default()
}

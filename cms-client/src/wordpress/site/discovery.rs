//! Asks a site for its user, its types and their fields.

use std::sync::Arc;

use jiff::tz::Offset;
use serde_json::Value as Json;

use super::{
    Family, Flag, Route, Site, User,
    fields::{self, capitalised},
};
use crate::{
    ContentType, Error, ErrorKind, Link, RepoPath, Result, Schema, State, kind,
    tasks::all_at_once,
    wordpress::{
        api::{Api, Call},
        names::decoded,
        refusal::unreadable,
    },
};

const USERS: &str = "/Root/IMS/Users";
const CORE_STATUSES: [&str; 5] = ["publish", "future", "draft", "pending", "private"];
/// WordPress's name, the bridge's, and the folder's.
const CORE_TYPES: [[&str; 3]; 6] = [
    ["post", "Post", "Posts"],
    ["page", "Page", "Pages"],
    ["attachment", "Media", "Media"],
    ["wp_block", "Pattern", "Patterns"],
    ["category", "Category", "Categories"],
    ["post_tag", "Tag", "Tags"],
];
/// These names mean something to the bridge on every backend.
const RESERVED: [&str; 6] =
    [kind::FOLDER, kind::FILE, kind::IMAGE, kind::USER, kind::GROUP, "Taxonomies"];

pub async fn current_user(api: &Api) -> Result<User> {
    let call = Call::to("/wp/v2/users/me").with("context", "edit");
    let me = api.get(&call.with("_fields", "id,slug,capabilities,registered_date")).await?;
    let id = Family::Users.id(&me["id"]).ok_or_else(unreadable)?;
    let path = RepoPath::stored(USERS).join(&decoded(text(&me["slug"])));
    let held = entries(&me["capabilities"]).filter(|(_, is_held)| **is_held == true);
    Ok(User {
        link: Link { id, path: Some(path), is_identity: true },
        registered_at: text(&me["registered_date"]).parse().unwrap_or_default(),
        capabilities: held.map(|(name, _)| name.clone()).collect(),
    })
}

pub async fn read(api: &Api) -> Result<Site> {
    let described = async |route| api.get(&Call::to(route).with("context", "edit")).await;
    let index = Call::to("/").with("_fields", "url,home,gmt_offset");
    let (user, index, types, taxonomies, keeps_html) = futures::join!(
        current_user(api),
        api.get(&index),
        described("/wp/v2/types"),
        described("/wp/v2/taxonomies"),
        has_unfiltered_html(api),
    );
    let (user, index) = (user?, index?);
    let types = types.map_err(|error| match error.kind {
        ErrorKind::Forbidden => Error::failed(
            "The WordPress user of this api_key may edit nothing, so WordPress shows it no stored \
             content. Give it the role Editor.",
        ),
        _ => error,
    })?;
    let taxonomies = taxonomies?;
    let kinds = named(&types, &taxonomies);
    let terms = kinds.iter().filter(|it| it.family == Family::Terms);
    let terms: Vec<_> =
        terms.map(|it| (text(&it.json["rest_base"]).to_owned(), it.name.clone())).collect();
    let mut routes = all_at_once(kinds.iter().map(|it| route(api, it, &terms, &user))).await?;
    routes.push(Route {
        family: Family::Users,
        path: "/wp/v2/users".to_owned(),
        type_name: kind::USER.into(),
        folder: RepoPath::stored(USERS),
        is_nested: false,
        has_revisions: false,
        fields: fields::of_users(),
        other_statuses: Vec::new(),
        capabilities: Vec::new(),
    });
    // It is a number or a string, by how it was set.
    let hours: f64 = index["gmt_offset"].to_string().trim_matches('"').parse().unwrap_or_default();
    Ok(Site {
        schema: Arc::new(schema(&routes)),
        routes: routes.into_iter().map(Arc::new).collect(),
        addresses: ["home", "url"].map(|key| text(&index[key]).trim_end_matches('/').to_owned()),
        zone: Offset::from_seconds((hours * 3600.0) as i32).unwrap_or(Offset::UTC),
        keeps_html: Flag(keeps_html.unwrap_or(user.can("unfiltered_html")).into()),
        has_trash: Flag(true.into()),
        user,
    })
}

/// A site can switch the capability off for all, and only an item's links show that.
async fn has_unfiltered_html(api: &Api) -> Option<bool> {
    let call = Call::to("/wp/v2/posts").with("context", "edit").with("status", "any");
    let posts = api.get(&call.with("per_page", 1).with("_fields", "id,_links")).await.ok()?;
    Some(posts.get(0)?.get("_links")?.get("wp:action-unfiltered-html").is_some())
}

/// A post type or a taxonomy.
struct Kind<'a> {
    family: Family,
    name: String,
    folder: String,
    json: &'a Json,
}

/// Gives each a name and a folder of its own. WordPress's internal types are left out.
fn named<'a>(types: &'a Json, taxonomies: &'a Json) -> Vec<Kind<'a>> {
    let types = entries(types)
        .map(|it| (if it.0 == "attachment" { Family::Media } else { Family::Posts }, it));
    let all = types.chain(entries(taxonomies).map(|it| (Family::Terms, it)));
    let core = |slug: &str| CORE_TYPES.iter().position(|[own, ..]| *own == slug);
    let mut all: Vec<_> =
        all.map(|(family, (slug, json))| (core(slug), family, slug, json)).collect();
    all.retain(|(core, _, slug, _)| {
        core.is_some() || !(slug.starts_with("wp_") || slug.starts_with("nav_menu"))
    });
    all.sort_by_key(|(core, _, slug, _)| (core.unwrap_or(usize::MAX), *slug));

    let free = |name: String, taken: &mut Vec<String>| {
        let mut name = crate::clean_name(&name);
        while taken.iter().any(|other| other.eq_ignore_ascii_case(&name)) {
            name.push('_');
        }
        taken.push(name.clone());
        name
    };
    // Also the names of core types that this user cannot edit, so that all users get the same.
    let [mut names, mut folders] = [1, 2].map(|column| {
        let core = CORE_TYPES.iter().map(|names| names[column]);
        core.chain(RESERVED).map(String::from).collect::<Vec<_>>()
    });
    let kind = |(core, family, slug, json): (Option<usize>, _, &String, &'a Json)| {
        let (name, folder) = match core.map(|index| CORE_TYPES[index]) {
            Some([_, name, folder]) => (name.to_owned(), folder.to_owned()),
            None => (
                free(capitalised(slug), &mut names),
                free(capitalised(text(&json["rest_base"])), &mut folders),
            ),
        };
        Kind { family, name, folder, json }
    };
    all.into_iter().map(kind).collect()
}

async fn route(
    api: &Api,
    kind: &Kind<'_>,
    terms: &[(String, String)],
    user: &User,
) -> Result<Route> {
    let Kind { family, name, folder, json } = kind;
    let path = format!("/{}/{}", text(&json["rest_namespace"]), text(&json["rest_base"]));
    let described = api.get(&Call::to(&path).with("_method", "OPTIONS")).await?;
    let properties = &described["schema"]["properties"];
    let statuses = properties["status"]["enum"].as_array().into_iter().flatten().map(text);
    let capabilities = entries(&json["capabilities"]).filter(|(_, needs)| user.can(text(needs)));
    let top = if *family == Family::Terms { "/Root/Content/Taxonomies" } else { "/Root/Content" };
    Ok(Route {
        family: *family,
        path,
        type_name: name.as_str().into(),
        folder: RepoPath::stored(top).join(folder),
        is_nested: json["hierarchical"] == true,
        has_revisions: json["supports"].get("revisions").is_some(),
        fields: fields::of_route(*family, properties, terms),
        other_statuses: statuses
            .filter(|it| !CORE_STATUSES.contains(it))
            .map(String::from)
            .collect(),
        capabilities: capabilities.map(|(capability, _)| capability.clone()).collect(),
    })
}

fn schema(routes: &[Route]) -> Schema {
    let base = ContentType {
        fields: fields::base(),
        child_types: Some(Vec::new()),
        first_state: Some(State::Published),
        is_built_in: true,
        ..ContentType::default()
    };
    let content_type = |route: &Route| {
        let name = route.type_name.to_string();
        let inherited = base.fields.iter().filter(|it| route.field(&it.name).is_none());
        let own = route.fields.iter().map(|field| &field.def);
        ContentType {
            ancestors: Vec::from_iter(
                (route.family == Family::Media).then(|| kind::FILE.to_owned()),
            ),
            fields: own.chain(inherited).cloned().chain(fields::derived(route.family)).collect(),
            child_types: Some(Vec::from_iter(route.is_nested.then(|| name.clone()))),
            first_state: Some(if route.family == Family::Posts {
                State::Draft
            } else {
                State::Published
            }),
            name,
            ..base.clone()
        }
    };
    let folder = ContentType { name: kind::FOLDER.to_owned(), ..base.clone() };
    Schema::new(routes.iter().map(content_type).chain([folder]), base.clone())
}

fn text(json: &Json) -> &str {
    json.as_str().unwrap_or_default()
}

/// The members of an object. PHP gives an empty one as `[]`.
fn entries(json: &Json) -> impl Iterator<Item = (&String, &Json)> {
    json.as_object().into_iter().flatten()
}

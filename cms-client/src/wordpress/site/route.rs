//! One type of item, and the route that serves it.

use std::sync::Arc;

use super::{Family, RouteField, User};
use crate::{Id, Item, RepoPath, State, wordpress::api::Call};

/// How much of a row is read.
#[derive(Clone, Copy, PartialEq)]
pub enum Depth<'a> {
    /// What its path is made of, also of an item that the user may see but not edit.
    Seen,
    /// That and these fields.
    Fields(&'a [String]),
    Whole,
    /// With what the user may do.
    Details,
}

pub struct Route {
    pub family: Family,
    /// Such as `/wp/v2/posts`.
    pub path: String,
    pub type_name: Arc<str>,
    pub folder: RepoPath,
    pub is_nested: bool,
    pub has_revisions: bool,
    pub fields: Vec<RouteField>,
    /// The statuses that plugins have added.
    pub other_statuses: Vec<String>,
    /// The user's capabilities for this type, by their general names, such as `publish_posts`.
    pub(super) capabilities: Vec<String>,
}

impl Route {
    pub fn allows(&self, capability: &str) -> bool {
        self.capabilities.iter().any(|allowed| allowed == capability)
    }

    pub fn allows_creating(&self) -> bool {
        match self.family {
            Family::Posts | Family::Media => self.allows("create_posts"),
            Family::Terms => {
                self.allows(if self.is_nested { "edit_terms" } else { "assign_terms" })
            }
            Family::Users => false,
        }
    }

    /// Whether the user can open every item, so that a list's total counts nothing else.
    pub fn shows_all(&self) -> bool {
        let capabilities = ["edit_others_posts", "edit_published_posts", "edit_private_posts"];
        matches!(self.family, Family::Terms | Family::Users)
            || capabilities.iter().all(|it| self.allows(it))
    }

    pub fn field(&self, name: &str) -> Option<&RouteField> {
        self.fields.iter().find(|field| field.def.name == name)
    }

    /// The ids of those `items` that are of this type.
    pub fn ids_among(&self, items: &[Item]) -> Vec<Id> {
        items.iter().filter(|item| *item.type_name == *self.type_name).map(|item| item.id).collect()
    }

    pub fn statuses_in(&self, state: State) -> Vec<&str> {
        match state {
            State::Published => vec!["publish"],
            State::Scheduled => vec!["future"],
            State::Pending => vec!["pending"],
            State::Private => vec!["private"],
            State::Draft => ["draft"]
                .into_iter()
                .chain(self.other_statuses.iter().map(String::as_str))
                .collect(),
            State::Locked | State::Rejected => Vec::new(),
        }
    }

    /// All that is not in the trash, in id order.
    pub fn list(&self, depth: Depth, user: &User) -> Call {
        let call = Call::to(&self.path).with("orderby", "id").with("order", "asc");
        let context = if depth == Depth::Seen { "view" } else { "edit" };
        let call = match self.family {
            Family::Posts => call.with("context", context).with("status", "any"),
            Family::Media => call.with("context", context).with("status", "inherit,private"),
            Family::Terms => call,
            Family::Users if user.can("list_users") => call.with("context", "edit"),
            Family::Users => call.with("who", "authors"),
        };
        self.asking(call, depth)
    }

    /// For a write to one item, or with no id for making one.
    pub fn item(&self, id: Option<Id>) -> Call {
        let own = id.and_then(|id| self.family.own_id(id));
        let route = own.map_or(self.path.clone(), |own| format!("{}/{own}", self.path));
        self.asking(Call::to(route), Depth::Whole)
    }

    /// Asking for no more keeps WordPress from rendering the content, and a post's password out.
    fn asking(&self, call: Call, depth: Depth) -> Call {
        let head = match self.family {
            Family::Posts => "id,slug,status,parent,modified_gmt",
            Family::Media => "id,slug,modified_gmt,source_url,media_details",
            Family::Terms | Family::Users => "id,slug,parent",
        };
        let is_asked = |field: &&RouteField| match depth {
            Depth::Seen => false,
            Depth::Fields(names) => names.contains(&field.def.name),
            Depth::Whole | Depth::Details => true,
        };
        let mut keys = vec![head];
        keys.extend(self.fields.iter().filter(is_asked).map(|field| field.asked_as.as_str()));
        keys.extend((depth == Depth::Details).then_some("_links"));
        keys.dedup();
        call.with_list("_fields", keys)
    }
}

//! The targets of references, as callers name them.

use cms_client::{FieldDef, Locator, kind};
use serde_json::Value as Json;

use super::{refusal, scalars::scalar};
use crate::{
    problem::{Problem, Result},
    scope::IdentityKind,
};

pub enum Target {
    Item(Locator),
    /// A user's login name or e-mail address, or a group's name, and which of them it can be.
    Named(String, &'static [IdentityKind]),
}

impl Target {
    /// Also takes a reference as it was read.
    pub fn parse(sent: &Json, field: &FieldDef) -> Result<Self> {
        let member = ["id", "Id", "path", "Path"].iter().find_map(|key| sent.get(key));
        let text = scalar(member.unwrap_or(sent)).unwrap_or_default();
        if let Ok(locator) = text.parse() {
            return Ok(Self::Item(locator));
        }
        if !sent.is_string() || !IdentityKind::is_name(&text) {
            return Err(refusal(field, sent, "is not the id or the full path of an item"));
        }
        let is_user = field.target_types == [kind::USER];
        let kinds = if is_user { &[IdentityKind::USER] } else { IdentityKind::ANY };
        Ok(Self::Named(text.trim().to_owned(), kinds))
    }

    /// For a name that nobody has.
    pub fn unknown(sent: &Json, field: &FieldDef) -> Problem {
        refusal(
            field,
            sent,
            "is not the id or the full path of an item, nor the login name or e-mail address of a \
             user that you can see. Find it with search_content or find_users",
        )
    }
}

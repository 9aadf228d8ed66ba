//! What a checked JWT says of its holder.

use mcp_adapter::Problem;
use serde_json::Value;
use unicode_normalization::char::is_combining_mark;

/// Where issuers put a name for people to read. A program has only its client's.
const USER_NAMES: [&str; 6] = ["preferred_username", "upn", "email", "name", "client_id", "azp"];
/// These ask the issuer for a name or a refresh token. They grant nothing, and tokens often lack them.
const SIGN_IN_SCOPES: [&str; 4] = ["openid", "profile", "email", "offline_access"];
const LONGEST_USER_NAME: usize = 80;

pub struct Claims(pub Value);

impl Claims {
    /// A name with dots may also be a path, as Keycloak's `realm_access.roles` is.
    fn get(&self, name: &str) -> &Value {
        self.0.get(name).unwrap_or_else(|| name.split('.').fold(&self.0, |value, key| &value[key]))
    }

    /// One text, or a list of them.
    pub fn texts(&self, name: &str) -> Vec<String> {
        let value = self.get(name);
        value
            .as_array()
            .map_or(std::slice::from_ref(value), Vec::as_slice)
            .iter()
            .filter_map(text)
            .collect()
    }

    pub fn subject(&self, claim: &str) -> Result<String, Problem> {
        text(self.get(claim)).ok_or_else(|| {
            Problem::unauthenticated(format!(
                "The token lacks the claim {claim}. If this issuer's tokens name their holder in \
                 another, the operator must set oauth.subject_claim."
            ))
        })
    }

    /// Entra is asked for `api://ID/access`, and writes only `access` into the token.
    pub fn has_scope(&self, scope: &str) -> bool {
        let short = scope.rsplit('/').next().unwrap_or(scope);
        let scopes = [self.texts("scope"), self.texts("scp")].concat().join(" ");
        let roles = self.texts("roles");
        let mut carried = scopes.split_whitespace().chain(roles.iter().map(String::as_str));
        SIGN_IN_SCOPES.contains(&scope) || carried.any(|it| it == scope || it == short)
    }

    /// Entra leaves the groups out when there are too many, and says where to ask for them.
    pub fn is_left_out(&self, claim: &str) -> bool {
        !self.0["_claim_names"][claim].is_null() || self.0["hasgroups"] == true
    }

    /// Users may choose it, so it keeps nothing that could pass for markup or for another's id.
    pub fn user_name(&self, subject: &str) -> String {
        let name = USER_NAMES.iter().find_map(|claim| text(&self.0[claim]));
        let is_plain =
            |it: &char| it.is_alphanumeric() || is_combining_mark(*it) || " @._-+'\\".contains(*it);
        name.as_deref()
            .unwrap_or(subject)
            .trim()
            .chars()
            .filter(is_plain)
            .take(LONGEST_USER_NAME)
            .collect()
    }
}

/// Some issuers give ids as numbers.
fn text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) if !text.is_empty() => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

//! What a checked JWT says of its holder.

use mcp_adapter::Problem;
use serde_json::Value;

/// Where issuers put a name for people to read. A program has only its client's.
const USER_NAMES: [&str; 6] = ["preferred_username", "upn", "email", "name", "client_id", "azp"];
const LONGEST_USER_NAME: usize = 80;

pub struct Claims(pub Value);

impl Claims {
    /// A name with dots may also be a path, as Keycloak's `realm_access.roles` is.
    fn get(&self, name: &str) -> &Value {
        self.0.get(name).unwrap_or_else(|| name.split('.').fold(&self.0, |value, key| &value[key]))
    }

    /// One text, or a list of them.
    pub fn texts(&self, name: &str) -> impl Iterator<Item = &str> + use<'_> {
        let value = self.get(name);
        value
            .as_array()
            .map_or(std::slice::from_ref(value), Vec::as_slice)
            .iter()
            .filter_map(Value::as_str)
    }

    pub fn subject(&self, claim: &str) -> Result<&str, Problem> {
        self.get(claim).as_str().filter(|subject| !subject.is_empty()).ok_or_else(|| {
            Problem::unauthenticated(format!(
                "The token lacks the claim {claim}. If this issuer's tokens name their holder in \
                 another, the operator must set oauth.subject_claim."
            ))
        })
    }

    /// Entra is asked for `api://ID/access`, and writes only `access` into the token.
    pub fn has_scope(&self, scope: &str) -> bool {
        let short = scope.rsplit('/').next().unwrap_or(scope);
        let scopes = self.texts("scope").chain(self.texts("scp")).flat_map(str::split_whitespace);
        scopes.chain(self.texts("roles")).any(|carried| carried == scope || carried == short)
    }

    /// Entra leaves the groups out when there are too many, and says where to ask for them.
    pub fn is_left_out(&self, claim: &str) -> bool {
        !self.0["_claim_names"][claim].is_null() || self.0["hasgroups"] == true
    }

    /// Users may choose it, so it keeps nothing that could pass for markup or for another's id.
    pub fn user_name(&self, subject: &str) -> String {
        let name = USER_NAMES.iter().find_map(|claim| self.0[claim].as_str()).unwrap_or(subject);
        let is_plain = |letter: &char| letter.is_alphanumeric() || " @._-+'".contains(*letter);
        name.trim().chars().filter(is_plain).take(LONGEST_USER_NAME).collect()
    }
}

//! The settings that say who gets in, and with which rights.

use cms_client::RepoPath;
use mcp_adapter::{Role, Writes};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;

use super::values;

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Local {
    #[serde(deserialize_with = "values::one_word")]
    pub role: Role,
    #[serde(deserialize_with = "values::roots")]
    pub roots: Vec<RepoPath>,
    #[serde(deserialize_with = "values::exact_text")]
    pub user: Option<String>,
    #[serde(deserialize_with = "values::one_word")]
    pub writes: Writes,
    pub approver: bool,
}

impl Default for Local {
    fn default() -> Self {
        Self {
            role: Role::Editor,
            roots: default_roots(),
            user: None,
            writes: Writes::Direct,
            approver: false,
        }
    }
}

/// A caller, or a group of them.
#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct NamedCaller {
    /// Only a group has one. It has no token and no subject.
    #[serde(deserialize_with = "values::exact_text")]
    pub claim: Option<String>,
    #[serde(deserialize_with = "values::secret")]
    pub token: Option<SecretString>,
    #[serde(deserialize_with = "values::exact_text")]
    pub subject: Option<String>,
    #[serde(deserialize_with = "values::one_word")]
    pub role: Role,
    #[serde(deserialize_with = "values::roots")]
    pub roots: Vec<RepoPath>,
    #[serde(deserialize_with = "values::secret")]
    pub api_key: Option<SecretString>,
    #[serde(deserialize_with = "values::exact_text")]
    pub user: Option<String>,
    #[serde(deserialize_with = "values::one_word")]
    pub writes: Writes,
    pub approver: bool,
}

impl Default for NamedCaller {
    fn default() -> Self {
        let (role, roots) = (Role::Reader, default_roots());
        Self {
            claim: None,
            token: None,
            subject: None,
            role,
            roots,
            api_key: None,
            user: None,
            writes: Writes::Direct,
            approver: false,
        }
    }
}

impl PartialEq for NamedCaller {
    fn eq(&self, other: &Self) -> bool {
        fn parts(caller: &NamedCaller) -> impl PartialEq {
            let NamedCaller { claim, token, subject, role, roots, api_key, user, writes, approver } =
                caller;
            let secrets = [token, api_key].map(|it| it.as_ref().map(ExposeSecret::expose_secret));
            (claim, subject, role, roots, user, writes, approver, secrets)
        }
        parts(self) == parts(other)
    }
}

fn default_roots() -> Vec<RepoPath> {
    vec![RepoPath::stored("/Root/Content")]
}

#[derive(Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct OAuth {
    /// Not normalised, since a token's `iss` must be exactly this text.
    pub issuer: String,
    #[serde(deserialize_with = "values::exact_text")]
    pub audience: Option<String>,
    #[serde(deserialize_with = "values::scopes")]
    pub scopes: Vec<String>,
    pub subject_claim: String,
    pub groups_claim: String,
    #[serde(deserialize_with = "values::exact_text")]
    pub client_id: Option<String>,
}

impl Default for OAuth {
    fn default() -> Self {
        Self {
            issuer: String::new(),
            audience: None,
            scopes: Vec::new(),
            subject_claim: "sub".to_owned(),
            groups_claim: "groups".to_owned(),
            client_id: None,
        }
    }
}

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
    /// `callers.NAME` or `groups.NAME`, for messages. It is filled in once the settings are read.
    #[serde(skip)]
    pub section: String,
    /// What the issuer's tokens call this group, if not by its name. A caller has none.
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
            section: String::new(),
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
            let NamedCaller {
                section,
                claim,
                token,
                subject,
                role,
                roots,
                api_key,
                user,
                writes,
                approver,
            } = caller;
            let secrets = [token, api_key].map(|it| it.as_ref().map(ExposeSecret::expose_secret));
            (section, claim, subject, role, roots, user, writes, approver, secrets)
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

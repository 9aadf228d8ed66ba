//! A person who gets in through a group, and has no settings of their own.

use cms_client::Digest;
use serde::{Deserialize, Serialize};

const ID_DIGITS: usize = 16;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Member {
    /// The group whose rights the member has.
    pub group: String,
    /// It is only shown: it can change, and several people can have the same.
    pub user_name: String,
}

impl Member {
    /// The name that a member's changes and keys belong to: `#`, and a digest of both.
    pub fn id(issuer: &str, subject: &str) -> String {
        format!("#{:.ID_DIGITS$}", Digest::of(crate::to_json(&(issuer, subject)).as_bytes()).sha256)
    }

    /// The id at the end of a name, if that is a member's name.
    pub fn id_in(name: &str) -> Option<&str> {
        let id = &name[name.rfind('#')?..];
        let is_id =
            id.len() == 1 + ID_DIGITS && id.bytes().skip(1).all(|it| it.is_ascii_hexdigit());
        is_id.then_some(id)
    }
}

/// A caller's name as people see it.
pub(crate) fn shown(name: &str, member: Option<&Member>) -> String {
    format!("{}{name}", member.map_or("", |member| &member.user_name))
}

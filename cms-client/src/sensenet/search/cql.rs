//! Pieces of Content Query. Text from outside enters a query only through [`quote`].

use crate::{Id, RepoPath, State, sensenet::http::encoded_length};

pub const EVERYTHING: &str = "Id:>0";
pub const NOTHING: &str = "Id:0";

/// Excludes nothing by itself, but sensenet answers a query that names the full text only with
/// items that the user may open. So the others are not even counted.
pub const ONLY_OPENABLE: &str = "-_Text:\"\"";

pub const NOT_IN_TRASH: &str = "-InTree:/Root/Trash";

pub const LINKS: &str = "TypeIs:ContentLink";

/// sensenet makes and deletes these below a file as it sees fit.
pub const NO_PREVIEWS: &str = "-Type:PreviewImage -(+Type:SystemFolder +Name:(Previews V*.*.?))";

/// Templates, keywords and comments act even inside quotes, since sensenet looks for them before
/// it parses. Each starts with a sign, so a backslash before every sign and before what follows it
/// hides them. Spaces stay bare, as they are what marks a phrase. Nothing makes `*` or `?` literal.
pub fn quote(text: &str) -> String {
    let (mut quoted, mut follows_sign) = (String::from('"'), false);
    for character in text.chars() {
        let is_sign = !character.is_alphanumeric() && !" -_".contains(character);
        if is_sign || (follows_sign && character != ' ') {
            quoted.push('\\');
        }
        quoted.push(character);
        follows_sign = is_sign;
    }
    quoted.push('"');
    quoted
}

pub fn term(field: &str, value: &str) -> String {
    format!("{field}:{}", quote(value))
}

/// Holds if one of the clauses does.
pub fn any(clauses: impl IntoIterator<Item = String>) -> String {
    let clauses: Vec<_> = clauses.into_iter().collect();
    if clauses.is_empty() { NOTHING.to_owned() } else { format!("({})", clauses.join(" ")) }
}

pub fn in_trees(roots: &[RepoPath]) -> String {
    any(roots.iter().map(|root| term("InTree", root.as_str())))
}

/// Holds if `field` is one of `ids`, of which there is at least one.
pub fn ids(field: &str, ids: &[Id]) -> String {
    format!("{field}:({})", ids.iter().map(Id::to_string).collect::<Vec<_>>().join(" "))
}

pub fn of_types(names: &[String]) -> String {
    any(names.iter().map(|name| term("TypeIs", name)))
}

/// A content link is indexed with its target's values, and the target may lie anywhere.
pub fn unless_link(clause: &str) -> String {
    format!("(+{clause} -{LINKS})")
}

/// Holds for the items whose type has this number field.
pub fn any_number(field: &str) -> String {
    format!("({field}:<0 {field}:>=0)")
}

/// Puts `parts` between `start` and `end`, in as few clauses as keep each within `room` bytes of
/// a URL.
pub fn packed(
    start: &str,
    parts: impl IntoIterator<Item = String>,
    end: &str,
    room: usize,
) -> Vec<String> {
    let frame = encoded_length(start) + encoded_length(end);
    let (mut groups, mut used): (Vec<Vec<String>>, _) = (Vec::new(), 0);
    for part in parts {
        let length = encoded_length(&part) + encoded_length(" ");
        match groups.last_mut().filter(|_| used + length <= room) {
            Some(group) => group.push(part),
            None => {
                groups.push(vec![part]);
                used = frame;
            }
        }
        used += length;
    }
    groups.iter().map(|group| format!("{start}{}{end}", group.join(" "))).collect()
}

pub fn state(state: State) -> String {
    let versions = match state {
        State::Published => "*.A",
        State::Draft => "*.D",
        State::Locked => "*.L",
        State::Pending => "*.P",
        State::Rejected => "*.R",
        // No version ends so.
        State::Scheduled | State::Private => "*.S",
    };
    term("Version", versions)
}

//! Pieces of Content Query. Text from outside enters a query only through [`quote`].

use crate::{Id, RepoPath, State};

pub const EVERYTHING: &str = "Id:>0";
pub const NOTHING: &str = "Id:0";

/// Excludes nothing by itself, but sensenet answers a query that names the full text only with
/// items that the user may open. So the others are not even counted.
pub const ONLY_OPENABLE: &str = "-_Text:\"\"";

pub const NOT_IN_TRASH: &str = "-InTree:/Root/Trash";

/// sensenet makes and deletes these below a file as it sees fit.
pub const NO_PREVIEWS: &str = "-Type:PreviewImage -(+Type:SystemFolder +Name:(Previews V*.*.?))";

/// Templates, keywords and comments act even inside quotes, since sensenet looks for them before
/// it parses. A backslash before each character hides them. Spaces stay bare, as they are what
/// marks a phrase. Nothing makes `*` or `?` literal.
pub fn quote(text: &str) -> String {
    let mut quoted = String::from('"');
    for character in text.chars() {
        if character != ' ' {
            quoted.push('\\');
        }
        quoted.push(character);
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

pub fn ids(ids: &[Id]) -> String {
    format!("Id:({})", ids.iter().map(Id::to_string).collect::<Vec<_>>().join(" "))
}

pub fn state(state: State) -> String {
    let versions = match state {
        State::Published => "*.A",
        State::Draft => "*.D",
        State::Locked => "*.L",
        State::Pending => "*.P",
        State::Rejected => "*.R",
    };
    term("Version", versions)
}

//! Changes to part of a text.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Problem, Result};

/// Many replacements of a short text by a long one could otherwise fill the memory.
const MOST_RESULT_BYTES: usize = 64 << 20;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
pub struct TextEdit {
    pub find: Option<String>,
    #[schemars(length(min = 0))]
    pub replace: Option<String>,
    pub all: Option<bool>,
    pub append: Option<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct FieldEdit {
    pub field: String,
    #[serde(flatten)]
    pub text: TextEdit,
    pub add: Option<Vec<String>>,
    pub remove: Option<Vec<String>>,
}

impl TextEdit {
    pub fn is_empty(&self) -> bool {
        self.find.is_none() && self.replace.is_none() && self.append.is_none()
    }
}

pub fn edit_text(text: &str, edit: &TextEdit) -> Result<String> {
    let (find, replace) = match (&edit.find, &edit.replace, &edit.append) {
        (None, None, Some(end)) => return Ok(format!("{text}{end}")),
        (Some(find), Some(replace), None) => (find.clone(), replace.clone()),
        _ => {
            return Err(Problem::invalid_arguments(
                "An edit of a text has find and replace (which may be empty), or append alone.",
            ));
        }
    };
    // People and models type line ends as LF, also for a text that was saved with CRLF.
    let with_crlf = |typed: &str| typed.replace("\r\n", "\n").replace('\n', "\r\n");
    let (find, replace) = match text.contains(&find) {
        true => (find, replace),
        false => (with_crlf(&find), with_crlf(&replace)),
    };
    let count = text.matches(&find).count();
    let is_alone = count == 1 && text.find(&find) == text.rfind(&find);
    if count == 0 {
        return Err(Problem::invalid_arguments(format!(
            "{:.80} is not in the text. It must match exactly, letter case and markup included.",
            format!("{find:?}")
        )));
    }
    if !is_alone && edit.all != Some(true) {
        return Err(Problem::invalid_arguments(format!(
            "{:.80} is in the text {} times. Add the words around the one that you mean, or set \
             all to true.",
            format!("{find:?}"),
            count.max(2)
        )));
    }
    if count.saturating_mul(replace.len()) > MOST_RESULT_BYTES {
        return Err(Problem::too_large(format!("An edit adds {MOST_RESULT_BYTES} bytes at most.")));
    }
    Ok(text.replace(&find, &replace))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn edited(text: &str, edit: serde_json::Value) -> Result<String, String> {
        edit_text(text, &serde_json::from_value(edit).unwrap()).map_err(|problem| problem.detail)
    }

    #[test]
    fn find_must_match_once_unless_all_is_set() {
        assert_eq!(edited("a b a", json!({"find": "b", "replace": ""})).unwrap(), "a  a");
        assert_eq!(
            edited("a b a", json!({"find": "a", "replace": "$0", "all": true})).unwrap(),
            "$0 b $0"
        );
        assert!(
            edited("a b a", json!({"find": "a", "replace": "c"})).unwrap_err().contains("2 times")
        );
        assert!(
            edited("aaa", json!({"find": "aa", "replace": "c"})).unwrap_err().contains("2 times")
        );
        assert!(
            edited("a", json!({"find": "A", "replace": "c", "all": true}))
                .unwrap_err()
                .contains("not in")
        );
    }

    #[test]
    fn a_missing_replace_is_not_taken_for_a_deletion() {
        assert!(edited("a", json!({"find": "a"})).is_err());
    }

    #[test]
    fn a_text_with_crlf_is_matched_by_lf_and_keeps_its_line_ends() {
        let edit = json!({"find": "a\nb", "replace": "x\ny"});
        assert_eq!(edited("\u{feff}a\r\nb\r\n", edit).unwrap(), "\u{feff}x\r\ny\r\n");
    }
}

//! The texts of a pack: their encoding, front matter and variables.

use std::{collections::BTreeMap, sync::LazyLock};

use regex::{Captures, Regex};

use super::MOST_TEXT_BYTES;

/// UTF-8, or UTF-16 with a byte-order mark. The error is a clause that follows the file's name.
pub fn decode(bytes: &[u8]) -> Result<String, String> {
    check_size(bytes.len() as u64)?;
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if is_malformed || text.contains('\0') {
        return Err("is not UTF-8 text. Save it as UTF-8.".to_owned());
    }
    Ok(text.into_owned())
}

fn check_size(size: u64) -> Result<(), String> {
    if size > MOST_TEXT_BYTES {
        return Err(format!(
            "is too large: a manifest or a text has {MOST_TEXT_BYTES} bytes at most. Split it."
        ));
    }
    Ok(())
}

/// The front matter, if there is any, and the rest. It must start with a key, so that text
/// between two Markdown rules is kept. It need not be valid YAML, which much in use is not.
pub fn split_front_matter(text: &str) -> (Option<&str>, &str) {
    static BLOCK: LazyLock<Regex> = LazyLock::new(|| {
        let fields =
            r#"(?:[ \t]*(?:#.*)?\r?\n)*["']?[\w.-]+["']?[ \t]*:(?:[ \t].*)?\r?\n(?:.*\n)*?"#;
        Regex::new(&format!(r"\A---[ \t]*\r?\n({fields})??(?:---|\.\.\.)[ \t]*(?:(?:\r?\n)+|\z)"))
            .expect("the pattern is valid")
    });
    match BLOCK.captures(text) {
        Some(found) => (found.get(1).map(|fields| fields.as_str()), &text[found[0].len()..]),
        None => (None, text),
    }
}

/// Replaces each `{name}` that has a value. It makes one pass, so a value is never filled in turn.
pub fn fill(template: &str, values: &BTreeMap<&str, String>) -> String {
    static VARIABLE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\{([^{}]+)\}").expect("the pattern is valid"));
    let value = |found: &Captures| values.get(&found[1]).map_or(&found[0], |it| it).to_owned();
    VARIABLE.replace_all(template, value).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn front_matter_is_split_off_and_rules_are_kept() {
        for (text, front_matter, rest) in [
            ("---\na: b: c\n---\n\nText\n---\nMore", Some("a: b: c\n"), "Text\n---\nMore"),
            ("---\r\n# Note\r\na:\r\n- b\r\n---\r\nText", Some("# Note\r\na:\r\n- b\r\n"), "Text"),
            ("---\na: b\n---", Some("a: b\n"), ""),
            ("---\n---\nText", None, "Text"),
        ] {
            assert_eq!(split_front_matter(text), (front_matter, rest));
        }
        for text in
            ["---\nA first part.\n---\nMore", "---\na: never closed\n", "a\n---\nb: c\n---\n"]
        {
            assert_eq!(split_front_matter(text), (None, text));
        }
    }

    #[test]
    fn only_declared_names_are_filled_and_only_once() {
        let values = [("a", "{b} $1".to_owned()), ("b", "2".to_owned())].into();
        assert_eq!(fill("{a} fn f() { {b} } {c} {}", &values), "{b} $1 fn f() { 2 } {c} {}");
    }
}

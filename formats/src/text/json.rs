//! Replaces a phrase in the texts of a JSON value, and leaves all other bytes as they are.

use serde::de::IgnoredAny;

use super::{
    matcher::{Matcher, Syntax},
    replace::{MAX_SKIPPED, Replaced},
};
use crate::Result;

/// Whether a text is a JSON object or list, as WordPress's footnotes are.
pub fn is_json(text: &str) -> bool {
    text.trim_start().starts_with(['[', '{']) && serde_json::from_str::<IgnoredAny>(text).is_ok()
}

impl Matcher {
    /// Keys and ids count as markup. `json` must pass [`is_json`].
    pub fn replace_in_json(
        &self,
        json: &str,
        replacement: &str,
        max_bytes: usize,
    ) -> Result<Replaced> {
        let (mut all, mut result) = (Replaced::default(), String::new());
        let (mut rest, mut key) = (json, String::new());
        while let Some(start) = rest.find('"') {
            let mut texts =
                serde_json::Deserializer::from_str(&rest[start..]).into_iter::<String>();
            let Some(Ok(text)) = texts.next() else { break };
            let (before, after) = rest.split_at(start + texts.byte_offset());
            rest = after;
            let is_key = after.trim_start().starts_with(':');
            if is_key || key == "id" {
                all.left_in_markup += self.find(&text, Syntax::Plain).count();
                key = if is_key { text } else { String::new() };
                result.push_str(before);
                continue;
            }
            let is_html = text.contains("</") || text.contains("&amp;");
            let syntax = if is_html { Syntax::Html { in_markup: false } } else { Syntax::Plain };
            let one =
                self.replace(&text, syntax, replacement, max_bytes.saturating_sub(result.len()))?;
            match one.text {
                Some(new) => {
                    result.extend([&before[..start], &serde_json::Value::from(new).to_string()])
                }
                None => result.push_str(before),
            }
            all.changed += one.changed;
            all.skipped_count += one.skipped_count;
            all.left_in_markup += one.left_in_markup;
            all.skipped.extend(one.skipped.into_iter().take(MAX_SKIPPED - all.skipped.len()));
        }
        all.text = (all.changed > 0).then(|| result + rest);
        Ok(all)
    }
}

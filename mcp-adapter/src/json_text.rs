//! One pass over JSON text before it is parsed, for what the parsed tree would be too late for.

use std::borrow::Cow;

use crate::{Problem, Result};

/// A parsed value can take a hundred times the bytes of its text, so values have a limit too.
pub const MOST_JSON_VALUES: usize = 100_000;

/// How many values and member names a request may still hold.
pub struct ValueLimit {
    most: usize,
    counted: usize,
}

impl Default for ValueLimit {
    fn default() -> Self {
        Self::new(MOST_JSON_VALUES)
    }
}

impl ValueLimit {
    pub fn new(most: usize) -> Self {
        Self { most, counted: 0 }
    }

    pub(crate) fn count(&mut self, values: usize) -> Result<()> {
        self.counted += values;
        if self.counted <= self.most {
            return Ok(());
        }
        Err(Problem::too_large(format!(
            "The JSON holds more than {} values and names. Send fewer in one request.",
            self.most
        )))
    }

    /// Counts the values of `json`, which need not be valid, and gives the text to parse.
    ///
    /// In that text, a fraction that is a member `value` has quotes around it. A search compares it
    /// with a field of any kind, and as a number, 1.10 would reach a text field as 1.1.
    pub fn screen<'a>(&mut self, json: &'a [u8]) -> Result<Cow<'a, [u8]>> {
        let (mut quoted, mut copied) = (Vec::new(), 0);
        let (mut at, mut last_string) = (0, &json[..0]);
        while let Some(byte) = json.get(at) {
            at += 1;
            match byte {
                b'"' => {
                    last_string = string_at(&json[at..]);
                    at += last_string.len() + 1;
                }
                b'[' | b'{' | b',' | b':' => self.count(1)?,
                _ => {}
            }
            if *byte == b':' && last_string == b"value" {
                at = json.len() - json[at..].trim_ascii_start().len();
                if let Some(number) = inexact_number_at(&json[at..]) {
                    quoted.extend([&json[copied..at], b"\"", number, b"\""].into_iter().flatten());
                    at += number.len();
                    copied = at;
                }
            }
        }
        if quoted.is_empty() {
            return Ok(json.into());
        }
        quoted.extend_from_slice(&json[copied..]);
        Ok(quoted.into())
    }
}

/// Up to the closing quote.
fn string_at(json: &[u8]) -> &[u8] {
    let mut length = 0;
    while length < json.len() && json[length] != b'"' {
        length += if json[length] == b'\\' { 2 } else { 1 };
    }
    &json[..length.min(json.len())]
}

/// The number that `json` starts with, if it would be parsed as a float.
fn inexact_number_at(json: &[u8]) -> Option<&[u8]> {
    let is_numeric = |byte: &&u8| byte.is_ascii_digit() || b"+-.eE".contains(byte);
    let number = &json[..json.iter().take_while(is_numeric).count()];
    serde_json::from_slice::<serde_json::Number>(number).ok()?.is_f64().then_some(number)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_counted_outside_strings_only() {
        let json = br#"{"a": [1, 2], "b": "[,{\",:\\"}"#;
        assert!(ValueLimit::new(6).screen(json).is_ok());
        assert!(ValueLimit::new(5).screen(json).is_err());
    }

    #[test]
    fn only_a_fraction_named_value_gains_quotes() {
        for (sent, screened) in [
            (r#"[{"value" : 1.10},{"value":-1e3}]"#, r#"[{"value" : "1.10"},{"value":"-1e3"}]"#),
            (r#"{"value": 7, "limit": 5.0}"#, r#"{"value": 7, "limit": 5.0}"#),
            (r#"{"text": "\"value\": 1.10"}"#, r#"{"text": "\"value\": 1.10"}"#),
            (r#"{"value": 1.1.0, "cut\"#, r#"{"value": 1.1.0, "cut\"#),
        ] {
            assert_eq!(ValueLimit::default().screen(sent.as_bytes()).unwrap(), screened.as_bytes());
        }
    }
}

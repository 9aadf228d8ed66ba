//! Values that can be checked by their field's definition alone.

use std::{collections::BTreeMap, sync::Arc};

use cms_client::{FieldDef, FieldKind, Value, find_ignoring_case, matches_whole};
use parking_lot::Mutex;
use regex::Regex;
use serde_json::Value as Json;

use super::dates;
use crate::problem::{Problem, Result};

/// What the CMS keeps of a number.
const SIGNIFICANT_DIGITS: usize = 15;
const MAGNITUDES: std::ops::Range<f64> = 1e-14..7.9e28;

/// Once JSON is parsed, nothing tells the number 1.10 from 1.1.
const AS_A_STRING: &str = "is a number that may have been typed otherwise. Put it in quotes";

/// Reads a value of any kind but a reference. Null and the empty string clear.
pub fn parse(sent: &Json, field: &FieldDef) -> Result<Value> {
    if sent.is_null() || sent == "" {
        return Ok(field.kind.blank());
    }
    let parsed = match field.kind {
        kind if kind.is_text() && sent.is_f64() => Err(AS_A_STRING.to_owned()),
        FieldKind::Choice => choices(sent, field),
        kind => scalar(sent).ok_or_else(|| "must be a single value".to_owned()).and_then(|text| {
            match kind {
                FieldKind::Integer => integer(&text),
                FieldKind::Number => number(&text),
                FieldKind::Boolean => boolean(&text),
                FieldKind::DateTime => Ok(dates::parse(&text)?.map_or(Value::Unset, Value::Date)),
                _ => Ok(Value::text(text)),
            }
        }),
    };
    parsed.map_err(|why| refusal(field, sent, &why))
}

pub fn refusal(field: &FieldDef, sent: &impl std::fmt::Display, why: &str) -> Problem {
    Problem::invalid_arguments(format!("{}: {:.80} {why}.", field.name, sent.to_string()))
}

/// The values of a list, where a lone value is a list of one.
pub fn listed(sent: &Json) -> &[Json] {
    sent.as_array().map_or(std::slice::from_ref(sent), Vec::as_slice)
}

pub(super) fn scalar(sent: &Json) -> Option<String> {
    match sent {
        Json::String(text) => Some(text.clone()),
        Json::Number(_) | Json::Bool(_) => Some(sent.to_string()),
        _ => None,
    }
}

fn integer(text: &str) -> Result<Value, String> {
    // "40.0" is 40, but "1.000" may be a thousand.
    let digits = text.trim().strip_suffix(".0").unwrap_or(text.trim());
    let number = digits.parse::<i32>().map_err(|_| {
        format!("is not a whole number, in digits alone, from {} to {}", i32::MIN, i32::MAX)
    })?;
    Ok(Value::Integer(number.into()))
}

fn number(text: &str) -> Result<Value, String> {
    let number = text.trim().parse::<f64>().ok().filter(|number| number.is_finite());
    let number = number.ok_or("is not a number. Write it with a point and no comma, as in 3.5")?;
    let mantissa = text.split(['e', 'E']).next().unwrap_or_default();
    let digits: String = mantissa.chars().filter(char::is_ascii_digit).collect();
    if number != 0.0 && !MAGNITUDES.contains(&number.abs()) {
        return Err(format!(
            "is outside what the CMS keeps: {:e} to {:e}",
            MAGNITUDES.start, MAGNITUDES.end
        ));
    }
    if digits.trim_matches('0').len() > SIGNIFICANT_DIGITS {
        return Err(format!("would be rounded: the CMS keeps {SIGNIFICANT_DIGITS} digits"));
    }
    Ok(Value::Number(number))
}

fn boolean(text: &str) -> Result<Value, String> {
    match text.trim().to_lowercase().as_str() {
        "true" | "yes" | "1" => Ok(Value::Boolean(true)),
        "false" | "no" | "0" => Ok(Value::Boolean(false)),
        _ => Err("is not true or false".to_owned()),
    }
}

fn choices(sent: &Json, field: &FieldDef) -> Result<Value, String> {
    let mut chosen = Vec::new();
    let mut free_values = 0;
    for input in listed(sent) {
        if input.is_f64() {
            return Err(AS_A_STRING.to_owned());
        }
        let input = scalar(input).ok_or("must be an option or a list of options")?;
        let option = find_ignoring_case(&field.options, |option| &option.value, input.trim())
            .or_else(|| find_ignoring_case(&field.options, |option| &option.text, input.trim()));
        let value = option.map_or(input, |option| option.value.clone());
        if !chosen.contains(&value) {
            free_values += usize::from(option.is_none());
            chosen.push(value);
        }
    }
    if free_values > usize::from(field.allows_other) || chosen.iter().any(String::is_empty) {
        let show = |option: &cms_client::ChoiceOption| match option
            .text
            .eq_ignore_ascii_case(&option.value)
        {
            true => option.value.clone(),
            false => format!("{} ({})", option.value, option.text),
        };
        let options = field.options.iter().map(show).collect::<Vec<_>>().join(", ");
        let other = if field.allows_other { ", and one value of your own" } else { "" };
        return Err(format!("is not among the options: {options}{other}"));
    }
    Ok(Value::choices(chosen))
}

/// Refuses what the field's definition rules out, as the CMS would, but with the reason.
pub fn check_rules(value: &Value, field: &FieldDef) -> Result<()> {
    let refuse = |why: String| Err(Problem::invalid_arguments(format!("{} {why}.", field.name)));
    if *value == Value::Unset && field.refuses_blank() {
        return refuse("is required. Give it a value".to_owned());
    }
    if !field.multiple && value.as_choices().len() + value.as_links().len() > 1 {
        return refuse("takes one value, not several".to_owned());
    }
    let (measure, unit) = match value {
        Value::Integer(number) => (*number as f64, ""),
        Value::Number(number) => (*number, ""),
        Value::Text(text) => (text.encode_utf16().count() as f64, " characters"),
        _ => return check_pattern(value, field),
    };
    if let Some(least) = field.min.filter(|least| measure < *least) {
        return refuse(format!("is {least}{unit} at least, and this would make it {measure}"));
    }
    if let Some(most) = field.max.filter(|most| measure > *most) {
        return refuse(format!("is {most}{unit} at most, and this would make it {measure}"));
    }
    check_pattern(value, field)
}

/// The CMS holds an empty text to the pattern too.
fn check_pattern(value: &Value, field: &FieldDef) -> Result<()> {
    match field.pattern.as_deref().and_then(compiled) {
        Some(pattern) if !matches_whole(&pattern, value.as_text()) => {
            Err(Problem::invalid_arguments(format!(
                "{} must match the pattern {pattern}, as a whole.",
                field.name
            )))
        }
        _ => Ok(()),
    }
}

/// `None` for a dialect that this library lacks, which is left to the CMS.
fn compiled(pattern: &str) -> Option<Arc<Regex>> {
    // A set write checks the same few patterns for each of its items.
    static KNOWN: Mutex<BTreeMap<String, Option<Arc<Regex>>>> = Mutex::new(BTreeMap::new());
    let compile = || Regex::new(pattern).ok().map(Arc::new);
    KNOWN.lock().entry(pattern.to_owned()).or_insert_with(compile).clone()
}

#[cfg(test)]
mod tests {
    use cms_client::ChoiceOption;
    use serde_json::json;

    use super::*;

    fn field(kind: FieldKind) -> FieldDef {
        let option =
            |value: &str, text: &str| ChoiceOption { value: value.into(), text: text.into() };
        let options = vec![option("1", "Urgent"), option("active", "In work")];
        FieldDef { name: "F".into(), kind, options, max: Some(100.0), ..FieldDef::default() }
    }

    fn read(kind: FieldKind, sent: Json) -> Result<Value> {
        let value = parse(&sent, &field(kind))?;
        check_rules(&value, &field(kind)).map(|()| value)
    }

    #[test]
    fn certain_meanings_are_converted() {
        let choice = |value: &str| Value::Choices(vec![value.into()]);
        for (kind, sent, meant) in [
            (FieldKind::Boolean, json!("True"), Value::Boolean(true)),
            (FieldKind::Boolean, json!(1), Value::Boolean(true)),
            (FieldKind::Integer, json!(" 40 "), Value::Integer(40)),
            (FieldKind::Integer, json!(40.0), Value::Integer(40)),
            (FieldKind::Integer, json!(null), Value::Integer(0)),
            (FieldKind::Number, json!("3.5"), Value::Number(3.5)),
            (FieldKind::ShortText, json!(7), Value::text("7")),
            (FieldKind::ShortText, json!(""), Value::Unset),
            (FieldKind::Choice, json!("ACTIVE"), choice("active")),
            (FieldKind::Choice, json!(["urgent"]), choice("1")),
            (FieldKind::Choice, json!(1), choice("1")),
            (FieldKind::Choice, json!([]), Value::Unset),
        ] {
            assert_eq!(read(kind, sent), Ok(meant));
        }
    }

    #[test]
    fn what_would_be_rounded_or_misread_is_refused_with_the_reason() {
        for (kind, sent, reason) in [
            (FieldKind::Integer, json!(2.5), "not a whole number"),
            (FieldKind::Integer, json!("1.000"), "not a whole number"),
            (FieldKind::Integer, json!(101), "100 at most"),
            (FieldKind::Number, json!("3,5"), "no comma"),
            (FieldKind::Number, json!("NaN"), "not a number"),
            (FieldKind::Number, json!(0.123_456_789_012_345_7), "rounded"),
            (FieldKind::Boolean, json!("maybe"), "true or false"),
            (FieldKind::DateTime, json!("03/04/2027"), "year"),
            (FieldKind::ShortText, json!(["a"]), "single value"),
            (FieldKind::ShortText, json!(1.10), "in quotes"),
            (FieldKind::LongText, json!(1e3), "in quotes"),
            (FieldKind::Choice, json!([1.0]), "in quotes"),
            (FieldKind::ShortText, json!("x".repeat(101)), "100 characters at most"),
            (FieldKind::Choice, json!("done"), "1 (Urgent), active (In work)"),
            (FieldKind::Choice, json!(["1", "active"]), "one value"),
        ] {
            let detail = read(kind, sent).unwrap_err().detail;
            assert!(detail.contains(reason), "{detail}");
        }
    }
}

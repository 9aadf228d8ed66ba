//! Holds a result to what a model can take in. Whatever is left out is marked, with the way to it.

use rmcp::model::JsonObject;
use serde_json::{Value, json};

use crate::{Problem, Result, call::Call};

/// A write echoes no longer text.
const ECHOED_CHARS: usize = 500;
const PREVIEW_CHARS: usize = 200;
/// For the cursor, or the words that say what is missing.
const MARGIN: usize = 600;
/// How often a read is repeated for a smaller page.
const MOST_READS: usize = 4;
const NAMED_STEPS: usize = 20;
/// The items of an undo are as they were before, so a model needs few of them.
const UNDO_BYTES: usize = 8000;

/// Runs a call for a result of at most `most` bytes.
pub async fn result_within(call: &Call, arguments: JsonObject, most: usize) -> Result<String> {
    let tool = call.tool;
    if !tool.is_read_only() {
        let json = call.result(arguments).await.map_err(|problem| short_problem(problem, most))?;
        let for_results = if tool.name() == "undo_change" { UNDO_BYTES } else { most };
        return Ok(short_write(json, for_results.min(most), most));
    }
    let mut asked = (tool.takes("limit") || tool.takes("length")).then(|| arguments.clone());
    let mut json = call.result(arguments).await?;
    for _ in 0..MOST_READS {
        if json.len() <= most {
            return Ok(json);
        }
        // Only the tool can make the cursor of a shorter page.
        let Some((arguments, (name, size))) = asked.as_mut().zip(smaller_page(&json, most)) else {
            break;
        };
        arguments.insert(name.to_owned(), size.into());
        json = Box::pin(call.result(arguments.clone())).await?;
    }
    Ok(if json.len() <= most { json } else { cut_down(parsed(&json), most) })
}

fn parsed(json: &str) -> Value {
    serde_json::from_str(json).expect("a result is JSON")
}

fn size_of(value: &Value) -> usize {
    value.to_string().len()
}

/// How many of the first `entries` fit in `room`.
fn fitting(entries: &[Value], mut room: usize) -> usize {
    let fits =
        |entry: &&Value| room.checked_sub(size_of(entry) + 1).map(|left| room = left).is_some();
    entries.iter().take_while(fits).count()
}

/// The argument that makes a page or a window fit, with its value, if a smaller one can be had.
fn smaller_page(json: &str, most: usize) -> Option<(&'static str, u64)> {
    let (result, room) = (parsed(json), most.saturating_sub(MARGIN));
    if let Some(offset) = result["offset"].as_u64() {
        let length = result["nextOffset"].as_u64().or(result["size"].as_u64())? - offset;
        return Some(("length", (length * room as u64 / json.len() as u64).max(1)));
    }
    let list =
        result.as_object()?.values().filter(|it| it.is_array()).max_by_key(|it| size_of(it))?;
    let (entries, rest) = (list.as_array()?, json.len().saturating_sub(size_of(list)));
    let count = fitting(entries, room.saturating_sub(rest)).max(1);
    (count < entries.len()).then_some(("limit", count as u64))
}

pub fn short_problem(mut problem: Problem, most: usize) -> Problem {
    if problem.to_json().len() > most {
        for steps in [&mut problem.standing, &mut problem.unknown] {
            *steps = steps.iter().take(NAMED_STEPS).cloned().collect();
        }
        if let Some(refusals) = &mut problem.items {
            refusals.errors.truncate(1);
            refusals.steps.truncate(NAMED_STEPS);
        }
        problem.detail.truncate(problem.detail.floor_char_boundary(most / 4));
        problem.detail += " […] The lists here are cut short. get_change gives all steps.";
    }
    problem
}

/// A batch gives as many of its results as fit in `for_results`.
pub fn short_write(json: String, for_results: usize, most: usize) -> String {
    if json.len() <= ECHOED_CHARS {
        return json;
    }
    let mut result = parsed(&json);
    move_long_fields(&mut result, ECHOED_CHARS);
    let size = size_of(&result);
    if let Some(Value::Array(results)) = result.get_mut("results").filter(|_| size > for_results) {
        let rest = size - results.iter().map(|it| size_of(it) + 1).sum::<usize>();
        let (count, all) =
            (fitting(results, for_results.saturating_sub(rest + MARGIN)).max(1), results.len());
        results.truncate(count);
        let way = match result["changeId"].is_string() {
            true => {
                "get_change lists all steps, and with list: errors, those that failed".to_owned()
            }
            false => format!("A dry run of the steps from {count} on shows the others"),
        };
        if count < all {
            result["moreResults"] = (all - count).into();
            result["next"] = format!("These are the first {count} of {all} results. {way}.").into();
        }
    }
    cut_down(result, most)
}

/// In each item within `value`, moves the texts of over `chars` characters to `longFields`.
fn move_long_fields(value: &mut Value, chars: usize) {
    let is_item = value["revision"].is_string() && value["fields"].is_object();
    match value {
        Value::Object(item) if is_item => {
            let mut long = JsonObject::new();
            item["fields"].as_object_mut().into_iter().for_each(|fields| {
                fields.retain(|name, value| {
                    let Some(text) = value.as_str().filter(|it| it.chars().nth(chars).is_some())
                    else {
                        return true;
                    };
                    let preview: String = text.chars().take(PREVIEW_CHARS).collect();
                    long.insert(
                        name.clone(),
                        json!({"length": text.chars().count(), "preview": preview}),
                    );
                    false
                })
            });
            for (name, field) in long {
                item.entry("longFields").or_insert(json!({}))[name] = field;
            }
        }
        Value::Object(members) => members.values_mut().for_each(|it| move_long_fields(it, chars)),
        Value::Array(entries) => entries.iter_mut().for_each(|it| move_long_fields(it, chars)),
        _ => {}
    }
}

/// Moves ever shorter texts to `longFields`. If that is not enough, it cuts texts and lists.
fn cut_down(mut result: Value, most: usize) -> String {
    let mut chars = most;
    while size_of(&result) > most && chars > PREVIEW_CHARS {
        move_long_fields(&mut result, chars);
        chars /= 2;
    }
    let mut longest = most;
    let whole = result.clone();
    while size_of(&result) > most && longest > 1 {
        longest = longest * 3 / 4;
        result = whole.clone();
        cut(&mut result, longest.max(PREVIEW_CHARS), (longest / 20).max(1));
        result["cut"] =
            "Texts with […] and the ends of long lists are cut to fit. Write none of it \
                         back. Ask for less at a time."
                .into();
    }
    result.to_string()
}

fn cut(value: &mut Value, chars: usize, entries: usize) {
    match value {
        Value::String(text) => {
            if let Some((end, _)) = text.char_indices().nth(chars) {
                let more = text[end..].chars().count();
                text.replace_range(end.., &format!("[… {more} more characters …]"));
            }
        }
        Value::Array(list) => {
            list.truncate(entries);
            list.iter_mut().for_each(|entry| cut(entry, chars, entries));
        }
        Value::Object(members) => {
            let uncut = members.iter_mut().filter(|(name, _)| *name != "nextCursor");
            uncut.for_each(|(_, member)| cut(member, chars, entries));
        }
        _ => {}
    }
}

//! A change as plain text, for a person who decides on it in a terminal or a chat.

use change_engine::shapes::Difference;
use cms_client::{
    Schema,
    tasks::{READS_AT_ONCE, all_at_once},
};
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};

use crate::{Caller, Problem, Result, Status, boxed};

/// Up to this many steps are shown in their order. Of a longer change, or one whose text is cut, a
/// few steps of each kind are shown: first the deletes, and then the rarest kinds.
const STEPS_IN_ORDER: u64 = 30;
const STEPS_OF_A_KIND: u64 = 2;
const STEPS_IN_A_PAGE: u64 = 100;
const NAMED_CONTENTS: usize = 5;

pub struct PlanText {
    pub text: String,
    pub status: Status,
    pub plan_hash: String,
    pub review_url: String,
    /// Whether it has every step, with all of its diff.
    pub is_whole: bool,
}

/// Writes out the characters by which content could steer a terminal, or hide or reorder text.
pub fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\u{61c}'
            | '\u{200b}'
            | '\u{200e}'
            | '\u{200f}'
            | '\u{2028}'..='\u{202e}'
            | '\u{2060}'..='\u{2069}'
            | '\u{feff}'
            | '\u{e0000}'..='\u{e007f}' => {
                shown.extend(character.escape_unicode());
            }
            _ if character.is_control() => shown.extend(character.escape_default()),
            _ => shown.push(character),
        }
    }
    shown
}

struct Lines {
    text: String,
    most_bytes: usize,
    is_cut: bool,
}

impl Lines {
    fn add(&mut self, line: impl AsRef<str>) {
        if self.is_cut {
            return;
        }
        let (line, room) =
            (visible(line.as_ref()), self.most_bytes.saturating_sub(self.text.len()));
        self.is_cut = line.len() > room;
        self.text += &line[..line.floor_char_boundary(room)];
        self.text += if self.is_cut { "[…]\n" } else { "\n" };
    }
}

impl Caller {
    /// Stops at about `most_bytes`, with a mark. With no limit, it has every step, in order.
    #[boxed]
    pub async fn plan_text(&self, change_id: &str, most_bytes: Option<usize>) -> Result<PlanText> {
        let report = self.report(json!({"changeId": change_id, "limit": STEPS_IN_A_PAGE})).await?;
        if most_bytes.is_none() || number(&report["stepCount"]) <= STEPS_IN_ORDER {
            let in_order = self.worded(&report, most_bytes, vec![(Value::Null, u64::MAX)]).await?;
            if in_order.is_whole || most_bytes.is_none() || entries(&report["edits"]).count() < 2 {
                return Ok(in_order);
            }
        }
        let mut kinds: Vec<_> = entries(&report["edits"]).collect();
        let keeps = |kind: &Value| !matches!(text(&kind["edit"]), "deleted" | "destroyed");
        kinds.sort_by_key(|kind| (keeps(kind), number(&kind["count"])));
        let kinds = kinds.into_iter().map(|kind| (kind["group"].clone(), STEPS_OF_A_KIND));
        let others = [(json!(0), STEPS_IN_ORDER)].into_iter();
        self.worded(&report, most_bytes, others.chain(kinds).collect()).await
    }

    /// `report` has the first page of all steps. `queries` has groups of steps, and how many of
    /// each to show.
    async fn worded(
        &self,
        report: &Value,
        most_bytes: Option<usize>,
        queries: Vec<(Value, u64)>,
    ) -> Result<PlanText> {
        let change_id = text(&report["changeId"]);
        let mut lines = Lines {
            text: String::new(),
            most_bytes: most_bytes.unwrap_or(usize::MAX),
            is_cut: false,
        };
        add_summary(&mut lines, report);

        let (count, mut shown) = (number(&report["stepCount"]), 0);
        let (schema, mut is_whole) = (self.scope().schema().await?, true);
        let query = |group: &Value, most: u64| {
            let limit = most.min(STEPS_IN_A_PAGE);
            json!({"changeId": change_id, "group": group, "limit": limit})
        };
        let first_pages = queries.iter().map(|(group, most)| async move {
            if group.is_null() {
                Ok(report.clone())
            } else {
                self.report(query(group, *most)).await
            }
        });
        for ((group, most), mut page) in queries.iter().zip(all_at_once(first_pages).await?) {
            while !lines.is_cut {
                let in_full = entries(&page["steps"]).map(|step| self.in_full(change_id, step));
                let mut steps = stream::iter(Vec::from_iter(in_full)).buffered(READS_AT_ONCE);
                while !lines.is_cut
                    && let Some(step) = steps.try_next().await?
                {
                    shown += 1;
                    is_whole &= add_whole_step(&mut lines, &schema, &step)?;
                }
                drop(steps);
                let mut next = query(group, *most);
                next["cursor"] = page["nextCursor"].take();
                if next["cursor"].is_null() || *most <= STEPS_IN_A_PAGE || lines.is_cut {
                    is_whole &= next["cursor"].is_null();
                    break;
                }
                page = self.report(next).await?;
            }
        }
        is_whole &= !lines.is_cut;
        if !is_whole {
            lines.text += &format!("\nThis is not all of it. Steps shown: {shown} of {count}.\n");
        }
        Ok(PlanText {
            text: lines.text,
            status: serde_json::from_value(report["status"].clone())
                .map_err(|_| Problem::fault())?,
            plan_hash: text(&report["planHash"]).to_owned(),
            review_url: text(&report["reviewUrl"]).to_owned(),
            is_whole,
        })
    }

    /// A step of a page, which is read again only if it has more to show.
    async fn in_full(&self, change_id: &str, step: &Value) -> Result<Value> {
        let has_more = matches!(text(&step["action"]), "delete" | "change_state")
            || entries(&step["diff"]).any(|difference| difference["shortened"] == true);
        match has_more {
            true => {
                Ok(json!(self.actor.report_step(change_id, number(&step["step"]) as u32).await?))
            }
            false => Ok(step.clone()),
        }
    }

    /// What `get_change` gives, whether or not that tool is offered.
    async fn report(&self, query: Value) -> Result<Value> {
        let query = serde_json::from_value(query).map_err(|_| Problem::fault())?;
        Ok(json!(self.actor.report_change(query, None).await?))
    }
}

fn add_summary(lines: &mut Lines, report: &Value) {
    let [tool, caller, status] = ["tool", "caller", "status"].map(|name| text(&report[name]));
    lines.add(format!("{tool} by {caller}: {status}"));
    let remarks = [
        ("note", "Note"),
        ("undoes", "Undoes"),
        ("decidedBy", "Decided by"),
        ("cancelledBy", "Cancelled by"),
        ("comment", "Comment"),
        ("whyNotUndoable", "It cannot be undone"),
    ];
    for (name, label) in remarks.iter().filter(|(name, _)| report[name].is_string()) {
        lines.add(format!("{label}: {}", text(&report[name])));
    }
    let changed = if status == "proposed" { "to change" } else { "changed" };
    let mut counts = format!("{} {changed}", report["counts"]["changed"]);
    for name in ["unchanged", "failed", "skipped", "remaining", "unknown"] {
        if let count @ 1.. = number(&report["counts"][name]) {
            counts += &format!(", {count} {name}");
        }
    }
    lines.add(counts);
    for edit in entries(&report["edits"]) {
        lines.add(format!("  {} × {}", edit["count"], text(&edit["edit"])));
    }
    for error in entries(&report["errors"]) {
        lines.add(format!("  failed: {}: {}", text(&error["path"]), text(&error["detail"])));
    }
    for skipped in entries(&report["skipped"]) {
        lines.add(format!("  skipped: {}: {}", text(&skipped["path"]), text(&skipped["reason"])));
    }
}

/// Tells whether its diff is whole.
fn add_whole_step(lines: &mut Lines, schema: &Schema, step: &Value) -> Result<bool> {
    let (contents, mut is_whole) = (&step["contents"], add_step(lines, schema, step)?);
    if contents["paths"].is_array() && contents["count"] != 0 {
        let count = contents["count"].as_u64().map_or("very many".to_owned(), |it| it.to_string());
        let named = Value::from_iter(entries(&contents["paths"]).take(NAMED_CONTENTS).cloned());
        lines.add(format!("  Items in it, which go too: {count}, such as {named}"));
    }
    if entries(&step["unpublished"]).next().is_some() {
        lines.add("  Its draft differs from what visitors get:");
        is_whole &= add_diff(lines, schema, text(&step["type"]), &step["unpublished"])?;
    }
    Ok(is_whole)
}

/// Tells whether the step's diff is whole.
fn add_step(lines: &mut Lines, schema: &Schema, step: &Value) -> Result<bool> {
    let [action, kind, path] = ["action", "type", "path"].map(|name| text(&step[name]));
    let outcome = match text(&step["outcome"]) {
        "waiting" if step["visibleToReaders"] == false => " (as a draft)".to_owned(),
        "waiting" => String::new(),
        other => format!(" ({other})"),
    };
    lines.add("");
    lines.add(format!("Step {}: {action} {kind} {path}{outcome}", step["step"]));
    add_diff(lines, schema, kind, &step["diff"])
}

fn add_diff(lines: &mut Lines, schema: &Schema, kind: &str, diff: &Value) -> Result<bool> {
    let diff: Vec<Difference> =
        serde_json::from_value(diff.clone()).map_err(|_| Problem::fault())?;
    for Difference { field, before, after, patch, shortened, extracted, .. } in &diff {
        let options = schema.get_or_base(kind).field(field).map_or(&[][..], |it| &it.options);
        let worded = |value: &Value| {
            let choice = options.iter().find(|option| *value == option.value);
            choice.map_or_else(|| value.clone(), |choice| choice.text.as_str().into())
        };
        // As JSON, a text has quotes around it, so it cannot pass for the bridge's own words.
        let value = |value: &Option<Value>| match value {
            None | Some(Value::Null) => "(none)".to_owned(),
            Some(Value::Array(values)) => Value::from_iter(values.iter().map(worded)).to_string(),
            Some(value) => worded(value).to_string(),
        };
        let mark = if *shortened { " (shortened)" } else { "" };
        match patch {
            Some(patch) => {
                let part = if *extracted { " (its text; more may differ)" } else { "" };
                lines.add(format!("  {field}{part}{mark}:"));
                patch.split_terminator('\n').for_each(|line| lines.add(format!("    | {line}")));
            }
            None => lines.add(format!("  {field}{mark}: {} → {}", value(before), value(after))),
        }
    }
    Ok(diff.iter().all(|difference| !difference.shortened))
}

fn entries(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn number(value: &Value) -> u64 {
    value.as_u64().unwrap_or_default()
}

//! What was changed, taken from the tools' results and never from the model's own account.

use std::cell::RefCell;

use serde_json::{Value, json};
use url::Url;

use crate::{commands::quoted, llm::Outcome};

#[derive(Default)]
pub struct Ledger(RefCell<Vec<Line>>);

struct Line {
    what: String,
    change_id: Option<String>,
    remedy: Remedy,
}

enum Remedy {
    Undo,
    /// It is only proposed.
    Decide,
    /// It is not known what the write did.
    Look,
    None,
    Packs,
    /// The write went to another server.
    Elsewhere,
}

impl Ledger {
    /// Runs one of the bridge's own writes, and notes what it changed.
    pub async fn watch(&self, tool: &str, write: impl Future<Output = Outcome>) -> Outcome {
        // This entry remains if Ctrl-C drops the future. Writes run one at a time.
        let what = format!("{tool}, which was under way at the interruption");
        self.0.borrow_mut().push(Line { what, change_id: None, remedy: Remedy::Look });
        let outcome = write.await;
        let mut lines = self.0.borrow_mut();
        lines.pop();
        // A repeated idempotency key gives the same change again.
        let is_new = |new: &Line| {
            new.change_id.is_none() || lines.iter().all(|line| line.change_id != new.change_id)
        };
        let line = Line::of(tool, &outcome).filter(is_new);
        lines.extend(line);
        outcome
    }

    pub fn note_foreign(&self, tool: &str, server: &Url) {
        let what = format!("{tool} on {server}");
        self.0.borrow_mut().push(Line { what, change_id: None, remedy: Remedy::Elsewhere });
    }

    /// `flags` make a command reach the same repository as this one.
    pub fn report(&self, flags: &[String]) -> Option<String> {
        let flags = quoted(flags);
        let describe = |line: &Line| {
            let id = line.change_id.as_ref().map_or(json!({}), |id| json!({"changeId": id}));
            let remedy = match line.remedy {
                Remedy::Undo => format!("Undo: cms-bridge call undo_change '{id}'{flags}"),
                Remedy::Decide => format!(
                    "Only proposed, so nothing is written yet. Decide: cms-bridge review approve \
                     {}{flags}",
                    line.change_id.as_deref().unwrap_or_default()
                ),
                Remedy::Look => format!("Check: cms-bridge call list_changes '{id}'{flags}"),
                Remedy::None => {
                    format!("Cannot be undone. See: cms-bridge call list_changes '{id}'{flags}")
                }
                Remedy::Packs => format!("Check: cms-bridge call list_installed{flags}"),
                Remedy::Elsewhere => {
                    "It may have written there, which only that server can undo.".into()
                }
            };
            format!("\n- {}\n  {remedy}", line.what)
        };
        let lines: String = self.0.borrow().iter().rev().map(describe).collect();
        let are_proposals = self.0.borrow().iter().all(|it| matches!(it.remedy, Remedy::Decide));
        let title = if are_proposals { "Proposals" } else { "Changes" };
        (!lines.is_empty()).then(|| format!("{title}, newest first:{lines}"))
    }
}

impl Line {
    fn of(tool: &str, outcome: &Outcome) -> Option<Self> {
        let result: Value = match outcome {
            Ok(json) => serde_json::from_str(json).ok()?,
            Err(problem) => {
                // A refusal has changed nothing, also if its batch had to be rolled back.
                let change_id = problem.change_id.clone().filter(|_| problem.status >= 500)?;
                let what = format!("{tool}, which ended with {}", problem.code.as_str());
                return Some(Self {
                    what,
                    change_id: Some(change_id.into()),
                    remedy: Remedy::Look,
                });
            }
        };
        // Installed packs lie on this machine, outside the journal.
        if let (Some(true), Some(folder)) =
            (result["changed"].as_bool(), result["installed_path"].as_str())
        {
            return Some(Self {
                what: format!("{tool} {folder}"),
                change_id: None,
                remedy: Remedy::Packs,
            });
        }
        let change_id = Some(result["changeId"].as_str()?.to_owned());
        let writes =
            result["results"].as_array().map_or(std::slice::from_ref(&result), Vec::as_slice);
        let paths: Vec<&str> = writes.iter().filter_map(|it| it["item"]["path"].as_str()).collect();
        let remedy = match result["status"].as_str() {
            Some("proposed") => Remedy::Decide,
            Some("rejected" | "expired" | "cancelled") => Remedy::Look,
            _ if result["undoable"] == false => Remedy::None,
            _ => Remedy::Undo,
        };
        Some(Self { what: format!("{tool} {}", paths.join(", ")), change_id, remedy })
    }
}

//! Sorts steps by the kind of edit that they make, so that the odd one stands out among thousands.

use std::collections::{BTreeSet, HashMap};

use cms_client::{Link, Value};
use similar::{Algorithm, DiffTag, capture_diff_slices};

use crate::{
    journal::EditGroup,
    ops::StepAction,
    shapes::{Delta, shortened},
    step::Step,
};

/// The steps of further kinds are in no group.
const MOST_GROUPS: usize = 1000;
const LISTED_GROUPS: usize = 8;
/// A text with more kinds of replacement, or a longer one, counts as rewritten.
const MOST_REPLACEMENTS: usize = 4;
const MOST_REPLACED_BYTES: usize = 2000;
const QUOTED_CHARS: usize = 60;

#[derive(Default)]
pub struct Groups {
    numbers: HashMap<String, u32>,
    all: Vec<EditGroup>,
}

impl Groups {
    /// Gives `step` the number of its group, and tells whether it is the first in it.
    pub fn add(&mut self, step: &mut Step) -> bool {
        let edit = describe(step, &|_, value| crate::to_json(value));
        let key = cms_client::Digest::of(edit.as_bytes()).sha256;
        if let Some(number) = self.numbers.get(&key) {
            step.group = *number;
            self.all[*number as usize - 1].count += 1;
        } else if self.all.len() < MOST_GROUPS {
            step.group = self.all.len() as u32 + 1;
            self.numbers.insert(key, step.group);
            self.all.push(EditGroup { number: step.group, count: 1, first: step.position });
            return true;
        }
        false
    }

    pub fn largest(&self) -> Vec<EditGroup> {
        let mut groups = self.all.clone();
        groups.sort_by_key(|group| std::cmp::Reverse(group.count));
        groups.truncate(LISTED_GROUPS);
        groups
    }
}

/// What a step does, without what is particular to its item. `show` words the value of a field.
pub fn describe(step: &Step, show: &dyn Fn(&str, &Value) -> String) -> String {
    let destination = step.ops.first().and_then(|op| op.facts().destination);
    let folder = || destination.map(|path| path.folder().to_string()).unwrap_or_default();
    match step.head.action {
        StepAction::Create => format!("new {}", step.head.item.type_name),
        StepAction::Copy => format!("copied to {}", folder()),
        StepAction::Move => format!("moved to {}", folder()),
        StepAction::Delete if step.any_op(|op| !op.destroys.is_empty()) => "destroyed".to_owned(),
        StepAction::Delete => "deleted".to_owned(),
        StepAction::Restore => "restored".to_owned(),
        StepAction::Update | StepAction::ChangeState | StepAction::SetPermissions => {
            let edits: Vec<_> = step.whole_diff().iter().map(|it| edit(it, show)).collect();
            edits.join("; ")
        }
    }
}

fn edit(delta: &Delta, show: &dyn Fn(&str, &Value) -> String) -> String {
    match delta {
        Delta::Text { name, patch, .. } => {
            let places = patch.places().map(|all| all.iter().map(|it| (&*it.removed, &*it.added)));
            places.and_then(|it| replacements(name, it)).unwrap_or(format!("{name} rewritten"))
        }
        Delta::Field { name, before, after } => match (before, after) {
            (_, Value::Unset) => format!("{name} cleared"),
            (Value::Date(before), Value::Date(after)) => {
                format!("{name} {}", if after > before { "later" } else { "earlier" })
            }
            (Value::Text(before), Value::Text(after)) if shares_a_word(before, after) => {
                replacements(name, [(&**before, &**after)].into_iter())
                    .unwrap_or(format!("{name} rewritten"))
            }
            (Value::Links(before), Value::Links(after))
                if before.iter().any(|old| after.iter().any(|new| new.id == old.id)) =>
            {
                let only = |links: &[Link], others: &[Link]| {
                    let own =
                        links.iter().filter(|it| others.iter().all(|other| other.id != it.id));
                    let own: Vec<_> = own.cloned().collect();
                    if own.is_empty() { String::new() } else { show(name, &Value::Links(own)) }
                };
                match (only(before, after), only(after, before)) {
                    (old, new) if old == new => format!("{name} reordered"),
                    (old, new) => format!("{} in {name}", swap(&old, &new)),
                }
            }
            _ => format!("{name} set to {}", show(name, after)),
        },
        Delta::Plain(difference) => match (difference.field.as_str(), &difference.after) {
            ("name", _) => "renamed".to_owned(),
            (cms_client::field::BYTES, _) => "file replaced".to_owned(),
            (name, Some(serde_json::Value::String(after))) => format!("{name} set to {after}"),
            (name, after) => format!("{name} set to {}", crate::to_json(after)),
        },
    }
}

fn shares_a_word(a: &str, b: &str) -> bool {
    let others = tokens(b);
    tokens(a).iter().any(|word| word.starts_with(char::is_alphanumeric) && others.contains(word))
}

fn replacements<'a>(
    field: &str,
    places: impl Iterator<Item = (&'a str, &'a str)>,
) -> Option<String> {
    let mut kinds = BTreeSet::new();
    for (removed, added) in places {
        if removed.len().min(added.len()) > MOST_REPLACED_BYTES {
            return None;
        }
        if removed.len().max(added.len()) > MOST_REPLACED_BYTES {
            kinds.insert((removed.to_owned(), added.to_owned()));
        } else {
            kinds.extend(phrases(&tokens(removed), &tokens(added)));
        }
        if kinds.len() > MOST_REPLACEMENTS {
            return None;
        }
    }
    let quote = |text: &str| shortened(text.trim(), QUOTED_CHARS);
    let word = |(old, new): &(String, String)| match (quote(old), quote(new)) {
        (old, new) if old == new => "spacing changed".to_owned(),
        (old, new) => swap(&old, &new),
    };
    Some(format!("{} in {field}", kinds.iter().map(word).collect::<Vec<_>>().join(", ")))
}

fn swap(old: &str, new: &str) -> String {
    match (old, new) {
        ("", _) => format!("{new} added"),
        (_, "") => format!("{old} removed"),
        _ => format!("{old} → {new}"),
    }
}

/// What replaces what. Changed words with only a space between them are one phrase.
fn phrases(old: &[&str], new: &[&str]) -> Vec<(String, String)> {
    let (mut phrases, mut gap) = (Vec::<(String, String)>::new(), None);
    for op in capture_diff_slices(Algorithm::Myers, old, new) {
        let (removed, added) = (old[op.old_range()].concat(), new[op.new_range()].concat());
        match (op.tag(), gap.take(), phrases.last_mut()) {
            (DiffTag::Equal, ..) => gap = Some(removed).filter(|between| between == " "),
            (_, Some(gap), Some((old, new))) => {
                old.extend([&*gap, &removed]);
                new.extend([&*gap, &added]);
            }
            _ => phrases.push((removed, added)),
        }
    }
    phrases
}

/// Runs of letters and digits, and each other character by itself.
fn tokens(text: &str) -> Vec<&str> {
    let (mut tokens, mut rest) = (Vec::new(), text);
    while let Some(first) = rest.chars().next() {
        let end = rest.find(|it: char| !it.is_alphanumeric()).unwrap_or(rest.len());
        let (token, after) = rest.split_at(end.max(first.len_utf8()));
        tokens.push(token);
        rest = after;
    }
    tokens
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_replacement_has_one_name_wherever_it_stands() {
        for (before, after) in [
            ("Nimbus Pro, at last", "Cirrus One, at last"),
            ("<b>Nimbus Pro</b>'s and Nimbus Pro.", "<b>Cirrus One</b>'s and Cirrus One."),
        ] {
            let named = replacements("Body", [(before, after)].into_iter());
            assert_eq!(named.as_deref(), Some("Nimbus Pro → Cirrus One in Body"));
        }
        let odd = replacements("Body", [("Nimbus,12,a", "Cirrus,0,a")].into_iter());
        assert_eq!(odd.as_deref(), Some("12 → 0, Nimbus → Cirrus in Body"));
    }
}

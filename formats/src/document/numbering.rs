//! Word's styles and lists: which paragraphs are headings, and the numbers that clauses show.

use std::collections::BTreeMap;

use super::xml::{Element, Node};

const LEVELS: usize = 9;

#[derive(Default)]
pub struct Numbering {
    styles: BTreeMap<String, Style>,
    lists: BTreeMap<usize, List>,
    /// The last number at each level. Lists with the same definition go on from each other.
    counts: BTreeMap<usize, [Option<usize>; LEVELS]>,
}

#[derive(Default, Clone)]
struct Style {
    based_on: Option<String>,
    outline: Option<usize>,
    list: Option<usize>,
    level: Option<usize>,
}

#[derive(Default)]
struct List {
    definition: usize,
    levels: [Level; LEVELS],
}

#[derive(Default)]
struct Level {
    start: usize,
    /// Whether the list's first item at this level starts anew.
    restarts: bool,
    format: String,
    /// Such as "%1.%2".
    pattern: String,
}

pub struct Place {
    pub heading: Option<usize>,
    /// Its level in a list, and its number, which is empty for a bullet.
    pub item: Option<(usize, String)>,
}

/// The value of the element down that path.
fn setting<'a>(node: Node<'a, 'a>, path: &[&str]) -> Option<&'a str> {
    node.at(path)?.value("val")
}

fn number(node: Node, path: &[&str]) -> Option<usize> {
    setting(node, path)?.parse().ok()
}

impl Style {
    fn of(node: Node, based_on: Option<&str>) -> Self {
        Self {
            based_on: based_on.map(str::to_owned),
            outline: number(node, &["pPr", "outlineLvl"]),
            list: number(node, &["pPr", "numPr", "numId"]),
            level: number(node, &["pPr", "numPr", "ilvl"]),
        }
    }
}

impl Numbering {
    pub fn read_styles(&mut self, root: Node) {
        for node in root.children().filter(|it| it.name() == "style") {
            let mut style = Style::of(node, setting(node, &["basedOn"]));
            // These names are English in every language of Word, which the ids are not.
            let name = setting(node, &["name"]).unwrap_or_default().to_lowercase();
            let level = name.strip_prefix("heading ").and_then(|it| it.parse::<usize>().ok());
            let level = level.or((name == "title").then_some(1));
            style.outline = level.map(|it| it.saturating_sub(1)).or(style.outline);
            self.styles.insert(node.value("styleId").unwrap_or_default().to_owned(), style);
        }
    }

    pub fn read_lists(&mut self, root: Node) {
        let definitions = root.all("abstractNum");
        for node in root.all("num") {
            let id = number(node, &["abstractNumId"]);
            let mut definition = definitions.iter().find(|it| it.number("abstractNumId") == id);
            if let Some(style) = definition.and_then(|it| setting(*it, &["numStyleLink"])) {
                definition =
                    definitions.iter().find(|it| setting(**it, &["styleLink"]) == Some(style));
            }
            let Some(definition) = definition else { continue };
            let mut list = List::default();
            list.definition += definition.number("abstractNumId").unwrap_or(0);
            for source in [definition.all("lvl"), node.all("lvl"), node.all("lvlOverride")].concat()
            {
                let level = &mut list.levels[source.number("ilvl").unwrap_or(0).min(LEVELS - 1)];
                if let Some(start) = number(source, &["startOverride"]) {
                    (level.start, level.restarts) = (start, true);
                } else if source.name() == "lvl" {
                    let format = source.all("numFmt").last().and_then(|it| it.value("val"));
                    level.start = number(source, &["start"]).unwrap_or(0);
                    level.format = format.unwrap_or_default().to_owned();
                    level.pattern = setting(source, &["lvlText"]).unwrap_or_default().to_owned();
                }
            }
            self.lists.insert(node.number("numId").unwrap_or(0), list);
        }
    }

    /// Counts the paragraph, so each is asked for once, in order.
    pub fn place(&mut self, paragraph: Node) -> Place {
        let mut style = Style::of(paragraph, setting(paragraph, &["pPr", "pStyle"]));
        // Styles may be based on each other in a circle.
        for _ in 0..20 {
            let Some(base) = style.based_on.and_then(|id| self.styles.get(&id)) else { break };
            style = Style {
                based_on: base.based_on.clone(),
                outline: style.outline.or(base.outline),
                list: style.list.or(base.list),
                level: style.level.or(base.level),
            };
        }
        let level = style.level.unwrap_or(0).min(LEVELS - 1);
        Place {
            heading: style.outline.filter(|it| *it < LEVELS).map(|it| it + 1),
            item: style.list.and_then(|list| self.count(list, level)).map(|it| (level, it)),
        }
    }

    fn count(&mut self, list: usize, depth: usize) -> Option<String> {
        let list = self.lists.get_mut(&list)?;
        let (counts, level) =
            (self.counts.entry(list.definition).or_default(), &mut list.levels[depth]);
        let last = counts[depth].filter(|_| !level.restarts);
        level.restarts = false;
        counts[depth] = Some(last.map_or(level.start, |last| last.saturating_add(1)));
        counts[depth + 1..].fill(None);
        if level.format == "bullet" {
            return Some(String::new());
        }
        let mut label = level.pattern.clone();
        for (index, level) in list.levels.iter().enumerate().take(depth + 1) {
            let count = *counts[index].get_or_insert(level.start);
            label = label.replace(&format!("%{}", index + 1), &numeral(count, &level.format));
        }
        Some(label.trim().to_owned()).filter(|it| !it.is_empty())
    }
}

/// By Word's name for the format, or OpenDocument's.
pub fn numeral(count: usize, format: &str) -> String {
    match (format, count) {
        ("none", _) => String::new(),
        ("decimalZero", _) => format!("{count:02}"),
        ("lowerLetter" | "a", 1..1000) => {
            char::from(b'a' + ((count - 1) % 26) as u8).to_string().repeat(count.div_ceil(26))
        }
        ("lowerRoman" | "i", 1..400) => {
            let ones = ["", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"];
            let tens = ["", "x", "xx", "xxx", "xl", "l", "lx", "lxx", "lxxx", "xc"];
            "c".repeat(count / 100) + tens[count / 10 % 10] + ones[count % 10]
        }
        ("upperLetter" | "A", _) => numeral(count, "a").to_uppercase(),
        ("upperRoman" | "I", _) => numeral(count, "i").to_uppercase(),
        _ => count.to_string(),
    }
}

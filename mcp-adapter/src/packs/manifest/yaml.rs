//! YAML as a tree in which each value knows its place, and each scalar how it was written.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};
use serde_saphyr::{
    NonFiniteFloatPolicy, RenderOptions, SnippetMode, Spanned, UserMessageFormatter,
};

use super::{Finding, Place};
use crate::packs::{MOST_TEXT_BYTES, path::PackPath, text};

/// These count what aliases expand to.
const MOST_NODES: usize = 20_000;
const MOST_SCALAR_BYTES: usize = 2 * MOST_TEXT_BYTES as usize;
const MOST_DEPTH: usize = 16;

pub struct Node {
    /// Such as `spec.agents[0]`. The root's is empty.
    way: String,
    line: u64,
    pub shape: Shape,
}

pub enum Shape {
    Null,
    /// As a number, `1.10` would be 1.1, so the text is kept beside the value.
    Scalar {
        text: String,
        value: Value,
    },
    List(Vec<Node>),
    Map(Vec<(String, Node)>),
}

pub fn parse(bytes: &[u8]) -> Result<Node, Finding> {
    let finding = |line, message| Finding {
        at: Place { line, ..Place::file(PackPath::manifest()) },
        message,
    };
    let source = text::decode(bytes).map_err(|why| finding(None, format!("The manifest {why}")))?;
    // The parser would skip a second mark, and count its offsets from behind it.
    let source = source.trim_start_matches('\u{feff}');
    let options = serde_saphyr::options! {
        budget: serde_saphyr::budget! {
            max_nodes: MOST_NODES,
            max_total_scalar_bytes: MOST_SCALAR_BYTES,
            max_depth: MOST_DEPTH,
        },
        strict_booleans: true,
        non_finite_float_policy: NonFiniteFloatPolicy::AsString,
    };
    let parsed = serde_saphyr::from_str_with_options(source, options).map_err(|error| {
        let message = if error.budget_breach().is_some() {
            format!(
                "The manifest is too large or too deep, once its aliases are expanded: the limits \
                 are {MOST_NODES} values, {MOST_SCALAR_BYTES} bytes of text and {MOST_DEPTH} \
                 levels. Use fewer aliases, and move long texts to files."
            )
        } else {
            let mut plain = RenderOptions::new(&UserMessageFormatter);
            plain.snippets = SnippetMode::Off;
            let reason = error.render_with_options(plain);
            format!("This is not valid YAML: {reason:.300}.{}", no_break_hint(source))
        };
        finding(error.location().map(|location| location.line()), message)
    })?;
    Ok(Node::new(parsed, String::new(), source))
}

/// Text copied from a web page can have these, and they look like the spaces that YAML needs.
fn no_break_hint(source: &str) -> String {
    let is_suspect = |line: &str| {
        line.contains(":\u{a0}") || line.trim_start_matches([' ', '-']).starts_with('\u{a0}')
    };
    let hint = |index| format!(" Line {} has a no-break space. Type a plain one.", index + 1);
    source.lines().position(is_suspect).map(hint).unwrap_or_default()
}

impl Node {
    fn new(parsed: Spanned<Parsed>, way: String, source: &str) -> Self {
        let shape = match parsed.value {
            Parsed::Scalar(Value::Null) => Shape::Null,
            Parsed::Scalar(Value::String(text)) => {
                Shape::Scalar { value: text.as_str().into(), text }
            }
            Parsed::Scalar(value) => {
                let span = parsed.defined.span();
                let range = span.byte_offset().zip(span.byte_len());
                let written = range.and_then(|(start, length)| {
                    source.get(start as usize..)?.get(..length as usize)
                });
                Shape::Scalar { text: written.map_or_else(|| value.to_string(), Into::into), value }
            }
            Parsed::List(items) => {
                let item = |(index, item)| Self::new(item, format!("{way}[{index}]"), source);
                Shape::List(items.into_iter().enumerate().map(item).collect())
            }
            Parsed::Map(entries) => {
                let entry = |(key, value): (Spanned<String>, _)| {
                    let node = Self::new(value, way_to(&way, &key.value), source);
                    (key.value, Self { line: key.referenced.line(), ..node })
                };
                Shape::Map(entries.into_iter().map(entry).collect())
            }
        };
        Self { way, line: parsed.referenced.line(), shape }
    }

    pub fn place(&self) -> Place {
        let place =
            if self.way.is_empty() { PackPath::manifest().to_string() } else { self.way.clone() };
        Place { place, line: Some(self.line.max(1)) }
    }

    /// The place of a key, which may be missing.
    pub fn place_of(&self, key: &str) -> Place {
        self.get(key)
            .map_or_else(|| Place { place: way_to(&self.way, key), ..self.place() }, Self::place)
    }

    pub fn entries(&self) -> &[(String, Self)] {
        if let Shape::Map(entries) = &self.shape { entries } else { &[] }
    }

    /// A key with no value counts as missing.
    pub fn get(&self, key: &str) -> Option<&Self> {
        let (_, node) = self.entries().iter().find(|(name, _)| name == key)?;
        (!matches!(node.shape, Shape::Null)).then_some(node)
    }

    pub fn to_object(&self) -> Map<String, Value> {
        self.entries().iter().map(|(key, node)| (key.clone(), node.to_json(key))).collect()
    }

    fn to_json(&self, key: &str) -> Value {
        match &self.shape {
            Shape::Null => Value::Null,
            Shape::Scalar { text, .. } if ["name", "version"].contains(&key) => {
                text.as_str().into()
            }
            Shape::Scalar { value, .. } => value.clone(),
            Shape::List(items) => items.iter().map(|item| item.to_json(key)).collect(),
            Shape::Map(_) => self.to_object().into(),
        }
    }
}

fn way_to(parent: &str, key: &str) -> String {
    if parent.is_empty() { format!("{key:.60}") } else { format!("{parent}.{key:.60}") }
}

enum Parsed {
    Scalar(Value),
    List(Vec<Spanned<Parsed>>),
    Map(Vec<(Spanned<String>, Spanned<Parsed>)>),
}

impl<'de> Deserialize<'de> for Parsed {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyValue)
    }
}

struct AnyValue;

macro_rules! scalars {
    ($($visit:ident: $type:ty),*) => {
        $(fn $visit<E>(self, value: $type) -> Result<Parsed, E> {
            Ok(Parsed::Scalar(value.into()))
        })*
    };
}

impl<'de> Visitor<'de> for AnyValue {
    type Value = Parsed;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a text, a number, a list or a mapping")
    }

    scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E>(self) -> Result<Parsed, E> {
        Ok(Parsed::Scalar(Value::Null))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Parsed, A::Error> {
        let items = std::iter::from_fn(|| items.next_element().transpose());
        items.collect::<Result<_, _>>().map(Parsed::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Parsed, A::Error> {
        let entries = std::iter::from_fn(|| entries.next_entry().transpose());
        entries.collect::<Result<_, _>>().map(Parsed::Map)
    }
}

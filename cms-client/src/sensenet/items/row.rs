//! A reply's items, split into fields but not yet decoded: most fields are never wanted.
//!
//! jiter does the splitting, since it passes over a value in half the time that serde_json takes.

use std::borrow::Cow;

use jiff::{Timestamp, civil::DateTime, tz::Offset};
use jiter::{Jiter, JiterError};
use serde::Deserialize;

use super::encode::NO_DATE;
use crate::{Result, sensenet::http::unreadable};

/// About as many as a stock type has.
const USUAL_FIELD_COUNT: usize = 80;

/// The names in a JSON object, each with its value as it was written.
pub struct Row<'a> {
    fields: Vec<(Cow<'a, str>, &'a str)>,
    /// The [`tag`] of each name. One look at these spares comparing a name with all the others.
    tags: Vec<u8>,
}

pub struct Rows<'a> {
    /// The number of all hits if `$inlinecount` asked for it, else of these.
    pub count: u64,
    pub results: Vec<Row<'a>>,
}

impl<'a> Row<'a> {
    /// The item in a reply of the form `{"d": {...}}`.
    pub fn in_reply(body: &'a [u8]) -> Result<Self> {
        Reader::inside_reply(body, |reader| reader.row(USUAL_FIELD_COUNT))
    }

    /// The item that a single reference was expanded to.
    pub fn expanded(&self, field: &str) -> Result<Option<Self>> {
        let read = |text: &'a str| Reader { text, json: Jiter::new(text.as_bytes()) }.row(0);
        self.raw(field).map(read).transpose().map_err(|_| unreadable())
    }

    /// The items that a multiple reference was expanded to.
    pub fn all_expanded(&self, field: &str) -> Result<Vec<Self>> {
        let text = self.raw(field).unwrap_or("[]");
        Reader { text, json: Jiter::new(text.as_bytes()) }.rows().map_err(|_| unreadable())
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.fields.iter().map(|(name, _)| &**name)
    }

    /// A field's JSON, unless it is missing or null.
    pub fn raw(&self, field: &str) -> Option<&'a str> {
        let mut likely = memchr::memchr_iter(tag(field), &self.tags).map(|at| &self.fields[at]);
        let (_, json) = likely.find(|(name, _)| name == field)?;
        Some(*json).filter(|json| *json != "null")
    }

    /// Like `get`, but a string without escapes needs no second reading.
    pub fn text(&self, field: &str) -> Result<Option<Cow<'a, str>>> {
        let Some(json) = self.raw(field) else { return Ok(None) };
        let inside = json.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
        match inside.filter(|inside| memchr::memchr(b'\\', inside.as_bytes()).is_none()) {
            Some(plain) => Ok(Some(plain.into())),
            None => self.get(field),
        }
    }

    pub fn required_text(&self, field: &str) -> Result<Cow<'a, str>> {
        self.text(field)?.ok_or_else(unreadable)
    }

    pub fn get<T: Deserialize<'a>>(&self, field: &str) -> Result<Option<T>> {
        self.raw(field).map(serde_json::from_str).transpose().map_err(|_| unreadable())
    }

    pub fn require<T: Deserialize<'a>>(&self, field: &str) -> Result<T> {
        self.get(field)?.ok_or_else(unreadable)
    }

    pub fn date(&self, field: &str) -> Result<Option<Timestamp>> {
        let text = self.text(field)?.filter(|text| !text.starts_with(NO_DATE));
        text.as_deref().map(parse_date).transpose()
    }

    /// The value of a single choice.
    pub fn choice(&self, field: &str) -> Result<Option<String>> {
        Ok(self.get::<Vec<String>>(field)?.and_then(|values| values.into_iter().next()))
    }

    /// Whether the field is a link to its value, as a reference is until it is expanded.
    pub fn is_deferred(&self, field: &str) -> bool {
        let inside = self.raw(field).and_then(|json| json.strip_prefix('{'));
        inside.is_some_and(|inside| inside.trim_ascii_start().starts_with("\"__deferred\""))
    }

    /// Whether the field holds anything but what sensenet gives for one that was never set.
    pub fn is_filled(&self, field: &str) -> bool {
        self.raw(field).is_some_and(|json| {
            !matches!(json, "\"\"" | "0" | "0.0" | "false" | "[]")
                && !json.starts_with("\"0001-01-01T")
        })
    }

    /// An item that may only be seen comes with the status 200 and nearly every field null.
    pub fn is_opened(&self) -> bool {
        self.raw("Version").is_some()
    }
}

impl<'a> Rows<'a> {
    /// The items in a reply of the form `{"d": {"__count": 2, "results": [...]}}`.
    pub fn in_reply(body: &'a [u8]) -> Result<Self> {
        let (count, results) = Reader::inside_reply(body, |reader| {
            let (mut count, mut results) = (None, None);
            reader.members(|reader, name| {
                match &*name {
                    "__count" => count = reader.raw()?.parse().ok(),
                    "results" => results = Some(reader.rows()?),
                    _ => reader.json.next_skip()?,
                }
                Ok(())
            })?;
            Ok(count.zip(results))
        })?
        .ok_or_else(unreadable)?;
        Ok(Self { count, results })
    }
}

/// A date without an offset is in UTC.
pub fn parse_date(text: &str) -> Result<Timestamp> {
    text.parse().or_else(|_| {
        let civil: DateTime = text.trim_end_matches('Z').parse().map_err(|_| unreadable())?;
        // Only the last day of the year 9999, which some use for "never", is out of range.
        Ok(Offset::UTC.to_timestamp(civil).unwrap_or(Timestamp::MAX))
    })
}

type Read<T> = Result<T, JiterError>;

struct Reader<'a> {
    text: &'a str,
    json: Jiter<'a>,
}

impl<'a> Reader<'a> {
    /// What `read` makes of the member `d`, in which OData wraps every answer.
    fn inside_reply<T>(body: &'a [u8], read: impl Fn(&mut Self) -> Read<T>) -> Result<T> {
        let text = str::from_utf8(body).map_err(|_| unreadable())?;
        let (mut reader, mut answer) = (Self { text, json: Jiter::new(body) }, None);
        let whole = reader.members(|reader, name| match &*name {
            "d" => read(reader).map(|found| answer = Some(found)),
            _ => reader.json.next_skip(),
        });
        whole.and_then(|()| reader.json.finish()).ok().and(answer).ok_or_else(unreadable)
    }

    /// `read` must consume the value of each member that it is told of.
    fn members(&mut self, mut read: impl FnMut(&mut Self, Cow<'a, str>) -> Read<()>) -> Read<()> {
        let text = self.text;
        let mut next = self.json.next_object()?.map(|name| part_of(text, name));
        while let Some(name) = next {
            read(self, name)?;
            next = self.json.next_key()?.map(|name| part_of(text, name));
        }
        Ok(())
    }

    fn raw(&mut self) -> Read<&'a str> {
        let kind = self.json.peek()?;
        let start = self.json.current_index();
        self.json.known_skip(kind)?;
        Ok(&self.text[start..self.json.current_index()])
    }

    fn row(&mut self, expected_fields: usize) -> Read<Row<'a>> {
        let mut fields = Vec::with_capacity(expected_fields);
        self.members(|reader, name| reader.raw().map(|json| fields.push((name, json))))?;
        Ok(Row { tags: fields.iter().map(|(name, _)| tag(name)).collect(), fields })
    }

    fn rows(&mut self) -> Read<Vec<Row<'a>>> {
        let mut rows: Vec<Row> = Vec::new();
        let mut next = self.json.next_array()?;
        while next.is_some() {
            rows.push(self.row(rows.last().map_or(0, |row| row.fields.len()))?);
            next = self.json.array_step()?;
        }
        Ok(rows)
    }
}

fn tag(name: &str) -> u8 {
    let [first, last] =
        [name.bytes().next(), name.bytes().next_back()].map(Option::unwrap_or_default);
    (name.len() as u8).wrapping_mul(29) ^ first.rotate_left(3) ^ last
}

/// jiter lends a name only until its next step, though one without escapes lies in `text` itself.
fn part_of<'a>(text: &'a str, name: &str) -> Cow<'a, str> {
    let start = name.as_ptr().addr().wrapping_sub(text.as_ptr().addr());
    let in_text = text.get(start..).and_then(|rest| rest.get(..name.len()));
    in_text.map_or_else(|| name.to_owned().into(), Cow::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_keep_their_json_whatever_the_spacing_and_escapes() {
        let body = "{\"x\": [1], \"d\": {\r\n \"Ab\" : \"é\\\"\" , \"Bb\":-1.5e3,\"\\u00c9t\": {\"a\": [{}]},\n\"No\": null}} ";
        let row = Row::in_reply(body.as_bytes()).unwrap();
        assert_eq!(row.get::<String>("Ab").unwrap().as_deref(), Some("é\""));
        assert_eq!(row.text("Ab").unwrap().as_deref(), Some("é\""));
        assert!(row.text("Bb").is_err());
        assert_eq!(row.raw("Bb"), Some("-1.5e3"));
        assert_eq!(row.raw("Ét"), Some("{\"a\": [{}]}"));
        assert_eq!((row.raw("No"), row.raw("Cb")), (None, None));
    }

    #[test]
    fn names_with_one_tag_are_told_apart() {
        let row = Row::in_reply(br#"{"d": {"Size": "a", "Site": "b"}}"#).unwrap();
        assert_eq!(tag("Size"), tag("Site"));
        let texts = ["Site", "Size", "Side"].map(|name| row.text(name).unwrap());
        assert_eq!(texts, [Some("b".into()), Some("a".into()), None]);
    }

    #[test]
    fn a_list_has_its_count_and_rows_in_any_order() {
        let body = br#"{"d": {"results": [{"Id": 1}, {}, {"Id": 3}], "__count": 7}}"#;
        let rows = Rows::in_reply(body).unwrap();
        let ids: Vec<_> = rows.results.iter().map(|row| row.raw("Id")).collect();
        assert_eq!((rows.count, ids), (7, vec![Some("1"), None, Some("3")]));
    }

    #[test]
    fn a_reply_that_is_cut_off_or_of_another_form_is_unreadable() {
        let whole = br#"{"d": {"__count": 1, "results": [{"Id": 1}]}}"#;
        for end in 0..whole.len() {
            assert!(Row::in_reply(&whole[..end]).is_err(), "{end}");
            assert!(Rows::in_reply(&whole[..end]).is_err(), "{end}");
        }
        for body in
            [&b"{}"[..], b"[]", br#"{"d": []}"#, br#"{"d": {}} x"#, b"{\"d\": {\"\xff\": 1}}"]
        {
            assert!(Row::in_reply(body).is_err(), "{body:?}");
        }
        assert!(Rows::in_reply(br#"{"d": {"results": []}}"#).is_err());
    }
}

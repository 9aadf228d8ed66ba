//! A search as the index can answer it: clauses that find at least every hit, and for each
//! condition that the index answers only roughly, the items to check one by one.

use jiff::{SignedDuration, Timestamp};

use super::cql::{self, EVERYTHING, NOT_IN_TRASH, NOTHING, ONLY_OPENABLE, any, quote, term};
use crate::{
    Comparison, Condition, Error, FieldKind, RepoPath, Result, Value,
    sensenet::{
        http::encoded_length,
        items::{FIRST_SECOND, Row, searched_value},
        types::{Catalog, is_links_own, projection::is_readable},
    },
};

/// The most bytes of a URL that a list of values takes. A longer one is checked item by item.
const LONGEST_LIST: usize = 3000;

/// An item that `clause` finds is a hit only if one of `any_of` holds for it.
#[derive(Clone)]
pub struct Doubt {
    pub clause: String,
    pub any_of: Vec<Condition>,
}

#[derive(Clone)]
pub struct IndexQuery {
    /// Each starts with `+` or `-`, or is a keyword.
    clauses: Vec<String>,
    pub doubts: Vec<Doubt>,
}

/// The index's answer to a condition, with `ne` read as `eq`, and `is_empty` as `not_empty`.
struct IndexAnswer {
    finds: String,
    /// Those among its finds for which the condition may not hold.
    doubtful: Option<String>,
}

impl IndexAnswer {
    fn exact(finds: String) -> Self {
        Self { finds, doubtful: None }
    }

    fn all_doubtful(finds: String) -> Self {
        Self { doubtful: Some(finds.clone()), finds }
    }

    /// The items for which the condition holds for certain, if the index knows any.
    fn certain(&self) -> Option<String> {
        match &self.doubtful {
            None => Some(self.finds.clone()),
            Some(doubtful) if *doubtful == self.finds => None,
            Some(doubtful) => Some(format!("(+{} -{doubtful})", self.finds)),
        }
    }

    fn negated(self) -> Self {
        let rest = self.certain().map(|certain| format!("(+{EVERYTHING} -{certain})"));
        Self { finds: rest.unwrap_or(EVERYTHING.to_owned()), ..self }
    }

    fn any(answers: Vec<Self>) -> Self {
        let finds = any(answers.iter().map(|answer| answer.finds.clone()));
        let mut doubtful: Vec<_> = answers.into_iter().filter_map(|it| it.doubtful).collect();
        doubtful.dedup();
        Self { finds, doubtful: (!doubtful.is_empty()).then(|| any(doubtful)) }
    }

    /// A content link has none of its target's values.
    fn without_links(self, field: &str) -> Self {
        if is_links_own(field) {
            return self;
        }
        Self {
            finds: cql::unless_link(&self.finds),
            doubtful: self.doubtful.as_deref().map(cql::unless_link),
        }
    }
}

impl IndexQuery {
    /// The items outside the trash that the user may open, and for which `clause` holds.
    pub fn new(clause: &str) -> Self {
        let mut filter = Self::with_trash(clause);
        filter.clauses.push(NOT_IN_TRASH.to_owned());
        filter
    }

    pub fn with_trash(clause: &str) -> Self {
        Self { clauses: vec![format!("+{clause}"), ONLY_OPENABLE.to_owned()], doubts: Vec::new() }
    }

    pub fn within(roots: &[RepoPath]) -> Self {
        Self::new(&cql::in_trees(roots)).without_previews()
    }

    /// Also finds what the user may see but not open, if `clause` names only what that shows.
    pub fn visible(clause: &str) -> Self {
        Self { clauses: vec![format!("+{clause}")], doubts: Vec::new() }
    }

    pub fn without_previews(mut self) -> Self {
        self.clauses.push(cql::NO_PREVIEWS.to_owned());
        self
    }

    pub fn without(&self, clause: &str) -> Self {
        let mut narrowed = self.clone();
        narrowed.exclude(clause);
        narrowed
    }

    pub fn require(&mut self, clause: &str) {
        self.clauses.insert(0, format!("+{clause}"));
    }

    pub fn exclude(&mut self, clause: &str) {
        self.clauses.push(format!("-{clause}"));
    }

    pub fn and(&self, clause: &str) -> Self {
        let mut narrowed = self.clone();
        narrowed.require(clause);
        narrowed
    }

    pub fn add_keyword(&mut self, keyword: &str) {
        self.clauses.push(keyword.to_owned());
    }

    pub fn text(&self) -> String {
        self.clauses.join(" ")
    }

    /// Tells this query from others.
    pub fn key(&self) -> String {
        format!("{} {:?}", self.text(), Vec::from_iter(self.doubted()))
    }

    /// The conditions that the index cannot be trusted with.
    pub fn doubted(&self) -> impl Iterator<Item = &Condition> {
        self.doubts.iter().flat_map(|doubt| &doubt.any_of)
    }

    /// Whether the doubted conditions hold for a row that has their fields.
    pub fn confirms(&self, row: &Row<'_>, catalog: &Catalog) -> Result<bool> {
        for doubt in &self.doubts {
            let stored = |it: &Condition| searched_value(row, &it.field, it.kind, catalog);
            if !Condition::any_holds(&doubt.any_of, stored)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub fn require_condition(&mut self, condition: &Condition, catalog: &Catalog) -> Result<()> {
        check_field(&condition.field, catalog)?;
        Condition::check(&condition.field, condition.kind, condition.op)?;
        let answer = as_indexed(condition, catalog)?.without_links(&condition.field);
        if !is_negation(condition) {
            self.require(&answer.finds);
        } else if let Some(certain) = answer.certain() {
            self.clauses.insert(0, format!("-{certain}"));
        }
        let any_of = vec![condition.clone()];
        self.doubts.extend(answer.doubtful.map(|clause| Doubt { clause, any_of }));
        Ok(())
    }

    /// Requires one of the conditions.
    pub fn require_any(&mut self, conditions: &[Condition], catalog: &Catalog) -> Result<()> {
        let mut answers = Vec::new();
        for alike in
            conditions.chunk_by(|a, b| a.field == b.field && !is_negation(a) && !is_negation(b))
        {
            let field = &alike[0].field;
            check_field(field, catalog)?;
            let each =
                alike.iter().map(|it| as_indexed(it, catalog)).collect::<Result<Vec<_>>>()?;
            let mut answer = IndexAnswer::any(each);
            let length = encoded_length(&answer.finds)
                + answer.doubtful.as_deref().map_or(0, encoded_length);
            // Only the index knows the targets that are hidden from the user.
            if length > LONGEST_LIST && alike[0].kind != FieldKind::Reference {
                answer = unindexed(field, catalog);
            }
            let answer = answer.without_links(field);
            answers.push(if is_negation(&alike[0]) { answer.negated() } else { answer });
        }
        let IndexAnswer { finds, doubtful } = IndexAnswer::any(answers);
        self.require(&finds);
        self.doubts.extend(doubtful.map(|clause| Doubt { clause, any_of: conditions.to_vec() }));
        Ok(())
    }
}

fn is_negation(condition: &Condition) -> bool {
    matches!(condition.op, Comparison::Ne | Comparison::IsEmpty)
}

/// Refuses a field that is secret, or a name that is more than a name.
pub fn check_field(name: &str, catalog: &Catalog) -> Result<()> {
    let definitions = catalog.schema.find_field(name).unwrap_or_default();
    if !is_readable(name) || definitions.iter().any(|field| field.kind == FieldKind::Password) {
        return Err(Error::unsupported(format!(
            "{name:.100} cannot be searched or sorted by. Use another field."
        )));
    }
    Ok(())
}

/// Every item that may have the field must be checked.
fn unindexed(field: &str, catalog: &Catalog) -> IndexAnswer {
    let types = catalog.custom_field_types(field);
    IndexAnswer::all_doubtful(types.map_or(EVERYTHING.to_owned(), cql::of_types))
}

fn not_empty(field: &str, kind: FieldKind) -> IndexAnswer {
    IndexAnswer::exact(match kind {
        // The index keeps the ids of targets that are gone or hidden, which read as nothing.
        FieldKind::Reference => return IndexAnswer::all_doubtful(format!("{field}:>0")),
        FieldKind::DateTime => format!("{field}:>{}", moment(FIRST_SECOND)),
        FieldKind::Boolean => format!("{field}:true"),
        FieldKind::Number if field == "Size" => "Size:>0".to_owned(),
        FieldKind::Integer | FieldKind::Number => format!("({field}:<0 {field}:>0)"),
        _ => term(field, "?*"),
    })
}

fn as_indexed(condition: &Condition, catalog: &Catalog) -> Result<IndexAnswer> {
    let Condition { field, kind, op, value } = condition;
    if catalog.is_indexed(field) == Some(false)
        || matches!(
            kind,
            FieldKind::LongText | FieldKind::RichText | FieldKind::Image | FieldKind::Other
        )
    {
        return Ok(unindexed(field, catalog));
    }
    if op.is_about_emptiness() {
        return Ok(not_empty(field, *kind));
    }
    let op = if *op == Comparison::Ne { Comparison::Eq } else { *op };
    Ok(match value {
        Value::Text(text) => match op {
            Comparison::Contains => text_match(field, "*", text, "*"),
            Comparison::StartsWith => text_match(field, "", text, "*"),
            _ => text_match(field, "", text, ""),
        },
        Value::Integer(integer) if i32::try_from(*integer).is_ok() => {
            IndexAnswer::exact(comparison(field, op, &integer.to_string()))
        }
        // Every stored integer lies on the same side of this one as 0 does.
        Value::Integer(_) => IndexAnswer::exact(match holds_for_zero(condition, op) {
            true => comparison(field, Comparison::Gte, &i32::MIN.to_string()),
            false => NOTHING.to_owned(),
        }),
        Value::Number(number) if field == "Size" => size(condition, op, *number),
        Value::Number(number) => IndexAnswer::exact(comparison(field, op, &number.to_string())),
        Value::Boolean(flag) => IndexAnswer::exact(format!("{field}:{flag}")),
        Value::Date(date) => date_match(field, op, *date, catalog.index_precision(field))?,
        Value::Choices(choices) if choices.len() == 1 => choice(field, &choices[0], catalog),
        Value::Links(links) if links.len() == 1 => {
            IndexAnswer::exact(format!("{field}:{}", links[0].id))
        }
        _ => return Err(Error::invalid(format!("The condition on {field} needs one value."))),
    })
}

fn holds_for_zero(condition: &Condition, op: Comparison) -> bool {
    Condition { op, ..condition.clone() }.holds_for(&condition.kind.blank())
}

fn comparison(field: &str, op: Comparison, value: &str) -> String {
    let sign = match op {
        Comparison::Lt => "<",
        Comparison::Lte => "<=",
        Comparison::Gt => ">",
        Comparison::Gte => ">=",
        _ => "",
    };
    format!("{field}:{sign}{}", quote(value))
}

/// A file without bytes is indexed with the size -1, and must be found as if it had 0.
fn size(condition: &Condition, op: Comparison, number: f64) -> IndexAnswer {
    let compared = comparison("Size", op, &number.to_string());
    let empty_files = format!("(+TypeIs:File +{})", term("Size", "-1"));
    IndexAnswer::exact(match holds_for_zero(condition, op) {
        true => any([compared, empty_files]),
        false => format!("(+{compared} -{empty_files})"),
    })
}

/// What sensenet would not take literally is searched for as "any one character": a wildcard, the
/// slash that starts a regular expression, and the start of one of its own markers.
fn text_match(field: &str, before: &str, text: &str, after: &str) -> IndexAnswer {
    let is_special = |at: usize, character: char| {
        let starts_syntax = before.is_empty()
            && at == 0
            && (text.starts_with("$##$") || (after.is_empty() && is_regex(text)));
        starts_syntax || character.is_control() || "*?".contains(character)
    };
    let mut is_exact = true;
    let mut pattern = before.to_owned();
    for (at, character) in text.char_indices() {
        let is_special = is_special(at, character);
        is_exact &= !is_special;
        pattern.push(if is_special { '?' } else { character });
    }
    let finds = term(field, &(pattern + after));
    if is_exact { IndexAnswer::exact(finds) } else { IndexAnswer::all_doubtful(finds) }
}

pub fn is_regex(text: &str) -> bool {
    text.len() > 1 && text.starts_with('/') && text.ends_with('/')
}

/// An option is indexed as `$value`. Of free text, the index keeps only a part.
fn choice(field: &str, value: &str, catalog: &Catalog) -> IndexAnswer {
    let listed = text_match(field, "$", value, "");
    let definitions = catalog.schema.find_field(field).unwrap_or_default();
    let may_be_free = definitions.iter().any(|definition| {
        definition.allows_other && !definition.options.iter().any(|option| option.value == value)
    });
    if !may_be_free {
        return listed;
    }
    let free = any([term(field, "~other"), text_match(field, "", value, "").finds]);
    IndexAnswer {
        finds: any([listed.finds, free.clone()]),
        doubtful: Some(any(listed.doubtful.into_iter().chain([free]))),
    }
}

/// The stretch of time that the index cannot tell from a date.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Bucket {
    start: i64,
    end: i64,
}

impl Bucket {
    pub fn of(date: Timestamp, precision: SignedDuration) -> Self {
        let unit = i128::from(precision.as_secs());
        let start = (date.as_nanosecond().div_euclid(unit * 1_000_000_000) * unit) as i64;
        Self { start, end: start + precision.as_secs() }
    }

    pub fn clause(self, field: &str) -> String {
        format!("{field}:[{} TO {}}}", moment(self.start), moment(self.end))
    }
}

/// With an offset, sensenet would shift the date into its own time zone.
fn moment(second: i64) -> String {
    match Timestamp::from_second(second) {
        Ok(moment) => quote(&moment.strftime("%Y-%m-%d %H:%M:%S").to_string()),
        Err(_) => quote("9999-12-31 23:59:59.9999999"),
    }
}

fn date_match(
    field: &str,
    op: Comparison,
    date: Timestamp,
    precision: SignedDuration,
) -> Result<IndexAnswer> {
    let bucket = Bucket::of(date, precision);
    if bucket.start <= FIRST_SECOND {
        return Err(Error::invalid(format!("Compare {field} with a date after the year 1.")));
    }
    let is_on_boundary = date.as_nanosecond() == i128::from(bucket.start) * 1_000_000_000;
    // An unset date is indexed as the first moment, which no comparison may find.
    let before = |end| format!("{field}:{{{} TO {}}}", moment(FIRST_SECOND), moment(end));
    let from_start = format!("{field}:>={}", moment(bucket.start));
    let doubtful = Some(bucket.clause(field));
    Ok(match op {
        Comparison::SameDay => {
            IndexAnswer::exact(Bucket::of(date, SignedDuration::from_hours(24)).clause(field))
        }
        Comparison::Lt if is_on_boundary => IndexAnswer::exact(before(bucket.start)),
        Comparison::Gte if is_on_boundary => IndexAnswer::exact(from_start),
        Comparison::Lt | Comparison::Lte => IndexAnswer { finds: before(bucket.end), doubtful },
        Comparison::Gt | Comparison::Gte => IndexAnswer { finds: from_start, doubtful },
        _ => IndexAnswer::all_doubtful(bucket.clause(field)),
    })
}

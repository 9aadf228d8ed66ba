//! A user's own Content Query. sensenet confines a query by pasting text around it, so no text of
//! the user's is passed on: the query is split into tokens and written anew, each value quoted.

use std::{iter::Peekable, str::Chars, sync::LazyLock};

use regex::Regex;

use super::{cql::quote, query::is_regex};
use crate::{Error, Result};

/// sensenet's parser recurses, and its process does not survive a stack overflow.
const DEEPEST_NESTING: usize = 20;

const WORD_ENDS: &str = "\":+-&|!(){}[]^~";

/// A date or the user's id. With a dot, a template would follow references to other items.
static SAFE_TEMPLATE: LazyLock<Regex> = LazyLock::new(|| {
    let dates = "today|yesterday|tomorrow|current(time|date|day|week|month|year)\
                 |(next|previous)(workday|week|month|year)";
    Regex::new(&format!("(?i-u)^@@(currentuser|({dates})([+-][0-9]{{1,6}}[a-z]*)?)@@$"))
        .expect("the pattern is valid")
});

#[derive(Debug, Default, PartialEq)]
pub struct RawQuery {
    /// In brackets, and absent if there were only keywords.
    pub clause: Option<String>,
    pub fields: Vec<String>,
    /// Whether a value may be searched for in the full text, since no field stands right before it.
    pub has_bare_value: bool,
    /// Field names, each with whether it is descending.
    pub sorts: Vec<(String, bool)>,
    pub keywords: Vec<&'static str>,
}

pub fn parse(text: &str) -> Result<RawQuery> {
    let mut reader = Reader {
        rest: text.chars().peekable(),
        tokens: Vec::new(),
        open: Vec::new(),
        query: RawQuery::default(),
    };
    while let Some(first) = reader.rest.find(|character| !character.is_whitespace()) {
        reader.token(first)?;
    }
    if !reader.open.is_empty() {
        return refuse("has a bracket that is not closed");
    }
    let Reader { tokens, mut query, .. } = reader;
    query.clause = (!tokens.is_empty()).then(|| format!("( {} )", tokens.join(" ")));
    Ok(query)
}

fn refuse<T>(why: &str) -> Result<T> {
    Err(Error::invalid(format!("The query {why}.")))
}

struct Reader<'a> {
    rest: Peekable<Chars<'a>>,
    tokens: Vec<String>,
    /// The brackets that are not closed yet.
    open: Vec<char>,
    query: RawQuery,
}

impl Reader<'_> {
    fn token(&mut self, first: char) -> Result<()> {
        let token = match first {
            '(' | '[' | '{' => self.open_bracket(first)?,
            ')' | ']' | '}' => self.close_bracket(first)?,
            '+' | '-' | '!' | '^' | '~' => first.to_string(),
            '&' | '|' if self.take(first) => [first, first].iter().collect(),
            '<' if self.take('>') => "<>".to_owned(),
            '<' | '>' if self.take('=') => format!("{first}="),
            '<' | '>' => first.to_string(),
            '&' | '|' | ':' | ',' => {
                return refuse(&format!("has a stray {first}. Put values that hold one in quotes"));
            }
            '/' if matches!(self.rest.peek(), Some('/' | '*')) => {
                return refuse("has a comment. Leave it out");
            }
            '.' => return self.keyword(),
            '"' | '\'' => value(&self.quoted(first)?)?,
            '@' if self.take('@') => value(&self.template())?,
            _ => self.word(first)?,
        };
        let is_value =
            token.starts_with(|first: char| first.is_ascii_digit() || "\"@".contains(first));
        let field = self.tokens.iter().rfind(|earlier| !earlier.starts_with(['<', '>']));
        self.query.has_bare_value |= is_value && !field.is_some_and(|field| field.ends_with(':'));
        self.tokens.push(token);
        Ok(())
    }

    fn take(&mut self, expected: char) -> bool {
        self.rest.next_if_eq(&expected).is_some()
    }

    fn take_while(&mut self, fits: impl Fn(char) -> bool) -> String {
        std::iter::from_fn(|| self.rest.next_if(|next| fits(*next))).collect()
    }

    fn open_bracket(&mut self, bracket: char) -> Result<String> {
        if self.open.last().is_some_and(|outer| *outer != '(') {
            return refuse(
                "has a subquery, which would search outside your roots. Run it first, and use \
                 the ids that it finds",
            );
        }
        if self.open.len() == DEEPEST_NESTING {
            return refuse(&format!("nests brackets more than {DEEPEST_NESTING} deep"));
        }
        self.open.push(bracket);
        Ok(bracket.to_string())
    }

    fn close_bracket(&mut self, bracket: char) -> Result<String> {
        // A range may open with one kind and close with the other.
        if self.open.pop().is_none_or(|open| (open == '(') != (bracket == ')')) {
            return refuse(&format!("has a {bracket} that closes nothing"));
        }
        if self.tokens.last().is_some_and(|last| last == "(") {
            return refuse("has brackets with nothing in them");
        }
        Ok(bracket.to_string())
    }

    fn quoted(&mut self, delimiter: char) -> Result<String> {
        let mut text = String::new();
        while let Some(character) = self.rest.next() {
            match character {
                '\\' => text.extend(self.rest.next()),
                _ if character == delimiter => return Ok(text),
                _ => text.push(character),
            }
        }
        refuse("has a quote that is not closed")
    }

    fn template(&mut self) -> String {
        let name = self.take_while(|next| next != '@' && !next.is_whitespace());
        format!("@@{name}{}", self.take_while(|next| next == '@'))
    }

    fn word(&mut self, first: char) -> Result<String> {
        let mut word = String::new();
        let mut next = Some(first);
        while let Some(character) = next {
            word.extend(if character == '\\' { self.rest.next() } else { Some(character) });
            next = self.rest.next_if(|next| !next.is_whitespace() && !WORD_ENDS.contains(*next));
        }
        if self.take(':') {
            return self.field(word);
        }
        let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|b| b.is_ascii_digit());
        if matches!(&*word, "AND" | "OR" | "NOT" | "TO") || word.splitn(2, '.').all(is_digits) {
            return Ok(word);
        }
        value(&word)
    }

    fn field(&mut self, name: String) -> Result<String> {
        // A dot, as in the name of an aspect's field, could start a keyword.
        let is_plain = |character: char| character.is_alphanumeric() || "_#".contains(character);
        if !name.chars().all(is_plain) || name.starts_with(char::is_numeric) || name.is_empty() {
            return refuse(&format!(
                "has a colon after {name:.40}, which is no field name. Put dates and other values \
                 that hold a colon in quotes"
            ));
        }
        let token = format!("{name}:");
        self.query.fields.push(name);
        Ok(token)
    }

    fn keyword(&mut self) -> Result<()> {
        let name = self.take_while(char::is_alphabetic);
        let mut argument = String::new();
        if self.take(':') {
            self.take_while(char::is_whitespace);
            argument = self.take_while(|next| next.is_alphanumeric() || "_#".contains(next));
        }
        match (&*name, &*argument) {
            ("SORT" | "REVERSESORT", field) if !field.is_empty() => {
                self.query.sorts.push((field.to_owned(), name == "REVERSESORT"));
            }
            ("AUTOFILTERS", "ON") => self.query.keywords.push(".AUTOFILTERS:ON"),
            ("LIFESPAN", "ON") => self.query.keywords.push(".LIFESPAN:ON"),
            ("AUTOFILTERS" | "LIFESPAN", "OFF") | ("COUNTONLY" | "QUICK", "") => {}
            ("TOP" | "SKIP", _) => {
                return refuse(&format!("has .{name}. Use the arguments limit and cursor instead"));
            }
            _ => {
                return refuse(&format!(
                    "has the keyword .{name:.40} in a form that is not taken. Those that are: \
                     .SORT:Field, .REVERSESORT:Field, .AUTOFILTERS:ON and .LIFESPAN:ON"
                ));
            }
        }
        Ok(())
    }
}

fn value(text: &str) -> Result<String> {
    if text.contains("@@") {
        if SAFE_TEMPLATE.is_match(text) {
            return Ok(text.to_owned());
        }
        return refuse(
            "has a template that is not taken. Use @@CurrentUser@@, or a date such as @@Today@@ \
             or @@CurrentTime-2hours@@",
        );
    }
    // It would run over the values of every item, inside the roots or not.
    if is_regex(text) {
        return refuse("has a value between slashes, a regular expression. Use * and ? instead");
    }
    if text.contains("$##$") || text.contains(char::is_control) {
        return refuse("has a control character, or one of sensenet's own markers, in a value");
    }
    Ok(quote(text))
}

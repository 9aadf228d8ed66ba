//! The test that a hit must pass.

use formats::text::{Matcher, Syntax};

use crate::{
    Error, FieldKind, Id, Item, Query, RepoPath, Result, Value,
    field::{DISPLAY_NAME, NAME},
    wordpress::site::{Route, Site},
};

pub struct Filter<'a> {
    pub query: &'a Query,
    /// Only the items directly in this one.
    pub parent: Option<(Id, RepoPath)>,
    /// Only these, in id order.
    pub among: Option<&'a [Id]>,
    words: Vec<Matcher>,
}

impl<'a> Filter<'a> {
    pub fn new(query: &'a Query) -> Result<Self> {
        if query.raw.is_some() {
            return Err(Error::unsupported(
                "WordPress has no query language. Use text, type, under, state and where.",
            ));
        }
        let word = |word: &String| {
            Matcher::new(word, true, true).map_err(|why| Error::invalid(why.to_string()))
        };
        let words = query.words.iter().map(word).collect::<Result<_>>()?;
        Ok(Self { query, parent: None, among: None, words })
    }

    /// The fields of `route` that the test reads.
    pub fn fields(&self, route: &Route) -> Vec<String> {
        let texts =
            route.fields.iter().filter(|it| !self.words.is_empty() && it.def.kind.is_text());
        let compared = self.query.all_conditions().map(|condition| &condition.field);
        texts.map(|field| &field.def.name).chain(compared).cloned().collect()
    }

    pub fn takes_type(&self, site: &Site, type_name: &str) -> bool {
        let content_type = site.schema.get_or_base(type_name);
        self.query.type_name.as_ref().is_none_or(|wanted| content_type.is_a(wanted))
    }

    pub fn passes(&self, site: &Site, item: &Item) -> bool {
        let Self { query, parent, among, words } = self;
        item.path.is_within_any(&query.within)
            && !item.path.is_in_trash()
            && parent.as_ref().is_none_or(|(_, path)| item.path.parent().as_ref() == Some(path))
            && among.is_none_or(|ids| ids.binary_search(&item.id).is_ok())
            && self.takes_type(site, &item.type_name)
            && query.state.is_none_or(|state| state == item.state)
            && query.holds(|condition| Ok(item.field(&condition.field).clone())) == Ok(true)
            && words.iter().all(|word| has_word(site, item, word))
    }

    /// How many of the words the title lacks, which ranks a hit.
    pub fn words_not_in_title(&self, item: &Item) -> usize {
        let title = item.field(DISPLAY_NAME).as_text();
        self.words.iter().filter(|word| word.find(title, Syntax::Plain).next().is_none()).count()
    }
}

fn has_word(site: &Site, item: &Item, word: &Matcher) -> bool {
    let content_type = site.schema.get_or_base(&item.type_name);
    item.fields.iter().any(|(name, value)| {
        let (Value::Text(text), Some(field)) = (value, content_type.field(name)) else {
            return false;
        };
        let is_html = field.kind != FieldKind::ShortText || name == DISPLAY_NAME;
        let syntax = if is_html { Syntax::Html { in_markup: false } } else { Syntax::Plain };
        (field.is_content() || name == NAME) && word.find(text, syntax).next().is_some()
    })
}

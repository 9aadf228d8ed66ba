//! XML by local names, since the strict and the usual form of a format differ only in namespaces.

pub use roxmltree::Node;
use roxmltree::{Document, ParsingOptions};

use super::problems;
use crate::Result;

pub fn parse(text: &str) -> Result<Document<'_>> {
    // Early OpenDocument files name a DTD, which is never fetched.
    let options = ParsingOptions { allow_dtd: !text.contains("<!ENTITY"), ..Default::default() };
    Document::parse_with_options(text, options).map_err(problems::broken)
}

pub trait Element<'a>: Sized {
    fn name(self) -> &'a str;
    fn value(self, attribute: &str) -> Option<&'a str>;
    /// The id of a relationship, which some elements have beside an attribute of the same name.
    fn link_id(self, attribute: &str) -> Option<&'a str>;
    /// The first element down that path of names.
    fn at(self, path: &[&str]) -> Option<Self>;
    /// The elements of that name at any depth.
    fn all(self, name: &str) -> Vec<Self>;
    /// The text of the elements of that name at any depth.
    fn text_of(self, name: &str) -> String;

    fn number(self, attribute: &str) -> Option<usize> {
        self.value(attribute)?.parse().ok()
    }
}

impl<'a> Element<'a> for Node<'a, 'a> {
    fn name(self) -> &'a str {
        self.tag_name().name()
    }

    fn value(self, attribute: &str) -> Option<&'a str> {
        self.attributes().find(|it| it.name() == attribute).map(|it| it.value())
    }

    fn link_id(self, attribute: &str) -> Option<&'a str> {
        let found = self.attributes().find(|it| it.name() == attribute && it.namespace().is_some());
        found.map(|it| it.value())
    }

    fn at(self, path: &[&str]) -> Option<Self> {
        path.iter().try_fold(self, |node, name| node.children().find(|it| it.name() == *name))
    }

    fn all(self, name: &str) -> Vec<Self> {
        self.descendants().filter(|it| it.name() == name).collect()
    }

    fn text_of(self, name: &str) -> String {
        self.all(name).iter().filter_map(Node::text).collect()
    }
}

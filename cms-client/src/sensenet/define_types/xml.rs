//! Edits a content type definition (CTD) in place, so that all else in it stays as it was written.

use html_escape::encode_double_quoted_attribute as escaped;
use roxmltree::{Document, Node};

use crate::{Error, Result};

/// The order in which sensenet's schema wants the children of a type or a field. Others come last.
const ORDER: [&str; 15] = [
    "DisplayName",
    "Description",
    "Icon",
    "Preview",
    "Extension",
    "AllowIncrementalNaming",
    "AppInfo",
    "Bind",
    "Indexing",
    "AllowedChildTypes",
    "Categories",
    "SystemType",
    "AllowIndexing",
    "Fields",
    "Configuration",
];

#[derive(Clone, PartialEq)]
pub struct Ctd(pub String);

/// The way from the top to an element. The step below `Fields` is a field's name.
type Way<'a> = [&'a str];

/// An element with a text in it.
pub fn element(name: &str, text: &str) -> String {
    format!("<{name}>{}</{name}>", escaped(text))
}

pub fn option(value: &str, text: &str) -> String {
    format!("<Option value=\"{}\">{}</Option>", escaped(value), escaped(text))
}

impl Ctd {
    pub fn new(name: &str, parent: &str, handler: &str) -> Self {
        Self(format!(
            "<ContentType name=\"{name}\" parentType=\"{parent}\" handler=\"{}\" \
             xmlns=\"http://schemas.sensenet.com/SenseNet/ContentRepository/ContentTypeDefinition\">\n\
             </ContentType>",
            escaped(handler)
        ))
    }

    /// The text of an element, if that is there.
    pub fn text(&self, way: &Way) -> Result<Option<String>> {
        let document = self.parsed()?;
        Ok(find(&document, way).map(|node| node.text().unwrap_or_default().to_owned()))
    }

    /// Puts `xml` in place of the element at `way`, or adds it there. An empty one removes it.
    pub fn set(&mut self, way: &Way, xml: &str) -> Result<()> {
        let (name, above) = way.split_last().ok_or_else(unreadable)?;
        let document = self.parsed()?;
        let (range, text) = match (find(&document, way), find(&document, above)) {
            (Some(old), _) => (old.range(), xml.to_owned()),
            _ if xml.is_empty() => return Ok(()),
            (None, None) => {
                let parent = above.last().ok_or_else(unreadable)?;
                self.set(above, &format!("<{parent}/>"))?;
                return self.set(way, xml);
            }
            (None, Some(parent)) => {
                let (source, indent) = (&self.0[parent.range()], "  ".repeat(above.len()));
                let rank =
                    |name: &str| ORDER.iter().position(|it| *it == name).unwrap_or(usize::MAX);
                let mut elements = parent.children().filter(Node::is_element);
                let is_ordered = above.is_empty() || above.len() == 2;
                match elements.find(|it| is_ordered && rank(it.tag_name().name()) > rank(name)) {
                    Some(next) => {
                        (next.range().start..next.range().start, format!("{xml}\n  {indent}"))
                    }
                    None if source.ends_with("/>") => {
                        let (end, tag) = (parent.range().end, parent.tag_name().name());
                        (end - 2..end, format!(">\n  {indent}{xml}\n{indent}</{tag}>"))
                    }
                    None => {
                        let end =
                            parent.range().start + source.rfind("</").ok_or_else(unreadable)?;
                        (end..end, format!("  {xml}\n{indent}"))
                    }
                }
            }
        };
        self.0.replace_range(range, &text);
        Ok(())
    }

    fn parsed(&self) -> Result<Document<'_>> {
        Document::parse(&self.0).map_err(|_| unreadable())
    }
}

fn find<'a>(document: &'a Document, way: &Way) -> Option<Node<'a, 'a>> {
    way.iter().try_fold(document.root_element(), |node, step| {
        node.children().find(|child| match node.tag_name().name() {
            "Fields" => child.attribute("name") == Some(step),
            _ => child.tag_name().name() == *step,
        })
    })
}

fn unreadable() -> Error {
    Error::invalid("A type's definition is not well-formed XML, or a text has a control character.")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_keeps_the_rest_and_the_order_of_the_schema() {
        let mut ctd =
            Ctd(r#"<T><!-- mine --><Icon>x</Icon><Fields><Field name="A"/></Fields></T>"#.into());
        ctd.set(&["DisplayName"], &element("DisplayName", "a<b")).unwrap();
        ctd.set(&["AllowedChildTypes"], &element("AllowedChildTypes", "B")).unwrap();
        ctd.set(&["Fields", "A", "Configuration", "Regex"], &element("Regex", "&")).unwrap();
        ctd.set(&["Fields", "A", "Description"], "").unwrap();
        assert_eq!(ctd.text(&["DisplayName"]).unwrap().unwrap(), "a<b");
        assert_eq!(
            ctd.0.split_whitespace().collect::<String>(),
            "<T><!--mine--><DisplayName>a&lt;b</DisplayName><Icon>x</Icon>\
             <AllowedChildTypes>B</AllowedChildTypes><Fields><Fieldname=\"A\"><Configuration>\
             <Regex>&amp;</Regex></Configuration></Field></Fields></T>"
        );
    }
}

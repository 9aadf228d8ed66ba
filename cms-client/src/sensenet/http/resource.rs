//! URLs. Whatever goes into one is checked or encoded here.

use std::fmt::{Display, Write};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::{Error, Id, Locator, RepoPath, Result, Version};

/// Kestrel takes request lines of up to 8,192 bytes.
pub const LONGEST_URL: usize = 8000;

const IN_SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
const IN_VALUE: &AsciiSet = &IN_SEGMENT.remove(b',').remove(b'/').remove(b':').remove(b'*');

pub fn encode(text: &str) -> impl Display {
    utf8_percent_encode(text, IN_VALUE)
}

pub fn encoded_length(text: &str) -> usize {
    utf8_percent_encode(text, IN_VALUE).map(str::len).sum()
}

/// Room for one item with a few fields of the greatest size.
const LARGEST_REPLY: usize = 48 << 20;

/// What a request is addressed to.
#[derive(Clone)]
pub struct Resource {
    path: String,
    /// Each option begins with `&`.
    options: String,
    /// The item that a 404 is about.
    pub subject: Locator,
    /// The most bytes that are read of a reply.
    pub reply_limit: usize,
    /// How many times the usual time-out a write may take.
    pub time_factor: u32,
}

impl Resource {
    /// Always the form that names one item: on the form for a list, a write hits the container.
    pub fn item(item: &Locator) -> Result<Self> {
        match item {
            Locator::Id(id) => Ok(Self::id(*id)),
            Locator::Path(path) => Self::at(path),
        }
    }

    pub fn id(id: Id) -> Self {
        Self::new(format!("odata.svc/content({id})"), id.into())
    }

    pub fn root() -> Self {
        Self::new("odata.svc/('Root')".to_owned(), RepoPath::root().into())
    }

    pub fn at(path: &RepoPath) -> Result<Self> {
        // sensenet resolves these even when they are encoded.
        let leads_elsewhere = |segment: &str| {
            matches!(segment, "" | "." | "..")
                || segment.starts_with('$')
                || segment.contains(['\'', '\\', '%'])
        };
        let segments = path.as_str().split('/').skip(1);
        if segments.clone().any(leads_elsewhere) {
            return Err(Error::no_item(path));
        }
        let Some(parent) = path.parent() else { return Ok(Self::root()) };
        let mut url = "odata.svc".to_owned();
        for segment in parent.as_str().split('/').skip(1) {
            url.push('/');
            url.extend(utf8_percent_encode(segment, IN_SEGMENT));
        }
        let _ = write!(url, "('{}')", utf8_percent_encode(path.name(), IN_SEGMENT));
        Ok(Self::new(url, path.into()))
    }

    /// The hits of a Content Query over the whole repository, system content included.
    pub fn query(text: &str) -> Self {
        Self::new("odata.svc/Root".to_owned(), RepoPath::root().into())
            .with("enableautofilters", false)
            .with("query", text)
    }

    /// The bytes of a binary field.
    pub fn binary(id: Id, field: &str) -> Self {
        Self::new("binaryhandler.ashx".to_owned(), id.into())
            .with("nodeid", id)
            .with("propertyname", field)
    }

    fn new(path: String, subject: Locator) -> Self {
        Self { path, options: String::new(), subject, reply_limit: LARGEST_REPLY, time_factor: 1 }
    }

    /// A field or an operation of this item.
    pub fn member(mut self, name: &'static str) -> Self {
        self.path.push('/');
        self.path.push_str(name);
        self
    }

    pub fn with(mut self, option: &'static str, value: impl Display) -> Self {
        let _ = write!(self.options, "&{option}={}", encode(&value.to_string()));
        self
    }

    /// Adds options that are encoded already.
    pub fn with_encoded(mut self, options: &str) -> Self {
        self.options.reserve(1 + options.len());
        self.options.extend(["&", options]);
        self
    }

    pub fn select(self, fields: &str) -> Self {
        self.with("$select", fields)
    }

    pub fn version(self, version: Option<Version>) -> Self {
        match version {
            Some(version) => self.with("version", format_args!("V{version}")),
            None => self,
        }
    }

    /// The URL, relative to the base.
    pub fn target(&self) -> Result<String> {
        if self.path.len() + self.options.len() > LONGEST_URL {
            return Err(url_too_long());
        }
        Ok([&self.path, "?metadata=no", &self.options].concat())
    }
}

pub fn url_too_long() -> Error {
    Error::too_large(
        "The request is longer than sensenet takes. Use fewer or shorter words, conditions and \
         field names.",
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn url(path: &str) -> Result<String> {
        Resource::at(&RepoPath::stored(path))?.target()
    }

    #[test]
    fn a_path_names_one_item_in_encoded_segments() {
        assert_eq!(url("/Root").unwrap(), "odata.svc/('Root')?metadata=no");
        assert_eq!(
            url("/Root/É f/a(1).txt").unwrap(),
            "odata.svc/Root/%C3%89%20f('a%281%29.txt')?metadata=no"
        );
    }

    #[test]
    fn segments_that_sensenet_would_resolve_are_never_sent() {
        for path in
            ["/Root/a/../b", "/Root/%2E%2E/b", "/Root/a')/Delete", "/Root//a", "/Root/$count"]
        {
            assert!(url(path).is_err(), "{path}");
        }
    }
}

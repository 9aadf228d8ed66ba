//! A file's text, whatever its format. All that reads, finds, compares or indexes goes by this.

use std::io::Read;

use crate::{
    Error, ErrorKind, Result,
    document::{self, Extracted},
    isolation,
    text::{self, Encoding, Syntax},
};

/// How much of a file's start tells its [`Kind`].
pub const HEAD_BYTES: u64 = 8192;
/// The largest text file that is decoded whole.
pub const MAX_TEXT_BYTES: u64 = 32 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Text,
    /// It may still turn out to be another file in the same container, such as a zip archive.
    Document,
    Other,
}

impl Kind {
    pub fn of(head: &[u8]) -> Self {
        let head = &head[..head.len().min(HEAD_BYTES as usize)];
        if document::is_document(head) {
            Self::Document
        } else if text::is_binary(head) {
            Self::Other
        } else {
            Self::Text
        }
    }

    /// Refuses a file of this kind and size whose text is not read.
    pub fn check(self, size: u64) -> Result<()> {
        let (most, limit) = match self {
            Self::Text => (MAX_TEXT_BYTES, "a text file is read whole"),
            Self::Document => (isolation::limits().file_bytes, "limits.document_bytes allows"),
            Self::Other => {
                return Err(Error::new(ErrorKind::Binary, "The file is not text or a document."));
            }
        };
        if size > most {
            return Err(Error::too_large(format!(
                "The file is too large: it has {size} bytes, and {limit} up to {most}."
            )));
        }
        Ok(())
    }
}

#[derive(Debug)]
pub struct FileText {
    pub text: String,
    /// `None` for a text that was extracted from a document.
    pub encoding: Option<Encoding>,
    /// What part of a document could not be read, as a sentence.
    pub unread: Option<String>,
}

impl From<Extracted> for FileText {
    fn from(Extracted { text, unread }: Extracted) -> Self {
        Self { text, encoding: None, unread }
    }
}

impl FileText {
    /// It blocks until the file is read. `encoding` is as for [`text::decode`].
    pub fn read(mut bytes: impl Read, kind: Kind, encoding: Option<&str>) -> Result<Self> {
        if kind == Kind::Document {
            return isolation::extract(bytes).map(Self::from);
        }
        let mut all = Vec::new();
        bytes.read_to_end(&mut all).map_err(Error::interrupted)?;
        let decoded = text::decode(&all, encoding)?;
        Ok(Self { text: decoded.text.into_owned(), encoding: Some(decoded.encoding), unread: None })
    }

    pub fn is_extracted(&self) -> bool {
        self.encoding.is_none()
    }

    /// How a phrase is matched in it, if the file has this name.
    pub fn syntax(&self, name: &str) -> Syntax {
        match self.encoding {
            None => Syntax::Prose,
            Some(_) if text::is_html_name(name) || text::is_xml_name(name) => {
                Syntax::Html { in_markup: true }
            }
            Some(_) => Syntax::Plain,
        }
    }
}

//! The text of Word, Excel, PowerPoint, OpenDocument and PDF files, as Markdown.
//!
//! A file can be made to take any time, memory or stack, so call this in a process of its own.

mod drawing;
mod figures;
mod legacy;
mod markdown;
mod numbering;
mod open_document;
mod package;
mod pdf;
mod problems;
mod sheets;
mod slides;
#[cfg(test)]
mod tests;
mod word;
mod xml;

pub use markdown::Extracted;
use memchr::memmem;

use self::{markdown::Markdown, package::Package, xml::Element};
use crate::Result;

enum Container {
    Pdf,
    Zip,
    Ole,
    Rtf,
}

fn container(bytes: &[u8]) -> Option<Container> {
    match bytes {
        [b'P', b'K', 3, 4, ..] => Some(Container::Zip),
        [0xd0, 0xcf, 0x11, 0xe0, 0xa1, 0xb1, 0x1a, 0xe1, ..] => Some(Container::Ole),
        _ if bytes.starts_with(b"{\\rtf") => Some(Container::Rtf),
        _ => is_pdf(bytes).then_some(Container::Pdf),
    }
}

/// Something may stand before a PDF's signature, but a text that only speaks of it is no PDF.
fn is_pdf(bytes: &[u8]) -> bool {
    let head = &bytes[..bytes.len().min(8192)];
    memmem::find(head, b"%PDF-").is_some_and(|start| {
        head[..start].iter().all(|it| it.is_ascii_whitespace() || b"\xef\xbb\xbf".contains(it))
            || start < 1024
                && str::from_utf8(head).is_err_and(|it| it.error_len().is_some())
                && memmem::find(&head[start..], b" 0 obj").is_some()
    })
}

/// Whether a file that starts with these bytes may be a document. 8 KB of them are enough.
pub fn is_document(head: &[u8]) -> bool {
    container(head).is_some()
}

/// Tells the format by the content. A longer text than `max_text_bytes` is an error.
pub fn extract(bytes: &[u8], max_text_bytes: usize) -> Result<Extracted> {
    let mut out = Markdown::new(max_text_bytes);
    match container(bytes).ok_or_else(problems::no_document)? {
        Container::Pdf => pdf::read(bytes, &mut out)?,
        Container::Zip => read_package(bytes, &mut out)?,
        Container::Ole => legacy::read(bytes, &mut out)?,
        Container::Rtf => {
            let unread = "The file is in Rich Text Format, and only its source was read, in which a \
                          phrase can be split or escaped.";
            let text = String::from_utf8_lossy(&bytes[..bytes.len().min(max_text_bytes)]);
            return Ok(Extracted { text: text.into_owned(), unread: Some(unread.to_owned()) });
        }
    }
    out.finish()
}

fn read_package(bytes: &[u8], out: &mut Markdown) -> Result<()> {
    let package = Package::open(bytes).map_err(|error| {
        // An archive that is cut short has lost its list of parts, but each still starts with its name.
        let names: [&[u8]; 4] = [b"[Content_Types].xml", b"_rels/", b"mimetype", b"content.xml"];
        let is_document = names.iter().any(|name| memmem::find(bytes, name).is_some());
        if is_document { error } else { problems::no_document() }
    })?;
    let media_type =
        if package.has("mimetype") { package.text("mimetype")? } else { String::new() };
    if media_type.contains("opendocument")
        || package.has("content.xml") && package.has("META-INF/manifest.xml")
    {
        return open_document::read(&package, out);
    }
    if media_type.contains("epub") {
        return Err(problems::not_read("an e-book (.epub)", ".pdf"));
    }
    if package.has("Index/Document.iwa") {
        return Err(problems::not_read("from Pages, Numbers or Keynote", ".pdf"));
    }
    let links = package.links("")?;
    let main = match links.iter().find(|link| link.kind == "officeDocument") {
        Some(main) => &main.target,
        None if links.iter().any(|it| matches!(&*it.kind, "document" | "fixedrepresentation")) => {
            return Err(problems::not_read("a Visio or XPS document", ".pdf"));
        }
        None => ["word/document.xml", "xl/workbook.xml", "ppt/presentation.xml"]
            .into_iter()
            .find(|name| package.has(name))
            .ok_or_else(problems::no_document)?,
    };
    if !package.has(main) {
        return Err(problems::broken(format!("{main} is missing")));
    }
    if main.ends_with(".bin") {
        return Err(problems::not_read("a binary Excel workbook (.xlsb)", ".xlsx"));
    }
    package.visit(main, out, &mut |part, out| match part.root.name() {
        "document" => word::read(part, out),
        "workbook" => sheets::read(bytes, part, out),
        "presentation" => slides::read(part, out),
        _ => Err(problems::no_document()),
    })
}

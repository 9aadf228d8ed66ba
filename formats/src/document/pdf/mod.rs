//! A PDF. hayro reads the file's objects; this follows its text, and says which pages have none.

mod annotations;
mod content;
mod encoding;
mod font;
mod layout;
mod order;
mod prose;
mod spans;
mod widths;

use hayro_syntax::{DecryptionError, LoadPdfError, Pdf, object::Dict};
use memchr::memmem;

use self::{annotations::Annotations, content::Fonts};
use super::{markdown::Markdown, problems};
use crate::{Error, ErrorKind, Result};

/// A page with less text than this beside a large picture is taken for a scan with a stamp.
const STAMP_BYTES: usize = 60;

pub fn read(bytes: &[u8], out: &mut Markdown) -> Result<()> {
    let is_cut = memmem::rfind(bytes, b"obj") > memmem::rfind(bytes, b"%%EOF");
    let pdf = Pdf::new(bytes.to_vec()).map_err(|error| match error {
        // A file whose list of objects needs repair is called invalid when it lacks only a password.
        LoadPdfError::Invalid if !is_cut && memmem::find(bytes, b"/Encrypt").is_some() => {
            problems::locked()
        }
        LoadPdfError::Decryption(DecryptionError::InvalidEncryption) | LoadPdfError::Invalid => {
            problems::broken("its pages cannot be found")
        }
        LoadPdfError::Decryption(_) => problems::locked(),
    })?;
    let (mut fonts, mut annotations) = (Fonts::default(), Annotations::default());
    let (mut pieces, mut text_bytes) = (Vec::new(), 0);
    let [mut pictures, mut stamped, mut unmapped, mut damaged] = [const { Vec::new() }; 4];
    for (page, number) in pdf.pages().iter().zip(1..) {
        let content = content::read(page, &mut fonts);
        let length: usize = content.spans.iter().map(|span| span.text.len()).sum();
        text_bytes += length;
        out.check_room(text_bytes)?;
        let (width, height) = page.base_dimensions();
        if content.is_damaged {
            damaged.push(number);
        } else if content.has_unmapped_words {
            unmapped.push(number);
        } else if length == 0 && content.has_pictures {
            pictures.push(number);
        } else if length < STAMP_BYTES && content.picture_area > width * height / 2.0 {
            stamped.push(number);
        }
        pieces.extend(layout::arrange(content.spans));
        annotations.read(page.raw(), number);
    }
    let catalog: Dict = pdf.xref().get(pdf.xref().root_id()).unwrap_or_default();
    let promised = catalog.get::<Dict>("Pages").and_then(|it| it.get::<usize>("Count"));
    let is_cut = is_cut || promised.is_some_and(|count| count > pdf.pages().len());
    if text_bytes == 0 && annotations.is_empty() {
        if is_cut || !damaged.is_empty() || pdf.pages().is_empty() {
            return Err(problems::broken("none of its pages can be read"));
        }
        if !unmapped.is_empty() {
            let message = "The document's fonts do not say which letters they draw, so its text \
                           is only pictures.";
            return Err(Error::new(ErrorKind::Scanned, message));
        }
    }
    prose::write(pieces, out)?;
    annotations.write(&catalog, out)?;
    out.has_pictures = !pictures.is_empty();
    out.unread.extend(sentence(&pictures, "is only a picture", "are only pictures"));
    out.unread.extend(sentence(&stamped, "is mostly a picture", "are mostly pictures"));
    let font = "text in a font that does not say which letters it draws";
    out.unread.extend(sentence(&unmapped, &format!("has {font}"), &format!("have {font}")));
    out.unread.extend(sentence(&damaged, "is damaged", "are damaged"));
    out.unread.extend(is_cut.then(|| "The file is cut short, so pages may be missing.".to_owned()));
    Ok(())
}

/// Such as "Pages 1, 3 and 5 to 9 are damaged."
fn sentence(pages: &[usize], of_one: &str, of_several: &str) -> Option<String> {
    let mut names = Vec::new();
    for run in pages.chunk_by(|one, next| one + 1 == *next) {
        match run {
            [first, _, .., last] => names.push(format!("{first} to {last}")),
            _ => names.extend(run.iter().map(usize::to_string)),
        }
    }
    if names.len() > 20 {
        names.splice(19.., ["others".to_owned()]);
    }
    let last = names.pop()?;
    Some(match (pages.len(), names.join(", ")) {
        (1, _) => format!("Page {last} {of_one}."),
        (_, first) if first.is_empty() => format!("Pages {last} {of_several}."),
        (_, first) => format!("Pages {first} and {last} {of_several}."),
    })
}

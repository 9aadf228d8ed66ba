//! From a file's bytes to its text, and back.

use std::borrow::Cow;

use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE};

use crate::{Error, ErrorKind, Result};

/// How much of a file's start tells text from binary data.
const SAMPLE_BYTES: usize = 8192;

#[derive(Debug)]
pub struct Decoded<'a> {
    /// Without the byte order mark.
    pub text: Cow<'a, str>,
    pub encoding: Encoding,
}

/// How a file stored its text.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Encoding {
    charset: &'static encoding_rs::Encoding,
    has_bom: bool,
    /// Some Asian encodings have two spellings of one character, and write only one of them.
    round_trips: bool,
}

/// Refuses a label that [`decode`] would refuse.
pub fn check_encoding(label: &str) -> Result<()> {
    charset(label).map(drop)
}

fn charset(label: &str) -> Result<&'static encoding_rs::Encoding> {
    encoding_rs::Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
        Error::invalid(format!(
            "\"{label:.40}\" is not a known encoding. Give `encoding` a name such as \
             windows-1252, iso-8859-2, shift_jis or utf-16le."
        ))
    })
}

/// Whether the bytes, or their first 8 KB, are something other than text.
pub fn is_binary(bytes: &[u8]) -> bool {
    encoding_rs::Encoding::for_bom(bytes).is_none() && has_controls(bytes) && !is_wide(bytes)
        || has_binary_signature(bytes)
}

/// These formats can begin with few control characters, as the plain top of a scanned page does.
fn has_binary_signature(bytes: &[u8]) -> bool {
    const STARTS: [&[u8]; 5] =
        [b"%PDF-", b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x89PNG", b"\xff\xd8\xff"];
    STARTS.iter().any(|start| bytes.starts_with(start))
        || matches!(bytes, [b'G', b'I', b'F', b'8', _, b'a', _, _, _, _, _, _, 0, ..])
        || bytes.starts_with(b"RIFF") && bytes.get(8..15) == Some(b"WEBPVP8")
}

/// Text in this encoding can pass for binary data.
pub fn is_utf_16(label: &str) -> bool {
    charset(label).is_ok_and(|named| [UTF_16LE, UTF_16BE].contains(&named))
}

/// The text of a file's start, for an index, and whether every character could be read.
pub fn decode_start(bytes: &[u8]) -> (Cow<'_, str>, bool) {
    let (text, _, has_errors) = UTF_8.decode(bytes);
    let is_unmarked_utf_16 = encoding_rs::Encoding::for_bom(bytes).is_none() && is_wide(bytes);
    (text, !has_errors && !is_unmarked_utf_16)
}

fn sample(bytes: &[u8]) -> &[u8] {
    &bytes[..bytes.len().min(SAMPLE_BYTES)]
}

/// A tenth of compressed data is control characters, and text has a stray one at most.
fn has_controls(bytes: &[u8]) -> bool {
    let controls = sample(bytes).iter().filter(|byte| matches!(byte, 0..=6 | 14..=25)).count();
    controls > 1 + sample(bytes).len() / 50
}

/// Whether nearly every second byte is a NUL, as in UTF-16 with no byte order mark.
fn is_wide(bytes: &[u8]) -> bool {
    let pairs = sample(bytes).chunks_exact(2);
    let is_letter = |pair: &&[u8]| matches!(pair, [0, 9..=126] | [9..=126, 0]);
    pairs.clone().filter(is_letter).count() * 10 > pairs.len() * 8
}

/// Reads by the byte order mark, else as UTF-8. `encoding` is for a file that neither fits, so one
/// label can serve a set of mixed files.
pub fn decode<'a>(bytes: &'a [u8], encoding: Option<&str>) -> Result<Decoded<'a>> {
    let named = encoding.map(charset).transpose()?;
    let read = |charset: &'static encoding_rs::Encoding, bom_length: usize| {
        let text =
            charset.decode_without_bom_handling_and_without_replacement(&bytes[bom_length..])?;
        let is_exact = charset.is_single_byte() || charset.output_encoding() == UTF_8;
        let round_trips = is_exact || charset.encode(&text).0 == bytes;
        Some(Decoded { text, encoding: Encoding { charset, has_bom: bom_length > 0, round_trips } })
    };
    if bytes.starts_with(b"\xFF\xFE\0\0") || bytes.starts_with(b"\0\0\xFE\xFF") {
        return Err(Error::invalid("The file's encoding is UTF-32. Save it as UTF-8."));
    }
    if let Some((charset, length)) = encoding_rs::Encoding::for_bom(bytes) {
        return read(charset, length).ok_or_else(|| {
            Error::invalid(format!(
                "The file is marked with the encoding {}, but is damaged or cut short.",
                charset.name()
            ))
        });
    }
    let utf_16 = named.filter(|named| [UTF_16LE, UTF_16BE].contains(named));
    let decoded = if has_controls(bytes) {
        let wide = utf_16.and_then(|charset| read(charset, 0));
        wide.filter(|wide| !has_controls(wide.text.as_bytes()))
    } else if is_binary(bytes) {
        None
    } else {
        read(UTF_8, 0).or_else(|| read(named?, 0))
    };
    decoded.ok_or_else(|| unreadable(bytes, named))
}

/// For a part of a file that turns out not to be UTF-8.
pub fn not_utf_8() -> Error {
    unreadable(&[], None)
}

fn unreadable(bytes: &[u8], named: Option<&'static encoding_rs::Encoding>) -> Error {
    if is_binary(bytes) {
        return Error::new(ErrorKind::Binary, "The file is not text.");
    }
    let tried = named.filter(|named| *named != UTF_8);
    let tried = tried.map(|named| format!(" or {}", named.name())).unwrap_or_default();
    let example = if is_wide(bytes) { "utf-16le" } else { "windows-1252" };
    let message = format!(
        "The file's encoding is not UTF-8{tried}, and it has no byte order mark. Name its \
         encoding with `encoding`, such as {example}."
    );
    Error::new(ErrorKind::EncodingNeeded, message)
}

impl Encoding {
    pub fn is_utf_8(&self) -> bool {
        self.charset == UTF_8
    }

    pub fn name(&self) -> &'static str {
        self.charset.name()
    }

    /// Writes a text as the file was written, with a byte order mark if it had one.
    pub fn encode(&self, text: &str) -> Result<Vec<u8>> {
        let bom = if self.has_bom { "\u{FEFF}" } else { "" };
        let units = bom.encode_utf16().chain(text.encode_utf16());
        if self.charset == UTF_8 {
            return Ok([bom, text].concat().into_bytes());
        } else if self.charset == UTF_16LE {
            return Ok(units.flat_map(u16::to_le_bytes).collect());
        } else if self.charset == UTF_16BE {
            return Ok(units.flat_map(u16::to_be_bytes).collect());
        }
        let refuse = |why: &str| {
            let name = self.name();
            Error::invalid(format!("The file's encoding, {name}, {why}. Save it as UTF-8 first."))
        };
        if !self.round_trips {
            return Err(refuse("cannot be written back without changing other characters"));
        }
        // An encoder writes an entity or a look-alike for a character that it lacks.
        let bytes = self.charset.encode(text).0;
        let (read_back, _) = self.charset.decode_without_bom_handling(&bytes);
        if read_back == text {
            return Ok(bytes.into_owned());
        }
        let mut read_back = read_back.chars();
        let lost = text.chars().find(|wanted| read_back.next() != Some(*wanted));
        Err(refuse(&format!("cannot hold the character \"{}\"", lost.unwrap_or('?'))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_written_back_byte_for_byte() {
        for (bytes, label, text) in [
            (&b"M\xC3\xBC\r\n"[..], None, "Mü\r\n"),
            (b"M\xC3\xBC", Some("windows-1252"), "Mü"),
            (b"M\xC3\xBCx", Some("utf-16le"), "Müx"),
            (b"\xEF\xBB\xBFM\xC3\xBC", None, "Mü"),
            (b"\xFF\xFEM\0\xFC\0=\xD8\0\xDE", Some("latin1"), "Mü😀"),
            (b"\xFE\xFF\0M\0\xFC", None, "Mü"),
            (b"M\0a\0x\0", Some("utf-16le"), "Max"),
            (b"M\xFC\x80", Some("cp1252"), "Mü€"),
            (b"\x93\xFA", Some("shift_jis"), "日"),
            (b"one\0two", None, "one\0two"),
            (b"", None, ""),
        ] {
            let decoded = decode(bytes, label).unwrap();
            assert_eq!(decoded.text, text);
            assert_eq!(decoded.encoding.encode(text).unwrap(), bytes);
        }
    }

    #[test]
    fn what_cannot_be_read_is_refused_with_the_cause() {
        for (bytes, label, kind, cause) in [
            (&b"M\xFCller"[..], None, ErrorKind::EncodingNeeded, "`encoding`"),
            (b"M\0a\0x\0", None, ErrorKind::EncodingNeeded, "utf-16le"),
            (b"a\x93", Some("shift_jis"), ErrorKind::EncodingNeeded, "Shift_JIS"),
            (b"a", Some("klingon"), ErrorKind::Invalid, "klingon"),
            (b"\xFF\xFEa\0b", None, ErrorKind::Invalid, "cut short"),
            (b"\xFF\xFE\0\0a\0\0\0", None, ErrorKind::Invalid, "UTF-32"),
            (b"\x89PNG\r\n\x1A\n\0\0\0\rIHDR", Some("latin1"), ErrorKind::Binary, "not text"),
            (b"\xff\xd8\xff\xe0JFIF((((", Some("latin1"), ErrorKind::Binary, "not text"),
            (b"%PDF-1.4\n1 0 obj", None, ErrorKind::Binary, "not text"),
        ] {
            let error = decode(bytes, label).unwrap_err();
            assert!(error.kind == kind && error.to_string().contains(cause), "{error}");
        }
    }

    #[test]
    fn no_character_is_lost_in_writing() {
        let write = |bytes, label, text| decode(bytes, Some(label)).unwrap().encoding.encode(text);
        assert!(write(b"\xFC", "cp1252", "üő").unwrap_err().to_string().contains("\"ő\""));
        assert!(write(b"\x93\xFA", "shift_jis", "¥").is_err());
        assert!(write(b"\x87\x90", "shift_jis", "≒").is_err());
    }
}

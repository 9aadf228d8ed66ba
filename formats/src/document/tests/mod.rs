mod files;
mod office;
mod open_document;
mod pdf;

use self::files::{kind, zip};
use super::{extract, is_document};
use crate::ErrorKind;

#[test]
fn a_document_is_told_by_its_start() {
    let late = b"\x1b%-12345X\n%PDF-1.4\n%\xe2\xe3\xcf\xd3\n1 0 obj";
    let ole = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1";
    for head in [&b"%PDF-1.7"[..], b"\xef\xbb\xbf%PDF-1.4", late, b"PK\x03\x04", ole, b"{\\rtf1"] {
        assert!(is_document(head), "{head:?}");
    }
    for head in [&b""[..], b"PK", b"A PDF starts with %PDF-1.7, then 1 0 obj.", b"\x89PNG"] {
        assert!(!is_document(head), "{head:?}");
    }
}

#[test]
fn an_archive_is_no_document_whole_or_cut_short() {
    let archive = zip(&[("notes.txt", "Some notes")]);
    assert_eq!(kind(&archive), ErrorKind::Binary);
    assert_eq!(kind(&archive[..40]), ErrorKind::Binary);
    assert_eq!(kind(b"\0\x01\x02"), ErrorKind::Binary);
}

#[test]
fn a_format_that_is_not_read_is_named() {
    let rtf = extract(b"{\\rtf1 Hello}", 100).unwrap();
    assert!(rtf.text == "{\\rtf1 Hello}" && rtf.unread.unwrap().contains("Rich Text Format"));
    let error = extract(&files::zip(&[("mimetype", "application/epub+zip")]), 100).unwrap_err();
    assert_eq!(error.kind, ErrorKind::Invalid);
    assert_eq!(
        error.to_string(),
        "The file is an e-book (.epub), which cannot be read. Save it as .pdf."
    );
}

#[test]
fn the_old_container_is_locked_or_broken() {
    let mut file = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1".to_vec();
    assert_eq!(kind(&file), ErrorKind::Broken);
    file.extend("EncryptedPackage".encode_utf16().flat_map(u16::to_le_bytes));
    assert_eq!(kind(&file), ErrorKind::Locked);
}

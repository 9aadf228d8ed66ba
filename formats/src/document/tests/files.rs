//! Makes the small files of the tests.

use std::io::{Cursor, Write};

use zip::{ZipWriter, write::SimpleFileOptions};

use crate::{
    ErrorKind,
    document::{Extracted, extract},
};

pub fn zip(parts: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, text) in parts {
        archive.start_file(*name, SimpleFileOptions::default()).unwrap();
        archive.write_all(text.as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

pub fn read(file: &[u8]) -> Extracted {
    extract(file, 1 << 20).unwrap()
}

/// Of a file that is read whole.
pub fn text(file: &[u8]) -> String {
    let Extracted { text, unread } = read(file);
    assert_eq!(unread, None);
    text
}

pub fn kind(file: &[u8]) -> ErrorKind {
    extract(file, 1 << 20).unwrap_err().kind
}

pub fn lines(lines: &[&str]) -> String {
    lines.join("\n") + "\n"
}

//! Documents and pictures, and text as people save and type it.

mod finding;
mod limits;
mod reading;
mod typed;

use std::io::{Cursor, Write};

use serde_json::{Value, json};

use crate::support::{Api, text};

/// Each sample document, with a fact that only it holds.
const SAMPLES: [(&str, &str); 5] = [
    ("Supplier contract.docx", "90 days of notice"),
    ("Budget.xlsx", "| Training | 7300 |"),
    ("Kickoff.pptx", "64 desks"),
    ("Travel policy.odt", "45 EUR a day"),
    ("Price list.pdf", "Envelopes"),
];

fn sample(name: &str) -> Vec<u8> {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../cms-client/src/embedded/seed/files");
    std::fs::read(format!("{folder}/{name}")).unwrap()
}

fn archive(name: &str, content: &str) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    archive.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
    archive.write_all(content.as_bytes()).unwrap();
    archive.finish().unwrap().into_inner()
}

/// A Word file of one paragraph, which is bold from each `*` on.
pub fn word(paragraph: &str) -> Vec<u8> {
    let runs = paragraph.replace('*', "</w:t></w:r><w:r><w:rPr><w:b/></w:rPr><w:t>");
    let namespace = "http://schemas.openxmlformats.org/wordprocessingml/2006/main";
    let body = format!("<w:body><w:p><w:r><w:t>{runs}</w:t></w:r></w:p></w:body>");
    archive("word/document.xml", &format!("<w:document xmlns:w='{namespace}'>{body}</w:document>"))
}

fn utf_16(text: &str) -> Vec<u8> {
    [0xFEFF].into_iter().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect()
}

/// The last segment of each entry's path.
fn names(list: &Value) -> Vec<&str> {
    let entries = list.as_array().map_or(&[][..], Vec::as_slice);
    entries.iter().map(|it| text(&it["path"]).rsplit('/').next().unwrap()).collect()
}

impl Api {
    /// Gives the write.
    pub async fn store(&self, path: &str, bytes: impl Into<Vec<u8>>) -> Value {
        let response = self.put(&format!("/files{path}?overwrite=true"), bytes.into()).await;
        assert_eq!(response.status, 200, "{response:?}");
        response.json()
    }

    /// The whole result of a tool over MCP.
    async fn over_mcp(&self, tool: &str, arguments: Value) -> Value {
        self.rpc("tools/call", json!({"name": tool, "arguments": arguments})).await["result"].take()
    }
}

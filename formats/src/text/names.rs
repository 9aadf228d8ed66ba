//! What a file's name says of its content.

/// False for names whose bytes need not be fetched to know that they are no text.
pub fn may_be_text(name: &str) -> bool {
    const PACKED: [&str; 22] = [
        "png", "jpg", "jpeg", "gif", "webp", "tif", "tiff", "ico", "mp3", "mp4", "mov", "webm",
        "wav", "zip", "gz", "7z", "pdf", "docx", "xlsx", "pptx", "woff2", "exe",
    ];
    !name
        .rsplit_once('.')
        .is_some_and(|(_, extension)| PACKED.contains(&extension.to_lowercase().as_str()))
}

/// Whether it names a file that holds text in a form of its own, such as Word's.
pub fn is_document_name(name: &str) -> bool {
    const DOCUMENTS: [&str; 11] =
        ["doc", "docx", "xls", "xlsx", "ppt", "pptx", "odt", "ods", "odp", "pdf", "rtf"];
    name.rsplit_once('.').is_some_and(|(_, end)| DOCUMENTS.contains(&end.to_lowercase().as_str()))
}

/// The characters that give a data file of this name its structure.
pub fn syntax_characters(name: &str) -> &'static [char] {
    match &*name.rsplit_once('.').map_or("", |(_, extension)| extension).to_ascii_lowercase() {
        "json" | "jsonl" => &['"', '\\', '\n', '\t'],
        "xml" | "svg" | "xhtml" => &['<', '&', '"'],
        "csv" => &[',', ';', '"', '\n'],
        "tsv" => &['\t', '"', '\n'],
        _ => &[],
    }
}

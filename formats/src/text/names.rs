//! What a file's name says of its content.

/// In lower case and without its dot. It is empty if the name has none.
pub fn extension(name: &str) -> String {
    name.rsplit_once('.').map_or("", |(_, extension)| extension).to_ascii_lowercase()
}

/// Whether it names a picture, a sound, a film or a font, in which nobody expects text.
pub fn is_media_name(name: &str) -> bool {
    const MEDIA: &str = "png jpg jpeg gif webp avif heic bmp ico mp3 m4a ogg wav mp4 mov webm \
        woff woff2 ttf otf";
    let extension = extension(name);
    MEDIA.split(' ').any(|known| known == extension)
}

/// Whether it names a file that holds text in a form of its own, such as Word's.
pub fn is_document_name(name: &str) -> bool {
    const DOCUMENTS: &str = "doc docx docm xls xlsx xlsm ppt pptx odt ods odp pdf rtf";
    let extension = extension(name);
    DOCUMENTS.split(' ').any(|known| known == extension)
}

pub fn is_html_name(name: &str) -> bool {
    matches!(&*extension(name), "html" | "htm")
}

pub fn is_xml_name(name: &str) -> bool {
    matches!(&*extension(name), "xml" | "svg" | "xhtml")
}

/// The characters that give a data file of this name its structure.
pub fn syntax_characters(name: &str) -> &'static [char] {
    match &*extension(name) {
        "json" | "jsonl" => &['"', '\\', '\n', '\t'],
        _ if is_xml_name(name) => &['<', '&', '"'],
        "csv" => &[',', ';', '"', '\n'],
        "tsv" => &['\t', '"', '\n'],
        _ => &[],
    }
}

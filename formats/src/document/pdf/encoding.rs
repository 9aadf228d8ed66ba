//! The encodings of a PDF's simple fonts, and of its strings outside the pages.

use hayro_syntax::object::{Array, Dict, Name, Object, Stream};
use memchr::memmem;
use pdf_encoding::{ForwardMap, MACEXPERT, MACROMAN, STANDARD, SYMBOL, WINANSI, ZDINGBAT};

pub fn name(dict: &Dict, key: &str) -> String {
    dict.get::<Name>(key).map(|it| it.as_str().to_owned()).unwrap_or_default()
}

/// The text of each of a simple font's 256 codes, by the names of its glyphs.
pub fn letters(dict: &Dict, base: &str) -> Vec<Option<String>> {
    let details = dict.get::<Dict>("Encoding").unwrap_or_default();
    let (chosen, kind) =
        (name(dict, "Encoding") + &name(&details, "BaseEncoding"), name(dict, "Subtype"));
    let table: &ForwardMap = match chosen.as_str() {
        "WinAnsiEncoding" => &WINANSI,
        "MacRomanEncoding" => &MACROMAN,
        "MacExpertEncoding" => &MACEXPERT,
        _ if base.contains("dingbats") => &ZDINGBAT,
        _ if base.contains("symbol") => &SYMBOL,
        _ if kind == "TrueType" => &WINANSI,
        _ => &STANDARD,
    };
    let letter = |code| match table.get(code) {
        // The tables give the hyphen as a soft one, and lack PDF's bullet for unused codes.
        Some('\u{ad}') => Some('-'),
        _ if code == 127 && chosen == "WinAnsiEncoding" => Some('•'),
        letter => letter.filter(|it| !it.is_control()),
    };
    let mut texts: Vec<_> = (0..=255).map(|code| letter(code).map(String::from)).collect();
    let mut rename = |code: usize, name: &str| {
        // A Type 3 font often numbers its glyphs, and keeps them at their usual codes.
        let text = glyph_text(name);
        if let Some(place) = texts.get_mut(code).filter(|_| text.is_some() || kind != "Type3") {
            *place = text;
        }
    };
    if chosen.is_empty() && !dict.contains_key("ToUnicode") {
        built_in_encoding(dict, &mut rename);
    }
    let mut code = 0_usize;
    for entry in details.get::<Array>("Differences").unwrap_or_default().iter::<Object>() {
        match entry {
            Object::Number(number) => code = number.as_i64() as usize,
            Object::Name(name) => {
                rename(code, name.as_str());
                code = code.saturating_add(1);
            }
            _ => {}
        }
    }
    texts
}

/// The names that the font's own program gives its codes.
fn built_in_encoding(dict: &Dict, rename: &mut dyn FnMut(usize, &str)) -> Option<()> {
    let program = |key| dict.get::<Dict>("FontDescriptor")?.get::<Stream>(key)?.decoded_data().ok();
    if let Some(compact) = program("FontFile3") {
        let font = cff_parser::Table::parse(&compact)?;
        for code in 0..=255 {
            if let Some(name) =
                font.glyph_index(code).filter(|id| id.0 > 0).and_then(|id| font.glyph_name(id))
            {
                rename(code.into(), name);
            }
        }
        return Some(());
    }
    // A Type 1 font starts with lines such as "dup 12 /fi put".
    let program = program("FontFile")?;
    let head = String::from_utf8_lossy(&program[..memmem::find(&program, b"eexec")?]);
    for entry in head.split("dup ") {
        if let Some((code, rest)) = entry.split_once('/')
            && let Ok(code) = code.trim().parse()
        {
            rename(code, rest.split_whitespace().next()?);
        }
    }
    Some(())
}

/// By Adobe's rules for names such as "eacute", "f_i.alt" and "uni20AC".
fn glyph_text(name: &str) -> Option<String> {
    let hex = |digits: &str| char::from_u32(u32::from_str_radix(digits, 16).ok()?);
    let mut text = String::new();
    for part in name.split('.').next()?.split('_') {
        if let Some(known) = pdf_encoding::glyphname_to_unicode(part) {
            text += known;
        } else if let Some(digits) = part.strip_prefix("uni") {
            for start in (0..digits.len()).step_by(4) {
                text.push(hex(digits.get(start..start + 4)?)?);
            }
        } else {
            text.push(hex(part.strip_prefix('u').filter(|it| it.len() >= 4)?)?);
        }
    }
    Some(text)
}

/// A string outside a page's content, such as a comment.
pub fn text_string(bytes: &[u8]) -> String {
    if encoding_rs::Encoding::for_bom(bytes).is_some() {
        return encoding_rs::UTF_8.decode(bytes).0.into_owned();
    }
    // PDF's own encoding is Latin-1 but for these, from 0x80 on.
    let own =
        |byte: u8| "•†‡…—–ƒ⁄‹›−‰„“”‘’‚™ﬁﬂŁŒŠŸŽıłœšž €".chars().nth(byte.checked_sub(0x80)?.into());
    bytes.iter().map(|byte| own(*byte).unwrap_or(char::from(*byte))).collect()
}

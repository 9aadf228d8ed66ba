//! Which letters a PDF's font draws for the codes of a string, and how wide they are.

use std::collections::BTreeMap;

use hayro_cmap::{BfString, CMap, CMapName, CidFamily, WritingMode, load_embedded};
use hayro_syntax::object::{self, Array, Dict, Object};

use super::{
    encoding::{self, name},
    widths,
};

pub struct Font {
    codes: Codes,
    pub is_bold: bool,
    pub is_vertical: bool,
    /// The height of its letters at size 1. Only a Type 3 font has a scale of its own.
    pub height: f32,
}

enum Codes {
    /// One for each byte.
    Simple(Vec<Glyph>),
    Composite(Box<Composite>),
}

struct Composite {
    encoding: CMap,
    to_unicode: Option<CMap>,
    /// From the glyph ids of a standard collection, such as Adobe's Japanese one.
    collection: Option<CMap>,
    /// By the first id of a range, with its last.
    widths: BTreeMap<u32, (u32, f32)>,
    default_width: f32,
}

pub struct Glyph {
    /// None if the font does not say.
    pub text: Option<String>,
    pub width: f32,
    /// Whether word spacing applies.
    pub is_space: bool,
}

impl Font {
    pub fn new(dict: &Dict) -> Self {
        let base = name(dict, "BaseFont").to_lowercase();
        let mut font = Self {
            codes: Codes::Simple(Vec::new()),
            is_bold: base.contains("bold") || base.contains("black"),
            is_vertical: false,
            height: 1.0,
        };
        let to_unicode = cmap(dict, "ToUnicode");
        if let Some(descendant) = dict.get::<Array>("DescendantFonts") {
            let descendant = descendant.iter::<Dict>().next().unwrap_or_default();
            let composite = Composite::new(dict, &descendant, to_unicode);
            font.is_vertical =
                composite.encoding.metadata().writing_mode == Some(WritingMode::Vertical);
            font.codes = Codes::Composite(Box::new(composite));
            return font;
        }
        let (first, listed) = (dict.get("FirstChar").unwrap_or(0), numbers(dict, "Widths"));
        let scale = numbers(dict, "FontMatrix").first().map_or(0.001, |scale| scale.abs());
        if name(dict, "Subtype") == "Type3" {
            let widest = listed.iter().copied().fold(0.0, f32::max) * scale;
            font.height = if widest == 0.0 || (0.3..2.0).contains(&widest) { 1.0 } else { widest };
        }
        let mut glyphs = Vec::new();
        for (code, named) in encoding::letters(dict, &base).into_iter().enumerate() {
            let text = lookup(to_unicode.as_ref(), code as u32).or(named);
            let width = code.checked_sub(first).and_then(|index| listed.get(index).copied());
            let width = width.unwrap_or_else(|| widths::standard(&base, text.as_deref()));
            glyphs.push(Glyph { text, width: width * scale, is_space: code == 32 });
        }
        font.codes = Codes::Simple(glyphs);
        font
    }

    pub fn glyphs(&self, mut string: &[u8], take: &mut dyn FnMut(&Glyph)) {
        match &self.codes {
            Codes::Simple(glyphs) => string.iter().for_each(|it| take(&glyphs[usize::from(*it)])),
            Codes::Composite(font) => {
                while !string.is_empty() {
                    take(&font.next(&mut string));
                }
            }
        }
    }
}

impl Composite {
    fn new(dict: &Dict, descendant: &Dict, to_unicode: Option<CMap>) -> Self {
        let info = descendant.get::<Dict>("CIDSystemInfo").unwrap_or_default();
        let ordering = info.get::<object::String>("Ordering").filter(|_| to_unicode.is_none());
        let family = ordering.map(|it| CidFamily::from_registry_ordering(b"Adobe", &it));
        let mut widths = BTreeMap::new();
        let list = descendant.get::<Array>("W").unwrap_or_default();
        let mut list = list.iter::<Object>();
        while let Some(Object::Number(first)) = list.next() {
            let first = first.as_i64() as u32;
            match list.next() {
                Some(Object::Array(each)) => {
                    for (id, width) in (first..=u32::MAX).zip(each.iter::<f32>()) {
                        widths.insert(id, (id, width));
                    }
                }
                Some(Object::Number(last)) => {
                    let width = list.next().and_then(Object::into_f32).unwrap_or(0.0);
                    widths.insert(first, (last.as_i64() as u32, width));
                }
                _ => break,
            }
        }
        Self {
            encoding: cmap(dict, "Encoding").unwrap_or_else(CMap::identity_h),
            collection: family.and_then(|it| predefined(it.ucs2_cmap()?)),
            to_unicode,
            widths,
            default_width: descendant.get("DW").unwrap_or(1000.0),
        }
    }

    /// Takes the shortest code that the encoding knows.
    fn next(&self, string: &mut &[u8]) -> Glyph {
        let code = |length| string[..length].iter().fold(0, |code, it| code << 8 | u32::from(*it));
        let known = (1..=string.len().min(4)).find_map(|length| {
            Some((length, self.encoding.lookup_cid_code(code(length), length as u8)?))
        });
        let (length, id) = known.unwrap_or((string.len().min(2), 0));
        let code = code(length);
        *string = &string[length..];
        let range = self.widths.range(..=id).next_back().filter(|(_, range)| id <= range.0);
        Glyph {
            text: lookup(self.to_unicode.as_ref(), code)
                .or_else(|| lookup(self.collection.as_ref(), id)),
            width: range.map_or(self.default_width, |(_, range)| range.1) / 1000.0,
            is_space: (length, code) == (1, 32),
        }
    }
}

pub fn numbers(dict: &Dict, key: &str) -> Vec<f32> {
    dict.get::<Array>(key).map(|it| it.iter().collect()).unwrap_or_default()
}

fn predefined(name: CMapName) -> Option<CMap> {
    match name {
        // These two are common, and the bundle of the others takes time to unpack.
        CMapName::IdentityH => Some(CMap::identity_h()),
        CMapName::IdentityV => Some(CMap::identity_v()),
        _ => parse_cmap(load_embedded(name)?),
    }
}

fn parse_cmap(bytes: &[u8]) -> Option<CMap> {
    CMap::parse(bytes, load_embedded)
}

fn cmap(dict: &Dict, key: &str) -> Option<CMap> {
    match dict.get::<Object>(key)? {
        Object::Name(name) => predefined(CMapName::from_bytes(&name)),
        Object::Stream(stream) => parse_cmap(&stream.decoded_data().ok()?),
        _ => None,
    }
}

fn lookup(cmap: Option<&CMap>, code: u32) -> Option<String> {
    let cmap = cmap?;
    match cmap.lookup_bf_string(code) {
        Some(BfString::Char('\0' | '\u{fffd}')) => None,
        Some(BfString::Char(character)) => Some(character.into()),
        Some(BfString::String(text)) => Some(text),
        // Some files give "Identity-H" as their way to Unicode.
        None if cmap.metadata().name.as_deref() == Some(b"Identity-H") => {
            char::from_u32(code).map(String::from)
        }
        None => None,
    }
}

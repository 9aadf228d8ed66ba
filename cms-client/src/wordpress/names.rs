//! Slugs and file names: which ones WordPress stores as they are, and what an item is called when
//! its slug does not tell it from others.

use std::sync::LazyLock;

use formats::text::{composed, unaccented};
use percent_encoding::percent_decode_str;
use regex::Regex;

use crate::{Error, Id, Result, check_name, clean_name};

/// WordPress keeps 200, and adds `__trashed` in the trash.
const MOST_SLUG_BYTES: usize = 190;
/// WordPress numbers these, since they mean something else in an address.
const RESERVED: [&str; 6] = ["feed", "rdf", "rss", "rss2", "atom", "embed"];

/// The endings of the scaled copies, and a second extension that a web server might run.
static RENAMED_STEM: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"-(\d+x\d+|scaled|rotated)$|\.[a-zA-Z]{2,5}\d?(\.|$)").expect("it is a pattern")
});

pub fn decoded(slug: &str) -> String {
    percent_decode_str(slug).decode_utf8().map_or(slug.to_owned(), Into::into)
}

/// As WordPress stores a slug.
pub fn encoded(name: &str) -> String {
    let spelled = |byte: u8| match byte.is_ascii() {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02x}"),
    };
    name.to_lowercase().bytes().map(spelled).collect()
}

/// WordPress makes Latin letters plain, drops signs, and keeps other scripts.
fn is_of_other_script(letter: char) -> bool {
    letter >= '\u{370}'
        && !matches!(letter, '\u{1e00}'..='\u{1eff}' | '\u{2000}'..='\u{2bff}' | '\u{feff}' | '\u{fffc}')
        && !letter.is_whitespace()
}

fn dashed(text: &str, stays: impl Fn(char) -> bool) -> String {
    let text = unaccented(text).replace(['\'', '’'], "").replace('ß', "ss");
    let parts = text.split(|it: char| !(stays(it) || is_of_other_script(it)));
    parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("-")
}

/// The nearest slug. It may be empty.
pub fn slug_for(text: &str) -> String {
    let mut slug = dashed(&text.to_lowercase(), |it| it.is_ascii_alphanumeric() || it == '_');
    // Encoding never shortens it, and the loop would take a long text quadratic time.
    slug.truncate(slug.floor_char_boundary(MOST_SLUG_BYTES));
    while encoded(&slug).len() > MOST_SLUG_BYTES || slug.ends_with('-') {
        slug.pop();
    }
    slug.replace("__trashed", "_trashed")
}

/// The nearest name that an upload keeps.
pub fn file_name_for(text: &str) -> String {
    let (stem, extension) = text.rsplit_once('.').unwrap_or((text, ""));
    let stem = dashed(stem, |it| it.is_ascii_alphanumeric() || "_.".contains(it));
    let mut stem = stem.trim_start_matches(['.', '-', '_']).replace("..", ".");
    if RENAMED_STEM.is_match(&stem) {
        stem = stem.replace('.', "-") + "-1";
    }
    let extension = dashed(&extension.to_lowercase(), |it| it.is_ascii_alphanumeric());
    format!("{stem}.{extension}").trim_matches('.').to_owned()
}

pub fn check_slug(name: &str, is_nested_post: bool) -> Result<()> {
    let slug = slug_for(name);
    if slug != name {
        return Err(Error::invalid(format!(
            "WordPress would store the name {name:?} as another. A slug has small letters, digits \
             and single dashes. Choose one such as {slug:?}, and put the title in DisplayName."
        )));
    }
    let is_page_number = name.trim_start_matches("page").parse::<u64>().is_ok();
    if RESERVED.contains(&name) || (is_nested_post && is_page_number) {
        return Err(Error::invalid(format!(
            "WordPress uses {name:?} in its own addresses, and would number it. Choose another name."
        )));
    }
    Ok(())
}

pub fn check_file_name(name: &str) -> Result<()> {
    let kept = file_name_for(name);
    if kept != name || composed(name) != name {
        return Err(Error::invalid(format!(
            "WordPress would store the file {name:?} under another name. Choose one such as {kept:?}."
        )));
    }
    if !name.contains('.') {
        return Err(Error::invalid("WordPress takes no file without an ending such as .png."));
    }
    Ok(())
}

/// `slug(12)` or `photo(12).png`, which no slug and no upload is called.
pub fn with_id(name: &str, id: Id, is_file: bool) -> String {
    let name = clean_name(name);
    match name.rsplit_once('.').filter(|_| is_file) {
        Some((stem, extension)) => format!("{stem}({id}).{extension}"),
        None => format!("{name}({id})"),
    }
}

/// The slug and the id of a name that [`with_id`] has made.
pub fn split_id(name: &str) -> Option<(&str, Id)> {
    let (slug, rest) = name.rsplit_once('(')?;
    Some((slug, rest.split_once(')')?.0.parse().ok()?))
}

/// The slug of a name that may have been made by [`with_id`].
pub fn without_id(name: &str) -> &str {
    split_id(name).map_or(name, |(slug, _)| slug)
}

/// Whether a stored slug or file name can stand in a path as it is.
pub fn is_usable_in_path(name: &str) -> bool {
    check_name(name).is_ok() && split_id(name).is_none()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_title_gives_a_slug_that_is_kept() {
        for (title, slug) in [
            ("Hello World.v2_x", "hello-world-v2_x"),
            ("Árvíz: it’s a--b-", "arviz-its-a-b"),
            ("Привет 日本", "привет-日本"),
        ] {
            assert_eq!(slug_for(title), slug);
            assert!(check_slug(title, false).is_err() && check_slug(slug, false).is_ok());
        }
        assert_eq!(slug_for(&"日".repeat(30)).chars().count(), 21);
        assert!(check_slug("2030", true).is_err() && check_slug("embed", false).is_err());
    }

    #[test]
    fn a_long_text_gives_the_slug_of_its_start() {
        assert_eq!(slug_for(&"a".repeat(200_000)), "a".repeat(MOST_SLUG_BYTES));
        assert_eq!(slug_for(&"日".repeat(200_000)), "日".repeat(21));
    }

    #[test]
    fn a_file_name_is_one_that_wordpress_keeps() {
        for (typed, kept) in [
            ("My Photo (1).JPG", "My-Photo-1.jpg"),
            ("logo-300x200.png", "logo-300x200-1.png"),
            ("shell.php.png", "shell-php-1.png"),
            ("v1.2.pdf", "v1.2.pdf"),
        ] {
            assert_eq!((file_name_for(typed).as_str(), check_file_name(kept)), (kept, Ok(())));
        }
    }
}

//! Which names an item can have. These rules are sensenet's, and a backend may have stricter ones.

use super::{
    ContentType, RepoPath,
    path::{MAX_PATH_CHARS, check_segment, is_forbidden},
};
use crate::{Error, Result};

const SERVER_CODE: [&str; 6] = ["aspx", "ashx", "asmx", "axd", "cshtml", "vbhtml"];

/// Refuses a new name that the CMS would turn down or store as another.
pub fn check_name(name: &str) -> Result<()> {
    if name.is_empty() || name.chars().nth(MAX_PATH_CHARS).is_some() {
        return Err(Error::invalid(format!("A name has 1 to {MAX_PATH_CHARS} characters.")));
    }
    check_segment(name)?;
    let cleaned = clean_name(name);
    if cleaned != name {
        return Err(Error::invalid(format!(
            "The CMS would store the name {name:?} as another, since it drops doubled and final \
             dashes. Choose a name such as {cleaned:?}."
        )));
    }
    Ok(())
}

/// Refuses a path at which no item of this type can be stored as it is.
pub(crate) fn check_new_path(content_type: &ContentType, path: &RepoPath) -> Result<()> {
    check_name(path.name())?;
    check_name_for(content_type, path.name())?;
    check_path_length(path)
}

/// Refuses a name that other items can have, but none of this type.
fn check_name_for(content_type: &ContentType, name: &str) -> Result<()> {
    let most = content_type.field("Name").and_then(|field| field.max).unwrap_or(f64::MAX);
    if name.encode_utf16().count() as f64 > most {
        let type_name = &content_type.name;
        return Err(Error::invalid(format!(
            "The name of a {type_name} has {most} characters at most."
        )));
    }
    let extension = formats::text::extension(name);
    if SERVER_CODE.contains(&extension.as_str())
        && content_type.is_a("File")
        && !content_type.is_a("ExecutableFile")
    {
        return Err(Error::invalid(format!(
            "A file's name cannot end in .{extension}, since a web server could run it. Choose \
             another ending."
        )));
    }
    Ok(())
}

/// Refuses a path that is too long to be stored.
pub(crate) fn check_path_length(path: &RepoPath) -> Result<()> {
    let length = path.as_str().encode_utf16().count();
    if length > MAX_PATH_CHARS {
        return Err(Error::invalid(format!(
            "The path would have {length} characters, and {MAX_PATH_CHARS} is the most. \
             Choose a shorter name."
        )));
    }
    Ok(())
}

/// The nearest name that can be stored as it is.
pub fn clean_name(name: &str) -> String {
    let mut cleaned = String::with_capacity(name.len());
    for character in name.trim().chars() {
        let character = if is_forbidden(character) { '-' } else { character };
        if character != '-' || !cleaned.ends_with('-') {
            cleaned.push(character);
        }
    }
    cleaned.trim_end_matches(['-', '.', ' ']).to_owned()
}

pub(crate) fn mime_type_of(name: &str) -> &'static str {
    mime_guess::from_path(name).first_raw().unwrap_or("application/octet-stream")
}

/// The type for a file of this name, in a folder that takes the types `allowed`.
pub(crate) fn stock_file_type(name: &str, allowed: &[String]) -> String {
    let guess = mime_guess::from_path(name).first();
    let is_image = guess.is_some_and(|mime| mime.type_() == "image" && mime.subtype() != "svg");
    if is_image && allowed.iter().any(|name| name == "Image") { "Image" } else { "File" }.to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ordinary_names_pass() {
        for name in ["Árvíz (1).txt", "a-b_c!", "日本語", ".gitignore", "🙂"] {
            assert_eq!(check_name(name), Ok(()), "{name}");
        }
    }

    #[test]
    fn names_that_would_be_cleaned_are_refused() {
        for name in ["", "q+1.txt", "a--b", "a-", "a.", " a", "a/b", "..", "a\tb"] {
            assert!(check_name(name).is_err(), "{name}");
        }
        assert_eq!(clean_name("c@@example.com-."), "c-example.com");
    }
}

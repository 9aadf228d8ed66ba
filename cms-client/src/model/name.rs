//! Which names an item can have. Every backend follows these rules, which are sensenet's.

use super::{ContentType, RepoPath, path::MAX_PATH_CHARS};
use crate::{Error, Result};

const FORBIDDEN: &str = "$&+\\,/:;=?@\"<>#%{}|^~[]'’`*";
const SERVER_CODE: [&str; 6] = ["aspx", "ashx", "asmx", "axd", "cshtml", "vbhtml"];

fn is_forbidden(character: char) -> bool {
    character.is_control() || FORBIDDEN.contains(character)
}

/// Refuses what no stored item is named.
pub(super) fn check_segment(name: &str) -> Result<()> {
    let refuse = |why: &str| Err(Error::invalid(format!("The name {name:?} {why}.")));
    if let Some(character) = name.chars().find(|character| is_forbidden(*character)) {
        return refuse(&format!("holds {character:?}. Names hold none of {FORBIDDEN}"));
    }
    if name.trim() != name || name.ends_with('.') {
        return refuse("starts or ends with a space, or ends with a dot. Leave that out");
    }
    Ok(())
}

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

/// Refuses a name that other items can have, but none of this type.
pub fn check_name_for(content_type: &ContentType, name: &str) -> Result<()> {
    let most = content_type.field("Name").and_then(|field| field.max).unwrap_or(f64::MAX);
    if name.encode_utf16().count() as f64 > most {
        let type_name = &content_type.name;
        return Err(Error::invalid(format!(
            "The name of a {type_name} has {most} characters at most."
        )));
    }
    let extension = name.rsplit_once('.').map(|(_, extension)| extension.to_lowercase());
    match extension.filter(|extension| SERVER_CODE.contains(&extension.as_str())) {
        Some(extension) if content_type.is_a("File") && !content_type.is_a("ExecutableFile") => {
            Err(Error::invalid(format!(
                "A file's name cannot end in .{extension}, since a web server could run it. \
                 Choose another ending."
            )))
        }
        _ => Ok(()),
    }
}

/// Refuses a path that is too long to be stored.
pub fn check_new_path(path: &RepoPath) -> Result<()> {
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

/// The name that a copy gets beside its original, when `taken` such names are in use.
pub fn copy_name(original: &str, taken: u32) -> String {
    match taken {
        0 => format!("Copy of {original}"),
        _ => format!("Copy ({taken}) of {original}"),
    }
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

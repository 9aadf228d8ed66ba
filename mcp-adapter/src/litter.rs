//! Which files of a local folder stay behind when the folder goes to the CMS.

/// In lower case.
const NAMES: [&str; 13] = [
    "$recycle.bin",
    ".ds_store",
    ".fseventsd",
    ".spotlight-v100",
    ".trashes",
    "__macosx",
    "__pycache__",
    "desktop.ini",
    "ehthumbs.db",
    "ehthumbs_vista.db",
    "icon\r",
    "system volume information",
    "thumbs.db",
];
/// macOS's resource forks, and the lock files of Microsoft Office and LibreOffice.
const PREFIXES: [&str; 3] = ["._", "~$", ".~lock."];

/// Hidden files often hold secrets, as `.env` and `.git` do.
pub fn is_hidden(name: &str) -> bool {
    name.starts_with('.')
}

/// Whether an operating system or an editor made this file for its own use.
pub fn is_litter(name: &str) -> bool {
    let name = name.to_lowercase();
    let is_editors_copy = name.ends_with('~')
        || (name.starts_with('~') && name.ends_with(".tmp"))
        || (name.starts_with('#') && name.ends_with('#'));
    is_editors_copy
        || NAMES.contains(&name.as_str())
        || PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

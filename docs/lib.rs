//! The pages of this folder. As a crate of their own, they are part of every package and build.

macro_rules! pages {
    ($($name:literal,)*) => {
        /// The name and the Markdown of each page.
        pub const PAGES: &[(&str, &str)] = &[$(($name, include_str!(concat!($name, ".md")))),*];
    };
}

pages! {
    "adding-a-tool",
    "architecture",
    "clients",
    "commands",
    "deployment",
    "documents",
    "embedded",
    "getting-started",
    "http",
    "installing",
    "packs",
    "performance",
    "proposals",
    "recipes",
    "review",
    "security",
    "sensenet",
    "sensorybridge",
    "sets",
    "settings",
    "sign-in",
    "sync",
    "tables",
    "tools",
    "trees",
    "types",
    "wordpress",
    "writes",
}

#[test]
fn every_page_is_listed() {
    let files = std::fs::read_dir(env!("CARGO_MANIFEST_DIR")).unwrap();
    for file in files.map(|file| file.unwrap().file_name().into_string().unwrap()) {
        let is_listed = |name| PAGES.iter().any(|page| page.0 == name);
        assert!(file.strip_suffix(".md").is_none_or(is_listed), "add {file} to docs/lib.rs");
    }
}

//! Reads a manifest from its YAML tree, and goes on past each error to find the others.

use std::collections::BTreeSet;

use cms_client::suggestion;

use super::{
    Findings, Kind, Manifest, Part,
    yaml::{Node, Shape},
};
use crate::packs::{
    path::PackPath,
    reference::{MOST_NAME_CHARS, is_name, parse_version},
};

const NESTED_KEYS: &[&str] = &["apiVersion", "kind", "metadata", "spec"];
const ABOUT_KEYS: &[&str] =
    &["name", "version", "description", "author", "license", "repository", "tags"];
const LIST_KEYS: &[&str] =
    &["agents", "instructions", "prompts", "skills", "skillCategories", "dependencies"];

pub fn manifest(root: &Node, findings: &mut Findings) -> Manifest {
    if !matches!(root.shape, Shape::Map(_)) {
        findings.error(root.place(), "A manifest has keys with values, such as \"name: my-pack\".");
        return Manifest::default();
    }
    let mut reader = Reader(findings);
    // The flat shape may have a free-form `metadata` beside its name.
    let is_nested = ["apiVersion", "kind", "spec"].iter().any(|key| root.get(key).is_some())
        || (root.get("metadata").is_some() && root.get("name").is_none());
    let manifest = if is_nested { reader.nested(root) } else { reader.flat(root) };
    Manifest { json: root.to_object(), ..manifest }
}

struct Reader<'a>(&'a mut Findings);

impl Reader<'_> {
    fn nested(&mut self, root: &Node) -> Manifest {
        self.warn_of_other_keys(root, NESTED_KEYS);
        for (key, wanted) in [("apiVersion", "v1"), ("kind", "Pack")] {
            let is_wanted =
                |node: &Node| matches!(&node.shape, Shape::Scalar { text, .. } if text == wanted);
            if !root.get(key).is_some_and(is_wanted) {
                self.0.error(root.place_of(key), format!("Write \"{key}: {wanted}\"."));
            }
        }
        let mut manifest = Manifest::default();
        if root.get("metadata").is_none() {
            self.0
                .error(root.place_of("metadata"), "This is missing. Add it, with the pack's name.");
        }
        if let Some(about) = root.get("metadata").filter(|node| self.is_map(node)) {
            self.warn_of_other_keys(about, ABOUT_KEYS);
            manifest = self.about(about, is_name, "letters, digits, _ and -");
            if let Some(input) = self.text(about, "version") {
                match parse_version(&input) {
                    Ok(version) => manifest.version = Some(version),
                    Err(problem) => self.0.error(about.place_of("version"), problem.detail),
                }
            }
        }
        if let Some(spec) = root.get("spec").filter(|node| self.is_map(node)) {
            self.warn_of_other_keys(spec, LIST_KEYS);
            manifest.parts = self.parts(spec);
        }
        manifest
    }

    fn flat(&mut self, root: &Node) -> Manifest {
        self.warn_of_other_keys(root, &[ABOUT_KEYS, LIST_KEYS, &["metadata"]].concat());
        let is_flat_name = |name: &str| {
            is_name(name)
                && !name.contains(|it: char| it == '_' || it.is_ascii_uppercase())
                && name.trim_matches('-') == name
        };
        let about = self.about(root, is_flat_name, "lower-case letters, digits and inner hyphens");
        // It is the schema's version, so only its form matters.
        self.text(root, "version");
        Manifest { parts: self.parts(root), ..about }
    }

    fn about(&mut self, about: &Node, is_allowed: fn(&str) -> bool, rule: &str) -> Manifest {
        let name = self.required(about, "name");
        if let Some(name) = name.as_ref().filter(|name| !is_allowed(name)) {
            self.0.error(
                about.place_of("name"),
                format!(
                    "\"{name:.80}\" cannot name a pack. Use {rule}, {MOST_NAME_CHARS} at most."
                ),
            );
        }
        Manifest {
            name: name.unwrap_or_default(),
            description: self.text(about, "description"),
            author: self.text(about, "author"),
            license: self.text(about, "license"),
            repository: self.text(about, "repository"),
            tags: self.texts(about, "tags"),
            ..Manifest::default()
        }
    }

    fn parts(&mut self, lists: &Node) -> Vec<Part> {
        if lists.get("dependencies").is_some() {
            let message = "Dependencies are not installed with a pack. Name them in its README.";
            self.0.warn(lists.place_of("dependencies"), message);
        }
        let categories = self.named(lists, "skillCategories", "slug");
        let slugs: Vec<String> = categories.into_iter().filter_map(|(slug, _)| slug).collect();
        let mut parts = Vec::new();
        for kind in Kind::ALL {
            for (name, node) in self.named(lists, &format!("{}s", kind.noun()), "name") {
                if kind == Kind::Skill {
                    self.check_category(node, &slugs);
                }
                parts.push(self.part(kind, name.unwrap_or_default(), node));
            }
        }
        parts
    }

    /// The entries of a list, in which `key` must tell each from the others.
    fn named<'n>(
        &mut self,
        map: &'n Node,
        list: &str,
        key: &str,
    ) -> Vec<(Option<String>, &'n Node)> {
        let (mut entries, mut seen) = (Vec::new(), BTreeSet::new());
        for node in self.list(map, list) {
            if !self.is_map(node) {
                continue;
            }
            let name = self.required(node, key);
            if let Some(name) = name.as_ref().filter(|name| !seen.insert((*name).clone())) {
                self.0.error(
                    node.place_of(key),
                    format!("\"{name:.80}\" is a duplicate: {list} has it twice. Rename one."),
                );
            }
            entries.push((name, node));
        }
        entries
    }

    fn part(&mut self, kind: Kind, name: String, node: &Node) -> Part {
        let (text_key, file_key) = match kind {
            Kind::Agent if node.get("path").is_some() && node.get("instructions").is_none() => {
                ("system_prompt", "path")
            }
            Kind::Agent => ("system_prompt", "instructions"),
            Kind::Prompt => ("template", "path"),
            Kind::Instruction | Kind::Skill => ("content", "path"),
        };
        let (text, mut input) = (self.text(node, text_key), self.text(node, file_key));
        if text.is_none() && input.is_none() {
            if kind == Kind::Skill && !name.is_empty() {
                input = Some(format!("skills/{name}/SKILL.md"));
            } else {
                self.0
                    .warn(node.place(), format!("This has no text. Add {file_key} or {text_key}."));
            }
        }
        let file = input.and_then(|input| {
            let place = node.place_of(file_key);
            let path = PackPath::parse(&input).map_err(|why| self.0.error(place.clone(), why));
            Some((path.ok()?, place))
        });
        let variables = if kind == Kind::Prompt { self.variables(node) } else { Vec::new() };
        let description = self.text(node, "description");
        Part { kind, name, description, text, file, variables, json: node.to_object() }
    }

    fn variables(&mut self, prompt: &Node) -> Vec<String> {
        let mut seen = BTreeSet::new();
        let mut names = Vec::new();
        for node in self.list(prompt, "variables") {
            let Some(name) = self.scalar(node).map(|name| name.trim().to_owned()) else { continue };
            if name.is_empty() || name.contains(['{', '}']) {
                self.0.error(node.place(), "Write the variable's name alone, with no braces.");
            } else if !seen.insert(name.clone()) {
                let message =
                    format!("\"{name:.80}\" is a duplicate: variables has it twice. Remove one.");
                self.0.error(node.place(), message);
            }
            names.push(name);
        }
        names
    }

    fn check_category(&mut self, skill: &Node, slugs: &[String]) {
        if let Some(category) = self.text(skill, "category")
            && !slugs.is_empty()
            && !slugs.contains(&category)
        {
            let hint = suggestion(&category, slugs.iter().map(String::as_str));
            let message = format!("skillCategories has no slug \"{category:.80}\". {hint}");
            self.0.error(skill.place_of("category"), message);
        }
    }

    /// Other tools add keys of their own, so an unknown one is no error. It may be a typing slip.
    fn warn_of_other_keys(&mut self, map: &Node, known: &[&str]) {
        for (key, node) in map.entries().iter().filter(|(key, _)| !known.contains(&key.as_str())) {
            let hint = suggestion(key, known.iter().copied());
            self.0.warn(node.place(), format!("This key is not read here. {hint}"));
        }
    }

    fn is_map(&mut self, node: &Node) -> bool {
        let is_map = matches!(node.shape, Shape::Map(_));
        if !is_map {
            self.0.error(node.place(), "This must have keys with values. Check its indentation.");
        }
        is_map
    }

    fn list<'n>(&mut self, map: &'n Node, key: &str) -> &'n [Node] {
        match map.get(key).map(|node| &node.shape) {
            Some(Shape::List(items)) => return items,
            Some(_) => {
                self.0
                    .error(map.place_of(key), "This must be a list. Start each entry with \"- \".");
            }
            None => {}
        }
        &[]
    }

    fn scalar(&mut self, node: &Node) -> Option<String> {
        if let Shape::Scalar { text, .. } = &node.shape {
            return Some(text.clone());
        }
        self.0.error(node.place(), "This must be a text. Put it in quotes.");
        None
    }

    fn text(&mut self, map: &Node, key: &str) -> Option<String> {
        self.scalar(map.get(key)?).filter(|text| !text.trim().is_empty())
    }

    fn texts(&mut self, map: &Node, key: &str) -> Vec<String> {
        self.list(map, key).iter().filter_map(|node| self.scalar(node)).collect()
    }

    fn required(&mut self, map: &Node, key: &str) -> Option<String> {
        let errors_before = self.0.errors.len();
        let text = self.text(map, key);
        if text.is_none() && self.0.errors.len() == errors_before {
            self.0.error(map.place_of(key), format!("The {key} is missing. Add one."));
        }
        text.map(|text| text.trim().to_owned())
    }
}

//! No modules of a crate import one another in a circle.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

use syn::visit::Visit;

type Module = Vec<String>;

/// The paths that one file names, and the names that it passes on with `pub use`.
#[derive(Default)]
struct Imports {
    paths: Vec<Module>,
    names: BTreeMap<String, Module>,
}

impl Imports {
    fn add(&mut self, mut path: Module, tree: &syn::UseTree) {
        let name = match tree {
            syn::UseTree::Path(part) => {
                return self.add([path, vec![part.ident.to_string()]].concat(), &part.tree);
            }
            syn::UseTree::Group(group) => {
                return group.items.iter().for_each(|it| self.add(path.clone(), it));
            }
            syn::UseTree::Glob(_) => return self.paths.push(path),
            syn::UseTree::Name(it) => &it.ident,
            syn::UseTree::Rename(it) => &it.ident,
        };
        path.push(name.to_string());
        self.names.insert(name.to_string(), path.clone());
        self.paths.push(path);
    }
}

impl Visit<'_> for Imports {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.add(Vec::new(), &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.paths.push(path.segments.iter().map(|it| it.ident.to_string()).collect());
        syn::visit::visit_path(self, path);
    }

    fn visit_item_mod(&mut self, module: &syn::ItemMod) {
        if module.ident != "tests" {
            syn::visit::visit_item_mod(self, module);
        }
    }

    fn visit_visibility(&mut self, _: &syn::Visibility) {}
}

/// The module that defines what `path` names in `from`, if that is in this crate.
fn resolve(modules: &BTreeMap<Module, Imports>, from: &Module, path: &[String]) -> Option<Module> {
    let mut at = from.clone();
    for (index, name) in path.iter().enumerate() {
        let child = [at.clone(), vec![name.clone()]].concat();
        match name.as_str() {
            "crate" => at.clear(),
            "super" => drop(at.pop()),
            "self" => {}
            _ if modules.contains_key(&child) => at = child,
            _ if index == 0 => return None,
            _ => {
                return modules[&at]
                    .names
                    .get(name)
                    .map_or(Some(at.clone()), |it| resolve(modules, &at, it));
            }
        }
    }
    Some(at)
}

fn circles(source: &Path) -> Vec<String> {
    let mut modules = BTreeMap::new();
    for file in walkdir::WalkDir::new(source).into_iter().map(|file| file.unwrap().into_path()) {
        let name = file.strip_prefix(source).unwrap().to_str().unwrap();
        let Some(name) = name.strip_suffix(".rs").filter(|it| !it.ends_with("tests")) else {
            continue;
        };
        let module =
            name.split('/').filter(|part| !matches!(*part, "mod" | "lib")).map(String::from);
        let mut imports = Imports::default();
        imports.visit_file(&syn::parse_file(&fs::read_to_string(&file).unwrap()).unwrap());
        modules.insert(module.collect::<Module>(), imports);
    }
    // An import counts between the two sibling modules that hold its ends.
    let mut edges = BTreeSet::new();
    for (from, imports) in &modules {
        for to in imports.paths.iter().filter_map(|path| resolve(&modules, from, path)) {
            if let Some(fork) = from.iter().zip(&to).position(|(a, b)| a != b) {
                edges.insert((from[..=fork].join("::"), to[..=fork].join("::")));
            }
        }
    }
    loop {
        let all = edges.clone();
        edges.retain(|(from, to)| {
            all.iter().any(|it| it.0 == *to) && all.iter().any(|it| it.1 == *from)
        });
        if edges.len() == all.len() {
            return edges.iter().map(|(from, to)| format!("{from} -> {to}")).collect();
        }
    }
}

#[test]
fn imports_point_one_way() {
    let crates = ["bridge-api", "mcp-adapter", "change-engine", "cms-client", "formats"];
    let project = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    assert_eq!(crates.map(|name| circles(&project.join(name).join("src"))), [[""; 0]; 5]);
}

#[test]
fn a_circle_is_found_through_a_reexport() {
    let setup = crate::support::Setup::new();
    setup.write("lib.rs", "mod a; mod b; pub use a::A;");
    setup.write("a.rs", "pub struct A(crate::b::B);");
    setup.write("b.rs", "use crate::A; pub struct B;");
    assert_eq!(circles(setup.folder()), ["a -> b", "b -> a"]);
}

//! The zip archive that an Office or OpenDocument file is, and the links between its parts.

use std::{
    cell::Cell,
    collections::BTreeMap,
    io::{Cursor, Read},
};

use zip::ZipArchive;

use super::{
    markdown::Markdown,
    problems,
    xml::{self, Element, Node},
};
use crate::Result;

/// Of all the parts that are read. Pictures are not.
const UNPACKED_BYTES: usize = 256 << 20;
/// Of a part that is held as a tree, at several times its size.
const TREE_BYTES: usize = 64 << 20;

pub struct Package<'a> {
    archive: ZipArchive<Cursor<&'a [u8]>>,
    /// By their names in lower case, since links need not keep the case.
    indexes: BTreeMap<String, usize>,
    unpacked: Cell<usize>,
}

pub struct Link {
    id: String,
    /// The last word of the relationship's type, such as "header".
    pub kind: String,
    /// The name of a part, or an outside address.
    pub target: String,
    is_outside: bool,
}

/// A part's XML, with the links that it can refer to.
#[derive(Clone, Copy)]
pub struct Part<'a> {
    pub package: &'a Package<'a>,
    pub root: Node<'a, 'a>,
    pub links: &'a [Link],
}

pub type Visit<'a> = &'a mut dyn FnMut(Part, &mut Markdown) -> Result<()>;

impl<'a> Package<'a> {
    pub fn open(bytes: &'a [u8]) -> Result<Self> {
        let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(problems::broken)?;
        let mut indexes = BTreeMap::new();
        for index in 0..archive.len() {
            let entry = archive.by_index_raw(index).map_err(problems::broken)?;
            let name = String::from_utf8_lossy(entry.name_raw()).replace('\\', "/");
            indexes.insert(name.to_lowercase(), index);
        }
        Ok(Self { archive, indexes, unpacked: Cell::new(0) })
    }

    pub fn has(&self, name: &str) -> bool {
        self.indexes.contains_key(&name.to_lowercase())
    }

    pub fn bytes(&self, name: &str) -> Result<Vec<u8>> {
        self.unpack(name, UNPACKED_BYTES)
    }

    pub fn text(&self, name: &str) -> Result<String> {
        let bytes = self.unpack(name, TREE_BYTES)?;
        // This follows a BOM, which a part in UTF-16 must have.
        Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
    }

    /// Counts what comes out, since an archive may understate its sizes.
    fn unpack(&self, name: &str, limit: usize) -> Result<Vec<u8>> {
        let index = self.indexes.get(&name.to_lowercase());
        let index = index.ok_or_else(|| problems::broken(format!("{name} is missing")))?;
        // A clone shares the list of parts.
        let mut archive = self.archive.clone();
        let entry = archive.by_index(*index).map_err(problems::broken)?;
        let mut bytes = Vec::with_capacity(entry.size().min(limit as u64) as usize);
        entry.take(limit as u64 + 1).read_to_end(&mut bytes).map_err(problems::broken)?;
        self.unpacked.set(self.unpacked.get() + bytes.len());
        if self.unpacked.get() > UNPACKED_BYTES {
            return Err(problems::too_large(UNPACKED_BYTES, "bytes when unpacked"));
        }
        if bytes.len() > limit {
            return Err(problems::too_large(limit, "bytes in one part when unpacked"));
        }
        Ok(bytes)
    }

    /// The links of a part, or of the package itself for an empty name.
    pub fn links(&self, name: &str) -> Result<Vec<Link>> {
        let (folder, file) = name.split_at(name.rfind('/').map_or(0, |slash| slash + 1));
        let list = format!("{folder}_rels/{file}.rels");
        if !self.has(&list) {
            return Ok(Vec::new());
        }
        let text = self.text(&list)?;
        let (tree, mut links) = (xml::parse(&text)?, Vec::new());
        for node in tree.root().all("Relationship") {
            let value = |name| node.value(name).unwrap_or_default();
            let (target, is_outside) = (value("Target"), value("TargetMode") == "External");
            links.push(Link {
                id: value("Id").to_owned(),
                kind: value("Type").rsplit('/').next().unwrap_or_default().to_owned(),
                target: if is_outside { target.to_owned() } else { resolve(folder, target) },
                is_outside,
            });
        }
        Ok(links)
    }

    /// Gives `visit` a part, and notes the pictures and files in it. A missing part is noted too,
    /// since the rest of the document is still of use.
    pub fn visit(&self, name: &str, out: &mut Markdown, visit: Visit) -> Result<()> {
        if !self.has(name) {
            out.unread.push(format!("Its part {name:.100} is missing."));
            return Ok(());
        }
        let (text, links) = (self.text(name)?, self.links(name)?);
        let tree = xml::parse(&text)?;
        // A chart's workbook holds the figures that the chart itself has.
        if tree.root_element().name() != "chartSpace" {
            note_contents(&links, out);
        }
        visit(Part { package: self, root: tree.root_element(), links: &links }, out)
    }

    /// Visits each linked part of one of those kinds.
    pub fn visit_all(
        &self,
        links: &[Link],
        kinds: &[&str],
        out: &mut Markdown,
        visit: Visit,
    ) -> Result<()> {
        for kind in kinds {
            for link in links.iter().filter(|it| it.kind == *kind && !it.is_outside) {
                self.visit(&link.target, out, visit)?;
            }
        }
        Ok(())
    }
}

impl<'a> Part<'a> {
    /// Where that attribute of an element leads.
    pub fn target(self, node: Node, attribute: &str) -> Option<&'a str> {
        let id = node.link_id(attribute)?;
        self.links.iter().find(|link| link.id == id).map(|link| link.target.as_str())
    }

    pub fn visit_all(self, kinds: &[&str], out: &mut Markdown, visit: Visit) -> Result<()> {
        self.package.visit_all(self.links, kinds, out, visit)
    }
}

pub fn note_contents(links: &[Link], out: &mut Markdown) {
    for link in links.iter().filter(|it| !it.is_outside) {
        match link.kind.as_str() {
            "image" => out.has_pictures = true,
            "oleObject" | "package" | "aFChunk" => out.embedded_files += 1,
            _ => {}
        }
    }
}

pub fn resolve(folder: &str, target: &str) -> String {
    let mut steps = Vec::new();
    let folder = if target.starts_with('/') { "" } else { folder };
    for step in folder.split('/').chain(target.split(['/', '\\'])) {
        match step {
            "" | "." => {}
            ".." => drop(steps.pop()),
            _ => steps.push(step),
        }
    }
    steps.join("/")
}

//! Writes a tree into a folder.

use std::{
    collections::{HashMap, HashSet},
    fs,
    path::{Path, PathBuf},
};

use cms_client::{
    FieldDef, FieldKind, Id, Item, RepoPath, Schema, Select, State, Value, field::DISPLAY_NAME,
};
use formats::text::composed;
use futures::{StreamExt, TryStreamExt};
use serde::Serialize;
use serde_json::Value as Json;
use walkdir::WalkDir;

use super::form::{
    CONTENT, DESCRIPTION, Description, FORMAT, Layout, LeftOut, MANIFEST, Manifest, local_name,
};
use crate::{
    Caller, Problem, Progress, Result, boxed,
    tools::Restriction,
    transfer::{
        disk::{Part, at, folder_of, make_folder, present},
        names::fits_here,
    },
    values::shown,
};

const FILES_AT_ONCE: usize = 8;
/// Holds the new files until all are there, so that a failure leaves an earlier export whole.
const STAGING: &str = ".cms-bridge-export";

pub struct Exported {
    pub items: usize,
    /// Each with its path in the CMS.
    pub left_out: Vec<(String, String)>,
    pub are_permissions_unread: bool,
}

struct Exporter<'a> {
    caller: &'a Caller,
    schema: &'a Schema,
    top: RepoPath,
    folder: &'a Path,
    layout: Layout,
    /// By id, each item's path below the top.
    paths: HashMap<Id, String>,
    closed: HashSet<Id>,
}

impl Caller {
    #[boxed]
    pub async fn export_tree(
        &self,
        top: &str,
        folder: &Path,
        progress: Progress,
    ) -> Result<Exported> {
        self.tool("read_file")?;
        check_folder(folder)?;
        let scope = self.scope();
        let top = scope.get(&top.parse()?, &Select::Content, None).await?;
        if top.size.is_some() {
            return Err(Problem::invalid_arguments(format!(
                "{} is a file. Use download.",
                top.path
            )));
        }
        let tree = scope.tree(&top.path, Some(Vec::new())).await?;
        self.actor.limits().check_set_size(tree.len())?;
        let (closed, schema) = (scope.closed_items(&tree).await?, scope.schema().await?);
        let mut manifest = Manifest {
            format: FORMAT,
            permissions_unread: closed.is_none(),
            closed_above: scope.is_closed_place(&top.path.folder()).await? != Some(false),
            ..Manifest::default()
        };
        let mut exporter = Exporter {
            caller: self,
            schema: &schema,
            top: top.path.clone(),
            folder,
            layout: Layout::default(),
            paths: HashMap::new(),
            closed: closed.into_iter().flatten().collect(),
        };
        let ids = exporter.choose(tree.into_iter().filter_map(|hit| hit.item), &mut manifest);
        let staging = folder.join(STAGING);
        if present(&staging)?.is_some() {
            fs::remove_dir_all(&staging).map_err(at(&staging))?;
        }
        make_folder(folder, &staging, false)?;
        let written = async {
            manifest.top = exporter.describe(&top, ".", &mut manifest.left_out).await?;
            exporter.write_items(&ids, &mut manifest, progress).await?;
            exporter.take_place_of_earlier(&mut manifest)
        };
        let written = written.await;
        fs::remove_dir_all(&staging).ok();
        written?;
        // Git must not change line ends, since a file's bytes are the item's.
        let attributes = folder.join(CONTENT).join(".gitattributes");
        if present(&attributes)?.is_none() {
            fs::write(&attributes, "* -text\n").map_err(at(&attributes))?;
        }
        let named = |it: LeftOut| {
            (top.path.join(&it.path).as_str().trim_end_matches("/.").to_owned(), it.reason)
        };
        Ok(Exported {
            items: manifest.items.len(),
            left_out: manifest.left_out.into_iter().map(named).collect(),
            are_permissions_unread: manifest.permissions_unread,
        })
    }
}

/// An export replaces an earlier one, and nothing else.
fn check_folder(folder: &Path) -> Result<()> {
    let (manifest, content) = (folder.join(MANIFEST), folder.join(CONTENT));
    let is_ours = match present(&manifest)? {
        Some(_) => {
            let read: Json = serde_json::from_slice(&fs::read(&manifest).map_err(at(&manifest))?)
                .unwrap_or_default();
            read["format"].as_u64().is_some_and(|it| it <= FORMAT.into())
                && read["items"].is_array()
        }
        None => present(&content)?.is_none(),
    };
    if is_ours {
        return Ok(());
    }
    Err(Problem::conflict(format!(
        "{} has a {MANIFEST} or a folder {CONTENT} that is not from an export of this release. Choose another folder.",
        folder.display()
    )))
}

fn write_json(file: &Path, value: &impl Serialize) -> Result<()> {
    present(file)?;
    let text = serde_json::to_string_pretty(value).map_err(|_| Problem::fault())? + "\n";
    fs::write(file, text).map_err(at(file))
}

impl Exporter<'_> {
    /// The ids of the items that can be exported, in their order.
    fn choose(&mut self, tree: impl Iterator<Item = Item>, manifest: &mut Manifest) -> Vec<Id> {
        let (mut ids, mut chosen) = (Vec::new(), HashSet::from([self.top.clone()]));
        let mut types = HashSet::new();
        for item in tree {
            let Some(path) = self.relative(&item.path).filter(|_| item.path != self.top) else {
                types.insert(item.type_name);
                continue;
            };
            let reason = match self.schema.get(&item.type_name) {
                None => Some("your CMS user cannot see its type"),
                Some(known) if known.is_identity() => Some("it is a user or a group"),
                // On Windows, a backslash from the CMS could lead out of the folder.
                Some(_) if !fits_here(&local_name(item.path.name())) => {
                    Some("no file on this machine can have its name")
                }
                Some(_) => {
                    (!chosen.contains(&item.path.folder())).then_some("its folder is left out")
                }
            };
            if let Some(reason) = reason {
                manifest.left_out.push(LeftOut { path, reason: reason.to_owned() });
                continue;
            }
            self.layout.files.extend(item.size.map(|_| path.clone()));
            self.paths.insert(item.id, path);
            ids.push(item.id);
            chosen.insert(item.path);
            types.insert(item.type_name);
        }
        for name in types {
            let fields = self.schema.get_or_base(&name).fields.iter().filter(|it| !it.read_only);
            let usual = fields.map(|it| (it.name.clone(), shown(it.usual(), Some(it)))).collect();
            manifest.usual.insert(name, usual);
        }
        ids
    }

    fn relative(&self, path: &RepoPath) -> Option<String> {
        let below = path.rebased(&self.top, &RepoPath::stored("."))?;
        Some(below.as_str().strip_prefix("./").unwrap_or(".").to_owned())
    }

    fn take_place_of_earlier(&self, manifest: &mut Manifest) -> Result<()> {
        let [staging, content] = [STAGING, CONTENT].map(|name| self.folder.join(name));
        make_folder(self.folder, &content, false)?;
        manifest.unfinished = true;
        write_json(&self.folder.join(MANIFEST), manifest)?;
        self.remove_stale()?;
        for file in self.files() {
            let target = content.join(&file);
            make_folder(self.folder, folder_of(&target), false)?;
            present(&target)?;
            fs::rename(staging.join(file), &target).map_err(at(&target))?;
        }
        manifest.unfinished = false;
        write_json(&self.folder.join(MANIFEST), manifest)
    }

    fn files(&self) -> impl Iterator<Item = PathBuf> {
        let descriptions = self.paths.values().map(|it| self.layout.description(it));
        descriptions.chain(self.layout.files.iter().map(|it| self.layout.bytes(it)))
    }

    /// Removes the files of the items that an earlier export had, and the folders that this empties.
    fn remove_stale(&self) -> Result<()> {
        let content = self.folder.join(CONTENT);
        let key = |path: PathBuf| composed(&content.join(path).to_string_lossy()).into_owned();
        let wanted: HashSet<_> = self.files().map(key).collect();
        let found: Vec<_> = WalkDir::new(&content)
            .min_depth(1)
            .contents_first(true)
            .into_iter()
            .flatten()
            .collect();
        for entry in found.iter().filter(|it| it.file_type().is_file()) {
            let description = entry.path().to_string_lossy();
            let Some(bytes) = description.strip_suffix(DESCRIPTION) else { continue };
            for file in
                [bytes, &description].into_iter().filter(|it| !wanted.contains(&*composed(it)))
            {
                if fs::symlink_metadata(file).is_ok_and(|it| it.is_file()) {
                    fs::remove_file(file).map_err(at(Path::new(file)))?;
                }
            }
        }
        // One that still holds something stays.
        found
            .iter()
            .filter(|it| it.file_type().is_dir())
            .for_each(|it| drop(fs::remove_dir(it.path())));
        Ok(())
    }

    async fn write_items(
        &self,
        ids: &[Id],
        manifest: &mut Manifest,
        progress: Progress,
    ) -> Result<()> {
        let items = self.caller.scope().contents(ids);
        let mut written = items.map_ok(|item| self.write(item)).try_buffered(FILES_AT_ONCE).boxed();
        while let Some((path, left_out)) = written.try_next().await? {
            manifest.items.push(path);
            manifest.left_out.extend(left_out);
            progress(manifest.items.len() as u64, Some(ids.len() as u64));
        }
        if manifest.items.len() < ids.len() {
            return Err(changed_meanwhile(&self.top));
        }
        Ok(())
    }

    async fn write(&self, item: Item) -> Result<(String, Vec<LeftOut>)> {
        let path =
            self.paths.get(&item.id).filter(|it| self.relative(&item.path).as_ref() == Some(it));
        let (path, mut left_out) = (path.ok_or_else(|| changed_meanwhile(&self.top))?, Vec::new());
        let content = self.folder.join(STAGING);
        let file = content.join(self.layout.description(path));
        make_folder(self.folder, file.parent().unwrap_or(&content), false)?;
        let mut description = self.describe(&item, path, &mut left_out).await?;
        if let Some(size) = &mut description.size {
            let part = Part::of(&content.join(self.layout.bytes(path)))?;
            if *size > 0 {
                let download = self
                    .caller
                    .download(&item, None, None)
                    .await
                    .map_err(|it| it.at(&item.path))?;
                *size = part.fill(download.bytes, |_| ()).await?;
            }
            part.finish().await?;
        }
        write_json(&file, &description)?;
        Ok((path.clone(), left_out))
    }

    async fn describe(
        &self,
        item: &Item,
        path: &str,
        left_out: &mut Vec<LeftOut>,
    ) -> Result<Description> {
        let mut description = Description {
            type_name: item.type_name.clone(),
            state: Some(item.state).filter(|state| *state != State::Published),
            size: item.size,
            ..Description::default()
        };
        for field in
            self.schema.get_or_base(&item.type_name).fields.iter().filter(|it| it.is_content())
        {
            let value = item.field(&field.name);
            let is_own = match field.name.as_str() {
                DISPLAY_NAME => !item.shows_its_name() && value.as_text() != item.name(),
                // The CMS makes it, as it does a post's address, so nothing is lost with it.
                _ if field.kind == FieldKind::Other && field.why_read_only.is_none() => false,
                _ => {
                    *value != field.usual()
                        && !(*value == Value::Unset && field.usual() == field.kind.blank())
                }
            };
            match is_own.then(|| self.json(value, field)) {
                Some(Ok(json)) => drop(description.fields.insert(field.name.clone(), json)),
                Some(Err(why)) => left_out.push(LeftOut {
                    path: path.to_owned(),
                    reason: format!("{} {why}", field.name),
                }),
                None => {}
            }
        }
        if self.closed.contains(&item.id) {
            description.permissions = Some(match self.caller.tool("get_permissions") {
                Ok(_) => Restriction::from(&self.caller.scope().permissions(item).await?),
                Err(_) => Restriction { inherits: false, entries: None },
            });
        }
        Ok(description)
    }

    /// An error says why the value is left out.
    fn json(&self, value: &Value, field: &FieldDef) -> Result<Json, &'static str> {
        let target = |path: &RepoPath| match self.relative(path) {
            Some(below) if below == "." => below,
            Some(below) => format!("./{below}"),
            None => path.to_string(),
        };
        match value {
            _ if field.read_only => Err("cannot be written"),
            Value::Links(links) => {
                let paths: Option<Vec<_>> =
                    links.iter().map(|link| link.path.as_ref().map(target)).collect();
                Ok(shown(Value::Choices(paths.ok_or("points outside your roots")?), Some(field)))
            }
            Value::Text(text) if field.kind == FieldKind::Image => {
                Ok(target(&text.parse().map_err(|_| "holds a picture that is no item")?).into())
            }
            _ => Ok(shown(value.clone(), Some(field))),
        }
    }
}

fn changed_meanwhile(top: &RepoPath) -> Problem {
    Problem::conflict(format!(
        "Items were moved or deleted below {top} during the export. Run it again."
    ))
}

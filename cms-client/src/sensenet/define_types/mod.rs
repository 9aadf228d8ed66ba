//! Gives sensenet the types of a types file.

mod check;
mod field;
mod xml;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::json;

use self::{
    check::{Wanted, checked},
    xml::{Ctd, element},
};
use super::{
    AT_ONCE, Sensenet,
    http::{Resource, parse_written},
    types::{Catalog, SYSTEM_FOLDER},
};
use crate::{
    Access, AccessEntry, Blob, ContentType, EVERYONE, Error, Id, Link, RepoPath, Result,
    tasks::side_by_side, types_file::TypesFile,
};

const TYPES: &str = "/Root/System/Schema/ContentTypes";
const CHILDREN: &str = "AllowedChildTypes";

/// A type's definition, as it is to be stored.
struct Draft {
    name: String,
    /// With none, the type is new.
    id: Option<Id>,
    /// How many ancestors it has.
    depth: usize,
    ctd: Ctd,
    handler: String,
    /// `None` where it takes what its parent takes.
    children: Option<Vec<String>>,
    /// Whether the file declares it, as opposed to naming it as a container.
    is_declared: bool,
    changes: Vec<String>,
}

impl Sensenet {
    pub(super) async fn apply_types(&self, file: &str, dry_run: bool) -> Result<Vec<String>> {
        let (declared, catalog) =
            (TypesFile::parse(file, false)?, self.types.read(&self.api).await?);
        let mut drafts = self.drafts(&checked(&declared, &catalog)?, &catalog).await?;
        let mut by_depth: BTreeMap<_, Vec<_>> = BTreeMap::new();
        // One at a time, since a type may need an earlier one, and sensenet reloads them all.
        for draft in &mut drafts {
            let id = match dry_run || draft.changes.is_empty() {
                true => draft.id,
                false => Some(self.store(draft).await?),
            };
            if let Some(id) = id.filter(|_| draft.is_declared) {
                by_depth.entry(draft.depth).or_default().push((id, draft));
            }
        }
        // From the top down, since a subtype inherits what its parent is granted.
        for level in by_depth.into_values() {
            let showing = level.into_iter().map(|(id, draft)| async move {
                if self.show_to_everyone(id, dry_run).await? && draft.id.is_some() {
                    draft.changes.push(format!("{}: let every user see the type.", draft.name));
                }
                Result::<_>::Ok(())
            });
            side_by_side(AT_ONCE, showing).await?;
        }
        let said: Vec<_> = drafts.into_iter().flat_map(|draft| draft.changes).collect();
        if !dry_run && !said.is_empty() {
            self.types.read(&self.api).await?;
        }
        Ok(said)
    }

    async fn drafts(&self, wanted: &[Wanted<'_>], catalog: &Catalog) -> Result<Vec<Draft>> {
        let heads = || wanted.iter().map(|each| &each.declared.head);
        let named = heads().flat_map(|head| head.spec.allowed_in.iter().chain([&head.name]));
        let reads = BTreeSet::from_iter(named).into_iter().filter_map(|name| {
            let old = catalog.schema.get(name)?;
            Some(async move { self.stored_draft(old, catalog).await.map(|draft| (name, draft)) })
        });
        let mut stored: HashMap<_, _> = side_by_side(AT_ONCE, reads).await?.into_iter().collect();
        let mut drafts: Vec<Draft> = Vec::new();
        for each in wanted {
            let name = &each.declared.head.name;
            let mut draft = match stored.remove(name) {
                Some(old) => old,
                None => Draft::new(each, drafts.iter().find(|it| it.name == each.parent), catalog)?,
            };
            draft.declare(each, catalog)?;
            drafts.push(draft);
        }
        let mut places: HashMap<_, _> = drafts.iter().map(|it| it.name.clone()).zip(0..).collect();
        for head in heads() {
            for container in &head.spec.allowed_in {
                if !places.contains_key(container) {
                    places.insert(container.clone(), drafts.len());
                    drafts.push(
                        stored.remove(container).ok_or_else(|| Error::hidden_type(container))?,
                    );
                }
                let draft = &mut drafts[places[container]];
                if draft.children.is_none() {
                    return Err(head.place.error(format!(
                        "a {container} takes what the container above it takes. Name that \
                         container's type in allowed_in, such as Workspace or DocumentLibrary."
                    )));
                }
                draft.allow(std::slice::from_ref(&head.name))?;
            }
        }
        Ok(drafts)
    }

    async fn stored_draft(&self, old: &ContentType, catalog: &Catalog) -> Result<Draft> {
        let lineage = old.ancestors.iter().rev().chain([&old.name]);
        let path = lineage.fold(RepoPath::stored(TYPES), |path, name| path.join(name));
        let id = self.located(&path.into()).await?.id;
        let bytes = Blob::from(self.api.get(&Resource::binary(id, "Binary")).await?.to_vec());
        let text = bytes.text(formats::file::Kind::Text, None).await;
        Ok(Draft {
            name: old.name.clone(),
            id: Some(id),
            depth: old.ancestors.len(),
            ctd: Ctd(text.map_err(|error| Error::invalid(format!("{}: {error}", old.name)))?.text),
            handler: catalog.handlers.get(&old.name).cloned().unwrap_or_default(),
            children: old.child_types.clone(),
            is_declared: false,
            changes: Vec::new(),
        })
    }

    /// sensenet finds a type by the name in its XML, and puts a new one below its parent.
    async fn store(&self, draft: &Draft) -> Result<Id> {
        let mut upload =
            json!({"FileName": draft.name, "ContentType": "ContentType", "FileText": draft.ctd.0});
        if let Some(id) = draft.id {
            upload["ContentId"] = id.into();
        }
        let action = Resource::at(&RepoPath::stored(TYPES))?.member("Upload");
        let reply = self.api.post(&action, upload).await.map_err(|error| Error {
            detail: format!("{} was not stored. {error} Run it again to go on.", draft.name),
            ..error
        })?;
        let id = parse_written::<serde_json::Value>(&reply)?["Id"].to_string();
        parse_written(id.as_bytes())
    }

    /// Nobody can make an item of a type that they may not see. Gives whether that had to be allowed.
    async fn show_to_everyone(&self, id: Id, dry_run: bool) -> Result<bool> {
        let everyone = Link { id: EVERYONE, path: None, is_identity: true };
        let entries = self.permissions(id).await?.entries;
        let is_decided = |it: &AccessEntry| it.allow.contains("See") || !it.deny.is_empty();
        if entries.iter().any(|it| it.identity == everyone && is_decided(it)) {
            return Ok(false);
        }
        let mut entry = AccessEntry::empty(everyone, false);
        entry.grant("See");
        if !dry_run {
            self.set_entries(id, &[entry]).await?;
        }
        Ok(true)
    }
}

impl Draft {
    /// `parent` is that type's draft, if the file declares it too.
    fn new(wanted: &Wanted, parent: Option<&Self>, catalog: &Catalog) -> Result<Self> {
        let (name, spec) = (&wanted.declared.head.name, &wanted.declared.head.spec);
        let (handler, inherited, above) = match parent {
            Some(parent) => (parent.handler.clone(), parent.children.clone(), parent.depth),
            None => {
                let handler = catalog.handlers.get(wanted.parent).cloned().unwrap_or_default();
                let parent = catalog.schema.find(wanted.parent)?;
                (handler, parent.child_types.clone(), parent.ancestors.len())
            }
        };
        let mut draft = Self {
            name: name.clone(),
            id: None,
            depth: above + 1,
            ctd: Ctd::new(name, wanted.parent, &handler),
            handler,
            children: Some(vec![SYSTEM_FOLDER.to_owned()]),
            is_declared: true,
            changes: Vec::new(),
        };
        // Unlike a types file, sensenet does not hand a type's children down to its subtypes.
        match spec.children.clone().or(inherited.filter(|_| !spec.children_as_parent)) {
            Some(children) => draft.allow(&children)?,
            None => {
                draft.children = None;
                draft.ctd.set(&[CHILDREN], r#"<AllowedChildTypes transitive="true"/>"#)?;
            }
        }
        draft.changes.insert(0, format!("{name}: add the type."));
        Ok(draft)
    }

    fn declare(&mut self, wanted: &Wanted, catalog: &Catalog) -> Result<()> {
        let (head, old) = (&wanted.declared.head, catalog.schema.get(&self.name));
        let spec = &head.spec;
        self.is_declared = true;
        if self.children.is_some() && spec.children_as_parent
            || self.children.is_none() && spec.children.is_some()
        {
            return Err(head
                .place
                .error("children_as_parent cannot be changed once a type is there."));
        }
        self.allow(spec.children.as_deref().unwrap_or_default())?;
        let title = spec.display_name.as_ref().or(old.is_none().then_some(&head.name));
        for (tag, new, stored) in [
            ("DisplayName", title, old.and_then(|it| it.display_name.as_ref())),
            ("Description", spec.description.as_ref(), old.and_then(|it| it.description.as_ref())),
        ] {
            if let Some(text) = new.filter(|_| new != stored) {
                self.ctd.set(&[tag], &element(tag, text))?;
                self.changes.extend(old.map(|_| format!("{}: change its {tag}.", self.name)));
            }
        }
        for (new, class) in &wanted.fields {
            let had = old.or(catalog.schema.get(wanted.parent)).and_then(|it| it.field(&new.name));
            let before = self.ctd.clone();
            field::write(&mut self.ctd, had, new, class)?;
            if self.ctd != before {
                let verb = if had.is_some() { "change" } else { "add" };
                let caution = match had.is_some_and(|had| field::is_stricter(had, new)) {
                    true => ", to stricter rules that stored values may not meet",
                    false => "",
                };
                self.changes
                    .push(format!("{}: {verb} the field {}{caution}.", self.name, new.name));
            }
        }
        self.ctd.text(&[]).map(drop).map_err(|error| head.place.error(error))
    }

    /// Lets its items hold these types too.
    fn allow(&mut self, types: &[String]) -> Result<()> {
        let Some(children) = &mut self.children else { return Ok(()) };
        for name in types {
            if children.contains(name) {
                continue;
            }
            let listed = self.ctd.text(&[CHILDREN])?.unwrap_or_default();
            let listed = format!("{},{name}", listed.trim());
            self.ctd.set(&[CHILDREN], &element(CHILDREN, listed.trim_start_matches(',')))?;
            children.push(name.clone());
            self.changes.push(format!("{}: let it hold {name}.", self.name));
        }
        Ok(())
    }
}

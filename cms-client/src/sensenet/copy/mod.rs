//! Copies a subtree. sensenet copies under a name of its own choosing, item by item, and lets every
//! copy inherit. So a subtree with a break in inheritance is built where only this user can read it,
//! and is opened from the bottom up.

mod replica;
mod route;
mod scaffold;
mod survey;

use std::collections::HashMap;

use jiff::Timestamp;
use serde_json::json;

use self::{
    replica::{Blueprint, Values, switched_off},
    route::{Route, Seals},
    scaffold::denials,
    survey::Survey,
};
use super::{
    Sensenet,
    http::after_write,
    items::{COPY_TIME, backdated, found},
};
use crate::{
    Access, AccessEntry, Content, Details, Error, ErrorKind, Id, Item, Locator, Modes, RepoPath,
    Result, Select, clean_name, field, kind,
};

const PLACEHOLDER: &str = "unfinished-copy-";

/// One copy, while it is being made.
struct Copying<'a> {
    cms: &'a Sensenet,
    source: &'a Item,
    survey: &'a Survey,
    to: &'a RepoPath,
    /// What a failure would leave behind.
    made: Option<Locator>,
}

impl Sensenet {
    pub(super) async fn paths_of_copy(
        &self,
        source: &Item,
        target: &Details,
        name: &str,
        token: &str,
    ) -> Result<Vec<RepoPath>> {
        let (survey, to) = (self.survey(source).await?, target.item.path.join(name));
        Ok(match self.route(source, &survey, target, &to).await? {
            Route::Open(way) => way[..way.len() - 1].to_vec(),
            Route::Staged(_) | Route::Rebuilt(..) => {
                vec![to.with_name(&clean_name(&format!("{PLACEHOLDER}{token}")))]
            }
        })
    }

    pub(super) async fn make_copy(
        &self,
        source: &Item,
        to: &RepoPath,
        via: &[RepoPath],
    ) -> Result<Item> {
        let parent = to.folder().into();
        let (survey, target, is_taken) =
            futures::try_join!(self.survey(source), self.read_details(&parent), self.exists(to))?;
        if is_taken {
            return Err(Error::taken(to));
        }
        let route = self.route(source, &survey, &target, to).await?;
        let placeholder = via.first().filter(|path| path.name().starts_with(PLACEHOLDER));
        let start = self.clock();
        let mut copying = Copying { cms: self, source, survey: &survey, to, made: None };
        let outcome = match (&route, placeholder) {
            (Route::Open(way), _) if way[..way.len() - 1] == *via => copying.openly(way).await,
            (Route::Staged(seals), Some(place)) => copying.staged(place, seals).await,
            (Route::Rebuilt(seals, blueprints), Some(place)) => {
                copying.rebuilt(place, seals, blueprints).await
            }
            _ => Err(Error::conflict(format!(
                "The permissions of {}, or the names in use around it, have changed since the copy \
                 was planned. Try again.",
                source.path
            ))),
        };
        match (outcome, copying.made) {
            (Ok(copy), _) => {
                // A save within this time could not be told from the copying itself.
                tokio::time::sleep(COPY_TIME).await;
                Ok(copy)
            }
            (Err(error), Some(made)) if error.kind != ErrorKind::OutcomeUnknown => {
                Err(self.give_up_copy(&made, start, error).await)
            }
            (Err(error), _) => Err(error),
        }
    }

    /// The error to report for a copy that has begun, once that has been cleared away.
    async fn give_up_copy(&self, made: &Locator, start: Timestamp, cause: Error) -> Error {
        let is_gone = match found(self.get(made, &Select::Content, None).await) {
            Ok(Some(part)) => self.remove_if_untouched(&part, start).await,
            Ok(None) => self.api.exists(made).await.map(|exists| !exists),
            Err(error) => Err(error),
        };
        match is_gone {
            Ok(true) => cause,
            Err(error) if error.kind == ErrorKind::OutcomeUnknown => error,
            _ => Error::failed(format!("The copy failed, and a part of it remains. {cause}")),
        }
    }
}

impl Copying<'_> {
    async fn openly(&mut self, way: &[RepoPath]) -> Result<Item> {
        let id = match self.copy_source(&way[0].folder()).await {
            Ok(id) => id,
            Err(error) => {
                // After a conflict, what is at that path is someone else's.
                let made_nothing =
                    matches!(error.kind, ErrorKind::Conflict | ErrorKind::Unavailable);
                self.made = (!made_nothing).then(|| (&way[0]).into());
                return Err(error);
            }
        };
        self.made = Some(id.into());
        if way[0].parent() != self.to.parent() {
            self.cms.move_item(id, &self.to.folder()).await?;
        }
        self.named(id).await
    }

    async fn staged(&mut self, place: &RepoPath, seals: &Seals) -> Result<Item> {
        let stage = self.closed_item(place, kind::FOLDER, switched_off(Modes::OWN), &[]).await?;
        let id = self.copy_source(&stage.path).await?;
        let copy = self.named(id).await?;
        for (path, permissions) in seals.iter().filter(|(_, permissions)| !permissions.inherits) {
            self.cms.seal(self.counterpart(path, &copy).await?, permissions).await?;
        }
        let moved = self.cms.move_item(id, &self.to.folder()).await;
        if moved.as_ref().err().is_none_or(|error| error.kind == ErrorKind::Failed) {
            // The copy may be out of the stage, so removing that no longer takes it back.
            self.made = None;
        }
        moved?;
        self.cms.delete(stage.id, true).await.map_err(after_write)?;
        self.cms.get(&id.into(), &Select::Content, None).await.map_err(after_write)
    }

    async fn rebuilt(
        &mut self,
        place: &RepoPath,
        seals: &Seals,
        blueprints: &[Blueprint],
    ) -> Result<Item> {
        let entries = |path: &RepoPath| {
            seals.iter().find(|(sealed, _)| sealed == path).map_or(&[][..], |(_, it)| &it.entries)
        };
        let off = || switched_off(Modes::OWN.into_iter().chain(Modes::PASSED_DOWN));
        let empty = self
            .closed_item(place, &self.source.type_name, off(), entries(&self.source.path))
            .await?;
        let top = self.save(&empty, blueprints[0].values.clone()).await?;

        let mut replicas = HashMap::from([(&self.source.path, (&blueprints[0], top.clone()))]);
        for blueprint @ Blueprint { original, values } in &blueprints[1..] {
            let path = replicas[&original.path.folder()].1.path.join(original.name());
            let values = values.clone().into_iter().chain(off()).collect();
            let replica = self.create(&path, &original.type_name, values).await?;
            self.cms.set_entries(replica.id, &denials(entries(&original.path))).await?;
            replicas.insert(&original.path, (blueprint, replica));
        }
        for (original, (_, replica)) in &replicas {
            let is_copied = |path: &RepoPath| {
                path.parent().as_ref() == Some(original) && !replicas.contains_key(path)
            };
            let mut children = Vec::from_iter(
                self.survey.ids.iter().filter(|(path, _)| is_copied(path)).map(|(_, id)| *id),
            );
            children.sort_unstable();
            if !children.is_empty() {
                self.cms.copy_items(&children, self.survey.ids.len(), &replica.path).await?;
            }
        }

        for (path, permissions) in seals {
            if let Some((blueprint, replica)) = replicas.get_mut(path) {
                let mut modes = blueprint.modes(Modes::PASSED_DOWN);
                if replica.id != top.id {
                    modes.extend(blueprint.modes(Modes::OWN));
                }
                *replica = self.save(replica, modes).await?;
                self.cms.seal(replica.id, permissions).await?;
            } else if !permissions.inherits {
                self.cms.seal(self.counterpart(path, &top).await?, permissions).await?;
            }
        }
        let (blueprint, top) = &replicas[&self.source.path];
        self.rename(top, blueprint.modes(Modes::OWN)).await
    }

    async fn copy_source(&self, target: &RepoPath) -> Result<Id> {
        self.cms.copy_items(&[self.source.id], self.survey.ids.len(), target).await
    }

    /// Makes an item that holds nothing yet, and closes it to everyone else.
    async fn closed_item(
        &mut self,
        place: &RepoPath,
        type_name: &str,
        modes: Values,
        entries: &[AccessEntry],
    ) -> Result<Item> {
        let item = self.create(place, type_name, modes).await?;
        self.made = Some(item.id.into());
        self.cms.close(item.id, entries).await.map(|()| item)
    }

    /// With an early stamp, an item does not pass for edited if sensenet is slow to make it.
    async fn create(&self, path: &RepoPath, type_name: &str, mut values: Values) -> Result<Item> {
        values.insert(field::MODIFIED_AT.to_owned(), json!(format!("{:.3}", self.cms.clock())));
        self.cms.post_new(path, type_name, values).await
    }

    /// The id of the copy of the item at `original`, where `top` is the copy of the source.
    async fn counterpart(&self, original: &RepoPath, top: &Item) -> Result<Id> {
        let path = original
            .rebased(&self.source.path, &top.path)
            .ok_or_else(|| Error::no_item(original))?;
        Ok(self.cms.located(&path.into()).await?.id)
    }

    /// The copy `id`, under the name that it is to have.
    async fn named(&self, id: Id) -> Result<Item> {
        let copy = self.cms.get(&id.into(), &Select::Content, None).await?;
        if copy.name() == self.to.name() {
            Ok(copy)
        } else {
            self.rename(&copy, Values::new()).await
        }
    }

    async fn rename(&self, copy: &Item, mut values: Values) -> Result<Item> {
        self.cms.check_rename(copy, self.to.name()).await?;
        values.insert("Name".to_owned(), json!(self.to.name()));
        self.save(copy, values).await
    }

    /// A save that is part of making the copy, and so does not count as an edit.
    async fn save(&self, copy: &Item, mut values: Values) -> Result<Item> {
        let user = self.cms.user().await?;
        if copy.authorship.is_some_and(|made| made.saved_by == user) {
            values.insert(field::MODIFIED_AT.to_owned(), backdated(copy));
        }
        self.cms.patch(copy, values).await
    }
}

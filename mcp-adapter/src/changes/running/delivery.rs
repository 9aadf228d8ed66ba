//! Sends one op, once, and finds out what became of it.

use cms_client::{Cms, Digest, Error, ErrorKind, Fields, Item, Locator, NewItem, RepoPath, Select};

use crate::{
    Caller, Problem, Result,
    changes::{NewBytes, Op, OwnAccess, View},
    problem::Found,
};

pub enum Delivery {
    /// With the item as the CMS now holds it; after a delete, as it was.
    Applied(Box<Item>),
    Refused(Problem),
    /// No answer came, and reading did not prove that it was applied. It may yet be.
    Lost,
    /// No answer came, and the CMS cannot be read either.
    Unreachable,
}

/// What reading the CMS shows of an op.
pub enum Trace {
    Applied(Box<Item>),
    Absent,
    /// The item is neither as it was nor as it should be, or the op leaves nothing to read.
    Unclear,
}

/// `item` is the plan's, as it is before `op`.
pub async fn deliver(caller: &Caller, op: &Op, item: &Item) -> Delivery {
    let cms = &*caller.profile.cms;
    let sent = send(cms, op, item).await;
    caller.bridge.write_count.add_one();
    let error = match sent {
        Ok(item) => return Delivery::Applied(Box::new(item)),
        Err(error) if matches!(error.kind, ErrorKind::Failed | ErrorKind::OutcomeUnknown) => error,
        // A conflict may mean that what is at the copy's place is someone else's.
        Err(error) if matches!(error.kind, ErrorKind::Conflict | ErrorKind::Unavailable) => {
            return Delivery::Refused(error.into());
        }
        Err(error) => return refuse(caller, op, error).await,
    };
    let is_over = error.kind == ErrorKind::Failed;
    match trace(caller, op, item, is_over).await {
        Ok(Trace::Applied(item)) => Delivery::Applied(item),
        Ok(Trace::Absent) if is_over => Delivery::Refused(error.into()),
        Ok(_) if is_over && matches!(op, Op::Copy { count: None, .. }) => {
            refuse(caller, op, error).await
        }
        Ok(_) => Delivery::Lost,
        Err(_) => Delivery::Unreachable,
    }
}

/// sensenet copies item by item, and keeps what it has made when it refuses one. That part is not
/// sealed, so it could be open to more people than its original.
async fn refuse(caller: &Caller, op: &Op, error: Error) -> Delivery {
    let Op::Copy { to, .. } = op else { return Delivery::Refused(error.into()) };
    let cms = &*caller.profile.cms;
    let cleared = match cms.locate(&to.into()).await {
        Ok((part, _)) => cms.destroy(part.id).await,
        Err(error) => Err(error),
    };
    caller.bridge.write_count.add_one();
    Delivery::Refused(match cleared.found() {
        Ok(_) => error.into(),
        Err(_) => Problem::partially_applied(format!(
            "{} Part of the copy may remain at {to}. Have it deleted.",
            error.detail
        )),
    })
}

async fn send(cms: &dyn Cms, op: &Op, item: &Item) -> Result<Item, Error> {
    let blob = |bytes: &'_ NewBytes| {
        bytes.blob.clone().ok_or_else(|| Error::invalid("The bytes are gone."))
    };
    let ids = |links: &[cms_client::Link]| links.iter().map(|link| link.id).collect::<Vec<_>>();
    let mut id = item.id;
    match op {
        Op::Create { path, type_name, fields, password } => {
            let (path, type_name) = (path.clone(), type_name.clone());
            return cms
                .create(&NewItem {
                    path,
                    type_name,
                    fields: fields.clone(),
                    password: password.clone(),
                })
                .await;
        }
        Op::CreateFile { path, type_name, bytes, .. } => {
            return cms.create_file(path, type_name, &blob(bytes)?).await;
        }
        Op::Update { after, rename, .. } => {
            let name = rename.as_ref().map(|rename| rename.to.name().to_owned());
            return cms.update(item, after, name).await;
        }
        Op::ReplaceFile(bytes) => return cms.replace_file(item, &blob(&bytes.after)?).await,
        Op::ChangeState { action, comment, .. } => {
            return cms.change_state(item, *action, comment.clone()).await;
        }
        Op::RestoreVersion { version, .. } => return cms.restore_version(item, *version).await,
        Op::Trash { .. } => return cms.trash(id).await.map(|()| item.clone()),
        Op::Destroy { .. } => return cms.destroy(id).await.map(|()| item.clone()),
        Op::Copy { source, to, .. } => id = cms.copy_to(*source, &to.folder()).await?,
        Op::Move(way) => cms.move_to(id, &way.to.folder()).await?,
        Op::Restore { to } => cms.restore(id, &to.folder()).await?,
        Op::AddMembers { members } => cms.change_members(id, &ids(members), &[]).await?,
        Op::RemoveMembers { members } => cms.change_members(id, &[], &ids(members)).await?,
        Op::SetPassword { password } => cms.set_password(id, password).await?,
        Op::RevokeKeys => cms.revoke_keys(id).await?,
        Op::Access { before, after } if before.inherits != after.inherits => {
            cms.set_inheritance(id, after.inherits).await?;
        }
        Op::Access { before, after } => {
            cms.set_entries(id, &before.entries_to_reach(after)).await?
        }
        Op::Seal { path, entries } => {
            let (copy, _) = cms.locate(&path.into()).await?;
            cms.set_inheritance(copy.id, false).await?;
            let open = OwnAccess::from(&cms.permissions(copy.id).await?);
            let sealed = OwnAccess { inherits: false, entries: entries.clone() };
            cms.set_entries(copy.id, &open.entries_to_reach(&sealed)).await?;
        }
    }
    // The CMS has said that it is done, which stands even if the item can no longer be read.
    let path = op.destination().unwrap_or(&item.path).clone();
    let foreseen = |_| Ok(Item { id, path, revision: String::new(), ..item.clone() });
    cms.get(&id.into(), &Select::Content, None).await.or_else(foreseen)
}

/// Reads what became of `op`, and clears away half an upload. If the CMS is known to be done with
/// the request (`is_over`), half a copy is cleared away too.
pub async fn trace(caller: &Caller, op: &Op, item: &Item, is_over: bool) -> Result<Trace> {
    let traced = read_trace(caller, op, item, is_over).await;
    caller.bridge.write_count.add_one();
    traced
}

async fn read_trace(caller: &Caller, op: &Op, item: &Item, is_over: bool) -> Result<Trace> {
    let view = View::without_roots(caller);
    let cms = view.cms();
    if matches!(op, Op::CreateFile { .. } | Op::ReplaceFile(_)) {
        cms.abandon_upload(&item.path).await?;
    }
    let place: Locator = match op.destination().filter(|_| op.makes_item()) {
        Some(path) => path.into(),
        None => item.id.into(),
    };
    let Some(now) = cms.get(&place, &Select::Content, None).await.found()? else {
        return Ok(match op {
            Op::Destroy { .. } => Trace::Applied(Box::new(item.clone())),
            _ if op.makes_item() => Trace::Absent,
            _ => Trace::Unclear,
        });
    };
    let is_untouched = now.revision == item.revision;
    let (is_applied, is_absent) = match op {
        Op::Create { type_name, fields, .. } => {
            (now.type_name == *type_name && holds(&now, fields), false)
        }
        Op::CreateFile { bytes, .. } => (has_bytes(&view, &now, &bytes.digest).await?, false),
        Op::Copy { count, .. } => {
            let copied = view.tree(&now, Select::Nothing, count.unwrap_or(0)).await?;
            let is_part =
                copied.as_ref().zip(*count).is_some_and(|(copied, count)| copied.len() < count);
            if is_part && is_over {
                cms.destroy(now.id).await?;
            }
            (copied.is_some() && !is_part, is_part && is_over)
        }
        Op::Update { before, after, rename } => {
            let is_named = |path: &RepoPath| now.name() == path.name();
            (
                holds(&now, after) && rename.as_ref().is_none_or(|way| is_named(&way.to)),
                holds(&now, before) && rename.as_ref().is_none_or(|way| is_named(&way.from)),
            )
        }
        Op::ReplaceFile(bytes) => {
            let digest = view.digest(&now).await?;
            (digest == bytes.after.digest, digest == bytes.before)
        }
        Op::RestoreVersion { after, bytes, .. } => {
            let has_bytes = match bytes {
                Some(bytes) => has_bytes(&view, &now, &bytes.after.digest).await?,
                None => true,
            };
            (!is_untouched && has_bytes && holds(&now, after), is_untouched)
        }
        Op::Move(way) => (now.path == way.to, now.path == way.from),
        Op::Restore { to } => (now.path == *to, now.path == item.path),
        Op::Trash { .. } if now.path.is_within(&RepoPath::trash()) => {
            return Ok(Trace::Applied(Box::new(item.clone())));
        }
        Op::Trash { .. } | Op::Destroy { .. } => (false, true),
        Op::ChangeState { from, to, .. } => {
            (to.map_or(now.state != *from, |to| now.state == to), now.state == *from)
        }
        Op::AddMembers { members } | Op::RemoveMembers { members } => {
            let count =
                members.iter().filter(|one| now.field("Members").as_links().contains(one)).count();
            let (all, none) = (count == members.len(), count == 0);
            if matches!(op, Op::AddMembers { .. }) { (all, none) } else { (none, all) }
        }
        Op::Access { before, after } => {
            let own = OwnAccess::from(&cms.permissions(now.id).await?);
            let agrees = |with: &OwnAccess, other: &OwnAccess| match with.inherits == other.inherits
            {
                true => other.entries_to_reach(with).iter().all(|entry| own.entry(entry) == *entry),
                false => own.inherits == with.inherits,
            };
            (agrees(after, before), agrees(before, after))
        }
        Op::SetPassword { .. } => (false, is_over && is_untouched),
        Op::Seal { .. } | Op::RevokeKeys => (false, false),
    };
    Ok(match (is_applied, is_absent) {
        (true, _) => Trace::Applied(Box::new(now)),
        (_, true) => Trace::Absent,
        _ => Trace::Unclear,
    })
}

pub fn holds(item: &Item, fields: &Fields) -> bool {
    fields.iter().all(|(name, value)| crate::values::has_value(item, name, value))
}

async fn has_bytes(view: &View, file: &Item, digest: &Digest) -> Result<bool> {
    Ok(file.size == Some(digest.size) && view.digest(file).await? == *digest)
}

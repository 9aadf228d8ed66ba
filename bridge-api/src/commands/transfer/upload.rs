//! `upload`: each file is a `write_file`, with its checks and its place in the journal.
//! For a caller whose writes wait, each is only checked, and all become one proposal.

use std::{
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use cms_client::{RepoPath, check_name};
use formats::text::folded;
use futures::TryStreamExt;
use mcp_adapter::{CallOptions, Caller, Consent, UploadStep, Writes, shapes::Write};
use serde_json::{Value, json};
use walkdir::WalkDir;

use super::{
    Options, call, chunks,
    exclusions::Exclusions,
    find, is_file, names,
    tally::{Outcome, Tally},
};
use crate::{
    commands::{as_local_caller, print, quoted},
    settings::{Flags, Settings},
};

#[derive(clap::Args)]
pub struct Upload {
    /// A file or folder on this machine
    local: PathBuf,
    /// Where it goes, such as /Root/Content/Team/Documents. Missing folders are made
    path: String,
    /// Also send hidden files and folders, such as .env and .git
    #[arg(long)]
    hidden: bool,
    #[command(flatten)]
    options: Options,
}

struct Uploader {
    caller: Caller,
    options: Options,
    limits: mcp_adapter::Limits,
    exclusions: Exclusions,
    tally: Tally,
    /// What is to be proposed, if the caller's writes wait.
    proposal: Option<Vec<UploadStep>>,
}

/// Whether a folder exists in the CMS, or a dry run has only planned it.
#[derive(Clone, Copy, PartialEq)]
enum Folder {
    Exists,
    Planned,
}

impl Upload {
    pub async fn run(self, settings: Settings, flags: &Flags) -> Result<ExitCode> {
        let Self { local, path: raw, hidden, options } = self;
        let path: RepoPath = raw.parse()?;
        let source =
            fs::metadata(&local).with_context(|| format!("{} cannot be read", local.display()))?;
        ensure!(source.is_dir() || source.is_file(), "{} is no file or folder", local.display());
        let limits = settings.bridge_options().limits;
        let own = [Some(settings.data_dir.clone()), flags.config.clone()];

        as_local_caller(settings, async |caller| {
            caller.tool("write_file")?;
            let exclusions = Exclusions::new(hidden, own.iter().flatten().map(PathBuf::as_path));
            let waits = caller.writes() != Writes::Direct;
            let verb = if waits { "proposed" } else { "uploaded" };
            let mut tally = Tally::new(verb, options.dry_run, bytes_in(&local, &exclusions))?;
            let proposal = (waits && !options.dry_run).then(Vec::new);
            tally.is_all_or_nothing = proposal.is_some();
            let options = Options { dry_run: options.dry_run || waits, ..options };
            let mut uploader = Uploader { caller, options, limits, exclusions, tally, proposal };
            let note = format!("Upload to {path}");
            if source.is_dir() {
                let folder = uploader.make_folders(&path).await?;
                uploader.send_contents(&local, &path, folder).await?;
            } else {
                let there = find(&uploader.caller, path.as_str()).await?;
                let is_folder = there.as_ref().map_or(raw.ends_with('/'), |item| !is_file(item));
                if there.is_none() {
                    check_name(path.name())?;
                }
                let place = match is_folder {
                    true => uploader.place_in(&path, &local, false).await?,
                    false => path.into(),
                };
                let parent = place.path.parent().context("/Root is not a file")?;
                let folder = uploader.make_folders(&parent).await?;
                uploader.send_and_count(&local, &place, folder).await?;
            }
            uploader.finish(note, flags).await
        })
        .await
    }
}

fn bytes_in(local: &Path, exclusions: &Exclusions) -> u64 {
    let entries = WalkDir::new(local).into_iter().filter_entry(|entry| {
        let is_sent = |found| exclusions.reason(entry.path(), &found).is_none();
        entry.depth() == 0 || fs::symlink_metadata(entry.path()).is_ok_and(is_sent)
    });
    let entries = entries.filter_map(|entry| entry.ok()?.metadata().ok());
    entries.filter(|entry| entry.is_file()).map(|file| file.len()).sum()
}

/// Where a file or folder goes.
struct Place {
    path: RepoPath,
    /// Its local name, if the CMS would refuse that.
    display_name: Option<String>,
}

impl From<RepoPath> for Place {
    fn from(path: RepoPath) -> Self {
        Self { path, display_name: None }
    }
}

impl Uploader {
    /// `has_rival` says that another local name cleans to the same.
    async fn place_in(&self, folder: &RepoPath, local: &Path, has_rival: bool) -> Result<Place> {
        let name = local.file_name().and_then(|name| name.to_str());
        let name = name.context("Its name is not UTF-8. Rename it.")?;
        if check_name(name).is_ok() {
            let path = folder.join(name);
            // Nearly every cleaned name has a dash, so no other needs this request.
            if (has_rival || self.options.overwrite && name.contains('-'))
                && let Some(there) = find(&self.caller, path.as_str()).await?
                && names::original(&there) != there.name
            {
                bail!("{path} holds {:?}, whose name was cleaned. Rename one.", there.display_name);
            }
            return Ok(path.into());
        }
        let [plain, marked] =
            [names::cleaned(name), names::marked(name)].map(|it| folder.join(&it));
        let is_plain = match find(&self.caller, plain.as_str()).await? {
            Some(there) => names::is_stored_as(&there, name),
            None => !has_rival && find(&self.caller, marked.as_str()).await?.is_none(),
        };
        Ok(Place {
            path: if is_plain { plain } else { marked },
            display_name: Some(name.to_owned()),
        })
    }

    async fn finish(self, note: String, flags: &Flags) -> Result<ExitCode> {
        let Some(steps) = self.proposal.filter(|steps| !steps.is_empty()) else {
            return self.tally.finish();
        };
        self.tally.bar.finish_and_clear();
        let proposal =
            self.caller.propose_upload(steps, note).await.context("nothing was proposed")?;
        let code = self.tally.finish()?;
        if let Some(id) = proposal.change_id {
            let flags = quoted(&flags.repeated()?);
            print(format_args!(
                "Nothing is written until someone approves it: cms-bridge review approve {id}{flags}"
            ))?;
        }
        Ok(code)
    }

    fn propose(&mut self, path: &RepoPath, mut arguments: Value, file: Option<&Path>) {
        let Some(steps) = &mut self.proposal else { return };
        arguments["dryRun"] = false.into();
        steps.push(UploadStep { path: path.clone(), arguments, file: file.map(Path::to_owned) });
    }

    async fn send_contents(&mut self, local: &Path, path: &RepoPath, folder: Folder) -> Result<()> {
        let entries = fs::read_dir(local).and_then(Iterator::collect::<Result<Vec<_>, _>>);
        let mut entries = match entries {
            Ok(entries) => entries,
            Err(error) => return self.tally.fail(local.display(), error.into()),
        };
        entries.sort_by_key(fs::DirEntry::file_name);
        entries.retain(|entry| {
            let path = entry.path();
            let reason = entry.metadata().ok().and_then(|it| self.exclusions.reason(&path, &it));
            reason.map(|reason| self.tally.skip(path.display(), reason)).is_none()
        });
        let name = |entry: &fs::DirEntry| entry.file_name().to_string_lossy().into_owned();
        let (mut uses, mut cleaned_uses) = (HashMap::<_, u32>::new(), HashMap::<_, u32>::new());
        for name in entries.iter().map(name) {
            *uses.entry(folded(&name)).or_default() += 1;
            *cleaned_uses.entry(folded(&names::cleaned(&name))).or_default() += 1;
        }

        for entry in entries {
            let (local, kind, name) = (entry.path(), entry.file_type()?, name(&entry));
            let has_rival = cleaned_uses[&folded(&names::cleaned(&name))] > 1;
            let place = match uses[&folded(&name)] {
                _ if !kind.is_dir() && !kind.is_file() => Err(anyhow!("It cannot be read.")),
                1 => self.place_in(path, &local, has_rival).await,
                _ => Err(anyhow!(
                    "Another name here differs only in letter case or in how its accents are \
                     encoded, and the CMS would take both for one. Rename one."
                )),
            };
            match place {
                Err(error) => self.tally.fail(local.display(), error)?,
                Ok(place) if kind.is_file() => self.send_and_count(&local, &place, folder).await?,
                Ok(place) => match self.make_folder(&place, folder).await {
                    Ok(inner) => Box::pin(self.send_contents(&local, &place.path, inner)).await?,
                    Err(error) => self.tally.fail(local.display(), error)?,
                },
            }
        }
        Ok(())
    }

    async fn make_folders(&mut self, path: &RepoPath) -> Result<Folder> {
        let is_missing = find(&self.caller, path.as_str()).await?.is_none();
        // A bad name must be found before any parent folder is made.
        if is_missing {
            check_name(path.name())?;
        }
        let parent = path.parent().filter(|parent| parent.is_within_any(self.caller.roots()));
        let parent = match parent {
            Some(parent) if is_missing => Box::pin(self.make_folders(&parent)).await?,
            _ => Folder::Exists,
        };
        self.make_folder(&path.clone().into(), parent).await
    }

    async fn make_folder(&mut self, place: &Place, parent: Folder) -> Result<Folder> {
        let path = &place.path;
        let fields =
            place.display_name.as_ref().map_or(json!({}), |name| json!({"DisplayName": name}));
        if parent == Folder::Planned {
            self.caller.check_new_path(path, false).await?;
            let folder = json!({"parent": path.parent(), "type": "Folder", "name": path.name(), "fields": fields});
            self.propose(path, folder, None);
            return Ok(Folder::Planned);
        }
        match find(&self.caller, path.as_str()).await? {
            Some(item) if is_file(&item) => bail!("{path} is a file in the CMS, not a folder."),
            Some(_) => return Ok(Folder::Exists),
            None => {}
        }
        // A plain folder allows the same types as its parent. A library always allows files.
        let parent = path.parent();
        let allowed: Value =
            call(&self.caller, "list_content_types", json!({"parent": parent})).await?;
        let allows = |name: &str| {
            allowed["types"].as_array().is_some_and(|all| all.iter().any(|it| it["name"] == name))
        };
        let needs_library = !(allows("File") && allows("Folder")) && allows("DocumentLibrary");
        ensure!(
            needs_library || allows("File"),
            "A folder made at {path} could not hold files. Upload into a document library."
        );
        let folder = json!({
            "parent": parent,
            "type": if needs_library { "DocumentLibrary" } else { "Folder" },
            "name": path.name(),
            "fields": fields,
            "ifExists": "skip",
            "dryRun": self.options.dry_run,
        });
        self.caller.call("create_content", folder.clone()).await?;
        self.propose(path, folder, None);
        Ok(if self.options.dry_run { Folder::Planned } else { Folder::Exists })
    }

    async fn send_and_count(&mut self, local: &Path, place: &Place, folder: Folder) -> Result<()> {
        self.tally.bar.set_message(place.path.name().to_owned());
        let outcome = self.send(local, place, folder).await;
        self.tally.count(local.display(), local.metadata().map_or(0, |file| file.len()), outcome)
    }

    async fn send(&mut self, local: &Path, place: &Place, folder: Folder) -> Result<Outcome> {
        let Place { path, display_name } = place;
        let file = tokio::fs::File::open(local).await?;
        let size = file.metadata().await?.len();
        if folder == Folder::Planned && size <= self.limits.file_bytes {
            self.caller.check_new_path(path, true).await?;
            self.propose(path, json!({"path": path, "displayName": display_name}), Some(local));
            return Ok(Outcome::Copied);
        }
        let read = chunks(file).inspect_ok(|chunk| self.tally.bar.inc(chunk.len() as u64));
        let bytes = self.caller.spool(path, Some(size), read).await?;

        let Options { overwrite, dry_run, permanent } = self.options;
        let mut arguments = json!({"path": path, "displayName": display_name, "overwrite": overwrite, "dryRun": dry_run});
        // `permanent` is sent only for a file too large to undo, so the others stay undoable.
        if permanent
            && let Some(old) = find(&self.caller, path.as_str()).await?
            && old.size > Some(self.limits.undo_file_bytes)
        {
            arguments["permanent"] = true.into();
            arguments["expectedRevision"] = old.revision.into();
        }
        let options = CallOptions { bytes: Some(bytes), ..CallOptions::default() };
        let written = self.caller.call_with("write_file", arguments.clone(), options).await;
        let write: Write = match written {
            Ok(reply) => serde_json::from_str(&reply.json)?,
            Err(problem) if problem.needs == Some(Consent::Overwrite) => {
                bail!("{path} is there with other bytes. To replace it, add --overwrite.")
            }
            Err(problem) if problem.needs == Some(Consent::Permanent) => {
                bail!("{problem} On the command line, that is --permanent --role admin.")
            }
            Err(problem) => return Err(problem.into()),
        };
        let is_unchanged = write.diff.is_empty() && write.change_id.is_none() && write.item.id != 0;
        if is_unchanged {
            return Ok(Outcome::Unchanged);
        }
        self.propose(path, arguments, Some(local));
        Ok(Outcome::Copied)
    }
}

//! `doctor`: tries everything that the settings name, and says how to mend what fails.

use std::{fmt::Display, process::ExitCode};

use anyhow::{Context, Result, anyhow, ensure};
use mcp_adapter::{Caller, Code, Role, Toolset, Writes};
use secrecy::ExposeSecret;
use serde_json::json;

use super::print;
use crate::{
    auth::Issuer,
    logging,
    settings::{Flags, LOCAL_CALLER, LogLevel, NamedCaller, Settings, is_loopback},
    startup::{App, Door},
};

const SHORTEST_GOOD_TOKEN: usize = 20;
/// In bytes, as Standard Webhooks asks.
const SHORTEST_GOOD_KEY: usize = 24;

#[derive(Default)]
struct Report {
    failures: usize,
}

impl Report {
    fn check(&mut self, subject: &str, outcome: Result<impl Display>) {
        self.failures += usize::from(outcome.is_err());
        let line = match outcome {
            Ok(finding) => format!("ok    {subject}: {finding}"),
            Err(error) => format!("FAIL  {subject}: {error:#}"),
        };
        print(line).ok();
    }

    fn warn(&self, subject: &str, advice: &str) {
        print(format_args!("note  {subject}: {advice}")).ok();
    }
}

pub async fn run(flags: &Flags) -> Result<ExitCode> {
    let mut report = Report::default();
    match Settings::load(flags) {
        Ok(settings) => {
            // Only the log says why a journal fails.
            logging::start(&settings.log, LogLevel::Error);
            examine(settings, &mut report).await;
        }
        Err(error) => report.check("settings", Err::<&str, _>(error)),
    }
    match report.failures {
        0 => print("\nAll is well.")?,
        1 => print("\n1 check failed.")?,
        count => print(format_args!("\n{count} checks failed."))?,
    }
    Ok(if report.failures == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

async fn examine(mut settings: Settings, report: &mut Report) {
    report.check("settings", settings.check_for_serving().map(|()| "they can be served"));
    advise(&settings, report);
    if let Some(oauth) = &settings.oauth {
        report.check("oauth.issuer", check_issuer(&Issuer::new(oauth, "")).await);
    }
    // The roots are tried with get_content, whichever toolsets are on.
    settings.toolsets.push(Toolset::Content);
    let app = match App::build(settings, Door::Terminal) {
        Ok(app) => app,
        Err(error) => return report.check("CMS", Err::<&str, _>(error)),
    };
    check_callers(&app, report).await;
    if !app.settings.read_only {
        report.check("data_dir", check_data_dir(&app.settings, report));
        let store = if app.settings.journal.url.is_some() { "PostgreSQL" } else { "SQLite" };
        let journal = app.bridge.check_journal().await;
        report.check("journal", journal.map(|()| format!("{store}, writable")).map_err(Into::into));
    }
    app.bridge.finish().await;
}

/// Notes settings that work, but are probably a mistake.
fn advise(settings: &Settings, report: &Report) {
    let has_key = settings.sensenet.api_key.is_some()
        || settings.callers_and_groups().any(|caller| caller.api_key.is_some());
    let unused = "it is not set, so no api_key is used";
    match settings.remote() {
        None if settings.wordpress.api_key.is_some() => report.warn("wordpress.url", unused),
        None if has_key => report.warn("sensenet.url", unused),
        Some((cms, url, _))
            if url.scheme() == "http" && !url.host_str().is_some_and(is_loopback) =>
        {
            report.warn(&format!("{}.url", cms.section()), "keys travel unencrypted. Use https://");
        }
        _ => {}
    }
    if settings.server.public_url.is_some() && !settings.has_callers() {
        report.warn("server.public_url", "whoever reaches the proxy gets in. Add callers");
    }
    for caller @ NamedCaller { section, .. } in settings.callers_and_groups() {
        let length = caller.token.as_ref().map(|token| token.expose_secret().len());
        if length.is_some_and(|length| length < SHORTEST_GOOD_TOKEN) {
            let advice = "it is short enough to guess. Make one with `openssl rand -hex 32`";
            report.warn(&format!("{section}.token"), advice);
        }
        let can_decide = |other: &NamedCaller| {
            (other.approver || other.role == Role::Admin) && other.writes == Writes::Direct
        };
        if caller.writes != Writes::Direct && !settings.callers_and_groups().any(can_decide) {
            let advice = "no named caller can approve its proposals. Set approver = true for one";
            report.warn(&format!("{section}.writes"), advice);
        }
        if caller.approver && caller.writes != Writes::Direct {
            let advice = "it can decide on nothing, since its own writes are not direct";
            report.warn(&format!("{section}.approver"), advice);
        }
    }
    for (name, hook) in &settings.webhooks {
        if hook.secret.as_ref().is_some_and(|key| key.expose_secret().len() < SHORTEST_GOOD_KEY) {
            let advice = "it is short enough to guess. Make one with `openssl rand -base64 32`";
            report.warn(&format!("webhooks.{name}.secret"), advice);
        }
    }
}

async fn check_issuer(issuer: &Issuer) -> Result<String> {
    let count = issuer.count_keys().await.context("its keys cannot be fetched")?;
    ensure!(count > 0, "it publishes no key for signatures. Let it sign with RSA or EC keys");
    issuer.sign_in().await?;
    Ok(format!("signing keys found: {count}"))
}

async fn check_callers(app: &App, report: &mut Report) {
    let (settings, mut is_reached) = (&app.settings, false);
    // Where each caller brings its own key, the local one has none and is not meant to work.
    let skips_local =
        settings.remote().is_some() && settings.shared_key().is_none() && settings.has_callers();
    let local = (!skips_local).then(|| (None, app.local_caller()));
    let named = app.bridge.callers().map(|it| (settings.callers.get(it.name()), it));
    let groups = app.bridge.groups().map(|it| (settings.groups.get(it.name()), it));
    for (entry, caller) in named.chain(groups).filter(|(entry, _)| entry.is_some()).chain(local) {
        let section = entry.map_or(LOCAL_CALLER, |it| &it.section);
        let about = caller.about().await;
        if let Err(problem) = &about
            && problem.code == Code::CmsUnavailable
        {
            let error = anyhow!("{}: {problem}", app.repository());
            return report.check("CMS", Err::<&str, _>(error));
        }
        if about.is_ok() && !std::mem::replace(&mut is_reached, true) {
            report.check("CMS", Ok(app.repository()));
        }
        let is_known = about.is_ok();
        let acts_as = about.map(|about| {
            let user = about.user.path.map_or(about.user.id.to_string(), |path| path.to_string());
            let writes = match caller.writes() {
                Writes::Direct => "",
                Writes::Propose => ", whose writes wait for an approval",
                Writes::Confirm => ", whose writes wait for a yes in the chat, or an approval",
            };
            format!("{}, acting as {user}{writes}", caller.role())
        });
        let is_allowed = match entry.filter(|_| is_known) {
            Some(entry) => app.check_key(entry).await,
            None => Ok(()),
        };
        report.check(section, is_allowed.and(acts_as).map_err(Into::into));
        if is_known {
            check_roots(&caller, section, report).await;
        }
    }
}

async fn check_roots(caller: &Caller, section: &str, report: &mut Report) {
    for root in caller.roots() {
        let read = caller.call("get_content", json!({"contentId": root})).await;
        let outcome = read.map(|_| root).map_err(|problem| match problem.code {
            Code::NotFound | Code::Forbidden => anyhow!(
                "{root} is missing, or this caller's CMS user may not open it. Create it, grant \
                 Open on it, or take it out of the roots"
            ),
            _ => anyhow!("{root}: {problem}"),
        });
        report.check(&format!("{section}.roots"), outcome);
    }
}

#[cfg_attr(not(unix), expect(unused_variables))]
fn check_data_dir(settings: &Settings, report: &Report) -> Result<String> {
    let folder = &settings.data_dir;
    tempfile::tempfile_in(folder).with_context(|| {
        format!("{} cannot be written. Mend its permissions, or choose another", folder.display())
    })?;
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::mode(&folder.metadata()?) & 0o077 != 0 {
        report.warn("data_dir", "other users can look into it. Close it with `chmod 700`");
    }
    Ok(folder.display().to_string())
}

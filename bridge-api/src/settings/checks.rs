//! Rules that span several settings.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Result, anyhow, bail, ensure};
use mcp_adapter::{Member, Role};
use secrecy::ExposeSecret;

use super::{LOCAL_CALLER, NamedCaller, Settings, is_loopback, layers::as_variable, values};

impl Settings {
    pub(super) fn check(&self) -> Result<()> {
        ensure!(
            !self.data_dir.as_os_str().is_empty(),
            "data_dir: name the folder for the journal and the embedded repository"
        );
        ensure!(
            self.sensenet.url.is_none() || self.wordpress.url.is_none(),
            "sensenet.url and wordpress.url are both set. A bridge serves one CMS, so keep one"
        );
        ensure!(!self.toolsets.is_empty(), "toolsets: name at least one, such as content");
        ensure!(self.limits.body_bytes > 0, "limits.body_bytes: expected 1 or more");
        ensure!(self.limits.result_bytes >= 2000, "limits.result_bytes: expected 2000 or more");
        ensure!(self.limits.batch_steps > 0, "limits.batch_steps: expected 1 or more");
        if let Some(url) = &self.journal.url {
            let scheme = url.expose_secret().split_once("://").map(|(scheme, _)| scheme);
            ensure!(
                matches!(scheme, Some("postgres" | "postgresql")),
                "journal.url: give an address that starts with postgres://, or none for SQLite"
            );
        }
        self.check_user("local", self.local.user.as_deref())?;
        self.callers.iter().try_for_each(|(name, caller)| self.check_caller(name, caller))?;
        check_distinct(&self.callers)?;
        self.groups.values().try_for_each(|group| self.check_group(group))?;
        check_distinct(&self.groups)?;
        for (name, hook) in &self.webhooks {
            ensure!(
                !hook.events.is_empty(),
                "webhooks.{name}.events: name at least one, or leave it out"
            );
        }
        self.check_oauth()
    }

    /// The checks for `serve`. Other commands run without the callers' tokens.
    pub fn check_for_serving(&self) -> Result<()> {
        let host = &self.server.host;
        ensure!(
            is_loopback(host) || self.has_callers(),
            "server.host: with no callers set, the bridge listens on loopback only, and {host:?} \
             would open it to others. Add a [callers.NAME] with a token, or use 127.0.0.1"
        );
        for (name, caller) in &self.callers {
            ensure!(
                caller.token.is_some() || caller.subject.is_some(),
                "{}: give it a token (in the file, or as CMS_BRIDGE_CALLERS__{}__TOKEN), or a subject",
                caller.section,
                as_variable(name)
            );
        }
        for caller @ NamedCaller { section, .. } in self.callers_and_groups() {
            ensure!(
                self.remote().is_some() || caller.user.is_some() || caller.role == Role::Admin,
                "{section}: it has the {} role, but would act as the repository's \
                 administrator. Set {section}.user to the user that it is to act as, or to \
                 \"admin\" if that is meant",
                caller.role
            );
        }
        for (name, hook) in &self.webhooks {
            for (key, is_set) in [("url", hook.url.is_some()), ("secret", hook.secret.is_some())] {
                ensure!(
                    is_set,
                    "webhooks.{name}: give it a {key}, in the file or as CMS_BRIDGE_WEBHOOKS__{}__{}",
                    as_variable(name),
                    as_variable(key)
                );
            }
        }
        if let Some(oauth) = &self.oauth {
            ensure!(
                is_loopback(host) || oauth.audience.is_some() || self.server.public_url.is_some(),
                "oauth: set server.public_url, which tokens must name as their audience"
            );
        }
        Ok(())
    }

    /// For settings from a form, where a key alone means that the address was forgotten.
    pub(super) fn check_keys_have_address(&self) -> Result<()> {
        for (section, remote) in [("sensenet", &self.sensenet), ("wordpress", &self.wordpress)] {
            ensure!(
                remote.api_key.is_none() || self.remote().is_some(),
                "{section}.url: there is a key but no address. Give the address, or clear the key \
                 to use the sample content"
            );
        }
        Ok(())
    }

    fn check_caller(&self, name: &str, caller: &NamedCaller) -> Result<()> {
        let section = &caller.section;
        ensure!(
            !name.eq_ignore_ascii_case(LOCAL_CALLER),
            "{section}: that is the name of the caller on stdio and the command line, \
             which [local] sets. Choose another"
        );
        ensure!(
            Member::id_in(name).is_none(),
            "{section}: names that end like this are those of members of groups. Choose another"
        );
        ensure!(caller.claim.is_none(), "{section}.claim: only a [groups.NAME] has a claim");
        let token = caller.token.as_ref().map(ExposeSecret::expose_secret);
        ensure!(
            token.is_none_or(|token| token.bytes().all(|byte| byte.is_ascii_graphic())),
            "{section}.token: use ASCII letters, digits and signs, with no spaces"
        );
        ensure!(
            caller.subject.is_none() || self.oauth.is_some(),
            "{section}.subject needs oauth.issuer, whose tokens name that subject"
        );
        self.check_user(section, caller.user.as_deref())
    }

    fn check_group(&self, group: &NamedCaller) -> Result<()> {
        let section = &group.section;
        ensure!(self.oauth.is_some(), "{section} needs oauth.issuer, whose tokens name groups");
        ensure!(
            group.token.is_none() && group.subject.is_none(),
            "{section}: a group has no token and no subject. Its members sign in at the issuer"
        );
        self.check_user(section, group.user.as_deref())
    }

    /// Whether the callers and groups of `new` can take the place of these while the bridge runs.
    pub fn check_successor(&self, new: &Self) -> Result<()> {
        new.check_for_serving()?;
        // A key, a user or a subject means something else at another CMS or issuer.
        let cms = |settings: &Self| settings.remote().map(|(cms, url, _)| (cms, url.clone()));
        ensure!(cms(self) == cms(new), "the CMS has changed, which takes a restart");
        ensure!(self.oauth == new.oauth, "[oauth] has changed, which takes a restart");
        ensure!(
            self.has_callers() == new.has_callers(),
            "adding the first caller, or removing the last, takes a restart"
        );
        Ok(())
    }

    /// Another CMS has no use for `user`. Ignoring it would give the caller the shared key's rights.
    fn check_user(&self, section: &str, user: Option<&str>) -> Result<()> {
        ensure!(
            user.is_none() || self.remote().is_none(),
            "{section}.user is for the embedded repository. On another CMS, the api_key decides whom \
             a caller acts as"
        );
        Ok(())
    }

    fn check_oauth(&self) -> Result<()> {
        let Some(oauth) = &self.oauth else { return Ok(()) };
        let issuer =
            values::parse_address(&oauth.issuer).map_err(|fix| anyhow!("oauth.issuer: {fix}"))?;
        ensure!(
            issuer.scheme() == "https" || issuer.host_str().is_some_and(is_loopback),
            "oauth.issuer: use https://, since the keys that are fetched from it decide who gets in"
        );
        ensure!(
            self.has_callers(),
            "oauth: add a [callers.NAME] with a subject for each user who may get in, or a \
             [groups.NAME] for each group"
        );
        for (key, claim) in [("subject", &oauth.subject_claim), ("groups", &oauth.groups_claim)] {
            ensure!(!claim.is_empty(), "oauth.{key}_claim: name a claim, or leave it out");
        }
        Ok(())
    }
}

/// Refuses two callers, or two groups, that a variable or a token could not tell apart.
fn check_distinct(all: &BTreeMap<String, NamedCaller>) -> Result<()> {
    let mut owners = HashMap::new();
    for (name, NamedCaller { section, token, subject, claim, .. }) in all {
        let marks = [
            ("name", Some(as_variable(name))),
            ("token", token.as_ref().map(|it| it.expose_secret().to_owned())),
            ("subject", subject.clone()),
            ("claim", Some(claim.as_ref().unwrap_or(name).clone())),
        ];
        for (kind, value) in marks {
            if let Some(earlier) = value.and_then(|value| owners.insert((kind, value), section)) {
                bail!("{earlier} and {section} have the same {kind}. Give each its own");
            }
        }
    }
    Ok(())
}

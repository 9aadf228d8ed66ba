//! The saves that WordPress would store otherwise, or that would change more than they name.

use jiff::{SignedDuration, Timestamp};

use super::html_filter::{Markup, Strictness, obstacle};
use crate::{
    Edit, Error, Item, Result, State, Value,
    field::{DISPLAY_NAME, PUBLISH_DATE},
    mime_type_of,
    wordpress::{
        names::{check_file_name, check_slug, with_id},
        read::Notes,
        site::{FEATURED_IMAGE, Family, Form, Route, Site},
    },
};

/// WordPress publishes at once what is scheduled less than a minute ahead.
pub const SCHEDULING_LEAD: SignedDuration = SignedDuration::from_secs(90);
/// It schedules what is published a minute or more ahead.
const PUBLISHING_LEAD: SignedDuration = SignedDuration::from_secs(30);

struct Save<'a> {
    site: &'a Site,
    route: &'a Route,
    item: &'a Item,
    edit: &'a Edit,
    now: Timestamp,
}

pub fn check_save(site: &Site, item: &Item, edit: &Edit, now: Timestamp) -> Result<()> {
    let save = Save { site, route: site.writable(&item.type_name)?, item, edit, now };
    if edit.state.is_some() && save.route.family != Family::Posts {
        return Err(Error::unsupported(format!("A {} is always public.", item.type_name)));
    }
    save.check_name()?;
    match save.route.family {
        Family::Posts if item.path.is_in_trash() => save.check_html(),
        Family::Posts => save.check_html().and(save.check_status()).and(save.check_values()),
        Family::Media => save.check_html().and(save.check_upload()),
        Family::Terms | Family::Users => save.check_term(),
    }
}

impl Save<'_> {
    fn is_new(&self) -> bool {
        self.route.family.own_id(self.item.id).is_none()
    }

    fn state(&self) -> State {
        self.edit.state.unwrap_or(self.item.state)
    }

    fn is_unlisted(&self) -> bool {
        matches!(self.state(), State::Draft | State::Pending)
    }

    /// Unset for a value that WordPress is to fill in.
    fn after(&self, name: &str) -> &Value {
        match self.edit.fields.get(name) {
            Some(_) if self.edit.native.get(name).is_some_and(|it| it.is_null()) => &Value::Unset,
            Some(value) => value,
            None if self.item.is_filled_in(name) => &Value::Unset,
            None => self.item.field(name),
        }
    }

    fn check_name(&self) -> Result<()> {
        let is_nested_post = self.route.is_nested && self.route.family == Family::Posts;
        match (self.route.family, self.edit.name.as_deref()) {
            (Family::Media, Some(_)) => Err(Error::unsupported(
                "WordPress cannot rename a file. Change its DisplayName, or upload it anew.",
            )),
            (Family::Media, None) if self.is_new() => check_file_name(self.item.name()),
            (_, None) if self.is_new() => check_slug(self.item.name(), is_nested_post),
            // A draft may go back to having no slug.
            (Family::Posts, Some(name))
                if self.is_unlisted() && name == with_id("", self.item.id, false) =>
            {
                Ok(())
            }
            (_, Some(name)) => check_slug(name, is_nested_post),
            (_, None) => Ok(()),
        }
    }

    fn check_html(&self) -> Result<()> {
        // What an earlier step is still to save will be respelled by then.
        let is_foreseen = self.item.revision.is_empty();
        let strictness = if is_foreseen { Strictness::Meaning } else { Strictness::Exact };
        let filtered = self
            .route
            .fields
            .iter()
            .filter(|it| it.form == Form::Raw && !self.site.keeps_html.get());
        for name in filtered.map(|field| &field.def.name) {
            let markup = if name == DISPLAY_NAME { Markup::Inline } else { Markup::Post };
            let stored = Some(self.item.field(name))
                .filter(|_| !self.is_new() && !self.item.is_filled_in(name));
            if let Some(what) = stored.and_then(|it| obstacle(it.as_text(), markup, strictness)) {
                return Err(Error::forbidden(format!(
                    "The {name} of {} has {what}. Your WordPress user lacks unfiltered_html, so any \
                     save or delete could strip that for good. Ask someone with the role Editor.",
                    self.item.path
                )));
            }
            let sent = self.edit.fields.get(name);
            if let Some(what) =
                sent.and_then(|it| obstacle(it.as_text(), markup, Strictness::Meaning))
            {
                return Err(Error::forbidden(format!(
                    "{name} has {what}, which WordPress could strip, since your user lacks \
                     unfiltered_html. Leave it out, or ask someone with the role Editor."
                )));
            }
        }
        Ok(())
    }

    fn check_status(&self) -> Result<()> {
        let (path, state, may_publish) =
            (&self.item.path, self.state(), self.route.allows("publish_posts"));
        if self.edit.state.is_some() && !self.is_unlisted() && !may_publish {
            return Err(Error::forbidden(format!(
                "Your WordPress user may not publish {path}. Use submit."
            )));
        }
        let has_slug = self.item.name() != with_id("", self.item.id, false);
        if state == State::Pending && self.edit.state.is_none() && has_slug && !may_publish {
            return Err(Error::conflict(format!(
                "{path} is pending, and a save by a user who may not publish would take its slug. \
                 Unpublish it first."
            )));
        }
        if Notes::of(self.item).has_twin && !self.is_unlisted() && self.edit.name.is_none() {
            return Err(Error::conflict(format!(
                "Another post has the slug of {path}, so WordPress would number this one's, and its \
                 address would change. Rename the draft first; a search by Name or DisplayName finds it."
            )));
        }
        let date = if let Value::Date(date) = self.after(PUBLISH_DATE) { *date } else { self.now };
        let advice = match state {
            State::Published if date > self.now + PUBLISHING_LEAD => {
                "With a PublishDate to come, WordPress would take it off the site. To have that, use \
                 change_state with schedule"
            }
            State::Scheduled if date < self.now + SCHEDULING_LEAD => {
                "With a PublishDate that is not two minutes ahead, WordPress would publish it at \
                 once. Give a later time, or use change_state with publish or unpublish"
            }
            _ => return Ok(()),
        };
        Err(Error::conflict(format!("{path} was not changed. {advice}.")))
    }

    fn check_values(&self) -> Result<()> {
        let sent = |name| self.edit.fields.get(name);
        let is_picture = |name: &str| mime_type_of(name).starts_with("image/");
        let pictures = sent(FEATURED_IMAGE).into_iter().flat_map(Value::as_links);
        if let Some(path) =
            pictures.filter_map(|link| link.path.as_ref()).find(|it| !is_picture(it.name()))
        {
            return Err(Error::invalid(format!("{FEATURED_IMAGE}: {path} is not a picture.")));
        }
        // The block editor keeps them as JSON in a text.
        let footnotes = sent("footnotes").map(Value::as_text).filter(|it| !it.is_empty());
        if footnotes.is_some_and(|it| serde_json::from_str::<serde_json::Value>(it).is_err()) {
            return Err(Error::invalid("footnotes must stay JSON. Write a quote in it as \\\"."));
        }
        let texts = self.route.fields.iter().filter(|field| field.form == Form::Raw);
        let empty = texts.filter(|field| *self.after(&field.def.name) == Value::Unset);
        if empty.count() == 3 && !self.is_new() {
            return Err(Error::invalid("WordPress needs a DisplayName, a Body or an Excerpt."));
        }
        Ok(())
    }

    fn check_upload(&self) -> Result<()> {
        let alt_text = self.edit.fields.get("AltText").map_or("", Value::as_text);
        if has_escape(alt_text) || alt_text.contains('<') {
            return Err(Error::invalid(
                "WordPress keeps no < in AltText, and no % with two hex digits.",
            ));
        }
        if !self.is_new() {
            return Ok(());
        }
        let today = self.site.zone.to_datetime(self.now);
        let month = self.site.month_folder((today.year() as u32, today.month() as u32));
        let (folder, top) = (self.item.path.folder(), &self.route.folder);
        match self.item.size {
            None => Err(Error::invalid("A Media is a file. Make it with write_file.")),
            Some(0) => Err(Error::invalid("WordPress takes no empty file.")),
            _ if folder == *top || month.is_some_and(|month| month.path == folder) => Ok(()),
            _ => Err(Error::invalid(format!(
                "WordPress puts each new file into the folder of the present month. Write it to {}.",
                top.join(self.item.name())
            ))),
        }
    }

    fn check_term(&self) -> Result<()> {
        let sent = |name| self.edit.fields.get(name).map_or("", Value::as_text);
        if has_escape(sent(DISPLAY_NAME)) {
            return Err(Error::invalid(
                "WordPress drops a % and two hex digits from a term's DisplayName.",
            ));
        }
        let has_more = |text: &str| obstacle(text, Markup::Inline, Strictness::Meaning);
        let stored = Some(self.item.field("Description").as_text()).filter(|_| !self.is_new());
        if let Some(what) = stored.and_then(has_more) {
            return Err(Error::conflict(format!(
                "The Description of {} has {what}, which any save could strip for good. Edit this \
                 term in WordPress.",
                self.item.path
            )));
        }
        match has_more(sent("Description")) {
            Some(what) => Err(Error::invalid(format!(
                "WordPress would strip {what} from a term's Description."
            ))),
            None => Ok(()),
        }
    }
}

/// Whether it has a `%` and two hex digits, which WordPress takes out of a plain text.
fn has_escape(text: &str) -> bool {
    text.split('%')
        .skip(1)
        .any(|rest| rest.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2)
}

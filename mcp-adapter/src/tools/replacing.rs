//! The step of `replace_text` for one item.

use std::sync::Arc;

use async_trait::async_trait;
use change_engine::{Intent, View, blocking, ops::StepPlan};
use cms_client::{Blob, Feature, Id, Item, Value, field};
use formats::text::{self, Matcher, Replaced, Syntax};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Map;

use super::passages::holds_html;
use crate::Result;

const MOST_FILE_BYTES: usize = formats::file::MAX_TEXT_BYTES as usize;
const MOST_FIELD_BYTES: usize = 16 << 20;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Replacement {
    /// Exact text, in this letter case.
    #[schemars(length(max = 2000))]
    pub find: String,
    /// May be empty.
    #[schemars(length(min = 0, max = 20_000))]
    pub replace: String,
    /// Match any letter case.
    #[serde(default)]
    ignore_case: bool,
    /// Not inside longer words.
    #[serde(default)]
    whole_word: bool,
    /// Only these; Binary is a file's text.
    #[schemars(length(min = 1, max = 100))]
    pub fields: Option<Vec<String>>,
    /// Also inside HTML tags, as in href.
    #[serde(default)]
    in_markup: bool,
    /// Of files that are not UTF-8.
    pub encoding: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct ReplaceIn {
    pub item: Id,
    pub replacement: Arc<Replacement>,
}

impl Replacement {
    /// The last one is kept, since each step of a set write needs it and it is slow to make.
    pub fn matcher(&self) -> Result<Matcher> {
        type Phrase = (String, bool, bool);
        static LAST: Mutex<Option<(Phrase, Matcher)>> = Mutex::new(None);
        let phrase = (self.find.clone(), self.ignore_case, self.whole_word);
        let mut last = LAST.lock();
        if let Some((_, matcher)) = last.as_ref().filter(|(known, _)| *known == phrase) {
            return Ok(matcher.clone());
        }
        let matcher = Matcher::new(&self.find, self.ignore_case, self.whole_word)?;
        Ok(last.insert((phrase, matcher)).1.clone())
    }

    fn looks_in(&self, field: &str) -> bool {
        self.fields.as_ref().is_none_or(|names| names.iter().any(|name| name == field))
    }

    /// Why it may break a data file of this name.
    fn harm_to(&self, name: &str) -> Option<String> {
        let is_new = |it: &&char| self.replace.contains(**it) && !self.find.contains(**it);
        let character =
            text::syntax_characters(name).iter().find(is_new).filter(|_| !self.in_markup)?;
        Some(format!(
            "The replacement's {character:?} could break this file's syntax. Write it as the format \
             needs, and set inMarkup."
        ))
    }

    /// The new text if it differs, and why each place that stays does.
    fn apply(
        &self,
        text: &str,
        is_html: bool,
        field: &str,
        most: usize,
    ) -> Result<(Option<String>, Vec<String>)> {
        let syntax =
            if is_html { Syntax::Html { in_markup: self.in_markup } } else { Syntax::Plain };
        let is_json = field != field::BYTES && !self.in_markup && text::is_json(text);
        let Replaced { text, skipped, skipped_count, left_in_markup, .. } = match is_json {
            true => self.matcher()?.replace_in_json(text, &self.replace, most)?,
            false => self.matcher()?.replace(text, syntax, &self.replace, most)?,
        };
        let field = if field == field::BYTES { "the file" } else { field };
        let mut reasons = Vec::new();
        if let Some(first) = skipped.first() {
            reasons.push(format!(
                "{} in {field} cannot be changed. {}",
                places(skipped_count),
                first.reason
            ));
        }
        if left_in_markup > 0 {
            let places = places(left_in_markup);
            reasons
                .push(format!("{places} in the markup of {field}, which only inMarkup changes."));
        }
        Ok((text, reasons))
    }
}

fn places(count: usize) -> String {
    if count == 1 { "1 place".to_owned() } else { format!("{count} places") }
}

#[async_trait]
impl Intent for ReplaceIn {
    async fn plan(&self, view: &View) -> Result<StepPlan> {
        let subject = view.content(&self.item.to_string(), None).await?;
        let (item, mut skipped) = (&subject.item, Vec::new());
        let matcher = self.replacement.matcher()?;
        if self.replacement.fields.is_none()
            && matcher.find(item.name(), Syntax::Plain).next().is_some()
        {
            skipped.push("It is in the item's name, which only update_content changes.".to_owned());
        }
        let fields = self.new_fields(item, view, &mut skipped).await?;
        let bytes = self.new_bytes(item, view, &mut skipped).await?;

        let fields = view.changed_fields(item, &fields, &[]).await?;
        let mut plan = view.plan_update(subject.clone(), fields, None).await?;
        if let Some(bytes) = bytes {
            plan = plan.and(
                view.plan_replace_file(
                    subject,
                    bytes,
                    self.replacement.encoding.as_deref(),
                    false,
                    None,
                )
                .await?,
            );
        }
        plan.skipped = skipped;
        Ok(plan)
    }
}

impl ReplaceIn {
    async fn new_fields(
        &self,
        item: &Item,
        view: &View,
        skipped: &mut Vec<String>,
    ) -> Result<Map<String, serde_json::Value>> {
        view.check_type_is_known(&item.type_name).await?;
        let (schema, mut fields) = (view.schema().await?, Map::new());
        for (name, value) in item.fields.iter().filter(|(name, _)| self.replacement.looks_in(name))
        {
            let is_name =
                name == field::NAME || (name == field::DISPLAY_NAME && item.shows_its_name());
            let (Value::Text(old), Some(field), false) =
                (value, schema.get_or_base(&item.type_name).field(name), is_name)
            else {
                continue;
            };
            let is_html = holds_html(field.kind, old);
            let (replacement, text, place) =
                (Arc::clone(&self.replacement), Arc::clone(old), name.clone());
            let work = move || replacement.apply(&text, is_html, &place, MOST_FIELD_BYTES);
            let (new, reasons) = view.rewrite_text(old.len(), work).await?;
            skipped.extend(reasons);
            match new {
                Some(_) if field.read_only => {
                    skipped.push(format!("It is in {name}, which is read-only."))
                }
                Some(new) => drop(fields.insert(name.clone(), new.into())),
                None => {}
            }
        }
        Ok(fields)
    }

    /// Why a document is passed over, unless all of it was read and the phrase is not in it.
    async fn left_in_document(&self, file: &Item, view: &View) -> Result<Option<String>> {
        let encoding = self.replacement.encoding.as_deref();
        let document = match view.actor().read_text(file.into(), encoding).await? {
            Ok(document) => document,
            Err(why) => return Ok(Some(format!("The file was not searched. {why}"))),
        };
        let (matcher, unread) = (self.replacement.matcher()?, document.unread.clone());
        let count = blocking(move || matcher.find(&document.text, Syntax::Prose).count()).await?;
        Ok(match count {
            0 => unread.map(|part| format!("The file was not all searched. {part}")),
            _ => Some(format!("{} in a document, whose text cannot be changed.", places(count))),
        })
    }

    async fn new_bytes(
        &self,
        file: &Item,
        view: &View,
        skipped: &mut Vec<String>,
    ) -> Result<Option<Blob>> {
        let size = file.size.filter(|_| self.replacement.looks_in(field::BYTES)).unwrap_or(0);
        let unread = match size as usize {
            0 => return Ok(None),
            _ if text::is_document_name(file.name()) => {
                skipped.extend(self.left_in_document(file, view).await?);
                return Ok(None);
            }
            _ if text::is_media_name(file.name()) => return Ok(None),
            size if size > MOST_FILE_BYTES => {
                format!("The file was not searched: it has over {MOST_FILE_BYTES} bytes.")
            }
            _ => {
                let (replacement, is_html) =
                    (Arc::clone(&self.replacement), text::is_html_name(file.name()));
                let harm = replacement.harm_to(file.name());
                let work = move |bytes: &[u8]| {
                    let old = match text::decode(bytes, replacement.encoding.as_deref()) {
                        Ok(old) => old,
                        Err(why) => {
                            return Ok((None, vec![format!("The file was not searched. {why}")]));
                        }
                    };
                    let (new, reasons) =
                        replacement.apply(&old.text, is_html, field::BYTES, MOST_FILE_BYTES)?;
                    if let Some(harm) = harm.filter(|_| new.is_some()) {
                        return Ok((None, vec![harm]));
                    }
                    Ok((new.map(|text| old.encoding.encode(&text)).transpose()?, reasons))
                };
                let (bytes, reasons) = view.rewrite_file(file, work).await?;
                skipped.extend(reasons);
                if bytes.is_none() || view.scope().capabilities().has(Feature::ReplaceFiles) {
                    return Ok(bytes);
                }
                "It is in the file, whose bytes this CMS cannot change.".to_owned()
            }
        };
        skipped.push(unread);
        Ok(None)
    }
}

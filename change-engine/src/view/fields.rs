//! From the `fields` and `edits` of a call to the values that must be sent.

use cms_client::{
    Blob, ContentType, FieldDef, FieldKind, Fields, Item, Link, Locator, PAGE_ITEMS, Schema,
    Select, Value, tasks::join_all,
};
use formats::file::{FileText, Kind};
use futures::{StreamExt, stream};
use serde_json::{Map, Value as Json};

use super::View;
use crate::{
    boxed,
    memory::blocking,
    problem::{Problem, Result},
    shapes::value_json,
    values::{
        FieldEdit, Target, TextEdit, check_rules, edit_text, has_value, listed, parse, refusal,
        shifted,
    },
};

const MOST_TARGETS: usize = 1000;
/// Edits hold the whole text in memory, before and after.
const MOST_EDITED_FILE_BYTES: u64 = formats::file::MAX_TEXT_BYTES;
const MOST_EDITED_FIELD_BYTES: u64 = 16 << 20;

impl View {
    /// The values for a new item. Each required field that the CMS insists on is among them.
    #[boxed]
    pub async fn new_fields(
        &self,
        content_type: &ContentType,
        sent: &Map<String, Json>,
    ) -> Result<Fields> {
        let mut fields = Fields::new();
        for (field, sent) in named(content_type, sent)? {
            if field.read_only {
                return Err(read_only(field));
            }
            fields.insert(field.name.clone(), convert(self, sent, field, &Value::Unset).await?);
        }
        self.cms().normalize_values(content_type, &mut fields);
        for field in content_type.fields.iter().filter(|field| !field.read_only) {
            match fields.get(&field.name) {
                Some(value) => check_rules(value, field)?,
                None if field.has_default() => {}
                None => check_rules(&field.kind.blank(), field)?,
            }
        }
        self.cms().check_values(content_type, &fields)?;
        Ok(fields)
    }

    /// The values that differ from what `item` holds. `sent` is applied first, then each edit.
    #[boxed]
    pub async fn changed_fields(
        &self,
        item: &Item,
        sent: &Map<String, Json>,
        edits: &[FieldEdit],
    ) -> Result<Fields> {
        let mut schema = self.schema().await?;
        let find = |schema: &Schema| {
            let mut names = sent.keys().chain(edits.iter().map(|edit| &edit.field));
            names.try_for_each(|name| schema.field_of(&item.type_name, name).map(drop))
        };
        if find(&schema).is_err() {
            schema = self.cms().fresh_schema().await?;
            find(&schema)?;
        }
        let content_type = schema.get_or_base(&item.type_name);
        // The CMS fills in defaults when it makes the item, so a planned one may not be blank.
        let is_unknown = |field: &FieldDef| {
            field.has_default()
                && !item.fields.contains_key(&field.name)
                && self.counterpart(item).is_none()
        };

        let mut fields = Fields::new();
        for (field, sent) in named(content_type, sent)? {
            let stored = item.field(&field.name);
            if field.read_only {
                check_written_back(self, item, field, sent).await?;
            } else if matches!(stored, Value::Unset | Value::Text(_))
                || *sent != value_json(stored.clone(), Some(field))
            {
                fields.insert(field.name.clone(), convert(self, sent, field, stored).await?);
            }
        }
        for (index, edit) in edits.iter().enumerate() {
            let field = content_type.find_field(&edit.field)?;
            let value = match fields.get(&field.name) {
                None if is_unknown(field) => Err(Problem::invalid_arguments(format!(
                    "{} gets a default that is not known yet. Set it in the step that creates the item.",
                    field.name
                ))),
                value => edited(self, value.unwrap_or(item.field(&field.name)), field, edit).await,
            };
            let value = value.map_err(|problem| problem.at(format_args!("edits[{index}]")))?;
            fields.insert(field.name.clone(), value);
        }
        if !edits.is_empty() {
            self.reader.account.charge(fields.values().map(|value| value.as_text().len()).sum())?;
        }
        // A reference that looks empty may not be, and clearing it would then do nothing unseen.
        let cleared = fields
            .iter()
            .filter(|(name, value)| **value == Value::Unset && *item.field(name) == Value::Unset);
        self.check_keeps_targets(item, cleared.map(|(name, _)| name).collect()).await?;
        self.cms().normalize_values(content_type, &mut fields);
        fields.retain(|name, value| {
            !has_value(item, name, value) || content_type.field(name).is_some_and(is_unknown)
        });
        for (name, value) in &fields {
            check_rules(value, content_type.find_field(name)?)?;
        }
        self.cms().check_values(content_type, &fields)?;
        Ok(fields)
    }

    /// For a write that sets these fields, also as an undo.
    pub(crate) async fn check_images(&self, item: &Item, fields: &Fields) -> Result<()> {
        let schema = self.schema().await?;
        let content_type = schema.get_or_base(&item.type_name);
        for (name, value) in fields {
            if content_type.field(name).is_none_or(|field| field.kind != FieldKind::Image) {
                continue;
            }
            self.cms()
                .check_values(content_type, &Fields::from([(name.clone(), value.clone())]))?;
            let stored = item.field(name).as_text();
            if !stored.is_empty() && stored.parse::<Locator>().is_err() {
                return Err(Problem::conflict(format!(
                    "{name} holds a picture that is stored in the item itself, and would be lost \
                     for good. Replace it in the CMS."
                )));
            }
        }
        Ok(())
    }

    /// For a write that sets these fields.
    pub(crate) async fn check_keeps_targets(
        &self,
        item: &Item,
        mut fields: Vec<&String>,
    ) -> Result<()> {
        let (Some(stored), schema) = (self.counterpart(item), self.schema().await?) else {
            return Ok(());
        };
        let content_type = schema.get_or_base(&item.type_name);
        fields.retain(|name| {
            content_type.field(name).is_some_and(|it| it.kind == FieldKind::Reference)
        });
        let asking = fields.iter().map(|name| self.reader.hides_targets(&stored, name, None));
        for (name, hides_targets) in fields.iter().zip(join_all(asking).await) {
            if hides_targets? {
                return Err(Problem::conflict(format!(
                    "{name} also points to something that your CMS user cannot see, and writing \
                     the field would drop that. Ask someone who can see all its targets."
                )));
            }
        }
        Ok(())
    }

    /// The bytes of a text file after `edits`.
    #[boxed]
    pub async fn edited_file(
        &self,
        file: &Item,
        edits: &[TextEdit],
        encoding: Option<&str>,
    ) -> Result<Blob> {
        let size = file.size.unwrap_or(0);
        if size > MOST_EDITED_FILE_BYTES {
            return Err(Problem::too_large(format!(
                "edits work on files of up to {MOST_EDITED_FILE_BYTES} bytes. Send the whole file."
            )));
        }
        let old = self.bytes(file, None).await?;
        let longest = edits.iter().fold(size, |length, edit| edit.most_length(length));
        let _memory =
            self.actor.engine.memory.reserve(3 * longest.min(MOST_EDITED_FILE_BYTES)).await?;
        let FileText { text, encoding, .. } =
            old.text(Kind::Text, encoding).await.map_err(|error| match error.kind {
                formats::ErrorKind::Binary => Problem::invalid_arguments(format!(
                    "{} is not a text file, which edits need. Send the whole file.",
                    file.path
                )),
                _ => Problem::from(error).at(&file.path),
            })?;
        let edits = edits.to_vec();
        let edit = move || {
            let text = edits.iter().enumerate().try_fold(text, |text, (index, edit)| {
                edit_text(&text, edit, MOST_EDITED_FILE_BYTES as usize)
                    .map_err(|problem| problem.at(format_args!("edits[{index}]")))
            })?;
            Ok::<_, Problem>(bytes::Bytes::from(
                encoding.ok_or_else(Problem::fault)?.encode(&text)?,
            ))
        };
        let new = blocking(edit).await??;
        self.actor.limits().check_file_size(new.len() as u64)?;
        self.reader.keep(self.actor.spool(stream::iter([Ok(new)]).boxed(), u64::MAX).await?).await
    }
}

fn named<'a>(
    content_type: &'a ContentType,
    sent: &'a Map<String, Json>,
) -> Result<Vec<(&'a FieldDef, &'a Json)>> {
    let mut named: Vec<(&FieldDef, &Json)> = Vec::new();
    for (input, value) in sent {
        let field = content_type.find_field(input)?;
        if named.iter().any(|(other, _)| other.name == field.name) {
            return Err(Problem::invalid_arguments(format!("{} is named twice.", field.name)));
        }
        named.push((field, value));
    }
    Ok(named)
}

/// A field that cannot be written may still be sent back as it was read.
async fn check_written_back(view: &View, item: &Item, field: &FieldDef, sent: &Json) -> Result<()> {
    let stored = if field.is_content() {
        item.field(&field.name).clone()
    } else if field.kind == FieldKind::Password || sent.is_null() {
        return Err(read_only(field));
    } else {
        let select = Select::Named(vec![field.name.clone()]);
        view.stored(item, &select, None).await?.field(&field.name).clone()
    };
    if *sent == value_json(stored, Some(field)) { Ok(()) } else { Err(read_only(field)) }
}

fn read_only(field: &FieldDef) -> Problem {
    if let Some(why) = field.why_read_only {
        return Problem::invalid_arguments(format!("{} cannot be written: {why}.", field.name));
    }
    let advice = match (field.kind, field.name.as_str()) {
        (FieldKind::Binary, _) => "Use write_file",
        (FieldKind::Password, _) => "Use update_user",
        (_, cms_client::field::NAME) => "Use the argument name",
        _ => "It is read-only, so leave it out",
    };
    Problem::invalid_arguments(format!("{} cannot be written as a field. {advice}.", field.name))
}

async fn convert(view: &View, sent: &Json, field: &FieldDef, stored: &Value) -> Result<Value> {
    if field.kind == FieldKind::Image && !sent.is_null() && sent != "" {
        return image(view, sent.get("Url").unwrap_or(sent), field, stored).await;
    }
    if field.kind != FieldKind::Reference || sent.is_null() || sent == "" {
        return parse(sent, field);
    }
    if listed(sent).len() > MOST_TARGETS {
        return Err(refusal(field, &"the list", &format!("has more than {MOST_TARGETS} targets")));
    }
    let mut links = Vec::new();
    for page in listed(sent).chunks(PAGE_ITEMS) {
        for link in join_all(page.iter().map(|it| target_link(view, it, field, stored))).await {
            let link = link?;
            if !links.contains(&link) {
                links.push(link);
            }
        }
    }
    Ok(Value::links(links))
}

async fn image(view: &View, sent: &Json, field: &FieldDef, stored: &Value) -> Result<Value> {
    if sent == stored.as_text() {
        return Ok(stored.clone());
    }
    let field =
        FieldDef { target_types: vec![cms_client::kind::IMAGE.to_owned()], ..field.clone() };
    let link = target_link(view, sent, &field, &Value::Unset).await?;
    Ok(Value::text(link.path.ok_or_else(Problem::fault)?.as_str()))
}

async fn target_link(view: &View, sent: &Json, field: &FieldDef, stored: &Value) -> Result<Link> {
    let target = match Target::parse(sent, field)? {
        Target::Item(target) => target,
        Target::Named(name, kinds) => {
            let found = view.identity_named(&name, kinds).await?;
            found.ok_or_else(|| Target::unknown(sent, field))?.id.into()
        }
    };
    // A target that the field has already can stay, even if it lies outside the roots.
    if let Some(link) = stored.as_links().iter().find(|link| points_to(link, &target)) {
        return Ok(link.clone());
    }
    let found = view.reference_target(&target).await?.ok_or_else(|| {
        refusal(
            field,
            sent,
            "is not an item that you can see. Find it with search_content or find_users",
        )
    })?;
    let (schema, type_name) = (view.schema().await?, &found.type_name);
    let is_allowed = |target_type: &ContentType| {
        field.target_types.iter().any(|allowed| target_type.is_a(allowed))
    };
    if !field.target_types.is_empty() && !schema.get(type_name).is_none_or(is_allowed) {
        let allowed = field.target_types.join(" or ");
        return Err(refusal(field, sent, &format!("is a {type_name}, and must be a {allowed}")));
    }
    Ok(found.link())
}

fn points_to(link: &Link, target: &Locator) -> bool {
    match target {
        Locator::Id(id) => link.id == *id,
        Locator::Path(path) => link.path.as_ref() == Some(path),
    }
}

async fn edited(view: &View, value: &Value, field: &FieldDef, edit: &FieldEdit) -> Result<Value> {
    if field.read_only {
        return Err(read_only(field));
    }
    let is_list_edit = edit.add.is_some() || edit.remove.is_some();
    let misfit = || {
        Problem::invalid_arguments(format!(
            "This edit does not fit {}. A text takes find and replace, or append. A reference or \
             a choice takes add and remove. A date takes shift. Set any other value in fields.",
            field.name
        ))
    };
    if let Some(shift) = &edit.shift {
        if field.kind != FieldKind::DateTime || is_list_edit || !edit.text.is_empty() {
            return Err(misfit());
        }
        let date = if let Value::Date(date) = value { Some(*date) } else { None };
        let moved =
            shifted(date, shift).map_err(|why| refusal(field, &Json::from(&**shift), &why))?;
        return Ok(moved.map_or(Value::Unset, Value::Date));
    }
    if field.kind.is_text() && !is_list_edit {
        let longest = edit.text.most_length(value.as_text().len() as u64);
        let _memory =
            view.actor.engine.memory.reserve(3 * longest.min(MOST_EDITED_FIELD_BYTES)).await?;
        let (value, edit) = (value.clone(), edit.text.clone());
        let work = move || {
            edit_text(value.as_text(), &edit, MOST_EDITED_FIELD_BYTES as usize).map(Value::text)
        };
        return if longest < 1 << 16 { work() } else { blocking(work).await? };
    }
    if !is_list_edit
        || !edit.text.is_empty()
        || !matches!(field.kind, FieldKind::Choice | FieldKind::Reference)
    {
        return Err(misfit());
    }
    let [add, remove] =
        [&edit.add, &edit.remove].map(|list| Json::from(list.clone().unwrap_or_default()));
    let add = convert(view, &add, field, value).await?;
    let remove = convert(view, &remove, field, value).await?;
    match field.kind {
        FieldKind::Choice => merged(value, &add, &remove, Value::as_choices).map(Value::choices),
        _ => merged(value, &add, &remove, Value::as_links).map(Value::links),
    }
}

fn merged<T: Clone + PartialEq>(
    stored: &Value,
    add: &Value,
    remove: &Value,
    list: fn(&Value) -> &[T],
) -> Result<Vec<T>> {
    let [stored, add, remove] = [stored, add, remove].map(list);
    if add.iter().any(|added| remove.contains(added)) {
        return Err(Problem::invalid_arguments("The same value is in add and in remove."));
    }
    let kept = stored.iter().filter(|old| !remove.contains(old));
    Ok(kept.chain(add.iter().filter(|new| !stored.contains(new))).cloned().collect())
}

//! Field values before and after an op.

use std::collections::BTreeMap;

use cms_client::{Digest, Edit, Fields, Item, Link, Native, Value, field::DISPLAY_NAME};
use serde::{Deserialize, Serialize, Serializer};

use super::{Inversion, Recheck};
use crate::{
    memory::blocking,
    problem::Result,
    shapes::{Delta, Patch, is_long},
    view::View,
};

/// `before` and `after` have the same names. The journal keeps a long text as its digest alone,
/// since its patch leads back from the text in the CMS.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct FieldChange {
    pub(crate) before: Fields,
    pub(crate) after: Fields,
    native_before: Native,
    native_after: Native,
    /// For each long text.
    patches: BTreeMap<String, Patch>,
}

impl Serialize for FieldChange {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let mut stored = self.clone();
        for (name, value) in stored.before.iter_mut().chain(stored.after.iter_mut()) {
            if self.patches.get(name).is_some_and(|patch| patch.places().is_some()) {
                *value = as_digest(value);
            }
        }
        Self::serialize(&stored, to)
    }
}

impl<'de> Deserialize<'de> for FieldChange {
    fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Self::deserialize(from)
    }
}

/// No field that can be written has a value of the kind `Other`, so that can stand for a text.
fn as_digest(value: &Value) -> Value {
    match value {
        Value::Text(text) => Value::Other(serde_json::json!(Digest::of(text.as_bytes()))),
        other => other.clone(),
    }
}

fn is_digest(value: &Value) -> bool {
    matches!(value, Value::Other(_))
}

fn are_same(a: &Value, b: &Value) -> bool {
    if is_digest(a) == is_digest(b) { a == b } else { as_digest(a) == as_digest(b) }
}

fn has_value(item: &Item, name: &str, value: &Value) -> bool {
    match is_digest(value) {
        true => are_same(item.field(name), value),
        false => crate::values::has_value(item, name, value),
    }
}

fn is_filled_in(native: &Native, name: &str) -> bool {
    native.get(name).is_some_and(serde_json::Value::is_null)
}

/// A value that the CMS fills in reads as something else each time.
fn has_form(item: &Item, name: &str, value: &Value, native: &Native) -> bool {
    has_value(item, name, value) || (is_filled_in(native, name) && item.is_filled_in(name))
}

fn has_values(item: &Item, fields: &Fields, native: &Native) -> bool {
    fields.iter().all(|(name, value)| has_form(item, name, value, native))
}

impl FieldChange {
    /// From the values that `item` has to `after`.
    pub(crate) async fn new(item: &Item, after: Fields) -> Result<Self> {
        let mut change = Self { after, ..Self::default() };
        change.rebase(item).await?;
        Ok(change)
    }

    /// From the writable values of `item` to those of its version `other`, where they differ.
    pub async fn between(item: &Item, other: &Item, view: &View) -> Result<Self> {
        let schema = view.schema().await?;
        let fields = schema.get_or_base(&item.type_name).fields.iter().filter(|it| !it.read_only);
        let differing = fields.filter(|it| !has_value(item, &it.name, other.field(&it.name)));
        Self::new(
            item,
            differing.map(|it| (it.name.clone(), other.field(&it.name).clone())).collect(),
        )
        .await
    }

    /// For values that were stored without their patches.
    pub(crate) fn from_values(before: Fields, after: Fields) -> Self {
        Self { before, after, ..Self::default() }.with_patches()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.after.is_empty()
    }

    pub(super) fn edit(&self) -> Edit {
        Edit { fields: self.after.clone(), native: self.native_after.clone(), ..Edit::default() }
    }

    pub(crate) fn diff(&self) -> Vec<Delta> {
        let delta = |(name, before, after): (&String, &Value, &Value)| match self.patches.get(name)
        {
            Some(patch) => {
                Delta::Text { name: name.clone(), patch: patch.clone(), is_extracted: false }
            }
            None => {
                Delta::Field { name: name.clone(), before: before.clone(), after: after.clone() }
            }
        };
        self.differing().map(delta).collect()
    }

    fn differing(&self) -> impl Iterator<Item = (&String, &Value, &Value)> {
        let with_before =
            |(name, after)| (name, self.before.get(name).unwrap_or(&Value::Unset), after);
        self.after.iter().map(with_before).filter(|(_, before, after)| !are_same(before, after))
    }

    /// For the hash of a plan.
    pub(super) fn effect(&self) -> (&Fields, &Fields) {
        (&self.before, &self.after)
    }

    pub(super) fn links(&mut self) -> Vec<&mut Link> {
        let values = self.before.values_mut().chain(self.after.values_mut());
        let links = values
            .filter_map(|value| if let Value::Links(links) = value { Some(links) } else { None });
        links.flatten().collect()
    }

    /// Takes the values to be replaced from `item`.
    pub(super) async fn rebase(&mut self, item: &Item) -> Result<()> {
        let before;
        (before, self.native_before) = self.values_of(item);
        self.patches
            .retain(|name, _| self.before.get(name).is_some_and(|it| are_same(it, &before[name])));
        self.before = before;
        self.compare().await
    }

    /// Takes the new values from `item`, as the CMS stored them. Gives a field that it ignored.
    pub(super) async fn confirm(&mut self, item: &Item) -> Result<Option<String>> {
        let is_ignored = |(name, before, after): &(&String, &Value, &Value)| {
            are_same(item.field(name), before)
                && !has_value(item, name, after)
                && !self.native_after.contains_key(*name)
        };
        let ignored = self.differing().find(is_ignored).map(|(name, ..)| name.clone());
        let after;
        (after, self.native_after) = self.values_of(item);
        self.patches.retain(|name, _| are_same(&after[name], &self.after[name]));
        self.after = after;
        self.compare().await.map(|()| ignored)
    }

    fn values_of(&self, item: &Item) -> (Fields, Native) {
        let names = || self.after.keys();
        let native =
            names().filter_map(|name| Some((name.clone(), item.native.get(name)?.clone())));
        (names().map(|name| (name.clone(), item.field(name).clone())).collect(), native.collect())
    }

    async fn compare(&mut self) -> Result<()> {
        if self.without_patch().next().is_some() {
            let change = self.clone();
            *self = blocking(|| change.with_patches()).await?;
        }
        Ok(())
    }

    fn without_patch(&self) -> impl Iterator<Item = (&String, &Value, &Value)> {
        self.differing().filter(|(name, a, b)| {
            let is_reduced = self.patches.contains_key(*name) || is_digest(a) || is_digest(b);
            !is_reduced && (is_long(a) || is_long(b))
        })
    }

    fn with_patches(mut self) -> Self {
        let patch = |(name, a, b): (&String, &Value, &Value)| {
            (name.clone(), Patch::new(a.as_text(), b.as_text()))
        };
        let patches: Vec<_> = self.without_patch().map(patch).collect();
        self.patches.extend(patches);
        self
    }

    /// The value that `field` had, given an item that has the new one.
    fn old_value(&self, field: &str, before: &Value, item: &Item) -> Option<Value> {
        if !is_digest(before) {
            return Some(before.clone());
        }
        let old = Value::text(self.patches.get(field)?.revert(item.field(field).as_text())?);
        are_same(&old, before).then_some(old)
    }

    /// Gives `item` the new values.
    pub(crate) fn apply_to(&self, item: &mut Item) {
        for (name, value) in &self.after {
            let clears_title = name == DISPLAY_NAME && *value == Value::Unset;
            let native = self.native_after.get(name).cloned();
            match native.or(clears_title.then_some(serde_json::Value::Null)) {
                Some(native) => item.native.insert(name.clone(), native),
                None => item.native.remove(name),
            };
            let value = if clears_title { Value::text(item.name()) } else { value.clone() };
            item.fields.insert(name.clone(), value);
        }
        item.fields.retain(|_, value| *value != Value::Unset);
    }

    pub(super) async fn recheck(&mut self, now: &Recheck<'_>) -> Result<()> {
        let is_changed = |(name, old): &(&String, &Value)| !has_value(now.item, name, old);
        if let Some((name, _)) = self.before.iter().find(is_changed).filter(|_| !now.is_as_left) {
            return Err(now.changed(&format!("had its {name} changed")));
        }
        self.rebase(now.item).await
    }

    pub(super) fn is_in(&self, item: &Item) -> bool {
        has_values(item, &self.after, &self.native_after)
    }

    pub(super) fn is_not_in(&self, item: &Item) -> bool {
        has_values(item, &self.before, &self.native_before)
    }

    /// The change that puts the old values back into `item`, which will then be called `name`.
    pub(super) async fn inverse(
        &self,
        item: &Item,
        name: &str,
        inversion: &Inversion<'_>,
    ) -> Result<Self> {
        let (mut values, mut native) = (Fields::new(), Native::new());
        for (field, before, after) in self.differing() {
            let has = |value, native| has_form(item, field, value, native);
            if !has(after, &self.native_after) {
                inversion.accept_if(
                    has(before, &self.native_before),
                    &format!("had its {field} changed"),
                )?;
                continue;
            }
            // A display name that is not set reads as whatever the item's name is now.
            let before = match field == DISPLAY_NAME && is_filled_in(&self.native_before, field) {
                true => Value::text(name),
                false => self
                    .old_value(field, before, item)
                    .ok_or_else(|| inversion.changed(&format!("had its {field} changed")))?,
            };
            values.insert(field.clone(), before);
            native.extend(self.native_before.get(field).map(|it| (field.clone(), it.clone())));
        }
        let mut inverse = Self { after: values, native_after: native, ..Self::default() };
        match inversion.purpose {
            // Nobody reads the diff of a trial.
            super::Purpose::Trial => {
                (inverse.before, inverse.native_before) = inverse.values_of(item)
            }
            _ => inverse.rebase(item).await?,
        }
        Ok(inverse)
    }
}

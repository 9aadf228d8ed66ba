//! How two versions of an item differ.

use cms_client::{Blob, Item};

use crate::{boxed, ops::FieldChange, problem::Result, shapes::Difference, view::View};

impl View {
    /// With no `old`, all that `new` holds. Unless `whole`, long patches are abridged.
    #[boxed]
    pub async fn compare(
        &self,
        old: Option<&Item>,
        new: &Item,
        whole: bool,
    ) -> Result<Vec<Difference>> {
        self.check_type_is_known(&new.type_name).await?;
        let blank = Item { fields: Default::default(), ..new.clone() };
        let fields = FieldChange::between(old.unwrap_or(&blank), new, self).await?;
        let mut diff = fields.diff();
        if new.size.is_some() {
            let bytes = async |item: Option<&Item>| match item {
                Some(item) => self.bytes(item, Some(item.version)).await,
                None => Ok(Blob::from(Vec::new())),
            };
            let (old, new) = futures::try_join!(bytes(old), bytes(Some(new)))?;
            diff.extend(self.file_delta(&old, &new).await?);
        }
        let schema = self.schema().await?;
        let deltas = diff.into_iter().map(|delta| if whole { delta } else { delta.abridged() });
        Ok(deltas.map(|it| it.show(schema.get_or_base(&new.type_name), self.scope())).collect())
    }
}

//! A type can keep a field out of the index, or have it split into words there. sensenet does not
//! tell, and answers a query on such a field with too few hits. So the index is asked what it has.

use super::{
    Window,
    cql::{self, term},
    query::IndexQuery,
};
use crate::{
    FieldKind, Id, Result,
    sensenet::{
        Sensenet,
        items::Rows,
        types::{Catalog, projection},
    },
};

const SAMPLE: Window = Window { skip: 0, top: 50 };

impl Sensenet {
    /// Settles [`Catalog::is_indexed`] for `field`, unless no item has that field yet.
    pub(super) async fn probe_index(
        &self,
        field: &str,
        kind: FieldKind,
        catalog: &Catalog,
    ) -> Result<()> {
        let is_open = catalog.is_indexed(field).is_none() && projection::is_readable(field);
        let Some(types) = catalog.custom_field_types(field).filter(|_| is_open) else {
            return Ok(());
        };
        let any_value = match kind {
            FieldKind::ShortText | FieldKind::Choice => term(field, "?*"),
            FieldKind::Integer | FieldKind::Number => cql::any_number(field),
            FieldKind::Boolean => format!("{field}:(true false)"),
            FieldKind::DateTime => format!("{field}:>={}", cql::quote("0001-01-01 00:00:00")),
            FieldKind::Reference => format!("{field}:>0"),
            _ => return Ok(()),
        };
        let items = IndexQuery::with_trash(&cql::of_types(types));
        let body = self
            .hits(&items.and(&any_value), &projection::keys([field], |_| false), None, SAMPLE)
            .await?;
        let sample = Rows::in_reply(&body)?.results;
        if sample.is_empty() {
            if self.count(&items).await? > 0 {
                catalog.set_indexed(field, false);
            }
            return Ok(());
        }
        for row in sample.iter().filter(|_| kind == FieldKind::ShortText) {
            let text = row.get::<String>(field).ok().flatten().unwrap_or_default();
            let is_plain =
                |character: char| character.is_ascii_alphanumeric() || " -.@".contains(character);
            let start: String = text.chars().take_while(|it| is_plain(*it)).take(60).collect();
            if start.trim().contains([' ', '-']) {
                // A value with a wildcard is not split, so it finds only a text that is held whole.
                let itself = IndexQuery::with_trash(&format!("Id:{}", row.require::<Id>("Id")?));
                let hits = self.count(&itself.and(&term(field, &format!("{start}*")))).await?;
                catalog.set_indexed(field, hits > 0);
                return Ok(());
            }
        }
        catalog.set_indexed(field, true);
        Ok(())
    }
}

//! A table with a row for each item.

use std::collections::HashMap;

use change_engine::to_json;
use cms_client::{Hit, Id, Ordered, PAGE_ITEMS, Scan, Value};
use serde_json::Value as Json;

use super::{
    Request, Table,
    column::{Column, fields_of},
};
use crate::{Result, shapes::Cursor};

const DEFAULT_COLUMNS: [&str; 4] = ["id", "path", "type", "displayName"];

/// A page ends with the row that takes it past this.
const PAGE_BYTES: usize = 8 << 20;

impl Request<'_> {
    pub(super) async fn rows(self) -> Result<Table> {
        let columns = match self.arguments.columns.as_deref() {
            None | Some([]) => self.columns(&DEFAULT_COLUMNS.map(String::from)).await?,
            Some(names) => self.columns(names).await?,
        };
        let cursor: Cursor = self.cursor()?;
        let (orders, key) = (self.scope.orders(), to_json(&self.list()));
        let mut ordered = match orders.resume(&key, cursor.position) {
            Some(ordered) => ordered,
            None => Ordered::new(self.ordered_ids().await?, cursor.position)?,
        };
        let (limit, mut rows, mut bytes) = (cursor.limit as usize, Vec::new(), 0);
        while rows.len() < limit && bytes < PAGE_BYTES && !ordered.ahead(1).is_empty() {
            let ids = ordered.ahead(PAGE_ITEMS.min(limit - rows.len())).to_vec();
            let mut found = self.read(&ids, &columns).await?;
            for id in ids {
                if bytes < PAGE_BYTES {
                    rows.extend(found.remove(&id).inspect(|row| bytes += to_json(row).len()));
                    ordered.pass(1);
                }
            }
        }
        let total = cursor.total.unwrap_or(ordered.total());
        let next_cursor = orders.next(&key, ordered).map(|next| cursor.encode(next, total));
        let columns = columns.into_iter().map(|column| column.name).collect();
        Ok(Table { columns, rows, total, matched: None, next_cursor })
    }

    async fn ordered_ids(&self) -> Result<Vec<Id>> {
        let (name, descending) = self.sort().unwrap_or(("id", false));
        let by = Column::find(self.scope, self.of_type.as_ref(), name).await?;
        by.check_is_short()?;
        let mut keys = Vec::new();
        let keep = |hit: Hit| keys.push((by.value(&hit).sort_key(), hit.id));
        self.each(fields_of(std::slice::from_ref(&by)), keep).await?;
        if by.is_child_count() {
            let ids: Vec<_> = keys.iter().map(|(_, id)| *id).collect();
            let counts = self.scope.child_counts(&ids).await?.into_iter();
            keys = counts.map(|count| Value::Integer(count as i64)).zip(ids).collect();
        }
        keys.sort_unstable_by(|(a, a_id), (b, b_id)| {
            (if descending { b.key_order(a) } else { a.key_order(b) }).then(a_id.cmp(b_id))
        });
        Ok(keys.into_iter().map(|(_, id)| id).collect())
    }

    /// The rows of those items that still meet the criteria, and that the caller can still open.
    async fn read(&self, ids: &[Id], columns: &[Column]) -> Result<HashMap<Id, Vec<Json>>> {
        let (schema, mut among) = (self.scope.schema().await?, ids.to_vec());
        among.sort_unstable();
        let (query, fields) = (self.query.clone(), fields_of(columns));
        let mut rows = HashMap::<Id, Vec<Json>>::new();
        let mut keep = |hit: Hit| {
            rows.insert(hit.id, columns.iter().map(|column| column.cell(&hit, &schema)).collect());
            true
        };
        self.scope.scan(&Scan { query, among: Some(among), fields, most: None }, &mut keep).await?;
        if columns.iter().any(Column::is_child_count) {
            let counts = self.scope.child_counts(&Vec::from_iter(rows.keys().copied())).await?;
            for (row, count) in rows.values_mut().zip(counts) {
                let cells = row.iter_mut().zip(columns).filter(|(_, it)| it.is_child_count());
                cells.for_each(|(cell, _)| *cell = count.into());
            }
        }
        Ok(rows)
    }
}

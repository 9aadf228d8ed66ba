//! All the hits of a query, in large pages by id.

use std::{
    collections::{BTreeSet, HashSet},
    sync::Arc,
};

use super::{IndexQuery, Order, Window, cql, room_beside};
use crate::{
    Condition, Error, ErrorKind, FieldKind, Hit, Id, Query, RepoPath, Result, Scan, Select,
    Visitor,
    sensenet::{
        Sensenet,
        http::{Resource, encoded_length},
        items::{ItemHead, Row, Rows, if_readable, searched_value, state},
        types::{Catalog, projection},
    },
};

/// The rows in one reply: few enough for sensenet to load them well within a timeout.
const ROWS_AT_ONCE: usize = 2500;

/// How many of the newest writes that the index lacks are looked for. It takes writes in order.
const MOST_MISSED_WRITES: usize = 20;

/// The part of a query's hits that has not been read yet.
pub struct Walk<'a> {
    filter: &'a IndexQuery,
    options: &'a str,
    after: Option<Id>,
    top: usize,
    is_done: bool,
}

impl<'a> Walk<'a> {
    /// `options` must select the id.
    pub fn new(filter: &'a IndexQuery, options: &'a str) -> Self {
        Self { filter, options, after: None, top: ROWS_AT_ONCE, is_done: false }
    }

    /// With at most so many rows in a reply.
    pub fn taking(self, top: usize) -> Self {
        Self { top, ..self }
    }

    /// The next reply. It is smaller where the rows are large.
    pub async fn next(&mut self, cms: &Sensenet) -> Result<Option<bytes::Bytes>> {
        while !self.is_done {
            let rest = self.after.map(|id| self.filter.and(&format!("Id:>{id}")));
            let (rest, window) =
                (rest.as_ref().unwrap_or(self.filter), Window { skip: 0, top: self.top });
            match cms.hits(rest, self.options, Order::Id.option(), window).await {
                Err(error) if error.kind == ErrorKind::TooLarge && self.top > 1 => {
                    self.top = self.top.div_ceil(16);
                }
                reply => return reply.map(Some),
            }
        }
        Ok(None)
    }

    /// The rows of the reply that `next` gave, which are then behind the walk.
    pub fn pass<'b>(&mut self, reply: &'b [u8]) -> Result<Rows<'b>> {
        let rows = Rows::in_reply(reply)?;
        match rows.results.last() {
            Some(last) => self.after = Some(last.require("Id")?),
            // The index still counts items that are gone, and they fill the whole window.
            None if rows.count > self.top as u64 => return Err(index_is_behind()),
            None => self.is_done = true,
        }
        self.is_done |= rows.count <= rows.results.len() as u64;
        Ok(rows)
    }
}

impl IndexQuery {
    /// Queries that together find the hits among `ids`, each within the length of a URL.
    pub fn among(&self, ids: &[Id], options: &str) -> Vec<Self> {
        let room = room_beside(options).saturating_sub(encoded_length(&self.text()));
        let clauses = cql::packed("Id:(", ids.iter().map(Id::to_string), ")", room.min(4000));
        clauses.iter().map(|clause| self.and(clause)).collect()
    }
}

impl Sensenet {
    /// Shows `visit` the index's hits by id. `options` must select the id.
    pub(in crate::sensenet) async fn each_row(
        &self,
        filter: &IndexQuery,
        options: &str,
        visit: &mut (dyn FnMut(&Row<'_>) -> Result<()> + Send),
    ) -> Result<()> {
        let mut walk = Walk::new(filter, options);
        while let Some(reply) = walk.next(self).await? {
            walk.pass(&reply)?.results.iter().try_for_each(&mut *visit)?;
        }
        Ok(())
    }

    /// The index may lag behind this process's own writes, so those items are judged by their
    /// stored values.
    pub(in crate::sensenet) async fn scan_hits(
        &self,
        scan: &Scan,
        visit: &mut Visitor<'_>,
    ) -> Result<bool> {
        let (query, catalog) = (&scan.query, self.catalog().await?);
        let (filter, _) = self.index_query(query, &catalog).await?;
        let recent = self.shared.recent.matching(|id, path| {
            is_in_place(path, query)
                && scan.among.as_ref().is_none_or(|ids| ids.binary_search(&id).is_ok())
        });
        let mut unseen: HashSet<Id> = recent.iter().map(|(id, _)| *id).collect();
        let options = match recent.is_empty() {
            true => row_options(scan, filter.doubted(), false, &catalog),
            false => row_options(scan, query.all_conditions(), query.state.is_some(), &catalog),
        };
        let parts = match &scan.among {
            Some(ids) => filter.among(ids, &options),
            None => vec![filter.clone()],
        };
        let most = scan.most.filter(|_| filter.doubts.is_empty());
        let mut is_empty = true;
        for part in &parts {
            let mut walk = Walk::new(part, &options);
            while let Some(reply) = walk.next(self).await? {
                let rows = walk.pass(&reply)?;
                if most.is_some_and(|most| rows.count > (most + recent.len()) as u64) {
                    return Ok(false);
                }
                for row in &rows.results {
                    is_empty = false;
                    let is_recent = unseen.remove(&row.require("Id")?);
                    let verdict = if is_recent { judge(row, query, &catalog)? } else { None };
                    if verdict.map_or_else(|| filter.confirms(row, &catalog), Ok)?
                        && !self.show(row, scan, &catalog, visit).await?
                    {
                        return Ok(false);
                    }
                }
            }
        }

        let place = IndexQuery::with_trash(&cql::in_trees(&query.within));
        for part in place.among(&Vec::from_iter(unseen.iter().copied()), &options) {
            let mut walk = Walk::new(&part, &options);
            while let Some(reply) = walk.next(self).await? {
                for row in &walk.pass(&reply)?.results {
                    if unseen.remove(&row.require("Id")?)
                        && judge(row, query, &catalog)? == Some(true)
                        && !self.show(row, scan, &catalog, visit).await?
                    {
                        return Ok(false);
                    }
                }
            }
        }
        let missed = recent.iter().rev().filter(|(id, _)| unseen.contains(id));
        for (id, _) in missed.take(MOST_MISSED_WRITES) {
            let resource = Resource::id(*id).select(projection::HEAD);
            if let Some(reply) = self.api.get_if_allowed(&resource).await? {
                let row = Row::in_reply(&reply)?;
                if row.is_opened() && is_in_place(&ItemHead::in_row(&row)?.path, query) {
                    return Err(index_is_behind());
                }
            }
        }
        if is_empty {
            self.refuse_revoked_key().await?;
        }
        Ok(true)
    }

    /// Gives whether to go on.
    async fn show(
        &self,
        row: &Row<'_>,
        scan: &Scan,
        catalog: &Arc<Catalog>,
        visit: &mut Visitor<'_>,
    ) -> Result<bool> {
        let ItemHead { id, path, type_name } = ItemHead::in_row(row)?;
        if !is_in_place(&path, &scan.query) {
            return Ok(true);
        }
        let Some(names) = &scan.fields else {
            return Ok(visit(Hit { id, path, type_name, item: None }));
        };
        let item = self.item_in(row, catalog, &Select::Named(names.clone()), None).await;
        Ok(if_readable(item)?.is_none_or(|item| visit(item.into())))
    }
}

/// The index may lag behind a move, so a hit's own path counts.
pub fn is_in_place(path: &RepoPath, query: &Query) -> bool {
    path.is_within_any(&query.within) && !path.is_in_trash()
}

/// What the scan gives, and what it takes to check these conditions.
fn row_options<'a>(
    scan: &'a Scan,
    checked: impl Iterator<Item = &'a Condition>,
    with_state: bool,
    catalog: &Catalog,
) -> String {
    let checked: Vec<_> = checked.collect();
    let mut names: BTreeSet<_> = checked.iter().map(|each| each.field.as_str()).collect();
    names.extend(scan.fields.iter().flatten().map(String::as_str));
    names.extend(["Path"].into_iter().chain(with_state.then_some("Version")));
    let is_reference = |name: &str| {
        catalog.is_expandable(name)
            || checked.iter().any(|each| each.field == name && each.kind == FieldKind::Reference)
    };
    match scan.fields {
        Some(_) => projection::named(names, is_reference),
        None => projection::keys(names, is_reference),
    }
}

/// Whether the item is a hit by its stored values. `None` where only the index can tell: of words,
/// a raw query, a hidden type, or a target that may be hidden.
fn judge(row: &Row<'_>, query: &Query, catalog: &Catalog) -> Result<Option<bool>> {
    let Some(content_type) = catalog.schema.get(&row.required_text("Type")?) else {
        return Ok(None);
    };
    let mut targets = query.all_conditions().flat_map(|each| each.value.as_links());
    if !query.words.is_empty() || query.raw.is_some() || targets.any(|link| link.path.is_none()) {
        return Ok(None);
    }
    let is_in_state = match query.state {
        Some(wanted) => state(&row.required_text("Version")?)? == wanted,
        None => true,
    };
    let is_hit = is_in_state
        && query.type_name.as_ref().is_none_or(|name| content_type.is_a(name))
        && query.holds(|each| searched_value(row, &each.field, each.kind, catalog))?;
    Ok(Some(is_hit))
}

fn index_is_behind() -> Error {
    Error::unavailable(
        "sensenet's index has not caught up with the latest writes, so items would be missed. Try \
         again in a moment.",
    )
}

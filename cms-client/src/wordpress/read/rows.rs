//! Finding rows by id, slug or parent, many in a request.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::Arc,
    time::Instant,
};

use serde_json::Value as Json;

use super::{AT_ONCE, ROWS_PER_REQUEST, Row, Walk};
use crate::{
    Id, RepoPath, Result,
    tasks::{all_at_once, side_by_side},
    wordpress::{
        WordPress,
        api::Call,
        memory::Seen,
        names::{encoded, slug_for, without_id},
        site::{Depth, Family, Route, Site},
    },
};

/// WordPress repeats a query in its reply's headers, for which web servers have little room.
const MOST_SLUG_BYTES: usize = 2500;
/// How many rows a request may read on top of those that are wanted, since they come as whole.
const MOST_ABOVE: usize = 8;

#[derive(Default)]
pub struct Rows {
    pub found: Vec<Row>,
    /// How many more there are that the user may not open.
    pub hidden: u64,
    /// Rows that came along, because they may be the ancestors of those found.
    pub above: Vec<Row>,
}

impl FromIterator<Rows> for Rows {
    fn from_iter<Parts: IntoIterator<Item = Rows>>(parts: Parts) -> Self {
        parts.into_iter().fold(Self::default(), |mut all, part| {
            all.found.extend(part.found);
            all.above.extend(part.above);
            Self { hidden: all.hidden + part.hidden, ..all }
        })
    }
}

impl WordPress {
    /// Also remembers what the row shows: where to ask for it, whether it is sticky, and the user's
    /// right to HTML.
    pub fn row(&self, site: &Site, route: &Arc<Route>, json: Json) -> Result<Row> {
        let row = Row::new(route, json)?;
        let (type_name, slug) = (Arc::clone(&route.type_name), row.text("slug").into());
        let (parent, may_share_slug) = (row.parent(), row.may_share_slug());
        self.memory.seen.put(row.id, Seen { type_name, slug, parent, may_share_slug });
        if route.family == Family::Media {
            self.memory.files.put(row.id, (row.file_url(), row.size, Instant::now()));
        }
        if let Some(is_sticky) = row.json["sticky"].as_bool() {
            self.shared.sticky.put(row.id, is_sticky);
        }
        if let Some(links) =
            row.json.get("_links").filter(|_| row.is_post() || route.family == Family::Media)
        {
            site.keeps_html.set(links.get("wp:action-unfiltered-html").is_some());
        }
        Ok(row)
    }

    pub async fn all_rows(&self, site: &Site, route: &Arc<Route>, call: Call) -> Result<Rows> {
        let (rows, hidden) = Walk::new(&self.api, call).all().await?;
        let found = rows.into_iter().map(|json| self.row(site, route, json));
        Ok(Rows { found: found.collect::<Result<_>>()?, hidden, above: Vec::new() })
    }

    pub async fn rows_of_each(
        &self,
        site: &Site,
        route: &Arc<Route>,
        calls: Vec<Call>,
    ) -> Result<Rows> {
        let reads = calls.into_iter().map(|call| self.all_rows(site, route, call));
        Ok(side_by_side(AT_ONCE, reads).await?.into_iter().collect())
    }

    /// The rows of one route that have these ids, in the trash too.
    pub async fn rows_of_route(
        &self,
        site: &Site,
        route: &Arc<Route>,
        ids: &[Id],
        depth: Depth<'_>,
    ) -> Result<Rows> {
        let mut call = route.list(depth, &site.user);
        if route.family == Family::Posts {
            call = call.with("status", "any,trash");
        }
        self.rows_of_each(site, route, route.calls_with_ids(&call, "include", ids)).await
    }

    /// The rows of any type that have these ids, in the trash too.
    pub async fn rows_by_id(&self, site: &Site, ids: &[Id], depth: Depth<'_>) -> Result<Rows> {
        let seen_in = |id: &Id| site.route(&self.memory.seen.get(id)?.type_name);
        let known = self.rows_by_remembered_slug(site, ids, depth).await?;
        let found: HashSet<_> = known.found.iter().map(|row| row.id).collect();
        let ids = &among(ids, |id| !found.contains(id));
        let is_likely = |route: &Arc<Route>, id: &Id| {
            seen_in(id).or(site.routes_for(*id).next()).is_some_and(|it| Arc::ptr_eq(it, route))
        };
        let asked: Vec<_> =
            site.routes.iter().map(|route| among(ids, |id| is_likely(route, id))).collect();
        let unknown = among(ids, |id| seen_in(id).is_none());
        let first = self.in_each_route(site, &asked, depth).await?;

        let found: HashSet<_> = first.found.iter().map(|row| row.id).collect();
        let missing = among(&unknown, |id| !found.contains(id));
        let rest: Vec<_> =
            asked.iter().map(|asked| among(&missing, |id| !asked.contains(id))).collect();
        Ok([known, first, self.in_each_route(site, &rest, depth).await?].into_iter().collect())
    }

    /// Those of `ids` that still have the slugs that they were seen with. Asking by slug also shows
    /// whether another post has it. That is done for a lone post, and for draft pages.
    async fn rows_by_remembered_slug(
        &self,
        site: &Site,
        ids: &[Id],
        depth: Depth<'_>,
    ) -> Result<Rows> {
        let seen = |id: &Id| {
            self.memory
                .seen
                .get(id)
                .filter(|it| !it.slug.is_empty() && !it.slug.contains("__trashed"))
        };
        let all: Vec<_> = ids.iter().map(seen).collect::<Option<_>>().unwrap_or_default();
        let route = all.first().and_then(|first| site.route(&first.type_name)).filter(|route| {
            route.family == Family::Posts && all.iter().all(|it| it.type_name == route.type_name)
        });
        let own: BTreeSet<String> = all.iter().map(|it| it.slug.to_string()).collect();
        let own = Vec::from_iter(own);
        let mut rows = match route {
            Some(route)
                if route.is_nested
                    && (ids.len() == 1 || all.iter().all(|it| it.may_share_slug)) =>
            {
                let above = self.with_ancestors(all.iter().filter_map(|it| it.parent));
                let above = above.iter().filter_map(seen).map(|it| it.slug.into()).collect();
                self.rows_in_line(site, route, &own, above, depth).await?.unwrap_or_default()
            }
            Some(route) if ids.len() == 1 => self.rows_by_slug(site, route, &own, depth).await?,
            _ => Rows::default(),
        };
        let ids = HashSet::<&Id>::from_iter(ids);
        rows.above.extend(rows.found.extract_if(.., |row| !ids.contains(&row.id)));
        Ok(Rows { hidden: 0, ..rows })
    }

    async fn in_each_route(&self, site: &Site, ids: &[Vec<Id>], depth: Depth<'_>) -> Result<Rows> {
        let reads = site
            .routes
            .iter()
            .zip(ids)
            .map(|(route, ids)| self.rows_and_ancestors(site, route, ids, depth));
        Ok(all_at_once(reads).await?.into_iter().collect())
    }

    async fn rows_and_ancestors(
        &self,
        site: &Site,
        route: &Arc<Route>,
        ids: &[Id],
        depth: Depth<'_>,
    ) -> Result<Rows> {
        let all = self.with_ancestors(ids.iter().copied());
        if route.shows_all() && (1..=MOST_ABOVE).contains(&all.len().saturating_sub(ids.len())) {
            let mut rows = self.rows_of_route(site, route, &all, depth).await?;
            // A count would not tell whether it is one of `ids` that is hidden.
            if rows.hidden == 0 {
                rows.above = rows.found.extract_if(.., |row| !ids.contains(&row.id)).collect();
                return Ok(rows);
            }
        }
        self.rows_of_route(site, route, ids, depth).await
    }

    /// `ids` without those that were seen to be of another type.
    pub fn possibly_of(&self, route: &Route, ids: &[Id]) -> Vec<Id> {
        among(ids, |id| self.memory.seen.get(id).is_none_or(|it| it.type_name == route.type_name))
    }

    /// These ids, and those that were above them when last seen. It only tells what to ask for.
    pub fn with_ancestors(&self, ids: impl IntoIterator<Item = Id>) -> Vec<Id> {
        let mut all = BTreeSet::new();
        for mut next in ids.into_iter().map(Some) {
            while let Some(id) = next.filter(|id| all.insert(*id)) {
                next = self.memory.seen.get(&id).and_then(|seen| seen.parent);
            }
        }
        Vec::from_iter(all)
    }

    /// The rows of a nested type that have the slugs `own`, and in the same request those that have
    /// the slugs `above`. `None` if that would read too much, or if some row is hidden, since a
    /// count does not tell which.
    pub async fn rows_in_line(
        &self,
        site: &Site,
        route: &Arc<Route>,
        own: &[String],
        mut above: BTreeSet<String>,
        depth: Depth<'_>,
    ) -> Result<Option<Rows>> {
        above.retain(|slug| !slug.is_empty() && !own.contains(slug));
        let all = Vec::from_iter(own.iter().chain(&above).cloned());
        let is_common = |slug: &String| self.memory.common_slugs.get(slug).is_some();
        if !route.shows_all() || above.len() > MOST_ABOVE || all.iter().any(is_common) {
            return Ok(None);
        }
        let mut rows = self.rows_by_slug(site, route, &all, depth).await?;
        rows.above = rows.found.extract_if(.., |row| above.contains(row.text("slug"))).collect();
        Ok((rows.hidden == 0).then_some(rows))
    }

    /// `slugs` are as WordPress stores them. Each row comes with whether its slug is shared.
    pub async fn rows_by_slug(
        &self,
        site: &Site,
        route: &Arc<Route>,
        slugs: &[String],
        depth: Depth<'_>,
    ) -> Result<Rows> {
        let rows = self.rows_by_slug_in_pages(site, route, slugs, depth).await?;
        if rows.hidden == 0 || slugs.len() < 2 || route.is_nested {
            return Ok(rows);
        }
        // A total counts hidden posts, but only one for a single slug tells which slug they have.
        let alone =
            slugs.chunks(1).map(|slug| self.rows_by_slug_in_pages(site, route, slug, depth));
        Ok(side_by_side(AT_ONCE, alone).await?.into_iter().collect())
    }

    async fn rows_by_slug_in_pages(
        &self,
        site: &Site,
        route: &Arc<Route>,
        slugs: &[String],
        depth: Depth<'_>,
    ) -> Result<Rows> {
        let calls =
            in_requests(slugs).map(|page| route.list(depth, &site.user).with_list("slug", page));
        let mut rows = self.rows_of_each(site, route, calls.collect()).await?;
        let mut counts = HashMap::new();
        let place = |row: &Row| (row.parent(), row.text("slug").to_owned());
        rows.found.iter().for_each(|row| *counts.entry(place(row)).or_insert(0) += 1);
        let mut totals = HashMap::new();
        counts.iter().for_each(|((_, slug), count)| *totals.entry(slug).or_insert(0) += count);
        for (slug, _) in totals.into_iter().filter(|(_, count)| *count > MOST_ABOVE) {
            self.memory.common_slugs.put(slug.clone(), ());
        }
        let has_hidden_twin = rows.hidden > 0 && !route.is_nested;
        for row in &mut rows.found {
            row.is_shared = Some(row.is_post() && (has_hidden_twin || counts[&place(row)] > 1));
        }
        Ok(rows)
    }

    /// Finds out for each post that `is_meant` whether another has its slug.
    pub async fn mark_shared_slugs(
        &self,
        site: &Site,
        rows: &mut [Row],
        is_meant: fn(&Row) -> bool,
    ) -> Result<()> {
        let is_open = |row: &Row| {
            row.is_post()
                && row.is_shared.is_none()
                && !row.is_trashed()
                && !row.text("slug").is_empty()
                && is_meant(row)
        };
        let slugs_in = |route: &Arc<Route>| {
            let open = rows.iter().filter(|row| is_open(row) && Arc::ptr_eq(&row.route, route));
            Vec::from_iter(open.map(|row| row.text("slug").to_owned()).collect::<HashSet<_>>())
        };
        let asked = Vec::from_iter(site.routes_of(Family::Posts).map(|it| (it, slugs_in(it))));
        let reads =
            asked.iter().map(|(route, slugs)| self.rows_by_slug(site, route, slugs, Depth::Seen));
        let found = Rows::from_iter(all_at_once(reads).await?).found;
        let shared: HashSet<_> =
            found.iter().filter(|row| row.is_shared == Some(true)).map(|row| row.id).collect();
        for row in rows.iter_mut().filter(|row| is_open(row)) {
            row.is_shared = Some(shared.contains(&row.id));
        }
        Ok(())
    }

    /// What lies directly below these items of a nested type.
    pub async fn child_rows(
        &self,
        site: &Site,
        route: &Arc<Route>,
        parents: &[Id],
        depth: Depth<'_>,
    ) -> Result<Rows> {
        let call = route.list(depth, &site.user);
        let calls = match route.family {
            // Terms can be asked for by one parent only.
            Family::Terms if parents.len() > AT_ONCE => vec![call],
            Family::Terms => {
                parents.chunks(1).flat_map(|it| route.calls_with_ids(&call, "parent", it)).collect()
            }
            _ => route.calls_with_ids(&call, "parent", parents),
        };
        let (mut rows, parents) =
            (self.rows_of_each(site, route, calls).await?, HashSet::<&Id>::from_iter(parents));
        rows.found.retain(|row| row.parent().is_some_and(|parent| parents.contains(&parent)));
        Ok(rows)
    }

    /// All that lies below these items, each after its parent.
    pub async fn rows_below(&self, site: &Site, route: &Arc<Route>, tops: &[Id]) -> Result<Rows> {
        let (mut all, mut level, mut seen) =
            (Rows::default(), tops.to_vec(), HashSet::<Id>::from_iter(tops.iter().copied()));
        while route.is_nested && !level.is_empty() {
            let rows = self.child_rows(site, route, &level, Depth::Seen).await?;
            level = rows.found.iter().map(|row| row.id).filter(|id| seen.insert(*id)).collect();
            all = [all, rows].into_iter().collect();
        }
        Ok(all)
    }
}

/// Cuts `slugs` into as few parts as will each fit a request.
fn in_requests(mut slugs: &[String]) -> impl Iterator<Item = &[String]> {
    std::iter::from_fn(move || {
        let mut bytes = 0;
        let fitting = slugs.iter().take(ROWS_PER_REQUEST).take_while(|slug| {
            bytes += 2 * slug.len() + 3;
            bytes <= MOST_SLUG_BYTES
        });
        let count = fitting.count().max(1);
        slugs.split_off(..count)
    })
}

fn among(ids: &[Id], is_meant: impl Fn(&Id) -> bool) -> Vec<Id> {
    ids.iter().copied().filter(is_meant).collect()
}

impl Route {
    /// The slugs on the way down to `path`, and its own.
    pub fn slugs_to(&self, path: &RepoPath) -> BTreeSet<String> {
        let names = path.names_below(&self.folder).map(without_id);
        names.filter(|name| slug_for(name) == *name).map(encoded).collect()
    }

    /// As many calls as it takes to give `ids` as this parameter. With none, there is no call.
    pub fn calls_with_ids(&self, call: &Call, name: &str, ids: &[Id]) -> Vec<Call> {
        let own: Vec<_> = ids.iter().filter_map(|id| self.family.own_id(*id)).collect();
        own.chunks(ROWS_PER_REQUEST).map(|page| call.clone().with_list(name, page)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_long_slug_does_not_make_every_request_small() {
        let mut slugs = vec!["a".to_owned(); 150];
        slugs.insert(0, "b".repeat(MOST_SLUG_BYTES));
        assert_eq!(Vec::from_iter(in_requests(&slugs).map(<[_]>::len)), [1, 100, 50]);
        assert_eq!(in_requests(&[]).count(), 0);
    }
}

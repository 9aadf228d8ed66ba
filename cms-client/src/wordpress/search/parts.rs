//! What each route is asked for. WordPress may give more than the hits, but never less.

use std::sync::Arc;

use jiff::SignedDuration;

use super::Filter;
use crate::{
    Comparison::*,
    Condition, Id, Locator, Result, State, Value,
    field::{MODIFIED_AT, NAME, PUBLISH_DATE},
    kind,
    wordpress::{
        WordPress,
        api::Call,
        names::{encoded, is_usable_in_path},
        read::Found,
        site::{Depth, Family, Form, Route, Site},
    },
};

/// WordPress compares local times, and those stay as they were when a site changes its zone.
const ANY_ZONE: SignedDuration = SignedDuration::from_hours(15);
/// WordPress drops the short common words of a search.
const SHORTEST_RARE_WORD: usize = 6;
const MOST_SEARCH_TERMS: usize = 4;

pub struct Part {
    pub route: Arc<Route>,
    pub call: Call,
    /// Only these ids.
    pub among: Option<Vec<Id>>,
    /// Whether each row that the call counts is a hit.
    pub is_exact: bool,
    /// Whether the test, or the order, depends on the paths.
    pub needs_paths: bool,
}

impl WordPress {
    /// With `sort`, the rows have that field too. With `is_whole`, they have all.
    pub(super) async fn parts(
        &self,
        site: &Site,
        filter: &Filter<'_>,
        sort: Option<&str>,
        is_whole: bool,
    ) -> Result<Vec<Part>> {
        let mut parts = Vec::new();
        for route in site.routes.iter().filter(|route| may_have_hits(site, route, filter)) {
            let mut fields = filter.fields(route);
            fields.extend(sort.map(String::from));
            let depth = if is_whole { Depth::Whole } else { Depth::Fields(&fields) };
            let mut part = Part {
                route: Arc::clone(route),
                call: route.list(depth, &site.user),
                among: filter.among.map(|ids| self.possibly_of(route, ids)),
                is_exact: route.shows_all() && filter.among.is_none(),
                needs_paths: route.family == Family::Media
                    || fields.iter().any(|it| it == NAME || it == "Path"),
            };
            part.narrow(site, filter);
            self.confine(site, &mut part, filter).await?;
            parts.push(part);
        }
        Ok(parts)
    }

    /// Narrows it to the places that the query names.
    async fn confine(&self, site: &Site, part: &mut Part, filter: &Filter<'_>) -> Result<()> {
        let (route, within) = (Arc::clone(&part.route), &filter.query.within);
        // Years and months are hits too, and only the files show which there are.
        part.is_exact &= route.family != Family::Media || !filter.takes_type(site, kind::FOLDER);
        let is_top_of_tree = filter.parent.is_some() && route.is_nested;
        if route.folder.is_within_any(within) && !is_top_of_tree {
            return Ok(());
        }
        part.is_exact = false;
        if let Some(parent) = filter.parent.as_ref().and_then(|(id, _)| route.family.own_id(*id)) {
            part.call = part.call.clone().with("parent", parent);
            return Ok(());
        }
        part.needs_paths = true;
        let inside: Vec<_> = within.iter().filter(|path| path.is_within(&route.folder)).collect();
        if inside.iter().any(|path| site.folder_at(path).is_some()) {
            if let ([month], Family::Media, false) =
                (&inside[..], route.family, part.call.has("search"))
            {
                let below = Vec::from_iter(month.names_below(&route.folder));
                part.call = part.call.clone().with("search", below.join("/"));
            }
            return Ok(());
        }
        if part.among.is_none() {
            let tops: Vec<_> = inside.into_iter().map(Locator::from).collect();
            let mut ids: Vec<_> =
                self.find_many(site, &tops, Depth::Seen).await?.iter().map(Found::id).collect();
            ids.extend(self.rows_below(site, &route, &ids).await?.found.iter().map(|row| row.id));
            ids.sort_unstable();
            ids.dedup();
            part.among = Some(ids);
        }
        Ok(())
    }
}

fn may_have_hits(site: &Site, route: &Route, filter: &Filter) -> bool {
    let (query, content_type) = (filter.query, site.schema.get_or_base(&route.type_name));
    let is_in_reach = match &filter.parent {
        Some((_, parent)) => parent.is_within(&route.folder),
        None => query
            .within
            .iter()
            .any(|path| route.folder.is_within(path) || path.is_within(&route.folder)),
    };
    let has_state = |state| match route.family {
        Family::Posts => !route.statuses_in(state).is_empty(),
        _ => state == State::Published,
    };
    let may_hold =
        |it: &Condition| content_type.field(&it.field).is_some() || it.holds_for(&Value::Unset);
    is_in_reach
        && filter.takes_type(site, &route.type_name)
        && query.state.is_none_or(has_state)
        && query.conditions.iter().all(may_hold)
}

impl Part {
    fn narrow(&mut self, site: &Site, filter: &Filter) {
        let (query, route) = (filter.query, Arc::clone(&self.route));
        let mut asked = Vec::new();
        if let Some(state) = query.state.filter(|_| route.family == Family::Posts) {
            asked.push(("status", route.statuses_in(state).join(",")));
        }
        // Others' items would be left out of each page, one by one.
        if route.field("Author").is_some() && !route.allows("edit_others_posts") {
            asked.extend(
                Family::Users.own_id(site.user.link.id).map(|own| ("author", own.to_string())),
            );
        }
        for condition in &query.conditions {
            let narrowing = narrowing(&route, condition)
                .filter(|(name, ..)| asked.iter().all(|it| it.0 != *name));
            self.is_exact &= narrowing.as_ref().is_some_and(|(.., is_exact)| *is_exact);
            asked.extend(narrowing.map(|(name, value, _)| (name, value)));
        }
        for any_of in query.alternatives.iter().filter(|_| route.family == Family::Users) {
            let is_one_text =
                any_of.iter().all(|it| it.op == Contains && it.value == any_of[0].value);
            asked.extend(
                any_of
                    .first()
                    .filter(|_| is_one_text)
                    .map(|it| ("search", it.value.as_text().to_owned())),
            );
        }
        // A term's description is not searched.
        if !query.words.is_empty() && route.family != Family::Terms {
            asked.push(("search", search_terms(&query.words, route.family)));
        }
        self.is_exact &= query.words.is_empty() && query.alternatives.is_empty();
        self.call =
            asked.into_iter().fold(self.call.clone(), |call, (name, value)| call.with(name, value));
    }
}

/// A parameter, its value, and whether it means just what the condition does.
fn narrowing<'a>(route: &'a Route, condition: &Condition) -> Option<(&'a str, String, bool)> {
    let Condition { field, op, value, .. } = condition;
    match (field.as_str(), op, value) {
        (_, Eq | Contains, Value::Links(links)) => {
            let field = route.field(field)?;
            let Form::Ids(family @ (Family::Terms | Family::Users)) = field.form else {
                return None;
            };
            Some((&field.key, family.own_id(links.first()?.id)?.to_string(), true))
        }
        (PUBLISH_DATE | MODIFIED_AT, _, Value::Date(date)) if route.family == Family::Posts => {
            let [after, before] = match field == PUBLISH_DATE {
                true => ["after", "before"],
                false => ["modified_after", "modified_before"],
            };
            let (name, bound) = match op {
                Gt | Gte | Eq | SameDay => (after, date.checked_sub(ANY_ZONE).ok()?),
                Lt | Lte => (before, date.checked_add(ANY_ZONE).ok()?),
                _ => return None,
            };
            Some((name, bound.strftime("%Y-%m-%dT%H:%M:%S").to_string(), false))
        }
        (NAME, Eq, Value::Text(name))
            if route.family != Family::Media && is_usable_in_path(name) =>
        {
            Some(("slug", encoded(name), false))
        }
        (crate::field::LOGIN_NAME | crate::field::EMAIL, Eq, Value::Text(text))
            if route.family == Family::Users =>
        {
            Some(("search", text.to_string(), false))
        }
        _ => None,
    }
}

/// Runs of letters that every hit must hold. WordPress searches the markup, where a sign may be an
/// entity, and takes a search that has only common words for one phrase.
fn search_terms(words: &[String], family: Family) -> String {
    let mut runs: Vec<_> =
        words.iter().flat_map(|word| word.split(|it: char| !it.is_alphanumeric())).collect();
    runs.sort_by_key(|run| std::cmp::Reverse(run.len()));
    let rare = runs.iter().take_while(|run| run.len() >= SHORTEST_RARE_WORD).count();
    runs.truncate(if family == Family::Users { 1 } else { rare.clamp(1, MOST_SEARCH_TERMS) });
    runs.join(" ")
}

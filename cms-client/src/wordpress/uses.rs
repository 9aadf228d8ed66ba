//! What would lose an item if it were destroyed. WordPress takes a term or a picture off every post
//! without a word.

use std::{collections::BTreeSet, sync::Arc};

use super::{
    WordPress,
    api::Call,
    read::{AT_ONCE, ROWS_PER_REQUEST},
    site::{BODY, Depth, FEATURED_IMAGE, Family, LINK, Route, RouteField, Site},
};
use crate::{Id, Item, Result, Use, Value, tasks::side_by_side};

pub const FRONT_PAGE: &str = "the site's front page or its page of posts";
/// How a shortcode begins that names its pictures by their ids.
const GALLERY: &str = "[gallery";

impl WordPress {
    pub(super) async fn uses_of(&self, items: &[Item]) -> Result<Vec<Vec<Use>>> {
        let site = self.site().await?;
        let (front, logos) =
            futures::try_join!(self.front_pages(&site, items), self.icon_and_logo(items))?;

        let by_site = |item: &Item| {
            let places = [(&front, FRONT_PAGE), (&logos, "the site's icon or logo")].into_iter();
            places.filter(|(ids, _)| ids.contains(&item.id)).map(|(_, it)| elsewhere(it)).collect()
        };
        let mut uses: Vec<Vec<_>> = items.iter().map(by_site).collect();
        let fields = site
            .routes_of(Family::Posts)
            .flat_map(|route| route.fields.iter().map(move |field| (route, field)));
        let reads = fields.map(|(route, field)| self.uses_in_field(&site, route, field, items));
        for (index, found) in side_by_side(AT_ONCE, reads).await?.into_iter().flatten() {
            uses[index].push(found);
        }
        Ok(uses)
    }

    /// Each use comes with the index of its item.
    async fn uses_in_field(
        &self,
        site: &Site,
        route: &Arc<Route>,
        field: &RouteField,
        items: &[Item],
    ) -> Result<Vec<(usize, Use)>> {
        let may_be_in = |item: &Item| {
            field.def.target_types.contains(&item.type_name)
                || (field.def.name == BODY && item.size.is_some())
        };
        let targets: Vec<_> =
            items.iter().enumerate().filter(|(_, item)| may_be_in(item)).collect();
        let calls = calls_for(site, route, field, &Vec::from_iter(targets.iter().map(|it| it.1)));
        let (rows, mut uses) = (self.rows_of_each(site, route, calls).await?, Vec::new());
        let values: Vec<_> = rows.found.iter().map(|row| (row.id, row.value(field))).collect();
        for (index, item) in targets {
            for (id, _) in values.iter().filter(|(_, value)| is_used(item, value)) {
                uses.push((index, Use { by: Some(*id), place: field.def.name.clone() }));
            }
            if rows.hidden > 0 && self.is_in_hidden_post(site, route, field, item).await? {
                uses.push((index, elsewhere("posts that you cannot open")));
            }
        }
        Ok(uses)
    }

    /// A list counts the posts that it does not show, so it is asked for this item alone.
    async fn is_in_hidden_post(
        &self,
        site: &Site,
        route: &Arc<Route>,
        field: &RouteField,
        item: &Item,
    ) -> Result<bool> {
        let calls = match (field.def.name.as_str(), address(item)) {
            // There is no filter for it, and any post may have any picture.
            (FEATURED_IMAGE, _) => return Ok(false),
            (BODY, Some((folder, stem))) => {
                let own = format!("{GALLERY} {}", item.id);
                let words = [format!("{folder}{stem}."), format!("{folder}{stem}-"), own];
                words.map(|words| posts(site, route, field).with("search", words)).into()
            }
            _ => calls_for(site, route, field, &[item]),
        };
        Ok(self.rows_of_each(site, route, calls).await?.hidden > 0)
    }

    /// The ids of the site's icon and logo, if there are files among `items`.
    async fn icon_and_logo(&self, items: &[Item]) -> Result<Vec<Id>> {
        if items.iter().all(|item| item.size.is_none()) {
            return Ok(Vec::new());
        }
        let keys = ["site_icon", "site_logo"];
        let named = self.api.get(&Call::to("/").with_list("_fields", keys)).await?;
        Ok(keys.iter().filter_map(|key| Family::Media.id(&named[key])).collect())
    }

    /// Those of `items` that the site's settings name. A delete would clear the setting.
    pub(super) async fn front_pages(&self, site: &Site, items: &[Item]) -> Result<Vec<Id>> {
        let pages: Vec<_> = items.iter().filter(|item| item.type_name == "Page").collect();
        if pages.is_empty() {
            return Ok(Vec::new());
        }
        // The index names them from version 6.8 on.
        let route = if site.user.can("manage_options") { "/wp/v2/settings" } else { "/" };
        let named =
            self.api.get(&Call::to(route).with("_fields", "page_on_front,page_for_posts")).await?;
        let is_front = |page: &&Item| {
            let link = if let Value::Other(link) = page.field(LINK) { link.as_str() } else { None };
            link.is_some_and(|link| link.trim_end_matches('/') == site.addresses[0])
                || ["page_on_front", "page_for_posts"].iter().any(|key| named[key] == page.id)
        };
        Ok(pages.into_iter().filter(is_front).map(|page| page.id).collect())
    }
}

fn elsewhere(place: &str) -> Use {
    Use { by: None, place: place.to_owned() }
}

/// Lists the posts with that field, in the trash too, since those can come back.
fn posts(site: &Site, route: &Route, field: &RouteField) -> Call {
    let call = route.list(Depth::Fields(std::slice::from_ref(&field.def.name)), &site.user);
    call.with("status", "any,trash")
}

/// The calls that find every post which may have one of `targets` in `field`.
fn calls_for(site: &Site, route: &Arc<Route>, field: &RouteField, targets: &[&Item]) -> Vec<Call> {
    let call = posts(site, route, field);
    match field.def.name.as_str() {
        _ if targets.is_empty() => Vec::new(),
        // There is no filter for it. Those who may not edit a post still see its picture.
        FEATURED_IMAGE => vec![call.with("context", "view")],
        BODY => {
            let folders: BTreeSet<_> =
                targets.iter().filter_map(|file| Some(address(file)?.0)).collect();
            let words = folders.into_iter().chain([GALLERY.to_owned()]);
            words.map(|word| call.clone().with("search", word)).collect()
        }
        _ => {
            let own: Vec<_> =
                targets.iter().filter_map(|term| Family::Terms.own_id(term.id)).collect();
            own.chunks(ROWS_PER_REQUEST)
                .map(|page| call.clone().with_list(&field.key, page))
                .collect()
        }
    }
}

/// The end of a file's folder, and how the addresses of the file and its scaled copies go on.
fn address(file: &Item) -> Option<(String, &str)> {
    let Value::Other(url) = file.field("Url") else { return None };
    let folder = url.as_str()?.rsplit('/').nth(1)?;
    Some((
        format!("/{folder}/"),
        file.name().rsplit_once('.').map_or(file.name(), |(stem, _)| stem),
    ))
}

fn is_used(item: &Item, value: &Value) -> bool {
    match value {
        Value::Text(body) => address(item).is_some_and(|(folder, stem)| {
            let is_same_file = |rest: &str| {
                let size = rest
                    .strip_prefix('-')
                    .and_then(|rest| rest.split_once('.'))
                    .map(|(size, _)| size);
                let is_size = |size: &str| {
                    size.split_once('x').is_some_and(|(width, _)| width.parse::<u32>().is_ok())
                };
                rest.starts_with('.')
                    || size.is_some_and(|it| is_size(it) || it == "scaled" || it == "rotated")
            };
            let has_id = |rest: &str| {
                let options = rest.split(']').next().unwrap_or_default();
                options.split(|it: char| !it.is_ascii_digit()).any(|id| id.parse() == Ok(item.id))
            };
            body.split(&format!("{folder}{stem}")).skip(1).any(is_same_file)
                || body.split(GALLERY).skip(1).any(has_id)
        }),
        value => value.as_links().iter().any(|link| link.id == item.id),
    }
}

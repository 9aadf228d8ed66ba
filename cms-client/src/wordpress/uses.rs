//! What would lose an item if it were destroyed. WordPress takes a term or a picture off every post
//! without a word.

use std::{collections::BTreeSet, sync::Arc};

use super::{
    WordPress,
    api::Call,
    read::Row,
    site::{BODY, Depth, FEATURED_IMAGE, Family, LINK, Mapped, Route, Site},
};
use crate::{Id, Item, Result, Use, Value};

pub const FRONT_PAGE: &str = "the site's front page or its page of posts";

impl WordPress {
    pub(super) async fn uses_of(&self, items: &[Item]) -> Result<Vec<Vec<Use>>> {
        let site = self.site().await?;
        let front = self.front_pages(&site, items).await?;
        let by_site = |item: &Item| {
            front.contains(&item.id).then(|| Use { by: None, place: FRONT_PAGE.to_owned() })
        };
        let mut uses: Vec<_> = items.iter().map(|item| Vec::from_iter(by_site(item))).collect();
        for route in site.routes_of(Family::Posts) {
            for field in &route.fields {
                let may_be_in = |item: &Item| {
                    field.def.target_types.contains(&item.type_name)
                        || (field.def.name == BODY && item.size.is_some())
                };
                let targets: Vec<_> = items.iter().filter(|item| may_be_in(item)).collect();
                let calls = calls_for(&site, route, field, &targets);
                let rows = self.rows_of_each(&site, route, calls).await?;
                // Any post may have any picture, so those out of sight prove nothing.
                let is_unseen = rows.hidden > 0 && field.def.multiple;
                for (item, uses) in items.iter().zip(&mut uses).filter(|(item, _)| may_be_in(item))
                {
                    let users = rows.found.iter().filter(|row| is_used(item, row, field));
                    uses.extend(
                        users.map(|row| Use { by: Some(row.id), place: field.def.name.clone() }),
                    );
                    uses.extend(
                        is_unseen.then(|| Use {
                            by: None,
                            place: "posts that you cannot open".to_owned(),
                        }),
                    );
                }
            }
        }
        Ok(uses)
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

/// The calls that find every post which may have one of `targets` in `field`.
fn calls_for(site: &Site, route: &Arc<Route>, field: &Mapped, targets: &[&Item]) -> Vec<Call> {
    let call = route.list(Depth::Fields(std::slice::from_ref(&field.def.name)), &site.user);
    match field.def.name.as_str() {
        _ if targets.is_empty() => Vec::new(),
        // There is no filter for it. Those who may not edit a post still see its picture.
        FEATURED_IMAGE => vec![call.with("context", "view")],
        BODY => {
            let folders: BTreeSet<_> =
                targets.iter().filter_map(|file| Some(address(file)?.0)).collect();
            folders.into_iter().map(|folder| call.clone().with("search", folder)).collect()
        }
        _ => {
            let own: Vec<_> =
                targets.iter().filter_map(|term| Family::Terms.own_id(term.id)).collect();
            own.chunks(100).map(|page| call.clone().with_list(&field.key, page)).collect()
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

fn is_used(item: &Item, row: &Row, field: &Mapped) -> bool {
    match row.value(field) {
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
            body.split(&format!("{folder}{stem}")).skip(1).any(is_same_file)
        }),
        value => value.as_links().iter().any(|link| link.id == item.id),
    }
}

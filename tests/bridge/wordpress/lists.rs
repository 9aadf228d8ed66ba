//! Paging, searching and selecting.

use std::collections::BTreeSet;

use futures::StreamExt;
use reqwest::Method;
use serde_json::{Value, json};

use super::site::*;
use crate::support::{Api, column};

const POSTS_IN_A_LIST: usize = 230;

on_wordpress!(paging_gives_each_item_once, a_search_finds_drafts_and_whole_words);

/// The ids of all pages. `between` runs after the first.
async fn all_pages(bridge: &Api, mut search: Value, between: impl Future<Output = ()>) -> Vec<u64> {
    let (mut ids, mut between) = (Vec::new(), Some(between));
    loop {
        let page = bridge.ok("search_content", search.clone()).await;
        ids.extend(
            page["items"].as_array().unwrap().iter().map(|item| item["id"].as_u64().unwrap()),
        );
        if page["nextCursor"].is_null() {
            return ids;
        }
        search["cursor"] = page["nextCursor"].clone();
        futures::future::OptionFuture::from(between.take()).await;
    }
}

async fn paging_gives_each_item_once(site: &Site) {
    let tag = site.create(TAGS, "Tag", &site.mark, json!({})).await["id"].take();
    let make = async |index: usize| {
        let (status, day) = (["publish", "draft"][index % 2], 1 + index / 120);
        let tags = [tag.as_u64().unwrap() - 1_000_000_000];
        let values =
            json!({"status": status, "date_gmt": format!("2020-01-0{day}T12:00:00"), "tags": tags});
        site.post("posts", &index.to_string(), values).await.as_u64().unwrap()
    };
    let made: BTreeSet<_> =
        futures::stream::iter(0..POSTS_IN_A_LIST).map(make).buffered(4).collect().await;
    let tagged = json!({"field": "Tags", "op": "eq", "value": tag});
    let search = |sort: Value| json!({"where": [tagged], "sort": sort, "limit": 45});
    for sort in [
        Value::Null,
        json!("-PublishDate"),
        json!("PublishDate"),
        json!("DisplayName"),
        json!("-modifiedAt"),
    ] {
        assert_eq!(
            site.ok("search_content", search(sort.clone())).await["total"],
            POSTS_IN_A_LIST,
            "{sort}"
        );
        let ids = all_pages(site, search(sort.clone()), async {}).await;
        assert_eq!((ids.len(), &BTreeSet::from_iter(ids)), (POSTS_IN_A_LIST, &made), "{sort}");
    }
    let of_a_day = json!({"where": [tagged, {"field": "PublishDate", "op": "eq", "value": "2020-01-01"}], "state": "draft"});
    assert_eq!(site.ok("search_content", of_a_day).await["total"], 60);

    let delete_the_first = async {
        for id in made.iter().take(5) {
            site.rest(Method::DELETE, &format!("posts/{id}&force=true"), Value::Null).await;
        }
    };
    assert_eq!(all_pages(site, search(Value::Null), delete_the_first).await, Vec::from_iter(made));
    let select = json!({"under": POSTS, "where": [tagged]});
    let preview = json!({"select": select, "tool": "change_state", "arguments": {"action": "publish"}, "dryRun": true});
    let counts = site.ok("change_many", preview).await["counts"].take();
    assert_eq!(
        counts["changed"].as_u64().unwrap() + counts["unchanged"].as_u64().unwrap(),
        POSTS_IN_A_LIST as u64 - 5
    );
}

async fn a_search_finds_drafts_and_whole_words(site: &Site) {
    let word = &site.mark;
    for (stem, status, content) in [
        ("a", "draft", format!("<p>What {word} R&amp;D when</p>")),
        ("b", "private", format!("<p>x{word}</p><p class=\"{word}\">y</p>")),
        ("c", "pending", format!("<b>{}</b>{}", &word[..4], &word[4..])),
    ] {
        site.post(
            "posts",
            stem,
            json!({"status": status, "content": content, "title": stem, "slug": ""}),
        )
        .await;
    }
    for (text, expected) in
        [(word.clone(), "a"), (format!("r&d {word} what"), "a"), (format!("-{word} absent"), "")]
    {
        let found = site.ok("search_content", json!({"text": text})).await;
        assert_eq!(column(&found["items"], "displayName").concat(), expected, "{text}");
        assert!(found["note"].as_str().unwrap().contains("no meta"));
    }
    let (mut scan, mut places) = (json!({"find": word, "under": POSTS}), 0);
    loop {
        let page = site.ok("find_text", scan.clone()).await;
        places += page["matches"].as_array().unwrap().len();
        match page.get("nextCursor") {
            Some(cursor) => scan["cursor"] = cursor.clone(),
            None => break assert_eq!(places, 3),
        }
    }
}

//! Values, slugs and references.

use reqwest::Method;
use serde_json::{Value, json};

use super::site::*;
use crate::support::{column, text};

const BLOCKS: &str = "<!-- wp:paragraph {\"className\":\"acme\"} -->\r\n<p class=\"acme\">Acme \\ 🙂 R&amp;D </p>\n\
    <!-- /wp:paragraph -->\n\n<!-- wp:html -->\n<iframe src=\"https://example.com\"></iframe>\n<!-- /wp:html -->";

on_wordpress!(
    a_term_with_html_that_a_save_would_strip_is_not_saved,
    an_edit_changes_only_what_it_names_and_its_undo_needs_no_revision,
    a_stale_revision_is_refused_within_the_same_second,
    edits_at_the_same_moment_all_stay,
    a_slug_is_never_numbered_or_cleaned_unasked,
    a_live_post_does_not_lose_its_slug_to_a_draft,
    a_page_moves_but_not_into_a_loop_or_onto_a_taken_slug,
    no_reference_is_dropped,
    no_meta_value_is_dropped,
    a_term_reads_as_it_was_written,
    a_custom_type_has_its_folder_and_its_taxonomy,
    versions_are_revisions_without_autosaves,
    a_table_goes_in_and_out,
);

async fn an_edit_changes_only_what_it_names_and_its_undo_needs_no_revision(site: &Site) {
    let id = site
        .post(
            "posts",
            "a",
            json!({"title": "Acme", "content": BLOCKS, "excerpt": "Short", "categories": []}),
        )
        .await;
    let (keys, before) =
        ("title content excerpt slug status date_gmt categories", site.stored("posts", &id).await);
    let read = site.ok("get_content", json!({"contentId": id})).await;
    assert_eq!(
        (&read["fields"]["Body"], &read["state"]),
        (&before["content"]["raw"], &json!("published"))
    );

    let edits = json!([{"field": "Body", "find": "Acme ", "replace": "Zenith "}]);
    let preview =
        site.ok("update_content", json!({"contentId": id, "edits": edits, "dryRun": true})).await;
    assert_eq!(preview["visibleToReaders"], true);
    let saved = site.ok("update_content", json!({"contentId": id, "edits": edits})).await;
    let mut expected = before.clone();
    expected["content"]["raw"] = BLOCKS.replace("Acme ", "Zenith ").into();
    assert_eq!(some(&site.stored("posts", &id).await, keys), some(&expected, keys));

    site.ok("undo_change", undoing(&saved)).await;
    assert_eq!(some(&site.stored("posts", &id).await, keys), some(&before, keys));
    let same = site.ok("update_content", edit(&id, json!({"DisplayName": " Acme "}))).await;
    assert!(same["changeId"].is_null());
    site.refused("invalid_arguments", "update_content", edit(&id, json!({"Id": 1}))).await;
    let empty = json!({"DisplayName": null, "Body": null, "Excerpt": null});
    site.refused("invalid_arguments", "update_content", edit(&id, empty)).await;
}

async fn a_stale_revision_is_refused_within_the_same_second(site: &Site) {
    let tag = site.rest(Method::POST, "tags", json!({"name": site.mark})).await["id"].take();
    let id = site.post("posts", "a", json!({"tags": [tag]})).await;
    for round in 0..4 {
        let revision = site.ok("get_content", json!({"contentId": id})).await["revision"].take();
        match round {
            0 => site.rest(Method::DELETE, &format!("tags/{tag}&force=true"), Value::Null).await,
            _ => site.save("posts", &id, json!({"meta": {"rating": round}})).await,
        };
        let stale =
            json!({"contentId": id, "fields": {"Excerpt": "x"}, "expectedRevision": revision});
        site.refused("stale_revision", "update_content", stale).await;
    }
}

async fn edits_at_the_same_moment_all_stay(site: &Site) {
    let id = site.post("posts", "a", json!({})).await;
    for round in 0..5 {
        let value = format!("Round {round}");
        let writes = ["DisplayName", "Body", "Excerpt"]
            .map(|name| site.ok("update_content", edit(&id, json!({name: value}))));
        futures::future::join_all(writes).await;
        assert_eq!(
            some(&site.stored("posts", &id).await, "title content excerpt"),
            [value.as_str(); 3]
        );
    }
    let new = json!({"parent": POSTS, "type": "Post", "name": site.name("b")});
    let made =
        futures::future::join_all((0..4).map(|_| site.call("create_content", new.clone()))).await;
    assert_eq!(made.iter().filter(|it| it.is_ok()).count(), 1);
}

async fn a_slug_is_never_numbered_or_cleaned_unasked(site: &Site) {
    let new = |parent, kind, name: &str| json!({"parent": parent, "type": kind, "name": name});
    let refusal =
        site.refused("invalid_arguments", "create_content", new(POSTS, "Post", "Árvíz v2.0")).await;
    assert!(refusal.contains("\"arviz-v2-0\""), "{refusal}");
    for (parent, kind, name) in
        [(POSTS, "Post", "feed"), (PAGES, "Page", "2030"), (POSTS, "Post", "a(1)")]
    {
        site.refused("invalid_arguments", "create_content", new(parent, kind, name)).await;
    }
    site.post("posts", "live", json!({})).await;
    site.refused("conflict", "create_content", new(POSTS, "Post", &site.name("live"))).await;
    let file = site.upload("file").await;
    let slug = site.stored("media", &file["item"]["id"]).await["slug"].take();
    assert!(
        site.refused("conflict", "create_content", new(PAGES, "Page", text(&slug)))
            .await
            .contains("Media")
    );
    let made = site.create(POSTS, "Post", &site.name("привет"), json!({})).await;
    assert_eq!((&made["state"], text(&made["name"])), (&json!("draft"), &*site.name("привет")));
}

async fn a_live_post_does_not_lose_its_slug_to_a_draft(site: &Site) {
    let (live, slug) = (site.post("posts", "a", json!({})).await, site.name("a"));
    let draft =
        site.rest(Method::POST, "posts", json!({"title": "Twin", "slug": slug})).await["id"].take();
    let (path, own_path) = (format!("{POSTS}/{slug}"), format!("{POSTS}/{slug}({draft})"));
    assert_eq!(site.ok("get_content", json!({"contentId": path})).await["id"], live);
    assert_eq!(site.ok("get_content", json!({"contentId": draft})).await["path"], own_path);
    let named =
        json!({"under": POSTS, "where": [{"field": "Name", "op": "starts_with", "value": slug}]});
    assert_eq!(
        column(&site.ok("search_content", named.clone()).await["items"], "path"),
        [&path, &own_path]
    );

    let many = json!({"select": named, "tool": "update_content", "arguments": {"fields": {"Excerpt": "x"}}, "dryRun": true});
    assert_eq!(site.ok("change_many", many).await["counts"]["failed"], 1);
    site.refused("conflict", "update_content", edit(&live, json!({"Excerpt": "x"}))).await;
    site.refused("conflict", "delete_content", json!({"contentId": live})).await;
    site.refused("conflict", "change_state", action(&draft, "publish")).await;
    let deleted = site.ok("delete_content", json!({"contentId": own_path})).await;
    site.ok("undo_change", undoing(&deleted)).await;
    site.ok("update_content", json!({"contentId": own_path, "name": site.name("b")})).await;
    site.ok("update_content", edit(&live, json!({"Excerpt": "x"}))).await;
    assert_eq!(site.stored("posts", &live).await["slug"], slug);
}

async fn a_page_moves_but_not_into_a_loop_or_onto_a_taken_slug(site: &Site) {
    let (a, b) =
        (site.post("pages", "a", json!({})).await, site.post("pages", "b", json!({})).await);
    let child = site.post("pages", "x", json!({"parent": a, "status": "draft"})).await;
    let to = |id: &Value, target: &Value| json!({"contentId": id, "target": target});
    site.refused("invalid_arguments", "move_content", to(&a, &child)).await;
    site.refused(
        "invalid_arguments",
        "move_content",
        to(&child, &site.post("posts", "p", json!({})).await),
    )
    .await;
    let moved = site.ok("move_content", to(&child, &b)).await;
    assert_eq!(moved["item"]["path"], format!("{PAGES}/{}/{}", site.name("b"), site.name("x")));
    site.ok("undo_change", undoing(&moved)).await;
    // A page at the top has the slug too, which is no reason to number this one.
    site.ok("update_content", json!({"contentId": child, "name": site.name("b")})).await;
    assert_eq!(
        some(&site.stored("pages", &child).await, "parent slug"),
        [a, site.name("b").into()]
    );
    site.refused("conflict", "move_content", to(&child, &json!(PAGES))).await;
}

async fn no_reference_is_dropped(site: &Site) {
    let term =
        async |parent, kind, stem| site.create(parent, kind, &site.name(stem), json!({})).await;
    let (z, a, tag) = (
        term(CATEGORIES, "Category", "z").await,
        term(CATEGORIES, "Category", "a").await,
        term(TAGS, "Tag", "t").await,
    );
    let id = site
        .create(
            POSTS,
            "Post",
            &site.name("p"),
            json!({"Categories": [a["path"], z["id"]], "Author": "admin"}),
        )
        .await["id"]
        .take();
    let same =
        site.ok("update_content", edit(&id, json!({"Categories": [a["id"], z["id"]]}))).await;
    assert!(same["changeId"].is_null());
    let text_file = site
        .ok("write_file", json!({"path": format!("{MEDIA}/{}.txt", site.mark), "text": "Notes"}))
        .await;
    for wrong in [
        json!({"Categories": [tag["id"]]}),
        json!({"Tags": [1_099_999_999]}),
        json!({"FeaturedImage": text_file["item"]["id"]}),
    ] {
        site.refused("invalid_arguments", "update_content", edit(&id, wrong)).await;
    }
    let narrowed = site.ok("update_content", edit(&id, json!({"Categories": [a["id"]]}))).await;
    site.ok(
        "delete_content",
        json!({"contentId": z["id"], "permanent": true, "expectedRevision": z["revision"]}),
    )
    .await;
    assert!(site.refused("conflict", "undo_change", undoing(&narrowed)).await.contains("gone"));
}

async fn no_meta_value_is_dropped(site: &Site) {
    let values =
        json!({"subtitle": "Sub", "rating": 4, "price": 9.5, "in_stock": true, "binding": "cloth"});
    let id = site.create(POSTS, "Post", &site.name("a"), values.clone()).await["id"].take();
    let keys = "subtitle rating price in_stock binding";
    assert_eq!(some(&site.stored("posts", &id).await["meta"], keys), some(&values, keys));
    let cleared = site
        .ok("update_content", edit(&id, json!({"subtitle": null, "rating": null, "binding": null})))
        .await;
    assert_eq!(
        some(&site.stored("posts", &id).await["meta"], "subtitle rating binding"),
        [json!(""), json!(0), Value::Null]
    );
    site.ok("undo_change", undoing(&cleared)).await;
    assert_eq!(some(&site.stored("posts", &id).await["meta"], keys), some(&values, keys));

    for wrong in [
        json!({"rating": 6}),
        json!({"rating": "many"}),
        json!({"unregistered": 1}),
        json!({"sizes": [1]}),
    ] {
        site.refused("invalid_arguments", "update_content", edit(&id, wrong)).await;
    }
    // WordPress refuses these only after it has saved the rest.
    for key in ["isbn", "guarded"] {
        let fields = json!({"DisplayName": "Half saved", key: "no digits"});
        let problem = site.call("update_content", edit(&id, fields.clone())).await.unwrap_err();
        assert!(text(&problem["detail"]).contains(key), "{problem}");
        assert_eq!(site.stored("posts", &id).await["title"]["raw"], site.name("a"));
        let new =
            json!({"parent": POSTS, "type": "Post", "name": site.name(key), "fields": fields});
        assert!(text(&site.call("create_content", new).await.unwrap_err()["detail"]).contains(key));
        assert_eq!(
            site.rest(
                Method::GET,
                &format!("posts&status=any,trash&slug={}", site.name(key)),
                Value::Null
            )
            .await,
            json!([])
        );
    }
}

async fn a_term_reads_as_it_was_written(site: &Site) {
    let title = format!("R&D <{}> &amp; it's", site.mark);
    let top =
        site.create(CATEGORIES, "Category", &site.name("top"), json!({"DisplayName": title})).await;
    assert_eq!(top["displayName"], title);
    let child = site.create(text(&top["path"]), "Category", &site.name("child"), json!({})).await;
    site.refused(
        "conflict",
        "create_content",
        json!({"parent": CATEGORIES, "type": "Category", "name": child["name"]}),
    )
    .await;
    site.refused(
        "invalid_arguments",
        "update_content",
        edit(&child["id"], json!({"Description": "<p>Hi</p>"})),
    )
    .await;

    let post =
        site.create(POSTS, "Post", &site.name("p"), json!({"Categories": [child["path"]]})).await;
    let renamed =
        site.ok("update_content", json!({"contentId": top["id"], "name": site.name("new")})).await;
    let read = site.ok("get_content", json!({"contentId": post["id"]})).await;
    assert_eq!(
        read["fields"]["Categories"][0]["path"],
        format!("{CATEGORIES}/{}/{}", site.name("new"), site.name("child"))
    );
    assert_eq!(
        site.ok("undo_change", undoing(&renamed)).await["results"][0]["item"]["displayName"],
        title
    );
}

async fn a_custom_type_has_its_folder_and_its_taxonomy(site: &Site) {
    let genre =
        site.create("/Root/Content/Taxonomies/Genres", "Genre", &site.mark, json!({})).await;
    let book = site
        .create(
            "/Root/Content/Books",
            "Book",
            &site.mark,
            json!({"Genres": [genre["id"]], "isbn": "007"}),
        )
        .await;
    let (other, id) = (site.setup("").start().await, &book["id"]);
    assert_eq!(
        other.ok("get_content", json!({"contentId": id})).await["fields"]["Genres"][0]["path"],
        genre["path"]
    );
    site.refused(
        "invalid_arguments",
        "update_content",
        edit(id, json!({"Excerpt": "It has none."})),
    )
    .await;
    assert_eq!(site.ok("list_versions", json!({"contentId": id})).await["total"], 1);
    let found = site
        .ok(
            "search_content",
            json!({"where": [{"field": "Genres", "op": "eq", "value": genre["path"]}]}),
        )
        .await;
    assert_eq!((&found["total"], &found["items"][0]["id"]), (&json!(1), id));
}

async fn versions_are_revisions_without_autosaves(site: &Site) {
    let (id, other) =
        (site.post("posts", "a", json!({})).await, site.post("posts", "b", json!({})).await);
    for body in ["One", "Two"] {
        site.ok("update_content", edit(&id, json!({"Body": body}))).await;
    }
    site.rest(Method::POST, &format!("posts/{id}/autosaves"), json!({"content": "Unfinished"}))
        .await;
    let listed = site.ok("list_versions", json!({"contentId": id})).await;
    let [_, _, first] = column(&listed["items"], "version")[..] else { panic!("{listed}") };
    assert_eq!(listed["items"][2]["fields"]["ModifiedBy"]["path"], "/Root/IMS/Users/admin");
    let diff = site.ok("diff_versions", json!({"contentId": id, "from": first})).await;
    assert_eq!(diff["diff"], json!([{"field": "Body", "before": "One", "after": "Two"}]));
    site.refused("not_found", "get_content", json!({"contentId": other, "version": first})).await;

    let restored = site.ok("restore_version", json!({"contentId": id, "version": first})).await;
    assert_eq!(some(&site.stored("posts", &id).await, "content status"), ["One", "publish"]);
    site.ok("undo_change", undoing(&restored)).await;
    assert_eq!(site.stored("posts", &id).await["content"]["raw"], "Two");
}

async fn a_table_goes_in_and_out(site: &Site) {
    let (top, setup) = (site.post("pages", "top", json!({})).await.to_string(), &site.bridge.setup);
    setup.write("in.csv", "DisplayName,MenuOrder,rating\nÜber uns,1,3\nQ&A,2,4\n");
    setup.run(&["import", "in.csv", &top]).await.success();
    let listed = site.ok("list_children", json!({"contentId": top, "sort": "MenuOrder"})).await;
    assert_eq!(column(&listed["items"], "name"), ["uber-uns", "q-a"]);
    setup.run(&["export", &top, "out.csv"]).await.success();
    assert_eq!(
        setup.run(&["import", "out.csv", &top, "--json"]).await.json()["counts"]["unchanged"],
        2
    );
}

async fn a_term_with_html_that_a_save_would_strip_is_not_saved(site: &Site) {
    let html = "<h2>Hi</h2>";
    let term = json!({"name": site.mark, "description": html});
    let id = site.rest(Method::POST, "tags&unfiltered=1", term).await["id"].take();
    let rename = edit(&json!(format!("{TAGS}/{}", site.mark)), json!({"DisplayName": "Other"}));
    assert!(site.refused("conflict", "update_content", rename).await.contains("<h2>"));
    assert_eq!(site.stored("tags", &id).await["description"], html);
}

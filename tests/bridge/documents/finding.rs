use serde_json::{Value, json};

use super::{archive, names, sample, utf_16, word};
use crate::{
    support::{Backend, Proxy, Sensenet, Setup, text},
    tools::{start, with},
};

on_both_backends!(
    every_file_is_searched_or_named_with_the_reason,
    rich_text_is_matched_as_a_reader_sees_it,
    files_are_matched_as_a_reader_sees_them,
    a_hit_has_an_excerpt_and_a_gap_in_the_index_is_named,
    cached_text_goes_only_to_who_may_open_the_file_now,
    a_replacement_names_only_the_documents_that_hold_the_phrase;
    live only: files_are_not_downloaded_again
);

async fn every_file_is_searched_or_named_with_the_reason(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let contract = sample("Supplier contract.docx");
    for (name, bytes) in [
        ("bold.docx", word("Har*bour Paper")),
        ("cut.docx", contract[..contract.len() / 2].to_vec()),
        ("list.pdf", sample("Price list.pdf")),
        ("latin.csv", b"M\xfcller;Harbour Paper".to_vec()),
        ("nul.txt", b"a\0 Harbour Paper".to_vec()),
        ("other.xlsx", sample("Budget.xlsx")),
        ("packed.zip", archive("a.txt", "Harbour Paper")),
        ("photo.jpg", b"\xff\xd8\xff".to_vec()),
        ("wide.txt", utf_16("Harbour Paper")),
    ] {
        bridge.store(&format!("{}/{name}", workspace.documents), bytes).await;
    }
    let find = json!({"find": "Harbour Paper", "under": workspace.documents});
    let found = bridge.ok("find_text", find.clone()).await;
    assert_eq!(names(&found["matches"]), ["bold.docx", "list.pdf", "nul.txt", "wide.txt"]);
    let editable = [0, 1, 2, 3].map(|at| found["matches"][at].get("editable").is_none());
    assert_eq!((editable, &found["mediaFiles"]), ([false, false, true, true], &json!(1)));
    assert_eq!(names(&found["skipped"]), ["cut.docx", "latin.csv", "packed.zip"]);
    for (at, cause) in [(0, "damaged"), (1, "`encoding`")] {
        assert!(text(&found["skipped"][at]["reason"]).contains(cause), "{found}");
    }

    let (mut one, mut paged) = (with(find.clone(), json!({"limit": 1})), [vec![], vec![]]);
    loop {
        let page = bridge.ok("find_text", one.clone()).await;
        for (all, list) in paged.iter_mut().zip(["matches", "skipped"]) {
            all.extend(page[list].as_array().cloned().unwrap_or_default());
        }
        let Some(cursor) = page.get("nextCursor") else { break };
        one["cursor"] = cursor.clone();
    }
    assert_eq!(paged.map(Value::from), [found["matches"].clone(), found["skipped"].clone()]);

    let named = bridge.ok("find_text", with(find, json!({"encoding": "windows-1252"}))).await;
    assert_eq!(named["matches"][2]["excerpt"], "Müller;Harbour Paper");
}

async fn rich_text_is_matched_as_a_reader_sees_it(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let html = "<p>&Auml;pfel from R&amp;D, Nimbus&nbsp;Pro <a href='/shop'>he<b>re</b></a></p>";
    bridge.create(&workspace.tasks, "Task", "t", json!({"Description": html})).await;
    for (find, is_editable) in [
        ("Äpfel", false),
        ("R&D", false),
        ("Nimbus Pro", false),
        ("here", false),
        ("from", true),
        ("/shop", true),
        ("R&amp;D", true),
        ("he<b>re", true),
    ] {
        let found = bridge.ok("find_text", json!({"find": find, "under": workspace.tasks})).await;
        let only = &found["matches"][0];
        assert_eq!(
            (&only["count"], only.get("editable").is_none()),
            (&json!(1), is_editable),
            "{find}"
        );
        let edit = json!({"field": "Description", "find": find, "replace": "x"});
        let edit = json!({"contentId": only["id"], "edits": [edit], "dryRun": true});
        assert_eq!(bridge.call("update_content", edit).await.is_ok(), is_editable, "{find}");
    }
}

async fn files_are_matched_as_a_reader_sees_them(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    for (name, bytes, find, encoding) in [
        ("a.docx", word("John\u{2019}s non\u{2011}stop"), "John's non-stop", None),
        ("b.xlsx", sample("Budget.xlsx"), "Training | 7300", None),
        ("c.docx", word("Sales \\| Ads"), "Sales | Ads", None),
        ("d.xml", "<a>R&amp;D M&#252;ller</a>".into(), "R&D Müller", None),
        ("e.txt", utf_16("Привет, мир")[2..].to_vec(), "мир", Some("utf-16le")),
    ] {
        let path = format!("{}/{name}", workspace.documents);
        bridge.store(&path, bytes).await;
        bridge.ok("find_text", json!({"find": find, "under": path})).await;
        let find = json!({"find": find, "under": path, "encoding": encoding});
        assert_eq!(names(&bridge.ok("find_text", find).await["matches"]), [name]);
    }
}

async fn a_hit_has_an_excerpt_and_a_gap_in_the_index_is_named(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let html = "<p>Ask the <b>supplier</b> for R&amp;D</p>";
    bridge.create(&workspace.tasks, "Task", "t", json!({"Description": html})).await;
    bridge.store(&format!("{}/a.txt", workspace.documents), "One\nsupplier only").await;
    let search = json!({"text": "supplier", "under": workspace.path, "sort": "Name"});
    for more in [json!({}), json!({"fields": ["Index"]})] {
        let page = bridge.ok("search_content", with(search.clone(), more)).await;
        let excerpts = [0, 1].map(|at| text(&page["items"][at]["excerpt"]));
        assert_eq!(excerpts, ["One supplier only", "Ask the supplier for R&D"]);
        assert!(page["items"][1]["fields"].get("Description").is_none() && page["note"].is_null());
    }
    bridge.store(&format!("{}/cut.pdf", workspace.documents), "%PDF-1.4\n").await;
    assert!(text(&bridge.ok("search_content", search.clone()).await["note"]).contains("cut.pdf"));
    for elsewhere in [json!({"type": "Task"}), json!({"under": workspace.tasks})] {
        let page = bridge.ok("search_content", with(search.clone(), elsewhere)).await;
        assert_eq!(page.get("note"), None);
    }
}

async fn cached_text_goes_only_to_who_may_open_the_file_now(backend: Backend) {
    let (admin, workspace) = start(backend).await;
    let (setup, user) = admin.setup.clone().with_own_user(&admin, "clerk", &workspace.path).await;
    let bridge = setup.start().await;
    let (clerk, path) = (bridge.as_caller("clerk"), format!("{}/a.docx", workspace.documents));
    let find = json!({"find": "secret", "under": workspace.documents});
    admin.store(&path, word("secret 1")).await;
    assert_eq!(clerk.read_text(&path).await, "secret 1\n");
    admin.store(&path, word("secret 2")).await;
    assert_eq!(clerk.ok("find_text", find.clone()).await["matches"][0]["excerpt"], "secret 2\n");

    let deny = json!({"contentId": path, "identity": user["id"], "deny": ["Open"]});
    admin.ok("set_permissions", deny).await;
    for tool in ["read_file", "get_content", "delete_content"] {
        clerk.refused("forbidden", tool, json!({"contentId": path})).await;
    }
    admin.store(&format!("{}/b.txt", workspace.documents), "no secret").await;
    assert_eq!(names(&clerk.ok("find_text", find).await["matches"]), ["b.txt"]);
    let search = json!({"text": "secret", "under": workspace.documents});
    assert_eq!(clerk.names("search_content", search).await, ["b.txt"]);
}

async fn a_replacement_names_only_the_documents_that_hold_the_phrase(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    bridge.store(&format!("{}/with.docx", workspace.documents), word("Nim*bus")).await;
    bridge.store(&format!("{}/without.docx", workspace.documents), word("Cirrus")).await;
    let replace =
        json!({"select": {"under": workspace.documents}, "find": "Nimbus", "replace": "x"});
    assert_eq!(names(&bridge.ok("replace_text", replace).await["skipped"]), ["with.docx"]);
}

async fn files_are_not_downloaded_again(backend: Backend) {
    let proxy = Proxy::to(&Sensenet::from_environment().url);
    let bridge = Setup::on(backend).set("sensenet.url", &proxy.url).start().await;
    let documents = bridge.workspace().await.documents;
    let downloads = || proxy.sent().matches("GET /binaryhandler").count();
    for index in 0..10 {
        bridge.store(&format!("{documents}/{index}.docx"), word("text")).await;
    }
    let before = downloads();
    for _ in 0..2 {
        let found = bridge.ok("find_text", json!({"find": "text", "under": documents})).await;
        assert_eq!((names(&found["matches"]).len(), downloads() - before), (10, 10));
    }

    let path = format!("{documents}/long.txt");
    bridge.store(&path, "0123456789".repeat(100_000)).await;
    let before = downloads();
    for offset in [999_990, 10, 500_000] {
        let window = json!({"contentId": path, "offset": offset, "length": 10});
        assert_eq!(bridge.ok("read_file", window).await["text"], "0123456789");
    }
    assert_eq!(downloads() - before, 1);
}

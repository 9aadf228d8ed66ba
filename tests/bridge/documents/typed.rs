use serde_json::json;

use super::{names, utf_16};
use crate::{
    support::{Backend, text},
    tools::{start, with},
};

on_both_backends!(
    an_edit_keeps_the_encoding_and_the_line_ends,
    a_file_that_turns_out_not_to_be_utf_8_says_so,
    a_name_from_a_mac_is_the_same_item,
    another_kind_of_space_offers_the_near_match,
);

async fn an_edit_keeps_the_encoding_and_the_line_ends(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let latin = |text: &str| text.chars().map(|it| it as u8).collect();
    let marked = |text: &str| format!("\u{feff}{text}").into_bytes();
    type Encoder = fn(&str) -> Vec<u8>;
    let encoders: [(Encoder, _); 3] =
        [(utf_16, None), (latin, Some("windows-1252")), (marked, None)];
    for (index, (encode, encoding)) in encoders.into_iter().enumerate() {
        let path = format!("{}/{index}.csv", workspace.documents);
        bridge.store(&path, encode("Müller,1\r\n")).await;
        let read = bridge.ok("read_file", json!({"contentId": path, "encoding": encoding})).await;
        assert_eq!(text(&read["text"]).trim_start_matches('\u{feff}'), "Müller,1\r\n");
        let edits = json!([{"find": "Müller", "replace": "Möller"}, {"append": "b,2\n"}]);
        let edit = json!({"path": path, "edits": edits, "encoding": encoding});
        let write = bridge.ok("write_file", edit).await;
        assert!(text(&write["diff"][0]["patch"]).contains("+Möller"), "{write}");
        assert_eq!(bridge.get(&format!("/files{path}")).await.body, encode("Möller,1\r\nb,2\r\n"));
    }
}

async fn a_file_that_turns_out_not_to_be_utf_8_says_so(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    for padding in [0, 10_000] {
        let path = format!("{}/{padding}.csv", workspace.documents);
        bridge.store(&path, [&vec![b'a'; padding][..], b"M\xfcller"].concat()).await;
        let edit = json!({"path": path, "edits": [{"append": "a"}]});
        for (tool, arguments) in [("read_file", json!({"contentId": path})), ("write_file", edit)] {
            let detail = bridge.refused("invalid_arguments", tool, arguments).await;
            assert!(detail.contains("`encoding`"), "{detail}");
        }
    }
}

async fn a_name_from_a_mac_is_the_same_item(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let folder = format!("{}/B\u{fc}ro", workspace.documents);
    bridge.create(&workspace.documents, "Folder", "Bu\u{308}ro", json!({})).await;
    let stored = bridge.write_text(&format!("{folder}/U\u{308}bersicht.txt"), "Ko\u{308}ln").await;
    let typed = format!("{folder}/\u{dc}bersicht.txt");
    assert_eq!(bridge.item(&typed).await["id"], stored["item"]["id"]);
    for (tool, arguments, list) in [
        ("find_text", json!({"find": "K\u{f6}ln", "under": folder}), "matches"),
        ("search_content", json!({"under": folder, "type": "File"}), "items"),
        ("list_children", json!({"contentId": folder}), "items"),
    ] {
        assert_eq!(names(&bridge.ok(tool, arguments).await[list]), ["U\u{308}bersicht.txt"]);
    }
    let search = json!({"text": "K\u{f6}ln", "under": folder});
    assert_eq!(bridge.ok("search_content", search).await["total"], 1);

    let write = json!({"path": typed, "text": "new"});
    bridge.refused("conflict", "write_file", write.clone()).await;
    let twin = json!({"parent": folder, "type": "Folder", "name": "\u{dc}bersicht.txt"});
    bridge.refused("conflict", "create_content", twin).await;
    let edit = json!({"path": typed, "edits": [{"find": "K\u{f6}ln", "replace": "Bonn"}]});
    let steps = [edit, with(write, json!({"overwrite": true}))]
        .map(|arguments| json!({"tool": "write_file", "arguments": arguments}));
    bridge.ok("apply_changes", json!({"steps": steps})).await;
    assert_eq!(bridge.ok("list_children", json!({"contentId": folder})).await["total"], 1);
    assert_eq!(bridge.read_text(&typed).await, "new");
}

async fn another_kind_of_space_offers_the_near_match(backend: Backend) {
    let (bridge, workspace) = start(backend).await;
    let stored = format!("{}/Screenshot at 9.41\u{202f}AM.txt", workspace.documents);
    bridge.write_text(&stored, "a").await;
    for tool in ["read_file", "delete_content"] {
        let typed = json!({"contentId": stored.replace('\u{202f}', " ")});
        assert!(bridge.refused("not_found", tool, typed).await.contains(&stored), "{tool}");
    }
}

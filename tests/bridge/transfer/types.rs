//! `types export` and `types apply`, and the kinds of field that only sensenet has.

use reqwest::Method;
use serde_json::json;

use crate::{
    support::{Backend, Sensenet, Setup, unique},
    tools::start,
};

const EXAMPLE: &str = include_str!("../../../config/types.toml");

#[tokio::test]
async fn exported_types_are_a_types_file_of_the_same_types() {
    let with_types = |text: &str| {
        let setup = Setup::new().set("local.role", "admin");
        let file = setup.write("types.toml", text);
        setup.set("embedded.types_file", file)
    };
    let first = with_types(EXAMPLE);
    let exported = first.run(&["types", "export"]).await;
    let second = with_types(exported.success());
    for name in ["Blog", "Article", "Contract", "Workspace", "DocumentLibrary"] {
        let describe = async |setup: &Setup| {
            setup.call("get_content_type", json!({"type": name})).await.unwrap()
        };
        assert_eq!(describe(&second).await, describe(&first).await);
    }
    assert_eq!(second.run(&["types", "export"]).await.success(), exported.stdout);
    assert!(first.run(&["types", "apply", "types.toml"]).await.failure().contains("types_file"));
    assert!(
        first
            .run(&["types", "apply", "types.toml", "--role", "editor"])
            .await
            .failure()
            .contains("admin")
    );
}

mod live {
    use super::*;

    #[tokio::test]
    #[ignore = "needs SENSENET_URL and SENSENET_API_KEY"]
    async fn two_runs_at_once_both_reach_the_container() {
        let setup = Setup::on(Backend::Sensenet).set("local.role", "admin");
        let names = [unique("A"), unique("B"), unique("C")];
        let apply = async |name: &String| {
            setup.write(name, format!("[types.{name}]\nallowed_in = ['MemoList']"));
            setup.run(&["types", "apply", name]).await.success().to_owned()
        };
        futures::future::join_all(names.iter().map(apply)).await;
        for name in &names {
            assert_eq!(apply(name).await, "0 changes made\n");
        }
    }

    #[tokio::test]
    #[ignore = "needs SENSENET_URL and SENSENET_API_KEY"]
    async fn types_are_added_made_usable_and_never_lose_values() {
        let (bridge, workspace) = start(Backend::Sensenet).await;
        let (setup, mark) = (&bridge.setup, unique("T"));
        let [blog, article, contract] =
            ["Blog", "Article", "Contract"].map(|name| format!("{name}{mark}"));
        let file = EXAMPLE
            .replace("Blog", &blog)
            .replace(".Article", &format!(".{article}"))
            .replace("\"Article\"", &format!("\"{article}\""))
            .replace("Contract", &contract);
        let apply = async |text: &str, more: &[&str]| {
            setup.write("types.toml", text);
            setup.run(&[&["types", "apply", "types.toml"], more].concat()).await
        };
        let preview = apply(&file, &["--dry-run"]).await;
        assert!(preview.success().contains(&format!("Workspace: let it hold {blog}.")));
        setup.run(&["types", "export", &article]).await.failure();
        assert_eq!(apply(&file, &[]).await.success(), preview.stdout.replace("would be ", ""));
        assert_eq!(apply(&file, &[]).await.success(), "0 changes made\n");
        let exported = setup.run(&["types", "export", &blog, &article, &contract]).await;
        assert_eq!(apply(exported.success(), &[]).await.success(), "0 changes made\n");

        bridge.create(&workspace.path, &blog, "Blog", json!({})).await;
        let (with_editor, _) =
            setup.clone().with_own_user(&bridge, "writer", &workspace.path).await;
        let editor = with_editor.start().await;
        let post = editor
            .as_caller("writer")
            .create(
                &format!("{}/Blog", workspace.path),
                &article,
                "a",
                json!({"Slug": "a", "Topics": ["design"]}),
            )
            .await;
        assert_eq!(
            (&post["fields"]["Section"], &post["fields"]["CommentsOpen"]),
            (&json!("news"), &json!(true))
        );

        for (from, to, named) in [
            ("Body = { kind = \"rich_text\" }", "", "has a field Body"),
            ("Rating = { kind = \"number\"", "Rating = { kind = \"integer\"", "fields.Rating"),
            ("\"product\", \"design\"", "\"product\"", "option \"design\""),
            ("\"reference\", multiple = true", "\"reference\"", "is multiple"),
            ("parent = \"File\"", "", "its parent"),
            ("EndsOn = {", "DueDate = { kind = \"boolean\" }\nEndsOn = {", "has a field DueDate"),
        ] {
            let refused = apply(&file.replace(from, to).replace("max = 80", "max = 90"), &[]).await;
            assert!(refused.failure().contains(named), "{refused:?}");
        }
        let grown = file
            .replace("max = 80", "max = 90")
            .replace("\"design\"]", "\"design\", \"r&d\"]")
            .replace("Body = {", "Standfirst = { kind = \"short_text\" }\nBody = {");
        assert!(apply(&grown, &[]).await.success().ends_with("3 changes made\n"));
        let stricter = apply(&grown.replace("max = 90", "max = 5"), &["--dry-run"]).await;
        assert!(stricter.success().contains("to stricter rules"), "{stricter:?}");
        let edit = json!({"contentId": post["id"], "fields": {"Standfirst": "new"}});
        let fields = setup.call("update_content", edit).await.unwrap()["item"]["fields"].take();
        assert_eq!((&fields["Standfirst"], &fields["Topics"]), (&json!("new"), &json!(["design"])));
    }

    #[tokio::test]
    #[ignore = "needs SENSENET_URL and SENSENET_API_KEY"]
    async fn an_image_field_is_set_and_a_link_field_says_why_it_cannot_be() {
        let (bridge, workspace) = start(Backend::Sensenet).await;
        let name = unique("Teaser");
        let definition = format!(
            r#"<ContentType name="{name}" parentType="Memo" handler="SenseNet.ContentRepository.GenericContent" xmlns="http://schemas.sensenet.com/SenseNet/ContentRepository/ContentTypeDefinition"><!-- kept --><Fields><Field name="More" type="HyperLink"/></Fields></ContentType>"#
        );
        let upload =
            json!({"FileName": name, "ContentType": "ContentType", "FileText": definition});
        Sensenet::from_environment()
            .odata(Method::POST, "Root/System/Schema('ContentTypes')/Upload", upload)
            .await;
        let fields = "fields = { More = { kind = 'other' }, Picture = { kind = 'image' } }";
        bridge.setup.write(
            "types.toml",
            format!("[types.{name}]\nparent = 'Memo'\nallowed_in = ['MemoList']\n{fields}"),
        );
        bridge.setup.run(&["types", "apply", "types.toml"]).await.success();

        bridge.create(&workspace.path, "ImageLibrary", "Images", json!({})).await;
        let [one, two] = ["one", "two"].map(|it| format!("{}/Images/{it}.png", workspace.path));
        for image in [&one, &two] {
            bridge.write_text(image, "not decoded").await;
        }
        // The type stays on the server, and other tests need a task list to hold only tasks.
        bridge.create(&workspace.path, "MemoList", "Teasers", json!({})).await;
        let teaser =
            bridge.create(&format!("{}/Teasers", workspace.path), &name, "t", json!({})).await;
        let first = bridge.set(&teaser["id"], json!({"Picture": one})).await;
        assert_eq!(
            (&first["item"]["fields"]["Picture"], &first["undoable"]),
            (&json!(one), &json!(false))
        );
        let second =
            bridge.set(&teaser["id"], json!({"Picture": bridge.item(&two).await["id"]})).await;
        assert_eq!(second["item"]["fields"]["Picture"], two);
        assert_eq!(bridge.undo(&second).await["results"][0]["item"]["fields"]["Picture"], one);
        for (fields, why) in [
            (json!({"Picture": null}), "cannot be cleared"),
            (json!({"Picture": workspace.tasks}), "must be a Image"),
            (json!({"More": {"Href": "https://example.com"}}), "no way to set a link field"),
        ] {
            let edit = json!({"contentId": teaser["id"], "fields": fields});
            assert!(
                bridge.refused("invalid_arguments", "update_content", edit).await.contains(why),
                "{why}"
            );
        }
    }
}

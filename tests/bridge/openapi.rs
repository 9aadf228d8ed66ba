//! `/openapi.json` and `/docs`.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::{Setup, column, text};

fn operations(document: &Value) -> Vec<&Value> {
    let paths = document["paths"].as_object().unwrap().values();
    paths.flat_map(|methods| methods.as_object().unwrap().values()).collect()
}

fn ids(document: &Value) -> BTreeSet<&str> {
    operations(document).into_iter().map(|operation| text(&operation["operationId"])).collect()
}

#[tokio::test]
async fn each_tool_is_one_operation_with_its_own_arguments_and_every_error() {
    let bridge = Setup::new().set("local.role", "admin").start().await;
    let document = bridge.get("/openapi.json").await.json();
    assert!(text(&document["openapi"]).starts_with("3.1"));
    assert_eq!(document["servers"], json!([{"url": bridge.url}]));
    assert_eq!(ids(&document).len(), operations(&document).len());

    let for_models = bridge.get("/openapi.json?role=admin").await.json();
    let resolve = |link: &Value| document.pointer(&text(&link["$ref"])[1..]).unwrap();
    for tool in bridge.get("/mcp/tools").await.json().as_array().unwrap() {
        let operation = &document["paths"][format!("/mcp/tools/{}", text(&tool["name"]))]["post"];
        assert_eq!(operation["operationId"], tool["name"]);
        let arguments = &operation["requestBody"]["content"]["application/json"]["schema"];
        let plain =
            format!("/components/schemas/{}", text(&arguments["$ref"]).rsplit('/').next().unwrap());
        assert_eq!(for_models.pointer(&plain).unwrap(), &tool["inputSchema"]);
        assert_eq!(resolve(arguments)["required"], tool["inputSchema"]["required"]);
        let result =
            resolve(&operation["responses"]["200"]["content"]["application/json"]["schema"]);
        assert_eq!(result["required"], tool["outputSchema"]["required"]);
    }
    for operation in operations(&document) {
        assert!((1..=300).contains(&text(&operation["summary"]).len()), "{operation}");
        assert!(operation["description"].as_str().unwrap_or_default().len() <= 300);
        for status in ["400", "401", "403", "404", "409", "413", "422", "429", "502", "503", "504"]
        {
            let content = &resolve(&operation["responses"][status])["content"];
            assert_eq!(
                content["application/problem+json"]["schema"]["$ref"],
                "#/components/schemas/Problem"
            );
        }
    }
}

#[tokio::test]
async fn results_share_named_types_and_every_reference_leads_somewhere() {
    let setup = Setup::new().settings(
        "toolsets = ['content', 'versions', 'changes', 'users', 'docs', 'packs', 'sets']",
    );
    let document = setup.run(&["openapi"]).await.json();
    let shared = [
        ("get_content", "Item"),
        ("list_children", "Page"),
        ("search_content", "Page"),
        ("update_content", "Write"),
        ("write_file", "Write"),
        ("apply_changes", "BatchResult"),
        ("change_many", "Summary"),
        ("cancel_change", "Summary"),
    ];
    for (tool, name) in shared {
        let result = &document["paths"][format!("/mcp/tools/{tool}")]["post"]["responses"]["200"];
        let link = &result["content"]["application/json"]["schema"]["$ref"];
        assert_eq!(text(link), format!("#/components/schemas/{name}"));
    }
    let written = document.to_string();
    for rest in written.split("\"$ref\":\"#").skip(1) {
        let target = rest.split('"').next().unwrap();
        assert!(document.pointer(target).is_some(), "{target}");
    }
    assert!(!written.contains("$defs"));
}

#[tokio::test]
async fn the_document_is_the_same_for_all_and_can_be_narrowed() {
    let setup = Setup::new().caller("viewer", "reader", &["/Root/Content"]);
    let bridge = setup.start().await;
    let get = async |query: &str| bridge.get(&format!("/openapi.json?{query}")).await.json();
    let all = get("").await;
    assert_eq!(bridge.as_caller("viewer").get("/openapi.json").await.json(), all);
    assert_eq!(setup.run(&["openapi"]).await.json()["paths"], all["paths"]);
    assert!(ids(&all).contains("create_user"));
    assert_eq!(all["components"]["securitySchemes"]["bearer"]["scheme"], "bearer");

    let offered = bridge.as_caller("viewer").get("/mcp/tools").await.json();
    assert_eq!(ids(&get("role=reader").await), column(&offered, "name").into_iter().collect());
    assert_eq!(
        ids(&setup.run(&["openapi", "--role", "reader"]).await.json()),
        ids(&get("role=reader").await)
    );
    // The manual's choice for ChatGPT, which takes 30 operations.
    let for_chatgpt = get("role=editor&toolsets=content,versions,changes,sets").await;
    assert!(operations(&for_chatgpt).len() <= 30);
    assert_eq!(ids(&get("tools=ping,get_content").await), ["get_content", "ping"].into());
    assert_eq!(
        ids(&get("toolsets=changes").await),
        ["apply_changes", "cancel_change", "get_change", "list_changes", "undo_change"].into()
    );
    bridge.get("/openapi.json?role=boss").await.refusal(400, "invalid_arguments");
}

#[tokio::test]
async fn the_docs_page_needs_only_files_of_the_bridge_also_under_a_prefix() {
    let setup = Setup::new().set("server.public_url", "https://cms.example.com/bridge/");
    let bridge = setup.start().await;
    let page = bridge.get("/docs").await;
    assert!(page.header("content-security-policy").starts_with("default-src 'self'"));
    let page = page.text();
    let links: Vec<&str> = page.split('"').filter(|part| part.contains("/docs/")).collect();
    assert_eq!(links.len(), page.matches("src=").count() + page.matches("href=").count());
    for link in links {
        assert!(link.starts_with("/bridge/docs/"), "{link}");
        assert_eq!(bridge.get(link).await.status, 200, "{link}");
    }
    let start = bridge.get("/docs/swagger-initializer.js").await.text();
    assert!(start.contains(r#""url": "/bridge/openapi.json""#), "{start}");
    assert!(start.contains(r#""validatorUrl": "none""#), "{start}");
}

#[tokio::test]
async fn types_get_schemas_and_routes_of_their_own_for_callers_only() {
    let bridge = Setup::new().caller("ed", "editor", &["/Root/Content"]).start().await;
    bridge.get("/openapi.json?types=Task").await.refusal(401, "unauthenticated");
    let bridge = bridge.as_caller("ed");
    assert!(
        bridge
            .get("/openapi.json?types=Tsak")
            .await
            .refusal(400, "invalid_arguments")
            .contains("Task")
    );
    let document = bridge.get("/openapi.json?types=task,Memo,Task").await.json();
    assert_eq!(ids(&document).len(), operations(&document).len());
    assert!(ids(&document).contains("create_content_Task"));
    for rest in document.to_string().split("\"$ref\":\"#").skip(1) {
        assert!(document.pointer(rest.split('"').next().unwrap()).is_some(), "{rest:.80}");
    }
    let schemas = &document["components"]["schemas"];
    assert_eq!(
        schemas["TaskFields"]["properties"]["TaskCompletion"]["anyOf"][0]["type"],
        "integer"
    );
    assert!(schemas["TaskFields"]["properties"]["CreationDate"].is_null());
    assert_eq!(
        schemas["GetContentArguments"]["properties"]["contentId"]["type"],
        json!(["string", "integer"])
    );

    let new = json!({"parent": "/Root/Content/Team/Tasks", "name": "typed"});
    let task = bridge.post("/types/Task/create_content", &new).await.json()["item"].take();
    let edit = json!({"contentId": task["id"], "fields": {"Description": "x"}});
    assert_eq!(bridge.post("/types/Task/update_content", &edit).await.status, 200);
    assert!(
        bridge
            .post("/types/Memo/update_content", &edit)
            .await
            .refusal(400, "invalid_arguments")
            .contains("not a Memo")
    );
    let found = bridge.post("/types/Memo/search_content", "").await.json();
    assert_eq!(
        column(&found["items"], "type").into_iter().collect::<BTreeSet<_>>(),
        ["Memo"].into()
    );
    bridge.post("/types/Task/delete_content", &edit).await.refusal(404, "not_found");
}

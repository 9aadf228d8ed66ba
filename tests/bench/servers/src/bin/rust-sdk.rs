//! get_content on the official Rust SDK and axum, stateless, and as cheap as they allow.
//!
//! Usage: `rust-sdk PORT UPSTREAM_URL`

use std::sync::{Arc, LazyLock};

use rmcp::{
    Json, ServerHandler,
    handler::server::{router::tool::ToolRouter, wrapper::Parameters},
    schemars::{self, JsonSchema},
    tool, tool_handler, tool_router,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A server is made for each request, and would otherwise list its tools each time.
static TOOLS: LazyLock<ToolRouter<Peer>> = LazyLock::new(Peer::tool_router);

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Arguments {
    content_id: String,
}

#[derive(Deserialize)]
struct Reply {
    d: Stored,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Stored {
    id: u32,
    path: String,
    r#type: String,
    display_name: String,
    description: Value,
    due_date: Value,
    status: Value,
    priority: Value,
    task_completion: Value,
    assigned_to: Value,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Item {
    id: u32,
    path: String,
    r#type: String,
    display_name: String,
    fields: Value,
}

#[derive(Clone)]
struct Peer {
    client: reqwest::Client,
    upstream: Arc<str>,
}

#[tool_router]
impl Peer {
    /// Read one item.
    #[tool]
    async fn get_content(
        &self,
        Parameters(arguments): Parameters<Arguments>,
    ) -> Result<Json<Item>, String> {
        let id: u32 = arguments.content_id.parse().map_err(|_| "That is no id.")?;
        let url = format!("{}/odata.svc/content({id})?metadata=no", self.upstream);
        let read =
            async { self.client.get(url).header("apikey", "key").send().await?.json().await };
        let Reply { d } = read.await.map_err(|error| error.to_string())?;
        let fields = json!({
            "Description": d.description, "DueDate": d.due_date, "Status": d.status,
            "Priority": d.priority, "TaskCompletion": d.task_completion, "AssignedTo": d.assigned_to,
        });
        let Stored { id, path, r#type, display_name, .. } = d;
        Ok(Json(Item { id, path, r#type, display_name, fields }))
    }
}

#[tool_handler(router = TOOLS)]
impl ServerHandler for Peer {}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    bench_servers::serve(|client, upstream| Peer { client, upstream }).await
}

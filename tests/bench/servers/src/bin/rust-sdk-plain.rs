//! get_content on the official Rust SDK and axum, stateless, and with no tuning.
//!
//! Usage: `rust-sdk-plain PORT UPSTREAM_URL`

use std::sync::Arc;

use rmcp::{
    Json, ServerHandler,
    handler::server::wrapper::Parameters,
    schemars::{self, JsonSchema},
    tool, tool_handler, tool_router,
};
use serde::Deserialize;
use serde_json::{Map, Value, json};

const FIELDS: [&str; 6] =
    ["Description", "DueDate", "Status", "Priority", "TaskCompletion", "AssignedTo"];

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    #[serde(rename = "contentId")]
    id: String,
}

#[derive(Clone)]
struct Peer(reqwest::Client, Arc<str>);

#[tool_router]
impl Peer {
    /// Read one item.
    #[tool]
    async fn get_content(
        &self,
        Parameters(Arguments { id }): Parameters<Arguments>,
    ) -> Result<Json<Map<String, Value>>, String> {
        let request = self.0.get(format!("{}/odata.svc/content({id})?metadata=no", self.1));
        let read = async { request.header("apikey", "key").send().await?.json().await };
        let reply: Value = read.await.map_err(|error| error.to_string())?;
        let task = &reply["d"];
        let fields = Map::from_iter(FIELDS.map(|name| (name.to_owned(), task[name].clone())));
        let item = json!({
            "id": task["Id"], "path": task["Path"], "type": task["Type"],
            "displayName": task["DisplayName"], "fields": fields,
        });
        let Value::Object(item) = item else { unreachable!() };
        Ok(Json(item))
    }
}

#[tool_handler]
impl ServerHandler for Peer {}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    bench_servers::serve(Peer).await
}

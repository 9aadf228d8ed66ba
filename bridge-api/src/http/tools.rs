//! The tools as REST routes.

use std::sync::Arc;

use actix_web::{
    HttpRequest, HttpResponse,
    http::header::HeaderName,
    web::{Data, Payload, Query},
};
use mcp_adapter::{CallOptions, Problem, Reply, Tool};
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use super::{
    State, body,
    failure::{Answer, Failure},
    respond,
};
use crate::{
    capacity::{Reservation, expected_answer},
    client::{Client, Received},
    input,
    tool_filter::{self, FilterInput},
};

const IDEMPOTENCY_KEY: HeaderName = HeaderName::from_static("idempotency-key");

/// An MCP content block.
#[derive(Serialize, ToSchema)]
pub struct TextBlock {
    /// Always `text`.
    r#type: &'static str,
    /// The result, as JSON.
    text: String,
}

/// List the tools that you may call
#[utoipa::path(
    get, path = "/mcp/tools", operation_id = "list_tools", tag = "bridge",
    params(
        ("tools" = Option<String>, Query, description = "Only these, with commas between them."),
        ("toolsets" = Option<String>, Query, description = "Only those of these toolsets."),
    ),
    responses((status = 200, description = "The tools.", body = Vec<ToolDefinition>)),
)]
pub async fn list(client: Client, filter: Query<FilterInput>) -> Answer {
    let client = client.narrowed(&filter.parse()?);
    Ok(HttpResponse::Ok().json(tool_filter::definitions(client.caller().tools())))
}

pub async fn call(
    client: Client,
    state: Data<State>,
    request: HttpRequest,
    payload: Payload,
) -> Answer {
    let (reply, reservation) =
        run(&client, &state, &request, payload, async |_, sent| Ok(sent)).await?;
    Ok(respond::accepted_if(reply.is_proposed, respond::answer(&state, reply.json, reservation)))
}

/// Call any tool, and get its result as MCP content blocks
#[utoipa::path(
    post, path = "/mcp/tools/{name}/call", operation_id = "call_tool", tag = "bridge",
    params(("name" = String, Path, description = "The tool.")),
    request_body = AnyArguments,
    responses(
        (status = 200, description = "One block.", body = Vec<TextBlock>),
        (status = 202, description = "A write that waits for an approval.", body = Vec<TextBlock>),
    ),
)]
pub async fn call_for_blocks(
    client: Client,
    state: Data<State>,
    request: HttpRequest,
    payload: Payload,
) -> Answer {
    let (reply, reservation) =
        run(&client, &state, &request, payload, async |_, sent| Ok(sent)).await?;
    let blocks = serde_json::to_vec(&[TextBlock { r#type: "text", text: reply.json }]);
    let response = respond::answer(&state, blocks.expect("a text can be written"), reservation);
    Ok(respond::accepted_if(reply.is_proposed, response))
}

/// `prepare` may change the arguments, or refuse them.
pub async fn run(
    client: &Client,
    state: &State,
    request: &HttpRequest,
    payload: Payload,
    prepare: impl AsyncFnOnce(&Tool, Value) -> Result<Value, Problem>,
) -> Result<(Reply, Arc<Reservation>), Failure> {
    // The body is read before any refusal, since an unread body closes the connection.
    let Received { json, reservation } = body::read(client, state, request, payload).await?;
    let tool = client.caller().tool_to_call(tool_name(request))?;
    // If the query were ignored, ?dryRun=true would make a real write.
    if !request.query_string().is_empty() {
        let detail = "This route takes no query string. Send the arguments as JSON in the body.";
        return Err(Problem::invalid_arguments(detail).into());
    }
    let arguments = input::arguments(&json)?;
    drop(json);
    let arguments = with_idempotency_key(tool, prepare(tool, arguments).await?, request)?;
    let reservation = client.reserve_answer(reservation, expected_answer(&arguments)).await?;
    let turn = client.turn(&reservation).await?;
    Ok((client.call(turn, tool, arguments, CallOptions::default()).await?, reservation))
}

/// The `{name}` of the route, or the last segment where the tool has a route of its own.
fn tool_name(request: &HttpRequest) -> &str {
    let matched = request.match_info();
    matched.get("name").or_else(|| matched.as_str().rsplit('/').next()).unwrap_or_default()
}

/// Makes the `Idempotency-Key` header the argument of that name.
pub fn with_idempotency_key(
    tool: &Tool,
    arguments: Value,
    request: &HttpRequest,
) -> Result<Value, Problem> {
    let key = if tool.takes("idempotencyKey") { idempotency_key(request)? } else { None };
    let Some(key) = key else { return Ok(arguments) };
    let mut arguments = tool.read_arguments(arguments)?;
    if *arguments.entry("idempotencyKey").or_insert_with(|| key.into()) != key {
        return Err(Problem::invalid_arguments(
            "The Idempotency-Key header and the argument idempotencyKey differ. Send one of them.",
        ));
    }
    Ok(arguments.into())
}

pub fn idempotency_key(request: &HttpRequest) -> Result<Option<&str>, Problem> {
    let Some(header) = request.headers().get(IDEMPOTENCY_KEY) else { return Ok(None) };
    let key = str::from_utf8(header.as_bytes())
        .map_err(|_| Problem::invalid_arguments("The Idempotency-Key header is not UTF-8."))?;
    // The header's standard puts the key in quotes, and most clients do not.
    let key = key.strip_prefix('"').and_then(|key| key.strip_suffix('"')).unwrap_or(key);
    Ok(Some(key).filter(|key| !key.is_empty()))
}

/// A tool, as MCP describes it.
#[derive(utoipa::ToSchema)]
#[schema(rename_all = "camelCase")]
#[expect(dead_code, reason = "it only describes what rmcp's type writes")]
pub struct ToolDefinition {
    name: String,
    description: String,
    input_schema: std::collections::BTreeMap<String, Value>,
    output_schema: std::collections::BTreeMap<String, Value>,
    annotations: std::collections::BTreeMap<String, Value>,
}

/// What the tool's input schema asks for.
#[derive(utoipa::ToSchema)]
#[expect(dead_code, reason = "it only describes a body")]
pub struct AnyArguments(std::collections::BTreeMap<String, Value>);

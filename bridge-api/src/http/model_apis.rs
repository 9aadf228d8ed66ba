//! The routes for programs that talk to a model API themselves.

use std::cell::Cell;

use actix_web::{
    HttpRequest, HttpResponse,
    web::{Data, Payload, Query},
};
use mcp_adapter::{CallOptions, Hold, Problem, Tool};
use serde::Deserialize;
use serde_json::Value;
use utoipa::IntoParams;

use super::{State, body, failure::Answer, respond, tools};
use crate::{
    capacity::{SMALL_BYTES, check_gathered, expected_answer},
    client::{Client, Received},
    input,
    llm::{self, Format, Outcome, ToolCall},
    tool_filter::{FilterInput, ToolFilter},
};

/// The query of both routes, so that a model can run only the tools that it was offered.
#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ModelQuery {
    #[param(value_type = Format, required = true)]
    format: Option<String>,
    /// OpenAI's strict form, in which maps travel as JSON strings.
    strict: Option<bool>,
    /// Only these tools, with commas between them.
    tools: Option<String>,
    /// Only the tools of these toolsets.
    toolsets: Option<String>,
    /// Only the tools that this role has.
    role: Option<String>,
}

impl ModelQuery {
    fn parse(self) -> Result<(Format, bool, ToolFilter), Problem> {
        let Self { format, strict, tools, toolsets, role } = self;
        let format: Format = format.unwrap_or_default().parse()?;
        let is_strict = strict.unwrap_or(false);
        if is_strict && !format.has_strict_form() {
            return Err(Problem::invalid_arguments(format!(
                "strict is for openai and openai-responses. Leave it out for {format}."
            )));
        }
        Ok((format, is_strict, FilterInput { tools, toolsets, role }.parse_as_guard()?))
    }
}

/// Get your tools as the `tools` parameter of a model API
#[utoipa::path(
    get, path = "/mcp/tool-definitions", operation_id = "get_tool_definitions", tag = "bridge",
    params(ModelQuery),
    responses((status = 200, description = "The parameter's value.", body = Vec<ModelObject>)),
)]
pub async fn definitions(client: Client, query: Query<ModelQuery>) -> Answer {
    let (format, is_strict, filter) = query.into_inner().parse()?;
    let client = client.narrowed(&filter);
    let tools = client.caller().tools();
    Ok(HttpResponse::Ok().json(format.definitions(tools.map(|tool| &tool.definition), is_strict)))
}

/// Run the tool calls in a model's turn
#[utoipa::path(
    post, path = "/mcp/tool-calls", operation_id = "run_tool_calls", tag = "bridge",
    params(
        ModelQuery,
        ("Idempotency-Key" = Option<String>, Header, nullable = false,
         description = "Makes it safe to send this turn again."),
    ),
    request_body = ModelTurn,
    responses(
        (status = 200, description = "What to append to the conversation.", body = Vec<ModelObject>),
    ),
)]
pub async fn calls(
    client: Client,
    state: Data<State>,
    query: Query<ModelQuery>,
    request: HttpRequest,
    payload: Payload,
) -> Answer {
    let Received { json, reservation } = body::read(&client, &state, &request, payload).await?;
    let (format, _, filter) = query.into_inner().parse()?;
    let client = client.narrowed(&filter);
    let turn = serde_json::from_slice(input::without_bom(&json)).map_err(|error| {
        let fault = input::json_fault(&error);
        Problem::invalid_arguments(format!("{fault} Send the model's turn as its API returned it."))
    })?;
    let calls = format.calls_in(&turn)?;
    drop((json, turn));
    let most = state.app.settings.limits.batch_steps;
    if calls.len() > most {
        let detail = format!("A turn has {most} calls at most (limits.batch_steps). Split it.");
        return Err(Problem::too_large(detail).into());
    }
    // Authenticating the request has already counted one call.
    client.charge(calls.len().saturating_sub(1))?;

    let key = tools::idempotency_key(&request)?;
    let expected = |call: &ToolCall| call.arguments.as_ref().map_or(0, expected_answer);
    let reservation = client.reserve_answer(reservation, calls.iter().map(expected).sum()).await?;
    let is_small_read = |call: &ToolCall| {
        expected(call) <= SMALL_BYTES
            && client.caller().tool(&call.name).is_ok_and(Tool::is_read_only)
    };
    let gathered = Cell::new(0);
    let run = async |call: &ToolCall| {
        let turn = client.turn(&reservation).await?;
        check_gathered(gathered.get())?;
        let result = run(&client, turn, key, call).await?;
        gathered.update(|bytes| bytes + result.len());
        Ok(result)
    };
    let outcomes = llm::run_turn(&calls, is_small_read, run).await;
    let results = serde_json::to_vec(&format.results(&calls, outcomes));
    Ok(respond::answer(&state, results.expect("JSON can be written"), reservation))
}

async fn run(client: &Client, turn: Hold, key: Option<&str>, call: &ToolCall) -> Outcome {
    let tool = client.caller().tool_to_call(&call.name)?;
    let mut arguments = call.arguments.clone()?;
    if let Some(key) = key.filter(|_| tool.takes("idempotencyKey")) {
        let mut read = tool.read_arguments(arguments)?;
        read.entry("idempotencyKey").or_insert_with(|| format!("{key}/{}", call.position).into());
        arguments = Value::Object(read);
    }
    let options = CallOptions { is_for_model: true, ..CallOptions::default() };
    Ok(client.call(turn, tool, arguments, options).await?.json)
}

/// An object in the shape that the chosen model API gives it.
#[derive(utoipa::ToSchema)]
#[expect(dead_code, reason = "it only describes a body")]
pub struct ModelObject(std::collections::BTreeMap<String, Value>);

/// The assistant message; for Responses, the `output` array; for Gemini, the `content`.
#[derive(utoipa::ToSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "it only describes a body")]
pub enum ModelTurn {
    Message(ModelObject),
    Output(Vec<ModelObject>),
}

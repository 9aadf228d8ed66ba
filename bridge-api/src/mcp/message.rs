//! Reads JSON-RPC messages, and says what is wrong with those that cannot be read.

use bytes::Bytes;
use mcp_adapter::{Problem, ValueLimit};
use rmcp::model::{ClientJsonRpcMessage, ErrorCode, ErrorData, RequestId, ServerJsonRpcMessage};
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};

use crate::{capacity, input};

/// Half of the largest file that a resource can be, since most are far smaller.
const EXPECTED_RESOURCE_BYTES: usize = 4 << 20;
const LONGEST_ID_BYTES: usize = 1024;

/// A JSON-RPC error, ready to be sent.
#[derive(Debug)]
pub struct Rejection(pub String);

impl Rejection {
    pub fn new(id: Option<&RequestId>, code: ErrorCode, message: &str) -> Self {
        Self::with(id, ErrorData::new(code, message.to_owned(), None))
    }

    /// An id that is not known is left out, since MCP allows no null there.
    fn with(id: Option<&RequestId>, error: ErrorData) -> Self {
        Self(json!(ServerJsonRpcMessage::error(error, id.cloned())).to_string())
    }

    pub fn invalid(id: Option<&RequestId>, message: &str) -> Self {
        Self::new(id, ErrorCode::INVALID_REQUEST, message)
    }

    /// For a transport that has no status of its own to refuse with. The code is the problem's
    /// HTTP status, since MCP wants a server's own codes outside JSON-RPC's reserved range.
    pub fn of(id: Option<&RequestId>, problem: &Problem) -> Self {
        let code = ErrorCode(problem.status.into());
        Self::with(id, ErrorData::new(code, problem.detail.clone(), Some(json!(problem))))
    }

    /// For a message that must not be parsed. Only its id is read.
    pub fn of_unparsed(json: &[u8], problem: &Problem) -> Self {
        #[derive(Deserialize)]
        struct Identified<'a> {
            #[serde(borrow)]
            id: &'a RawValue,
        }
        let id = serde_json::from_slice(json).ok().map(|message: Identified| message.id.get());
        let id = id.filter(|id| id.len() <= LONGEST_ID_BYTES);
        Self::of(id.and_then(|id| serde_json::from_str(id).ok()).as_ref(), problem)
    }
}

pub fn json(bytes: &[u8]) -> Result<Value, Rejection> {
    serde_json::from_slice(input::without_bom(bytes))
        .map_err(|error| Rejection::new(None, ErrorCode::PARSE_ERROR, &input::json_fault(&error)))
}

pub fn id_of(message: &Value) -> Option<RequestId> {
    RequestId::deserialize(message.get("id")?).ok()
}

pub fn read(message: &mut Value) -> Result<ClientJsonRpcMessage, Rejection> {
    let id = id_of(message);
    normalise_arguments(message).map_err(|problem| Rejection::of(id.as_ref(), &problem))?;
    match ClientJsonRpcMessage::deserialize(&*message) {
        // rmcp takes a request whose id it cannot read for a notification, and would not answer.
        Ok(ClientJsonRpcMessage::Notification(_)) if message.get("id").is_some() => {}
        Ok(message) => return Ok(message),
        Err(_) => {}
    }
    if message["jsonrpc"] == "2.0" && message["method"].is_string() && id.is_some() {
        let advice = "The params do not fit this method. They are an object with named members.";
        return Err(Rejection::new(id.as_ref(), ErrorCode::INVALID_PARAMS, advice));
    }
    Err(Rejection::invalid(
        id.as_ref(),
        r#"This is not a JSON-RPC request, such as {"jsonrpc":"2.0","id":1,"method":"tools/list"}."#,
    ))
}

/// Clients also send a call's arguments as null or as a string, and rmcp takes only an object.
fn normalise_arguments(message: &mut Value) -> Result<(), Problem> {
    let Some(arguments) = message.pointer_mut("/params/arguments") else { return Ok(()) };
    if let Some(text) = arguments.as_str()
        && let Ok(decoded) = input::arguments(&ValueLimit::default().screen(text.as_bytes())?)
    {
        *arguments = decoded;
    }
    if arguments.is_null() {
        *arguments = json!({});
    }
    Ok(())
}

pub fn check_batch(messages: &[Value], most: usize) -> Result<(), Rejection> {
    if (1..=most).contains(&messages.len()) {
        return Ok(());
    }
    Err(Rejection::invalid(
        None,
        &format!("A batch has 1 to {most} messages (limits.batch_steps)."),
    ))
}

/// How large the answer to a message or a batch may be.
pub fn expected_answer(message: &Value) -> usize {
    match message {
        Value::Array(batch) => batch.iter().map(expected_answer).sum(),
        _ if message["method"] == "resources/read" => EXPECTED_RESOURCE_BYTES,
        _ => capacity::expected_answer(&message["params"]["arguments"]),
    }
}

/// Answers a batch's messages in order, so that a call can build on the one before. A batch of
/// notifications has no answer at all.
pub async fn answer_batch(
    messages: Vec<Value>,
    answer: impl AsyncFn(Value) -> Option<Bytes>,
) -> Option<Bytes> {
    let mut all = Vec::new();
    for message in messages {
        let answer = match (capacity::check_gathered(all.len()), id_of(&message)) {
            (Err(problem), Some(id)) => Some(Rejection::of(Some(&id), &problem).0.into()),
            _ => answer(message).await,
        };
        if let Some(answer) = answer {
            all.reserve(answer.len() + 2);
            all.push(if all.is_empty() { b'[' } else { b',' });
            all.extend_from_slice(&answer);
        }
    }
    all.first()?;
    all.push(b']');
    Some(all.into())
}

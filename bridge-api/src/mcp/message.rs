//! Reads JSON-RPC messages, and says what is wrong with those that cannot be read.

use mcp_adapter::Problem;
use rmcp::model::{ClientJsonRpcMessage, ErrorCode, ErrorData, RequestId, ServerJsonRpcMessage};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::input;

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
}

pub fn json(bytes: &[u8]) -> Result<Value, Rejection> {
    serde_json::from_slice(input::without_bom(bytes))
        .map_err(|error| Rejection::new(None, ErrorCode::PARSE_ERROR, &input::json_fault(&error)))
}

pub fn id_of(message: &Value) -> Option<RequestId> {
    RequestId::deserialize(message.get("id")?).ok()
}

pub fn read(message: &mut Value) -> Result<ClientJsonRpcMessage, Rejection> {
    mend_arguments(message);
    let id = id_of(message);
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
fn mend_arguments(message: &mut Value) {
    let Some(arguments) = message.pointer_mut("/params/arguments") else { return };
    if let Some(Ok(decoded)) = arguments.as_str().map(|text| input::arguments(text.as_bytes())) {
        *arguments = decoded;
    }
    if arguments.is_null() {
        *arguments = json!({});
    }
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

/// A batch of notifications has no answer at all.
pub fn batch_answer(answers: &[String]) -> Option<String> {
    (!answers.is_empty()).then(|| format!("[{}]", answers.join(",")))
}

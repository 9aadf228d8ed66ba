//! Answers the commonest message, a plain `tools/call`, without rmcp.
//!
//! For each request rmcp starts a service with its tasks and channels, and the result is parsed
//! only to be written again. That costs more than the call. Whatever is the least bit unusual,
//! or wrong, is left to rmcp, and a test holds both ways to the same answers.

use std::{fmt, marker::PhantomData, sync::LazyLock};

use actix_web::http::header::HeaderMap;
use mcp_adapter::{CallOptions, Caller, Hold, Image, McpServer, Reply, Tool};
use rmcp::model::{ClientCapabilities, Implementation, JsonObject, RequestId};
use serde::{
    Deserialize, Deserializer, Serialize,
    de::{MapAccess, Visitor, value::MapAccessDeserializer},
};
use serde_json::{Value, json};

use super::VERSION;
use crate::client::Client;

const ENVELOPE_BYTES: usize = 256;
const HEADERS: [&str; 3] = [VERSION, "mcp-method", "mcp-name"];
const NEWEST: &str = "2026-07-28";
const EARLIER: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];

/// What only the newest revision has in a result.
static NEWEST_MEMBERS: LazyLock<String> = LazyLock::new(|| {
    format!(r#""resultType":"complete","_meta":{},"#, json!(McpServer::result_meta()))
});

pub struct PlainCall {
    tool: &'static Tool,
    id: RequestId,
    pub arguments: Value,
    is_newest: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Request<'a> {
    jsonrpc: &'a str,
    id: RequestId,
    method: &'a str,
    #[serde(borrow)]
    params: Object<Params<'a>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Params<'a> {
    name: &'a str,
    arguments: Option<JsonObject>,
    #[serde(rename = "_meta", borrow)]
    meta: Option<Object<Meta<'a>>>,
}

/// The `_meta` of a request in the newest revision.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Meta<'a> {
    #[serde(rename = "io.modelcontextprotocol/protocolVersion")]
    version: &'a str,
    #[serde(rename = "io.modelcontextprotocol/clientCapabilities")]
    _capabilities: Valid<ClientCapabilities>,
    #[serde(rename = "io.modelcontextprotocol/clientInfo")]
    _client: Option<Valid<Implementation>>,
}

/// Reads a `T` and drops it, so that the request, which is moved several times, stays small.
struct Valid<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Valid<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        T::deserialize(from).map(|_| Self(PhantomData))
    }
}

/// Reads `T` from a JSON object only. By itself, serde would also accept an array.
struct Object<T>(T);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Object<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        struct Members<T>(PhantomData<T>);
        impl<'de, T: Deserialize<'de>> Visitor<'de> for Members<T> {
            type Value = T;

            fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.write_str("an object")
            }

            fn visit_map<A: MapAccess<'de>>(self, members: A) -> Result<T, A::Error> {
                T::deserialize(MapAccessDeserializer::new(members))
            }
        }
        from.deserialize_map(Members(PhantomData)).map(Self)
    }
}

impl PlainCall {
    pub fn recognise(caller: &Caller, headers: &HeaderMap, body: &[u8]) -> Option<Self> {
        let Object::<Request>(call) = serde_json::from_str(str::from_utf8(body).ok()?).ok()?;
        let Object(params) = call.params;
        let mut sent = [None; 3];
        for (name, value) in headers.iter().filter(|(name, _)| name.as_str().starts_with("mcp-")) {
            let place = HEADERS.iter().position(|known| *known == name.as_str())?;
            if sent[place].replace(value.to_str().ok()?).is_some() {
                return None;
            }
        }
        let headers_fit = match (&params.meta, sent) {
            (None, [version, None, None]) => version.is_none_or(|it| EARLIER.contains(&it)),
            (None, _) => false,
            (Some(Object(meta)), _) => {
                meta.version == NEWEST && sent == [NEWEST, call.method, params.name].map(Some)
            }
        };
        let is_call = (call.jsonrpc, call.method) == ("2.0", "tools/call");
        let tool = (headers_fit && is_call).then(|| caller.tool(params.name).ok())??;
        // Only rmcp's way can ask the user.
        if caller.confirms(tool) {
            return None;
        }
        let arguments = params.arguments.map_or(Value::Null, Value::Object);
        Some(Self { tool, id: call.id, arguments, is_newest: params.meta.is_some() })
    }

    pub async fn answer(self, client: &Client, turn: Hold) -> Vec<u8> {
        let Self { tool, id, arguments, is_newest } = self;
        let options =
            CallOptions { takes_images: true, is_for_model: true, ..CallOptions::default() };
        let (text, image, is_error) = match client.call(turn, tool, arguments, options).await {
            Ok(Reply { json, image, .. }) => (json, image, false),
            Err(problem) => (problem.to_json(), None, true),
        };
        // The result goes in twice: escaped, and as it is.
        let mut answer = Vec::with_capacity(3 * text.len() + ENVELOPE_BYTES);
        let members = if is_newest { NEWEST_MEMBERS.as_str() } else { "" };
        append(&mut answer, &[r#"{"jsonrpc":"2.0","id":"#], &id);
        append(
            &mut answer,
            &[r#","result":{"#, members, r#""content":[{"type":"text","text":"#],
            &text,
        );
        answer.push(b'}');
        if let Some(Image { mime_type, base64 }) = image {
            append(
                &mut answer,
                &[","],
                &json!({"type": "image", "data": base64, "mimeType": mime_type}),
            );
        }
        append(&mut answer, &[r#"],"isError":"#], &is_error);
        if !is_error {
            answer.extend_from_slice(br#","structuredContent":"#);
            answer.extend_from_slice(text.as_bytes());
        }
        answer.extend_from_slice(b"}}");
        answer
    }
}

/// Appends `literals` as they are, and then `value` as JSON.
fn append(answer: &mut Vec<u8>, literals: &[&str], value: &impl Serialize) {
    literals.iter().for_each(|literal| answer.extend_from_slice(literal.as_bytes()));
    serde_json::to_writer(answer, value).expect("the value is plain data");
}

//! A model server that says what a test has written down for it.

use std::sync::{Arc, Mutex};

use actix_web::HttpResponse;
use serde_json::{Value, json};

use crate::support::{Setup, StandIn, text};

pub const KEY: &str = "key-of-the-model";

pub struct Script {
    server: StandIn,
    heard: Arc<Mutex<Vec<Value>>>,
}

pub fn says(text: &str) -> Value {
    json!({"role": "assistant", "content": text})
}

/// Arguments that are a string are sent as they are.
pub fn calls(calls: &[(&str, Value)]) -> Value {
    let call = |(name, arguments): &(&str, Value)| {
        let arguments = arguments.as_str().map_or_else(|| arguments.to_string(), String::from);
        json!({"id": name, "type": "function", "function": {"name": name, "arguments": arguments}})
    };
    let calls: Value = calls.iter().map(call).collect();
    json!({"role": "assistant", "content": null, "tool_calls": calls})
}

impl Script {
    /// A turn is a message, or a status to fail with. The last one is repeated.
    pub fn of(turns: &[Value]) -> Self {
        let heard = Arc::<Mutex<Vec<Value>>>::default();
        let (record, turns) = (Arc::clone(&heard), turns.to_vec());
        let server = StandIn::start(move |request, body| {
            assert_eq!(request.path(), "/v1/chat/completions");
            assert_eq!(request.headers().get("authorization").unwrap(), &format!("Bearer {KEY}"));
            let mut heard = record.lock().unwrap();
            let turn = &turns[heard.len().min(turns.len() - 1)];
            heard.push(serde_json::from_slice(&body).unwrap());
            std::future::ready(match turn.as_u64() {
                Some(status) => HttpResponse::build((status as u16).try_into().unwrap())
                    .insert_header(("retry-after", "170"))
                    .json(json!({"error": {"message": format!("Not with {KEY}.")}})),
                None => HttpResponse::Ok().json(json!({"choices": [{"message": turn}]})),
            })
        });
        Self { server, heard }
    }

    pub fn setup(&self) -> Setup {
        let url = format!("{}/v1", self.server.url);
        Setup::new().set("model", json!({"url": url, "name": "scripted", "api_key": KEY}))
    }

    pub fn requests(&self) -> Vec<Value> {
        self.heard.lock().unwrap().clone()
    }

    pub fn offered(&self) -> Vec<String> {
        let tools = self.requests()[0]["tools"].take();
        tools
            .as_array()
            .unwrap()
            .iter()
            .map(|it| text(&it["function"]["name"]).to_owned())
            .collect()
    }

    /// The tools' results, as the model last saw them.
    pub fn results(&self) -> Vec<Value> {
        let messages = self.requests().pop().unwrap()["messages"].take();
        let results = messages.as_array().unwrap().iter().filter(|it| it["role"] == "tool");
        results.map(|result| serde_json::from_str(text(&result["content"])).unwrap()).collect()
    }
}

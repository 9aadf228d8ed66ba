//! How `ask` talks to a model's server: which API, rate limits and proxies.

use std::{
    sync::{Arc, Mutex},
    time::Instant,
};

use actix_web::HttpResponse;
use serde_json::{Value, json};

use super::script::{Script, calls, says};
use crate::support::{Setup, StandIn, text};

type Heard = Arc<Mutex<Vec<(String, Value)>>>;

/// `answer` gets the number of earlier requests, the path and the body.
fn server(answer: fn(usize, &str, &Value) -> HttpResponse) -> (StandIn, Heard) {
    let heard = Heard::default();
    let record = Arc::clone(&heard);
    let server = StandIn::start(move |request, body| {
        let body = serde_json::from_slice(&body).unwrap_or_default();
        let mut heard = record.lock().unwrap();
        let response = answer(heard.len(), request.path(), &body);
        heard.push((request.path().to_owned(), body));
        std::future::ready(response)
    });
    (server, heard)
}

fn setup(server: &StandIn, path: &str) -> Setup {
    Setup::new().set("model", json!({"url": format!("{}{path}", server.url), "name": "any"}))
}

fn first_output() -> [Value; 2] {
    [
        json!({"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"}),
        json!({"type": "function_call", "id": "fc_1", "call_id": "call_1", "name": "get_content",
               "arguments": r#"{"contentId": "/Root/Content"}"#}),
    ]
}

fn responses_only(_: usize, path: &str, body: &Value) -> HttpResponse {
    if path != "/v1/responses" {
        let message = "Function tools are not supported here. Use /v1/responses.";
        return HttpResponse::BadRequest().json(json!({"error": {"message": message}}));
    }
    let output = match body["input"].as_array().unwrap().len() {
        2 => json!(first_output()),
        _ => json!([{"type": "message", "role": "assistant",
                     "content": [{"type": "output_text", "text": "A folder."}]}]),
    };
    HttpResponse::Ok().json(json!({"status": "completed", "output": output}))
}

#[tokio::test]
async fn the_responses_api_is_used_where_the_address_or_the_server_names_it() {
    for (path, requests) in [("/v1", 3), ("/v1/responses", 2)] {
        let (model, heard) = server(responses_only);
        let output = setup(&model, path).run(&["ask", "What is there?"]).await;
        assert_eq!(output.success(), "A folder.\n");

        let heard = heard.lock().unwrap();
        let (_, last) = heard.last().unwrap();
        assert_eq!((heard.len(), &last["store"]), (requests, &json!(false)));
        assert_eq!(last["tools"][0]["name"], "get_content");
        let input = last["input"].as_array().unwrap();
        assert_eq!(input[2..4], first_output());
        assert_eq!([&input[4]["type"], &input[4]["call_id"]], ["function_call_output", "call_1"]);
        assert!(text(&input[4]["output"]).contains("/Root/Content"));
    }
}

#[tokio::test]
async fn a_rate_limit_is_waited_out_a_few_times() {
    fn limited(wait: &str) -> HttpResponse {
        HttpResponse::TooManyRequests().insert_header(("retry-after", wait)).finish()
    }
    let (model, _) = server(|earlier, _, _| match earlier {
        0 => limited("2"),
        1 => limited("Wed, 21 Oct 2015 07:28:00 GMT"),
        _ => HttpResponse::Ok().json(json!({"choices": [{"message": says("At last.")}]})),
    });
    let started = Instant::now();
    assert_eq!(setup(&model, "/v1").run(&["ask", "Go."]).await.success(), "At last.\n");
    assert!(started.elapsed().as_secs() >= 2);

    let always = server(|_, _, _| limited("0"));
    let no_credit = server(|_, _, _| {
        HttpResponse::TooManyRequests().json(json!({"error": {"code": "insufficient_quota"}}))
    });
    for ((model, heard), requests) in [(always, 5), (no_credit, 1)] {
        assert!(setup(&model, "/v1").run(&["ask", "Go."]).await.failure().contains("429"));
        assert_eq!(heard.lock().unwrap().len(), requests);
    }
}

#[tokio::test]
async fn nothing_for_this_machine_goes_through_a_proxy() {
    let (proxy, proxied) = server(|_, _, _| HttpResponse::BadGateway().finish());
    let (issuer, asked) = server(|_, _, _| HttpResponse::NotFound().finish());
    let other = Setup::new().start().await;
    let model = Script::of(&[calls(&[("server1_ping", json!({}))]), says("Alive.")]);
    let setup = model.setup().env("HTTP_PROXY", &proxy.url).env("ALL_PROXY", &proxy.url);

    setup.run(&["ask", "Go.", "--server", &format!("{}/mcp", other.url)]).await.success();
    assert_eq!(model.results()[0]["alive"], true);
    let setup = setup.set("oauth.issuer", &issuer.url).caller("site", "admin", &["/Root"]);
    setup.run(&["doctor"]).await;
    assert!(!asked.lock().unwrap().is_empty());
    assert_eq!(*proxied.lock().unwrap(), []);
}

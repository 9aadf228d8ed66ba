//! `writes = "confirm"`: the MCP client asks its user.

use std::{
    io::{BufRead, BufReader, Write},
    process::Stdio,
};

use super::*;
use crate::clients::stream::{Events, Stream, call, request, socket};

const NEWEST: &str = "2026-07-28";
/// An answer, the description that it leaves, and the proposal's status.
const ANSWERS: [(&str, &str, &str); 3] =
    [("accept", "old!", "applied"), ("decline", "old", "rejected"), ("cancel", "old", "proposed")];

fn setup() -> Setup {
    with_team(Setup::new()).caller("chat", "editor", &ROOTS).set("callers.chat.writes", "confirm")
}

pub fn hello(version: &str, capabilities: Value) -> Value {
    json!({"protocolVersion": version, "capabilities": capabilities, "clientInfo": {"name": "t", "version": "1"}})
}

fn initialize() -> Value {
    request(0, "initialize", hello("2025-06-18", json!({"elicitation": {}})))
}

fn answer(question: &Value, action: &str) -> Value {
    json!({"jsonrpc": "2.0", "id": question["id"], "result": {"action": action, "content": {}}})
}

/// A call's result, or its problem.
#[track_caller]
fn outcome(message: &Value) -> Value {
    assert!(message["result"]["content"].is_array(), "{message}");
    serde_json::from_str(text(&message["result"]["content"][0]["text"])).unwrap()
}

async fn check(
    team: &Team,
    task: &str,
    question: &Value,
    last: &Value,
    expected: (&str, &str, &str),
) {
    assert_eq!(question["method"], "elicitation/create", "{question}");
    let shown = text(&question["params"]["message"]);
    assert!(shown.contains(task) && shown.contains(r#"Description: "old" → "old!""#), "{shown}");
    let (result, (action, description, status)) = (outcome(last), expected);
    assert_eq!([team.description(task).await, team.status(&result).await], [description, status]);
    assert_eq!(last["result"]["isError"], action == "decline");
    match action {
        "accept" => {
            assert_eq!(result["item"]["revision"], team.admin.item(task).await["revision"]);
            assert_eq!(result.get("status"), None);
        }
        "decline" => assert!(text(&result["detail"]).contains("declined")),
        _ => assert_proposed(&result),
    }
}

#[tokio::test]
async fn a_stream_carries_the_question_and_its_answer() {
    let team = Team::start(setup()).await;
    let chat = team.bridge.as_caller("chat");
    let sse = Stream::Sse(Box::new(Events::open(&chat).await));
    for mut stream in [sse, Stream::WebSocket(Box::new(socket(&chat).await))] {
        stream.ask(initialize()).await;
        for expected in ANSWERS {
            let task = team.task(&crate::support::unique("t")).await;
            let question = stream.ask(call(1, "update_content", append(&task))).await;
            assert_eq!(team.description(&task).await, "old");
            let last = stream.ask(answer(&question, expected.0)).await;
            check(&team, &task, &question, &last, expected).await;
        }

        let task = team.task(&crate::support::unique("t")).await;
        let question = stream.ask(call(2, "update_content", append(&task))).await;
        let waiting = team.lead.ok("list_changes", json!({"limit": 1})).await["items"][0].take();
        let guess = json!({"id": format!("{}.{}", text(&waiting["changeId"]), "0".repeat(32))});
        stream.send(answer(&guess, "accept")).await;
        decided(team.lead.reject(&waiting).await);
        let mut both = [stream.next().await.unwrap(), stream.next().await.unwrap()];
        both.sort_by_key(|message| message.get("result").is_some());
        assert_eq!(both[0]["params"]["requestId"], question["id"]);
        assert_eq!(outcome(&both[1])["status"], "rejected");
    }
}

#[tokio::test]
async fn stdio_asks_and_leaves_a_proposal_when_its_input_ends() {
    let team = Team::start(setup()).await;
    let (task, other) = (team.task("t").await, team.task("other").await);
    let manifest = team.bridge.setup.write("pack/ayaiay.yaml", "name: notes\n");
    let flags = ["stdio", "--writes", "confirm", "--toolsets", "content,packs"];
    let mut command = team.bridge.setup.command(&flags);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = command.spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    let lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let mut messages = lines.map(|line| line.unwrap().parse::<Value>().unwrap());
    let mut ask = |message: Value| {
        writeln!(input, "{message}").unwrap();
        messages.next().unwrap()
    };
    ask(initialize());
    let question = ask(call(1, "update_content", append(&task)));
    let last = ask(answer(&question, "accept"));
    check(&team, &task, &question, &last, ANSWERS[0]).await;
    let pack = json!({"path": manifest, "publisher": "team", "version": "1.0.0"});
    let question = ask(call(2, "publish_pack", pack));
    assert_eq!(outcome(&ask(answer(&question, "accept")))["files"], json!(["ayaiay.yaml"]));

    let question = ask(call(3, "update_content", append(&other)));
    drop(input);
    check(&team, &other, &question, &messages.last().unwrap(), ANSWERS[2]).await;
    assert!(child.wait().unwrap().success());
}

/// The messages in the answer to a `POST /mcp` of an earlier revision.
struct Posted(reqwest::Response, String);

impl Posted {
    async fn send(api: &Api, session: &str, message: Value) -> Self {
        let request = (api.request(Method::POST, "/mcp").json(&message))
            .header("accept", "application/json, text/event-stream")
            .header("mcp-protocol-version", "2025-06-18")
            .header("mcp-session-id", session);
        Self(request.send().await.unwrap(), String::new())
    }

    async fn next(&mut self) -> Value {
        loop {
            match self.1.clone().split_once('\n') {
                Some((line, rest)) => {
                    self.1 = rest.to_owned();
                    if let Some(json) = line.strip_prefix("data: ") {
                        return json.parse().unwrap();
                    }
                }
                None => self.1 += str::from_utf8(&self.0.chunk().await.unwrap().unwrap()).unwrap(),
            }
        }
    }
}

#[tokio::test]
async fn over_http_the_answer_may_reach_another_process() {
    let mut team = Team::start(setup()).await;
    let second = team.bridge.setup.start().await;
    let (chat, elsewhere) = (team.bridge.as_caller("chat"), second.as_caller("chat"));
    let greeted = elsewhere.post("/mcp", initialize()).await;
    let session = greeted.header("mcp-session-id");
    for expected in ANSWERS {
        let task = team.task(expected.0).await;
        let mut posted =
            Posted::send(&chat, session, call(1, "update_content", append(&task))).await;
        let question = posted.next().await;
        team.agent.post("/mcp", answer(&question, "accept")).await;
        assert_eq!(elsewhere.post("/mcp", answer(&question, expected.0)).await.status, 202);
        check(&team, &task, &question, &posted.next().await, expected).await;
    }

    let task = team.task("t").await;
    let plain = chat.post("/mcp", request(0, "initialize", hello("2025-06-18", json!({})))).await;
    assert_eq!(plain.header("mcp-session-id"), "");
    assert_proposed(&outcome(
        &chat.post("/mcp", call(1, "update_content", append(&task))).await.json(),
    ));
    let never = Posted::send(&team.agent, session, call(1, "update_content", append(&task))).await;
    assert_proposed(&outcome(&never.0.json().await.unwrap()));

    let mut posted = Posted::send(&chat, session, call(1, "update_content", append(&task))).await;
    posted.next().await;
    assert!(team.bridge.terminate().await.success());
    assert_proposed(&outcome(&posted.next().await));
}

async fn newest(api: &Api, tool: &str, arguments: &Value, more: Value) -> Value {
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": NEWEST,
        "io.modelcontextprotocol/clientCapabilities": {"elicitation": {"form": {}}},
    });
    let params = with(json!({"name": tool, "arguments": arguments, "_meta": meta}), more);
    let post = (api.request(Method::POST, "/mcp").json(&request(1, "tools/call", params)))
        .header("mcp-protocol-version", NEWEST)
        .header("mcp-method", "tools/call")
        .header("mcp-name", tool);
    send(post).await.json()
}

fn answering(asked: &Value, action: &str) -> Value {
    assert_eq!(asked["result"]["resultType"], "input_required", "{asked}");
    json!({"requestState": asked["result"]["requestState"], "inputResponses": {"approval": {"action": action}}})
}

#[tokio::test]
async fn in_the_newest_revision_the_call_is_repeated_with_the_answer() {
    let team = Team::start(setup().set("limits.result_bytes", 3000)).await;
    let second = team.bridge.setup.start().await;
    let (chat, elsewhere) = (team.bridge.as_caller("chat"), second.as_caller("chat"));
    for expected in ANSWERS {
        let task = team.task(expected.0).await;
        let asked = newest(&chat, "update_content", &append(&task), json!({})).await;
        let more = answering(&asked, expected.0);
        let last = newest(&elsewhere, "update_content", &append(&task), more).await;
        check(&team, &task, &asked["result"]["inputRequests"]["approval"], &last, expected).await;
    }

    let confirmed = async |tool, arguments: Value| {
        let asked = newest(&chat, tool, &arguments, json!({})).await;
        let shown =
            text(&asked["result"]["inputRequests"]["approval"]["params"]["message"]).to_owned();
        (shown, outcome(&newest(&chat, tool, &arguments, answering(&asked, "accept")).await))
    };
    let (_, set) = confirmed("change_many", crate::sets::appending(&team.workspace.tasks)).await;
    assert_eq!((text(&set["status"]), &set["counts"]["changed"]), ("applied", &json!(3)));
    let create = |n: usize| {
        let fields = json!({"Description": "long ".repeat(60)});
        let name = format!("n{n}");
        (
            "create_content",
            json!({"parent": team.workspace.tasks, "type": "Task", "name": name, "fields": fields}),
        )
    };
    let (shown, many) = confirmed("apply_changes", batch::<25>(std::array::from_fn(create))).await;
    assert!(
        shown.len() < 4500 && shown.contains("not all of it") && shown.contains("?change="),
        "{shown}"
    );
    assert!(many.to_string().len() <= 3000 && many["moreResults"].is_number(), "{many}");
    assert_ne!(many["results"][0]["item"]["id"], 0);
}

#[tokio::test]
async fn only_the_answer_to_the_question_counts_as_a_yes() {
    let team = Team::start(setup()).await;
    let (chat, task) = (team.bridge.as_caller("chat"), team.task("t").await);
    let (edit, other) = (append(&task), append(&team.task("other").await));
    let yes = answering(&newest(&chat, "update_content", &edit, json!({})).await, "accept");
    let state: Vec<String> = serde_json::from_str(text(&yes["requestState"])).unwrap();
    let with_state = |state: Value| with(yes.clone(), json!({"requestState": state.to_string()}));
    let guessed = json!([format!("{}.{}", &state[0][..36], "0".repeat(32)), state[1]]);
    let demoted = team.bridge.setup.clone().set("callers.chat.writes", "propose").start().await;

    for (caller, arguments, more) in [
        (&chat, &edit, with_state(guessed)),
        (&chat, &edit, with_state(json!([state[0], "{}"]))),
        (&chat, &edit, with_state(json!("nonsense"))),
        (&chat, &other, yes.clone()),
        (&chat, &with(edit.clone(), json!({"dryRun": true})), yes.clone()),
        (&team.agent, &edit, yes.clone()),
        (&team.lead, &edit, yes.clone()),
        (&demoted.as_caller("chat"), &edit, yes.clone()),
    ] {
        assert_eq!(
            outcome(&newest(caller, "update_content", arguments, more).await)["code"],
            "forbidden"
        );
    }
    let as_arguments =
        newest(&chat, "update_content", &with(edit.clone(), yes.clone()), json!({})).await;
    assert_eq!(outcome(&as_arguments)["code"], "invalid_arguments");
    let unasked = json!({"inputResponses": yes["inputResponses"]});
    answering(&newest(&chat, "update_content", &edit, unasked.clone()).await, "accept");
    assert_proposed(&outcome(&newest(&team.agent, "update_content", &edit, unasked).await));
    let for_approver = with(batch([("update_content", edit.clone())]), json!({"propose": true}));
    assert_proposed(&outcome(&newest(&chat, "apply_changes", &for_approver, json!({})).await));
    assert_eq!(team.description(&task).await, "old");

    newest(&chat, "update_content", &edit, yes.clone()).await;
    assert_eq!(outcome(&newest(&chat, "update_content", &edit, yes).await)["code"], "conflict");
    assert_eq!(team.description(&task).await, "old!");
}

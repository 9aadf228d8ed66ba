//! With `writes = "confirm"`, a write is proposed, and the client asks its user about it.
//!
//! From revision 2026-07-28 on, the question is the call's result, and the client calls again with
//! the answer. Before that, it is a request of the bridge's, for whose answer the call waits.

use std::time::Duration;

use change_engine::{Answer, Question, command_of};
use rmcp::model::{InputRequests, InputRequiredResult, InputResponses, JsonObject};
use serde_json::{Value, json};
use tokio::{sync::mpsc, time::Instant};

use crate::{
    Approving, Caller, DEFAULT_WAIT_SECONDS, Decider, Problem, Progress, Result, Tool, Writes,
    Written, budget, packs,
    shapes::{BatchResult, StepResult},
};

/// The question's key among the `inputRequests`.
const KEY: &str = "approval";
const PLAN_BYTES: usize = 4000;
const LONGEST_WAIT: Duration = Duration::from_secs(600);
const POLL: Duration = Duration::from_millis(200);

/// Takes JSON-RPC messages for the client. A door closes it once no answer can come.
pub type Questions = mpsc::Sender<String>;

/// A call whose write a person can confirm.
pub struct Confirmable<'a> {
    caller: &'a Caller,
    tool: &'static Tool,
    arguments: JsonObject,
}

impl<'a> Confirmable<'a> {
    /// A write with `propose` is meant for an approver, so nobody is asked about it.
    pub fn of(caller: &'a Caller, tool: &str, arguments: &Value) -> Option<Self> {
        let tool = caller.tool(tool).ok().filter(|tool| caller.confirms(tool))?;
        let arguments = tool.read_arguments(arguments.clone()).ok()?;
        let is_set = |flag| arguments.get(flag).is_some_and(|value| value == true);
        (!is_set("propose") && !is_set("dryRun")).then_some(Self { caller, tool, arguments })
    }

    /// The result that asks about `proposed`. Its state holds all that the next call needs.
    pub async fn input_required(&self, proposed: &str) -> Option<InputRequiredResult> {
        let (ticket, request) = self.open(proposed).await.inspect_err(log_failure).ok()?;
        let requests: InputRequests = serde_json::from_value(json!({KEY: request})).ok()?;
        Some(InputRequiredResult::new(Some(requests), Some(json!([ticket, proposed]).to_string())))
    }

    /// Goes on from [`Self::input_required`]. A missing answer is a dismissal.
    pub async fn resume(
        &self,
        state: &str,
        responses: Option<InputResponses>,
        progress: Option<Progress>,
    ) -> Result<String> {
        let [ticket, proposed]: [String; 2] =
            serde_json::from_str(state).map_err(|_| not_asked())?;
        let question = self.caller.actor.question(&ticket).await?;
        if !question.is_about(&self.subject(&proposed)) {
            return Err(not_asked());
        }
        let answer = answer_in(responses.as_ref().and_then(|all| all.get(KEY)));
        self.conclude(&question, answer, proposed, progress).await
    }

    /// Asks by a request, and waits until it is answered or someone else decides.
    pub async fn ask(
        &self,
        proposed: String,
        questions: &Questions,
        progress: Option<Progress>,
    ) -> Result<String> {
        let Ok((ticket, mut request)) = self.open(&proposed).await.inspect_err(log_failure) else {
            return Ok(proposed);
        };
        (request["jsonrpc"], request["id"]) = (json!("2.0"), json!(ticket));
        questions.send(request.to_string()).await.ok();
        let mut open = OpenQuestion { questions, ticket: Some(&ticket) };
        let end = Instant::now() + LONGEST_WAIT;
        loop {
            let is_over = questions.is_closed() || Instant::now() > end;
            let Ok(question) = self.caller.actor.question(&ticket).await.inspect_err(log_failure)
            else {
                return Ok(proposed);
            };
            if let Some(answer) = question.answer() {
                open.ticket.take();
                return self.conclude(&question, answer, proposed, progress).await;
            }
            if is_over || question.status() != crate::Status::Proposed {
                return self.conclude(&question, Answer::Dismissed, proposed, progress).await;
            }
            tokio::time::sleep(POLL).await;
        }
    }

    /// Gives the question's ticket, and its request.
    async fn open(&self, proposed: &str) -> Result<(String, Value)> {
        let result: Value = serde_json::from_str(proposed).map_err(|_| Problem::fault())?;
        let change_id = result["changeId"].as_str().ok_or_else(Problem::fault)?;
        let plan = self.caller.plan_text(change_id, Some(PLAN_BYTES)).await?;
        let rest = match plan.is_whole {
            true => String::new(),
            false => format!("See the rest at {}\n", plan.review_url),
        };
        let message = format!(
            "Apply this change to the CMS?\n\n{}{rest}\nAccept applies it, and decline rejects it.",
            plan.text
        );
        let schema = json!({"type": "object", "properties": {}});
        let params = json!({"mode": "form", "message": message, "requestedSchema": schema});
        let ticket = self.caller.actor.open_question(change_id, &self.subject(proposed)).await?;
        Ok((ticket, json!({"method": "elicitation/create", "params": params})))
    }

    /// Binds a ticket to this call and its proposal, so that it answers for no other.
    fn subject(&self, proposed: &str) -> String {
        command_of(self.tool.name(), &self.arguments) + proposed
    }

    async fn conclude(
        &self,
        question: &Question,
        answer: Answer,
        proposed: String,
        progress: Option<Progress>,
    ) -> Result<String> {
        let (caller, change_id) = (self.caller, question.change_id());
        let named = |problem| Problem { change_id: Some(change_id.into()), ..problem };
        let most = caller.bridge.options.result_bytes;
        match answer {
            Answer::Yes => {
                let seconds = self.arguments.get("waitSeconds").and_then(Value::as_u64);
                let approving = Approving {
                    plan_hash: question.plan_hash().to_owned(),
                    without: Vec::new(),
                    decider: Decider::Person,
                    wait: Some(Duration::from_secs(seconds.unwrap_or(DEFAULT_WAIT_SECONDS))),
                    progress,
                };
                let written = caller.approve(change_id, approving).await;
                let written = written.map_err(|it| budget::short_problem(named(it), most))?;
                Ok(budget::short_write(self.usual_result(written)?, most, most))
            }
            Answer::No => {
                caller.reject(change_id, None, Decider::Person).await.map_err(named)?;
                Err(named(Problem::forbidden(
                    "The user declined this change, so it is rejected, and nothing was written. Do \
                     not send it again unless they ask for it.",
                )))
            }
            Answer::Dismissed if question.status() == crate::Status::Proposed => Ok(proposed),
            Answer::Dismissed => {
                let mut result: JsonObject =
                    serde_json::from_str(&proposed).map_err(|_| Problem::fault())?;
                result.insert("status".to_owned(), json!(question.status()));
                let next =
                    "It was decided elsewhere meanwhile. get_change shows what became of it.";
                result.entry("next").and_modify(|text| *text = next.into());
                Ok(Value::Object(result).to_string())
            }
        }
    }

    fn usual_result(&self, written: Written) -> Result<String> {
        match written {
            Written::Batch(BatchResult { mut results, .. }) if self.tool.is_step() => {
                match results.pop() {
                    Some(StepResult::Write(write)) => Ok(change_engine::to_json(&write)),
                    _ => Err(Problem::fault()),
                }
            }
            Written::Batch(batch) if self.tool.name() == "publish_pack" => Ok(
                change_engine::to_json(&packs::Publication::of(batch).ok_or_else(Problem::fault)?),
            ),
            written => Ok(change_engine::to_json(&written)),
        }
    }
}

/// Takes an unanswered question back from the client when the call ends, or is cancelled.
struct OpenQuestion<'a> {
    questions: &'a Questions,
    ticket: Option<&'a str>,
}

impl Drop for OpenQuestion<'_> {
    fn drop(&mut self) {
        let Some(ticket) = self.ticket else { return };
        let (method, params) = ("notifications/cancelled", json!({"requestId": ticket}));
        let notice = json!({"jsonrpc": "2.0", "method": method, "params": params});
        self.questions.try_send(notice.to_string()).ok();
    }
}

impl Caller {
    /// Whether a call of `tool` may lead to a question for the caller's user.
    pub fn confirms(&self, tool: &Tool) -> bool {
        self.writes() == Writes::Confirm && tool.takes("idempotencyKey")
    }

    /// Whether a client's message is a response, which [`Self::take_answer`] should be given.
    pub fn is_answer(&self, message: &Value) -> bool {
        self.writes() == Writes::Confirm
            && message["id"].is_string()
            && message.get("method").is_none()
            && message.get("result").or(message.get("error")).is_some()
    }

    /// Passes a response on to the call that waits for it, in whichever process that is.
    pub async fn take_answer(&self, response: &Value) -> Result<()> {
        let ticket = response["id"].as_str().unwrap_or_default();
        self.actor.put_answer(ticket, answer_in(response.get("result"))).await
    }
}

/// The proposal is made by then, so the call answers with it, and not with this error.
fn log_failure(problem: &Problem) {
    tracing::warn!(code = problem.code.as_str(), "the user could not be asked about a proposal");
}

fn answer_in(result: Option<&Value>) -> Answer {
    match result.and_then(|result| result["action"].as_str()) {
        Some("accept") => Answer::Yes,
        Some("decline") => Answer::No,
        _ => Answer::Dismissed,
    }
}

pub fn not_asked() -> Problem {
    Problem::forbidden(
        "The requestState is not one that the bridge gave for this call. Nothing was written.",
    )
}

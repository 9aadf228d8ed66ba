//! The routes that decide on proposals. They are no tools, so no model is offered them.

use std::{sync::Arc, time::Duration};

use actix_web::{
    HttpRequest, HttpResponse,
    web::{Data, Path, Payload},
};
use mcp_adapter::{Approving, DEFAULT_WAIT_SECONDS, Decider, Hold, Problem};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::json;
use utoipa::ToSchema;

use super::{
    State, body,
    failure::{Answer, Failure},
};
use crate::{
    client::{Client, Received},
    input,
};

const REVIEW_KEY: &str = "x-review-key";
const MOST_WAIT_SECONDS: u64 = 3600;

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Approval {
    /// That of the plan which you have looked at.
    plan_hash: String,
    /// The steps to leave out, counted from 0.
    without: Option<Vec<u32>>,
    /// How long a set write is waited for before the answer is pending. Default 20.
    #[schema(maximum = 3600)]
    wait_seconds: Option<u16>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Rejection {
    /// Why, for the proposal's author.
    #[schema(max_length = 2000)]
    comment: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct CallerNames {
    callers: Vec<String>,
}

/// Approve a proposal
///
/// It applies the plan that planHash stands for, once, with its author's present rights.
#[utoipa::path(
    post, path = "/changes/{changeId}/approve", operation_id = "approve_change", tag = "review",
    params(
        ("changeId" = String, Path, description = "The proposal."),
        ("X-Review-Key" = Option<String>, Header, nullable = false,
         description = "With no callers set: the key that serve shows when it starts."),
    ),
    request_body = Approval,
    responses((status = 200, description = "The change.", body = ref("#/components/schemas/Summary"))),
)]
pub async fn approve(
    client: Client,
    state: Data<State>,
    request: HttpRequest,
    change_id: Path<String>,
    payload: Payload,
) -> Answer {
    let (Approval { plan_hash, without, wait_seconds }, decider, _turn) =
        read(&client, &state, &request, payload).await?;
    let seconds = wait_seconds.map_or(DEFAULT_WAIT_SECONDS, u64::from);
    if seconds > MOST_WAIT_SECONDS {
        let detail = format!("waitSeconds is at most {MOST_WAIT_SECONDS}.");
        return Err(Problem::invalid_arguments(detail).into());
    }
    let (without, wait) = (without.unwrap_or_default(), Some(Duration::from_secs(seconds)));
    let approving = Approving { plan_hash, without, decider, wait, progress: None };
    client.caller().approve(&change_id, approving).await?;
    Ok(HttpResponse::Ok().json(client.caller().summary_of(&change_id).await?))
}

/// Reject a proposal
#[utoipa::path(
    post, path = "/changes/{changeId}/reject", operation_id = "reject_change", tag = "review",
    params(
        ("changeId" = String, Path, description = "The proposal."),
        ("X-Review-Key" = Option<String>, Header, nullable = false,
         description = "With no callers set: the key that serve shows when it starts."),
    ),
    request_body = Rejection,
    responses((status = 200, description = "The change.", body = ref("#/components/schemas/Summary"))),
)]
pub async fn reject(
    client: Client,
    state: Data<State>,
    request: HttpRequest,
    change_id: Path<String>,
    payload: Payload,
) -> Answer {
    let (Rejection { comment }, decider, _turn) = read(&client, &state, &request, payload).await?;
    Ok(HttpResponse::Ok().json(client.caller().reject(&change_id, comment, decider).await?))
}

/// List the callers whose changes you may see
#[utoipa::path(
    get, path = "/changes/callers", operation_id = "list_callers", tag = "review",
    responses((status = 200, description = "Those that have made a change.", body = CallerNames)),
)]
pub async fn callers(client: Client) -> Answer {
    client.caller().tool("list_changes")?;
    let _turn = client.turn(&Arc::default()).await?;
    Ok(HttpResponse::Ok().json(CallerNames { callers: client.caller().known_callers().await? }))
}

async fn read<T: DeserializeOwned>(
    client: &Client,
    state: &State,
    request: &HttpRequest,
    payload: Payload,
) -> Result<(T, Decider, Hold), Failure> {
    // The body is read before any refusal, since an unread body closes the connection.
    let Received { json, reservation } = body::read(client, state, request, payload).await?;
    let key = request.headers().get(REVIEW_KEY).and_then(|key| key.to_str().ok());
    let decider = state.clients.decider(key)?;
    // If the query were ignored, ?without=3 would apply that step.
    if !request.query_string().is_empty() {
        let detail = "This route takes no query string. Send the decision as JSON in the body.";
        return Err(Problem::invalid_arguments(detail).into());
    }
    let sent = Some(input::arguments(&json)?).filter(|sent| !sent.is_null()).unwrap_or(json!({}));
    if !sent.is_object() {
        return Err(Problem::invalid_arguments("Send the decision as one JSON object.").into());
    }
    let decision = serde_path_to_error::deserialize(sent).map_err(|error| {
        let reason = error.to_string();
        Problem::invalid_arguments(format!("The body cannot be read: {reason:.300}."))
    })?;
    Ok((decision, decider, client.turn(&Arc::new(reservation)).await?))
}

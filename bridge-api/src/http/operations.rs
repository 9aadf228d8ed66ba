//! What a monitor asks: whether the bridge is alive and ready, and what it has done.

use std::time::{Duration, Instant};

use actix_web::{HttpResponse, web::Data};
use mcp_adapter::{Caller, Code, Problem, Role};
use serde::Serialize;
use tokio::{sync::Mutex, time::timeout};
use utoipa::ToSchema;

use super::{
    State,
    failure::{Answer, Failure},
};
use crate::{client::Client, settings::LOCAL_CALLER, startup::App};

/// A probe gives up soon, so a CMS that hangs must be reported before that.
const CHECK_TIMEOUT: Duration = Duration::from_secs(3);

#[derive(Serialize, ToSchema)]
pub struct Health {
    /// Always `ok`.
    status: &'static str,
}

/// The last check, and when it ended. Probes need no token, so those that overlap share one.
#[derive(Default)]
pub struct Readiness(Mutex<Option<(Instant, Result<(), Problem>)>>);

/// Tell whether the bridge is alive
#[utoipa::path(
    get, path = "/health", operation_id = "check_health", tag = "bridge", security(()),
    responses((status = 200, description = "It is.", body = Health)),
)]
pub async fn health() -> HttpResponse {
    HttpResponse::Ok().json(Health { status: "ok" })
}

/// Tell whether the CMS and the journal can be used
#[utoipa::path(
    get, path = "/ready", operation_id = "check_readiness", tag = "bridge", security(()),
    responses((status = 200, description = "Both can.", body = Health)),
)]
pub async fn ready(state: Data<State>) -> Answer {
    let asked = Instant::now();
    let mut last = state.readiness.0.lock().await;
    let outcome = match &*last {
        Some((ended, outcome)) if *ended > asked => outcome.clone(),
        _ => {
            let outcome = check(&state.app).await;
            last.insert((Instant::now(), outcome)).1.clone()
        }
    };
    outcome.map_err(Failure::unavailable)?;
    Ok(health().await)
}

async fn check(app: &App) -> Result<(), Problem> {
    let journal =
        async { if app.settings.read_only { Ok(()) } else { app.bridge.check_journal().await } };
    tokio::try_join!(
        reported("CMS", Code::CmsUnavailable, check_cms(app)),
        reported("journal", Code::JournalUnavailable, journal),
    )?;
    Ok(())
}

/// One caller's bad key does not make the bridge useless to the others.
async fn check_cms(app: &App) -> Result<(), Problem> {
    let is_served = |caller: &Caller| !app.settings.has_callers() || caller.name() != LOCAL_CALLER;
    let mut outcome = Ok(());
    for caller in app.bridge.callers().filter(is_served).chain(app.bridge.groups()) {
        outcome = caller.about().await.map(drop);
        if outcome.as_ref().err().is_none_or(|problem| problem.code == Code::CmsUnavailable) {
            break;
        }
    }
    outcome
}

/// `/ready` needs no token, so a failure's reason, which can name inner addresses, is only logged.
async fn reported(
    part: &str,
    code: Code,
    check: impl Future<Output = Result<(), Problem>>,
) -> Result<(), Problem> {
    let reason = match timeout(CHECK_TIMEOUT, check).await {
        Ok(Ok(())) => return Ok(()),
        Ok(Err(problem)) => problem.detail,
        Err(_) => "It did not answer in time.".to_owned(),
    };
    tracing::warn!(part, reason, "not ready");
    Err(Problem::new(code, format!("The {part} cannot be used. `cms-bridge doctor` tells why.")))
}

pub async fn metrics(client: Client, state: Data<State>) -> Answer {
    let role = client.caller().role();
    if state.app.settings.has_callers() && role != Role::Admin {
        let detail = format!("/metrics needs the admin role, and yours is {role}.");
        return Err(Problem::forbidden(detail).into());
    }
    Ok(HttpResponse::Ok()
        .content_type("application/openmetrics-text; version=1.0.0; charset=utf-8")
        .body(state.app.metrics.to_text()))
}

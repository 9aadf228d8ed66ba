//! Posts the journal's events to the webhooks, signed by the Standard Webhooks scheme.
//!
//! An event stays in the journal until its hook has answered 2xx, so any process can deliver it.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, Result};
use aws_lc_rs::hmac;
use base64::{Engine, engine::general_purpose::STANDARD};
use mcp_adapter::{Bridge, Delivery};
use reqwest::{header::CONTENT_TYPE, redirect};
use secrecy::ExposeSecret;
use tokio::time::{sleep, timeout};
use url::Url;

use crate::{outbound, startup::App};

const TIME_LIMIT: Duration = Duration::from_secs(15);
/// How long an event is kept from other processes. After a crash it is sent again that much later.
const LEASE: Duration = Duration::from_secs(20);
/// How often the journal is asked for retries, and for the events of other processes.
const POLL: Duration = Duration::from_secs(1);
const WAIT_FOR_JOURNAL: Duration = Duration::from_secs(10);
const LONGEST_BACKOFF_SECONDS: u64 = 900;

struct Hook {
    name: String,
    /// Never logged: a chat service's webhook address is as good as a password.
    url: Url,
    key: hmac::Key,
    http: reqwest::Client,
}

/// Starts a task for each webhook, so that a slow one holds up nothing else.
pub fn start(app: &App) -> Result<()> {
    for (name, hook) in app.settings.webhooks.iter().filter(|_| !app.settings.read_only) {
        let (Some(url), Some(secret)) = (&hook.url, &hook.secret) else { continue };
        let http = outbound::client_for(url)
            .redirect(redirect::Policy::none())
            .timeout(TIME_LIMIT)
            .user_agent(concat!("cms-bridge/", env!("CARGO_PKG_VERSION")));
        let http = http.build().with_context(|| format!("webhooks.{name} cannot be set up"))?;
        let key = hmac::Key::new(hmac::HMAC_SHA256, secret.expose_secret());
        let hook = Hook { name: name.clone(), url: url.clone(), key, http };
        tokio::spawn(hook.deliver_all(Arc::clone(&app.bridge)));
    }
    Ok(())
}

impl Hook {
    async fn deliver_all(self, bridge: Arc<Bridge>) {
        loop {
            if let Err(problem) = self.deliver_next(&bridge).await {
                tracing::warn!(webhook = self.name, %problem, "the events could not be read");
                sleep(WAIT_FOR_JOURNAL).await;
            }
        }
    }

    async fn deliver_next(&self, bridge: &Bridge) -> mcp_adapter::Result<()> {
        let Some(event) = bridge.take_event(&self.name, LEASE).await? else {
            timeout(POLL, bridge.event_stored()).await.ok();
            return Ok(());
        };
        let Err(reason) = self.post(&event).await else {
            return bridge.settle_event(&event.id, None).await;
        };
        let (wait, attempt) = (backoff(event.attempts), event.attempts + 1);
        let retry_in_seconds = wait.as_secs();
        tracing::warn!(
            webhook = self.name,
            reason,
            attempt,
            retry_in_seconds,
            "an event was not taken"
        );
        bridge.settle_event(&event.id, Some(wait)).await?;
        // A hook that is down is not sent its whole backlog at once.
        sleep(POLL).await;
        Ok(())
    }

    /// Gives the reason for a failure in its own words, since reqwest's errors name the address.
    async fn post(&self, Delivery { id, body, .. }: &Delivery) -> Result<(), String> {
        let timestamp = jiff::Timestamp::now().as_second();
        let request = (self.http.post(self.url.clone()))
            .header(CONTENT_TYPE, "application/json")
            .header("webhook-id", id)
            .header("webhook-timestamp", timestamp)
            .header("webhook-signature", signature(&self.key, id, timestamp, body));
        match request.body(body.clone()).send().await {
            Ok(response) if response.status().is_success() => Ok(()),
            Ok(response) => Err(format!("it answered {}", response.status().as_u16())),
            Err(error) if error.is_timeout() => Err("it did not answer in time".to_owned()),
            Err(error) if error.is_connect() => Err("no connection could be made".to_owned()),
            Err(_) => Err("the connection broke".to_owned()),
        }
    }
}

fn signature(key: &hmac::Key, id: &str, timestamp: i64, body: &str) -> String {
    format!(
        "v1,{}",
        STANDARD.encode(hmac::sign(key, format!("{id}.{timestamp}.{body}").as_bytes()))
    )
}

/// It doubles from a second on, and has up to a quarter added, so that retries spread out.
fn backoff(earlier_attempts: u32) -> Duration {
    let seconds = 2_u64.saturating_pow(earlier_attempts).min(LONGEST_BACKOFF_SECONDS);
    let random = u64::from(uuid::Uuid::new_v4().as_bytes()[0]);
    Duration::from_millis(seconds * (1000 + random))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_test_vector_of_standard_webhooks_is_signed_alike() {
        let secret = STANDARD.decode("MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw").unwrap();
        let (key, id) =
            (hmac::Key::new(hmac::HMAC_SHA256, &secret), "msg_p5jXN8AQM9LWM0D4loKWxJek");
        assert_eq!(
            signature(&key, id, 1614265330, r#"{"test": 2432232314}"#),
            "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="
        );
    }

    #[test]
    fn the_wait_doubles_up_to_its_limit() {
        for (attempts, least) in [(0, 1), (1, 2), (5, 32), (10, 900), (u32::MAX, 900)] {
            let least = Duration::from_secs(least);
            assert!((least..least.mul_f32(1.26)).contains(&backoff(attempts)), "{attempts}");
        }
    }
}

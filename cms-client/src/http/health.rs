//! A circuit breaker. A failed or stalled request only raises a suspicion, and a probe decides,
//! so that one slow query does not shut everyone out.

use std::{
    sync::{
        Arc, Weak,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use http::Method;

use super::{Product, is_gateway_failure, pool::Pool, without_body};

const PAUSE_BETWEEN_PROBES: Duration = Duration::from_millis(250);

pub struct Health {
    product: &'static Product,
    pool: Arc<Pool>,
    probe_timeout: Duration,
    is_down: AtomicBool,
    is_probing: AtomicBool,
}

impl Health {
    pub fn new(product: &'static Product, pool: Arc<Pool>, probe_timeout: Duration) -> Self {
        let (is_down, is_probing) = (false.into(), false.into());
        Self { product, pool, probe_timeout, is_down, is_probing }
    }

    pub fn is_down(&self) -> bool {
        self.is_down.load(Relaxed)
    }

    /// Probes in the background until the CMS answers. It counts as down while probes fail.
    pub fn suspect(self: &Arc<Self>) {
        if !self.is_probing.swap(true, Relaxed) {
            tokio::spawn(Probing(Arc::downgrade(self)).run());
        }
    }

    async fn answers(&self) -> bool {
        let probe = without_body(self.pool.requests.to(Method::GET, self.product.probe));
        let reply = tokio::time::timeout(self.probe_timeout, self.pool.send(probe)).await;
        matches!(reply, Ok(Ok(reply)) if !is_gateway_failure(reply.status))
    }
}

/// The circuit is open only while this lives, so a runtime that ends cannot leave it open.
struct Probing(Weak<Health>);

impl Probing {
    async fn run(self) {
        while let Some(health) = self.0.upgrade() {
            if health.answers().await {
                return;
            }
            if !health.is_down.swap(true, Relaxed) {
                tracing::warn!(
                    "{} does not answer; calls fail at once until it does",
                    health.product.name
                );
            }
            drop(health);
            tokio::time::sleep(PAUSE_BETWEEN_PROBES).await;
        }
    }
}

impl Drop for Probing {
    fn drop(&mut self) {
        if let Some(health) = self.0.upgrade() {
            health.is_down.store(false, Relaxed);
            health.is_probing.store(false, Relaxed);
        }
    }
}

//! What the bridge counts and times, for Prometheus.

use std::time::Duration;

use mcp_adapter::Code;
use prometheus_client::{
    encoding::{EncodeLabelSet, text},
    metrics::{
        counter::Counter,
        family::Family,
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};

#[derive(Clone, Debug, Hash, PartialEq, Eq, EncodeLabelSet)]
struct ByTool {
    tool: &'static str,
}

#[derive(Clone, Debug, Hash, PartialEq, Eq, EncodeLabelSet)]
struct ByOutcome {
    tool: &'static str,
    outcome: &'static str,
}

#[derive(Clone, Debug, Hash, PartialEq, Eq, EncodeLabelSet)]
struct ByStatus {
    status: u16,
}

#[derive(Debug)]
pub struct Metrics {
    registry: Registry,
    calls: Family<ByOutcome, Counter>,
    call_seconds: Family<ByTool, Histogram, fn() -> Histogram>,
    cms_seconds: Histogram,
    responses: Family<ByStatus, Counter>,
}

/// A histogram with buckets from a millisecond to half a minute.
fn durations() -> Histogram {
    Histogram::new(exponential_buckets(0.001, 2.0, 16))
}

impl Metrics {
    pub fn new() -> Self {
        let calls = Family::default();
        let call_seconds = Family::new_with_constructor(durations as fn() -> Histogram);
        let cms_seconds = durations();
        let responses = Family::default();

        let mut registry = Registry::with_prefix("cms_bridge");
        registry.register("calls", "Tool calls", calls.clone());
        registry.register("call_duration_seconds", "Time of a tool call", call_seconds.clone());
        let about = "Time of a request to the CMS";
        registry.register("cms_request_duration_seconds", about, cms_seconds.clone());
        registry.register("http_responses", "HTTP responses", responses.clone());
        Self { registry, calls, call_seconds, cms_seconds, responses }
    }

    pub fn record_call(&self, tool: &'static str, error: Option<Code>, took: Duration) {
        let outcome = error.map_or("ok", Code::as_str);
        self.calls.get_or_create(&ByOutcome { tool, outcome }).inc();
        self.call_seconds.get_or_create(&ByTool { tool }).observe(took.as_secs_f64());
    }

    pub fn record_cms_request(&self, took: Duration) {
        self.cms_seconds.observe(took.as_secs_f64());
    }

    pub fn record_response(&self, status: u16) {
        self.responses.get_or_create(&ByStatus { status }).inc();
    }

    pub fn to_text(&self) -> String {
        let mut text = String::new();
        text::encode(&mut text, &self.registry).expect("a write to memory cannot fail");
        text
    }
}

//! A problem as an HTTP response.

use std::fmt;

use actix_web::{
    HttpResponse, ResponseError,
    http::{
        StatusCode,
        header::{self, HeaderName},
    },
};
use mcp_adapter::{Code, Problem};

use crate::client::OverLimit;

pub type Answer = Result<HttpResponse, Failure>;

#[derive(Debug)]
pub struct Failure {
    problem: Box<Problem>,
    header: Option<(HeaderName, String)>,
}

impl Failure {
    pub fn with_header(self, name: HeaderName, value: String) -> Self {
        Self { header: Some((name, value)), ..self }
    }

    /// The status that tells a load balancer to try another replica.
    pub fn unavailable(problem: Problem) -> Self {
        Self::from(Problem { status: 503, ..problem }).with_header(header::RETRY_AFTER, "1".into())
    }
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        let wait = (problem.code == Code::RateLimited).then(|| (header::RETRY_AFTER, "1".into()));
        Self { problem: Box::new(problem), header: wait }
    }
}

impl From<cms_client::Error> for Failure {
    fn from(error: cms_client::Error) -> Self {
        Problem::from(error).into()
    }
}

impl From<OverLimit> for Failure {
    fn from(refusal: OverLimit) -> Self {
        let seconds = refusal.retry_after.as_secs_f64().ceil().max(1.0);
        Self::from(Problem::from(refusal)).with_header(header::RETRY_AFTER, seconds.to_string())
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.problem.fmt(formatter)
    }
}

impl ResponseError for Failure {
    fn status_code(&self) -> StatusCode {
        StatusCode::from_u16(self.problem.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR)
    }

    fn error_response(&self) -> HttpResponse {
        let mut response = HttpResponse::build(self.status_code());
        if let Some(header) = self.header.clone() {
            response.insert_header(header);
        }
        response.content_type("application/problem+json").body(self.problem.to_json())
    }
}

//! Why no answer came.

use http::StatusCode;

use super::Product;
use crate::{Error, page_too_large};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Down,
    Busy,
    NoConnection,
    TimedOut,
    Dropped,
    ReplyTooLarge,
    /// A proxy answered in the CMS's place, with this status.
    Gateway(u16),
}

impl Fault {
    /// Logs the cause, which users are not shown.
    pub fn caused_by(self, error: &dyn std::error::Error) -> Self {
        tracing::debug!(?error, "a request to the CMS failed");
        self
    }

    /// The error for a read, or for a write that was not sent.
    pub fn unavailable(self, product: &Product) -> Error {
        let Product { name, section, .. } = product;
        Error::unavailable(match self {
            Self::Down | Self::NoConnection => format!(
                "{name} cannot be reached. Try again in a moment. If it is running, check \
                 {section}.url, any proxy in HTTPS_PROXY or HTTP_PROXY and, for HTTPS with a \
                 private CA, {section}.ca_file."
            ),
            Self::Busy => format!(
                "Every connection to {name} is busy. Try again in a moment, or raise \
                 limits.cms_connections."
            ),
            Self::TimedOut => format!(
                "{name} did not answer in time. Try again, ask for less, or raise \
                 limits.cms_timeout_seconds."
            ),
            Self::ReplyTooLarge => return page_too_large(),
            Self::Dropped => format!("The connection to {name} broke off. Try again in a moment."),
            Self::Gateway(status) => {
                format!("{name} is not taking requests (HTTP {status}). Try again in a moment.")
            }
        })
    }

    /// The error for a write.
    pub fn of_write(self, product: &Product) -> Error {
        match self {
            Self::Down | Self::Busy | Self::NoConnection => self.unavailable(product),
            _ => product.outcome_unknown(),
        }
    }
}

impl Product {
    pub fn outcome_unknown(&self) -> Error {
        Error::outcome_unknown(format!(
            "The write was sent, but {}'s answer did not arrive. Read the item to see whether it \
             was applied before you try again.",
            self.name
        ))
    }
}

pub fn is_gateway_failure(status: StatusCode) -> bool {
    matches!(status.as_u16(), 502..=504)
}

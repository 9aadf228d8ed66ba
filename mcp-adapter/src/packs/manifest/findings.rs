//! What is wrong with a pack, and where.

use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;

/// More than these would bury a model's context.
const MOST_IN_SUMMARY: usize = 20;

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Place {
    /// The way to the value, such as spec.agents[0].name; or a file's name.
    pub place: String,
    /// In the manifest, counted from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u64>,
}

impl Place {
    pub fn file(name: impl fmt::Display) -> Self {
        Self { place: name.to_string(), line: None }
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[schemars(rename = "ManifestFinding")]
pub struct Finding {
    #[serde(flatten)]
    pub at: Place,
    pub message: String,
}

impl fmt::Display for Finding {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = self.at.line.map(|line| format!(" (line {line})")).unwrap_or_default();
        write!(formatter, "{}{line}: {}", self.at.place, self.message)
    }
}

#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Findings {
    pub errors: Vec<Finding>,
    /// What may be a mistake, but does not stop publishing.
    pub warnings: Vec<Finding>,
}

impl Findings {
    pub fn error(&mut self, at: Place, message: impl Into<String>) {
        self.errors.push(Finding { at, message: message.into() });
    }

    pub fn warn(&mut self, at: Place, message: impl Into<String>) {
        self.warnings.push(Finding { at, message: message.into() });
    }

    /// The errors as one text, if there are any.
    pub fn summary(&self) -> Option<String> {
        let mut lines: Vec<_> =
            self.errors.iter().take(MOST_IN_SUMMARY).map(Finding::to_string).collect();
        if self.errors.len() > MOST_IN_SUMMARY {
            lines.push(format!("validate_manifest lists all {} errors.", self.errors.len()));
        }
        (!lines.is_empty()).then(|| lines.join(" "))
    }
}

//! What a write tool hands to the engine, and what it gets back.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    journal::Status,
    plan::Batch,
    set::Set,
    shapes::{BatchResult, Summary},
};

pub enum Work {
    Batch(Batch),
    Set(Set),
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
#[expect(clippy::large_enum_variant, reason = "a call has one, and only until it is serialised")]
pub enum Written {
    Batch(BatchResult),
    Set(Summary),
}

impl Written {
    pub fn is_proposed(&self) -> bool {
        match self {
            Self::Batch(batch) => batch.review.status == Some(Status::Proposed),
            Self::Set(summary) => summary.status == Status::Proposed,
        }
    }
}

/// With results, or where it ran as a set write, with counts.
#[derive(JsonSchema)]
#[expect(dead_code, reason = "clients take only a plain object as the schema of a result")]
struct UndoResult {
    #[serde(flatten)]
    summary: Option<Summary>,
    #[serde(flatten)]
    batch: Option<BatchResult>,
}

impl JsonSchema for Written {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        UndoResult::schema_name()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        UndoResult::json_schema(generator)
    }
}

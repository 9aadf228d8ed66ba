//! The ways back: undo, rollback after a failure, and recovery after a crash.

pub mod footprint;
pub mod recovery;
pub mod reversal;
pub mod rollback;
pub mod undo;

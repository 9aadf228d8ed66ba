//! What a planner works with: a view of the CMS, its checks, and the plans that tools share.

pub mod access;
pub mod checks;
pub mod identities;
pub mod overlay;
pub mod plans;
pub mod publishing;
pub mod view;

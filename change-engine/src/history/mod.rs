//! The journal as a caller may see it: their own changes, or everyone's for an admin or an approver,
//! and only within their present roots and rights.

mod criteria;
mod effects;
mod list;
mod report;
mod sight;
mod steps;
mod summary;
mod versions;

pub use self::{
    criteria::ChangeCriteria,
    effects::StepEffect,
    list::{ChangePage, ChangeQuery},
    report::{ChangeReport, ReportQuery, StepReport},
};
pub(crate) use self::{
    criteria::{filter_for, find_change, no_change},
    sight::{check_sees_all, steps_in_sight},
    steps::{representative_steps, why_not_undoable},
    summary::{edit_of, summary_of},
};

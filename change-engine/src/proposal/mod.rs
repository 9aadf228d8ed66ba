//! A proposal is a stored plan that waits for a person. It holds no lock, and nothing of it reaches
//! the CMS until it is approved.

mod approval;
mod decision;
mod dependence;
mod question;
mod storing;

pub use self::{
    approval::Approval,
    decision::Decider,
    question::{Answer, Question},
};

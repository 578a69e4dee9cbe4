//! What a kind makes of one CloudTrail event.

use crate::reason::{CALL_FAILED, RESOURCE_HIDDEN};
use crate::{Call, Reason};

/// The facts in an event, and the resource that they are about.
#[derive(Debug, PartialEq)]
pub enum Reading<F> {
    /// Facts about a resource. With none, the resource is still looked at.
    About(String, Vec<F>),
    /// A failure that names no resource. It is no finding, and shows in [`crate::Context::unnamed`].
    Anywhere(Vec<F>),
    /// Nothing for us, and why.
    Skip(Reason, String),
    /// It matters, but the event hides which resource it concerns.
    Unnamed(Reason, String),
}

impl<F> Reading<F> {
    /// A failed call that left nothing to repair.
    pub fn failed(call: &Call) -> Self {
        let code = call.error().unwrap_or_default();
        let summary = format!(
            "{} failed with {code}, which leaves nothing to repair.",
            call.name
        );
        Self::Skip(CALL_FAILED, summary)
    }

    /// Facts about `name`, or a request for attention if the event hides it.
    pub fn about(call: &Call, name: Option<&str>, facts: Vec<F>) -> Self {
        match name.filter(|name| !name.is_empty()) {
            Some(name) => Self::About(name.into(), facts),
            None => Self::Unnamed(
                RESOURCE_HIDDEN,
                format!(
                    "The {} event does not say which resource it concerns.",
                    call.name
                ),
            ),
        }
    }
}

//! An update that AWS refused, and that its tool may have saved as done.

use crate::{Context, Finding, Note, Reading, Reason};

/// The failed call, in the terms that every kind tells it in.
pub struct FailedUpdate<'a, F> {
    pub note: &'a Note<F>,
    /// Such as "An update failed with Throttling".
    pub what: String,
}

impl<F> FailedUpdate<'_, F> {
    /// Whether `success` came afterwards. Within one second that is so only for the same caller,
    /// after a failure that SDKs and tools retry by themselves.
    pub fn is_followed_by(&self, success: &Note<F>, is_retried: bool) -> bool {
        let failure = self.note;
        let is_retry = is_retried && success.caller == failure.caller;
        success.time > failure.time || success.time == failure.time && is_retry
    }

    pub fn summary(&self) -> String {
        format!(
            "{} at {:.0}, and none has succeeded since. The deployment tool may have saved it as done.",
            self.what, self.note.time
        )
    }

    /// A wait while its tool may still retry, and then a hold that a person can dismiss.
    pub fn finding<S: Clone>(
        &self,
        context: &Context<'_, F, S>,
        about: &Finding<S>,
        reason: Reason,
        advice: &str,
    ) -> Finding<S> {
        let finding = about.clone().about(&self.note.event).caused(None);
        let since = self.note.arrived;
        if let Some(until) = context.settling(since) {
            return finding.settling(
                since,
                until,
                "An update failed. Its tool gets time to retry.",
            );
        }
        let text = format!("{advice} Or dismiss this:");
        let next = context.suggest_repair(&text, context.name, Some(reason));
        finding.attention(reason, self.summary()).then(next)
    }
}

impl<F> Reading<F> {
    /// A failed update whose event does not name its resource, such as "the policy".
    pub fn lost_somewhere(reason: Reason, code: &str, resource: &str) -> Self {
        let summary = format!("An update failed with {code}. The event does not name {resource}.");
        Self::Unnamed(reason, summary)
    }
}

//! What a deployment holds of one part, judged by the two looks around it and the calls between them.

use aftercare_rules::{Ending, Family};

use super::compare::Comparison;
use super::difference::Edit;
use super::frame::Frame;
use super::runs::Call;
use crate::fact::Fact;
use crate::parts::{ABSENT, AUTHORIZATION, Class, INTEGRATION, Part};

impl<'a> Comparison<'_, 'a> {
    /// The aspect's value in the deployment, if known, and how it changed before the next look.
    pub(super) fn when_deployed(
        &self,
        frame: &Frame<'_>,
        part: &Part,
        aspect: usize,
        listed: Option<Option<&(String, bool)>>,
    ) -> (Option<u32>, Option<Edit<'a>>) {
        let value = |look| self.looks.at(part, look)[aspect];
        let (before, after) = (frame.before.map(value), value(frame.after));
        if frame.before == Some(frame.after) {
            return (Some(after), None);
        }
        let mut edit = self.first_edit(frame, part, aspect);
        let calls = self.calls_around(frame, part, aspect);
        let is_later = !edit.calls.is_empty() || edit.is_own_write;
        let is_earlier = calls.len() > edit.calls.len()
            || !edit.is_own_write && self.wrote(part, frame.before, frame.after);
        let was_added = before == Some(ABSENT) && matches!(listed, Some(Some(_)));
        let is_doubted = match before {
            Some(before) => before != after && !was_added,
            None => frame.served.lacks_unseen || frame.is_forgotten,
        };
        // What a run did as it died is not taken to be deployed, if it may have come too late.
        let is_dead_tie = |call: &&Call<'_>| {
            let (created, ending) = (frame.served.created, &self.runs.of_call(call).ending);
            (created..frame.first_later()).contains(&call.second)
                && matches!(ending, Ending::Died(by, _) if created.may_precede(*by))
        };
        if before != Some(after) && calls.iter().any(|call| is_dead_tie(&call)) {
            edit.calls.extend(calls.iter().filter(is_dead_tie));
            edit.is_doubtful = !is_later;
            return (None, Some(edit));
        }
        let is_tie = |call: &Call<'_>| call.second.ties_with(frame.served.created);
        let may_be_raced = |source| value(source) != after || calls.iter().any(is_tie);
        if frame.raced.is_some_and(may_be_raced) || frame.lost_its_look && !calls.is_empty() {
            return (None, Some(Edit { calls, ..edit }));
        }
        // A summary shows that a route is there, and nothing of its integration.
        let may_differ = is_doubted || was_added && aspect != AUTHORIZATION;
        // With no look before, an import is taken for the deployment's own, unless there are two.
        let imports = calls.iter().filter(|it| it.change.call() == "PutRestApi");
        let was_applied_again = imports.count() > 1;
        let is_doubt = |call: &Call<'_>| {
            before.is_none()
                && frame.may_hide_a_withdrawal(part)
                && (was_applied_again || frame.served.was_outdone && !call.change.is_broad())
                || may_differ && self.may_be_too_late(frame, part, call)
        };
        // No summary shows on which side of the deployment such a tie fell.
        let may_have_a_tie =
            part.class() != Class::Route && frame.served.own.is_none() && calls.iter().any(is_tie);
        match (is_earlier, is_later) {
            (false, true) if before == Some(after) => {
                let is_aimed_tie = |call: &Call<'_>| is_tie(call) && !call.change.is_broad();
                match may_have_a_tie && calls.len() > 1 && calls.iter().any(is_aimed_tie) {
                    true => (None, Some(edit)),
                    false => (before, None),
                }
            }
            (false, true) => {
                let is_back = before == Some(self.looks.now(part)[aspect]);
                edit.from = before;
                (before.filter(|_| !(may_have_a_tie && is_back)), Some(edit))
            }
            // A later call lifts no doubt about one of the deployment's own second.
            (true, true) => {
                let is_tie =
                    |call: &&Call<'_>| frame.may_lack(call) && call.second < frame.first_later();
                edit.calls
                    .extend(calls.iter().filter(is_tie).filter(|it| is_doubt(it)));
                (None, Some(edit))
            }
            (_, false) if is_doubted && (!is_earlier || frame.is_forgotten) => (None, Some(edit)),
            (_, false) if self.only_the_export_differs(frame, part, aspect) => {
                let doubt = Edit {
                    calls: self.answering_for_a_backend(frame, part, calls),
                    is_doubtful: true,
                    ..edit
                };
                (None, Some(doubt))
            }
            (_, false) => {
                let mut ties = calls;
                let is_lacked = || aspect == INTEGRATION && self.export_lacks(frame, part);
                ties.retain(|call| frame.may_lack(call) && (is_doubt(call) || is_lacked()));
                let tie = (!ties.is_empty()).then_some(Edit {
                    calls: ties,
                    is_doubtful: true,
                    ..edit
                });
                (tie.is_none().then_some(after), tie)
            }
        }
    }

    /// Whether a backend was changed between the deployment and our first look.
    fn only_the_export_differs(&self, frame: &Frame<'_>, part: &Part, aspect: usize) -> bool {
        aspect == INTEGRATION
            && frame.before.is_none()
            && self.looks.at(part, frame.after)[aspect] == self.looks.now(part)[aspect]
            && self.export_lacks(frame, part)
    }

    /// The last overwrite, which states every backend, unless it may bring back a withdrawn one.
    /// Otherwise those of the calls `around` the deployment that share its second.
    fn answering_for_a_backend(
        &self,
        frame: &Frame<'_>,
        part: &Part,
        mut around: Vec<Call<'a>>,
    ) -> Vec<Call<'a>> {
        let since = |call: &Call<'_>| frame.may_lack(call);
        let now = self.looks.all.len().saturating_sub(1);
        let calls = self.calls(part, INTEGRATION, None, now).into_iter();
        let overwrites = calls.filter(|call| since(call) && call.change.overwrites());
        let last = overwrites.max_by_key(|call| call.second);
        around.retain(since);
        last.filter(|_| !frame.served.was_returned_to)
            .map_or(around, |last| vec![last])
    }

    fn export_lacks(&self, frame: &Frame<'_>, part: &Part) -> bool {
        frame.served.export.is_some_and(|export| {
            let mut unlike = export.unlike(&self.definition.backends);
            unlike.any(|(route, _)| route == part)
        })
    }

    /// A program deploys what it has just changed. Another caller's change may have come just too
    /// late, and so may an edit in the console, or one of a run that went on changing. After a
    /// rollback the guess is not good enough, unless a summary or an export can correct it.
    fn may_be_too_late(&self, frame: &Frame<'_>, part: &Part, call: &Call<'_>) -> bool {
        let (second, caller) = (frame.served.created, self.runs.of_call(call).caller);
        let mut deployments = self.notes.iter().filter(|note| {
            matches!(note.fact, Fact::Deployed { .. }) && note.second().is_at_or_just_after(second)
        });
        frame.before.is_some()
            && (frame.may_hide_a_withdrawal(part)
                || caller.family == Family::Console
                || self.runs.of_call(call).changes_since(frame.first_later())
                || deployments.any(|note| note.caller != *caller))
    }

    /// What happened between the deployment and the first look after it.
    pub(super) fn first_edit(&self, frame: &Frame<'_>, part: &Part, aspect: usize) -> Edit<'a> {
        let created = frame.served.created;
        let first_later = frame.first_later();
        let mut calls = self.calls_around(frame, part, aspect);
        calls.retain(|call| call.second >= first_later && frame.may_lack(call));
        // A summary does not show the policy, so our write in its second counts as later.
        let is_later = self
            .policy_write
            .is_some_and(|write| write.second >= created);
        Edit {
            aspect,
            after: created,
            seen: self.looks.all.get(frame.after).map_or(created, |l| l.began),
            calls,
            is_own_write: is_later && self.wrote(part, frame.before, frame.after),
            is_forgotten: frame.is_forgotten,
            is_doubtful: false,
            from: None,
        }
    }

    /// The calls between the two looks around the deployment.
    fn calls_around(&self, frame: &Frame<'_>, part: &Part, aspect: usize) -> Vec<Call<'a>> {
        let mut calls = self.calls(part, aspect, frame.before, frame.after);
        let value = |look| self.looks.at(part, look)[aspect];
        let shows_later = |call: &Call<'_>| frame.shows_later.is_some_and(|at| call.second >= at);
        let is_same = |look| value(look) == value(frame.after);
        match frame.before {
            Some(before) if !is_same(before) => {}
            // The next look finds this aspect the same, so a call aimed at it had already shown.
            // An import answers for whatever did change by then.
            None if is_same(frame.after + 1) => {
                calls.retain(|call| !(shows_later(call) && call.change.is_broad()))
            }
            _ => calls.retain(|call| !shows_later(call)),
        }
        calls
    }
}

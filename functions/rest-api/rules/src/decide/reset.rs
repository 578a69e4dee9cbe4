//! Which parts must pass the test when a tool has put a stage back on the deployment in its state.

use aftercare_rules::Second;

use super::compare::Comparison;
use super::difference::{Difference, Edit};
use super::removal::is_clean;
use super::runs::Call;
use crate::parts::{ABSENT, AUTHORIZATION, Class};

impl<'a> Comparison<'_, 'a> {
    /// Corrects the `differences` from the deployment that the stage had, which was made at
    /// `deployed`, by what it `lacks` since the reset.
    pub(super) fn after_a_reset(
        &self,
        differences: &mut Vec<Difference<'a>>,
        lacks: &[Difference<'a>],
        deployed: Second,
    ) {
        let is_loss = |it: &Difference<'_>| it.is_removal && it.part.class().is_missed();
        // A deployment would not change what the stage no longer lacks. A loss still counts.
        differences.retain(|it| is_loss(it) || lacks.iter().any(|lack| lack.part == it.part));
        // That deployment vouches only for the removals until then.
        let lost = lacks.iter().filter(|lack| is_loss(lack));
        let lost = lost.filter(|lack| differences.iter().all(|it| it.part != lack.part));
        let lost = Vec::from_iter(lost.filter_map(|lack| self.lost_anew(lack, deployed)));
        differences.extend(lost);
    }

    /// The loss, if the part has come back since `deployed`, or may have between two looks.
    fn lost_anew(&self, lack: &Difference<'a>, deployed: Second) -> Option<Difference<'a>> {
        let is_return = |edit: &Edit<'_>| {
            (edit.aspect, edit.from) == (AUTHORIZATION, Some(ABSENT)) && edit.seen > deployed
        };
        if lack.edits.iter().any(is_return) {
            return Some(lack.clone());
        }
        if lack.part.class() != Class::Route {
            return None;
        }
        let mut overwrites = self.runs.calls_on(&lack.target(AUTHORIZATION));
        overwrites.retain(|call| call.change.overwrites() && call.second.follows(deployed));
        let role = |call: &Call<'_>| self.runs.of_call(call).caller.role();
        // One import may have brought it back, and the next lost it.
        let edit = |last: &Call<'a>| {
            let before = self.looks.all[self.looks.last_before(last.second)?];
            let mut calls = overwrites.clone();
            calls.retain(|call| (before.first_unheard()..=last.second).contains(&call.second));
            let is_doubtful =
                !is_clean(last.change) || calls.iter().any(|it| role(it) != role(last));
            (calls.len() > 1 && is_doubtful).then_some(Edit {
                aspect: AUTHORIZATION,
                after: before.began,
                seen: last.second,
                calls,
                is_own_write: false,
                is_forgotten: false,
                is_doubtful: false,
                from: None,
            })
        };
        let edit = overwrites
            .iter()
            .filter_map(edit)
            .max_by_key(|it| it.seen)?;
        Some(Difference {
            aspects: vec![AUTHORIZATION],
            edits: vec![edit],
            ..lack.clone()
        })
    }
}

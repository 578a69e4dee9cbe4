//! The rules for entries that a bucket has lost.

use std::collections::BTreeSet;

use aftercare_rules::bucket::Element;
use aftercare_rules::text::{listed, quoted};
use aftercare_rules::{Caller, Family, Next, Note, Reason, Second, Severity};

use super::follow::is_alike;
use super::{Finding, Rules};
use crate::configuration::Configuration;
use crate::event::Fact;
use crate::model::{Dropped, Entry, Left, NOT_RESENT, Purpose, Step};
use crate::reason::{
    MERGE_REFUSED, NOTIFICATION_REPLACED, NOTIFICATION_WIPED, ON_PURPOSE, RESTORE_LIMIT,
    ROLLED_BACK, STALE_COPY,
};

const CURE: &str =
    "A bucket has one configuration, so give all its entries to one owner, or use EventBridge.";

/// An entry's key, the entry, and how it was lost.
type Loss<'m> = (&'m String, &'m Entry, &'m Dropped);

/// Pulumi runs Terraform's provider, and some of its versions look like it.
fn program(family: Family) -> Family {
    if family == Family::Pulumi {
        Family::Terraform
    } else {
        family
    }
}

impl Entry {
    pub(super) fn was_dropped_by_a_tool(&self, left: Left) -> bool {
        self.dropped.as_ref().is_some_and(|it| {
            it.left == left && !it.by.is_empty() && it.by.iter().all(|by| by.family.is_tool())
        })
    }
}

impl Rules<'_> {
    /// What others took. Failing that, what a tool may have taken from another of its own resources.
    pub(super) fn losses(&self) -> Vec<Loss<'_>> {
        let all = self.memory.entries.iter();
        let all = all.filter_map(|(key, entry)| Some((key, entry, entry.dropped.as_ref()?)));
        let (mut own, taken): (Vec<_>, Vec<_>) = all.partition(|loss| loss.1.was_given_up());
        own.retain(|loss| self.may_have_a_twin(loss.1));
        if taken.is_empty() { own } else { taken }
    }

    /// Whether only a tool that cannot have declared the entry has put anything since we saw it.
    /// One state is applied under many roles, so another role is no proof.
    pub(super) fn is_accident(&self, (_, entry, dropped): &Loss<'_>) -> bool {
        let is_stranger = |family: Family| {
            family.is_tool()
                && entry
                    .carriers
                    .iter()
                    .all(|it| program(*it) != program(family))
        };
        // A put from before our own says nothing of who emptied the bucket after that.
        let written = self.memory.written.as_ref().map(|(_, at)| Second::of(*at));
        let follows_our_write =
            |put: &Note<Fact>| written.is_none_or(|written| put.second().follows(written));
        // What a person had us put may have taken it out before that.
        let was_ours = self.memory.written.as_ref().is_some_and(|(step, at)| {
            matches!(step.purpose, Purpose::Undo | Purpose::Deliver)
                && Some(*at) >= dropped.window.after
        });
        self.is_emptied(entry)
            && !was_ours
            // What was made by hand is often imported, which makes no put.
            && entry.owners.iter().any(|it| it.family != Family::Console)
            && matches!(self.puts_in(dropped.window)[..], [put] if follows_our_write(put))
            && (self.puts_since(dropped.window.after).iter())
                .all(|put| is_stranger(put.caller.family))
    }

    pub(super) fn dropped(&mut self) -> Finding {
        let context = self.context;
        if self.overrides(ON_PURPOSE) {
            self.memory.entries.retain(|_, it| it.dropped.is_none());
        }
        let losses = self.losses();
        let Some((_, _, first)) = losses.iter().min_by_key(|loss| loss.2.start.time) else {
            return self
                .finding
                .healthy("It has lost no notification that we know of.");
        };
        let destinations =
            BTreeSet::from_iter(losses.iter().map(|loss| quoted(&loss.1.destination)));
        let named = listed(destinations, ", ");
        let summary = format!(
            "Its notifications to {named} were removed {}.",
            first.start.as_start()
        );
        let noticed = losses.iter().map(|loss| loss.2.window.by).max();
        let keys = String::from_iter(losses.iter().map(|loss| loss.0.as_str()));
        let finding = self
            .finding
            .clone()
            .about(keys)
            .caused(losses.iter().filter_map(|it| it.2.window.after).max());
        // A check or a preview records nothing, so a wait with no event behind it would not end.
        let is_unheard = losses
            .iter()
            .any(|loss| !loss.2.lasted && !loss.2.start.exact);
        let since = self
            .arrived
            .max(noticed.filter(|_| is_unheard && context.is_unattended()));
        if let Some((since, until)) =
            since.and_then(|since| Some((since, context.settling(since)?)))
        {
            return finding.settling(since, until, summary);
        }
        let finding = self.restore(finding, &losses, &summary);
        let entries = self.memory.entries.values_mut();
        entries
            .filter_map(|it| it.dropped.as_mut())
            .for_each(|it| it.lasted = true);
        finding
    }

    /// What the loss is called, how grave it is, and a sentence on it.
    fn cause(&self, losses: &[Loss<'_>]) -> (Reason, Severity, &'static str) {
        let all = |is_so: fn(&Loss<'_>) -> bool| losses.iter().all(is_so);
        let is_anothers = |(_, entry, dropped): &Loss<'_>| {
            let is_stranger = |by: &Caller| {
                by.family != Family::Console && !entry.owners.iter().any(|it| is_alike(it, by))
            };
            !entry.owners.is_empty() && dropped.by.iter().any(is_stranger)
        };
        let (severity, why) = if losses.iter().any(is_anothers) {
            (Severity::Critical, "Another caller had made them.")
        } else if all(|loss| loss.2.left == Left::AsBefore) {
            return (ROLLED_BACK, Severity::Info, "A person undid our repair.");
        } else if all(|loss| loss.1.was_given_up()) {
            (
                Severity::Info,
                "The tool that made them kept none of them. It may have two resources for this bucket.",
            )
        } else if all(|loss| loss.2.by.is_empty()) {
            (Severity::Warning, "No event says who removed them.")
        } else {
            (
                Severity::Warning,
                "Their owner, or a person in the console, may have meant that.",
            )
        };
        match all(|loss| loss.1.was_dropped_by_a_tool(Left::Nothing)) {
            true => (NOTIFICATION_WIPED, severity, why),
            false => (NOTIFICATION_REPLACED, severity, why),
        }
    }

    fn restore(&self, finding: Finding, losses: &[Loss<'_>], summary: &str) -> Finding {
        let (context, live) = (self.context, &self.bucket.notifications);
        let (reason, severity, why) = self.cause(losses);
        let summary = format!("{summary} {why}");
        let hold = |reason, why: &str, next: Next| {
            let summary = [&*summary, why, NOT_RESENT]
                .map(str::trim)
                .join(" ")
                .replace("  ", " ");
            finding
                .attention(reason, summary)
                .rated(severity)
                .then(next)
        };
        let accept = format!("If the removal was meant, accept it with --override {ON_PURPOSE}.");
        let copy = |(key, entry, _): &Loss<'_>| {
            self.bucket
                .copies
                .get(&entry.copy)?
                .entries
                .get(*key)
                .cloned()
        };
        let Some(copies) = losses.iter().map(copy).collect::<Option<Vec<Element>>>() else {
            let next = Next::advice(format!("Deploy them again. {accept}"));
            return hold(STALE_COPY, "Their copy was purged.", next);
        };
        let merged = Configuration::of(live.entries.values().cloned().chain(copies));
        let is_accident =
            losses.iter().all(|loss| self.is_accident(loss)) && self.overtaken().is_none();
        let is_doubtful = |loss: &Loss<'_>| {
            loss.2
                .window
                .after
                .is_none_or(|it| self.may_predate_the_bucket(it))
        };
        let is_used_up = losses
            .iter()
            .any(|it| self.memory.restores.are_used_up(it.2.start.time));
        // A person who names an emptied bucket stands in for a missing event, and for nothing else.
        let is_unheard = |loss: &Loss<'_>| loss.2.left == Left::Nothing && loss.2.by.is_empty();
        let is_asked =
            context.names(context.name) && live.is_empty() && losses.iter().all(is_unheard);
        let holds = [
            (reason, !is_accident && !is_asked, ""),
            (
                STALE_COPY,
                losses.iter().any(is_doubtful),
                "The bucket's creation date is later than their copy.",
            ),
            (
                RESTORE_LIMIT,
                is_accident && is_used_up,
                "They have been restored three times in a day.",
            ),
        ];
        let holds = holds.into_iter().filter(|(_, on, _)| *on);
        let lifted = holds.clone().map(|(reason, ..)| reason);
        let holds = holds.filter(|(reason, ..)| !self.overrides(*reason));
        let (reasons, whys): (Vec<_>, Vec<_>) = holds.map(|(reason, _, why)| (reason, why)).unzip();
        if let Some(first) = reasons.first() {
            let text = format!("{CURE} {accept} To put them back beside the others:");
            return hold(
                *first,
                &whys.join(" "),
                context.suggest_repair(&text, context.name, lifted),
            );
        }
        // Each manual repair asks S3 once more, and so does each new loss.
        let stands = |(step, _): &&(Step, String)| {
            step.to == merged.digest()
                && (losses.iter()).all(|loss| loss.2.window.after < Some(step.decided))
                && context.manual.is_none_or(|it| it.at <= step.decided)
        };
        if let Some((_, words)) = self.memory.refusal.as_ref().filter(stands) {
            let next = context.suggest_repair(
                &format!("{accept} Or mend the cause, and then:"),
                context.name,
                lifted,
            );
            return hold(
                MERGE_REFUSED,
                &format!("S3 refused to take them back: {words}"),
                next,
            );
        }
        let purpose = if is_accident {
            Purpose::Restore
        } else {
            Purpose::Merge
        };
        let step = Step {
            gap: losses
                .iter()
                .map(|loss| loss.2.start)
                .min_by_key(|start| start.time),
            rests_on: losses
                .iter()
                .map(|loss| loss.1.appeared.after)
                .min()
                .flatten(),
            ..self.put(purpose, &merged)
        };
        let mut repair = finding.repair(vec![step], reason, summary);
        // The events of the gap are still lost.
        repair.once_repaired = Severity::Critical;
        repair
            .changing(live.outline(), merged.outline())
            .then(Next::advice(CURE))
    }
}

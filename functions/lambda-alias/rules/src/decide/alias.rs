//! Compares one alias with its function, and puts the parts that it lacks to the test.

use std::collections::BTreeMap;
use std::time::Duration;

use aftercare_rules::text::listed;
use aftercare_rules::{Evidence, Next, Reason, Second, Severity, Verdict, later, run_gap};

use super::proof::{Doubt, Proof};
use super::reads::{ALIAS_TAG, MOST_LATER};
use super::{Context, Finding};
use crate::event::second;
use crate::manifest::MANIFEST;
use crate::model::{Alias, AliasMemory, Function, Memory, Move, Since, Step};
use crate::reason::{
    ALIAS_BEHIND, CANARY, CANNOT_COMPARE, CHANGE_FAILED, CONSOLE_CHANGE, DEPLOY_REFUSED,
    FUNCTION_UPDATING, PINNED, ROLLED_BACK, STACK_IN_PROGRESS, STAGED_ROLLOUT, UNEXPLAINED_CHANGE,
    VERSION_SETTING,
};
use crate::snapshot::{DEBUGGER, HIDDEN, Snapshot};

/// The end of an update or of a stack's operation has no event.
const POLL: Duration = Duration::from_secs(10);
const LONGEST_PROVISIONING: Duration = Duration::from_secs(900);
/// A person who names the alias has seen what would change, and is not half way.
const YIELD_TO_A_PERSON: [Reason; 3] = [CONSOLE_CHANGE, CANNOT_COMPARE, UNEXPLAINED_CHANGE];
const CHOICES: [Reason; 4] = [CANARY, ROLLED_BACK, CONSOLE_CHANGE, STAGED_ROLLOUT];

type Parts = BTreeMap<String, Since>;

pub(super) struct Rules<'a> {
    pub(super) context: &'a Context<'a>,
    pub(super) function: &'a Function,
    pub(super) alias: &'a Alias,
    pub(super) proof: &'a Proof<'a>,
    pub(super) memory: &'a Memory,
    pub(super) finding: Finding,
}

impl Rules<'_> {
    pub(super) fn decide(mut self, follows: bool) -> Finding {
        if let Some(desired) = self.context.desired {
            return self.grant(desired);
        }
        let Some(serves) = self.alias.version else {
            return self.pinned("It serves $LATEST.");
        };
        let arrived = self.proof.notes.iter().map(|note| note.arrived).max();
        let settling = |since, finding: &Finding, summary: &str| {
            Some(finding.settling(since, self.context.settling(since)?, summary))
        };
        if !follows {
            // An opt-in that comes with the change is in time.
            let summary =
                format!("It is not opted in, so it counts as pinned to version {serves}.");
            let wait = self.finding.cause.filter(|_| !self.context.read_only);
            let wait = wait.and_then(|since| settling(since, &self.finding, &summary));
            return wait.unwrap_or_else(|| self.pinned(&summary));
        }
        let known = self.memory.aliases.get(&self.alias.name);
        let read = self
            .function
            .latest
            .as_ref()
            .zip(self.function.versions.get(&serves));
        let Some(((latest, served), known)) = read.zip(known) else {
            return self.poll(FUNCTION_UPDATING, "The alias changed while it was read.");
        };
        if let Some(overtaken) = self.overtaken(served) {
            return overtaken;
        }
        if let Some(stuck) = self.stuck(known) {
            return stuck;
        }
        if known.lacks.is_empty() {
            let summary = format!("Version {serves} has the function's code and settings.");
            return self.finding.healthy(summary);
        }

        let parts = self.parts(latest, served, known);
        let names = listed(parts.keys(), ", ");
        let summary = format!("It serves version {serves}, which lacks changes to: {names}.");
        let side = |of: &str| String::from_iter(parts.keys().map(|it| format!("{it}: {of}\n")));
        // The date ties an approval to this very change.
        let date = latest.modified.start().unwrap_or_default();
        let before = side(&format!("as in version {serves}"));
        let heading = format!("The function was last updated at {date}\n");
        self.finding = (self.finding.clone().about(format!("{serves} {names}")))
            .changing(heading.clone() + &before, heading + &side("as in $LATEST"));
        let notes = Vec::from_iter(self.proof.notes.iter().map(|note| (*note).clone()));
        self.finding.evidence = Some(Evidence {
            parts: parts.keys().cloned().collect(),
            ..Evidence::of_last_calls(&notes, run_gap(self.context.settings))
        });
        // An event may be on its way. A person who asks now is not kept waiting for it.
        let since = arrived
            .max(self.context.is_unattended().then_some(date))
            .max(self.memory.busy);
        let busy = self
            .function
            .is_busy()
            .then(|| self.poll(FUNCTION_UPDATING, &summary));
        busy.or_else(|| settling(since?, &self.finding, &summary))
            .or_else(|| self.hold(&parts, latest, known, &summary))
            .unwrap_or_else(|| self.repair(parts, latest, known, &summary))
    }

    fn parts(&self, latest: &Snapshot, served: &Snapshot, known: &AliasMemory) -> Parts {
        let later = self.function.versions.range(known.serves..);
        Parts::from_iter(known.lacks.iter().map(|(part, lack)| {
            let unlike = later
                .clone()
                .filter(|(_, it)| latest.beyond(it).contains(part));
            let dates = unlike.map(|(number, it)| self.memory.since(*number, it));
            let seen = lack.since.map(|date| Since {
                date,
                was_last: false,
                was_seen: true,
            });
            let last = dates.chain(seen).max();
            (
                part.clone(),
                last.unwrap_or(self.memory.since(known.serves, served)),
            )
        }))
    }

    /// Lambda keeps all the traffic on the old version until the new one has its provisioned concurrency.
    fn stuck(&self, known: &AliasMemory) -> Option<Finding> {
        let (since, old) = known.stuck.zip(self.alias.canary)?;
        let summary = format!("Lambda still sends all its traffic to version {old}.");
        if self.context.now < later(since, LONGEST_PROVISIONING) {
            return Some(self.poll(FUNCTION_UPDATING, &summary));
        }
        let advice = "Look at its provisioned concurrency: the new version may fail to start.";
        let stuck = self.finding.attention(DEPLOY_REFUSED, summary);
        Some(stuck.about(old.to_string()).then(Next::advice(advice)))
    }

    fn pinned(&self, summary: &str) -> Finding {
        self.finding.is(Verdict::Healthy, PINNED, summary)
    }

    fn poll(&self, reason: Reason, summary: &str) -> Finding {
        let (since, until) = (self.context.now, later(self.context.now, POLL));
        self.finding
            .is(Verdict::Wait { since, until }, reason, summary)
    }

    fn doubts(
        &self,
        part: &str,
        since: Since,
        latest: &Snapshot,
        known: &AliasMemory,
    ) -> Vec<Doubt> {
        let (makers, name) = (
            self.proof.makers(part, since, latest.modified),
            &self.alias.name,
        );
        let mut doubts = self
            .proof
            .doubts(&makers, latest.drops(part), name, Second::MAX);
        let mut doubt =
            |reason, holds: bool, why: &str| doubts.extend(holds.then(|| (reason, why.into())));
        let is_earlier = (makers.iter().flatten()).any(|it| Some(second(it)) <= known.went_back);
        doubt(
            ROLLED_BACK,
            is_earlier,
            "The alias was rolled back after the change.",
        );
        for version in known.lacks.get(part).into_iter().flat_map(|it| &it.like) {
            let had = known.reached.contains(version);
            doubt(
                ROLLED_BACK,
                had,
                &format!("Version {version} has it, and was withdrawn."),
            );
            doubt(
                STAGED_ROLLOUT,
                !had,
                &format!("Someone published it as version {version}."),
            );
        }
        let later = self
            .function
            .numbers
            .iter()
            .filter(|it| **it > known.serves);
        let newest = self.function.versions.get(&self.function.newest());
        let most = MOST_LATER + usize::from(newest.is_some_and(|it| it.is_ours));
        let why = "Too many versions were published since to compare them all.";
        doubt(STAGED_ROLLOUT, later.count() > most, why);
        let is_debugged = part == DEBUGGER && !latest.drops(part);
        doubt(
            CONSOLE_CHANGE,
            is_debugged,
            "Someone is debugging the function.",
        );
        for (versions, what) in [
            (&self.function.provisioned, "provisioned concurrency"),
            (&self.function.pinned_runtimes, "a pinned runtime"),
        ] {
            let why = format!(
                "Version {} has {what}, which a new one would lack.",
                known.serves
            );
            doubt(VERSION_SETTING, versions.contains(&known.serves), &why);
        }
        doubt(CANNOT_COMPARE, part == HIDDEN, "Lambda does not show them.");
        let failure = latest.failure.as_deref();
        let why = format!(
            "Lambda could not finish an update ({}).",
            failure.unwrap_or_default()
        );
        doubt(CHANGE_FAILED, failure.is_some(), &why);
        doubts
    }

    fn hold(
        &self,
        parts: &Parts,
        latest: &Snapshot,
        known: &AliasMemory,
        summary: &str,
    ) -> Option<Finding> {
        let (context, name) = (self.context, &self.finding.resource);
        if let Some(canary) = self.canary(summary) {
            return Some(self.unless_chosen(canary));
        }
        let mut doubts = Vec::from_iter(parts.iter().flat_map(|(part, since)| {
            let doubts = self.doubts(part, *since, latest, known).into_iter();
            doubts.map(move |(reason, why)| (reason, part, why))
        }));
        if doubts.iter().any(|doubt| doubt.0 == STACK_IN_PROGRESS) {
            return Some(self.poll(STACK_IN_PROGRESS, summary));
        }
        let applies = |reason: &Reason| doubts.iter().any(|doubt| doubt.0 == *reason);
        let reasons = Vec::from_iter(MANIFEST.overridable.iter().copied().filter(applies));
        let reason = *reasons.iter().find(|reason| {
            !(context.overrides(name, **reason)
                || context.names(name) && YIELD_TO_A_PERSON.contains(reason))
        })?;
        let flags = reasons.iter().filter(|it| !YIELD_TO_A_PERSON.contains(it));
        let text = "To give the alias the function as it is now:";
        let next = context.suggest_repair(text, name, flags.copied());
        let is_unheard = |(part, since): (&String, &Since)| {
            let makers = self.proof.makers(part, *since, latest.modified);
            makers.iter().all(Option::is_none)
        };
        if reason == UNEXPLAINED_CHANGE && parts.iter().all(is_unheard) {
            let summary = format!("{summary} No event accounts for them.");
            return Some(
                self.finding
                    .is(Verdict::Unprompted, ALIAS_BEHIND, summary)
                    .then(next),
            );
        }
        doubts.retain(|doubt| doubt.0 == reason);
        doubts.dedup_by_key(|doubt| doubt.1);
        let (held, why) = (
            listed(doubts.iter().map(|doubt| doubt.1), ", "),
            &doubts.first()?.2,
        );
        let hold = self
            .finding
            .attention(reason, format!("{summary} Held: {held}. {why}"));
        let mut moves = self.proof.notes.iter();
        let last = moves.rfind(|note| note.fact.moves(&self.alias.name));
        // A tool that puts the alias back on the version in its state has chosen nothing.
        let is_reset = reason == ROLLED_BACK
            && last.is_some_and(|it| {
                it.caller.family.is_tool()
                    && it.second() + context.run_gap() >= known.went_back.unwrap_or(Second::MIN)
            });
        let hold = if is_reset {
            hold.rated(Severity::Warning)
        } else {
            self.unless_chosen(hold)
        };
        Some(hold.then(next))
    }

    /// What a person chose is no fault of an alias that we would not repair anyway.
    fn unless_chosen(&self, hold: Finding) -> Finding {
        match CHOICES.contains(&hold.reason) && !hold.scope.opted_in() {
            true => hold.is(Verdict::Skipped, hold.reason, &hold.summary),
            false => hold,
        }
    }

    pub(super) fn canary(&self, summary: &str) -> Option<Finding> {
        let summary = format!(
            "{summary} Version {} has a share of its traffic.",
            self.alias.canary?
        );
        let next = Next::advice("Finish or abandon the shift with your own tool.");
        Some(self.finding.attention(CANARY, summary).then(next))
    }

    fn repair(
        &self,
        parts: Parts,
        latest: &Snapshot,
        known: &AliasMemory,
        summary: &str,
    ) -> Finding {
        let (name, newest) = (&self.finding.resource, self.function.newest());
        let is_published = self.function.beyond(newest).is_some_and(|it| it.is_empty());
        let version = self.function.versions.get(&newest).filter(|_| is_published);
        let refused = if is_published {
            known.refusal.as_ref()
        } else {
            self.memory.refusal.as_ref()
        };
        let refusal =
            refused.filter(|(date, _)| *date == latest.modified && !self.context.is_manual(name));
        let failure = version.and_then(|version| version.failure.as_ref());
        if let Some(words) = failure.or(refusal.map(|(_, words)| words)) {
            let summary = format!("{summary} Lambda would not put them in force: {words}");
            let next = match failure {
                // Lambda makes no second version of the same function.
                Some(_) => {
                    Next::advice("Mend the cause, and change the function's code or a setting.")
                }
                None => (self.context).suggest_repair("Mend the cause, and then:", name, None),
            };
            return self.finding.attention(DEPLOY_REFUSED, summary).then(next);
        }
        if version.is_some_and(|version| version.is_busy) {
            return self.poll(FUNCTION_UPDATING, summary);
        }
        if let Some(inactive) = version.and_then(|_| self.inactive(newest, summary)) {
            return inactive;
        }
        let publish = (!is_published).then(|| Step::Publish {
            after: newest,
            modified: latest.modified,
            revision: latest.revision.clone(),
        });
        let mut moved = self.move_alias(known.serves, version.map(|_| newest));
        moved.delivers = Some((latest.modified, parts));
        let steps = publish.into_iter().chain([Step::Move(moved)]).collect();
        let opt_in = format!(
            "The tag goes on its function, whose tag {ALIAS_TAG} must list {}.",
            self.alias.name
        );
        let opt_in = (!self.finding.scope.opted_in()).then(|| Next::advice(opt_in));
        self.finding
            .repair(steps, ALIAS_BEHIND, summary)
            .then(opt_in)
    }

    /// Callers get errors until such a version is active again. If the alias's own is idle too, it has none.
    pub(super) fn inactive(&self, to: u64, summary: &str) -> Option<Finding> {
        let is_inactive = |number| {
            self.function
                .versions
                .get(&number)
                .is_some_and(|it| it.is_inactive)
        };
        (is_inactive(to) && !self.alias.version.is_some_and(is_inactive)).then(|| {
            let next =
                Next::advice("Invoke that version once, wait until it is active, and try again.");
            let summary =
                format!("{summary} Version {to} is inactive, so callers would get errors.");
            self.finding.attention(DEPLOY_REFUSED, summary).then(next)
        })
    }

    pub(super) fn move_alias(&self, from: u64, to: Option<u64>) -> Move {
        Move {
            alias: self.alias.name.clone(),
            revision: self.alias.revision.clone(),
            from,
            to,
            delivers: None,
        }
    }
}

//! The rules for an IoT policy.

mod desired;
mod lost;

use std::collections::BTreeSet;

use aftercare_rules::{DesiredContent, Next, Note, STALE_SECONDS, Second, Severity};

use crate::event::Fact;
use crate::model::{MOST_VERSIONS, Memory, Policy, Step};
use crate::reason::{ALL_PROTECTED, NO_FREE_SLOT};

type Context<'a> = aftercare_rules::Context<'a, Fact, Step>;
type Finding = aftercare_rules::Finding<Step>;

const PIN_TAG: &str = "aftercare:pin";

pub fn needs_documents(context: &Context<'_>, memory: &Memory) -> bool {
    let is_open = |note: &Note<Fact>| {
        matches!(&note.fact, Fact::Refused { meaning, .. } if meaning.is_some() || !memory.restored.is_empty())
            && !memory.settled.contains(&note.event)
    };
    context.desired.is_some() || memory.adding || context.notes.iter().any(is_open)
}

pub(crate) fn decide(context: &Context<'_>, policy: &Policy, memory: &mut Memory) -> Vec<Finding> {
    remember(context, policy, memory);
    let notes = context.notes.iter();
    let notes = Vec::from_iter(notes.filter(|note| note.second() >= Second::of(policy.created)));
    let chosen = chosen(policy, &notes, memory);
    let rules = Rules {
        context,
        policy,
        finding: Finding::on(
            context.name,
            context.scope(context.name, None, &policy.tags),
        ),
        protected: protected(policy, &chosen, memory),
        chosen,
        notes,
    };

    // Terraform and CloudFormation prune and retry, and CloudFormation fails if we delete under it.
    let limits = rules.notes.iter().filter(|n| n.fact == Fact::HitLimit);
    let last_limit = limits.map(|note| note.arrived).max();
    if let Some((since, until)) =
        last_limit.and_then(|since| Some((since, context.settling(since)?)))
    {
        let summary = "An update hit the version limit. Its tool gets time to prune and retry.";
        return vec![rules.finding.settling(since, until, summary)];
    }
    match context.desired {
        Some(DesiredContent::Deliver(content)) => {
            vec![rules.deliver(content).with_origin(policy.origin())]
        }
        Some(DesiredContent::Rollback { to, copy }) => vec![rules.roll_back(to, copy.as_deref())],
        Some(DesiredContent::Undo(undone)) => vec![rules.undo(undone)],
        None => [rules.prune(memory)]
            .into_iter()
            .chain(rules.overtaken(memory))
            .chain(rules.lost_update(memory))
            .collect(),
    }
}

fn remember(context: &Context<'_>, policy: &Policy, memory: &mut Memory) {
    if memory.created != policy.created {
        *memory = Memory {
            created: policy.created,
            ..Memory::default()
        };
    }
    memory.adding = false;
    memory.note_default(policy.default, context.now);
    memory
        .undone
        .take_if(|undone| undone.default != policy.default);
    memory
        .settled
        .retain(|event| context.notes.iter().any(|note| note.event == *event));
}

/// The previous default and the pinned versions, which not even an `undo` deletes.
fn chosen(policy: &Policy, notes: &[&Note<Fact>], memory: &Memory) -> BTreeSet<u64> {
    // Any run of digits counts, so that a stray comma or "v" does not cost a pinned version.
    let pins = policy
        .tags
        .iter()
        .filter(|(key, _)| key.eq_ignore_ascii_case(PIN_TAG));
    let pins = pins.flat_map(|(_, pins)| pins.split(|c: char| !c.is_ascii_digit()));
    let pins = pins.filter_map(|pin| pin.parse().ok());
    pins.chain(previous_default(policy, notes, memory))
        .collect()
}

/// The versions that are never pruned.
fn protected(policy: &Policy, chosen: &BTreeSet<u64>, memory: &Memory) -> BTreeSet<u64> {
    let mut protected = BTreeSet::from([policy.default, policy.newest()]);
    protected.extend(chosen);
    if let Some(undone) = memory.undone {
        protected.extend(
            policy
                .versions
                .keys()
                .filter(|&&number| number > undone.above),
        );
    }
    protected
}

/// The last other default that an event named, or that we saw. Both, if we cannot tell which came last.
fn previous_default(policy: &Policy, notes: &[&Note<Fact>], memory: &Memory) -> Vec<u64> {
    let seen = memory.defaults.iter();
    let seen = seen.map(|(at, version)| (Second::of(*at), false, *version));
    let told = notes.iter().filter_map(|note| match note.fact {
        Fact::BecameDefault { version, rolled } => Some((note.second(), rolled, version)),
        _ => None,
    });
    let is_other = |&(_, _, version): &(Second, bool, u64)| version != policy.default;
    // Within one second, a rollback comes after the versions were created.
    let updates = told.clone();
    let updates = updates.filter(|&(_, rolled, version)| !rolled && version < policy.default);
    let told = told.filter(is_other).max();
    let seen = seen.filter(is_other).max();
    // An event from the second in which the policy was made may be about a predecessor, unless we saw its update's effect.
    let is_doubtful = told.is_some_and(|(second, rolled, version)| {
        second.may_precede(Second::of(policy.created))
            && (rolled || seen.is_none_or(|it| it.2 != version))
    });
    let update = updates.max().filter(|_| is_doubtful);
    let last = seen.max(told);
    let rival = told.filter(|told| last.is_some_and(|last| last.0 <= told.0 + STALE_SECONDS));
    let previous = last.into_iter().chain(rival).chain(update);
    previous.map(|(_, _, version)| version).collect()
}

struct Rules<'a> {
    context: &'a Context<'a>,
    policy: &'a Policy,
    notes: Vec<&'a Note<Fact>>,
    chosen: BTreeSet<u64>,
    protected: BTreeSet<u64>,
    finding: Finding,
}

impl Rules<'_> {
    /// Deletions, lowest number first, that leave as near to `keep` versions as is allowed.
    fn deletions(&self, keep: usize) -> Vec<Step> {
        let count = self.policy.versions.len();
        let spare = self
            .policy
            .versions
            .keys()
            .filter(|number| !self.protected.contains(number));
        let counts = (keep + 1..=count).rev();
        spare
            .zip(counts)
            .map(|(&version, of)| Step::Delete { version, of })
            .collect()
    }

    fn prune(&self, memory: &Memory) -> Finding {
        let (count, keep) = (
            self.policy.versions.len(),
            self.context.settings.keep_versions,
        );
        let steps = self.deletions(keep);
        match (steps.is_empty(), count >= MOST_VERSIONS) {
            (false, true) => {
                self.finding
                    .repair(steps, NO_FREE_SLOT, "All five version slots were in use.")
            }
            (false, false) => self.finding.repair(steps, NO_FREE_SLOT, more_than(keep)),
            // The person whose `undo` filled it was told so.
            (true, true) if memory.undone.is_some() => self.all_protected().rated(Severity::Info),
            (true, true) => self.all_protected(),
            (true, false) => self.finding.healthy(format!(
                "{count} of {MOST_VERSIONS} version slots are in use."
            )),
        }
    }

    fn all_protected(&self) -> Finding {
        let summary = "No slot can be freed: every version is the default, the previous default, the newest, pinned or restored.";
        let next = Next::advice(format!(
            "Take a version out of the {PIN_TAG} tag, or delete one."
        ));
        self.finding.attention(ALL_PROTECTED, summary).then(next)
    }

    /// We pruned the previous default, since the event that named it came too late.
    fn overtaken(&self, memory: &Memory) -> Option<Finding> {
        let (context, policy) = (self.context, self.policy);
        let repair = context.last_repair(context.name)?;
        let previous = previous_default(policy, &self.notes, memory);
        let (late, version) = self.notes.iter().rev().find_map(|note| {
            let Fact::BecameDefault { version, rolled } = note.fact else {
                return None;
            };
            let is_deleted = |step: &Step| matches!(step, Step::Delete { version: gone, .. } if *gone == version);
            // A version between the two was likely a default too, and its event is still missing.
            let is_between = |number: &u64| (version..policy.default).contains(number);
            let is_missed = note.arrived > repair.observed
                && note.second().may_precede(Second::of(repair.ended))
                && previous.contains(&version)
                && (rolled || !policy.versions.keys().any(is_between))
                && !policy.versions.contains_key(&version)
                && repair.steps.iter().any(is_deleted);
            is_missed.then_some((note, version))
        })?;
        if let Some(until) = context.settling(late.arrived) {
            let summary = "An event came late. Others may follow it.";
            return Some(self.finding.settling(late.arrived, until, summary));
        }
        let what = format!(
            "Version {version} became the default at {}, so it was the one to roll back to.",
            late.time
        );
        Some(context.overtaken(&self.finding, repair, &what))
    }
}

fn more_than(keep: usize) -> String {
    format!("The policy had more than the {keep} versions to keep.")
}

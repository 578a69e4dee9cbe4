//! The rules for an SSM document.

mod desired;

use std::collections::BTreeSet;
use std::time::Duration;

use aftercare_rules::text::quoted;
use aftercare_rules::{
    DesiredContent, FailedUpdate, Family, Next, Note, Reason, Second, Verdict, later,
};

use crate::event::{Fact, is_retried};
use crate::model::{Document, Memory, Step, Version, is_unapproved};
use crate::reason::{
    CONSOLE_CHANGE, DEFAULT_BEHIND, LOST_UPDATE, NOT_ELIGIBLE, ROLLED_BACK, UNANNOUNCED_VERSION,
    VERSION_FAILED, VERSION_UPDATING,
};

type Context<'a> = aftercare_rules::Context<'a, Fact, Step>;
type Finding = aftercare_rules::Finding<Step>;

const MANAGED_PREFIXES: [&str; 4] = ["aws", "amazon", "amzn", "quicksetup-"];
const POLL: Duration = Duration::from_secs(5);

/// The versions whose details the rules need.
pub fn versions_concerned(context: &Context<'_>, document: &Document) -> BTreeSet<u64> {
    let (default, latest) = (document.default, document.latest.number);
    let other = match context.desired {
        Some(DesiredContent::Deliver(_)) => Some(latest),
        Some(DesiredContent::Rollback { to, .. }) => to.parse().ok(),
        Some(DesiredContent::Undo(undone)) => match undone.last().map(|last| &last.step) {
            Some(Step::SetDefault { from, .. }) => Some(*from),
            _ => None,
        },
        None => (context.is_shown && default < latest).then_some(latest),
    };
    other.into_iter().flat_map(|to| [default, to]).collect()
}

pub(crate) fn decide(
    context: &Context<'_>,
    document: &Document,
    memory: &mut Memory,
) -> Vec<Finding> {
    if document.default == document.latest.number && !memory.is_ahead_of(document, context.now) {
        memory.was_default = Some(document.latest.clone());
    }
    let rules = Rules {
        context,
        document,
        finding: Finding::on(
            context.name,
            context.scope(context.name, None, &document.tags),
        ),
    };
    let finding = rules
        .finding
        .clone()
        .about(format!("{} {}", document.default, document.latest.number))
        .caused(rules.announcement().map(|note| note.arrived));
    let rules = Rules { finding, ..rules };

    if let Some(why) = rules.never_ours() {
        return vec![rules.finding.is(Verdict::Skipped, NOT_ELIGIBLE, why)];
    }
    match context.desired {
        Some(DesiredContent::Deliver(content)) => {
            vec![
                rules
                    .deliver(content, memory)
                    .with_origin(document.origin(&content.text)),
            ]
        }
        Some(DesiredContent::Rollback { to, .. }) => vec![rules.roll_back(to, memory)],
        Some(DesiredContent::Undo(undone)) => vec![rules.undo(undone, memory)],
        None => [rules.promote(memory)]
            .into_iter()
            .chain(rules.overtaken())
            .chain(rules.lost_update(memory))
            .collect(),
    }
}

struct Rules<'a> {
    context: &'a Context<'a>,
    document: &'a Document,
    finding: Finding,
}

impl Rules<'_> {
    fn never_ours(&self) -> Option<String> {
        let name = self.context.name.to_lowercase();
        if MANAGED_PREFIXES
            .iter()
            .any(|prefix| name.starts_with(prefix))
        {
            return Some("AWS manages documents with such a name.".into());
        }
        (self.document.owner != self.context.place.account)
            .then(|| "Another account owns it.".into())
    }

    fn ineligible(&self) -> Option<String> {
        let (context, scope) = (self.context, &self.finding.scope);
        let singled_out = context.names(context.name)
            || scope.opted_in() && (scope.by_tag || context.settings.lists_exactly(context.name));
        match self.document.document_type.as_str() {
            "Command" | "Automation" | "Policy" => {}
            "Session" | "Package" if singled_out => {}
            named @ ("Session" | "Package") => {
                return Some(format!(
                    "A {named} document is promoted only by tag, by exact name or by hand."
                ));
            }
            other => {
                return Some(format!(
                    "A document of type {other} is never promoted.",
                    other = quoted(other)
                ));
            }
        }
        let review = self.document.review.as_deref();
        let unapproved = review.filter(|review| is_unapproved(review));
        unapproved.map(|review| {
            format!(
                "The review of version {} is {review}.",
                self.document.latest.number
            )
        })
    }

    /// The notes from the latest version's creation on. Older ones may be a predecessor's.
    fn since_latest(&self) -> impl Iterator<Item = &Note<Fact>> {
        let created = Second::of(self.document.latest.created);
        self.context
            .notes
            .iter()
            .filter(move |note| note.second() >= created)
    }

    /// The event that announced the latest version.
    fn announcement(&self) -> Option<&Note<Fact>> {
        let latest = &self.document.latest;
        // The event has the time of the request, which may begin in the second before.
        let notes = self.context.notes.iter();
        let mut notes = notes.filter(|note| Second::of(latest.created).may_precede(note.second()));
        notes.rfind(|note| match &note.fact {
            Fact::Updated { version, hash } => {
                let hashes = hash.as_ref().zip(latest.hash.as_ref());
                *version == Some(latest.number) && hashes.is_none_or(|(told, seen)| told == seen)
            }
            _ => false,
        })
    }

    fn promote(&self, memory: &Memory) -> Finding {
        let (context, document, name) = (self.context, self.document, self.context.name);
        let (from, to) = (document.default, document.latest.number);
        if from >= to {
            return self
                .finding
                .healthy(format!("Version {from} is the latest and the default."));
        }
        if let Some(why) = self.ineligible() {
            return self.finding.is(Verdict::Skipped, NOT_ELIGIBLE, why);
        }
        // Terraform and CloudFormation promote by themselves.
        let updates = context
            .notes
            .iter()
            .filter(|note| matches!(note.fact, Fact::Updated { .. }));
        let last_update = updates.map(|note| note.arrived).max();
        if let Some((since, until)) =
            last_update.and_then(|since| Some((since, context.settling(since)?)))
        {
            return self.finding.settling(
                since,
                until,
                "It was just updated. Its tool gets time to set the default.",
            );
        }
        match document.status.as_str() {
            "Active" => {}
            "Creating" | "Updating" => {
                let since = last_update.unwrap_or_default().max(document.latest.created);
                let wait = Verdict::Wait {
                    since,
                    until: later(context.now, POLL),
                };
                return self.finding.is(
                    wait,
                    VERSION_UPDATING,
                    format!("Version {to} is not active yet."),
                );
            }
            status => {
                let summary = format!(
                    "Version {to} has the status {status:?}, so version {from} still runs."
                );
                let next = Next::advice(
                    "`aws ssm describe-document` gives the cause. Mend it and update again.",
                );
                return self.finding.attention(VERSION_FAILED, summary).then(next);
            }
        }
        if self.was_rolled_back(memory) && !context.overrides(name, ROLLED_BACK) {
            let summary =
                format!("Someone chose version {from} as the default after version {to} was made.");
            let next = context.suggest_repair(
                "If the latest version should run after all:",
                name,
                Some(ROLLED_BACK),
            );
            return self.finding.attention(ROLLED_BACK, summary).then(next);
        }
        let draft = |reason, why: String| {
            let next = context.suggest_repair("If it is no draft, promote it:", name, None);
            let summary = format!("Version {from} runs. {why} may be a draft.");
            (self.finding.is(Verdict::Unprompted, reason, summary)).then(next)
        };
        if self.announcement().is_none() && !context.is_manual(name) {
            let why = format!("No event announced version {to}, which");
            return draft(UNANNOUNCED_VERSION, why);
        }
        if self.was_made_in_console() {
            let why = format!("Version {to} was made in the console, and");
            return draft(CONSOLE_CHANGE, why);
        }
        let mut summary = format!("The update to version {to} left version {from} as the default.");
        if self.announcement().is_none() {
            summary += &format!(" No event announced version {to}, so it may be a draft.");
        }
        self.set_default(to, DEFAULT_BEHIND, &summary)
    }

    fn set_default(&self, to: u64, reason: Reason, summary: &str) -> Finding {
        let (document, from) = (self.document, self.document.default);
        let latest = document.latest.clone();
        let step = Step::SetDefault { from, to, latest };
        let repair = self.finding.repair(vec![step], reason, summary);
        match document.content(from).zip(document.content(to)) {
            Some((before, after)) if from != to => repair.changing(before.into(), after.into()),
            None if self.context.is_shown && from != to => {
                repair.then(Next::advice("To see a diff, get ssm:GetDocument on it."))
            }
            _ => repair,
        }
    }

    /// Its author has a button for the default. A person who names the document speaks for them.
    fn was_made_in_console(&self) -> bool {
        let (context, name) = (self.context, self.context.name);
        (self.announcement()).is_some_and(|note| note.caller.family == Family::Console)
            && !context.names(name)
            && !context.overrides(name, CONSOLE_CHANGE)
    }

    /// A default set in the very second of the update may have come after it, so it counts.
    fn was_rolled_back(&self, memory: &Memory) -> bool {
        let announced = self.announcement().map_or(Second::MIN, Note::second);
        let latest = &self.document.latest;
        // Going back from a later version, which has since been deleted, passed over this one too.
        let is_later = |it: &Version| it.number > latest.number && it.created >= latest.created;
        (memory.was_default.as_ref()).is_some_and(|it| it == latest || is_later(it))
            || self.since_latest().any(|note| {
                matches!(note.fact, Fact::DefaultSet { .. }) && announced.may_precede(note.second())
            })
    }

    /// Our promotion stands over someone's last choice of a default, whose event came too late.
    fn overtaken(&self) -> Option<Finding> {
        let (context, document) = (self.context, self.document);
        let repair = context.last_repair(context.name)?;
        let Step::SetDefault { to, latest, .. } = repair.steps.last()? else {
            return None;
        };
        if (document.default, &document.latest) != (*to, latest)
            || repair.overrides.iter().any(|hold| *hold == ROLLED_BACK)
        {
            return None;
        }
        let choices = self.since_latest().filter_map(|note| match note.fact {
            Fact::DefaultSet { version } => Some((note, version)),
            _ => None,
        });
        // Within one second, the choice that we went against counts.
        let last = choices.max_by_key(|(note, version)| (note.time, *version != Some(*to)));
        let (late, version) = last.filter(|(note, version)| {
            *version != Some(*to)
                && note.arrived > repair.observed
                && note.second().may_precede(Second::of(repair.ended))
        })?;
        let chosen = version.map_or("a version".into(), |number| format!("version {number}"));
        let what = format!("Someone chose {chosen} as the default at {}.", late.time);
        Some(context.overtaken(&self.finding, repair, &what).caused(None))
    }

    fn lost_update(&self, memory: &mut Memory) -> Option<Finding> {
        let (context, name) = (self.context, self.context.name);
        let (failure, code) = self.since_latest().find_map(|note| match &note.fact {
            Fact::UpdateFailed { code } => Some((note, code)),
            _ => None,
        })?;
        let what = format!("An update failed with {code}");
        let failed = FailedUpdate {
            note: failure,
            what,
        };
        let succeeded = |note: &Note<Fact>| {
            matches!(note.fact, Fact::Updated { .. })
                && failed.is_followed_by(note, is_retried(code))
        };
        if context.overrides(name, LOST_UPDATE) {
            memory.dismissed = Some(failure.event.clone());
        }
        if memory.dismissed.as_ref() == Some(&failure.event) || context.notes.iter().any(succeeded)
        {
            return None;
        }
        let advice = "Mend the cause and deploy again with a refresh.";
        Some(failed.finding(context, &self.finding, LOST_UPDATE, advice))
    }
}

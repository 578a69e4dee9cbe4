//! What we tell people and programs. This is a public format: fields are only ever added.

use aftercare_rules::text::short_digest;
use aftercare_rules::{
    AccountRegion, Call, Change, Description, Finding, Next, Reason, Severity, Status, Step,
    Verdict,
};
use jiff::Timestamp;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Map, Value, json};

use crate::drill::Selftest;

/// What was found or done about one resource.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct Outcome {
    pub schema: u32,
    pub id: String,
    pub time: Timestamp,
    pub account: String,
    pub region: String,
    pub kind: String,
    pub resource: Option<String>,
    /// What people call it, where `resource` is an id.
    #[serde(default)]
    pub name: Option<String>,
    pub status: Status,
    pub reason: String,
    pub severity: Severity,
    pub summary: String,
    pub steps: Vec<StepReport>,
    pub next: Option<Next>,
    pub trigger: Trigger,
    /// The outcome that this one takes back.
    #[serde(default)]
    pub undoes: Option<String>,
    /// Of a finding: when it first opened.
    #[serde(default)]
    pub since: Option<Timestamp>,
    /// Whoever made the last call behind it, where an event says.
    #[serde(default)]
    pub caused_by: Option<String>,
    #[serde(default)]
    pub closes: Option<Closed>,
    /// A person knows of this finding, and has asked not to be reminded.
    #[serde(default)]
    pub acknowledged: bool,
    /// It gets no message of its own, since its sweep's summary counts it.
    #[serde(default)]
    pub summarised: bool,
    /// In a preview: the same order would carry out these steps.
    #[serde(skip)]
    pub(crate) planned: bool,
    /// A failure that the next sweep tries again, so that the queue need not.
    #[serde(skip)]
    pub is_left_to_sweeps: bool,
    /// For the person who is asked. It is never logged, journalled or published.
    #[serde(skip)]
    pub change: Option<Change>,
}

/// The finding that an outcome ends.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Closed {
    pub id: String,
    /// The gravest that it ever was.
    pub severity: Severity,
}

impl Serialize for Outcome {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Self::serialize(self, serializer)
    }
}

/// One from format 1 has no severity, and gets the usual one for its status.
impl<'de> Deserialize<'de> for Outcome {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut fields = Map::deserialize(deserializer)?;
        let status = fields.get("status").map(Status::deserialize);
        let usual = match status {
            Some(Ok(status)) if status.is_finding() => Severity::Warning,
            _ => Severity::Info,
        };
        fields.entry("severity").or_insert(json!(usual));
        Self::deserialize(Value::Object(fields)).map_err(D::Error::custom)
    }
}

impl Outcome {
    /// An outcome with a new id, to be filled in with [`Outcome::says`].
    pub fn new(
        place: &AccountRegion,
        kind: &str,
        resource: Option<&str>,
        trigger: Trigger,
        now: Timestamp,
    ) -> Self {
        Self {
            schema: 1,
            id: outcome_id(now, fastrand::u32(..)),
            time: Timestamp::from_second(now.as_second()).unwrap_or(now),
            account: place.account.clone(),
            region: place.region.clone(),
            kind: kind.into(),
            resource: resource.map(Into::into),
            name: None,
            status: Status::Healthy,
            reason: String::new(),
            severity: Severity::Info,
            summary: String::new(),
            steps: Vec::new(),
            next: None,
            trigger,
            undoes: None,
            since: None,
            caused_by: None,
            closes: None,
            acknowledged: false,
            summarised: false,
            planned: false,
            is_left_to_sweeps: false,
            change: None,
        }
    }

    pub fn says(self, status: Status, reason: Reason, summary: impl Into<String>) -> Self {
        Self {
            status,
            reason: reason.code().into(),
            severity: reason.severity(status),
            summary: summary.into(),
            ..self
        }
    }

    pub fn then(self, next: Next) -> Self {
        let next = Some(next);
        Self { next, ..self }
    }

    /// What decides who is told of it. Whoever heard of a finding also hears of its end.
    pub fn level(&self) -> Severity {
        let closed = self.closes.as_ref().map(|closed| closed.severity);
        self.severity.max(closed.unwrap_or_default())
    }

    /// Whether it is about a selftest's throw-away resource, of which nobody is told.
    pub fn is_of_a_selftest(&self) -> bool {
        let mut names = self.resource.iter().chain(&self.name);
        names.any(|name| Selftest::behind(name).is_some())
    }

    /// The steps that the order behind a preview would really take.
    pub fn plan(&self) -> &[StepReport] {
        if self.planned { &self.steps } else { &[] }
    }
}

/// Ids sort by time, which is how the journal is read.
pub(crate) fn outcome_id(time: Timestamp, salt: u32) -> String {
    format!("{:011x}{salt:08x}", time.as_millisecond().max(0))
}

/// The whole second in which an id was made.
pub(crate) fn outcome_time(id: &str) -> Option<Timestamp> {
    Timestamp::from_second(i64::from_str_radix(id.get(..11)?, 16).ok()? / 1000).ok()
}

/// One write, planned or made.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct StepReport {
    pub action: String,
    pub target: String,
    /// The version, deployment or digest before and after the step, where there is one.
    #[serde(default)]
    pub from: Option<String>,
    #[serde(default)]
    pub to: Option<String>,
    /// The effect was read back.
    pub done: bool,
    /// A digest of the content that the plan showed as replaced, which an approval is tied to.
    #[serde(skip)]
    pub(crate) replaces: String,
}

impl StepReport {
    pub(crate) fn of(step: Description, done: bool) -> Self {
        Self {
            action: step.action.into(),
            target: step.target,
            from: step.from,
            to: step.to,
            done,
            replaces: String::new(),
        }
    }

    /// The steps of a repair, as a plan shows them.
    pub(crate) fn plan<S: Step>(finding: &Finding<S>) -> Vec<Self> {
        let Verdict::Repair(steps) = &finding.verdict else {
            return Vec::new();
        };
        let shown = finding.change.as_ref().filter(|change| !change.provisional);
        let replaces = shown.map(|change| short_digest(&change.before));
        let report = |step: &S| Self {
            replaces: replaces.clone().unwrap_or_default(),
            ..Self::of(step.describe(), false)
        };
        steps.iter().map(report).collect()
    }

    /// Whether agreeing to this step is agreeing to `other`, which may know more.
    pub(crate) fn allows(&self, other: &Self) -> bool {
        (&self.action, &self.target, &self.from) == (&other.action, &other.target, &other.from)
            && (self.to.is_none() || self.to == other.to)
            && (self.replaces.is_empty() || self.replaces == other.replaces)
    }
}

/// What set the work off.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Trigger {
    #[serde(rename = "type")]
    pub source: TriggerType,
    pub event_id: Option<String>,
    pub actor: Option<String>,
}

/// An event, a sweep or a person.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TriggerType {
    Event,
    Sweep,
    Manual,
}

impl Trigger {
    pub fn of(source: TriggerType) -> Self {
        Self {
            source,
            event_id: None,
            actor: None,
        }
    }

    pub fn by(actor: &str) -> Self {
        Self {
            actor: Some(actor.into()),
            ..Self::of(TriggerType::Manual)
        }
    }

    pub fn event(call: &Call) -> Self {
        Self {
            source: TriggerType::Event,
            event_id: Some(call.id.clone()),
            actor: call.actor().map(Into::into),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_in_a_suggested_command_is_never_a_flag_or_shell_syntax() {
        let place = AccountRegion::new("111122223333", "us-east-1");
        let command = |name| {
            Next::run("", &place, &["repair", "k", name], &[])
                .command
                .unwrap()
        };
        assert_eq!(
            command("--all"),
            "aftercare repair k --region us-east-1 -- --all"
        );
        assert_eq!(
            command("a;b"),
            "aftercare repair k 'a;b' --region us-east-1"
        );
    }
}

//! What a CloudTrail record tells us about a function.

use std::collections::BTreeSet;

use aftercare_rules::reason::FOREIGN_EVENT;
use aftercare_rules::{AccountRegion, Call, CallReport, Note, Reading, Second, whole};
use serde::{Deserialize, Serialize};

use crate::name::resource_name;
use crate::snapshot::{CODE, ENVIRONMENT, PARTS};

const FUNCTION: &str = "/requestParameters/functionName";
const ALIAS: &str = "/requestParameters/name";
const VERSION: &str = "/requestParameters/functionVersion";
const WEIGHTS: &str = "/requestParameters/routingConfig/additionalVersionWeights";
const OTHERS: [&str; 2] = [
    "/requestParameters/routingConfig",
    "/requestParameters/description",
];
const MODIFIED: &str = "/responseElements/lastModified";
/// An event is dated at the end of its call, and an update can take this many seconds.
const LONGEST_UPDATE: i64 = 30;
const MOST_NOTES: usize = 100;

/// One call, which may have failed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Fact {
    pub(crate) act: Act,
    pub(crate) error: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Act {
    Create,
    Update {
        /// The parameters that it named. `None` if the event hides those of a change of settings.
        sets: Option<BTreeSet<String>>,
        /// The date that Lambda gave the function.
        modified: Option<Second>,
    },
    Publish,
    Move {
        /// `None` if the event hides it.
        alias: Option<String>,
        /// The versions that got traffic.
        to: BTreeSet<u64>,
        by_code_deploy: bool,
    },
    /// Calls up to this one were dropped for room.
    Forgotten,
}

impl Fact {
    pub(crate) fn call(&self) -> &'static str {
        match &self.act {
            Act::Create => "CreateFunction",
            Act::Update { .. } if self.names(CODE) => "UpdateFunctionCode",
            Act::Update { .. } => "UpdateFunctionConfiguration",
            Act::Publish => "PublishVersion",
            Act::Move { .. } => "UpdateAlias",
            Act::Forgotten => "",
        }
    }

    pub(crate) fn is_code_deploys(&self) -> bool {
        matches!(
            self.act,
            Act::Move {
                by_code_deploy: true,
                ..
            }
        )
    }

    /// Whether it gave `$LATEST` a new date.
    pub(crate) fn is_change(&self) -> bool {
        self.error.is_none() && (self.is_update() || self.act == Act::Create)
    }

    pub(crate) fn is_update(&self) -> bool {
        matches!(self.act, Act::Update { .. })
    }

    pub(crate) fn names(&self, parameter: &str) -> bool {
        matches!(&self.act, Act::Update { sets: Some(sets), .. } if sets.contains(parameter))
    }

    pub(crate) fn may_set(&self, parameter: &str) -> bool {
        let is_hidden = matches!(self.act, Act::Update { sets: None, .. });
        self.names(parameter) || is_hidden && parameter != CODE
    }

    /// Whether it gave this alias a version, or may have.
    pub(crate) fn moves(&self, name: &str) -> bool {
        matches!(&self.act, Act::Move { alias, .. } if alias.as_ref().is_none_or(|it| it == name))
            && self.error.is_none()
    }

    /// An event has `environment` whether or not its call did, unless it has nothing else.
    pub(crate) fn sets_only_variables(&self) -> bool {
        matches!(&self.act, Act::Update { sets: Some(sets), .. } if sets.iter().eq([ENVIRONMENT]))
    }

    /// Whether it asks for all that `failed` did.
    pub(crate) fn repeats(&self, failed: &Self) -> bool {
        self.call() == failed.call()
            && match &failed.act {
                Act::Update { sets, .. } => sets.iter().flatten().all(|it| self.names(it)),
                Act::Move { alias, .. } => alias.iter().all(|it| self.moves(it)),
                Act::Create | Act::Publish | Act::Forgotten => true,
            }
    }
}

/// When a call took effect, by Lambda's own date where the event has it.
pub(crate) fn second(note: &Note<Fact>) -> Second {
    match note.fact.act {
        Act::Update { modified, .. } => modified.unwrap_or(note.second()),
        _ => note.second(),
    }
}

impl aftercare_rules::Fact for Fact {
    fn retention(&self) -> (String, usize) {
        (String::new(), usize::MAX)
    }

    /// What is dropped leaves a mark, so that no hold ends with its note.
    fn fold(notes: &mut Vec<Note<Self>>) {
        let last = notes.iter().rfind(|note| note.fact.is_code_deploys());
        let lasting = last.map(|note| note.event.clone());
        let excess = notes.len().saturating_sub(MOST_NOTES);
        let dropped = notes.extract_if(..excess, |note| Some(&note.event) != lasting.as_ref());
        if let Some(last) = dropped.last() {
            let (act, error) = (Act::Forgotten, None);
            notes.push(last.with(Self { act, error }));
        }
    }

    fn calls(note: &Note<Self>) -> Vec<CallReport> {
        let subject = match &note.fact.act {
            Act::Move { alias, .. } => alias.clone().unwrap_or_default(),
            _ => String::new(),
        };
        let error = note.fact.error.clone();
        let report = CallReport::of(note, note.fact.call(), subject);
        Vec::from_iter((note.fact.act != Act::Forgotten).then_some(CallReport { error, ..report }))
    }
}

/// The call's name, less the API's version.
fn operation(call: &Call) -> &str {
    let mut words = call.name.split(|c: char| c.is_ascii_digit());
    words.next().unwrap_or_default()
}

pub(crate) fn relies_on(call: &Call) -> &'static [&'static str] {
    match operation(call) {
        "UpdateFunctionCode" | "UpdateFunctionConfiguration" => &[FUNCTION, MODIFIED],
        // It may set only the weights or the description.
        "UpdateAlias"
            if OTHERS.iter().any(|it| call.field(it).is_some()) && !call.masks(VERSION) =>
        {
            &[FUNCTION, ALIAS]
        }
        "CreateAlias" | "UpdateAlias" => &[FUNCTION, ALIAS, VERSION],
        _ => &[FUNCTION],
    }
}

pub(crate) fn read(call: &Call, place: &AccountRegion) -> Reading<Fact> {
    let error = call.error().map(|code| code.chars().take(80).collect());
    let act = match operation(call) {
        // Scripts create, and update if that fails.
        "CreateFunction" | "CreateAlias" | "DeleteFunction" | "DeleteAlias" if error.is_some() => {
            return Reading::failed(call);
        }
        "CreateFunction" => Some(Act::Create),
        "UpdateFunctionCode" => {
            let is_trial = call.field("/requestParameters/dryRun") == Some(&true.into());
            (!is_trial).then(|| update(call, Some([CODE.into()].into())))
        }
        "UpdateFunctionConfiguration" => Some(update(call, named(call))),
        "PublishVersion" => Some(Act::Publish),
        "CreateAlias" | "UpdateAlias" => moved(call),
        _ => None,
    };
    let facts = Vec::from_iter(act.map(|act| Fact { act, error }));
    let in_answer = [
        "/responseElements/functionArn",
        "/responseElements/aliasArn",
    ];
    let given = ([FUNCTION].iter().chain(&in_answer)).find_map(|pointer| call.text(pointer));
    match given.map(|given| resource_name(given, place)) {
        Some(Ok(name)) => Reading::About(whole(&name).into(), facts),
        Some(Err(error)) => Reading::Skip(FOREIGN_EVENT, format!("{error}.")),
        None if call.error().is_some() => Reading::Anywhere(facts),
        None => Reading::about(call, None, facts),
    }
}

fn named(call: &Call) -> Option<BTreeSet<String>> {
    let given = call.field("/requestParameters")?.as_object()?;
    let known = PARTS.iter().map(|part| part.2).chain([ENVIRONMENT]);
    let is_given = |name: &&str| given.keys().any(|key| key.eq_ignore_ascii_case(name));
    Some(known.filter(is_given).map(Into::into).collect())
}

fn update(call: &Call, sets: Option<BTreeSet<String>>) -> Act {
    let ended = Second::of(call.time);
    let modified = call.text(MODIFIED).and_then(|date| date.parse().ok());
    let is_its = |date: &Second| (ended - LONGEST_UPDATE..=ended + 1).contains(date);
    let modified = modified.map(Second::of).filter(is_its);
    Act::Update { sets, modified }
}

/// `None` for a change of the description alone.
fn moved(call: &Call) -> Option<Act> {
    let weighted = call.field(WEIGHTS).and_then(|weights| weights.as_object());
    let weighted = weighted
        .into_iter()
        .flatten()
        .map(|(version, _)| &**version);
    let versions = Vec::from_iter(call.text(VERSION).into_iter().chain(weighted));
    let alias = call.text(ALIAS);
    let agents = ["/userIdentity/invokedBy", "/userAgent"].map(|it| call.text(it));
    (!versions.is_empty() || alias.is_none() || call.masks(VERSION)).then(|| Act::Move {
        alias: alias.map(|name| name.chars().take(128).collect()),
        to: versions.iter().take(2).flat_map(|it| it.parse()).collect(),
        by_code_deploy: agents.contains(&Some("codedeploy.amazonaws.com")),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn a_call_relies_on_each_field_without_which_it_reads_otherwise() {
        let (now, place) = (
            "2026-01-05T10:00:00Z",
            AccountRegion::new("111122223333", "us-east-1"),
        );
        let function = json!({"functionName": "orders"});
        let alias = json!({"functionName": "orders", "name": "live", "functionVersion": "2"});
        let routing = json!({"additionalVersionWeights": {"2": 0.1}});
        let weights = json!({"functionName": "orders", "name": "live", "routingConfig": routing});
        for (name, request, response, fields) in [
            ("PublishVersion20150331", &function, Value::Null, 1),
            (
                "UpdateFunctionCode20150331v2",
                &function,
                json!({"lastModified": now}),
                2,
            ),
            ("UpdateAlias20150331", &alias, Value::Null, 3),
            ("UpdateAlias20150331", &weights, Value::Null, 2),
        ] {
            let record = json!({
                "eventName": name, "eventSource": "lambda.amazonaws.com", "eventTime": now,
                "requestParameters": request, "responseElements": response,
            });
            let whole = Call::parse(record.clone()).unwrap();
            assert_eq!(relies_on(&whole).len(), fields, "{name}");
            for field in relies_on(&whole) {
                let mut lacking = record.clone();
                lacking.pointer_mut(field).expect(field).take();
                let lacking = Call::parse(lacking).unwrap();
                assert_ne!(read(&lacking, &place), read(&whole, &place), "{field}");
            }
        }
    }
}

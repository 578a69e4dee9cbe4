//! The guards on the policy from both sides, without AWS. Times are seconds since the epoch.

mod policy;

use aftercare_rules::{
    AccountRegion, Call, DesiredContent, ManualRepair, Note, Rules, Second, Settings, Tags, Verdict,
};
use jiff::Timestamp;
use serde_json::json;

use super::{Context, Finding, decide};
use crate::change::{Change, OVERWRITE};
use crate::fact::{Changes, Fact};
use crate::model::{Api, Memory};
use crate::step::Step;

const NOW: i64 = 10_000;

fn at(second: i64) -> Timestamp {
    Timestamp::from_second(second).unwrap()
}

fn place() -> AccountRegion {
    AccountRegion::new("1", "eu-west-1")
}

fn import(second: i64) -> Fact {
    Fact::Changes(Changes::done(
        [Change::new("PutRestApi", OVERWRITE, "")],
        Second::default() + second,
    ))
}

/// An opted-in API with no policy.
struct Case {
    api: Api,
    memory: Memory,
    notes: Vec<Note<Fact>>,
    manual: Option<ManualRepair>,
    desired: Option<DesiredContent<Step>>,
}

impl Case {
    fn new() -> Self {
        let tags = Tags::from([("aftercare".into(), "repair".into())]);
        let api = Api {
            exports: Default::default(),
            is_reused: false,
            name: "shop".into(),
            tags,
            policy: None,
            policy_meaning: None,
            stages: Vec::new(),
            definition: None,
            read_until: at(NOW),
            deployments: Default::default(),
            operation: None,
        };
        Self {
            api,
            memory: Memory::default(),
            notes: Vec::new(),
            manual: None,
            desired: None,
        }
    }

    fn changed(second: i64) -> Self {
        let mut case = Self::new();
        case.note(second, "tool", [import(second)]);
        case
    }

    fn note(&mut self, second: i64, caller: &str, facts: impl IntoIterator<Item = Fact>) {
        let id = self.notes.len().to_string();
        let record =
            json!({"eventID": id, "eventName": "", "eventSource": "", "eventTime": at(second)});
        for fact in facts {
            let mut note = Note::new(&Call::parse(record.clone()).unwrap(), fact, at(second));
            note.caller.principal = caller.into();
            self.notes.push(note);
        }
        self.notes.sort_by_key(|note| note.time);
    }

    fn findings(&mut self) -> Vec<Finding> {
        let context = Context {
            kind: crate::manifest::MANIFEST.name,
            is_shown: false,
            name: "id",
            place: &place(),
            notes: &self.notes,
            unnamed: &[],
            repairs: &Default::default(),
            settings: &Settings::load(crate::RestApiRules::MANIFEST, &|_| None, None).unwrap(),
            now: at(NOW),
            sweep: false,
            read_only: false,
            manual: self.manual.as_ref(),
            desired: self.desired.as_ref(),
        };
        decide(&context, &self.api, &mut self.memory)
    }

    /// `restore` for a repair, and otherwise the reason.
    fn of_api(&mut self) -> &'static str {
        match self.findings().remove(0) {
            Finding {
                verdict: Verdict::Repair(_),
                ..
            } => "restore",
            finding => finding.reason.code(),
        }
    }
}

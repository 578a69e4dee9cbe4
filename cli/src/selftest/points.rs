//! What the selftest saw of each point under "Unconfirmed on AWS" in the manual.

use std::collections::BTreeSet;

use aftercare_engine::drill::{Point, Sighting};
use aftercare_rules::Call;
use aws_config::SdkConfig;
use serde::Serialize;

use super::tap::Heard;
use crate::kinds::KINDS;

const FIELDS: Point = Point::new(
    "event-fields",
    "Events have the fields that Aftercare reads",
);
const ERROR_CODE: Point = Point::new(
    "error-code",
    "A failed call's event has the API's error code",
);
const USER_AGENT: Point = Point::new(
    "user-agent",
    "CloudTrail keeps the token in a function's user agent",
);
const DENIAL: Point = Point::new("denial", "A denial by a resource's own policy says so");
const CHAT: Point = Point::new("chat-text", "Slack and Teams show a name as plain text");

#[derive(Serialize)]
pub(super) struct Judged {
    pub(super) id: &'static str,
    pub(super) claim: &'static str,
    pub(super) verdict: Finding,
    /// What was amiss.
    pub(super) details: BTreeSet<String>,
}

/// In rising order of weight: one case against outweighs any number for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Finding {
    NotSeen,
    Confirmed,
    Refuted,
}

/// A point, whether it held, and where.
type Case = (Point, bool, Option<String>);

pub(super) fn judge(aws: &SdkConfig, seen: &[Sighting], heard: &[Heard]) -> Vec<Judged> {
    let calls = Vec::from_iter(heard.iter().map(|heard| &heard.call));
    let mut cases = in_any_event(&calls);
    for sighting in seen {
        match sighting {
            Sighting::Answer { point, holds } => cases.push((*point, *holds, None)),
            Sighting::Event {
                point,
                call,
                request,
                test,
            } => {
                let is_meant = |it: &&&Call| {
                    it.name == *call
                        && it.error().is_none()
                        && (request.is_none() || it.text("/requestID") == request.as_deref())
                };
                cases.extend(
                    calls
                        .iter()
                        .filter(is_meant)
                        .map(|it| (*point, test(it), None)),
                );
            }
        }
    }
    let of_kinds = KINDS.iter().flat_map(|kind| (kind.drill)(aws).points());
    let points = [FIELDS, ERROR_CODE, USER_AGENT, DENIAL, CHAT].iter();
    let judged = points.chain(of_kinds).map(|point| {
        let cases = cases.iter().filter(|case| case.0 == *point);
        let verdicts = cases.clone().map(|case| match case.1 {
            true => Finding::Confirmed,
            false => Finding::Refuted,
        });
        let against = cases.filter(|case| !case.1);
        Judged {
            id: point.id,
            claim: point.claim,
            verdict: verdicts.max().unwrap_or(Finding::NotSeen),
            details: against.filter_map(|case| case.2.clone()).collect(),
        }
    });
    judged.collect()
}

/// The oldest call is the selftest's own, so any other principal is a function.
fn in_any_event(calls: &[&Call]) -> Vec<Case> {
    let (mut cases, own) = (Vec::new(), calls.first().and_then(|call| call.actor()));
    for call in calls {
        let name = &call.name;
        if call.actor() != own {
            cases.push((USER_AGENT, call.is_marked(), Some(name.clone())));
        }
        if let Some(code) = call.error() {
            // The only call that a selftest makes fail.
            let is_meant = name == "SetDefaultPolicyVersion";
            let holds = code == "ResourceNotFound";
            cases.extend(is_meant.then(|| (ERROR_CODE, holds, Some(code.into()))));
            continue;
        }
        let kind = KINDS.iter().find(|kind| kind.manifest.watches(call));
        for field in kind.iter().flat_map(|kind| (kind.relies_on)(call)) {
            let lack = format!("{name} lacks {field}");
            cases.push((FIELDS, call.field(field).is_some(), Some(lack)));
        }
    }
    cases
}

#[cfg(test)]
mod tests {
    use aftercare_sandbox::Sandbox;
    use serde_json::{Value, json};

    use super::*;

    fn judged(records: &[Value]) -> Vec<Judged> {
        let heard = records.iter().map(|record| Heard {
            call: Call::parse(record.clone()).unwrap(),
            record: record.clone(),
        });
        judge(&Sandbox::default().config("a"), &[], &Vec::from_iter(heard))
    }

    #[tokio::test]
    async fn the_points_are_the_manuals() {
        let manual = include_str!("../../../docs/limits.md");
        let (_, table) = manual.split_once("## Unconfirmed on AWS").unwrap();
        let rows = table.lines().filter(|line| line.starts_with("| ")).skip(1);
        let listed = BTreeSet::from_iter(rows.map(|row| row.split('`').nth(1).unwrap()));
        let points = judged(&[]);
        assert_eq!(BTreeSet::from_iter(points.iter().map(|it| it.id)), listed);
        assert!(points.iter().all(|it| it.verdict == Finding::NotSeen));
    }

    #[tokio::test]
    async fn one_event_that_lacks_a_field_refutes_what_others_confirm() {
        let update = |version: &str| {
            json!({"eventName": "UpdateDocumentDefaultVersion", "eventSource": "ssm.amazonaws.com",
                "eventTime": "2026-01-05T10:00:00Z",
                "requestParameters": {"name": "a", "documentVersion": version}})
        };
        assert_eq!(judged(&[update("2")])[0].verdict, Finding::Confirmed);
        let fields = judged(&[update("2"), update("***")]).remove(0);
        assert_eq!(fields.verdict, Finding::Refuted);
        let lack = "UpdateDocumentDefaultVersion lacks /requestParameters/documentVersion";
        assert_eq!(Vec::from_iter(fields.details), [lack]);
    }
}

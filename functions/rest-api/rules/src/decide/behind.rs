//! The calls and parts behind a finding, in words for `aftercare show`.

use std::collections::{BTreeMap, BTreeSet};

use aftercare_rules::{CallReport, Evidence, Note, Second};

use super::Context;
use super::difference::Difference;
use super::stage::Rules;
use crate::change::{Change, DOUBTFUL_OVERWRITE};
use crate::fact::{Fact, imports};
use crate::looks::Looks;
use crate::model::Api;
use crate::parts::setting;

/// Every run that changed what the stage lacks, and each move of the stage `since` that second.
pub(super) fn stage(rules: &Rules<'_, '_>, lacks: &[Difference<'_>], since: Second) -> Evidence {
    let edits = lacks.iter().flat_map(|lack| &lack.edits);
    let runs = edits.flat_map(|edit| rules.evidence.runs_behind(edit));
    let runs = BTreeMap::from_iter(runs.map(|run| ((run.caller, run.began), run)));
    let is_behind = |note: &&Note<Fact>| {
        let mut of_runs = runs
            .values()
            .flat_map(|run| run.notes.iter().chain(&run.releases));
        of_runs.any(|of_run| std::ptr::eq(*of_run, *note))
            || note.second().follows(since) && stage_of(&note.fact) == Some(&rules.stage.name)
    };
    let notes = Vec::from_iter(rules.context.notes.iter().filter(is_behind));
    let label = |lack: &Difference<'_>| match lack.is_sure {
        true => lack.label(),
        false => format!("{} (perhaps)", lack.label()),
    };
    let calls = calls(&notes, rules.api, rules.evidence.looks);
    Evidence::new(calls, lacks.iter().map(label).collect())
}

/// The last import, and whatever came with it or after it.
pub(super) fn policy(context: &Context<'_>, api: &Api, looks: &Looks) -> Evidence {
    let since = imports(context.notes).next_back().map(Note::second);
    let notes = context
        .notes
        .iter()
        .filter(|note| since.is_none_or(|since| since.may_precede(note.second())));
    let calls = calls(&Vec::from_iter(notes), api, looks);
    Evidence::new(calls, vec![setting::POLICY.into()])
}

fn stage_of(fact: &Fact) -> Option<&String> {
    match fact {
        Fact::StageMoved { stage, .. }
        | Fact::CanarySet { stage, .. }
        | Fact::CanaryRemoved { stage }
        | Fact::MoveFailed { stage } => Some(stage),
        _ => None,
    }
}

/// Changes come first, since within one second that is the likely order.
fn calls(notes: &[&Note<Fact>], api: &Api, looks: &Looks) -> Vec<CallReport> {
    let paths = looks.paths(api.definition.as_ref());
    let mut calls = Vec::new();
    for note in notes {
        let Some(changes) = note.fact.changes() else {
            continue;
        };
        let call = |change: &Change, second: Second| CallReport {
            time: second.start().unwrap_or(note.time),
            ..match change.call() {
                "" => CallReport::of(note, "(other changes)", ""),
                name => CallReport::of(note, name, subject(change, &paths)),
            }
        };
        for (change, failure) in &changes.failed {
            calls.push(call(change, failure.second).failed(&failure.code));
        }
        for (change, seconds) in &changes.done {
            calls.extend(seconds.iter().map(|second| call(change, *second)));
        }
    }
    let mut told = BTreeSet::new();
    for note in notes.iter().filter(|note| note.fact.changes().is_none()) {
        let of_event = notes.iter().filter(|other| other.event == note.event);
        let facts = Vec::from_iter(of_event.map(|other| &other.fact));
        calls.extend(release(note, &facts, api).filter(|_| told.insert(&note.event)));
    }
    calls
}

fn subject(change: &Change, paths: &BTreeMap<&str, &str>) -> String {
    let subject = change.subject();
    let (id, verb) = subject.split_once(' ').unwrap_or((subject, ""));
    match (change.detail(), paths.get(id)) {
        (DOUBTFUL_OVERWRITE, _) => "overwrite, perhaps with warnings".into(),
        (mode, _) if change.is_import() => mode.into(),
        (detail, _) if change.call() == "UpdateRestApi" => format!("{detail} {subject}"),
        (_, Some(path)) => format!("{verb} {path}").trim().into(),
        _ => subject.into(),
    }
}

/// The one call behind an event's facts about deployments and stages.
fn release(note: &Note<Fact>, facts: &[&Fact], api: &Api) -> Option<CallReport> {
    let (mut name, mut words, mut error) = ("UpdateStage", Vec::new(), None);
    let id = |id: &Option<String>| id.clone().unwrap_or_else(|| "a deployment".into());
    for fact in facts {
        match fact {
            Fact::Deployed { id: made } => {
                name = "CreateDeployment";
                words.push(id(made));
            }
            Fact::DeployFailed { code, .. } => (name, error) = ("CreateDeployment", Some(&**code)),
            Fact::StageMoved { stage, to } => words.push(format!("stage {stage} to {}", id(to))),
            Fact::CanarySet { stage, to } => words.push(format!("canary of {stage} to {}", id(to))),
            Fact::CanaryRemoved { stage } => words.push(format!("canary of {stage} removed")),
            Fact::MoveFailed { stage } => {
                words.push(format!("stage {stage}"));
                error = error.or(Some("an error"));
            }
            _ => {}
        }
    }
    let mut created = api
        .stages
        .iter()
        .filter(|stage| Second::of(stage.created).ties_with(note.second()));
    if name == "UpdateStage" && created.any(|stage| stage_of(&note.fact) == Some(&stage.name)) {
        name = "CreateStage";
    }
    let call = CallReport {
        error: error.map(Into::into),
        ..CallReport::of(note, name, words.join(", "))
    };
    (!words.is_empty() || error.is_some()).then_some(call)
}

//! For each promise, a deliberate break that its check catches.

use aftercare_rules::Status;
use aftercare_simulation::Sabotage::{
    Drops, FailsToWait, Forgets, IgnoresCall, IgnoresFailedCalls, Setting, Withholds,
};
use aftercare_simulation::{Sabotage, Tally, kind_names, kind_of, simulate};

const MOST_SEEDS: usize = 500;

#[cfg(test)]
fn is_caught(kind: &str, sabotage: Sabotage, words: &str) {
    let seeds = (0..).filter(|seed| kind_of(*seed) == kind);
    let mut reports = seeds
        .take(MOST_SEEDS)
        .filter_map(|seed| simulate(kind, seed, Some(sabotage), &mut Tally::new()).err());
    assert!(
        reports.any(|report| report.lines().next().unwrap().contains(words)),
        "{sabotage:?} never led to {words:?} for {kind}"
    );
}

#[test]
fn a_write_with_no_copy() {
    is_caught("iot-policy", Drops("#cop"), "has no copy");
}

#[test]
fn a_write_that_was_not_allowed() {
    is_caught(
        "iot-policy",
        Setting("AFTERCARE_DRY_RUN", "false", "true"),
        "a dry run wrote",
    );
    is_caught("iot-policy", Drops("#pauses"), "during a pause");
    is_caught(
        "ssm-document",
        Setting("AFTERCARE_SSM_DOCUMENT_REPAIR", "*", ""),
        "out of scope",
    );
    for (kind, words) in [
        ("iot-policy", "may have been pruning"),
        ("ssm-document", "had no time"),
        ("rest-api", "not quiet yet"),
        ("s3-replication", "had no time"),
        ("lambda-alias", "had no time"),
        ("s3-notification", "had no time"),
    ] {
        is_caught(kind, Setting("AFTERCARE_SETTLE_SECONDS", "0", "60"), words);
    }
}

#[test]
fn a_write_against_a_persons_choice() {
    is_caught(
        "ssm-document",
        IgnoresCall("UpdateDocumentDefaultVersion"),
        "undid a rollback",
    );
    is_caught(
        "s3-replication",
        IgnoresCall("PutBucketReplication"),
        "older than the last put",
    );
    is_caught(
        "s3-replication",
        Forgets("/work/memory/restores"),
        "fourth restore",
    );
    is_caught("rest-api", IgnoresFailedCalls, "which nobody meant");
    is_caught("lambda-alias", IgnoresFailedCalls, "did not finish");
    is_caught(
        "lambda-alias",
        IgnoresCall("UpdateAlias20150331"),
        "CodeDeploy",
    );
    is_caught(
        "lambda-alias",
        Forgets("/work/memory/aliases"),
        "brought back",
    );
    is_caught(
        "s3-notification",
        Forgets("/work/memory/restores"),
        "fourth restore",
    );
}

#[test]
fn a_wait_that_spends_a_receive() {
    is_caught("ssm-document", FailsToWait, "went back to the queue");
}

#[test]
fn a_write_that_is_not_told() {
    is_caught("ssm-document", Drops("#journal"), "not in the journal");
    is_caught(
        "ssm-document",
        Withholds(Status::Repaired),
        "never published",
    );
}

#[test]
fn a_failure_that_is_neither_repaired_nor_reported() {
    is_caught(
        "rest-api",
        Setting("AFTERCARE_DRY_RUN", "true", "false"),
        "was ordinary",
    );
    is_caught("iot-policy", IgnoresFailedCalls, "lost in silence");
    for kind in kind_names()
        .into_iter()
        .filter(|kind| *kind != "iot-policy")
    {
        is_caught(kind, Withholds(Status::Attention), "and no finding");
    }
}

#[test]
fn a_false_alarm() {
    for kind in kind_names() {
        is_caught(kind, Withholds(Status::Healthy), "false alarm");
    }
}

#[test]
fn a_sweep_that_repeats_itself() {
    is_caught(
        "ssm-document",
        Forgets("/work/open"),
        "a further sweep published",
    );
}

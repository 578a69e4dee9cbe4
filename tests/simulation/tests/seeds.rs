//! The first seeds of each kind. `simulate` runs more.

use aftercare_simulation::{Tally, kind_of, simulate, trace};

const SEEDS: u64 = 450;

#[cfg(test)]
fn keeps_its_promises(kind: &str, write: &str) -> Tally {
    let mut tally = Tally::new();
    // Few of a REST API's runs are ordinary, so it takes more seeds to meet enough of them.
    let seeds = SEEDS * if kind == "rest-api" { 2 } else { 1 };
    for seed in (0..seeds).filter(|seed| kind_of(*seed) == kind) {
        if let Err(report) = simulate(kind, seed, None, &mut tally) {
            panic!("{report}");
        }
    }
    // Runs in which nothing happens would keep every promise too.
    for reached in [
        write,
        "fault: crash after",
        "fault: lease expiry",
        "fault: slow call",
        "fault: event lost",
        "runs with two resources",
    ] {
        assert!(
            tally.get(reached) >= Some(&5),
            "too little {reached}: {tally:#?}"
        );
    }
    tally
}

#[test]
fn iot_policy_keeps_its_promises() {
    keeps_its_promises("iot-policy", "write: DeletePolicyVersion");
}

#[test]
fn ssm_document_keeps_its_promises() {
    keeps_its_promises("ssm-document", "write: UpdateDocumentDefaultVersion");
}

#[test]
fn rest_api_keeps_its_promises() {
    let tally = keeps_its_promises("rest-api", "write: UpdateStage");
    assert!(tally["ordinary runs due"] >= 20, "{tally:#?}");
}

#[test]
fn s3_replication_keeps_its_promises() {
    keeps_its_promises("s3-replication", "write: PutBucketReplication");
}

#[test]
fn lambda_alias_keeps_its_promises() {
    let tally = keeps_its_promises("lambda-alias", "write: UpdateAlias");
    assert!(tally["ordinary runs of a function"] > 0, "{tally:#?}");
}

#[test]
fn s3_notification_keeps_its_promises() {
    keeps_its_promises(
        "s3-notification",
        "write: PutBucketNotificationConfiguration",
    );
}

#[test]
fn a_seed_repeats_exactly() {
    for seed in 0..12 {
        let kind = kind_of(seed);
        assert_eq!(trace(kind, seed), trace(kind, seed));
    }
}

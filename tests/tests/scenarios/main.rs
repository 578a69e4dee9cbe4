//! What Aftercare promises, played in the sandbox through the functions' real entry.

// Helpers outside `#[test]` functions should fail a test as loudly as the test would.
#![allow(clippy::unwrap_used, clippy::panic)]

mod broken;
mod by_hand;
mod clocks;
mod damaged;
mod delivery;
mod edges;
mod faults;
mod format_1;
mod inputs;
mod iot_policy;
mod lambda_alias;
mod late_events;
mod load;
mod lost_updates;
mod notifications;
mod outages;
mod outcomes;
mod policy_revert;
mod real_deployments;
mod rest_api;
mod rest_api_late_events;
mod s3_holds;
mod s3_lagging;
mod s3_notification;
mod s3_replication;
mod scope;
mod ssm_document;
mod surface;
mod sweeps;
mod template;
mod throttled;
mod unanswered;

const NOTHING: [&str; 0] = [];

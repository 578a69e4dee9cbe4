use std::sync::mpsc;
use std::time::Duration;

use aftercare_sandbox::{Fault, Sandbox};
use tokio::time::timeout;

use crate::iot::{fleet, update};
use crate::{last_record, refusal, wait};

fn versions(sandbox: &Sandbox) -> usize {
    sandbox.state().policies["fleet"].versions.len()
}

#[tokio::test(start_paused = true)]
async fn a_refused_call_has_an_event_and_no_effect() {
    for (fault, answer, recorded) in [
        (
            Fault::Throttle,
            "400 ThrottlingException",
            "ThrottlingException",
        ),
        (Fault::ServerError, "500 InternalFailure", "InternalFailure"),
        (
            Fault::NotFound,
            "404 NotFoundException",
            "NotFoundException",
        ),
        (
            Fault::Conflict,
            "409 ConflictException",
            "ConflictException",
        ),
        (
            Fault::BadRequest,
            "400 BadRequestException",
            "BadRequestException",
        ),
        (Fault::Deny, "403 AccessDeniedException", "AccessDenied"),
    ] {
        let (sandbox, iot) = fleet(1).await;
        sandbox.take_calls();
        sandbox.set_faults(move |_| Some(fault));
        assert_eq!(refusal(update(&iot).send().await), answer);
        assert_eq!(last_record(&sandbox)["errorCode"], recorded);
        assert_eq!(
            (versions(&sandbox), sandbox.writes_by("alice").len()),
            (1, 0)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_standing_refusal_meets_one_caller_until_it_is_ended() {
    let (sandbox, iot) = fleet(1).await;
    sandbox.refuse("bob", Some(Fault::Deny));
    update(&iot).send().await.unwrap();
    sandbox.refuse("alice", Some(Fault::Deny));
    update(&iot).send().await.unwrap_err();
    sandbox.refuse("alice", None);
    update(&iot).send().await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn the_retry_of_a_timed_out_write_takes_effect_again() {
    let (sandbox, iot) = fleet(1).await;
    let mut once = Some(Fault::TimeoutAfterEffect);
    sandbox.set_faults(move |_| once.take());
    update(&iot).send().await.unwrap();
    assert_eq!(versions(&sandbox), 3);
}

#[tokio::test(start_paused = true)]
async fn a_hang_falls_before_or_after_the_effect() {
    for (fault, expected) in [(Fault::HangBefore, 1), (Fault::HangAfter, 2)] {
        let (sandbox, iot) = fleet(1).await;
        sandbox.set_faults(move |_| Some(fault));
        assert!(
            timeout(Duration::from_secs(900), update(&iot).send())
                .await
                .is_err()
        );
        assert_eq!(versions(&sandbox), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn a_stale_read_misses_recent_writes_only() {
    let (sandbox, iot) = fleet(2).await;
    wait(10).await;
    update(&iot).send().await.unwrap();
    let get = || iot.get_policy().policy_name("fleet").send();
    sandbox.set_faults(|_| Some(Fault::StaleRead(Duration::from_secs(5))));
    assert_eq!(get().await.unwrap().default_version_id(), Some("2"));
    sandbox.clear_faults();
    assert_eq!(get().await.unwrap().default_version_id(), Some("3"));
}

#[tokio::test(start_paused = true)]
async fn the_observer_sees_both_sides_of_each_write_that_took_effect() {
    let (sandbox, iot) = fleet(4).await;
    let (sender, seen) = mpsc::channel();
    sandbox.set_observer(move |call, before, after| {
        let defaults = [before, after].map(|state| state.policies[&call.resource].default_version);
        sender.send(defaults).unwrap();
    });
    update(&iot).send().await.unwrap();
    update(&iot).send().await.unwrap_err();
    assert_eq!(seen.try_iter().collect::<Vec<_>>(), [[4, 5]]);
}

#[tokio::test(start_paused = true)]
async fn a_missing_operation_says_so() {
    let (_, iot) = fleet(1).await;
    assert_eq!(
        refusal(iot.list_things().send().await),
        "501 NotImplemented"
    );
}

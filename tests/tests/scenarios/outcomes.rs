//! What is published and when, and how waiting ends.

use aftercare_engine::TriggerType;
use aftercare_rules::Status;
use aftercare_tests::{API, IOT, S3, SSM, said, wait};

use crate::NOTHING;
use crate::broken::{Broken, KINDS};

#[tokio::test(start_paused = true)]
async fn a_repair_is_published_journalled_and_logged_once_and_names_its_cause() {
    for kind in KINDS {
        let broken = Broken::new(kind).await;
        broken.world.settle().await;
        broken.assert_repaired_once();
        let [outcome] = &broken.function().take_published()[..] else {
            panic!("{kind} did not publish one outcome");
        };
        assert_eq!(outcome.status, Status::Repaired);
        assert!(outcome.steps.iter().all(|step| step.done));
        assert_eq!(outcome.trigger.source, TriggerType::Event);
        assert!(outcome.trigger.actor.as_ref().unwrap().contains("pipeline"));
        assert_eq!(
            &broken
                .world
                .ledger
                .entry(&outcome.id)
                .await
                .unwrap()
                .outcome,
            outcome
        );
        let logged = broken.function().take_logged();
        assert_eq!(logged.iter().filter(|o| o.id == outcome.id).count(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn repeated_events_our_own_events_and_second_runs_write_nothing() {
    for kind in KINDS {
        let broken = Broken::new(kind).await;
        broken.world.settle().await;
        let before = broken.world.ledger_writes();
        broken.world.repeat_events();
        broken.world.settle().await;
        assert_eq!(broken.world.ledger_writes(), before, "{kind}");
        broken.try_every_path().await;
        broken.assert_repaired_once();
        assert_eq!(broken.published(), [Status::Repaired], "{kind}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_finding_is_published_when_it_opens_and_as_healthy_when_it_closes() {
    let broken = Broken::new(SSM).await;
    let function = broken.function();
    broken.tag("report").await;
    broken.world.settle().await;
    function.sweep().await;
    function.sweep().await;
    assert_eq!(
        said(&function.take_published()),
        ["would-repair default-behind"]
    );

    broken
        .world
        .user
        .set_document_default(&broken.name, 2)
        .await;
    broken.world.settle().await;
    function.sweep().await;
    assert_eq!(said(&function.take_published()), ["healthy default-behind"]);
}

#[tokio::test(start_paused = true)]
async fn an_outcome_stays_owed_until_it_is_published() {
    for kind in KINDS {
        let broken = Broken::new(kind).await;
        broken.function().set_bus_down(true);
        broken.world.settle().await;
        assert!(!broken.function().dead_letters().is_empty(), "{kind}");

        broken.function().set_bus_down(false);
        broken.function().sweep().await;
        broken.function().sweep().await;
        assert_eq!(broken.published(), [Status::Repaired], "{kind}");
        broken.assert_repaired_once();
    }
}

#[tokio::test(start_paused = true)]
async fn waiting_counts_from_the_first_arrival_and_a_duplicate_does_not_prolong_it() {
    for kind in [SSM, API, S3] {
        let broken = Broken::new(kind).await;
        broken.world.run_for(50).await;
        broken.world.repeat_events();
        broken.world.run_for(9).await;
        assert_eq!(broken.world.writes(), NOTHING);
        broken.world.run_for(6).await;
        broken.assert_repaired_once();
    }
}

#[tokio::test(start_paused = true)]
async fn with_no_queue_the_answer_is_waiting_and_the_next_sweep_finishes_the_work() {
    for kind in [SSM, API, S3] {
        let broken = Broken::new(kind).await;
        let (function, started) = (broken.function(), broken.world.aws.now());
        function.remove_queue();
        let mut events = broken.world.aws.take_events();
        let event = events.pop().unwrap();
        broken.world.send(events);
        broken.world.run_for(0).await;
        assert!(said(&function.outcomes(event).await).contains(&"waiting settling".into()));
        assert!(broken.world.aws.now().duration_since(started).as_secs() < 10);
        wait(3600).await;
        function.sweep().await;
        broken.assert_repaired_once();
    }
}

#[tokio::test(start_paused = true)]
async fn an_outcome_carries_no_document_content() {
    let Broken { world, name, .. } = Broken::new(IOT).await;
    assert!(!world.user.update_policy(&name, 6).await);
    world.settle().await;
    let logged = serde_json::to_string(&world[IOT].take_logged()).unwrap();
    assert!(logged.contains("lost-update") && !logged.contains("Statement"));
}

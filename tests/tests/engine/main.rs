//! What the engine does for any kind, shown on a made-up one.

// Helpers outside `#[test]` functions should fail a test as loudly as the test would.
#![allow(clippy::unwrap_used, clippy::panic)]

mod dial;
mod format_1;

use std::time::Duration;

use aftercare_engine::ledger::Pause;
use aftercare_engine::{Outcome, Reconciler, RepairOptions, Resume, Trigger, TriggerType};
use aftercare_rules::Error;
use jiff::Timestamp;
use tokio::time::sleep;

use crate::dial::{Bench, call, said, scene};

const NOTHING: [&str; 0] = [];

/// Looks at the dial unasked, as a sweep does.
async fn visit(engine: &dyn Reconciler) -> Vec<Outcome> {
    let resume = Resume {
        undo: None,
        due: None,
        resource: "a".into(),
        since: Timestamp::MAX,
        trigger: Trigger::of(TriggerType::Sweep),
        manual: None,
    };
    engine.resume(resume).await
}

fn refusal(code: &str, message: &str) -> Error {
    Error::Aws {
        operation: "Turn",
        code: code.into(),
        message: message.into(),
        refused: true,
    }
}

#[tokio::test(start_paused = true)]
async fn a_finding_is_published_again_for_a_new_subject_and_not_for_new_words() {
    let bench = Bench::new();
    for (summary, subject, published) in [("One.", "x", 1), ("Other.", "x", 0), ("Other.", "y", 1)]
    {
        scene(|scene| scene.complaint = Some((summary, subject)));
        visit(&*bench.engine()).await;
        assert_eq!(bench.published().len(), published, "{summary} {subject}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_failure_is_published_again_for_a_new_code_and_not_for_new_words() {
    let bench = Bench::new();
    for (code, words, published) in [("A", "one", 1), ("AException", "other", 0), ("B", "one", 1)] {
        scene(|scene| scene.refusal = Some(refusal(code, words)));
        visit(&*bench.engine()).await;
        assert_eq!(bench.published().len(), published, "{code}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_repair_that_another_guard_stops_is_published_again() {
    let bench = Bench::new();
    let told_once = async |engine: Box<dyn Reconciler>| {
        visit(&*engine).await;
        visit(&*engine).await;
        assert_eq!(bench.published(), ["would-repair low"]);
    };
    told_once(bench.engine_with("AFTERCARE_DIAL_REPAIR", "")).await;
    told_once(bench.engine_with("AFTERCARE_DRY_RUN", "true")).await;
    let pause = Pause {
        kind: None,
        resource: None,
        since: Timestamp::default(),
        by: "dana".into(),
        term: Default::default(),
    };
    bench.environment.ledger.pause(&pause).await.unwrap();
    told_once(bench.engine()).await;
}

#[tokio::test(start_paused = true)]
async fn a_failure_with_no_name_is_no_finding_and_reaches_its_own_batch_and_later_ones() {
    let bench = Bench::new();
    let batch = [call("Choose", "1", ""), call("Fail", "2", "")];
    let (mut replay, mut replayed) = (bench.engine().replay(), Vec::new());
    for call in &batch {
        replayed.extend(replay.add(call).await);
    }
    replayed.extend(replay.finish().await);
    assert_eq!(
        said(&replayed),
        ["skipped call-failed", "attention run-failed"]
    );
    assert_eq!(said(&bench.engine().check("a").await), ["would-repair low"]);

    bench.engine().events(&batch).await;
    assert_eq!(bench.published(), ["attention run-failed"]);
    assert_eq!(
        said(&bench.engine().check("b").await),
        ["attention run-failed"]
    );
    let many = Vec::from_iter((2..50).map(|id| call("Fail", &id.to_string(), "")));
    bench.engine().events(&many).await;
    visit(&*bench.engine()).await;
    assert_eq!(scene(|scene| (scene.unnamed_seen, scene.writes)), (3, 0));
}

#[tokio::test(start_paused = true)]
async fn a_failure_with_no_name_that_comes_during_the_reads_stops_the_write() {
    let bench = Bench::new();
    scene(|scene| scene.read_seconds = 2);
    let engine = bench.engine();
    let (outcomes, _) = tokio::join!(visit(&*engine), async {
        sleep(Duration::from_secs(1)).await;
        engine.events(&[call("Fail", "1", "")]).await
    });
    assert_eq!(said(&outcomes), ["attention run-failed"]);
}

#[tokio::test(start_paused = true)]
async fn our_own_failure_with_no_name_is_not_noted() {
    let bench = Bench::new();
    let ours = call("Fail", "1", "aftercare/00000000000000ff aws-sdk-rust/1.3");
    let theirs = call("Fail", "2", "aftercare/1.0");
    bench.engine().events(&[ours, theirs]).await;
    bench.engine().check("a").await;
    assert_eq!(scene(|scene| scene.unnamed_seen), 1);
}

/// A repair, and then an event from before it.
async fn overtaken(bench: &Bench) -> Outcome {
    let repaired = visit(&*bench.engine()).await.remove(0);
    sleep(Duration::from_secs(5)).await;
    bench.engine().events(&[call("Choose", "1", "")]).await;
    visit(&*bench.engine()).await;
    let published = bench.sent.published.take();
    assert_eq!(said(&published), ["repaired low", "attention overtaken"]);
    let command = published[1].next.clone().unwrap().command.unwrap();
    assert_eq!(
        command,
        format!("aftercare undo {} --region r", repaired.id)
    );
    repaired
}

#[tokio::test(start_paused = true)]
async fn an_overtaken_repair_is_closed_by_its_undo() {
    let bench = Bench::new();
    let id = overtaken(&bench).await.id;
    let entry = bench.environment.ledger.entry(&id).await.unwrap();
    let undone = bench
        .engine()
        .undo(&entry.outcome.id, &RepairOptions::default())
        .await;
    assert_eq!(said(&undone), ["repaired undo", "attention held"]);
    visit(&*bench.engine()).await;
    assert_eq!(
        bench.published(),
        ["repaired undo", "attention held", "healthy overtaken"]
    );
}

#[tokio::test(start_paused = true)]
async fn an_overtaken_repair_is_dismissed_by_an_override_and_not_by_its_preview() {
    let bench = Bench::new();
    overtaken(&bench).await;
    let options = |preview| RepairOptions {
        overrides: vec!["overtaken".into()],
        preview,
        ..RepairOptions::default()
    };
    bench.engine().repair("a", &options(true)).await;
    bench.engine().repair("a", &RepairOptions::default()).await;
    assert_eq!(bench.published(), NOTHING);
    bench.engine().repair("a", &options(false)).await;
    assert_eq!(said(&visit(&*bench.engine()).await), ["healthy in-order"]);
    assert_eq!(bench.published(), ["healthy overtaken"]);
}

#[tokio::test(start_paused = true)]
async fn a_new_repair_replaces_the_last_and_says_that_it_was_by_hand() {
    let bench = Bench::new();
    visit(&*bench.engine()).await;
    scene(|scene| scene.value = 0);
    bench.engine().repair("a", &RepairOptions::default()).await;
    sleep(Duration::from_secs(5)).await;
    bench.engine().events(&[call("Choose", "1", "")]).await;
    assert_eq!(bench.published(), ["repaired low", "repaired low"]);
}

#[tokio::test(start_paused = true)]
async fn a_passing_refusal_is_tried_again_after_growing_pauses_and_no_sooner() {
    let bench = Bench::new();
    scene(|scene| scene.refusal = Some(refusal("Conflict", "").passing()));
    let mut outcomes = visit(&*bench.engine()).await;
    for pause in [5, 5, 10, 20, 40, 80, 160, 300, 300] {
        assert_eq!(said(&outcomes), ["waiting queued"]);
        let (resume, delay) = bench.sent.resumes.take().remove(0);
        assert_eq!(delay.as_secs(), pause);
        let writes = scene(|scene| scene.writes);
        bench.engine().events(&[call("Choose", "1", "")]).await;
        assert_eq!(scene(|scene| scene.writes), writes);
        sleep(delay).await;
        outcomes = bench.engine().resume(resume).await;
    }
    scene(|scene| scene.refusal = None);
    bench.engine().repair("a", &RepairOptions::default()).await;
    assert_eq!(bench.published(), ["repaired low"]);
    assert_eq!(said(&bench.journal().await), ["repaired low"]);
}

#[tokio::test(start_paused = true)]
async fn a_lasting_refusal_is_one_message_and_is_not_tried_again() {
    let bench = Bench::new();
    scene(|scene| scene.refusal = Some(refusal("BadRequest", "No integration").lasting()));
    let outcomes = visit(&*bench.engine()).await;
    assert_eq!(said(&outcomes), ["attention held"]);
    assert_eq!(outcomes[0].summary, "No integration");
    visit(&*bench.engine()).await;
    assert_eq!(scene(|scene| scene.writes), 1);
    assert_eq!(bench.published(), ["attention held"]);
    let mut journal = said(&bench.journal().await);
    journal.sort();
    assert_eq!(journal, ["attention held", "skipped write-refused"]);
}

#[tokio::test(start_paused = true)]
async fn rules_that_ask_again_for_a_refused_write_get_a_failure_and_no_second_call() {
    let bench = Bench::new();
    scene(|scene| scene.refusal = Some(refusal("BadRequest", "no").lasting()));
    scene(|scene| scene.ignores_refusals = true);
    assert_eq!(said(&visit(&*bench.engine()).await), ["failed aws-error"]);
    assert_eq!(scene(|scene| scene.writes), 1);
}

#[tokio::test(start_paused = true)]
async fn nothing_is_written_on_reads_that_began_over_30_seconds_ago() {
    for (seconds, outcome, writes) in [(29, "repaired low", 1), (31, "failed reads-too-slow", 0)] {
        let bench = Bench::new();
        scene(|scene| scene.read_seconds = seconds);
        assert_eq!(said(&visit(&*bench.engine()).await), [outcome]);
        assert_eq!(scene(|scene| scene.writes), writes);
    }
}

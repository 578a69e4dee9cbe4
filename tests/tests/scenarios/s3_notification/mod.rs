//! A second owner that drops a bucket's notifications. The submodules are the ways in which a repair could hurt.

mod by_hand;
mod meant;
mod timing;

use std::ops::Deref;

use aftercare_engine::Outcome;
use aftercare_rules::Severity;
use aftercare_sandbox::Agent;
use aftercare_tests::{AFTERCARE, NOTIFICATION, User, World, said, wait};

use crate::NOTHING;

const NAME: &str = "uploads";
const REPLACED: &str = "notification-replaced";
const WIPED: &str = "notification-wiped";
const RESTORED: [&str; 1] = ["repaired notification-wiped"];

/// An opted-in bucket, on which CDK's handler has put an entry for `billing`. `user` is Terraform.
struct Shared {
    world: World,
    cdk: User,
}

impl Deref for Shared {
    type Target = World;

    fn deref(&self) -> &World {
        &self.world
    }
}

impl Shared {
    async fn empty() -> Self {
        let world = World::default();
        world.user.create_bucket(NAME).await;
        world.user.scope_bucket(NAME, "repair").await;
        world.run_for(600).await;
        let cdk = User::with(&world.aws, "cdk", Agent::Boto3);
        Self { world, cdk }
    }

    async fn new() -> Self {
        let bucket = Self::empty().await;
        assert_eq!(bucket.put(&bucket.cdk, &["billing"]).await, NOTHING);
        bucket
    }

    fn as_a(&self, name: &str, agent: Agent) -> User {
        User::with(&self.aws, name, agent)
    }

    /// What is published until all is quiet.
    async fn outcomes(&self) -> Vec<Outcome> {
        self.settle().await;
        wait(600).await;
        self[NOTIFICATION].take_published()
    }

    async fn put(&self, user: &User, queues: &[&str]) -> Vec<String> {
        user.notify(NAME, queues).await;
        said(&self.outcomes().await)
    }

    /// The one outcome that is published, which must be this hold.
    async fn held(&self, reason: &str, severity: Severity) -> Outcome {
        let mut outcomes = self.outcomes().await;
        assert_eq!(
            said(&outcomes),
            [format!("attention {reason}")],
            "{outcomes:#?}"
        );
        assert_eq!(outcomes[0].severity, severity, "{outcomes:#?}");
        outcomes.remove(0)
    }

    /// What a check says after a sweep, once all is quiet.
    async fn stands(&self) -> String {
        self[NOTIFICATION].sweep().await;
        self.outcomes().await;
        said(&self[NOTIFICATION].check(NAME).await).join(", ")
    }

    async fn repair(&self, overrides: &[&str]) -> Vec<Outcome> {
        self[NOTIFICATION].repair(NAME, overrides).await
    }

    fn queues(&self) -> Vec<String> {
        self.notified(NAME)
    }
}

#[tokio::test(start_paused = true)]
async fn a_second_owners_put_is_held_and_an_override_merges_the_two() {
    let bucket = Shared::new().await;
    let id = bucket.aws.state().buckets[NAME].notifications[0].id.clone();
    bucket.user.notify(NAME, &["thumbnails"]).await;
    let hold = bucket.held(REPLACED, Severity::Critical).await;
    assert_eq!(
        hold.summary,
        "Its notifications to \"arn:aws:sqs:eu-west-1:111122223333:billing\" were removed at \
         2026-01-05T10:20:10Z. Another caller had made them. S3 does not send the events of a gap again."
    );
    assert_eq!(
        said(&bucket.repair(&[]).await),
        [format!("attention {REPLACED}")]
    );
    assert_eq!(bucket.writes(), NOTHING);

    let merge = bucket.repair(&[REPLACED]).await.remove(0);
    assert!(
        merge
            .summary
            .contains("The gap began at 2026-01-05T10:20:10Z and ended just after")
    );
    assert_eq!(bucket.queues(), ["billing", "thumbnails"]);
    assert!(
        bucket.aws.state().buckets[NAME]
            .notifications
            .iter()
            .any(|it| it.id == id)
    );
    assert_eq!(bucket.stands().await, "healthy in-order");

    // The entry is still CDK's, so Terraform's next apply is caught too.
    bucket.user.notify(NAME, &["thumbnails"]).await;
    bucket.held(REPLACED, Severity::Critical).await;
}

#[tokio::test(start_paused = true)]
async fn entries_that_overlap_are_not_merged_and_s3_is_asked_once() {
    let bucket = Shared::new().await;
    bucket.put(&bucket.user, &["thumbnails@billing"]).await;
    let refusal = bucket.repair(&[REPLACED]).await;
    let refusal = refusal
        .iter()
        .find(|it| it.reason == "merge-refused")
        .unwrap();
    assert!(
        refusal
            .summary
            .contains("Configuration is ambiguously defined")
    );
    let again = refusal.next.as_ref().unwrap().command.as_ref().unwrap();
    assert!(
        again.contains("--override notification-replaced"),
        "{again}"
    );
    assert_eq!(bucket.stands().await, format!("attention {REPLACED}"));
    assert_eq!(bucket.queues(), ["thumbnails"]);
    let calls = bucket.aws.calls().into_iter();
    assert_eq!(
        calls
            .filter(|it| it.caller == AFTERCARE && it.write)
            .count(),
        1
    );
}

#[tokio::test(start_paused = true)]
async fn what_a_tool_wipes_of_another_programs_is_restored_after_the_settle_time() {
    for tool in [Agent::Terraform, Agent::Pulumi, Agent::CloudFormation] {
        let bucket = Shared::new().await;
        bucket.as_a("tool", tool).notify(NAME, &[]).await;
        bucket.run_for(59).await;
        assert_eq!(bucket.writes(), NOTHING);
        let outcomes = bucket.outcomes().await;
        assert_eq!(said(&outcomes), RESTORED);
        assert_eq!(
            outcomes[0].severity,
            Severity::Critical,
            "the gap's events are lost"
        );
        assert_eq!(
            (bucket.stands().await, bucket.queues()),
            ("healthy in-order".into(), vec!["billing".into()])
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_destroy_gives_up_the_tools_own_entries_and_only_the_others_come_back() {
    let bucket = Shared::empty().await;
    bucket.put(&bucket.user, &["thumbnails"]).await;
    bucket.put(&bucket.cdk, &["thumbnails", "billing"]).await;
    assert_eq!(bucket.put(&bucket.user, &[]).await, RESTORED);
    assert_eq!(
        (bucket.stands().await, bucket.queues()),
        ("healthy in-order".into(), vec!["billing".into()])
    );
}

#[tokio::test(start_paused = true)]
async fn the_fourth_wipe_in_a_day_is_held_and_time_does_not_lift_that() {
    let bucket = Shared::new().await;
    for _ in 0..3 {
        assert_eq!(bucket.put(&bucket.user, &[]).await, RESTORED);
    }
    bucket.user.notify(NAME, &[]).await;
    bucket.held("restore-limit", Severity::Critical).await;
    wait(2 * 86_400).await;
    assert_eq!(bucket.stands().await, "attention restore-limit");
    assert_eq!(
        said(&bucket.repair(&["restore-limit"]).await)[0],
        RESTORED[0]
    );
    bucket.outcomes().await;
    assert_eq!(bucket.put(&bucket.user, &[]).await, RESTORED);
}

#[tokio::test(start_paused = true)]
async fn entries_that_come_back_by_themselves_leave_a_gap_that_is_told_for_a_day() {
    for is_dismissed in [false, true] {
        let bucket = Shared::new().await;
        bucket.user.notify(NAME, &["thumbnails"]).await;
        bucket.run_for(30).await;
        bucket.cdk.notify(NAME, &["thumbnails", "billing"]).await;
        let gap = bucket.held("notification-gap", Severity::Warning).await;
        assert!(
            gap.summary
                .contains("removed at 2026-01-05T10:20:10Z and was back at 2026-01-05T10:20:40Z")
        );
        match is_dismissed {
            true => drop(bucket.repair(&["notification-gap"]).await),
            false => wait(86_400).await,
        }
        assert_eq!(bucket.stands().await, "healthy in-order");
    }
}

#[tokio::test(start_paused = true)]
async fn a_hold_names_five_destinations() {
    for (count, end) in [
        (5, ":e\" were removed"),
        (6, ":e\", and 1 more were removed"),
    ] {
        let bucket = Shared::empty().await;
        bucket
            .put(&bucket.cdk, &["a", "b", "c", "d", "e", "f"][..count])
            .await;
        bucket.user.notify(NAME, &["thumbnails"]).await;
        assert!(
            bucket
                .held(REPLACED, Severity::Critical)
                .await
                .summary
                .contains(end)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_bucket_at_rest_costs_no_ledger_write_and_one_with_no_notifications_one_call() {
    for (bucket, calls) in [(Shared::empty().await, 1), (Shared::new().await, 3)] {
        bucket.stands().await;
        bucket.aws.take_calls();
        bucket.forget_ledger_writes();
        bucket[NOTIFICATION].sweep().await;
        assert_eq!(bucket.aws.calls().len(), 1 + calls);
        assert_eq!(bucket.ledger_writes(), 2, "the sweep's own start and end");
    }
}

#[tokio::test(start_paused = true)]
async fn a_refused_put_is_a_lost_update_until_a_put_succeeds_or_a_person_says_so() {
    for is_dismissed in [false, true] {
        let bucket = Shared::empty().await;
        assert!(
            !bucket
                .as_a("person", Agent::Console)
                .try_to_notify(NAME, &["a@x", "b@x"])
                .await
        );
        assert_eq!(said(&bucket.outcomes().await), NOTHING);
        assert!(!bucket.user.try_to_notify(NAME, &["a@x", "b@x"]).await);
        bucket.held("lost-update", Severity::Warning).await;
        match is_dismissed {
            true => drop(bucket.repair(&["lost-update"]).await),
            false => bucket.user.notify(NAME, &["a"]).await,
        }
        assert_eq!(bucket.stands().await, "healthy in-order");
    }
}

#[tokio::test(start_paused = true)]
async fn a_record_keeps_the_last_two_hundred_entries() {
    let bucket = Shared::empty().await;
    for round in 0..3 {
        let queues = Vec::from_iter((0..90).map(|number| format!("q{round}-{number}")));
        let script = bucket.as_a(&format!("script-{round}"), Agent::AwsCli);
        assert!(script.try_to_notify(NAME, &queues).await);
        bucket.outcomes().await;
    }
    bucket.repair(&[REPLACED]).await;
    let queues = bucket.queues();
    assert_eq!(
        (
            queues.len(),
            queues.iter().filter(|it| it.starts_with("q0")).count()
        ),
        (200, 20)
    );
}

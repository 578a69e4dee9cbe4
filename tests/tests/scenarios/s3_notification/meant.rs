//! Removals that are meant, or may be.

use aws_sdk_s3::types::{NotificationConfiguration, QueueConfiguration};

use super::*;

/// Has a role's calls come from another of its sessions.
fn send_from_session(bucket: &Shared, session: &str) {
    let mut events = bucket.aws.take_events();
    for event in &mut events {
        let arn = &mut event["detail"]["userIdentity"]["arn"];
        *arn = arn.as_str().unwrap().replace("/session", session).into();
    }
    bucket.send(events);
}

#[tokio::test(start_paused = true)]
async fn an_owner_edits_and_removes_its_own_entries_in_silence_whatever_their_ids() {
    let bucket = Shared::new().await;
    for queues in [
        &["billing"][..],
        &["billing@elsewhere"],
        &["other"],
        &["billing"],
        &[],
    ] {
        assert_eq!(bucket.put(&bucket.cdk, queues).await, NOTHING, "{queues:?}");
    }
    wait(7200).await;
    assert_eq!(
        (bucket.stands().await, bucket.writes()),
        ("healthy in-order".into(), vec![])
    );
}

#[tokio::test(start_paused = true)]
async fn another_session_of_the_role_is_the_owner_unless_it_replaces_everything() {
    let bucket = Shared::empty().await;
    bucket.put(&bucket.user, &["a", "b"]).await;
    bucket.user.notify(NAME, &["a"]).await;
    send_from_session(&bucket, "/build-2");
    assert_eq!(said(&bucket.outcomes().await), NOTHING);
    bucket.user.notify(NAME, &["c"]).await;
    send_from_session(&bucket, "/another-repository");
    bucket.held(REPLACED, Severity::Warning).await;
}

#[tokio::test(start_paused = true)]
async fn a_tool_that_empties_its_own_entries_is_only_noted() {
    let bucket = Shared::empty().await;
    bucket.put(&bucket.user, &["thumbnails"]).await;
    bucket.user.notify(NAME, &[]).await;
    bucket.held(WIPED, Severity::Info).await;
    wait(7200).await;
    assert_eq!(
        said(&bucket.repair(&[]).await),
        [format!("attention {WIPED}")]
    );
    assert_eq!(bucket.stands().await, format!("attention {WIPED}"));
    assert_eq!(
        bucket.put(&bucket.cdk, &["billing"]).await,
        [format!("healthy {WIPED}")]
    );
    assert_eq!(bucket.writes(), NOTHING);
}

#[tokio::test(start_paused = true)]
async fn a_destroy_under_another_role_or_with_pulumi_is_not_undone() {
    for agent in [Agent::Terraform, Agent::Pulumi] {
        let bucket = Shared::empty().await;
        bucket.put(&bucket.user, &["thumbnails"]).await;
        bucket.as_a("laptop", agent).notify(NAME, &[]).await;
        bucket.held(WIPED, Severity::Critical).await;
        assert_eq!(said(&bucket.repair(&[WIPED]).await), RESTORED);
    }
}

#[tokio::test(start_paused = true)]
async fn an_entry_that_a_tool_has_declared_is_its_own_too() {
    let bucket = Shared::new().await;
    bucket.put(&bucket.user, &["billing", "thumbnails"]).await;
    assert_eq!(bucket.put(&bucket.user, &["thumbnails"]).await, NOTHING);

    // Also when that put was not the last before we looked.
    let bucket = Shared::new().await;
    bucket.user.notify(NAME, &["billing"]).await;
    wait(2).await;
    bucket.put(&bucket.cdk, &["billing"]).await;
    assert_eq!(
        bucket.put(&bucket.user, &[]).await,
        [format!("attention {WIPED}")]
    );
}

#[tokio::test(start_paused = true)]
async fn cdks_handler_and_the_console_own_only_what_they_add() {
    for (agent, severity) in [
        (Agent::Boto3, Severity::Critical),
        (Agent::Console, Severity::Warning),
    ] {
        let bucket = Shared::empty().await;
        let other = bucket.as_a("other", agent);
        bucket.put(&bucket.user, &["thumbnails"]).await;
        assert_eq!(bucket.put(&other, &["thumbnails", "audit"]).await, NOTHING);
        // CDK's own bucket gets an empty configuration when its stack is deleted.
        other.notify(NAME, &[]).await;
        assert!(
            !bucket
                .held(REPLACED, severity)
                .await
                .summary
                .contains("audit")
        );
        assert_eq!(bucket.writes(), NOTHING);
    }
}

#[tokio::test(start_paused = true)]
async fn a_hold_ends_when_the_owners_tool_no_longer_declares_the_entry_and_not_before() {
    let bucket = Shared::empty().await;
    bucket.put(&bucket.user, &["thumbnails"]).await;
    bucket.put(&bucket.cdk, &["billing"]).await;
    for (user, queues) in [
        (&bucket.cdk, &["billing", "audit"][..]),
        (
            &bucket.as_a("stack", Agent::CloudFormation),
            &["billing", "audit"],
        ),
    ] {
        assert_eq!(bucket.put(user, queues).await, NOTHING);
    }
    wait(7200).await;
    assert_eq!(bucket.stands().await, format!("attention {REPLACED}"));
    assert_eq!(
        bucket.put(&bucket.user, &["billing", "audit"]).await,
        [format!("healthy {REPLACED}")]
    );

    // A script may only have added to what it found.
    let bucket = Shared::new().await;
    bucket.put(&bucket.user, &["thumbnails"]).await;
    assert_eq!(
        bucket.put(&bucket.cdk, &["thumbnails", "audit"]).await,
        NOTHING
    );
    // Nor does it end when the second owner leaves.
    bucket.put(&bucket.user, &[]).await;
    assert_eq!(
        (bucket.stands().await, bucket.writes()),
        (format!("attention {REPLACED}"), vec![])
    );
}

#[tokio::test(start_paused = true)]
async fn entries_from_before_the_install_have_no_known_owner() {
    for (queues, answer) in [
        (&["billing@elsewhere"][..], &[][..]),
        (&["thumbnails"], &["attention notification-replaced"]),
        (&[], &["attention notification-wiped"]),
    ] {
        let world = World::default();
        let bucket = Shared {
            cdk: User::new(&world.aws, "cdk"),
            world,
        };
        bucket[NOTIFICATION].set("AFTERCARE_S3_NOTIFICATION_REPAIR", "*");
        bucket.user.create_bucket(NAME).await;
        bucket.user.notify(NAME, &["billing"]).await;
        bucket.lose_events();
        wait(600).await;
        // This is the first that we hear, and the script only keeps what it found.
        bucket.put(&bucket.cdk, &["billing"]).await;
        assert_eq!(bucket.put(&bucket.user, queues).await, answer);
    }
}

#[tokio::test(start_paused = true)]
async fn on_purpose_accepts_the_loss_and_later_losses_are_still_told() {
    let bucket = Shared::new().await;
    bucket.put(&bucket.user, &["thumbnails"]).await;
    bucket.repair(&["on-purpose"]).await;
    assert_eq!(
        (bucket.stands().await, bucket.writes()),
        ("healthy in-order".into(), vec![])
    );
    assert_eq!(
        bucket.put(&bucket.cdk, &["billing"]).await,
        [format!("attention {REPLACED}")]
    );
}

#[tokio::test(start_paused = true)]
async fn a_wipe_while_the_bucket_is_off_is_not_undone_afterwards() {
    for lag in [0, 5] {
        let bucket = Shared::new().await;
        bucket.user.scope_bucket(NAME, "off").await;
        let stale = aftercare_sandbox::Fault::StaleRead(std::time::Duration::from_secs(lag));
        bucket.fail("GetBucketNotificationConfiguration", stale);
        assert_eq!(bucket.put(&bucket.user, &[]).await, NOTHING);
        bucket.user.scope_bucket(NAME, "repair").await;
        assert_eq!(bucket.stands().await, "attention not-retroactive");
    }
}

#[tokio::test(start_paused = true)]
async fn a_new_bucket_that_has_what_the_old_one_lost_has_had_no_gap() {
    let bucket = Shared::new().await;
    bucket.put(&bucket.user, &["thumbnails"]).await;
    bucket.user.delete_bucket(NAME).await;
    bucket.user.create_bucket(NAME).await;
    bucket.put(&bucket.cdk, &["billing"]).await;
    assert_eq!(bucket.stands().await, "healthy in-order");
}

#[tokio::test(start_paused = true)]
async fn a_new_bucket_of_the_same_name_gets_nothing_of_the_old_ones() {
    for is_heard in [true, false] {
        let bucket = Shared::new().await;
        bucket.user.delete_bucket(NAME).await;
        bucket.user.create_bucket(NAME).await;
        bucket.user.scope_bucket(NAME, "repair").await;
        if !is_heard {
            bucket.lose_events();
        }
        assert_eq!(
            bucket.put(&bucket.user, &[]).await,
            ["attention stale-copy"][..(!is_heard).into()]
        );
        assert_eq!(bucket.writes(), NOTHING);
    }
}

#[tokio::test(start_paused = true)]
async fn in_us_east_1_creating_the_bucket_again_makes_no_new_one() {
    let world = World::in_region("us-east-1");
    let bucket = Shared {
        cdk: User::new(&world.aws, "cdk"),
        world,
    };
    bucket.user.create_bucket(NAME).await;
    bucket.user.scope_bucket(NAME, "repair").await;
    bucket.put(&bucket.cdk, &["billing"]).await;
    bucket.user.create_bucket(NAME).await;
    assert_eq!(bucket.put(&bucket.user, &[]).await, RESTORED);
}

#[tokio::test(start_paused = true)]
async fn two_resources_of_one_caller_that_overwrite_each_other_are_noted() {
    let bucket = Shared::empty().await;
    bucket.put(&bucket.user, &["first"]).await;
    bucket.user.notify(NAME, &["second"]).await;
    bucket.held(REPLACED, Severity::Info).await;
    wait(7200).await;
    assert_eq!(bucket.stands().await, format!("attention {REPLACED}"));
    bucket.repair(&[REPLACED]).await;
    assert_eq!(bucket.queues(), ["first", "second"]);
}

#[tokio::test(start_paused = true)]
async fn what_was_made_in_the_console_may_have_been_imported_and_is_not_restored_unasked() {
    let bucket = Shared::empty().await;
    bucket
        .put(&bucket.as_a("person", Agent::Console), &["audit"])
        .await;
    assert_eq!(
        bucket.put(&bucket.user, &[]).await,
        [format!("attention {WIPED}")]
    );
}

#[tokio::test(start_paused = true)]
async fn a_later_session_of_the_owner_ends_a_hold_unless_its_own_role_dropped_the_entry() {
    for (role, answer) in [
        ("other", "healthy in-order"),
        ("pipeline", "attention notification-replaced"),
    ] {
        let bucket = Shared::empty().await;
        bucket.put(&bucket.user, &["first"]).await;
        for (user, session) in [
            (&bucket.as_a(role, Agent::Terraform), "/2"),
            (&bucket.user, "/3"),
        ] {
            user.notify(NAME, &["second"]).await;
            send_from_session(&bucket, session);
            bucket.outcomes().await;
        }
        assert_eq!(bucket.stands().await, answer);
    }
}

#[tokio::test(start_paused = true)]
async fn an_entry_with_terraforms_id_is_its_own_to_remove_though_its_put_went_unheard() {
    let bucket = Shared::empty().await;
    let entry = QueueConfiguration::builder().id("tf-s3-queue-20260105101000000000000001");
    let entry = entry.queue_arn("arn:aws:sqs:eu-west-1:111122223333:thumbnails");
    let entry = entry.events("s3:ObjectCreated:*".into()).build().unwrap();
    let all = NotificationConfiguration::builder().queue_configurations(entry);
    // CDK's handler keeps what it finds, and only its event arrives.
    for user in [&bucket.user, &bucket.cdk] {
        bucket.lose_events();
        let put = user.s3.put_bucket_notification_configuration().bucket(NAME);
        let put = put.notification_configuration(all.clone().build());
        put.send().await.unwrap();
    }
    bucket.outcomes().await;

    bucket.put(&bucket.user, &[]).await;
    assert_eq!(bucket.writes(), NOTHING);
}

//! `undo`, `--from` and purges.

use std::time::Duration;

use aftercare_engine::RepairOptions;
use aftercare_rules::Content;
use aftercare_sandbox::Fault;

use super::*;

async fn deliver(bucket: &Shared, entries: &str) -> Vec<String> {
    let text =
        format!("<NotificationConfiguration xmlns='urn:s3'>{entries}</NotificationConfiguration>");
    let content = Some(Content {
        text,
        secret: false,
    });
    let order = RepairOptions {
        content,
        ..RepairOptions::default()
    };
    said(&bucket[NOTIFICATION].engine().repair(NAME, &order).await)
}

fn entry(id: &str, queue: &str, rules: &str) -> String {
    format!(
        "<QueueConfiguration><Event>s3:ObjectCreated:*</Event><Id>{id}</Id>\
         <Queue>arn:aws:sqs:eu-west-1:111122223333:{queue}</Queue><Filter><S3Key>\
         <FilterRule><Name>prefix</Name><Value>{queue}/</Value></FilterRule>{rules}</S3Key></Filter></QueueConfiguration>"
    )
}

#[tokio::test(start_paused = true)]
async fn an_undo_takes_the_entries_out_again_and_holds() {
    let bucket = Shared::new().await;
    bucket.user.notify(NAME, &[]).await;
    let repair = bucket.outcomes().await.remove(0);
    assert_eq!(said(&bucket.undo(&repair).await), ["repaired undo"]);
    assert_eq!(said(&bucket.undo(&repair).await), ["healthy in-order"]);
    bucket[NOTIFICATION].take_published();
    bucket[NOTIFICATION].sweep().await;
    bucket.held("rolled-back", Severity::Info).await;
    assert_eq!(
        bucket.put(&bucket.cdk, &["billing"]).await,
        ["healthy rolled-back"]
    );
}

#[tokio::test(start_paused = true)]
async fn an_undo_leaves_a_later_put_alone_heard_of_or_not() {
    for (queues, is_heard) in [(&["billing"][..], true), (&["billing", "audit"], false)] {
        let bucket = Shared::new().await;
        bucket.user.notify(NAME, &[]).await;
        let repair = bucket.outcomes().await.remove(0);
        bucket.cdk.notify(NAME, queues).await;
        if !is_heard {
            bucket.lose_events();
        }
        bucket.outcomes().await;
        assert_eq!(
            said(&bucket.undo(&repair).await),
            ["attention changed-since"]
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_file_is_compared_by_its_meaning_and_what_it_replaces_is_no_loss() {
    let bucket = Shared::new().await;
    let blank = "<FilterRule><Name>Suffix</Name><Value/></FilterRule>";
    assert_eq!(
        deliver(&bucket, &entry("mine", "billing", blank)).await,
        ["healthy in-order"]
    );
    assert!(!bucket.user.try_to_notify(NAME, &["a@x", "b@x"]).await);
    bucket.outcomes().await;
    let both = entry("1", "audit", "") + "<EventBridgeConfiguration/>";
    assert_eq!(deliver(&bucket, &both).await, ["repaired content-differs"]);
    assert_eq!(
        (bucket.stands().await, bucket.queues()),
        (
            "healthy in-order".into(),
            vec![String::new(), "audit".into()]
        )
    );
    assert_eq!(deliver(&bucket, "<").await, ["attention bad-input"]);

    bucket.user.notify(NAME, &["thumbnails"]).await;
    let hold = bucket.held(REPLACED, Severity::Warning).await;
    assert!(hold.summary.contains("\"EventBridge\", \"arn:"));
}

#[tokio::test(start_paused = true)]
async fn an_entry_whose_id_was_taken_meanwhile_is_merged_under_a_new_one() {
    let bucket = Shared::empty().await;
    deliver(&bucket, &entry("same", "billing", "")).await;
    bucket.outcomes().await;
    let queue = aws_sdk_s3::types::QueueConfiguration::builder()
        .id("same")
        .events("s3:ObjectRemoved:*".into());
    let queue = queue
        .queue_arn("arn:aws:sqs:eu-west-1:111122223333:audit")
        .build()
        .unwrap();
    let all = aws_sdk_s3::types::NotificationConfiguration::builder().queue_configurations(queue);
    let put = bucket
        .user
        .s3
        .put_bucket_notification_configuration()
        .bucket(NAME);
    put.notification_configuration(all.build())
        .send()
        .await
        .unwrap();
    bucket.outcomes().await;
    bucket.repair(&[REPLACED]).await;
    let entries = bucket.aws.state().buckets[NAME].notifications.clone();
    assert_eq!(entries.len(), 2);
    assert!(
        entries
            .iter()
            .any(|it| it.id == "same" && it.destination.ends_with("audit"))
    );
}

#[tokio::test(start_paused = true)]
async fn purging_the_copy_does_not_end_the_hold() {
    let bucket = Shared::new().await;
    bucket.put(&bucket.user, &["thumbnails"]).await;
    let kept = bucket
        .ledger
        .history(Default::default(), |it| it.reason == "copy-kept")
        .await;
    bucket[NOTIFICATION]
        .engine()
        .purge(&kept.unwrap()[0])
        .await
        .unwrap();
    assert_eq!(bucket.stands().await, "attention stale-copy");
    bucket.repair(&[REPLACED, "stale-copy"]).await;
    assert_eq!(bucket.writes(), NOTHING);
}

#[tokio::test(start_paused = true)]
async fn eventbridge_alone_does_not_make_a_second_owners_put_an_edit() {
    let bucket = Shared::empty().await;
    deliver(
        &bucket,
        &(entry("1", "audit", "") + "<EventBridgeConfiguration/>"),
    )
    .await;
    bucket.outcomes().await;
    let on = aws_sdk_s3::types::EventBridgeConfiguration::builder().build();
    let all =
        aws_sdk_s3::types::NotificationConfiguration::builder().event_bridge_configuration(on);
    let put = bucket
        .user
        .s3
        .put_bucket_notification_configuration()
        .bucket(NAME);
    put.notification_configuration(all.build())
        .send()
        .await
        .unwrap();
    bucket.held(REPLACED, Severity::Warning).await;
}

#[tokio::test(start_paused = true)]
async fn naming_the_bucket_stands_in_only_for_the_missing_event_of_an_emptying() {
    for (queues, left) in [(&[][..], "billing"), (&["thumbnails"], "thumbnails")] {
        let bucket = Shared::new().await;
        bucket.user.notify(NAME, queues).await;
        bucket.lose_events();
        bucket.repair(&[]).await;
        assert_eq!(bucket.queues(), [left]);
    }
}

#[tokio::test(start_paused = true)]
async fn each_manual_repair_asks_s3_again_for_a_merge_that_it_refused() {
    let bucket = Shared::new().await;
    bucket.put(&bucket.user, &["thumbnails@billing"]).await;
    for _ in 0..2 {
        bucket.aws.take_calls();
        bucket.repair(&[REPLACED]).await;
        assert!(bucket.aws.calls().iter().any(|it| it.write));
        wait(60).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_refused_first_put_is_told_with_its_call() {
    let bucket = Shared::empty().await;
    assert!(!bucket.user.try_to_notify(NAME, &["a@x", "b@x"]).await);
    let lost = bucket.held("lost-update", Severity::Warning).await;
    let calls = bucket.ledger.evidence(&lost.id).await.unwrap().calls;
    assert_eq!(
        calls.last().unwrap().call,
        "PutBucketNotificationConfiguration"
    );
}

#[tokio::test(start_paused = true)]
async fn a_refused_first_put_on_a_bucket_that_is_off_is_not_told() {
    let bucket = Shared::empty().await;
    bucket.user.scope_bucket(NAME, "off").await;
    assert!(!bucket.user.try_to_notify(NAME, &["a@x", "b@x"]).await);
    assert_eq!(said(&bucket.outcomes().await), NOTHING);
}

#[tokio::test(start_paused = true)]
async fn what_a_person_took_out_is_not_restored_if_a_wipe_came_before_we_read_that_back() {
    let bucket = Shared::new().await;
    let lag = Fault::StaleRead(Duration::from_secs(9));
    bucket.fail("GetBucketNotificationConfiguration", lag);
    let mine = entry("mine", "audit", "");
    tokio::join!(deliver(&bucket, &mine), async {
        wait(4).await;
        bucket.user.notify(NAME, &[]).await;
    });
    bucket.aws.clear_faults();
    bucket.outcomes().await;
    assert_eq!(bucket.queues(), NOTHING);
}

#[tokio::test(start_paused = true)]
async fn a_suggested_command_keeps_the_overrides_that_were_given() {
    let bucket = Shared::new().await;
    bucket.user.delete_bucket(NAME).await;
    bucket.user.create_bucket(NAME).await;
    bucket.lose_events();
    bucket.put(&bucket.user, &["thumbnails"]).await;
    let held = bucket.repair(&[REPLACED]).await.pop().unwrap();
    let command = held.next.unwrap().command.unwrap();
    let both = format!("--override {REPLACED} --override stale-copy");
    assert!(command.contains(&both), "{command}");
}

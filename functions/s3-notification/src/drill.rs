//! For `aftercare selftest`: an empty bucket whose notification, which a script made, a tool wipes.

use std::time::Duration;

use aftercare_engine::drill::{BY_ANOTHER_TOOL, Drill, Point, Selftest, Sighting, Throwaway};
use aftercare_rules::{AccountRegion, Result, Settings, Tags};
use async_trait::async_trait;
use aws_sdk_s3::types::{EventBridgeConfiguration, NotificationConfiguration};

use crate::{PUT, S3Notification};

const EVENT_NAME: Point = Point::new(
    "notification-event",
    "The event of a put of notifications is named PutBucketNotification",
);

fn bucket(test: &Selftest) -> String {
    format!("{}-events", test.name)
}

#[async_trait(?Send)]
impl Throwaway for S3Notification {
    fn noun(&self) -> &'static str {
        "bucket"
    }

    fn made_with(&self) -> &'static str {
        "CreateBucket"
    }

    async fn made_by(&self, test: &Selftest) -> Result<Vec<String>> {
        Ok(vec![bucket(test)])
    }

    async fn tags_of(&self, name: &str, place: &AccountRegion) -> Result<Tags> {
        self.buckets.tags(name, &place.account).await
    }

    async fn remove(&self, name: &str, place: &AccountRegion) -> Result<()> {
        self.buckets.remove(name, place).await
    }
}

#[async_trait(?Send)]
impl Drill for S3Notification {
    fn plan(&self, _: &Selftest, _: &Settings) -> String {
        "An empty, private bucket, whose notifications go to EventBridge".into()
    }

    fn points(&self) -> &'static [Point] {
        &[EVENT_NAME]
    }

    async fn set_up(&self, test: &Selftest, _: &Settings) -> Result<String> {
        let name = bucket(test);
        self.buckets.create(test, &name).await?;
        // A put just after a bucket was made may be its predecessor's.
        self.buckets.clock.sleep(Duration::from_secs(3)).await;
        self.put(&name, true).await.map(|()| name)
    }

    fn needs_a_first_look(&self) -> bool {
        true
    }

    async fn spoil(&self, _: &Selftest, name: &str) -> Result<()> {
        self.put(name, false).await
    }

    async fn is_sound(&self, test: &Selftest, name: &str) -> Result<bool> {
        Ok(!self.notifications(name, &test.place).await?.is_empty())
    }

    async fn probe(&self, _: &Selftest, _: &str, seen: &mut Vec<Sighting>) -> Result<()> {
        seen.push(EVENT_NAME.shown_by("PutBucketNotification", |_| true));
        seen.push(EVENT_NAME.shown_by(PUT, |_| false));
        Ok(())
    }
}

impl S3Notification {
    /// One tool switches the notification on, and another off.
    async fn put(&self, name: &str, is_on: bool) -> Result<()> {
        let entry = is_on.then(|| EventBridgeConfiguration::builder().build());
        let configuration =
            NotificationConfiguration::builder().set_event_bridge_configuration(entry);
        let request = self.buckets.client.put_bucket_notification_configuration();
        let request = request
            .bucket(name)
            .notification_configuration(configuration.build());
        let put = || {
            let call = request.clone().customize().mutate_request(move |http| {
                if is_on {
                    http.headers_mut().insert(BY_ANOTHER_TOOL, "true");
                }
            });
            call.send()
        };
        self.buckets.once_ready(PUT, put).await
    }
}

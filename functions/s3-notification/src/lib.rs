//! Reports the notifications that a second owner drops from a bucket, and puts them back.
//!
//! This is its driver. What to read and write is decided in `rules/`.

mod drill;

use aftercare_buckets::{Buckets, Verbatim, written};
use aftercare_engine::aws::{During, OwnCallMarker, RawAnswer, lacks};
use aftercare_engine::{Driver, Page};
use aftercare_rules::bucket::bucket_name;
use aftercare_rules::{AccountRegion, ContextOf, Result, Rules, later};
use aftercare_s3_notification_rules::{
    Bucket, Configuration, Memory, S3NotificationRules, Step, matters,
};
use async_trait::async_trait;
use aws_sdk_s3::types::NotificationConfiguration;
use aws_types::SdkConfig;

type Context<'a> = ContextOf<'a, S3NotificationRules>;

const PUT: &str = "PutBucketNotificationConfiguration";

/// The reads and writes of `s3-notification`.
pub struct S3Notification {
    buckets: Buckets,
}

#[async_trait(?Send)]
impl Driver for S3Notification {
    type Rules = S3NotificationRules;

    fn new(config: &SdkConfig) -> Self {
        let buckets = Buckets::new(config);
        Self { buckets }
    }

    async fn resolve(&self, name: &str, place: &AccountRegion) -> Result<String> {
        bucket_name(name, place)
    }

    async fn list(&self, token: Option<String>) -> Result<Page> {
        self.buckets.list(token).await
    }

    async fn observe(
        &self,
        context: &Context<'_>,
        memory: &Memory,
        _: Option<Bucket>,
    ) -> Result<Option<Bucket>> {
        let (name, place) = (context.name, context.place);
        let worth = |live: &Configuration| !live.is_empty() || matters(context, memory);
        let read = (self.buckets).read(name, place, self.notifications(name, place), worth);
        Ok(read.await?.map(|read| Bucket {
            notifications: read.setting,
            read: later(context.now, read.took),
            created: read.created,
            tags: read.tags,
            ..Bucket::default()
        }))
    }

    async fn copy(&self, _: &str, _: &Step, live: &Bucket) -> Result<Option<String>> {
        Ok(S3NotificationRules::keepable(live).map(Into::into))
    }

    async fn apply(&self, name: &str, step: &Step, marker: OwnCallMarker) -> Result<()> {
        let request = self.buckets.client.put_bucket_notification_configuration();
        let request = request.bucket(name).expected_bucket_owner(&step.owner);
        let request =
            request.notification_configuration(NotificationConfiguration::builder().build());
        let request = request.customize().interceptor(Verbatim(step.xml.clone()));
        match request.interceptor(marker).send().await.during(PUT) {
            // Entries overlap, or S3 cannot reach a destination. A put is atomic, so nothing changed.
            Err(error) if error.is("InvalidArgument") => Err(error.lasting()),
            answer => written(answer),
        }
    }
}

impl S3Notification {
    async fn notifications(&self, name: &str, place: &AccountRegion) -> Result<Configuration> {
        const OPERATION: &str = "GetBucketNotificationConfiguration";
        let raw = RawAnswer::default();
        let request = self.buckets.client.get_bucket_notification_configuration();
        let request = request.bucket(name).expected_bucket_owner(&place.account);
        request
            .customize()
            .interceptor(raw.clone())
            .send()
            .await
            .during(OPERATION)?;
        Configuration::parse(raw.text(OPERATION)?)
            .map_err(|_| lacks(OPERATION, "readable configuration"))
    }
}

//! Keeps a copy of a bucket's replication, and restores it when a deployment wipes it.
//!
//! This is its driver. What to read and write is decided in `rules/`.

mod aws;

use aftercare_engine::aws::OwnCallMarker;
use aftercare_engine::{Driver, Page};
use aftercare_rules::{AccountRegion, ContextOf, Result, Rules};
use aftercare_s3_replication_rules::{
    Bucket, Memory, S3ReplicationRules, Step, bucket_name, matters,
};
use async_trait::async_trait;
use aws_types::SdkConfig;

/// The reads and writes of `s3-replication`.
pub struct S3Replication(aws::S3);

#[async_trait(?Send)]
impl Driver for S3Replication {
    type Rules = S3ReplicationRules;

    fn new(config: &SdkConfig) -> Self {
        Self(aws::S3::new(config))
    }

    async fn resolve(&self, name: &str, place: &AccountRegion) -> Result<String> {
        bucket_name(name, place)
    }

    async fn list(&self, token: Option<String>) -> Result<Page> {
        self.0.list(token).await
    }

    async fn observe(
        &self,
        context: &ContextOf<'_, S3ReplicationRules>,
        memory: &Memory,
        _: Option<Bucket>,
    ) -> Result<Option<Bucket>> {
        let matters = matters(context, memory);
        let bucket = self.0.observe(context.name, context.place, matters).await?;
        Ok(bucket.map(|bucket| bucket.knowing(context.notes, memory)))
    }

    async fn copy(&self, _: &str, _: &Step, live: &Bucket) -> Result<Option<String>> {
        Ok(S3ReplicationRules::keepable(live).map(Into::into))
    }

    async fn apply(&self, name: &str, step: &Step, marker: OwnCallMarker) -> Result<()> {
        self.0.apply(name, step, marker).await
    }
}

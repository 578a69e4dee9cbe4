//! Keeps a copy of a bucket's replication, and restores it when a deployment wipes it.
//!
//! This is its driver. What to read and write is decided in `rules/`.

mod drill;

use aftercare_buckets::{Buckets, Verbatim, written};
use aftercare_engine::aws::{During, OwnCallMarker, RawAnswer, lacks, optional};
use aftercare_engine::{Driver, Page};
use aftercare_rules::bucket::bucket_name;
use aftercare_rules::{AccountRegion, ContextOf, Result, Rules};
use aftercare_s3_replication_rules::{
    self as rules, Bucket, Configuration, Memory, S3ReplicationRules, Step,
};
use async_trait::async_trait;
use aws_types::SdkConfig;

/// The reads and writes of `s3-replication`.
pub struct S3Replication {
    buckets: Buckets,
}

#[async_trait(?Send)]
impl Driver for S3Replication {
    type Rules = S3ReplicationRules;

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
        context: &ContextOf<'_, S3ReplicationRules>,
        memory: &Memory,
        _: Option<Bucket>,
    ) -> Result<Option<Bucket>> {
        let (name, place) = (context.name, context.place);
        let worth = |live: &Option<_>| live.is_some() || rules::matters(context, memory);
        let read = (self.buckets).read(name, place, self.replication(name, &place.account), worth);
        Ok(read.await?.map(|read| {
            Bucket::new(read.setting, read.took, read.tags, read.created)
                .knowing(context.notes, memory)
        }))
    }

    async fn copy(&self, _: &str, _: &Step, live: &Bucket) -> Result<Option<String>> {
        Ok(S3ReplicationRules::keepable(live).map(Into::into))
    }

    async fn apply(&self, name: &str, step: &Step, marker: OwnCallMarker) -> Result<()> {
        let Some(xml) = step.body() else {
            let request = self.buckets.client.delete_bucket_replication().bucket(name);
            let request = request.expected_bucket_owner(&step.owner).customize();
            let answer = request.interceptor(marker).send().await;
            return written(answer.during("DeleteBucketReplication"));
        };
        let request = self.buckets.client.put_bucket_replication().bucket(name);
        let request = request.expected_bucket_owner(&step.owner).customize();
        let request = request
            .interceptor(Verbatim(xml.into()))
            .interceptor(marker);
        written(request.send().await.during("PutBucketReplication"))
    }
}

impl S3Replication {
    async fn replication(&self, name: &str, owner: &str) -> Result<Option<Configuration>> {
        const OPERATION: &str = "GetBucketReplication";
        let raw = RawAnswer::default();
        let request = self.buckets.client.get_bucket_replication().bucket(name);
        let request = request
            .expected_bucket_owner(owner)
            .customize()
            .interceptor(raw.clone());
        let answer = request.send().await.during(OPERATION);
        if optional(answer, "ReplicationConfigurationNotFoundError")?.is_none() {
            return Ok(None);
        }
        let parsed = Configuration::parse(raw.text(OPERATION)?);
        parsed
            .map(Some)
            .map_err(|_| lacks(OPERATION, "readable configuration"))
    }
}

//! Keeps a copy of a bucket's replication, and restores it when a deployment wipes it.

mod aws;
mod decide;
mod event;
mod gaps;
mod model;
mod xml;

use aftercare_core::aws::Signature;
use aftercare_core::{
    About, Call, Context, Finding, Kind, Note, Page, Phase, Place, Reading, Result,
};
use aws_types::SdkConfig;
use jiff::Timestamp;
use serde_json::Value;

use crate::event::Fact;
use crate::model::{Bucket, Memory, Step};
use crate::xml::Configuration;

pub struct S3Replication(aws::S3);

impl Kind for S3Replication {
    const ABOUT: &'static About = &About {
        name: "s3-replication",
        event_source: "s3.amazonaws.com",
        calls: &[
            "PutBucketReplication",
            "DeleteBucketReplication",
            "CreateBucket",
            "DeleteBucket",
        ],
        default_repair: "",
        overridable: &[
            "replication-removed",
            "stale-copy",
            "replication-replaced",
            "restore-limit",
            "rolled-back",
            "replication-gap",
            "lost-update",
            decide::ON_PURPOSE,
        ],
    };

    type Fact = Fact;
    type Memory = Memory;
    type Live = Bucket;
    type Step = Step;

    fn new(config: &SdkConfig) -> Self {
        Self(aws::S3::new(config))
    }

    fn read(call: &Call, place: &Place) -> Reading<Self::Fact> {
        event::read(call, place)
    }

    fn relies_on(_: &Call) -> &'static [&'static str] {
        &[event::BUCKET_NAME]
    }

    fn content_of(file: &str) -> Result<String> {
        xml::from_file(file)
    }

    async fn resolve(&self, name: &str, place: &Place) -> Result<String> {
        aws::bucket_name(name, place)
    }

    async fn list(&self, token: Option<String>) -> Result<Page> {
        self.0.list(token).await
    }

    async fn observe(
        &self,
        context: &Context<'_, Self>,
        memory: &Memory,
        _: Option<Bucket>,
    ) -> Result<Option<Bucket>> {
        let last_put = (context.notes.iter()).rfind(|note| note.fact == Fact::Put);
        let tells_of_put =
            |note: &Note<Fact>| matches!(note.fact, Fact::Put | Fact::Refused { .. });
        let matters = *memory != Memory::default()
            || context.notes.iter().any(tells_of_put)
            || context.ask.is_some();
        let bucket = self.0.observe(context.name, context.place, matters).await?;
        Ok(bucket.map(|bucket| Bucket {
            last_put: last_put.map(|note| note.time),
            own_writes: memory.writes,
            ..bucket
        }))
    }

    fn decide(
        context: &Context<'_, Self>,
        live: &Bucket,
        memory: &mut Memory,
    ) -> Vec<Finding<Step>> {
        decide::decide(context, live, memory)
    }

    async fn copy(&self, _: &str, _: &Step, live: &Bucket) -> Result<Option<String>> {
        Ok(Self::keepable(live).map(Into::into))
    }

    async fn apply(&self, name: &str, step: &Step, signature: Signature) -> Result<()> {
        self.0.apply(name, step, signature).await
    }

    fn in_effect(step: &Step, live: &Bucket) -> bool {
        // A call that got no answer is not taken for the cause of what another has put since.
        let is_ours = step.number <= live.own_writes || live.last_put < Some(step.decided);
        is_ours && live.shows(step.to.as_ref())
    }

    fn remember(memory: &mut Memory, step: &Step, phase: Phase, now: Timestamp) {
        memory.note_step(step, phase, now);
    }

    fn upgrade(notes: &mut Vec<Value>, _: &mut Value) {
        event::upgrade(notes);
    }

    fn kept(memory: &Memory) -> Vec<&str> {
        let kept = memory.latest.iter().chain(&memory.replaced);
        kept.map(|copy| copy.hash.as_str()).collect()
    }

    fn keepable(live: &Bucket) -> Option<&str> {
        live.replication.as_ref().map(|live| live.text.as_str())
    }

    fn recall(live: &mut Bucket, hash: &str, content: &str) {
        if let Ok(copy) = Configuration::parse(content) {
            live.copies.insert(hash.into(), copy);
        }
    }
}

//! For `aftercare selftest`: an empty bucket whose replication, which is switched off, is wiped.

use std::time::Duration;

use aftercare_engine::aws::{During, optional};
use aftercare_engine::drill::{Drill, Point, Selftest, Sighting, Throwaway};
use aftercare_rules::{AccountRegion, Error, Reason, Result, Settings, Tags};
use aftercare_s3_replication_rules::reason::ROLE_NOT_PASSABLE;
use async_trait::async_trait;
use aws_sdk_s3::error::BuildError;
use aws_sdk_s3::types::{
    BucketVersioningStatus, CreateBucketConfiguration, Tag, Tagging, VersioningConfiguration,
};

use crate::{S3Replication, Verbatim, first_region};

const BUCKET_DATE: Point = Point::new(
    "bucket-date",
    "The partition's first region gives a bucket's true creation date",
);

fn destination(test: &Selftest) -> String {
    format!("{}-copy", test.name)
}

/// One that the function may pass, if there is any. S3 never assumes it, as the rule is off.
fn role(test: &Selftest, settings: &Settings) -> String {
    let (partition, account) = (test.place.partition(), &test.place.account);
    let made_up = || format!("arn:{partition}:iam::{account}:role/{}", test.name);
    (settings.passable_role(account, "selftest")).unwrap_or_else(made_up)
}

#[async_trait(?Send)]
impl Throwaway for S3Replication {
    fn noun(&self) -> &'static str {
        "bucket"
    }

    fn made_with(&self) -> &'static str {
        "CreateBucket"
    }

    async fn made_by(&self, test: &Selftest) -> Result<Vec<String>> {
        Ok(vec![test.name.clone(), destination(test)])
    }

    async fn tags_of(&self, name: &str, place: &AccountRegion) -> Result<Tags> {
        self.tags(name, &place.account).await
    }

    /// S3 refuses if someone has put an object in it.
    async fn remove(&self, name: &str, place: &AccountRegion) -> Result<()> {
        let request = self.client.delete_bucket().bucket(name);
        let deleted = request.expected_bucket_owner(&place.account).send().await;
        optional(deleted.during("DeleteBucket"), "NoSuchBucket").map(drop)
    }
}

#[async_trait(?Send)]
impl Drill for S3Replication {
    fn plan(&self, test: &Selftest, settings: &Settings) -> String {
        let role = role(test, settings);
        format!("Two empty, private buckets. Their replication rule is off, and names {role}")
    }

    fn points(&self) -> &'static [Point] {
        &[BUCKET_DATE]
    }

    async fn set_up(&self, test: &Selftest, settings: &Settings) -> Result<String> {
        for name in self.made_by(test).await? {
            self.create(test, &name).await?;
        }
        // A put just after a bucket was made may be its predecessor's.
        self.clock.sleep(Duration::from_secs(3)).await;
        let xml = format!(
            "<ReplicationConfiguration xmlns=\"http://s3.amazonaws.com/doc/2006-03-01/\">\
             <Role>{}</Role><Rule><ID>selftest</ID><Status>Disabled</Status><Prefix></Prefix>\
             <Destination><Bucket>arn:{}:s3:::{}</Bucket></Destination></Rule>\
             </ReplicationConfiguration>",
            role(test, settings),
            test.place.partition(),
            destination(test)
        );
        let request = self.client.put_bucket_replication().bucket(&test.name);
        let put = || {
            (request
                .clone()
                .customize()
                .interceptor(Verbatim(xml.clone())))
            .send()
        };
        self.once_ready("PutBucketReplication", put).await?;
        Ok(test.name.clone())
    }

    fn needs_a_first_look(&self) -> bool {
        true
    }

    async fn spoil(&self, _: &Selftest, name: &str) -> Result<()> {
        let request = self.client.delete_bucket_replication().bucket(name);
        let wiped = request.send().await;
        wiped.during("DeleteBucketReplication").map(drop)
    }

    fn expected_hold(&self, test: &Selftest, settings: &Settings) -> Option<Reason> {
        (!settings.may_pass(&role(test, settings))).then_some(ROLE_NOT_PASSABLE)
    }

    async fn is_sound(&self, test: &Selftest, name: &str) -> Result<bool> {
        Ok(self.replication(name, &test.place.account).await?.is_some())
    }

    async fn probe(&self, test: &Selftest, _: &str, seen: &mut Vec<Sighting>) -> Result<()> {
        let (name, place) = (destination(test), &test.place);
        let date = || self.listed_date(&name, &place.region, first_region(place));
        let before = date().await?;
        self.keep_versions(&name).await?;
        seen.push(BUCKET_DATE.holds(before == date().await?));
        Ok(())
    }
}

impl S3Replication {
    /// S3 blocks public access to every new bucket.
    async fn create(&self, test: &Selftest, name: &str) -> Result<()> {
        let region = Some(&*test.place.region).filter(|region| *region != "us-east-1");
        let there = region.map(|region| {
            let there = CreateBucketConfiguration::builder();
            there.location_constraint(region.into()).build()
        });
        let request = self.client.create_bucket().bucket(name);
        let created = request.set_create_bucket_configuration(there).send().await;
        created.during("CreateBucket")?;
        let tagging = tagging(test).map_err(|error| Error::Input(error.to_string()))?;
        let request = self.client.put_bucket_tagging().bucket(name);
        let tag = || request.clone().tagging(tagging.clone()).send();
        self.once_ready("PutBucketTagging", tag).await?;
        self.keep_versions(name).await
    }

    async fn keep_versions(&self, name: &str) -> Result<()> {
        let on = VersioningConfiguration::builder().status(BucketVersioningStatus::Enabled);
        let request = self.client.put_bucket_versioning().bucket(name);
        let request = request.versioning_configuration(on.build());
        let put = || request.clone().send();
        self.once_ready("PutBucketVersioning", put).await
    }

    /// For some seconds, S3 may not know a new bucket or its versioning, or be busy with it.
    async fn once_ready<T, F>(&self, operation: &'static str, call: impl Fn() -> F) -> Result<()>
    where
        F: Future<Output: During<T>>,
    {
        const NOT_YET: [&str; 3] = ["NoSuchBucket", "OperationAborted", "InvalidRequest"];
        let passes = |error: &Error| NOT_YET.iter().any(|code| error.is(code));
        let (patience, gap) = (Duration::from_secs(30), Duration::from_secs(2));
        let call = || async { call().await.during(operation).map(drop) };
        self.clock.retry(patience, gap, passes, call).await
    }
}

fn tagging(test: &Selftest) -> Result<Tagging, BuildError> {
    let mut tagging = Tagging::builder();
    for (key, value) in test.tags() {
        tagging = tagging.tag_set(Tag::builder().key(key).value(value).build()?);
    }
    tagging.build()
}

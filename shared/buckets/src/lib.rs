//! The S3 calls that every kind for a bucket's setting makes.

mod throwaway;

use std::time::Duration;

use aftercare_engine::aws::{During, lacks, optional, timestamp};
use aftercare_engine::{Clock, Page};
use aftercare_rules::{AccountRegion, Error, Result, Tags};
use aws_sdk_s3::config::interceptors::BeforeTransmitInterceptorContextMut;
use aws_sdk_s3::config::{ConfigBag, Intercept, Region, RuntimeComponents};
use aws_sdk_s3::{Client, Config};
use aws_smithy_runtime_api::box_error::BoxError;
use aws_smithy_types::body::SdkBody;
use aws_types::SdkConfig;
use jiff::Timestamp;

const PAGE: i32 = 1000;
/// How S3 says that this region has no such bucket.
const NOT_HERE: [&str; 5] = [
    "NoSuchBucket",
    "PermanentRedirect",
    "HTTP 301",
    "AuthorizationHeaderMalformed",
    "IllegalLocationConstraint",
];

/// The region whose endpoint gives a bucket's true creation date. Others give its last change.
fn first_region(place: &AccountRegion) -> &str {
    match place.partition() {
        "aws" => "us-east-1",
        "aws-cn" => "cn-north-1",
        "aws-us-gov" => "us-gov-west-1",
        _ => &place.region,
    }
}

/// S3 answers 409 while another change to the bucket is under way.
pub fn written<T>(answer: Result<T>) -> Result<()> {
    match answer {
        Err(error) if error.is("OperationAborted") => Err(error.passing()),
        answer => answer.map(drop),
    }
}

/// One setting of a bucket, with what the rules need to know of the bucket itself.
#[derive(Default)]
pub struct Read<S> {
    pub setting: S,
    /// How long it took to read that. A wrong clock can still measure this.
    pub took: Duration,
    pub tags: Tags,
    pub created: Timestamp,
}

/// This region's buckets.
pub struct Buckets {
    pub client: Client,
    pub clock: Clock,
    region: Option<String>,
}

impl Buckets {
    pub fn new(config: &SdkConfig) -> Self {
        let own_endpoint = config.endpoint_url().is_some()
            || aftercare_engine::variable("AWS_ENDPOINT_URL_S3").is_some();
        let s3 = aws_sdk_s3::config::Builder::from(config).force_path_style(own_endpoint);
        Self {
            client: Client::from_conf(s3.build()),
            clock: Clock::of(config),
            region: config.region().map(ToString::to_string),
        }
    }

    pub async fn list(&self, token: Option<String>) -> Result<Page> {
        let request = self.client.list_buckets().max_buckets(PAGE);
        let request = request
            .set_bucket_region(self.region.clone())
            .set_continuation_token(token);
        let page = request.send().await.during("ListBuckets")?;
        let buckets = page.buckets.into_iter().flatten();
        let names = buckets.filter_map(|bucket| bucket.name);
        Ok(Page::of(names, page.continuation_token))
    }

    /// `None` if this region has no such bucket. One whose setting is not `worth` more costs one call.
    pub async fn read<S: Default>(
        &self,
        name: &str,
        place: &AccountRegion,
        setting: impl Future<Output = Result<S>>,
        worth: impl Fn(&S) -> bool,
    ) -> Result<Option<Read<S>>> {
        let read = async {
            let began = self.clock.now();
            let mut read = Read {
                setting: setting.await?,
                took: self.clock.now().duration_since(began).unsigned_abs(),
                ..Read::default()
            };
            if !worth(&read.setting) {
                return Ok(Some(read));
            }
            read.tags = self.tags(name, &place.account).await?;
            // Last, so that a bucket recreated meanwhile shows as new.
            let created = self.created(name, place).await?;
            Ok::<_, Error>(created.map(|created| Read { created, ..read }))
        };
        match read.await {
            Err(error) if NOT_HERE.iter().any(|code| error.is(code)) => Ok(None),
            read => read,
        }
    }

    pub async fn tags(&self, name: &str, owner: &str) -> Result<Tags> {
        let request = self.client.get_bucket_tagging().bucket(name);
        let answer = request.expected_bucket_owner(owner).send().await;
        let answer = optional(answer.during("GetBucketTagging"), "NoSuchTagSet")?;
        let tags = answer.into_iter().flat_map(|answer| answer.tag_set);
        Ok(tags.map(|tag| (tag.key, tag.value)).collect())
    }

    /// `None` for a bucket in another region.
    async fn created(&self, name: &str, place: &AccountRegion) -> Result<Option<Timestamp>> {
        let (first, here) = (first_region(place), &place.region);
        match self.listed_date(name, here, first).await {
            // An organization may bar other regions. A date that is too late can only hold a restore.
            Err(error) if error.is("AccessDenied") && first != here => {
                self.listed_date(name, here, here).await
            }
            created => created,
        }
    }

    /// The creation date that the partition's first region gives.
    pub async fn true_date(&self, name: &str, place: &AccountRegion) -> Result<Option<Timestamp>> {
        (self.listed_date(name, &place.region, first_region(place))).await
    }

    async fn listed_date(
        &self,
        name: &str,
        region: &str,
        asked: &str,
    ) -> Result<Option<Timestamp>> {
        const OPERATION: &str = "ListBuckets";
        let mut request = self.client.list_buckets().prefix(name).max_buckets(PAGE);
        loop {
            let there = Config::builder().region(Region::new(asked.to_owned()));
            let call = request.clone().customize().config_override(there);
            let page = call.send().await.during(OPERATION)?;
            if let Some(bucket) = page.buckets().iter().find(|b| b.name() == Some(name)) {
                if bucket.bucket_region().is_some_and(|its| its != region) {
                    return Ok(None);
                }
                let created = timestamp(bucket.creation_date());
                return created
                    .map(Some)
                    .ok_or_else(|| lacks(OPERATION, "CreationDate"));
            }
            // The bucket has just answered, so the list lags. To call it gone would forget its copy.
            let token = page.continuation_token.filter(|token| !token.is_empty());
            request = request
                .continuation_token(token.ok_or_else(|| lacks(OPERATION, "entry for the bucket"))?);
        }
    }
}

/// Sends XML as it is, since the SDK's types would drop the fields that they do not know.
#[derive(Debug)]
pub struct Verbatim(pub String);

impl Intercept for Verbatim {
    fn name(&self) -> &'static str {
        "AftercareVerbatim"
    }

    /// The checksum and the signature are made later, inside the retry loop.
    fn modify_before_retry_loop(
        &self,
        context: &mut BeforeTransmitInterceptorContextMut<'_>,
        _: &RuntimeComponents,
        _: &mut ConfigBag,
    ) -> Result<(), BoxError> {
        let request = context.request_mut();
        *request.body_mut() = SdkBody::from(self.0.as_str());
        request
            .headers_mut()
            .try_insert("content-length", self.0.len().to_string())?;
        Ok(())
    }
}

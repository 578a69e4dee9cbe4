//! The region, the credentials, and whose they are.

use aftercare_engine::aws::{self, During};
use aftercare_engine::{Clock, variable};
use aftercare_rules::text::quoted;
use aftercare_rules::{AccountRegion, Settings};
use anyhow::{Context, Result, bail, ensure};
use aws_config::profile::ProfileFileCredentialsProvider;
use aws_config::provider_config::ProviderConfig;
use aws_config::{BehaviorVersion, Region, SdkConfig};
use aws_sdk_sts::config::{Credentials, ProvideCredentials, SharedCredentialsProvider};
use jiff::Timestamp;

use crate::globals::Globals;
use crate::kinds::KINDS;

/// Credentials that AWS has accepted, in one region.
#[derive(Clone)]
pub(crate) struct SignedIn {
    pub(crate) aws: SdkConfig,
    pub(crate) place: AccountRegion,
    /// The ARN that they act as.
    pub(crate) actor: String,
    pub(super) table: String,
}

impl SignedIn {
    /// Checks the settings first. `or_region` serves where nothing else names a region.
    pub(crate) async fn new(globals: &Globals, or_region: Option<&str>) -> Result<Self> {
        for kind in KINDS {
            Settings::load(kind.manifest, &variable, None)?;
        }
        let table = table_name()?;
        check_profile(globals).await?;
        let aws = configure(globals).await;
        let region = aws
            .region()
            .map(ToString::to_string)
            .filter(|it| !it.is_empty());
        let region = region.or(or_region.map(Into::into));
        let region = region.context("no AWS region is set; pass --region, or set AWS_REGION")?;
        check_region(&region, "--region or AWS_REGION")?;
        let aws = aws
            .into_builder()
            .region(Region::new(region.clone()))
            .build();
        // STS answers first, so AWS's time is known before any is used.
        let (clock, aws) = Clock::following_aws(&aws);
        let (account, actor) = identity(&aws).await?;
        if let Some(expected) = globals
            .expect_account
            .as_ref()
            .filter(|it| it.trim() != account)
        {
            bail!(
                "this command is for account {}, and the credentials are those of {account}; \
                 pass that account's --profile",
                quoted(expected)
            );
        }
        Ok(Self {
            aws: aws.into_builder().time_source(clock).build(),
            place: AccountRegion::new(account, region).in_partition_of(&actor),
            actor,
            table,
        })
    }

    pub(crate) fn now(&self) -> Timestamp {
        Clock::of(&self.aws).now()
    }

    pub(crate) fn in_region(&self, region: &str) -> Self {
        let mut moved = self.clone();
        moved.aws = (self.aws.to_builder().region(Region::new(region.to_owned()))).build();
        moved.place.region = region.into();
        moved
    }

    pub(crate) fn as_member(&self, account: &str, actor: String, keys: Credentials) -> Self {
        let (mut member, keys) = (self.clone(), SharedCredentialsProvider::new(keys));
        member.aws = self.aws.to_builder().credentials_provider(keys).build();
        (member.place.account, member.actor) = (account.into(), actor);
        member
    }
}

/// The SDK would only find no region or no credentials.
async fn check_profile(globals: &Globals) -> Result<()> {
    let Some(name) = &globals.profile else {
        return Ok(());
    };
    let (files, variables, usual) = Default::default();
    let profiles = aws_config::profile::load(&files, &variables, &usual, None).await;
    let profiles = profiles.context("the AWS config files cannot be read")?;
    ensure!(
        profiles.get_profile(name).is_some(),
        "there is no AWS profile {}; `aws configure list-profiles` lists them",
        quoted(name)
    );
    Ok(())
}

fn table_name() -> Result<String> {
    let name = variable("AFTERCARE_TABLE").unwrap_or_default();
    let name = Some(name.trim())
        .filter(|name| !name.is_empty())
        .unwrap_or("aftercare");
    let allowed = |c: char| c.is_ascii_alphanumeric() || "_.-".contains(c);
    ensure!(
        name.starts_with("arn:") || (3..=255).contains(&name.len()) && name.chars().all(allowed),
        "AFTERCARE_TABLE is {name}; set it to the name of the ledger's DynamoDB table",
        name = quoted(name)
    );
    Ok(name.into())
}

async fn configure(globals: &Globals) -> SdkConfig {
    let mut loader = aws_config::defaults(BehaviorVersion::latest())
        .http_client(aws::http_client())
        .timeout_config(aws::timeouts());
    if let Some(region) = &globals.region {
        loader = loader.region(Region::new(region.clone()));
    }
    if let Some(profile) = &globals.profile {
        loader = loader.profile_name(profile);
    }
    let aws = loader.load().await;
    match &globals.profile {
        // The SDK would prefer keys in the environment, which may be another account's.
        Some(profile) if variable("AWS_ACCESS_KEY_ID").is_some() => {
            let config = ProviderConfig::default().with_region(aws.region().cloned());
            let provider = ProfileFileCredentialsProvider::builder()
                .configure(&config)
                .profile_name(profile)
                .build();
            aws.into_builder()
                .credentials_provider(SharedCredentialsProvider::new(provider))
                .build()
        }
        _ => aws,
    }
}

pub(crate) fn check_region(region: &str, given_by: &str) -> Result<()> {
    let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    ensure!(
        region.chars().all(is_allowed),
        "{} is not a region; give {given_by} a name such as us-east-1",
        quoted(region)
    );
    Ok(())
}

/// The account, and the caller's ARN.
async fn identity(aws: &SdkConfig) -> Result<(String, String)> {
    let identity = aws_sdk_sts::Client::new(aws)
        .get_caller_identity()
        .send()
        .await;
    let (answered, cause) = match &identity {
        Ok(_) => (true, String::new()),
        Err(error) => (error.raw_response().is_some(), root_cause(error)),
    };
    match identity.during("GetCallerIdentity") {
        Ok(identity) => {
            let account = identity
                .account
                .ok_or_else(|| aws::lacks("GetCallerIdentity", "account"))?;
            Ok((account, identity.arn.unwrap_or_default()))
        }
        Err(error) if answered => {
            bail!("{error}; sign in again (`aws login`), or choose another --profile")
        }
        Err(_) if has_credentials(aws).await => {
            bail!(
                "AWS cannot be reached: {cause}; check the network, the region and AWS_ENDPOINT_URL"
            )
        }
        Err(_) => bail!(
            "there are no usable AWS credentials ({cause}); pass --profile, run `aws login` or \
             `aws sso login`, or set AWS_ACCESS_KEY_ID. `aftercare demo` needs no account"
        ),
    }
}

async fn has_credentials(aws: &SdkConfig) -> bool {
    match aws.credentials_provider() {
        Some(provider) => provider.provide_credentials().await.is_ok(),
        None => false,
    }
}

/// The SDK's outer errors say only "dispatch failure".
fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    let root = anyhow::Chain::new(error)
        .last()
        .unwrap_or(error)
        .to_string();
    root.lines()
        .next()
        .unwrap_or_default()
        .trim_end_matches(['.', ':'])
        .to_owned()
}

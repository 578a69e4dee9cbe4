//! The region, the credentials, and whose they are.

use aftercare_engine::aws::{self, During};
use aftercare_engine::variable;
use aftercare_rules::text::quoted;
use anyhow::{Context, Result, bail, ensure};
use aws_config::profile::ProfileFileCredentialsProvider;
use aws_config::provider_config::ProviderConfig;
use aws_config::{BehaviorVersion, Region, SdkConfig};
use aws_sdk_sts::config::{ProvideCredentials, SharedCredentialsProvider};

use crate::globals::Globals;

pub(super) async fn configure(globals: &Globals) -> SdkConfig {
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

pub(super) fn region(aws: &SdkConfig) -> Result<String> {
    let region = aws
        .region()
        .map(ToString::to_string)
        .filter(|region| !region.is_empty());
    let region = region.context("no AWS region is set; pass --region, or set AWS_REGION")?;
    ensure!(
        region
            .chars()
            .all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-'),
        "{region} is not a region; give --region or AWS_REGION a name such as us-east-1",
        region = quoted(region)
    );
    Ok(region)
}

/// The account, and the caller's ARN.
pub(super) async fn identity(aws: &SdkConfig) -> Result<(String, String)> {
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

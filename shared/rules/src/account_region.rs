//! The account and region that we work in, and the names of its resources.

use crate::text::quoted;
use crate::{Error, Result};

/// The account and region that we work in.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AccountRegion {
    pub account: String,
    pub region: String,
    partition: String,
}

impl AccountRegion {
    /// In the commercial partition, unless [`AccountRegion::in_partition_of`] says otherwise.
    pub fn new(account: impl Into<String>, region: impl Into<String>) -> Self {
        Self {
            account: account.into(),
            region: region.into(),
            partition: "aws".into(),
        }
    }

    /// Takes the partition from our own ARN, since a region's name does not always show it.
    pub fn in_partition_of(mut self, arn: &str) -> Self {
        if let ["arn", partition, _] = arn.splitn(3, ':').collect::<Vec<_>>()[..]
            && !partition.is_empty()
        {
            self.partition = partition.into();
        }
        self
    }

    pub fn partition(&self) -> &str {
        &self.partition
    }

    /// The ARN of a resource of `service` here.
    pub fn arn(&self, service: &str, resource: &str) -> String {
        let (partition, region, account) = (&self.partition, &self.region, &self.account);
        format!("arn:{partition}:{service}:{region}:{account}:{resource}")
    }

    /// The resource part of an ARN of `service`, which must be in this account and region.
    pub fn resource_of<'a>(&self, arn: &'a str, service: &str) -> Result<&'a str> {
        let parts: Vec<_> = arn.splitn(6, ':').collect();
        let here = |part: &str, ours: &str| part.is_empty() || part == ours;
        match parts[..] {
            ["arn", _, named, region, account, resource] if named == service => {
                if here(region, &self.region) && here(account, &self.account) {
                    return Ok(resource);
                }
                Err(Error::Input(format!(
                    "{arn} is not in account {}, region {}; use that resource's own account and region",
                    self.account,
                    self.region,
                    arn = quoted(arn)
                )))
            }
            _ => Err(Error::Input(format!(
                "{arn} is not an ARN of {service}; give the resource's name or its own ARN",
                arn = quoted(arn)
            ))),
        }
    }

    /// A resource's own name, out of that name or an ARN that ends in `prefix` and the name.
    pub fn bare_name<'a>(&self, given: &'a str, service: &str, prefix: &str) -> Result<&'a str> {
        if !given.starts_with("arn:") {
            return Ok(given);
        }
        let resource = self.resource_of(given, service)?;
        Ok(resource.strip_prefix(prefix).unwrap_or_default())
    }
}

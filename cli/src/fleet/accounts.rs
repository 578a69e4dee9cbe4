//! An organization's accounts, the way into each, and the regions that it has.

use aftercare_engine::aws::{During, lacks};
use anyhow::{Context, Result};
use aws_sdk_account::types::RegionOptStatus;
use aws_sdk_organizations::types::{AccountState, AccountStatus};
use aws_sdk_sts::config::Credentials;

use crate::output::{self, Progress, count};
use crate::session::SignedIn;

/// Named ones sort by name.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Account {
    pub(crate) name: Option<String>,
    pub(crate) id: String,
}

impl Account {
    pub(crate) fn unnamed(id: &str) -> Self {
        let id = id.into();
        Self { name: None, id }
    }
}

pub(super) async fn of_the_organization(caller: &SignedIn) -> Result<Vec<Account>> {
    let spinner = Progress::new("Listing the organization's accounts", 0);
    let client = aws_sdk_organizations::Client::new(&caller.aws);
    let pages = client.list_accounts().into_paginator().send();
    let pages = pages.try_collect().await.during("ListAccounts").context(
        "--org needs the management account or a delegated administrator; otherwise pass --accounts",
    )?;
    drop(spinner);
    let listed = pages
        .into_iter()
        .flat_map(|page| page.accounts.unwrap_or_default());
    let (active, others): (Vec<_>, Vec<_>) = listed.partition(|account| match &account.state {
        Some(state) => *state == AccountState::Active,
        None => account.status != Some(AccountStatus::Suspended),
    });
    if !others.is_empty() {
        let others = count(others.len(), "account");
        output::note(&format!("Left out, as not active: {others}."));
    }
    let account = |listed: aws_sdk_organizations::types::Account| {
        let id = listed.id.ok_or_else(|| lacks("ListAccounts", "Id"))?;
        let name = listed.name;
        Ok(Account { name, id })
    };
    active.into_iter().map(account).collect()
}

/// The session is named after the caller, so that the member's ledger and trail say who it was.
pub(super) async fn assume(caller: &SignedIn, account: &str, role: &str) -> Result<SignedIn> {
    let partition = caller.place.partition();
    let arn = format!(
        "arn:{partition}:iam::{account}:role/{}",
        role.trim_start_matches('/')
    );
    let person = caller.actor.rsplit(['/', ':']).next().unwrap_or_default();
    let session = String::from_iter(format!("aftercare-{person}").chars().take(64));
    let request = aws_sdk_sts::Client::new(&caller.aws).assume_role();
    let answer = request
        .role_arn(&arn)
        .role_session_name(session)
        .send()
        .await;
    let answer =
        (answer.during("AssumeRole")).with_context(|| format!("{arn} cannot be assumed"))?;
    let (keys, user) = (answer.credentials.zip(answer.assumed_role_user))
        .ok_or_else(|| lacks("AssumeRole", "Credentials"))?;
    let (id, secret, token) = (
        keys.access_key_id,
        keys.secret_access_key,
        keys.session_token,
    );
    let credentials = Credentials::new(id, secret, Some(token), None, "AssumeRole");
    Ok(caller.as_member(account, user.arn, credentials))
}

pub(super) async fn enabled_regions(member: &SignedIn) -> Result<Vec<String>> {
    let request = aws_sdk_account::Client::new(&member.aws).list_regions();
    let request = request
        .region_opt_status_contains(RegionOptStatus::Enabled)
        .region_opt_status_contains(RegionOptStatus::EnabledByDefault);
    let regions = request.into_paginator().items().send().try_collect().await;
    let regions = regions.during("ListRegions")?.into_iter();
    let regions = Vec::from_iter(regions.filter_map(|region| region.region_name));
    match regions.is_empty() {
        true => Err(lacks("ListRegions", "region").into()),
        false => Ok(regions),
    }
}

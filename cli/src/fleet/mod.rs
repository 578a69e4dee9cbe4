//! One command in many accounts and regions. A place that fails stops no other.

mod accounts;

use std::collections::BTreeSet;

use aftercare_engine::{Outcome, Trigger};
use aftercare_rules::reason::UNREACHABLE;
use aftercare_rules::text::quoted;
use aftercare_rules::{AccountRegion, Next, Status};
use anyhow::{Result, bail, ensure};
use clap::Args;
use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use tokio::sync::Semaphore;

pub(crate) use self::accounts::Account;
use crate::globals::Globals;
use crate::output::{self, Progress, count};
use crate::session::{Session, SignedIn, check_region};

/// Accounts being entered, and regions being worked in. Each region makes a few calls at once.
const AT_ONCE: usize = 32;
const ALL: &str = "all";

#[derive(Args, Default)]
#[command(next_help_heading = "Many accounts and regions")]
pub(crate) struct Fleet {
    /// These regions, or `all` for every one that each account has enabled
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    regions: Vec<String>,
    /// These account ids
    #[arg(long, value_name = "LIST", value_delimiter = ',', requires = "role")]
    accounts: Vec<String>,
    /// Every active account of your organization
    #[arg(long, conflicts_with = "accounts", requires = "role")]
    org: bool,
    /// The role to assume in each account but your own
    #[arg(long, value_name = "NAME")]
    role: Option<String>,
}

/// What came of one region, or of an account that could not be entered.
pub(crate) struct Visit<T> {
    pub(crate) account: Account,
    pub(crate) region: String,
    /// It is not the account of the credentials that the command was given.
    pub(crate) is_foreign: bool,
    pub(crate) result: Result<T, Box<Outcome>>,
}

impl<T> Visit<T> {
    /// Keeps a suggested command from being run with the wrong account's credentials.
    pub(crate) fn guard(&self, outcome: &mut Outcome) {
        if let Some(next) = outcome.next.as_mut().filter(|_| self.is_foreign) {
            output::tie_to_account(next, &self.account.id);
        }
    }
}

impl Fleet {
    pub(crate) fn is_used(&self) -> bool {
        self.org || self.role.is_some() || !(self.regions.is_empty() && self.accounts.is_empty())
    }

    /// Does `work` in every place, and returns the visits by account and then by region.
    pub(crate) async fn visit<T>(
        &self,
        globals: &Globals,
        doing: &str,
        work: impl AsyncFn(&Session) -> Result<T>,
    ) -> Result<Vec<Visit<T>>> {
        ensure!(
            !globals.local,
            "a local ledger is this machine's and not a fleet's; leave out --local"
        );
        let (regions, ids) = self.checked()?;
        let first = regions.first().filter(|_| !self.wants_all_regions());
        let caller = SignedIn::new(globals, first.map(String::as_str)).await?;
        let accounts = match (self.org, ids.is_empty()) {
            (true, _) => accounts::of_the_organization(&caller).await?,
            (false, true) => vec![Account::unnamed(&caller.place.account)],
            (false, false) => Vec::from_iter(ids.iter().map(|id| Account::unnamed(id))),
        };
        let tour = Tour {
            fleet: self,
            caller: &caller,
            regions: &regions,
            turns: Semaphore::new(AT_ONCE),
            progress: Progress::alone(doing, accounts.len() * regions.len().max(1)),
        };
        let visits = stream::iter(accounts).map(|account| tour.account(account, &work));
        let mut visits: Vec<_> = visits.buffer_unordered(AT_ONCE).concat().await;
        visits.sort_by(|a, b| (&a.account, &a.region).cmp(&(&b.account, &b.region)));
        Ok(visits)
    }

    /// For a command whose result is only outcomes. Also says in how many places it ran.
    pub(crate) async fn outcomes(
        &self,
        globals: &Globals,
        doing: &str,
        work: impl AsyncFn(&Session) -> Result<Vec<Outcome>>,
    ) -> Result<(Vec<Outcome>, String)> {
        let visits = self.visit(globals, doing, work).await?;
        let mut outcomes = Vec::new();
        for visit in &visits {
            let found = visit.result.clone();
            for mut outcome in found.unwrap_or_else(|failure| vec![*failure]) {
                visit.guard(&mut outcome);
                outcomes.push(outcome);
            }
        }
        Ok((outcomes, reach(&visits)))
    }

    fn wants_all_regions(&self) -> bool {
        self.regions.iter().any(|region| region.trim() == ALL)
    }

    /// The regions and the account ids, each once.
    fn checked(&self) -> Result<(Vec<String>, Vec<String>)> {
        let words = |list: &[String]| {
            let words = list.iter().map(|word| word.trim().to_owned());
            Vec::from_iter(BTreeSet::from_iter(words.filter(|word| !word.is_empty())))
        };
        let (regions, ids) = (words(&self.regions), words(&self.accounts));
        // An unset shell variable must not turn a fleet's pause into one region's.
        for (flag, given, kept) in [
            ("--regions", &self.regions, &regions),
            ("--accounts", &self.accounts, &ids),
        ] {
            ensure!(
                given.is_empty() || !kept.is_empty(),
                "{flag} is empty; name at least one"
            );
        }
        regions
            .iter()
            .try_for_each(|region| check_region(region, "--regions"))?;
        let is_id = |id: &&String| id.len() == 12 && id.bytes().all(|b| b.is_ascii_digit());
        if let Some(id) = ids.iter().find(|id| !is_id(id)) {
            bail!(
                "{} is not an account id; give --accounts ids of 12 digits",
                quoted(id)
            );
        }
        if let Some(role) = &self.role {
            ensure!(
                self.org || !ids.is_empty(),
                "--role needs --accounts or --org"
            );
            let is_allowed = |c: char| c.is_ascii_alphanumeric() || "_+=,.@/-".contains(c);
            ensure!(
                !role.is_empty() && role.chars().all(is_allowed),
                "--role is {}; give the name that the role has in each account, not an ARN",
                quoted(role)
            );
        }
        Ok((regions, ids))
    }
}

/// Such as "3 accounts and 2 regions".
pub(crate) fn reach<T>(visits: &[Visit<T>]) -> String {
    let accounts = BTreeSet::from_iter(visits.iter().map(|visit| &visit.account.id));
    let regions = visits.iter().map(|visit| &visit.region);
    let regions = BTreeSet::from_iter(regions.filter(|region| *region != ALL));
    let (accounts, regions) = (accounts.len(), regions.len());
    format!(
        "{} and {}",
        count(accounts, "account"),
        count(regions, "region")
    )
}

struct Tour<'a> {
    fleet: &'a Fleet,
    caller: &'a SignedIn,
    /// None stands for the caller's.
    regions: &'a [String],
    turns: Semaphore,
    progress: Progress,
}

impl Tour<'_> {
    async fn account<T>(
        &self,
        account: Account,
        work: &impl AsyncFn(&Session) -> Result<T>,
    ) -> Vec<Visit<T>> {
        let expected = self.regions.len().max(1);
        let (member, regions) = match self.enter(&account).await {
            Ok(entered) => entered,
            Err(error) => {
                self.progress.expect(1, expected);
                return vec![self.ended(&account, ALL, Err(error))];
            }
        };
        self.progress.expect(regions.len(), expected);
        join_all(regions.iter().map(async |region| {
            let _turn = self.turns.acquire().await;
            let result = async { work(&Session::of_fleet(member.in_region(region)).await?).await };
            self.ended(&account, region, result.await)
        }))
        .await
    }

    async fn enter(&self, account: &Account) -> Result<(SignedIn, Vec<String>)> {
        let member = match &self.fleet.role {
            Some(role) if account.id != self.caller.place.account => {
                accounts::assume(self.caller, &account.id, role).await?
            }
            _ => self.caller.clone(),
        };
        let regions = match self.regions {
            _ if self.fleet.wants_all_regions() => accounts::enabled_regions(&member).await?,
            [] => vec![member.place.region.clone()],
            named => named.to_vec(),
        };
        Ok((member, regions))
    }

    fn ended<T>(&self, account: &Account, region: &str, result: Result<T>) -> Visit<T> {
        self.progress.advance();
        let failure = |error: anyhow::Error| {
            let (place, now) = (AccountRegion::new(&*account.id, region), self.caller.now());
            let outcome = Outcome::new(&place, ALL, None, Trigger::by(&self.caller.actor), now);
            let advice =
                "Run the command there once this is mended. docs/fleet.md has the role's policies.";
            let outcome = outcome.says(Status::Failed, UNREACHABLE, format!("{error:#}"));
            Box::new(outcome.then(Next::advice(advice)))
        };
        Visit {
            account: account.clone(),
            region: region.into(),
            is_foreign: account.id != self.caller.place.account,
            result: result.map_err(failure),
        }
    }
}

//! The account, the ledger and the settings that a command works with.

use std::path::PathBuf;
use std::rc::Rc;

use aftercare_core::aws::{self, During};
use aftercare_core::ledger::{DynamoDb, Ledger, Sqlite, Store};
use aftercare_core::{
    Clock, Delivery, Environment, Outcome, Place, Reconciler, Settings, Trigger, TriggerType,
    variable,
};
use anyhow::{Context, Result, bail, ensure};
use aws_config::profile::ProfileFileCredentialsProvider;
use aws_config::provider_config::ProviderConfig;
use aws_config::{BehaviorVersion, Region, SdkConfig};
use aws_sdk_sts::config::{ProvideCredentials, SharedCredentialsProvider};

use crate::commands::Globals;
use crate::kinds::{AnyKind, KINDS};
use crate::outbox::CliOutbox;
use crate::output;

pub(crate) type Variables = fn(&str) -> Option<String>;

pub(crate) enum Home {
    Table(Rc<dyn Store>),
    File {
        path: PathBuf,
        /// Someone asked for it or is watching, so it will not be thrown away with a CI runner.
        lasting: bool,
    },
    /// The demo's, which leaves no file behind.
    Memory(Rc<Sqlite>),
}

#[derive(Clone)]
pub(crate) struct Session {
    pub(crate) aws: SdkConfig,
    /// The ARN of whoever runs the command.
    pub(crate) actor: String,
    home: Rc<Home>,
    variables: Variables,
    is_for_writing: bool,
    pub(crate) ledger: Ledger,
    pub(crate) outbox: Rc<CliOutbox>,
    pub(crate) clock: Clock,
}

impl Session {
    pub(crate) async fn connect(globals: &Globals) -> Result<Self> {
        for kind in KINDS {
            Settings::load(kind.about, &variable, None)?;
        }
        let table = table_name()?;
        let aws = configure(globals).await;
        let region = region(&aws)?;
        // STS answers first, so AWS's time is known before any is used.
        let (clock, aws) = Clock::following_aws(&aws);
        let (account, actor) = identity(&aws).await?;
        let aws = aws.into_builder().time_source(clock).build();
        let place = Place::new(account, region).in_partition_of(&actor);
        let signed = |session| Self {
            actor: actor.clone(),
            ..session
        };
        if !globals.local {
            let store = DynamoDb::new(&aws, &table);
            let exists = store.exists().await;
            if exists.or_else(|error| {
                bail!("{error}; get access to it, or pass --local to do without it")
            })? {
                return Self::open(aws, place, Home::Table(Rc::new(store)), variable).map(signed);
            }
        }
        let path = local_path()?;
        let why = if globals.local {
            String::new()
        } else {
            format!("There is no table {table:?} in {}. ", place.region)
        };
        output::note(&format!("{why}Using the local ledger, {}.", path.display()));
        let lasting = globals.local || output::is_attended();
        Self::open(aws, place, Home::File { path, lasting }, variable).map(signed)
    }

    /// A session for reading, which creates no file.
    pub(crate) fn open(
        aws: SdkConfig,
        place: Place,
        home: Home,
        variables: Variables,
    ) -> Result<Self> {
        let (ledger, delivery) = match &home {
            // The function publishes it at its next visit.
            Home::Table(table) => (Ledger::new(table.clone(), place), Delivery::Later),
            Home::Memory(store) => (Ledger::new(store.clone(), place), Delivery::Done),
            Home::File { path, .. } => {
                let exists = path.try_exists().with_context(|| {
                    format!("{path:?} cannot be reached (AFTERCARE_HOME names its folder)")
                })?;
                let store = if exists {
                    Sqlite::open(path)
                } else {
                    Sqlite::in_memory()
                }?;
                (Ledger::new(Rc::new(store), place), Delivery::Done)
            }
        };
        Ok(Self {
            clock: Clock::of(&aws),
            aws,
            actor: String::new(),
            home: Rc::new(home),
            variables,
            is_for_writing: false,
            ledger,
            outbox: Rc::new(CliOutbox::new(delivery)),
        })
    }

    pub(crate) fn has_table(&self) -> bool {
        matches!(*self.home, Home::Table(_))
    }

    /// The start of an outcome that the CLI makes itself. With no kind, its kind is `all`.
    pub(crate) fn outcome(&self, kind: Option<&str>, resource: Option<&str>) -> Outcome {
        let trigger = Trigger::of(TriggerType::Manual);
        Outcome::new(
            self.ledger.place(),
            kind.unwrap_or("all"),
            resource,
            trigger,
            self.clock.now(),
        )
    }

    pub(crate) fn may_write(&self) -> Result<()> {
        ensure!(
            !matches!(*self.home, Home::File { lasting: false, .. }),
            "the only copy of what is changed would be in a local file, which a CI runner throws away; \
             install the stack, or pass --local if this machine keeps its files"
        );
        Ok(())
    }

    /// An older function cannot read what we would store for `kind`, or with `None` for any.
    pub(crate) async fn check_stack(&self, kind: Option<&str>) -> Result<()> {
        let now = self.clock.now();
        ensure!(
            !(self.has_table() && self.ledger.has_older_functions(kind, now).await?),
            "the stack in {} is older than this program, and could not read what it would write \
             to the ledger; upgrade the stack first, or use the CLI of the stack's version",
            self.ledger.place().region
        );
        Ok(())
    }

    /// The same session, on a ledger that keeps what is written.
    pub(crate) fn for_writing(&self) -> Result<Self> {
        self.may_write()?;
        let mut session = self.clone();
        session.is_for_writing = true;
        if let Home::File { path, .. } = &*self.home {
            let store = Sqlite::open(path)?;
            store.expire(self.clock.now())?;
            session.ledger = Ledger::new(Rc::new(store), self.ledger.place().clone());
        }
        Ok(session)
    }

    pub(crate) async fn settings(&self, kind: AnyKind) -> Result<Settings> {
        let recorded = self
            .ledger
            .sweep_status(kind.about.name)
            .await?
            .map(|sweep| sweep.settings);
        Ok(Settings::load(
            kind.about,
            &self.variables,
            recorded.as_ref(),
        )?)
    }

    pub(crate) async fn engine(&self, kind: AnyKind) -> Result<Box<dyn Reconciler>> {
        if self.is_for_writing {
            self.check_stack(Some(kind.about.name)).await?;
        }
        self.engine_for_reading(kind).await
    }

    /// For `resolve`, `list` and `check`, which work with a stack of any age.
    pub(crate) async fn engine_for_reading(&self, kind: AnyKind) -> Result<Box<dyn Reconciler>> {
        let environment = Environment {
            aws: self.aws.clone(),
            ledger: self.ledger.clone(),
            outbox: self.outbox.clone(),
        };
        Ok((kind.engine)(&environment, self.settings(kind).await?))
    }
}

async fn configure(globals: &Globals) -> SdkConfig {
    let mut loader =
        aws_config::defaults(BehaviorVersion::latest()).timeout_config(aws::timeouts());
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

fn region(aws: &SdkConfig) -> Result<String> {
    let region = aws
        .region()
        .map(ToString::to_string)
        .filter(|region| !region.is_empty());
    let region = region.context("no AWS region is set; pass --region, or set AWS_REGION")?;
    ensure!(
        region
            .chars()
            .all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-'),
        "{region:?} is not a region; give --region or AWS_REGION a name such as us-east-1"
    );
    Ok(region)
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

fn table_name() -> Result<String> {
    let name = variable("AFTERCARE_TABLE").unwrap_or_default();
    let name = Some(name.trim())
        .filter(|name| !name.is_empty())
        .unwrap_or("aftercare");
    let allowed = |c: char| c.is_ascii_alphanumeric() || "_.-".contains(c);
    ensure!(
        name.starts_with("arn:") || (3..=255).contains(&name.len()) && name.chars().all(allowed),
        "AFTERCARE_TABLE is {name:?}; set it to the name of the ledger's DynamoDB table"
    );
    Ok(name.into())
}

fn local_path() -> Result<PathBuf> {
    let chosen = std::env::var_os("AFTERCARE_HOME").filter(|home| !home.is_empty());
    let usual = || {
        Some(
            directories::ProjectDirs::from("", "", "aftercare")?
                .data_dir()
                .to_owned(),
        )
    };
    let home = chosen.map(PathBuf::from).or_else(usual);
    let home = home.context("there is no folder for the local ledger; set AFTERCARE_HOME")?;
    Ok(home.join("ledger.sqlite"))
}

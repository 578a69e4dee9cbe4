//! The account, the ledger and the settings that a command works with.

mod sign_in;

use std::path::PathBuf;
use std::rc::Rc;

use aftercare_engine::ledger::{DynamoDb, Ledger, Store, SweepStatus};
use aftercare_engine::{
    Clock, Delivery, Environment, Interrupt, Outcome, PauseSwitch, Reconciler, Trigger, variable,
};
use aftercare_rules::reason::NOT_INSTALLED;
use aftercare_rules::text::quoted;
use aftercare_rules::{AccountRegion, Next, Settings, Severity, Status};
use aftercare_sqlite::Sqlite;
use anyhow::{Context, Result, bail, ensure};
use aws_config::SdkConfig;

pub(crate) use self::sign_in::{SignedIn, check_region};
use crate::globals::Globals;
use crate::kinds::{AnyKind, KINDS, is_on};
use crate::outbox::CliOutbox;
use crate::{interrupt, output};

pub(crate) type Variables = fn(&str) -> Option<String>;

pub(crate) enum Home {
    Table(Rc<dyn Store>),
    File {
        path: PathBuf,
        /// Someone asked for it or is watching, so it will not be thrown away with a CI runner.
        lasting: bool,
    },
    /// It leaves no file behind.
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
    /// It is the process's own, and not a demo's or a test's.
    owns_signals: bool,
    /// The stack's table, where a local ledger is used beside it.
    stack: Option<Rc<dyn Store>>,
    pub(crate) ledger: Ledger,
    pub(crate) outbox: Rc<CliOutbox>,
    pub(crate) clock: Clock,
}

impl Session {
    pub(crate) async fn connect(globals: &Globals) -> Result<Self> {
        #[cfg(test)]
        if let Some(session) = crate::tests::surface::SESSION.with_borrow(Clone::clone) {
            return Ok(session);
        }
        let SignedIn {
            aws,
            place,
            actor,
            table,
        } = SignedIn::new(globals, None).await?;
        let signed = |session| Self {
            actor: actor.clone(),
            owns_signals: true,
            ..session
        };
        let store = Rc::new(DynamoDb::new(&aws, &table));
        let stack: Option<Rc<dyn Store>> = match (store.exists().await, globals.local) {
            (Ok(true), false) => {
                return Self::open(aws, place, Home::Table(store), variable).map(signed);
            }
            (Ok(true), true) => Some(store),
            (Ok(false), _) => None,
            (Err(error), false) => {
                bail!("{error}; get access to it, or pass --local to do without it")
            }
            (Err(error), true) => {
                output::note(&format!(
                    "If the stack has a pause or a hold, this cannot tell: {error}."
                ));
                None
            }
        };
        let path = local_path()?;
        let why = if globals.local {
            String::new()
        } else {
            format!(
                "There is no table {table} in {}. ",
                place.region,
                table = quoted(table)
            )
        };
        output::note(&format!("{why}Using the local ledger, {}.", path.display()));
        let lasting = globals.local || output::is_attended();
        let session = Self::open(aws, place, Home::File { path, lasting }, variable)?;
        Ok(signed(session).beside(stack))
    }

    /// In one of many places. With no table there it has an empty ledger, and never a file.
    pub(crate) async fn of_fleet(member: SignedIn) -> Result<Self> {
        let table = Rc::new(DynamoDb::new(&member.aws, &member.table));
        let home = match table.exists().await? {
            true => Home::Table(table),
            false => Home::Memory(Rc::new(Sqlite::in_memory()?)),
        };
        let (session, actor) = (
            Self::open(member.aws, member.place, home, variable)?,
            member.actor,
        );
        Ok(Self { actor, ..session })
    }

    /// Has a local ledger obey the lists, pauses and holds in the stack's table.
    pub(crate) fn beside(mut self, stack: Option<Rc<dyn Store>>) -> Self {
        self.ledger = self.ledger.beside(stack.clone());
        Self { stack, ..self }
    }

    /// A session for reading, which creates no file.
    pub(crate) fn open(
        aws: SdkConfig,
        place: AccountRegion,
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
            owns_signals: false,
            stack: None,
            ledger,
            outbox: Rc::new(CliOutbox::new(delivery)),
        })
    }

    pub(crate) fn has_table(&self) -> bool {
        matches!(*self.home, Home::Table(_))
    }

    /// Whether the stack's holds bind what it writes.
    pub(crate) fn knows_the_stack(&self) -> bool {
        self.has_table() || self.stack.is_some()
    }

    /// What `check` finds from AWS and the stack's settings alone.
    pub(crate) async fn check_without_ledger(
        &self,
        kind: &str,
        name: &str,
    ) -> Result<Vec<Outcome>> {
        let (place, empty) = (self.ledger.place().clone(), Rc::new(Sqlite::in_memory()?));
        let ledger = Ledger::new(empty, place);
        let engine = self.engine_on(ledger, AnyKind::named(kind)?).await?;
        Ok(engine.check(name).await)
    }

    /// The start of an outcome that the CLI makes itself. With no kind, its kind is `all`.
    pub(crate) fn outcome(&self, kind: Option<&str>, resource: Option<&str>) -> Outcome {
        let trigger = Trigger::by(&self.actor);
        Outcome::new(
            self.ledger.place(),
            kind.unwrap_or("all"),
            resource,
            trigger,
            self.clock.now(),
        )
    }

    pub(crate) fn no_stack(&self, consequence: &str) -> Outcome {
        let summary = format!("The stack's table is not in this region, so {consequence}.");
        let next = Next::advice("If it should be, install the stack or check AFTERCARE_TABLE.");
        let outcome = self.outcome(None, None);
        outcome
            .says(Status::Attention, NOT_INSTALLED, summary)
            .then(next)
    }

    /// A pause is a person's choice and no fault, so these leave the exit status alone.
    pub(crate) async fn pauses(&self, kind: Option<&str>) -> aftercare_rules::Result<Vec<Outcome>> {
        let mut pauses = self.switch(kind, None).standing().await?;
        for pause in &mut pauses {
            (pause.status, pause.severity) = (Status::Skipped, Severity::Info);
        }
        Ok(pauses)
    }

    pub(crate) fn switch<'a>(
        &'a self,
        kind: Option<&'a str>,
        resource: Option<&'a str>,
    ) -> PauseSwitch<'a> {
        PauseSwitch {
            ledger: &self.ledger,
            actor: &self.actor,
            now: self.clock.now(),
            kind,
            resource,
        }
    }

    pub(crate) fn catch_interrupt(&self) -> Interrupt {
        self.owns_signals.then(interrupt::catch).unwrap_or_default()
    }

    /// For a prompt: the person may believe that a dry run protects them too.
    pub(crate) async fn warn_of_dry_run(&self, kind: AnyKind) -> Result<()> {
        let sweep = self.last_sweep(kind).await?;
        if sweep.is_some_and(|sweep| sweep.dry_run) {
            output::note(&format!(
                "The stack's {} function is in a dry run. That does not bind you: this will write.",
                kind.manifest.name
            ));
        }
        Ok(())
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
        Ok(session.beside(self.stack.clone()))
    }

    /// Only a stack sweeps.
    async fn last_sweep(&self, kind: AnyKind) -> Result<Option<SweepStatus>> {
        let ledger = self
            .ledger
            .of_the_stack()
            .unwrap_or_else(|| self.ledger.clone());
        Ok(ledger.sweep_status(kind.manifest.name).await?)
    }

    /// The kinds that a command takes in: any optional one only if the stack has it, or it is `named`.
    pub(crate) async fn kinds(&self, named: &[AnyKind]) -> Result<Vec<AnyKind>> {
        let ledger = self.ledger.of_the_stack();
        let sweeps = ledger.as_ref().unwrap_or(&self.ledger).sweeps().await?;
        let is_covered = |kind: &AnyKind| {
            let is_on = || is_on(kind.manifest.name, &sweeps) == Some(true);
            !kind.manifest.is_optional || named.contains(kind) || is_on()
        };
        Ok(KINDS.iter().copied().filter(is_covered).collect())
    }

    pub(crate) async fn settings(&self, kind: AnyKind) -> Result<Settings> {
        let recorded = self.last_sweep(kind).await?.map(|sweep| sweep.settings);
        Ok(Settings::load(
            kind.manifest,
            &self.variables,
            recorded.as_ref(),
        )?)
    }

    pub(crate) async fn engine(&self, kind: AnyKind) -> Result<Box<dyn Reconciler>> {
        if self.is_for_writing {
            self.check_stack(Some(kind.manifest.name)).await?;
        }
        self.engine_for_reading(kind).await
    }

    /// For `resolve`, `list` and `check`, which work with a stack of any age.
    pub(crate) async fn engine_for_reading(&self, kind: AnyKind) -> Result<Box<dyn Reconciler>> {
        self.engine_on(self.ledger.clone(), kind).await
    }

    async fn engine_on(&self, ledger: Ledger, kind: AnyKind) -> Result<Box<dyn Reconciler>> {
        let environment = Environment {
            aws: self.aws.clone(),
            ledger,
            outbox: self.outbox.clone(),
            actor: self.actor.clone(),
        };
        Ok((kind.engine)(&environment, self.settings(kind).await?))
    }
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

//! Which of the journal's outcomes are listed.

use aftercare_engine::Outcome;
use aftercare_rules::reason::{OF_ANY_KIND, OF_THE_STACK};
use aftercare_rules::text::quoted;
use aftercare_rules::{Error, Status, covers};
use anyhow::Result;
use clap::Args;
use clap::builder::{PossibleValuesParser, RangedU64ValueParser, TypedValueParser};
use jiff::Timestamp;

use crate::kinds::{AnyKind, KINDS};
use crate::names;
use crate::output::{self, Outcomes};
use crate::session::Session;

#[derive(Args, Default)]
pub(crate) struct Filter {
    /// List only this kind
    pub(crate) kind: Option<AnyKind>,
    /// List only this resource or glob. An API includes its stages
    pub(crate) name: Option<String>,
    /// List only these statuses
    #[arg(long, value_delimiter = ',', value_parser = statuses())]
    pub(crate) status: Vec<Status>,
    /// List only these reasons
    #[arg(long, value_delimiter = ',')]
    pub(crate) reason: Vec<String>,
    /// List only the newest N
    #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(1..))]
    pub(crate) limit: Option<usize>,
}

fn statuses() -> impl TypedValueParser<Value = Status> {
    let all = [
        "healthy",
        "repaired",
        "would-repair",
        "attention",
        "waiting",
        "skipped",
        "failed",
    ];
    PossibleValuesParser::new(all).try_map(|status| serde_json::from_value(status.into()))
}

impl Filter {
    pub(crate) async fn list(&self, session: &Session, since: Timestamp) -> Result<Outcomes> {
        let of_kinds = KINDS.iter().map(|kind| kind.manifest.reasons);
        let known = Vec::from_iter(of_kinds.chain([OF_ANY_KIND, OF_THE_STACK]).flatten());
        for unknown in (self.reason.iter()).filter(|code| known.iter().all(|known| *code != *known))
        {
            output::note(&format!(
                "This version has no reason {unknown}; docs/reasons.md lists them.",
                unknown = quoted(unknown)
            ));
        }
        let wanted = |outcome: &Outcome| {
            self.kind
                .is_none_or(|kind| kind.manifest.name == outcome.kind)
                && (self.status.is_empty() || self.status.contains(&outcome.status))
                && (self.reason.is_empty() || self.reason.contains(&outcome.reason))
        };
        let entries = session.ledger.history(since, wanted).await?;
        let mut outcomes = Vec::from_iter(entries.into_iter().map(|entry| entry.outcome));
        add_names(session, &mut outcomes).await;
        if let Some((kind, name)) = self.kind.zip(self.name.as_deref()) {
            keep_named(session, kind, name, &mut outcomes).await?;
        }
        outcomes.drain(
            ..outcomes
                .len()
                .saturating_sub(self.limit.unwrap_or(usize::MAX)),
        );
        Ok(Outcomes::history(outcomes))
    }
}

async fn keep_named(
    session: &Session,
    kind: AnyKind,
    name: &str,
    outcomes: &mut Vec<Outcome>,
) -> Result<()> {
    let glob = names::glob(name)?;
    let mut resolved = name.to_owned();
    if glob.is_none() {
        match session.engine(kind).await?.resolve(name).await {
            Err(Error::NotFound(_)) => {
                output::note(&format!("{name} does not exist now.", name = quoted(name)))
            }
            found => resolved = found?,
        }
    }
    let is_meant = |called: &String| {
        let whole = called
            .rsplit_once('/')
            .map_or(&**called, |(whole, _)| whole);
        covers(&resolved, called)
            || glob
                .as_ref()
                .is_some_and(|glob| glob.matches(called) || glob.matches(whole))
    };
    outcomes.retain(|outcome| outcome.resource.iter().chain(&outcome.name).any(is_meant));
    Ok(())
}

/// Not every outcome has stored its resource's name. Where AWS cannot say either, the id must do.
async fn add_names(session: &Session, outcomes: &mut [Outcome]) {
    for &kind in KINDS.iter().filter(|kind| kind.manifest.goes_by_id) {
        let lacks_name = |o: &&mut Outcome| o.kind == kind.manifest.name && o.name.is_none();
        let nameless = Vec::from_iter(outcomes.iter_mut().filter(lacks_name));
        if nameless.is_empty() {
            continue;
        }
        let listed = async { names::list(&*session.engine(kind).await?).await };
        let aliases = listed.await.unwrap_or_default().aliases;
        for outcome in nameless {
            let resource = outcome.resource.as_deref().unwrap_or_default();
            let id = resource.split('/').next().unwrap_or_default();
            outcome.name = aliases.get(id).map(|alias| resource.replacen(id, alias, 1));
        }
    }
}

//! `aftercare history`

pub(crate) mod copies;

use aftercare_core::{Error, Outcome};
use anyhow::{Context, Result, ensure};
use clap::Args;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, civil};

use super::Globals;
use crate::approval;
use crate::kinds::AnyKind;
use crate::output::{self, Exit, Outcomes};
use crate::session::Session;

/// List what was found and done, and show or delete the saved copies
#[derive(Args)]
#[command(after_help = "\
Examples:
  aftercare history --since 2h
  aftercare history rest-api shop --since 2026-01-05
  aftercare history --show 19b8d99b1005c0ffee1 > policy.json
  aftercare history --purge 19b8d99b1005c0ffee1")]
pub(super) struct History {
    /// List only this kind
    kind: Option<AnyKind>,
    /// List only this resource. An API includes its stages; a deleted one goes by its id
    name: Option<String>,
    /// A span such as 2h or 7d, a date, or a timestamp; UTC unless it has an offset
    #[arg(long, value_name = "WHEN")]
    since: Option<String>,
    /// Print what this outcome deleted or overwrote
    #[arg(long, value_name = "ID", conflicts_with_all = ["kind", "since", "purge"])]
    show: Option<String>,
    /// Delete this outcome's copies for good
    #[arg(long, value_name = "ID", conflicts_with_all = ["kind", "since"])]
    purge: Option<String>,
    /// Do not ask before purging
    #[arg(long, short, requires = "purge")]
    yes: bool,
}

impl History {
    pub(super) async fn run(self, globals: &Globals) -> Result<Exit> {
        if let Some(id) = &self.show {
            let session = Session::connect(globals).await?;
            return copies::load(&session, id.trim()).await?.print(globals.json);
        }
        if let Some(id) = &self.purge {
            let consent = approval::consent(self.yes)?;
            let session = Session::connect(globals).await?;
            return output::print(
                &copies::purge(&session, id.trim(), consent).await?,
                globals.json,
            );
        }
        let since = |now| self.since.as_ref().map(|when| since(when, now)).transpose();
        // Bad input is refused before AWS is asked, but a span counts back from AWS's time.
        since(Timestamp::now())?;
        let session = Session::connect(globals).await?;
        let since = since(session.clock.now())?;
        let report = list(
            &session,
            self.kind,
            self.name.as_deref(),
            since.unwrap_or_default(),
        );
        output::print(&report.await?, globals.json)
    }
}

pub(crate) async fn list(
    session: &Session,
    kind: Option<AnyKind>,
    name: Option<&str>,
    since: Timestamp,
) -> Result<Outcomes> {
    let name = match kind.zip(name) {
        None => None,
        Some((kind, name)) => Some(match session.engine(kind).await?.resolve(name).await {
            Err(Error::NotFound(_)) => {
                output::note(&format!(
                    "{name:?} does not exist now. A deleted API goes by its id."
                ));
                name.to_owned()
            }
            resolved => resolved?,
        }),
    };
    let wanted = |outcome: &Outcome| {
        let is_or_is_part_of = |name: &String| {
            let rest = outcome
                .resource
                .as_ref()
                .and_then(|resource| resource.strip_prefix(name));
            rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        kind.is_none_or(|kind| kind.about.name == outcome.kind)
            && name.as_ref().is_none_or(is_or_is_part_of)
    };
    let entries = session.ledger.history(since, wanted).await?;
    Ok(Outcomes::history(
        entries.into_iter().map(|entry| entry.outcome).collect(),
    ))
}

fn since(when: &str, now: Timestamp) -> Result<Timestamp> {
    let when = when.trim();
    let in_utc = || {
        Some(
            when.parse::<civil::DateTime>()
                .ok()?
                .to_zoned_datetime(TimeZone::UTC)
                .ok()?
                .timestamp(),
        )
    };
    let ago = || {
        Some(
            now.to_zoned_datetime(TimeZone::UTC)
                .checked_sub(when.parse::<Span>().ok()?.abs())
                .ok()?
                .timestamp(),
        )
    };
    let since = when.parse().ok().or_else(in_utc).or_else(ago).with_context(|| {
        format!("--since is {when:?}; give a span such as 2h or 7d, a date such as 2026-01-05, or a timestamp")
    })?;
    ensure!(
        since <= now,
        "--since is {since}, which is in the future; a time with no offset is UTC"
    );
    Ok(since)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn since_takes_a_span_a_date_or_a_timestamp() {
        let now = "2026-01-09T10:00:00Z".parse().unwrap();
        for (when, meant) in [
            ("2h", "2026-01-09T08:00:00Z"),
            ("7d", "2026-01-02T10:00:00Z"),
            ("1 week ago", "2026-01-02T10:00:00Z"),
            ("2026-01-05", "2026-01-05T00:00:00Z"),
            ("2026-01-05 09:30", "2026-01-05T09:30:00Z"),
            ("2026-01-05T10:00:00+02:00", "2026-01-05T08:00:00Z"),
        ] {
            assert_eq!(since(when, now).unwrap().to_string(), meant);
        }
        for when in ["", "7", "soon", "2026-13-01", "19000y", "2027-01-01"] {
            assert!(
                since(when, now)
                    .unwrap_err()
                    .to_string()
                    .starts_with("--since")
            );
        }
    }
}

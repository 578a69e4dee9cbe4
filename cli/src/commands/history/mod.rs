//! `aftercare history`

pub(crate) mod copies;
mod filter;

use aftercare_rules::text::quoted;
use anyhow::{Context, Result, ensure};
use clap::Args;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, civil};

pub(crate) use self::filter::Filter;
use super::Globals;
use crate::approval;
use crate::output::{self, Exit};
use crate::session::Session;

/// List what was found and done, and show or delete the saved copies
#[derive(Args)]
#[command(after_help = "\
Examples:
  aftercare history --since 2h
  aftercare history rest-api shop --since 2026-01-05
  aftercare history rest-api 'shop/*' --status repaired --limit 5
  aftercare history --show 19b8d99b1005c0ffee1 > policy.json
  aftercare history --purge 19b8d99b1005c0ffee1")]
pub(super) struct History {
    #[command(flatten)]
    filter: Filter,
    /// A span such as 2h or 7d, a date, or a timestamp; UTC unless it has an offset
    #[arg(long, value_name = "WHEN")]
    since: Option<String>,
    /// Print what this outcome deleted or overwrote
    #[arg(long, value_name = "ID", conflicts_with_all = ["Filter", "since", "purge"])]
    show: Option<String>,
    /// Print a copy even if it is marked as secret
    #[arg(long, requires = "show")]
    show_secrets: bool,
    /// Delete this outcome's copies for good
    #[arg(long, value_name = "ID", conflicts_with_all = ["Filter", "since"])]
    purge: Option<String>,
    /// Do not ask before purging
    #[arg(long, short, requires = "purge")]
    yes: bool,
}

impl History {
    pub(super) async fn run(self, globals: &Globals) -> Result<Exit> {
        if let Some(id) = &self.show {
            let session = Session::connect(globals).await?;
            return copies::load(&session, id.trim(), self.show_secrets)
                .await?
                .print(globals.json);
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
        let report = self.filter.list(&session, since.unwrap_or_default());
        output::print(&report.await?, globals.json)
    }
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
        format!("--since is {when}; give a span such as 2h or 7d, a date such as 2026-01-05, or a timestamp", when = quoted(when))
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

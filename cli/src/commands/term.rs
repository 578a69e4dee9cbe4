//! `--for` and `--note`, which `ack` and `pause` share, and other spans of time.

use std::time::Duration;

use aftercare_engine::ledger::Term;
use anyhow::{Context, Result, ensure};
use clap::Args;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};

const LONGEST_NOTE: usize = 500;

#[derive(Args, Default)]
pub(super) struct TermFlags {
    /// End it after this long, such as 2h or 7d
    #[arg(long = "for", value_name = "SPAN", value_parser = span, allow_hyphen_values = true)]
    span: Option<Span>,
    /// Why, for whoever meets it next
    #[arg(long, value_name = "TEXT", value_parser = note)]
    note: Option<String>,
}

impl TermFlags {
    pub(super) fn starting(&self, now: Timestamp) -> Result<Term> {
        let until = self.span.map(|span| end(span, now)).transpose()?;
        let note = self.note.clone().filter(|note| !note.is_empty());
        Ok(Term { until, note })
    }
}

fn end(span: Span, now: Timestamp) -> Result<Timestamp> {
    let end = now.to_zoned_datetime(TimeZone::UTC).checked_add(span);
    Ok(end
        .ok()
        .context("that is too long; leave out --for")?
        .timestamp())
}

pub(super) fn duration(text: &str) -> Result<Duration> {
    let now = Timestamp::now();
    Ok(now.duration_until(end(span(text)?, now)?).unsigned_abs())
}

fn span(text: &str) -> Result<Span> {
    let span = text
        .trim()
        .parse()
        .ok()
        .filter(|span: &Span| span.is_positive());
    let span = span.context("give a span such as 30m, 2h or 7d")?;
    end(span, Timestamp::now()).map(|_| span)
}

fn note(text: &str) -> Result<String> {
    let fits = text.chars().count() <= LONGEST_NOTE;
    ensure!(
        fits,
        "a note may have {LONGEST_NOTE} characters; shorten it"
    );
    Ok(text.trim().into())
}

//! Results go to standard output, as text or JSON. Everything else goes to standard error.

mod diff;
mod layout;
mod markdown;
mod outcomes;
mod progress;
mod suggestions;

use std::io::{self, ErrorKind, IsTerminal, Write};

use aftercare_engine::Outcome;
use aftercare_rules::Status;
use aftercare_rules::text::plain;
use anyhow::{Context, Result};
use serde::Serialize;

pub(crate) use layout::{
    BAD, BOLD, DIM, GOOD, align, count, paint, severity_style, status_style, width, wrap,
};
pub(crate) use markdown::{Item, Markdown, Review, Reviewed};
pub(crate) use outcomes::Outcomes;
pub(crate) use progress::Progress;
pub(crate) use suggestions::{add_flags, keep_in_suggestions, suggestion, tie_to_account};

/// The exit status, as `diff` has it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Exit {
    Done = 0,
    WorkLeft = 1,
    Trouble = 2,
}

impl Exit {
    pub(crate) fn after(outcomes: &[Outcome]) -> Self {
        let exits = outcomes.iter().map(|outcome| match outcome.status {
            _ if outcome.acknowledged => Self::Done,
            Status::Healthy | Status::Repaired | Status::Skipped => Self::Done,
            Status::WouldRepair | Status::Attention | Status::Waiting => Self::WorkLeft,
            Status::Failed => Self::Trouble,
        });
        exits.max().unwrap_or(Self::Done)
    }
}

/// A command's one result.
pub(crate) trait Report: Serialize {
    /// Styled text. The styles are stripped where they are not wanted.
    fn text(&self, width: usize) -> String;

    fn exit(&self) -> Exit {
        Exit::Done
    }
}

pub(crate) fn print(report: &impl Report, json: bool) -> Result<Exit> {
    if json {
        print_exactly(to_json(report)?.as_bytes())?;
    } else {
        write(anstream::stdout(), report.text(width()).as_bytes())?;
    }
    Ok(report.exit())
}

/// The `error` of a JSON answer.
#[derive(Serialize)]
pub(crate) struct Complaint {
    message: String,
}

impl Complaint {
    pub(crate) fn new(message: &str) -> Self {
        let message = message.into();
        Self { message }
    }
}

pub(crate) fn print_error(message: &str) {
    let answer = serde_json::json!({"error": Complaint::new(message)});
    // Standard error has it too.
    let _ = to_json(&answer).and_then(|json| print_exactly(json.as_bytes()));
}

pub(crate) fn print_exactly(bytes: &[u8]) -> Result<()> {
    #[cfg(test)]
    return crate::tests::surface::STDOUT.with_borrow_mut(|stdout| write(stdout, bytes));
    #[cfg(not(test))]
    write(io::stdout(), bytes)
}

fn write(mut out: impl Write, bytes: &[u8]) -> Result<()> {
    match out.write_all(bytes).and_then(|()| out.flush()) {
        // The reader has seen enough, as with `| head`.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        other => other.context("standard output cannot be written"),
    }
}

/// JSON lets some characters through that drive a terminal. Escaped, they mean the same.
fn to_json(value: &impl Serialize) -> Result<String> {
    let mut json = String::new();
    for c in serde_json::to_string_pretty(value)?.chars() {
        if c >= '\u{7f}' && plain(&c.to_string()).starts_with('\\') {
            json += &format!("\\u{:04x}", u32::from(c));
        } else {
            json.push(c);
        }
    }
    Ok(json + "\n")
}

/// Whether a person can see a question and answer it.
pub(crate) fn is_attended() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// Writes text that is already harmless to standard error.
pub(crate) fn show(text: &str) {
    if cfg!(test) {
        // The test harness captures only this.
        return eprint!("{text}");
    }
    // With standard error gone, there is nowhere left to say so.
    let _ = anstream::stderr().write_all(text.as_bytes());
}

pub(crate) fn note(text: &str) {
    show(&format!("{}\n", paint(DIM, &plain(text))));
}

pub(crate) fn complain(error: &anyhow::Error) {
    show(&format!(
        "{} {}\n",
        paint(BAD, "error:"),
        plain(&format!("{error:#}"))
    ));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_keeps_its_meaning_but_cannot_drive_a_terminal() {
        let text = "é\u{1b}\u{9b}\u{202e}";
        let json = to_json(&text).unwrap();
        assert!(json.replace('é', "").is_ascii(), "{json:?}");
        assert_eq!(serde_json::from_str::<String>(&json).unwrap(), text);
    }
}

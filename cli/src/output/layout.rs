//! Colours, columns and line breaks.

use aftercare_rules::text::plain;
use aftercare_rules::{Severity, Status};
use anstyle::{AnsiColor, Style};
use comfy_table::Table;
use comfy_table::presets::NOTHING;
use textwrap::{Options, WordSplitter};

pub(crate) const BOLD: Style = Style::new().bold();
pub(crate) const DIM: Style = Style::new().dimmed();
pub(crate) const GOOD: Style = AnsiColor::Green.on_default().bold();
pub(crate) const BAD: Style = AnsiColor::Red.on_default().bold();
pub(super) const COMMAND: Style = AnsiColor::Cyan.on_default();

pub(crate) fn status_style(status: Status) -> Style {
    match status {
        Status::Healthy => AnsiColor::Green.on_default(),
        Status::Repaired => GOOD,
        Status::WouldRepair | Status::Attention => AnsiColor::Yellow.on_default().bold(),
        Status::Waiting => AnsiColor::Blue.on_default(),
        Status::Skipped => DIM,
        Status::Failed => BAD,
    }
}

pub(crate) fn severity_style(severity: Severity) -> Style {
    status_style(match severity {
        Severity::Info => Status::Waiting,
        Severity::Warning => Status::Attention,
        Severity::Critical => Status::Failed,
    })
}

pub(crate) fn paint(style: Style, text: &str) -> String {
    format!("{style}{text}{style:#}")
}

/// The terminal's width, within what is pleasant to read.
pub(crate) fn width() -> usize {
    let columns = Table::new().width().filter(|&columns| columns > 0);
    columns.map_or(80, usize::from).clamp(40, 100)
}

/// Harmless lines that break between words.
pub(crate) fn wrap(text: &str, width: usize) -> Vec<String> {
    // Names and ARNs stay whole, so that they can be copied.
    let options = Options::new(width).break_words(false);
    let options = options.word_splitter(WordSplitter::NoHyphenation);
    Vec::from_iter(
        textwrap::wrap(&plain(text), options)
            .into_iter()
            .map(String::from),
    )
}

/// One harmless line for each row, in aligned columns. No cell is cut, so names can be copied.
pub(crate) fn align(rows: impl Iterator<Item = Vec<String>>) -> Vec<String> {
    let mut table = Table::new();
    table.load_style(NOTHING).force_no_tty();
    table.add_rows(rows.map(|row| row.iter().map(|cell| plain(cell)).collect::<Vec<_>>()));
    table.column_iter_mut().for_each(|column| {
        column.set_padding((0, 2));
    });
    table.lines().map(|line| line.trim_end().into()).collect()
}

pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

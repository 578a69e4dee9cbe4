//! Progress on standard error: a bar on a terminal, and a plain line now and then elsewhere.

use std::cell::Cell;
use std::time::{Duration, Instant};

use aftercare_rules::text::plain;
use indicatif::{ProgressBar, ProgressStyle};

use super::note;

const PLAIN_EVERY: Duration = Duration::from_secs(10);

pub(crate) struct Progress {
    bar: ProgressBar,
    last_line: Cell<Instant>,
}

impl Progress {
    pub(crate) fn new(doing: &str, total: usize) -> Self {
        let template = match total {
            0 | 1 => "{spinner} {prefix} {wide_msg}",
            _ => "{spinner} {prefix} {bar:24} {pos}/{len} {wide_msg}",
        };
        let style =
            ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = ProgressBar::new(total as u64)
            .with_style(style)
            .with_prefix(doing.to_owned());
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(100));
        }
        Self {
            bar,
            last_line: Cell::new(Instant::now()),
        }
    }

    pub(crate) fn advance(&self) {
        let bar = &self.bar;
        bar.set_message("");
        bar.inc(1);
        if bar.is_hidden() && self.last_line.get().elapsed() >= PLAIN_EVERY {
            self.last_line.set(Instant::now());
            note(&format!(
                "{}: {} of {}",
                bar.prefix(),
                bar.position(),
                bar.length().unwrap_or_default()
            ));
        }
    }

    pub(crate) fn say(&self, message: &str) {
        if self.bar.is_hidden() {
            note(message);
        } else {
            self.bar.set_message(plain(message));
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

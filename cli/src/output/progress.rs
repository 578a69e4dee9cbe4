//! Progress on standard error: a bar on a terminal, and a plain line now and then elsewhere.

use std::cell::Cell;
use std::time::{Duration, Instant};

use aftercare_rules::text::plain;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::note;

const PLAIN_EVERY: Duration = Duration::from_secs(10);

thread_local! {
    /// A bar is showing that stands for all the work, so the work's own would only garble it.
    static HAS_ONE_FOR_ALL: Cell<bool> = const { Cell::new(false) };
}

pub(crate) struct Progress {
    bar: ProgressBar,
    is_muted: bool,
    is_for_all: bool,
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
        let is_muted = HAS_ONE_FOR_ALL.get();
        if is_muted {
            bar.set_draw_target(ProgressDrawTarget::hidden());
        }
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(100));
        }
        Self {
            bar,
            is_muted,
            is_for_all: false,
            last_line: Cell::new(Instant::now()),
        }
    }

    /// The only one to show for as long as it lasts.
    pub(crate) fn alone(doing: &str, total: usize) -> Self {
        let mut progress = Self::new(doing, total.max(2));
        progress.bar.set_length(total as u64);
        progress.is_for_all = true;
        HAS_ONE_FOR_ALL.set(true);
        progress
    }

    /// Corrects the total, once a part of the work turns out to have another size.
    pub(crate) fn expect(&self, steps: usize, in_place_of: usize) {
        self.bar.inc_length(steps as u64);
        self.bar.dec_length(in_place_of as u64);
    }

    pub(crate) fn advance(&self) {
        let bar = &self.bar;
        bar.set_message("");
        bar.inc(1);
        if bar.is_hidden() && !self.is_muted && self.last_line.get().elapsed() >= PLAIN_EVERY {
            self.last_line.set(Instant::now());
            let total = bar.length().filter(|total| *total > 0);
            let done = total.map(|total| format!(": {} of {total}", bar.position()));
            note(&(bar.prefix() + &done.unwrap_or_default()));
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
        if self.is_for_all {
            HAS_ONE_FOR_ALL.set(false);
        }
    }
}

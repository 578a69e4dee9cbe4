//! Runs many seeds on every core, or shows one.

use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread;

use aftercare_simulation::{Tally, kind_names, kind_of, simulate, trace};
use clap::Parser;

/// Plays seeded runs, and checks Aftercare's promises after each
#[derive(Parser)]
struct Arguments {
    /// How many seeds
    #[arg(long, default_value_t = 1000)]
    seeds: u64,
    /// The first seed
    #[arg(long, default_value_t = 0)]
    from: u64,
    /// Play every seed as this kind, in place of each kind in turn
    #[arg(long, value_parser = kind_names())]
    kind: Option<String>,
    /// Stop after this many violations. The first is shown with its trace
    #[arg(long, default_value_t = 1)]
    violations: usize,
    /// Print this seed's trace, and check nothing
    #[arg(long, value_name = "SEED")]
    trace: Option<u64>,
}

/// A reader that has seen enough, such as `head`, is no error.
fn say(text: &str) {
    let _ = writeln!(io::stdout(), "{}", text.trim_end());
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let kind = |seed| arguments.kind.as_deref().unwrap_or(kind_of(seed));
    if let Some(seed) = arguments.trace {
        say(&trace(kind(seed), seed));
        return ExitCode::SUCCESS;
    }
    let next = AtomicU64::new(arguments.from);
    let end = arguments.from.saturating_add(arguments.seeds);
    let results = Mutex::new((Tally::new(), Vec::new()));
    let work = || {
        let seeds = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
        for seed in seeds.take_while(|seed| *seed < end) {
            let mut counted = Tally::new();
            let verdict = simulate(kind(seed), seed, None, &mut counted);
            let Ok(mut results) = results.lock() else {
                return;
            };
            let (tally, violations) = &mut *results;
            for (name, count) in counted {
                *tally.entry(name).or_default() += count;
            }
            if let Err(report) = verdict {
                let headline = report.lines().next().filter(|_| !violations.is_empty());
                say(headline.unwrap_or(&report));
                violations.push(seed);
            }
            if violations.len() >= arguments.violations {
                return;
            }
        }
    };
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(1, Into::into) {
            scope.spawn(work);
        }
    });
    let Ok((tally, violations)) = results.into_inner() else {
        return ExitCode::from(2);
    };
    for (name, count) in &tally {
        say(&format!("{count:>10}  {name}"));
    }
    say(&format!("{:>10}  violations", violations.len()));
    ExitCode::from(u8::from(!violations.is_empty()))
}

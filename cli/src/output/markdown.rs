//! A report for a pull request or a job summary. Whatever a user chose is set as code, where it is
//! no link, mention or formatting.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use aftercare_rules::text::plain;
use anyhow::{Context, Result, ensure};
use clap::Args;

use super::{Exit, Report, print, print_exactly, wrap};

/// GitHub takes 65,536 characters in a comment.
const LONGEST: usize = 60_000;
const WIDTH: usize = 100;

/// A report that is also fit for a pull request.
pub(crate) trait Reviewed: Report {
    fn review(&self) -> Review;
}

pub(crate) struct Review {
    pub(crate) command: &'static str,
    /// It has no word that a user chose.
    pub(crate) conclusion: String,
    /// The gravest first.
    pub(crate) items: Vec<Item>,
}

pub(crate) struct Item {
    pub(crate) verdict: String,
    pub(crate) cause: String,
    pub(crate) subject: String,
    pub(crate) paragraphs: Vec<String>,
    pub(crate) command: Option<String>,
}

#[derive(Args)]
pub(crate) struct Markdown {
    /// Print Markdown, for a pull request; with =FILE, add it to that file and print as usual
    #[arg(long, value_name = "FILE", num_args = 0..=1, require_equals = true, default_missing_value = "-")]
    markdown: Option<PathBuf>,
}

pub(crate) struct Printer {
    json: bool,
    is_markdown: bool,
    file: Option<File>,
}

impl Markdown {
    /// Fails before any work is done.
    pub(crate) fn printer(&self, json: bool) -> Result<Printer> {
        let path = self.markdown.as_ref().filter(|path| *path != "-");
        let is_markdown = self.markdown.is_some() && path.is_none();
        ensure!(
            !(json && is_markdown),
            "--json and --markdown cannot both be printed; pass --markdown=FILE"
        );
        let open = |path: &PathBuf| {
            let file = File::options().append(true).create(true).open(path);
            file.with_context(|| format!("--markdown's file {path:?} cannot be written"))
        };
        Ok(Printer {
            json,
            is_markdown,
            file: path.map(open).transpose()?,
        })
    }
}

impl Printer {
    pub(crate) fn print(self, report: &impl Reviewed) -> Result<Exit> {
        if self.is_markdown {
            print_exactly(report.review().markdown().as_bytes())?;
        } else {
            print(report, self.json)?;
        }
        if let Some(mut file) = self.file {
            let written = file.write_all(report.review().markdown().as_bytes());
            written.context("--markdown's file cannot be written")?;
        }
        Ok(report.exit())
    }
}

impl Review {
    fn markdown(&self) -> String {
        let mut text = format!("### aftercare {}\n\n{}\n\n", self.command, self.conclusion);
        for (shown, item) in self.items.iter().map(Item::markdown).enumerate() {
            if text.len() + item.len() > LONGEST {
                let rest = self.items.len() - shown;
                return text + &format!("There is no room for {rest} more. `--json` has them.\n\n");
            }
            text += &item;
        }
        text
    }
}

impl Item {
    fn markdown(&self) -> String {
        let lines = self.paragraphs.iter().flat_map(|it| wrap(it, WIDTH));
        let lines = Vec::from_iter(lines.chain(self.command.as_deref().map(plain))).join("\n");
        let subject = plain(&self.subject);
        let (span, block) = (fence(&subject, 1), fence(&lines, 3));
        let Self { verdict, cause, .. } = self;
        let head = format!("**{verdict}** ({cause}) {span} {subject} {span}\n\n");
        match lines.is_empty() {
            true => head,
            false => format!("{head}{block}text\n{lines}\n{block}\n\n"),
        }
    }
}

/// More backticks than `text` has in a row.
fn fence(text: &str, least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max();
    "`".repeat(least.max(longest.unwrap_or_default() + 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn review(text: &str, copies: usize) -> String {
        let item = |_| Item {
            verdict: "real".into(),
            cause: "create".into(),
            subject: text.into(),
            paragraphs: vec![text.into()],
            command: None,
        };
        let review = Review {
            command: "explain",
            conclusion: "Deploy.".into(),
            items: (0..copies).map(item).collect(),
        };
        review.markdown()
    }

    #[test]
    fn a_name_cannot_leave_its_code() {
        let shown = r"``` @all <img src=x>\n# `";
        assert_eq!(
            review("``` @all <img src=x>\n# `", 1),
            format!(
                "### aftercare explain\n\nDeploy.\n\n**real** (create) ```` {shown} ````\n\n\
                 ````text\n{shown}\n````\n\n"
            )
        );
    }

    #[test]
    fn a_long_report_fits_in_a_comment_and_says_what_it_left_out() {
        let text = review("aws_instance.web", 5000);
        let shown = text.matches("**real**").count();
        assert!(
            text.len() < 65_536 && text.contains(&format!("no room for {} more", 5000 - shown))
        );
    }
}

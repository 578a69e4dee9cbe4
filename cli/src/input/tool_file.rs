//! The JSON in what Terraform, OpenTofu or Pulumi wrote, or the command that would write it.

use std::path::Path;

use aftercare_rules::text::quote;
use anyhow::{Result, bail, ensure};
use serde_json::error::Category;

use super::file::{decode, name_of, read_bytes};

const REFRESHING: &str = ": Refreshing state...";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Wanted {
    State,
    Plan,
}

impl Wanted {
    /// The commands that make the right file.
    pub(crate) fn advice(self) -> &'static str {
        match self {
            Self::State => {
                "make the file with `terraform state pull > state.json` or `pulumi stack export --show-secrets > state.json`"
            }
            Self::Plan => {
                "make the file with `terraform plan -out=tfplan && terraform show -json tfplan > plan.json` or `pulumi preview --json > plan.json`"
            }
        }
    }
}

pub(crate) fn read_tool_file(file: &Path, wanted: Wanted) -> Result<String> {
    json_in(read_bytes(file)?, file, wanted)
}

fn json_in(bytes: Vec<u8>, file: &Path, wanted: Wanted) -> Result<String> {
    let (name, advice) = (name_of(file), wanted.advice());
    if bytes.starts_with(b"PK\x03\x04") {
        ensure!(
            wanted == Wanted::Plan && file != "-",
            "{name} is a binary plan; {advice}"
        );
        bail!(
            "{name} is a binary plan; run `terraform show -json {} > plan.json`",
            quote(&file.to_string_lossy())
        );
    }
    let mut text = decode(bytes, &name)?;
    let start = text.len() - from_first_json(&text).len();
    // The wrapper of the setup-terraform action adds workflow commands after the JSON.
    if text[..start].contains("[command]") {
        let ends = ["\n::", "\r::"].map(|line| text[start..].find(line));
        if let Some(end) = ends.into_iter().flatten().min() {
            text.truncate(start + end);
        }
    }
    // A plan's own text can have a line that starts like JSON.
    let signs = [
        "will perform the following actions",
        "No changes. Your infrastructure",
        "Previewing update",
        REFRESHING,
    ];
    ensure!(
        start < text.len()
            && (!signs.iter().any(|sign| text[..start].contains(sign)) || is_json(&text[start..])),
        "{name} {}; {advice}",
        if text.trim().is_empty() {
            "is empty"
        } else if text.contains(REFRESHING) {
            "is the log of a plan or a refresh, not JSON"
        } else {
            "is text, not JSON"
        }
    );
    text.drain(..start);
    Ok(text)
}

fn is_json(text: &str) -> bool {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<serde::de::IgnoredAny>();
    values.all(|value| value.is_ok())
}

/// Skips the warning lines that a tool prints before its JSON.
pub(crate) fn from_first_json(text: &str) -> &str {
    let mut rest = text.trim_start();
    while !rest.is_empty() {
        // `[WARN]` is no array.
        let in_array = rest.strip_prefix('[').map(str::trim_start);
        if rest.starts_with('{')
            || in_array.is_some_and(|rest| rest.starts_with(['{', '[', '"', ']']))
        {
            break;
        }
        rest = rest
            .split_once(['\n', '\r'])
            .map_or("", |(_, rest)| rest.trim_start());
    }
    rest
}

/// What is wrong with JSON, and where. The parser's own message can quote a secret.
pub(crate) fn json_fault(error: &serde_json::Error, wrong_shape: &str) -> String {
    let what = match error.classify() {
        Category::Eof => "is cut short",
        Category::Data => wrong_shape,
        _ if error.to_string().starts_with("recursion limit") => "is nested too deeply",
        Category::Syntax | Category::Io => "is not valid JSON",
    };
    format!("{what} at line {}, column {}", error.line(), error.column())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<String, String> {
        json_in(text.into(), Path::new("my plan"), Wanted::Plan).map_err(|error| error.to_string())
    }

    #[test]
    fn what_a_tool_prints_around_its_json_is_dropped() {
        for text in [
            "{}",
            "warning: old\r\n[WARN] x\r\n\r\n{}\r\n",
            "Previewing update (dev)\n{}",
            "[command]terraform-bin show\r\n{}\r\n::debug::stdout: {}%0A\n::set-output name=a::\n",
        ] {
            assert_eq!(read(text).unwrap().trim(), "{}");
        }
    }

    #[test]
    fn the_wrong_sort_of_file_gets_the_command_that_makes_the_right_one() {
        assert!(
            read("PK\x03\x04")
                .unwrap_err()
                .contains("show -json 'my plan'")
        );
        let log = read("aws_vpc.main: Refreshing state... [id=vpc-1]\n").unwrap_err();
        assert!(log.contains("is the log of a plan or a refresh"), "{log}");
        let text_plan = "Terraform will perform the following actions:\n  {\n  + a = 1\n";
        for text in ["", "Plan: 1 to add", text_plan] {
            assert!(
                read(text).unwrap_err().contains("show -json tfplan"),
                "{text}"
            );
        }
    }
}

//! What a person should do next.

use serde::{Deserialize, Serialize};

use crate::AccountRegion;
use crate::text::quote;

/// Advice, and the command that follows it where there is one.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Next {
    pub text: String,
    pub command: Option<String>,
}

impl Next {
    pub fn advice(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            command: None,
        }
    }

    /// Suggests `aftercare WORDS FLAGS`. It names the region, since the reader's shell may be set
    /// to another, where the same name is another resource.
    pub fn run(
        text: impl Into<String>,
        place: &AccountRegion,
        words: &[&str],
        flags: &[&str],
    ) -> Self {
        let flags = [flags, &["--region", &place.region]].concat();
        let line = match words.iter().position(|word| word.starts_with('-')) {
            Some(dashed) => [&words[..dashed], &flags, &["--"], &words[dashed..]].concat(),
            None => [words, &flags].concat(),
        };
        let line: Vec<_> = line.into_iter().map(quote).collect();
        Self {
            text: text.into(),
            command: Some(format!("aftercare {}", line.join(" "))),
        }
    }
}

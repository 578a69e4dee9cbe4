//! Digests, and other people's text made safe to show.

use sha2::{Digest, Sha256};

/// The SHA-256 of some content, in hex.
pub fn digest(content: &str) -> String {
    hex::encode(Sha256::digest(content))
}

/// Enough of a digest to tell apart the things that one record holds.
pub fn short_digest(content: &str) -> String {
    digest(content).chars().take(16).collect()
}

/// Spells out control and direction characters, so that text cannot drive a terminal.
pub fn plain(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// One word of a suggested shell command.
pub fn quote(word: &str) -> String {
    let word = plain(word);
    // Quoting fails only on a NUL, which `plain` has spelt out.
    shlex::try_quote(&word).map_or_else(|_| "''".into(), Into::into)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_drive_a_terminal_or_a_shell() {
        assert_eq!(plain("a\u{1b}[2J\n\u{202e}é"), r"a\u{1b}[2J\n\u{202e}é");
        assert_eq!(quote("fleet"), "fleet");
        assert_eq!(quote("a $(b); c"), "'a $(b); c'");
    }
}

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

/// In quotes, with what cannot be seen spelt out. Unlike `{:?}`, it leaves combining marks and
/// joiners alone, which scripts such as Thai and Devanagari are written with.
pub fn quoted(text: impl AsRef<str>) -> String {
    const KEPT: [char; 3] = ['\'', '\u{200c}', '\u{200d}'];
    let mut shown = String::new();
    for piece in text.as_ref().split_inclusive(KEPT) {
        let word = piece.trim_end_matches(KEPT);
        shown.extend(word.escape_debug().chain(piece[word.len()..].chars()));
    }
    format!("\"{shown}\"")
}

/// The first five items, and a count of the rest.
pub fn listed(items: impl IntoIterator<Item: AsRef<str>>, separator: &str) -> String {
    let mut items = items.into_iter();
    let mut named = Vec::from_iter(items.by_ref().take(5).map(|it| it.as_ref().to_owned()));
    let more = items.count();
    named.extend((more > 0).then(|| format!("and {more} more")));
    named.join(separator)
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
    fn a_name_is_quoted_as_written_but_for_what_cannot_be_seen() {
        for name in ["ร้านค้า", "दुकान", "क्\u{200d}ष", "cafe\u{301}", "it's"]
        {
            assert_eq!(quoted(name), format!("\"{name}\""));
        }
        assert_eq!(
            quoted("a\"\u{1b}\u{202e}\u{200b}"),
            r#""a\"\u{1b}\u{202e}\u{200b}""#
        );
    }

    #[test]
    fn text_cannot_drive_a_terminal_or_a_shell() {
        assert_eq!(plain("a\u{1b}[2J\n\u{202e}é"), r"a\u{1b}[2J\n\u{202e}é");
        assert_eq!(quote("fleet"), "fleet");
        assert_eq!(quote("a $(b); c"), "'a $(b); c'");
    }
}

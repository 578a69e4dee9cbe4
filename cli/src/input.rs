//! Text as people really save it.

use std::collections::HashSet;
use std::fs::File;
use std::io::{Read, stdin};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

const MOST_BYTES: u64 = 1_000_000_000;

pub(crate) fn name_of(file: &Path) -> String {
    if file == "-" {
        "standard input".into()
    } else {
        format!("{file:?}")
    }
}

/// The text of a file or of standard input, unpacked if it is gzipped.
pub(crate) fn read_file(file: &Path) -> Result<String> {
    let name = name_of(file);
    let mut source: Box<dyn Read> = if file == "-" {
        Box::new(stdin())
    } else {
        Box::new(File::open(file).with_context(|| format!("{name} cannot be opened"))?)
    };
    let mut magic = Vec::new();
    (&mut source)
        .take(2)
        .read_to_end(&mut magic)
        .with_context(|| format!("{name} cannot be read"))?;
    let source = magic.chain(source);
    match magic[..] {
        [0x1f, 0x8b] => read_text(MultiGzDecoder::new(source), &name),
        _ => read_text(source, &name),
    }
}

/// Skips the warning lines that a tool prints before its JSON.
pub(crate) fn from_first_json(text: &str) -> &str {
    let starts_json = |rest: &str| {
        let rest = rest.trim_start();
        // `[WARN]` is no array.
        let in_array = rest.strip_prefix('[').map(str::trim_start);
        rest.starts_with('{') || in_array.is_some_and(|rest| rest.starts_with(['{', '"', ']']))
    };
    let mut starts = [0]
        .into_iter()
        .chain(text.match_indices('\n').map(|(at, _)| at + 1));
    starts
        .find(|&at| starts_json(&text[at..]))
        .map_or("", |at| &text[at..])
}

/// Reads UTF-8 or UTF-16, with or without a byte order mark.
fn read_text(source: impl Read, name: &str) -> Result<String> {
    let mut bytes = Vec::new();
    source
        .take(MOST_BYTES + 1)
        .read_to_end(&mut bytes)
        .with_context(|| format!("{name} cannot be read"))?;
    ensure!(
        bytes.len() as u64 <= MOST_BYTES,
        "{name} is over 1 GB once unpacked; split it"
    );
    // Everything we read begins with an ASCII character, so a zero byte gives UTF-16 away.
    let missing_mark: &[u8] = match bytes[..] {
        [1..0x80, 0, ..] => b"\xff\xfe",
        [0, 1..0x80, ..] => b"\xfe\xff",
        _ => b"",
    };
    let mut text = String::new();
    let decoded = DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(missing_mark.chain(&bytes[..]))
        .read_to_string(&mut text);
    ensure!(
        decoded.is_ok() && !text.contains('\0'),
        "{name} is not text; save it as UTF-8"
    );
    Ok(text)
}

/// Each name once, with `-` replaced by the lines of `stdin`.
pub(crate) fn names(given: &[String], mut stdin: impl Read) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for name in given {
        if name == "-" {
            let text = read_text(&mut stdin, "standard input")?;
            // Files joined with `cat` have marks in the middle.
            let lines = text
                .split(['\n', '\r'])
                .map(|line| line.trim_start_matches('\u{feff}').trim());
            names.extend(lines.filter(|line| !line.is_empty()).map(String::from));
        } else {
            ensure!(
                !name.trim().is_empty(),
                "a NAME is empty; is a shell variable unset?"
            );
            names.push(name.trim().to_owned());
        }
    }
    // An empty list must not come to mean "every resource".
    ensure!(
        given.is_empty() || !names.is_empty(),
        "standard input holds no names; give one a line"
    );
    let mut seen = HashSet::new();
    names.retain(|name| seen.insert(name.clone()));
    Ok(names)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn piped(bytes: &[u8]) -> Result<Vec<String>> {
        names(&["-".into()], bytes)
    }

    #[test]
    fn a_list_gives_the_same_names_however_it_was_saved() {
        for text in ["fleet\ncafé", "\u{feff}fleet\r\n\r\n café \r\nfleet\r\n"] {
            let utf16 = |order: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(order).collect();
            let saved: [Vec<u8>; 3] = [
                text.into(),
                utf16(u16::to_le_bytes),
                utf16(u16::to_be_bytes),
            ];
            for bytes in saved {
                assert_eq!(piped(&bytes).unwrap(), ["fleet", "café"], "{bytes:?}");
            }
        }
    }

    #[test]
    fn an_empty_or_binary_list_is_an_error() {
        assert!(piped(b"\r\n").unwrap_err().to_string().contains("no names"));
        assert!(
            piped(b"\x1f\x8b\x08")
                .unwrap_err()
                .to_string()
                .contains("not text")
        );
    }
}

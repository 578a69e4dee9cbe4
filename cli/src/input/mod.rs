//! Text as people really save it.

mod file;
mod tool_file;

use std::collections::HashSet;
use std::io::Read;

use anyhow::{Result, ensure};

pub(crate) use file::{NOT_TEXT, name_of, read_file, stream_file};
pub(crate) use tool_file::{Wanted, from_first_json, json_fault, read_tool_file};

/// Each name once, with `-` replaced by the lines of `stdin`.
pub(crate) fn names(given: &[String], mut stdin: impl Read) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for name in given {
        if name == "-" {
            let text = file::read_text(&mut stdin, "standard input")?;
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
        for text in [
            "\u{feff}fleet\ncafé",
            "\u{feff}fleet\r\n\r\n café \r\nfleet\r\n",
        ] {
            let utf16 = |order: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(order).collect();
            let saved: [Vec<u8>; 4] = [
                text.into(),
                text[3..].into(),
                utf16(u16::to_le_bytes),
                utf16(u16::to_be_bytes),
            ];
            for bytes in saved {
                assert_eq!(piped(&bytes).unwrap(), ["fleet", "café"], "{bytes:?}");
            }
        }
    }

    #[test]
    fn utf16_with_no_byte_order_mark_is_refused_with_the_way_out() {
        for bytes in [b"a\0b\0", b"\0a\0b"] {
            let error = piped(bytes).unwrap_err().to_string();
            assert!(error.ends_with("UTF-16 with no byte-order mark; save it as UTF-8"));
        }
    }

    #[test]
    fn an_empty_or_binary_list_is_an_error() {
        assert!(piped(b"\r\n").unwrap_err().to_string().contains("no names"));
        assert!(
            piped(b"\x7fELF\xff")
                .unwrap_err()
                .to_string()
                .contains("not text")
        );
    }
}

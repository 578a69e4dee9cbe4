//! From a file's bytes to its text, however it was packed and encoded.

use std::fs::File;
use std::io::{BufRead, BufReader, Cursor, Read, stdin};
use std::path::Path;

use aftercare_rules::text::quoted;
use anyhow::{Context, Result, bail, ensure};
use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};
use niffler::Format::{Gzip, Zstd};

const MOST_BYTES: u64 = 1_000_000_000;
pub(crate) const NOT_TEXT: &str =
    "is not text, or is UTF-16 with no byte-order mark; save it as UTF-8";

pub(crate) fn name_of(file: &Path) -> String {
    if file == "-" {
        "standard input".into()
    } else {
        quoted(file.to_string_lossy())
    }
}

/// The text of a file or of standard input.
pub(crate) fn read_file(file: &Path) -> Result<String> {
    decode(read_bytes(file)?, &name_of(file))
}

pub(super) fn read_text(source: impl Read, name: &str) -> Result<String> {
    decode(unpack(source, MOST_BYTES, name)?, name)
}

pub(super) fn read_bytes(file: &Path) -> Result<Vec<u8>> {
    let name = name_of(file);
    ensure!(
        file.metadata().map_or(0, |file| file.len()) <= MOST_BYTES,
        too_big(&name)
    );
    unpack(open(file)?, MOST_BYTES, &name)
}

/// The text of a file of any size, as it is read.
pub(crate) fn stream_file(file: &Path) -> Result<impl BufRead> {
    let unpacked = unpacking(open(file)?).with_context(|| cut_short(&name_of(file)))?;
    let mut decoder = DecodeReaderBytesBuilder::new();
    Ok(BufReader::new(
        decoder.utf8_passthru(true).strip_bom(true).build(unpacked),
    ))
}

fn open(file: &Path) -> Result<Box<dyn Read>> {
    if file == "-" {
        return Ok(Box::new(stdin()));
    }
    let opened = File::open(file).with_context(|| format!("{} cannot be opened", name_of(file)));
    Ok(Box::new(opened?))
}

fn too_big(name: &str) -> String {
    format!("{name} is over the limit of 1 GB once unpacked; split it")
}

fn cut_short(name: &str) -> String {
    format!("{name} cannot be read to its end")
}

fn unpacking<'a>(mut source: impl Read + 'a) -> Result<Box<dyn Read + 'a>> {
    let mut head = Vec::new();
    (&mut source).take(5).read_to_end(&mut head)?;
    let is_packed = matches!(niffler::sniff(Box::new(&head[..])), Ok((_, Gzip | Zstd)));
    let whole = Box::new(Cursor::new(head).chain(source));
    // niffler would refuse text that is under five bytes, or begins as bzip2 does, with "BZ".
    Ok(if is_packed {
        niffler::get_reader(whole)?.0
    } else {
        whole
    })
}

fn unpack(source: impl Read, most: u64, name: &str) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read =
        unpacking(source).and_then(|whole| Ok(whole.take(most + 1).read_to_end(&mut bytes)?));
    read.with_context(|| cut_short(name))?;
    ensure!(bytes.len() as u64 <= most, too_big(name));
    Ok(bytes)
}

/// Reads UTF-8, or UTF-16 that has a byte-order mark. UTF-8 is not copied.
pub(super) fn decode(mut bytes: Vec<u8>, name: &str) -> Result<String> {
    if matches!(bytes[..], [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) {
        let mut utf8 = Vec::new();
        DecodeReaderBytes::new(&bytes[..]).read_to_end(&mut utf8)?;
        bytes = utf8;
    }
    if bytes.starts_with("\u{feff}".as_bytes()) {
        bytes.drain(..3);
    }
    match String::from_utf8(bytes) {
        Ok(text) if !text.contains('\0') => Ok(text),
        _ => bail!("{name} {NOT_TEXT}"),
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    fn packings(bytes: &[u8]) -> [Vec<u8>; 4] {
        let pack = |format, bytes: &[u8]| {
            let mut packed = Vec::new();
            let writer = niffler::get_writer(Box::new(&mut packed), format, niffler::Level::One);
            writer.unwrap().write_all(bytes).unwrap();
            packed
        };
        [
            bytes.into(),
            pack(Gzip, bytes),
            pack(Zstd, bytes),
            [pack(Zstd, &bytes[..3]), pack(Zstd, &bytes[3..])].concat(),
        ]
    }

    #[test]
    fn text_that_is_short_or_begins_like_another_packing_is_read_as_it_is() {
        for text in ["", "a", "BZ-fleet"] {
            assert_eq!(read_text(text.as_bytes(), "it").unwrap(), text);
        }
    }

    #[test]
    fn packing_changes_nothing() {
        let utf16: Vec<_> = "\u{feff}{\"é\": 1}"
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect();
        for packed in packings(&utf16) {
            assert_eq!(
                decode(unpack(&packed[..], 100, "it").unwrap(), "it").unwrap(),
                "{\"é\": 1}"
            );
        }
    }

    #[test]
    fn the_limit_is_on_the_unpacked_size_and_a_cut_file_is_an_error() {
        let packings = packings(&[b' '; 10_000]);
        for packed in &packings {
            assert!(
                unpack(&packed[..], 9_999, "it")
                    .unwrap_err()
                    .to_string()
                    .contains("limit")
            );
        }
        for packed in &packings[1..] {
            assert!(unpack(&packed[..packed.len() / 2 + 2], 10_000, "it").is_err());
        }
    }
}

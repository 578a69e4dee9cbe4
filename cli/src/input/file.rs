//! From a file's bytes to its text, however it was packed and encoded.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, stdin};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;
use ruzstd::decoding::StreamingDecoder;

const MOST_BYTES: u64 = 1_000_000_000;

pub(crate) fn name_of(file: &Path) -> String {
    if file == "-" {
        "standard input".into()
    } else {
        format!("{file:?}")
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
    if file == "-" {
        return unpack(stdin(), MOST_BYTES, &name);
    }
    let file = File::open(file).with_context(|| format!("{name} cannot be opened"))?;
    ensure!(
        file.metadata().map_or(0, |file| file.len()) <= MOST_BYTES,
        too_big(&name)
    );
    unpack(file, MOST_BYTES, &name)
}

fn too_big(name: &str) -> String {
    format!("{name} is over the limit of 1 GB once unpacked; split it")
}

fn unpack(mut source: impl Read, most: u64, name: &str) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut read = || {
        let mut magic = Vec::new();
        (&mut source).take(4).read_to_end(&mut magic)?;
        let mut source = BufReader::new(magic.chain(&mut source));
        match magic[..] {
            [0x1f, 0x8b, ..] => MultiGzDecoder::new(source)
                .take(most + 1)
                .read_to_end(&mut bytes)
                .map(drop),
            [0x28, 0xb5, 0x2f, 0xfd] => {
                // A zstd file may be several frames.
                while bytes.len() as u64 <= most && !source.fill_buf()?.is_empty() {
                    let frame = StreamingDecoder::new(&mut source).map_err(io::Error::other)?;
                    frame
                        .take(most + 1 - bytes.len() as u64)
                        .read_to_end(&mut bytes)?;
                }
                Ok(())
            }
            _ => source.take(most + 1).read_to_end(&mut bytes).map(drop),
        }
    };
    read().with_context(|| format!("{name} cannot be read to its end"))?;
    ensure!(bytes.len() as u64 <= most, too_big(name));
    Ok(bytes)
}

/// Reads UTF-8 or UTF-16, with or without a byte order mark. UTF-8 is not copied.
pub(super) fn decode(mut bytes: Vec<u8>, name: &str) -> Result<String> {
    // Everything we read begins with an ASCII character, so a zero byte gives UTF-16 away.
    let missing_mark: Option<&[u8]> = match bytes[..] {
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => Some(b""),
        [1..0x80, 0, ..] => Some(b"\xff\xfe"),
        [0, 1..0x80, ..] => Some(b"\xfe\xff"),
        _ => None,
    };
    if let Some(mark) = missing_mark {
        let mut utf8 = Vec::new();
        DecodeReaderBytesBuilder::new()
            .build(mark.chain(&bytes[..]))
            .read_to_end(&mut utf8)?;
        bytes = utf8;
    }
    if bytes.starts_with("\u{feff}".as_bytes()) {
        bytes.drain(..3);
    }
    match String::from_utf8(bytes) {
        Ok(text) if !text.contains('\0') => Ok(text),
        _ => bail!("{name} is not text; save it as UTF-8"),
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use ruzstd::encoding::{CompressionLevel, compress_to_vec};

    use super::*;

    fn packings(bytes: &[u8]) -> [Vec<u8>; 4] {
        let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        gzip.write_all(bytes).unwrap();
        let zstd = |bytes: &[u8]| compress_to_vec(bytes, CompressionLevel::Fastest);
        [
            bytes.into(),
            gzip.finish().unwrap(),
            zstd(bytes),
            [zstd(&bytes[..3]), zstd(&bytes[3..])].concat(),
        ]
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

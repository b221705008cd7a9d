//! Reading what users give us, never without a limit.

use anyhow::{Result, bail};
use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

pub const MEGABYTE: u64 = 1_000_000;

fn too_large<T>(limit: u64) -> Result<T> {
    bail!("it is over the limit of {} MB; check that it is the right file", limit / MEGABYTE)
}

/// All that a reader gives, which may be a pipe.
pub fn bytes_from(reader: impl Read, limit: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(limit + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit { too_large(limit) } else { Ok(bytes) }
}

pub fn bytes(path: &Path, limit: u64) -> Result<Vec<u8>> {
    if fs::metadata(path)?.len() > limit { too_large(limit) } else { bytes_from(File::open(path)?, limit) }
}

/// UTF-8, or UTF-16 after a byte-order mark.
pub fn decode(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}

/// The text of a file that is found in a folder, where a pipe would wait for ever.
pub fn plain_file(path: &Path, limit: u64) -> Result<String> {
    if !fs::metadata(path)?.is_file() {
        bail!("it is a folder, a pipe or a device; put a plain file there");
    }
    Ok(decode(&bytes(path, limit)?))
}

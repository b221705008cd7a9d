//! Reading one result file, by whatever route it came.

use anyhow::{Context, Result, anyhow, bail, ensure};
use common::record::{ResultFile, SCHEMA_VERSION, Status};
use serde::Deserialize;
use serde_json::Value;
use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::Path;

const LARGEST_FILE: u64 = 256_000_000;
/// From a picosecond to decades: anything else is damage, and would overflow ratios.
const PLAUSIBLE_S: std::ops::RangeInclusive<f64> = 1e-12..=1e9;

/// The file was never a result file, as opposed to being a damaged one.
#[derive(Debug)]
pub struct Foreign(&'static str);

impl fmt::Display for Foreign {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "it is not a clmark result file ({})", self.0)
    }
}

fn read_bounded(path: &Path) -> Result<Vec<u8>> {
    let too_large = || anyhow!("it is over 256 MB, which no result file is; leave it out");
    let file = File::open(path)?;
    if file.metadata()?.len() > LARGEST_FILE {
        return Err(too_large());
    }
    // A pipe has no length to ask for.
    let mut bytes = Vec::new();
    file.take(LARGEST_FILE + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > LARGEST_FILE { Err(too_large()) } else { Ok(bytes) }
}

/// JSON starts with ASCII, so UTF-16 shows itself even without a byte-order mark.
fn decode(bytes: &[u8]) -> String {
    let utf16 = |unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&bytes.as_chunks().0.iter().map(|&pair| unit(pair)).collect::<Vec<_>>())
    };
    let text = match bytes {
        [0xff, 0xfe, ..] | [1..=0x7f, 0, ..] => utf16(u16::from_le_bytes),
        [0xfe, 0xff, ..] | [0, 1..=0x7f, ..] => utf16(u16::from_be_bytes),
        // What is not UTF-8 has been through a Windows code page, which agrees with Latin-1 on letters.
        _ => str::from_utf8(bytes)
            .map_or_else(|_| bytes.iter().map(|&byte| char::from(byte)).collect(), str::to_owned),
    };
    text.trim_start_matches('\u{feff}').trim_end_matches(['\u{1a}', '\0']).to_owned()
}

/// Some tools write 512 back as 512.0, which must still be the same size.
fn restore_integers(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(restore_integers),
        Value::Object(fields) => fields.values_mut().for_each(restore_integers),
        Value::Number(number) if number.is_f64() => {
            if let Some(whole) = number.as_f64().filter(|x| x.fract() == 0.0 && (0.0..1.8e19).contains(x)) {
                *value = (whole as u64).into();
            }
        }
        _ => {}
    }
}

fn to_value(text: &str) -> Result<Value> {
    let error = match serde_json::from_str(text) {
        Ok(value) => return Ok(value),
        Err(error) => error,
    };
    if error.is_eof() {
        bail!(
            "it is {} ({error}); copy it again",
            if text.trim().is_empty() { "empty" } else { "truncated" }
        );
    }
    if ["\"schema_version\"", "\"samples_s\""].iter().any(|key| text.contains(key)) {
        bail!("it is not valid JSON ({error}); copy it again");
    }
    bail!(Foreign("it is not JSON"))
}

pub fn read(path: &Path) -> Result<ResultFile> {
    let mut value = to_value(&decode(&read_bounded(path)?))?;
    restore_integers(&mut value);
    let Some(version) = value.get("schema_version") else { bail!(Foreign("it has no schema_version")) };
    let version =
        version.as_u64().filter(|&version| version > 0).context("its schema_version is not a version")?;
    ensure!(
        version <= SCHEMA_VERSION.into(),
        "its schema_version is {version}, and this compare reads up to {SCHEMA_VERSION}; use a newer compare"
    );
    ensure!(value.get("benchmark").is_some(), Foreign("it names no benchmark"));
    let file =
        ResultFile::deserialize(&value).map_err(|error| anyhow!("it is damaged ({error}); copy it again"))?;
    for record in file.results.iter().filter(|record| record.status == Status::Pass) {
        ensure!(
            !record.samples_s.is_empty()
                && record.samples_s.iter().all(|sample| PLAUSIBLE_S.contains(sample)),
            "it is damaged: samples_s of {} {} must be positive times; run that case again",
            record.name,
            record.variant
        );
    }
    Ok(file)
}

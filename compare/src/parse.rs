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
pub struct Foreign(String);

impl fmt::Display for Foreign {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "it is not a clmark result file: {}", self.0)
    }
}

fn read_bounded(path: &Path) -> Result<Vec<u8>> {
    let too_large = || anyhow!("it is over 256 MB, which no result file is; leave it out");
    if path.metadata().is_ok_and(|found| found.len() > LARGEST_FILE) {
        return Err(too_large());
    }
    let file: Box<dyn Read> =
        if path == Path::new("-") { Box::new(std::io::stdin()) } else { Box::new(File::open(path)?) };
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

/// Says what text that is not JSON is, if it is the output of one of the originals or of ours.
fn describe_text(text: &str) -> String {
    let originals = [
        ("BabelStream", "babelstream", ["BabelStream", "num_times,n_elements"]),
        ("SYCL-Bench", "blocked-transform", ["********** Results for", "# Benchmark name"]),
    ];
    match originals.iter().find(|(.., marks)| marks.iter().any(|mark| text.contains(mark))) {
        Some((original, ours, _)) => {
            format!("it is output in {original}'s own format; run {ours} with --json FILE")
        }
        None => "it is not JSON; make one with a benchmark's --json FILE".into(),
    }
}

/// The documents in a text: one, several in a row, or arrays of them.
fn documents(text: &str) -> Result<Vec<Value>> {
    ensure!(!text.trim().is_empty(), "it is empty; copy it again");
    // Joined files bring their byte-order marks along.
    let text = text.replace("\u{feff}{", "{");
    let spread = |value| if let Value::Array(items) = value { items } else { vec![value] };
    match serde_json::Deserializer::from_str(&text).into_iter().collect::<Result<Vec<Value>, _>>() {
        Ok(values) => Ok(values.into_iter().flat_map(spread).collect()),
        Err(error) if error.is_eof() => bail!("it is truncated ({error}); copy it again"),
        Err(error) if has_result_keys(&text) => bail!("it is not valid JSON ({error}); copy it again"),
        Err(_) => bail!(Foreign(describe_text(&text))),
    }
}

fn has_result_keys(text: &str) -> bool {
    ["\"schema_version\"", "\"samples_s\""].iter().any(|key| text.contains(key))
}

fn packing(bytes: &[u8]) -> Option<&'static str> {
    infer::get(bytes)
        .filter(|kind| kind.matcher_type() == infer::MatcherType::Archive)
        .map(|kind| kind.extension())
}

/// Whether results could be lost by replacing this file, even if it is damaged or packed.
pub fn may_hold_results(path: &Path) -> bool {
    path.is_file()
        && read_bounded(path).is_ok_and(|bytes| packing(&bytes).is_some() || has_result_keys(&decode(&bytes)))
}

/// The runs in a file: at least one.
pub fn read(path: &Path) -> Result<Vec<ResultFile>> {
    let bytes = read_bounded(path)?;
    if let Some(kind) = packing(&bytes) {
        let name = if kind == "gz" { "gzip" } else { kind };
        bail!(Foreign(format!(
            "it is a {name} archive or compressed file; unpack it, and give what it holds"
        )));
    }
    let documents = documents(&decode(&bytes))?;
    ensure!(!documents.is_empty(), Foreign("it is an empty array".into()));
    let is_ours = |value: &Value| value.get("schema_version").is_some();
    // Passing over the whole file would lose the runs that it does hold.
    ensure!(
        documents.iter().all(is_ours) || !documents.iter().any(is_ours),
        "it mixes results with other JSON; take the other documents out"
    );
    documents.into_iter().map(interpret).collect()
}

fn interpret(mut value: Value) -> Result<ResultFile> {
    restore_integers(&mut value);
    let Some(version) = value.get("schema_version") else {
        bail!(Foreign("it has no schema_version".into()))
    };
    let version =
        version.as_u64().filter(|&version| version > 0).context("its schema_version is not a version")?;
    ensure!(
        version <= SCHEMA_VERSION.into(),
        "its schema_version is {version}, and this compare reads up to {SCHEMA_VERSION}; use a newer compare"
    );
    ensure!(value.get("benchmark").is_some(), Foreign("it names no benchmark".into()));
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

//! Reading one result file, by whatever route it came.

use crate::input::old_files;
use anyhow::{Context, Result, anyhow, bail, ensure};
use common::base::input;
use common::base::text::abridged;
use common::results::outcome::Status;
use common::results::record::{LARGEST_FILE, ResultFile, SCHEMA_VERSION};
use serde::Deserialize;
use serde_json::Value;
use std::fmt;
use std::path::Path;

const MOST_VALUES: usize = 10_000_000;
const MOST_CONTAINERS: usize = 1_000_000;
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

/// Parsing takes many times the memory of the text where values are short, so they are counted first.
fn check_counts(text: &str) -> Result<()> {
    let has_over =
        |most: usize, marks: [u8; 2]| text.bytes().filter(|byte| marks.contains(byte)).nth(most).is_some();
    if text.len() > MOST_CONTAINERS && (has_over(MOST_VALUES, *b",:") || has_over(MOST_CONTAINERS, *b"[{")) {
        let problem =
            format!("it has over {MOST_VALUES} values, or over {MOST_CONTAINERS} arrays and objects");
        ensure!(has_result_keys(text), Foreign(problem));
        bail!("{problem}; give its runs as separate files");
    }
    Ok(())
}

/// Some tools write 512 back as 512.0, which must still be the same size. Endless text would flood a report.
fn tidy(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(tidy),
        Value::Object(fields) => fields.values_mut().for_each(tidy),
        Value::String(text) => *text = abridged(text),
        Value::Number(number) if number.is_f64() => {
            if let Some(whole) = number.as_f64().filter(|x| x.fract() == 0.0 && (0.0..1.8e19).contains(x)) {
                *value = (whole as u64).into();
            }
        }
        _ => {}
    }
}

/// The documents in a text: one, several in a row, or arrays of them.
fn documents(text: &str) -> Result<Vec<Value>> {
    ensure!(!text.trim().is_empty(), "it is empty; copy it again");
    check_counts(text)?;
    // Joined files bring their byte-order marks along.
    let text = text.replace("\u{feff}{", "{");
    let spread = |value| if let Value::Array(items) = value { items } else { vec![value] };
    match serde_json::Deserializer::from_str(&text)
        .into_iter()
        .take(MOST_CONTAINERS)
        .collect::<Result<Vec<Value>, _>>()
    {
        Ok(values) => Ok(values.into_iter().flat_map(spread).collect()),
        Err(error) if error.is_eof() => bail!("it is truncated ({error}); copy it again"),
        Err(error) if has_result_keys(&text) => bail!("it is not valid JSON ({error}); copy it again"),
        Err(_) => bail!(Foreign(old_files::describe_text(&text))),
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

/// Whether the file seems to hold results, even if it is damaged or packed.
pub fn may_hold_results(path: &Path) -> bool {
    let has_results = |bytes: Vec<u8>| packing(&bytes).is_some() || has_result_keys(&input::decode(&bytes));
    path.is_file() && input::bytes(path, LARGEST_FILE).is_ok_and(has_results)
}

/// The runs in a file: at least one.
pub fn read(path: &Path) -> Result<Vec<ResultFile>> {
    let bytes = match path.to_str() {
        Some("-") => input::bytes_from(std::io::stdin(), LARGEST_FILE),
        _ => input::bytes(path, LARGEST_FILE),
    }?;
    if let Some(kind) = packing(&bytes) {
        let name = if kind == "gz" { "gzip" } else { kind };
        bail!(Foreign(format!(
            "it is a {name} archive or compressed file; unpack it, and give what it holds"
        )));
    }
    let documents = documents(input::decode(&bytes).trim_end_matches(['\u{1a}', '\0']))?;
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
    tidy(&mut value);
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
    for record in file.results.iter().filter(|record| record.status() == Status::Pass) {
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

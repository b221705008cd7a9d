//! SYCL-Bench's lines and CSV.

use crate::args::Args;
use anyhow::{Result, anyhow};
use common::device::Device;
use common::harness::Measurement;
use common::verify::Verdict;
use common::{say, stats};
use std::fs::{File, OpenOptions};
use std::io::Write;
use std::path::PathBuf;

struct Entry {
    key: String,
    value: String,
    unit: &'static str,
}

pub enum Output {
    Lines,
    Csv { file: File, path: PathBuf, has_header: bool },
}

fn entries(args: &Args, device: &Device, measurement: &Measurement) -> Vec<Entry> {
    let plain = |key: &str, value: String| Entry { key: key.into(), value, unit: "" };
    let mut entries = vec![
        plain("problem-size", args.size.to_string()),
        plain("local-size", args.local.to_string()),
        plain("device-name", device.record.name.clone()),
    ];
    let timings = &measurement.timings;
    for (clock, samples) in
        [("run-time", timings.wall_s()), ("kernel-time", timings.device_s().unwrap_or_default())]
    {
        let listed: Vec<_> = samples.iter().map(|sample| format!("{sample:.6}")).collect();
        let summaries = [
            ("mean", format!("{:.6}", stats::mean(&samples)), " [s]"),
            ("stddev", format!("{:.6}", stats::standard_deviation(&samples)), " [s]"),
            ("median", format!("{:.6}", stats::median(&samples)), " [s]"),
            ("min", format!("{:.6}", stats::quantile(&samples, 0.0)), " [s]"),
            ("samples", format!("\"{}\"", listed.join(" ")), ""),
        ];
        entries.extend(summaries.map(|(name, value, unit)| match samples.is_empty() {
            true => plain(&format!("{clock}-{name}"), "N/A".into()),
            false => Entry { key: format!("{clock}-{name}"), value, unit },
        }));
    }
    let verification = match measurement.verdict {
        Verdict::Pass(_) => "PASS",
        Verdict::Fail(..) => "FAIL",
        Verdict::Unverified(_) => "N/A",
    };
    entries.push(plain("Verification", verification.into()));
    entries
}

fn cannot_write(path: &std::path::Path, error: std::io::Error) -> anyhow::Error {
    anyhow!("cannot append to {}: {error}; give --output a writable file, or stdio", path.display())
}

impl Output {
    pub fn open(args: &Args) -> Result<Self> {
        let path = args.output.clone();
        if args.prints_lines() {
            return Ok(Self::Lines);
        }
        let file = OpenOptions::new()
            .append(true)
            .create(true)
            .open(&path)
            .map_err(|error| cannot_write(&path, error))?;
        let has_header = file.metadata()?.len() > 0;
        Ok(Self::Csv { file, path, has_header })
    }

    pub fn write(
        &mut self,
        name: &str,
        args: &Args,
        device: &Device,
        measurement: &Measurement,
    ) -> Result<()> {
        let mut entries = entries(args, device, measurement);
        let Self::Csv { file, path, has_header } = self else {
            say!("********** Results for {name}**********");
            entries.iter().for_each(|Entry { key, value, unit }| say!("{key}: {value}{unit}"));
            return Ok(());
        };
        entries.sort_by(|a, b| a.key.cmp(&b.key));
        let mut rows = csv::Writer::from_writer(Vec::new());
        if !std::mem::replace(has_header, true) {
            rows.write_record(
                ["# Benchmark name"].into_iter().chain(entries.iter().map(|entry| entry.key.as_str())),
            )?;
        }
        rows.write_record(
            [name].into_iter().chain(entries.iter().map(|entry| entry.value.trim_matches('"'))),
        )?;
        let length = file.metadata()?.len();
        file.write_all(&rows.into_inner()?).map_err(|error| {
            // Takes back a row that a full disk cut short. A pipe cannot, and need not.
            let _ = file.set_len(length);
            cannot_write(path, error)
        })
    }
}

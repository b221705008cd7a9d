//! SYCL-Bench's lines and CSV.

use crate::args::{Args, Format};
use crate::csv_file::CsvFile;
use anyhow::Result;
use common::check::verify::Verdict;
use common::device::Device;
use common::measure::harness::Measurement;
use common::results::stats;
use common::say;

struct Entry {
    key: String,
    value: String,
    unit: &'static str,
}

pub enum Output {
    Lines,
    Csv(CsvFile),
}

fn entries(args: &Args, device: &Device, measurement: &Measurement) -> Vec<Entry> {
    let plain = |key: &str, value: String| Entry { key: key.into(), value, unit: "" };
    let mut entries = vec![
        plain("problem-size", args.size.to_string()),
        plain("local-size", args.local.to_string()),
        plain("device-name", device.record.name.clone()),
    ];
    let timings = &measurement.timings;
    let mut clocks =
        vec![("run-time", timings.wall_s()), ("kernel-time", timings.device_s().unwrap_or_default())];
    if args.format == Format::Upstream {
        clocks.extend([("submit-time", Vec::new()), ("system-time", Vec::new())]);
        let throughputs = clocks.iter().map(|(clock, _)| format!("{clock}-throughput"));
        let unmeasured =
            ["sycl-implementation".into(), "throughput-metric".into()].into_iter().chain(throughputs);
        entries.extend(unmeasured.map(|key| plain(&key, "N/A".into())));
    }
    for (clock, mut samples) in clocks {
        // The original lists them in order, and its median is the upper of two middle ones.
        samples.sort_by(f64::total_cmp);
        let median = samples.get(samples.len() / 2).unwrap_or(&f64::NAN);
        let listed: Vec<_> = samples.iter().map(|sample| format!("{sample:.6}")).collect();
        let summaries = [
            ("mean", format!("{:.6}", stats::mean(&samples)), " [s]"),
            ("stddev", format!("{:.6}", stats::standard_deviation(&samples)), " [s]"),
            ("median", format!("{median:.6}"), " [s]"),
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

impl Output {
    pub fn open(args: &Args) -> Result<Self> {
        if args.prints_lines() { Ok(Self::Lines) } else { CsvFile::open(&args.output).map(Self::Csv) }
    }

    pub fn write(
        &mut self,
        name: &str,
        args: &Args,
        device: &Device,
        measurement: &Measurement,
    ) -> Result<()> {
        let mut entries = entries(args, device, measurement);
        let Self::Csv(file) = self else {
            say!("********** Results for {name}**********");
            entries.iter().for_each(|Entry { key, value, unit }| say!("{key}: {value}{unit}"));
            return Ok(());
        };
        entries.sort_by(|a, b| a.key.cmp(&b.key));
        let (keys, values): (Vec<_>, Vec<_>) =
            entries.iter().map(|entry| (entry.key.as_str(), entry.value.trim_matches('"'))).unzip();
        file.append(name, &keys, &values)
    }
}

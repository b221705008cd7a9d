//! The formats that programs read.

use crate::comparison::{Comparison, Row};
use crate::machine::{Cell, Key, Machine};
use anyhow::Result;
use common::output::format::printable;
use serde::Serialize;
use serde_json::{Value, json};

/// One case on one machine. The base's rows have no ratio.
#[derive(Serialize)]
struct Line<Params> {
    machine: String,
    benchmark: String,
    name: String,
    variant: String,
    params: Params,
    /// A result's status, or `missing`.
    status: &'static str,
    rounds: usize,
    time_s: Option<f64>,
    rate: Option<f64>,
    unit: Option<String>,
    emulated: bool,
    base_time_s: Option<f64>,
    ratio: Option<f64>,
    low: Option<f64>,
    high: Option<f64>,
    verdict: Option<String>,
    notes: String,
}

/// `text` makes foreign text safe for the format.
fn lines<P>(comparison: &Comparison, params: fn(&Row) -> P, text: fn(&str) -> String) -> Vec<Line<P>> {
    let time = |cell: Option<&Cell>| Some(cell?.timing?.seconds());
    let mut lines = Vec::new();
    for (index, machine) in comparison.machines.iter().enumerate() {
        for row in comparison.rows(machine) {
            let (judged, rate) = (row.judged.filter(|_| index > 0), row.other.and_then(Cell::rate));
            let notes = if index > 0 {
                row.notes()
            } else {
                row.other.and_then(|cell| cell.reason.clone()).unwrap_or_default()
            };
            lines.push(Line {
                machine: text(&machine.name),
                benchmark: text(&row.key.benchmark),
                name: text(&row.key.name),
                variant: text(&row.key.variant),
                params: params(&row),
                status: row.other.map_or("missing", |cell| cell.status.name()),
                rounds: row.other.map_or(0, |cell| cell.rounds.len()),
                time_s: time(row.other),
                rate: rate.map(|rate| rate.0),
                unit: rate.map(|rate| text(rate.1)),
                emulated: row.other.is_some_and(|cell| cell.emulated),
                base_time_s: time(row.base.filter(|_| index > 0)),
                ratio: judged.map(|judged| judged.0.ratio),
                low: judged.map(|judged| judged.0.low),
                high: judged.map(|judged| judged.0.high),
                verdict: judged.map(|judged| judged.1.name()),
                notes: text(&notes),
            });
        }
    }
    lines
}

fn pretty(value: &Value) -> Result<String> {
    Ok(serde_json::to_string_pretty(value)? + "\n")
}

pub fn json(comparison: &Comparison) -> Result<String> {
    let describe = |machine: &Machine| {
        let aborted: Vec<_> = machine.aborted.iter().map(|(_, what)| what).collect();
        json!({
            "name": machine.name, "host": machine.host, "device": machine.device, "tool": machine.tool,
            "rounds": machine.rounds(), "differences": comparison.differences(machine), "aborted": aborted,
        })
    };
    let mut means = Vec::new();
    for machine in comparison.others() {
        means.extend(comparison.means(machine).into_iter().map(|mean| {
            json!({"machine": machine.name, "benchmark": mean.benchmark, "ratio": mean.ratio, "rows": mean.verdicts.len()})
        }));
    }
    pretty(&json!({
        "base": comparison.base().name,
        "least_effect": comparison.least_effect,
        "one_round": comparison.has_lone_rounds(),
        "machines": comparison.machines.iter().map(describe).collect::<Vec<_>>(),
        "rows": lines(comparison, |row| row.other.or(row.base).map(|cell| cell.params.clone()), str::to_owned),
        "geometric_means": means,
        "outliers": comparison.outliers,
    }))
}

/// A leading apostrophe keeps a spreadsheet from running the cell as a formula.
fn defuse(text: &str) -> String {
    let text = printable(text);
    if text.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{text}") } else { text }
}

pub fn csv(comparison: &Comparison) -> Result<String> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    for line in lines(comparison, |row| defuse(&row.key.params_text()), defuse) {
        writer.serialize(line)?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}

/// The passing cases of the last machine. Names leave the machine out, so that two exports line up.
fn exported(comparison: &Comparison) -> impl Iterator<Item = (String, &Cell)> {
    let name = |key: &Key| {
        format!("{}/{}/{}/{}", key.benchmark, key.name, key.variant, key.params_text().replace(' ', "/"))
    };
    let cells = comparison.machines.last().into_iter().flat_map(|machine| &machine.cells);
    cells.filter(|(_, cell)| cell.timing.is_some()).map(move |(key, cell)| (name(key), cell))
}

pub fn google_benchmark(comparison: &Comparison) -> Result<String> {
    let mut benchmarks = Vec::new();
    for (name, cell) in exported(comparison) {
        // There is no separate CPU time to give, and compare.py needs both.
        let entry = |seconds: &f64| json!({"name": name, "real_time": 1e9 * seconds, "cpu_time": 1e9 * seconds, "time_unit": "ns"});
        benchmarks.extend(cell.rounds.iter().flatten().map(entry));
    }
    pretty(&json!({ "benchmarks": benchmarks }))
}

pub fn github_action_benchmark(comparison: &Comparison) -> Result<String> {
    let entry = |(name, cell): (String, &Cell)| json!({"name": name, "unit": "ms", "value": cell.timing.map(|timing| 1e3 * timing.seconds())});
    pretty(&exported(comparison).map(entry).collect())
}

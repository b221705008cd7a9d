//! The formats that programs read.

use super::answer::answers;
use crate::analysis::{Analysis, Matchup, Row};
use crate::cell::Cell;
use crate::key::Key;
use crate::machine::Machine;
use crate::scorecard::{self, Score};
use crate::setup::{self, Difference};
use anyhow::Result;
use common::output::format::printable;
use common::output::json::pretty;
use common::stats;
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
    /// The machine that the ratio is against.
    base: Option<String>,
    /// How many pairs of processes the ratio comes from, if it does.
    pairs: usize,
}

fn base_of(analysis: &Analysis, machine: usize) -> Option<&Machine> {
    analysis.matchups.pairs.iter().find(|pair| pair.1 == machine).map(|pair| &analysis.machines[pair.0])
}

/// `text` makes foreign text safe for the format.
fn lines<P>(analysis: &Analysis, params: fn(&Row) -> P, text: fn(&str) -> String) -> Vec<Line<P>> {
    let time = |cell: Option<&Cell>| Some(cell?.timing?.seconds());
    let mut lines = Vec::new();
    for (index, machine) in analysis.machines.iter().enumerate() {
        let base = base_of(analysis, index);
        let mut rows = analysis.matchup(base.unwrap_or(machine), machine).rows;
        let unlisted: Vec<_> = machine
            .cells
            .iter()
            .filter(|(key, _)| key.is_rung() && rows.iter().all(|row| row.key != *key))
            .collect();
        rows.extend(
            unlisted.into_iter().map(|(key, cell)| Row::new(key, None, Some(cell), analysis.least_effect)),
        );
        for row in rows {
            let (judged, rate) = (row.judged.filter(|_| base.is_some()), row.other.and_then(Cell::rate));
            let notes = match base {
                Some(_) => row.notes(),
                None => row.other.and_then(|cell| cell.reason.clone()).unwrap_or_default(),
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
                base_time_s: time(row.base.filter(|_| base.is_some())),
                ratio: judged.map(|judged| judged.0.ratio),
                low: judged.map(|judged| judged.0.low),
                high: judged.map(|judged| judged.0.high),
                verdict: judged.map(|judged| judged.1.name()),
                notes: text(&notes),
                base: base.map(|base| text(&base.name)),
                pairs: base.map_or(0, |_| row.pairs.len()),
            });
        }
    }
    lines
}

fn score(score: &Score) -> Value {
    json!({
        "figure": score.figure, "rate": score.rate, "unit": score.unit, "error": score.error(), "variant": score.key.variant,
        "params": score.cell.params, "share": score.share.map(|share| share.0), "ceiling": score.share.map(|share| share.1),
        "notes": score.notes,
    })
}

pub fn json(analysis: &Analysis) -> Result<String> {
    let matchups = analysis.matchups();
    let describe = |(index, machine): (usize, &Machine)| {
        let aborted: Vec<_> =
            machine.deaths.iter().map(|death| format!("{} {}", death.command, death.cause)).collect();
        let base = base_of(analysis, index);
        let differences = base.map(|base| setup::differences(base, machine)).unwrap_or_default();
        json!({
            "name": machine.name, "host": machine.host, "device": machine.device, "tool": machine.tool,
            "rounds": machine.rounds(), "aborted": aborted, "base": base.map(|base| &base.name), "dates": machine.dates,
            "scorecard": scorecard::scores(machine).iter().map(score).collect::<Vec<_>>(),
            "differences": differences.iter().map(Difference::sentence).collect::<Vec<_>>(),
        })
    };
    let mut means = Vec::new();
    for matchup in &matchups {
        means.extend(matchup.means().into_iter().map(|mean| {
            json!({
                "machine": matchup.other.name, "benchmark": mean.benchmark, "rows": mean.verdicts.len(),
                "ratio": mean.ratio.ratio, "low": mean.ratio.low, "high": mean.ratio.high,
            })
        }));
    }
    let alone = analysis.matchups.missing.iter().chain(&analysis.matchups.added);
    Ok(pretty(&json!({
        "answers": answers(analysis, &matchups).into_iter().map(|answer| answer.0).collect::<Vec<_>>(),
        "base": analysis.machines[0].name,
        "least_effect": analysis.least_effect,
        "one_round": matchups.iter().any(Matchup::has_lone_rounds),
        "machines": analysis.machines.iter().enumerate().map(describe).collect::<Vec<_>>(),
        "without_partner": alone.map(|&index| &analysis.machines[index].name).collect::<Vec<_>>(),
        "rows": lines(analysis, |row| row.other.or(row.base).map(|cell| cell.params.clone()), str::to_owned),
        "geometric_means": means,
        "outliers": analysis.outliers,
    }))?)
}

/// A leading apostrophe keeps a spreadsheet from running the cell as a formula.
fn defuse(text: &str) -> String {
    let text = printable(text);
    if text.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{text}") } else { text }
}

pub fn csv(analysis: &Analysis) -> Result<String> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    for line in lines(analysis, |row| defuse(&row.key.params_text()), defuse) {
        writer.serialize(line)?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}

/// The passing cases of the last machine. Names leave the machine out, so that two exports line up.
fn exported(analysis: &Analysis) -> impl Iterator<Item = (String, &Cell)> {
    let name = |key: &Key| {
        format!("{}/{}/{}/{}", key.benchmark, key.name, key.variant, key.params_text().replace(' ', "/"))
    };
    let cells = analysis.machines.last().into_iter().flat_map(|machine| &machine.cells);
    cells.filter(|(_, cell)| cell.timing.is_some()).map(move |(key, cell)| (name(key), cell))
}

/// A round is a repetition. Samples of one process are not independent, and would show changes that are none.
pub fn google_benchmark(analysis: &Analysis) -> Result<String> {
    let mut benchmarks = Vec::new();
    for (name, cell) in exported(analysis) {
        let times_ns: Vec<f64> = cell.medians_s().iter().map(|seconds| 1e9 * seconds).collect();
        let mut add = |time_ns: f64, mut entry: Value| {
            // There is no separate CPU time to give, and compare.py needs both.
            (entry["real_time"], entry["cpu_time"], entry["time_unit"]) =
                (time_ns.into(), time_ns.into(), "ns".into());
            (entry["run_name"], entry["repetitions"]) = (name.as_str().into(), times_ns.len().into());
            benchmarks.push(entry);
        };
        for (index, (&time_ns, round)) in times_ns.iter().zip(&cell.rounds).enumerate() {
            let iterations = round.samples_s.len();
            add(
                time_ns,
                json!({"name": name, "run_type": "iteration", "repetition_index": index, "iterations": iterations}),
            );
        }
        let aggregates = [
            ("mean", stats::mean(&times_ns)),
            ("median", stats::median(&times_ns)),
            ("stddev", stats::standard_deviation(&times_ns)),
        ];
        for (kind, time_ns) in aggregates.into_iter().filter(|_| times_ns.len() > 1) {
            let (name, iterations) = (format!("{name}_{kind}"), times_ns.len());
            add(
                time_ns,
                json!({"name": name, "run_type": "aggregate", "aggregate_name": kind, "iterations": iterations}),
            );
        }
    }
    Ok(pretty(&json!({ "benchmarks": benchmarks }))?)
}

pub fn github_action_benchmark(analysis: &Analysis) -> Result<String> {
    let entry = |(name, cell): (String, &Cell)| json!({"name": name, "unit": "ms", "value": cell.timing.map(|timing| 1e3 * timing.seconds())});
    Ok(pretty(&exported(analysis).map(entry).collect::<Value>())?)
}

//! Times for the tools that track benchmarks: Google Benchmark's `compare.py`, and github-action-benchmark.

use crate::judge::analysis::Analysis;
use crate::judge::scorecard;
use crate::model::cell::Cell;
use crate::model::key::Key;
use crate::model::machine::Machine;
use anyhow::{Result, ensure};
use common::base::error::BadInput;
use common::base::text::{count, printable};
use common::output::json::pretty;
use common::results::stats;
use common::warn;
use serde_json::{Value, json};

struct Series<'a> {
    name: String,
    cell: &'a Cell,
    /// What its times are multiplied by.
    scale: f64,
}

/// A search of `--headline` ends at other sizes from run to run, so it gives one series: the time that its best
/// size takes for a billion bytes or operations.
fn of_machine(machine: &Machine) -> Vec<Series<'_>> {
    let name = |key: &Key| {
        format!("{}/{}/{}/{}", key.benchmark, key.name, key.variant, key.params_text().replace(' ', "/"))
    };
    let fixed = machine.cells.iter().filter(|(key, cell)| !key.is_headline() && cell.timing.is_some());
    let headlines = scorecard::headlines(machine).into_iter().map(|score| Series {
        name: format!("{}/headline/{}/per billion", score.key.benchmark, score.figure.name()),
        cell: score.cell,
        scale: score.per_unit(),
    });
    fixed.map(|(key, cell)| Series { name: name(key), cell, scale: 1.0 }).chain(headlines).collect()
}

/// Every machine of the last argument. A lone one's name is left out, so that two exports line up.
fn exported(analysis: &Analysis) -> Result<Vec<Series<'_>>> {
    let last = analysis.machines.last().map(|machine| machine.argument);
    let is_own = |machine: &&Machine| Some(machine.argument) == last && !machine.cells.is_empty();
    let (machines, mut all): (Vec<_>, _) = (analysis.machines.iter().filter(is_own).collect(), Vec::new());
    for machine in &machines {
        let prefix =
            if machines.len() > 1 { format!("{}/", machine.name_within_argument) } else { String::new() };
        all.extend(
            of_machine(machine)
                .into_iter()
                .map(|series| Series { name: prefix.clone() + &series.name, ..series }),
        );
        let untimed = machine.cells.values().filter(|cell| cell.timing.is_none()).count();
        if untimed > 0 {
            let (name, rows) = (printable(&machine.name), count(untimed, "row"));
            warn!("the export leaves out {rows} of {name} that did not pass or had no steady time");
        }
    }
    ensure!(
        !all.is_empty(),
        BadInput("no row passed with a steady time, so there is nothing to export; run again".into())
    );
    Ok(all)
}

/// A round is a repetition. Samples of one process are not independent, and would show changes that are none.
pub fn google_benchmark(analysis: &Analysis) -> Result<String> {
    let mut benchmarks = Vec::new();
    for Series { name, cell, scale } in exported(analysis)? {
        let times_ns: Vec<f64> = cell.medians_s().iter().map(|seconds| 1e9 * scale * seconds).collect();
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
    let entry = |Series { name, cell, scale }| json!({"name": name, "unit": "ms", "value": cell.timing.map(|timing| 1e3 * scale * timing.seconds())});
    Ok(pretty(&exported(analysis)?.into_iter().map(entry).collect::<Value>())?)
}

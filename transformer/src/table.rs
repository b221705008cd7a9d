//! `llama-bench`'s table, in Markdown, a line at a time.

use crate::model::shape::Model;
use crate::problem::Problem;
use common::device::Device;
use common::measure::harness::Measurement;
use common::results::stats;
use common::say;
use std::cell::Cell;

const WIDTHS: [usize; 7] = [34, 10, 8, 8, 7, 15, 18];
/// The others are numbers, and lie to the right.
const WORDS: [usize; 2] = [0, 3];

/// What a line says of its result, beside the rate.
pub struct Line<'a> {
    pub model: &'a Model,
    pub problem: Problem,
    pub variant: &'static str,
    pub weight_bytes: u128,
    pub timed_layers: usize,
    pub device: &'a Device,
}

#[derive(Default)]
pub struct Table {
    /// The device whose header was printed last.
    device: Cell<Option<u32>>,
}

fn print(cells: [String; 7]) {
    let padded = cells.iter().zip(WIDTHS).enumerate().map(|(column, (cell, width))| {
        if WORDS.contains(&column) { format!("{cell:width$}") } else { format!("{cell:>width$}") }
    });
    say!("| {} |", padded.collect::<Vec<_>>().join(" | "));
}

fn scaled(amount: f64, step: f64, units: [&str; 2]) -> String {
    let large = step.powi(3);
    if amount < large {
        format!("{:.2} {}", amount / step.powi(2), units[0])
    } else {
        format!("{:.2} {}", amount / large, units[1])
    }
}

impl Table {
    pub fn add(&self, line: &Line, Measurement { timings, verdict }: &Measurement) {
        let (Line { model, problem, device, .. }, layers) = (line, line.problem.shape.layers);
        let (column, count) =
            if device.is_cpu() { ("threads", device.compute_units()) } else { ("ngl", layers) };
        if self.device.replace(Some(device.record.index)) != Some(device.record.index) {
            print(["model", "size", "params", "backend", column, "test", "t/s"].map(String::from));
            print(std::array::from_fn(|own| {
                "-".repeat(WIDTHS[own] - 1) + if WORDS.contains(&own) { "-" } else { ":" }
            }));
        }
        let tokens = problem.work().tokens as f64 * line.timed_layers as f64 / layers as f64;
        let rates: Vec<_> = timings.wall_s().iter().map(|seconds| tokens / seconds).collect();
        let deviation = if rates.len() > 1 { stats::standard_deviation(&rates) } else { 0.0 };
        let timed = if line.timed_layers < layers {
            format!(", scaled from {}/{layers}", line.timed_layers)
        } else {
            String::new()
        };
        print([
            format!("{} {}{timed}", model.name, problem.weights.name()),
            scaled(line.weight_bytes as f64, 1024.0, ["MiB", "GiB"]),
            scaled(model.parameters() as f64, 1000.0, ["M", "B"]),
            line.variant.into(),
            count.to_string(),
            problem.test(),
            if verdict.passed() {
                format!("{:.2} \u{b1} {deviation:.2}", stats::mean(&rates))
            } else {
                verdict.word("", "FAIL").into()
            },
        ]);
    }
}

//! The report as headings, sentences and tables of plain text, which each format escapes in its own way.

use super::scorecard::{SCORES, rate_text};
use crate::comparison::{Comparison, Row};
use crate::estimate::Verdict;
use crate::machine::{Cell, Key, Machine};
use common::output::format::{seconds, significant};
use common::record::{BABELSTREAM_LABEL, Status};
use std::collections::BTreeSet;

pub enum Block {
    Heading(String),
    Sentence(String),
    Table(Vec<&'static str>, Vec<Vec<String>>),
}

pub fn machines(comparison: &Comparison) -> Vec<Block> {
    let row = |machine: &Machine| {
        let device = &machine.device;
        vec![
            machine.name.clone(),
            device.name.clone(),
            format!("{} {}", device.platform, device.driver),
            format!("v{} {}", machine.tool.version, machine.tool.commit),
            machine.rounds().to_string(),
        ]
    };
    let header = vec!["Machine", "Device", "Driver", "Suite", "Rounds"];
    vec![
        Block::Heading("Machines".into()),
        Block::Table(header, comparison.machines.iter().map(row).collect()),
    ]
}

/// What a reader must know before believing any figure.
pub fn cautions(comparison: &Comparison) -> Vec<Block> {
    let mut sentences = Vec::new();
    for machine in comparison.others() {
        sentences.extend(
            comparison
                .differences(machine)
                .iter()
                .map(|difference| format!("{}: {difference}", machine.name)),
        );
    }
    for machine in &comparison.machines {
        sentences.extend(machine.aborted.iter().map(|(_, what)| format!("{}: {what}", machine.name)));
        let wrong = machine.cells.values().filter(|cell| cell.status >= Status::Error).count();
        if wrong > 0 {
            sentences.push(format!("{}: {wrong} of {} cases failed", machine.name, machine.cells.len()));
        }
    }
    for outlier in &comparison.outliers {
        sentences.push(format!(
            "Outlier: {} takes {:.2} times as long on {} as is typical of {} like machines",
            outlier.machine, outlier.ratio, outlier.benchmark, outlier.like_machines
        ));
    }
    if comparison.has_lone_rounds() {
        sentences.push(
            "Some rows have only one round, so they are less sure and their intervals are widened; sweep with \
             --rounds 3 to measure how much runs differ."
                .into(),
        );
    }
    sentences.into_iter().map(Block::Sentence).collect()
}

pub fn scorecard(comparison: &Comparison) -> Vec<Block> {
    let header = ["Machine"].into_iter().chain(SCORES.map(|score| score.title)).collect();
    let row = |machine: &Machine| {
        let scores = SCORES.map(|score| score.of(machine).map(rate_text).unwrap_or_default());
        [machine.name.clone()].into_iter().chain(scores).collect()
    };
    if !comparison.machines.iter().any(|machine| SCORES.iter().any(|score| score.of(machine).is_some())) {
        return Vec::new();
    }
    vec![
        Block::Heading("Best rates".into()),
        Block::Table(header, comparison.machines.iter().map(row).collect()),
    ]
}

fn identity(key: &Key) -> Vec<String> {
    vec![key.benchmark.clone(), key.short_name().into(), key.variant.clone(), key.params_text()]
}

fn time(cell: Option<&Cell>) -> String {
    cell.and_then(|cell| cell.timing).map(|timing| seconds(timing.seconds())).unwrap_or_default()
}

fn summary_row((key, cell): (&Key, &Cell)) -> Vec<String> {
    let reason = cell.reason.iter().filter_map(|reason| reason.lines().next());
    let notes: Vec<_> = cell
        .flags
        .iter()
        .map(String::as_str)
        .chain(cell.emulated.then_some("emulated"))
        .chain(reason)
        .collect();
    let rest = [
        time(Some(cell)),
        cell.rate().map(rate_text).unwrap_or_default(),
        cell.status.name().into(),
        notes.join("; "),
    ];
    [identity(key), rest.into()].concat()
}

fn compared_row(row: &Row) -> Vec<String> {
    let judged = row.judged.map(|(ratio, verdict)| {
        [
            significant(ratio.ratio),
            format!("{} to {}", significant(ratio.low), significant(ratio.high)),
            verdict.name(),
        ]
    });
    [
        identity(row.key),
        vec![time(row.base), time(row.other)],
        judged.unwrap_or_default().into(),
        vec![row.notes()],
    ]
    .concat()
}

/// A titled table of every row: one machine's summary, or one for each machine against the base.
pub fn details(comparison: &Comparison) -> Vec<[Block; 2]> {
    let (base, identity) = (comparison.base(), ["Benchmark", "Name", "Variant", "Params"]);
    if comparison.others().is_empty() {
        let header = [identity, ["Time", "Rate", "Status", "Notes"]].concat();
        let rows = base.cells.iter().map(summary_row).collect();
        return vec![[Block::Heading(format!("Results of {}", base.name)), Block::Table(header, rows)]];
    }
    let header = [&identity[..], &["Base", "Time", "Ratio", "98% interval", "Verdict", "Notes"]].concat();
    let against_base = |machine: &Machine| {
        let rows = comparison.rows(machine).iter().map(compared_row).collect();
        [
            Block::Heading(format!("{} against {}", machine.name, base.name)),
            Block::Table(header.clone(), rows),
        ]
    };
    comparison.others().iter().map(against_base).collect()
}

pub fn means(comparison: &Comparison) -> Vec<Block> {
    let mut rows = Vec::new();
    for machine in comparison.others() {
        for mean in comparison.means(machine) {
            let name = mean.benchmark.unwrap_or_else(|| "overall".into());
            let count = |verdict| mean.verdicts.iter().filter(|&&found| found == verdict).count().to_string();
            rows.push(
                [vec![machine.name.clone(), name, significant(mean.ratio)], Verdict::ALL.map(count).into()]
                    .concat(),
            );
        }
    }
    if rows.is_empty() {
        return Vec::new();
    }
    let header = vec!["Machine", "Benchmark", "Geometric mean", "Faster", "Slower", "Same", "Inconclusive"];
    let meaning = format!(
        "A ratio is a time over that of {}, so below 1 is faster. The least effect is {}%. Only rows that \
         passed on both sides count.",
        comparison.base().name,
        (100.0 * comparison.least_effect) as f32
    );
    vec![Block::Heading("Geometric means".into()), Block::Table(header, rows), Block::Sentence(meaning)]
}

pub fn attributions(comparison: &Comparison) -> Vec<Block> {
    let mut texts: BTreeSet<&str> =
        comparison.machines.iter().flat_map(|machine| &machine.attributions).map(String::as_str).collect();
    if comparison
        .machines
        .iter()
        .flat_map(|machine| machine.cells.keys())
        .any(|key| key.benchmark == "babelstream")
    {
        texts.insert(BABELSTREAM_LABEL);
    }
    let sentence = |text| {
        if text == BABELSTREAM_LABEL {
            format!("The babelstream results are {text}.")
        } else {
            String::from(text)
        }
    };
    texts.into_iter().map(sentence).map(Block::Sentence).collect()
}

pub fn whole(comparison: &Comparison, brief: bool) -> Vec<Block> {
    let details = if brief { Vec::new() } else { details(comparison).into_iter().flatten().collect() };
    [
        machines(comparison),
        cautions(comparison),
        details,
        scorecard(comparison),
        means(comparison),
        attributions(comparison),
    ]
    .into_iter()
    .flatten()
    .collect()
}

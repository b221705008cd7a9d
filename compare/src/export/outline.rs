//! The report as headings, sentences and tables of plain text, which each format escapes in its own way.

use super::answer::{MOST_TOLD, answers};
use super::cautions::cautions;
use crate::analysis::{Analysis, Matchup, Row};
use crate::cell::Cell;
use crate::estimate::{Change, Ratio};
use crate::key::Key;
use crate::machine::Machine;
use crate::scorecard::{Score, find, rate_text, scores};
use crate::setup;
use common::output::format::{seconds, significant};
use common::record::{BABELSTREAM_LABEL, Status};
use std::collections::BTreeSet;

/// How many changed rows a brief report lists.
const MOST_IN_BRIEF: usize = 10;

pub const MOST_CARDS: usize = 6;

pub enum Block {
    Answer(String),
    Heading(String),
    Sentence(String),
    Caution(String),
    Table(Vec<&'static str>, Vec<Vec<String>>),
}

/// Nothing, if there are no rows.
fn section(title: String, header: &[&'static str], rows: Vec<Vec<String>>) -> Vec<Block> {
    if rows.is_empty() { Vec::new() } else { vec![Block::Heading(title), Block::Table(header.into(), rows)] }
}

pub fn machines(analysis: &Analysis) -> Vec<Block> {
    let row = |machine: &Machine| {
        vec![
            machine.name.clone(),
            format!("{}, {}", setup::hardware(machine), setup::compute_units(machine)),
            setup::driver(machine),
            format!("v{} {:.7}", machine.tool.version, machine.tool.commit),
            machine.rounds().to_string(),
            machine.date_range(),
        ]
    };
    let header = ["Machine", "Device", "Driver", "Suite", "Rounds", "Dates"];
    section("Machines".into(), &header, analysis.machines.iter().map(row).collect())
}

/// A few machines get a full table each, and a crowd gets a line for each figure.
pub fn scorecard(analysis: &Analysis) -> Vec<Block> {
    let cards: Vec<_> = analysis.machines.iter().map(|machine| (&machine.name, scores(machine))).collect();
    if cards.len() <= MOST_CARDS {
        let table = |(name, scores): &(&String, Vec<Score>)| {
            let rows = scores
                .iter()
                .map(|score| [score.figure.to_owned()].into_iter().chain(score.texts()).collect());
            section(
                format!("Best rates of {name}"),
                &["Figure", "Rate", "\u{b1}", "Size", "Share", "Notes"],
                rows.collect(),
            )
        };
        return cards.iter().flat_map(table).collect();
    }
    let figures: BTreeSet<_> =
        cards.iter().flat_map(|card| &card.1).map(|score| (&score.key.benchmark, score.figure)).collect();
    let row = |(_, figure): (_, &str)| {
        let mut own: Vec<_> =
            cards.iter().filter_map(|(name, scores)| Some((*name, find(scores, figure)?))).collect();
        own.sort_by(|a, b| a.1.rate.total_cmp(&b.1.rate));
        let [worst, typical, best] =
            [0, own.len() / 2, own.len() - 1].map(|rank| rate_text((own[rank].1.rate, own[rank].1.unit)));
        vec![figure.to_owned(), best, typical, worst, own[0].0.clone()]
    };
    section(
        "Best rates".into(),
        &["Figure", "Best", "Median", "Worst", "Worst machine"],
        figures.into_iter().map(row).collect(),
    )
}

fn time(cell: Option<&Cell>) -> String {
    cell.and_then(|cell| cell.timing).map(|timing| seconds(timing.seconds())).unwrap_or_default()
}

fn ratio_cells(ratio: Ratio) -> [String; 2] {
    let brief =
        |value: f64| if (0.1..10.0).contains(&value) { format!("{value:.3}") } else { significant(value) };
    [brief(ratio.ratio), format!("{} to {}", brief(ratio.low), brief(ratio.high))]
}

fn summary_table(title: String, cells: Vec<(&Key, &Cell)>) -> Vec<Block> {
    let row = |(key, cell): (&Key, &Cell)| {
        let reason = cell.reason.iter().filter_map(|reason| reason.lines().next());
        let notes: Vec<_> = cell
            .flags
            .iter()
            .map(String::as_str)
            .chain(cell.emulated.then_some("emulated"))
            .chain(reason)
            .collect();
        let rate = cell.rate().map(rate_text).unwrap_or_default();
        vec![key.title(), time(Some(cell)), rate, cell.status.name().into(), notes.join("; ")]
    };
    section(title, &["Case", "Time", "Rate", "Status", "Notes"], cells.into_iter().map(row).collect())
}

fn compared_table(title: String, rows: &[&Row]) -> Vec<Block> {
    let row = |row: &&Row| {
        let [ratio, interval] = row.judged.map(|judged| ratio_cells(judged.0)).unwrap_or_default();
        let words = row.judged.map(|judged| judged.1.name()).into_iter().chain([row.notes()]);
        let verdict = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("; ");
        vec![row.key.title(), time(row.base), time(row.other), ratio, interval, verdict]
    };
    section(
        title,
        &["Case", "Base", "Time", "Ratio", "98% interval", "Verdict"],
        rows.iter().map(row).collect(),
    )
}

/// How bad a row's change is, if it has changed.
fn badness(row: &Row) -> Option<f64> {
    match row.judged {
        Some((ratio, Change::Slower | Change::Faster)) => Some(ratio.ratio),
        _ => row.stopped_passing().then_some(f64::INFINITY),
    }
}

fn against(matchup: &Matchup) -> String {
    format!("{} against {}", matchup.other.name, matchup.base.name)
}

fn changes(matchup: &Matchup, brief: bool) -> Vec<Block> {
    let mut rows: Vec<_> = matchup.rows.iter().filter_map(|row| Some((badness(row)?, row))).collect();
    rows.sort_by(|a, b| b.0.total_cmp(&a.0));
    let shown: Vec<_> =
        rows.iter().map(|row| row.1).take(if brief { MOST_IN_BRIEF } else { usize::MAX }).collect();
    let mut blocks = compared_table(format!("Changed rows, worst first: {}", against(matchup)), &shown);
    blocks.extend(
        (shown.len() < rows.len())
            .then(|| Block::Sentence(format!("And {} more.", rows.len() - shown.len()))),
    );
    blocks
}

/// The answer, the counts, the cautions, and the rows that need attention.
pub fn lead(analysis: &Analysis, matchups: &[Matchup], brief: bool) -> Vec<Block> {
    let mut blocks = Vec::new();
    for (answer, lines) in answers(analysis, matchups) {
        blocks.push(Block::Answer(answer));
        blocks.extend(lines.into_iter().map(Block::Sentence));
    }
    blocks.extend(cautions(analysis, matchups).into_iter().map(Block::Caution));
    if matchups.is_empty() {
        let wrong = analysis.machines[0].cells.iter().filter(|(_, cell)| cell.status >= Status::Error);
        blocks.extend(summary_table("Failed cases".into(), wrong.collect()));
    }
    if !brief || matchups.len() <= MOST_TOLD {
        blocks.extend(matchups.iter().flat_map(|matchup| changes(matchup, brief)));
    }
    blocks
}

/// A titled table for each matchup, or one machine's summary. Rows that `lead` lists in full may be left out.
pub fn details(analysis: &Analysis, matchups: &[Matchup], with_changed: bool) -> Vec<Vec<Block>> {
    if matchups.is_empty() {
        let machine = &analysis.machines[0];
        return vec![summary_table(format!("Results of {}", machine.name), machine.cells.iter().collect())];
    }
    let table = |matchup: &Matchup| {
        let rows: Vec<_> = matchup.rows.iter().filter(|row| with_changed || badness(row).is_none()).collect();
        compared_table(
            format!("{} rows: {}", if with_changed { "All" } else { "Other" }, against(matchup)),
            &rows,
        )
    };
    matchups.iter().map(table).collect()
}

pub fn means(analysis: &Analysis, matchups: &[Matchup]) -> Vec<Block> {
    let mut rows = Vec::new();
    for matchup in matchups {
        let machine = if matchups.len() > 1 { matchup.other.name.as_str() } else { "" };
        for mean in
            matchup.means().into_iter().filter(|mean| matchups.len() <= MOST_TOLD || mean.benchmark.is_none())
        {
            let count = |verdict| mean.verdicts.iter().filter(|&&found| found == verdict).count().to_string();
            let name = [machine.to_owned(), mean.benchmark.clone().unwrap_or_else(|| "overall".into())];
            rows.push([&name[..], &ratio_cells(mean.ratio), &Change::ALL.map(count)].concat());
        }
    }
    let header =
        ["Machine", "Benchmark", "Ratio", "98% interval", "Faster", "Slower", "Same", "Inconclusive"];
    let meaning = format!(
        "A ratio is a time over the base's, so below 1 is faster. The least effect is {}%. Only rows that ran on \
         the device and passed on both sides count.",
        (100.0 * analysis.least_effect) as f32
    );
    let mut blocks = section("Geometric means".into(), &header, rows);
    blocks.extend((!blocks.is_empty()).then_some(Block::Sentence(meaning)));
    blocks
}

pub fn attributions(analysis: &Analysis) -> Vec<Block> {
    let texts: BTreeSet<&String> =
        analysis.machines.iter().flat_map(|machine| &machine.attributions).collect();
    let sentence = |text: &String| match text.as_str() {
        BABELSTREAM_LABEL => format!("The babelstream results are {text}."),
        _ => text.clone(),
    };
    texts.into_iter().map(sentence).map(Block::Sentence).collect()
}

pub fn whole(analysis: &Analysis, brief: bool) -> Vec<Block> {
    let matchups = &analysis.matchups();
    let details = if brief { Vec::new() } else { details(analysis, matchups, false) };
    let summary =
        [lead(analysis, matchups, brief), means(analysis, matchups), scorecard(analysis), machines(analysis)];
    summary.into_iter().chain(details).chain([attributions(analysis)]).flatten().collect()
}

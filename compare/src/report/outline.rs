//! What a comparison's report holds, and in what order.

use crate::judge::analysis::{Analysis, MOST_SIDE_BY_SIDE, Matchup, Row};
use crate::judge::health;
use crate::judge::scorecard::{find, scores};
use crate::model::amount::rounded;
use crate::model::cell::Cell;
use crate::model::key::Key;
use crate::model::machine::Machine;
use crate::model::setup;
use crate::report::answer::{MOST_TOLD, answers, unused_units};
use crate::report::block::{self, Block, section, table};
use crate::report::cautions::cautions;
use crate::report::{card, fleet, soak};
use crate::statistics::estimate::{Change, Ratio};
use common::base::text::{listed, seconds};
use common::results::outcome::Status;
use std::collections::BTreeMap;

/// How many changed rows a brief report lists.
const MOST_IN_BRIEF: usize = 10;
const ALL: usize = usize::MAX;

/// In a crowd, those that are alike share a line.
pub fn machines(analysis: &Analysis) -> Option<Block> {
    let mut rows = BTreeMap::<_, (usize, Vec<&str>)>::new();
    for (index, machine) in analysis.machines.iter().enumerate() {
        let device = format!("{}, {}", setup::hardware(machine), setup::compute_units(machine));
        let suite = format!("v{} {:.7}", machine.tool.version, machine.tool.commit);
        let mut facts =
            [device, setup::driver(machine), suite, machine.rounds().to_string(), machine.date_range()];
        if machine.cells.is_empty() {
            facts[..3].fill(String::new());
        }
        let alone = (!analysis.is_crowd()).then_some(index);
        rows.entry((alone, facts)).or_insert((index, Vec::new())).1.push(&machine.name);
    }
    let mut rows: Vec<_> = rows.into_iter().collect();
    rows.sort_by_key(|(_, (first, _))| *first);
    let rows = rows.into_iter().map(|((_, facts), (_, names))| [&[listed(names, 1)], &facts[..]].concat());
    let header = ["Machine", "Device", "Driver", "Suite", "Rounds", "Dates"];
    section("Machines".into(), true, table(&header, rows.collect(), ALL))
}

/// Too many different machines to stand side by side get a line for each figure.
fn crowd_card(machines: &[&Machine]) -> Option<Block> {
    let cards: Vec<_> = machines.iter().map(|machine| (&machine.name, scores(machine))).collect();
    let figures: BTreeMap<_, _> =
        cards.iter().flat_map(|card| &card.1).map(|score| (score.figure.rank(), score.figure)).collect();
    let row = |figure| {
        let mut own: Vec<_> =
            cards.iter().filter_map(|(name, scores)| Some((*name, find(scores, figure)?))).collect();
        own.sort_by(|a, b| b.1.rate.total_cmp(&a.1.rate));
        let [best, worst] = [0, own.len() - 1].map(|rank| rate(own[rank].1.cell));
        vec![own[0].1.figure.title().to_owned(), best, own[0].0.clone(), worst]
    };
    section(
        "Best rates".into(),
        false,
        table(&["Figure", "Best", "Machine", "Worst"], figures.into_values().map(row).collect(), ALL),
    )
}

fn scorecard(analysis: &Analysis) -> Vec<Block> {
    let machines = analysis.representatives();
    match machines.len() {
        1 if analysis.is_crowd() => Vec::new(),
        ..=MOST_SIDE_BY_SIDE => card::blocks(&machines, analysis.least_effect),
        _ => crowd_card(&machines).into_iter().collect(),
    }
}

fn rate(cell: &Cell) -> String {
    cell.amount().map(|amount| amount.to_string()).unwrap_or_default()
}

fn time(cell: Option<&Cell>) -> String {
    cell.and_then(|cell| cell.timing).map(|timing| seconds(timing.seconds())).unwrap_or_default()
}

fn ratio_cells(ratio: Ratio) -> [String; 2] {
    let brief =
        |value: f64| if (0.1..10.0).contains(&value) { format!("{value:.3}") } else { rounded(value) };
    [brief(ratio.ratio), format!("{} to {}", brief(ratio.low), brief(ratio.high))]
}

fn summary_table(cells: Vec<(&Key, &Cell)>) -> Vec<Block> {
    let row = |(key, cell): (&Key, &Cell)| {
        let drift = cell.drift_note();
        let notes: Vec<_> = cell
            .flags
            .iter()
            .map(String::as_str)
            .chain(drift.as_deref())
            .chain(cell.emulated.then_some("emulated"))
            .chain(cell.outcome.brief_reason())
            .collect();
        vec![key.title(), time(Some(cell)), rate(cell), cell.status().name().into(), notes.join("; ")]
    };
    table(&["Row", "Time", "Rate", "Status", "Notes"], cells.into_iter().map(row).collect(), ALL)
}

fn compared_table(rows: &[&Row], most: usize) -> Vec<Block> {
    let row = |row: &&Row| {
        let [ratio, interval] = row.judged.map(|judged| ratio_cells(judged.0)).unwrap_or_default();
        let words = row.judged.map(|judged| judged.1.name()).into_iter().chain([row.notes()]);
        let verdict = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("; ");
        vec![row.key.title(), time(row.base), time(row.other), ratio, interval, verdict]
    };
    table(&["Row", "Base", "Time", "Ratio", "98% interval", "Verdict"], rows.iter().map(row).collect(), most)
}

fn against(matchup: &Matchup) -> String {
    format!("{} compared with {}", matchup.other.name, matchup.base.name)
}

/// Between different devices every row differs, which is no news.
fn changes(matchup: &Matchup, brief: bool) -> Option<Block> {
    let mut rows: Vec<_> = matchup.rows.iter().filter_map(|row| Some((row.severity()?, row))).collect();
    rows.sort_by(|a, b| b.0.total_cmp(&a.0));
    let rows: Vec<_> = rows.into_iter().map(|row| row.1).collect();
    let is_news = setup::hardware(matchup.base) == setup::hardware(matchup.other)
        || rows.iter().any(|row| row.other.is_some_and(|cell| cell.status() >= Status::Error));
    let title = format!("Changed rows, worst first: {}", against(matchup));
    section(title, !is_news, compared_table(&rows, if brief { MOST_IN_BRIEF } else { ALL }))
        .filter(|_| is_news || !brief)
}

/// What the report is about: each machine against its base, unless it is a fleet's.
pub fn matchups(analysis: &Analysis) -> Vec<Matchup<'_>> {
    if analysis.is_survey() { Vec::new() } else { analysis.matchups() }
}

/// The answer, the scorecard, the cautions, and the nodes and rows that need attention.
pub fn opening(analysis: &Analysis, matchups: &[Matchup], brief: bool) -> Vec<Block> {
    let told = answers(analysis, matchups).into_iter().filter(|_| !analysis.is_survey());
    let (mut blocks, lines): (Vec<_>, Vec<_>) =
        told.map(|answer| (Block::Answer(answer.lead), answer.lines)).unzip();
    blocks.splice(..0, unused_units(analysis).into_iter().map(Block::Caution));
    let mut lines: Vec<_> = lines.into_iter().flatten().map(Block::Sentence).collect();
    // The counts of rows are the point of a before and after, and an aside between different devices.
    if matches!(matchups, [only] if setup::hardware(only.base) == setup::hardware(only.other)) {
        blocks.append(&mut lines);
    }
    let of_fleet = |own| {
        [Block::Answer(fleet::answer(analysis, own))]
            .into_iter()
            .chain(fleet::bad_nodes(analysis, own, brief))
    };
    blocks.extend(analysis.notable_fleets().flat_map(of_fleet));
    blocks.extend(analysis.is_survey().then(|| fleet::loners(analysis)).flatten());
    blocks.extend(scorecard(analysis).into_iter().chain(lines));
    blocks.extend(cautions(analysis, matchups).into_iter().map(Block::Caution));
    if let [machine] = &analysis.machines[..] {
        let wrong = machine.cells.iter().filter(|(_, cell)| cell.status() >= Status::Error);
        blocks.extend(section("Failed rows".into(), false, summary_table(wrong.collect())));
    }
    blocks
}

/// A table for each matchup, or one machine's summary. Rows that `changed` lists in full may be left out.
pub fn details(analysis: &Analysis, matchups: &[Matchup], with_changed: bool) -> Vec<Block> {
    if let [machine] = &analysis.machines[..] {
        let title = format!("Results of {}", machine.name);
        return section(title, true, summary_table(machine.cells.iter().collect())).into_iter().collect();
    }
    let table = |matchup: &Matchup| {
        let rows: Vec<_> =
            matchup.rows.iter().filter(|row| with_changed || row.severity().is_none()).collect();
        let title = format!("{} rows: {}", if with_changed { "All" } else { "Other" }, against(matchup));
        section(title, true, compared_table(&rows, ALL))
    };
    matchups.iter().filter_map(table).collect()
}

pub fn changed(matchups: &[Matchup], brief: bool) -> Vec<Block> {
    let listed = matchups.iter().filter(|_| !brief || matchups.len() <= MOST_TOLD);
    listed.filter_map(|matchup| changes(matchup, brief)).collect()
}

pub fn means(analysis: &Analysis, matchups: &[Matchup]) -> Option<Block> {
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
    let header = ["Machine", "Benchmark", "Ratio", "98% interval", "Faster", "Slower", "Same", "Unsure"];
    let meaning = format!(
        "A ratio is a time over the base's, so below 1 is faster. The least effect is {}%. Only rows that ran on \
         the device and passed on both sides count.",
        (100.0 * analysis.least_effect) as f32
    );
    let mut blocks = table(&header, rows, ALL);
    blocks.extend((!blocks.is_empty()).then_some(Block::Sentence(meaning)));
    section("Geometric means".into(), true, blocks)
}

/// A table for each fleet of a crowd.
pub fn fleet_figures(analysis: &Analysis, is_folded: bool) -> impl Iterator<Item = Block> {
    let fleets = analysis.fleets.iter().filter(|_| analysis.is_crowd());
    fleets.filter_map(move |own| fleet::figures(analysis, own, is_folded))
}

pub fn attributions(analysis: &Analysis) -> impl Iterator<Item = Block> {
    block::attributions(analysis.machines.iter().flat_map(|machine| &machine.attributions))
}

/// The machines whose soaks are told in full: those of one host, or of a few.
pub fn soaked(analysis: &Analysis) -> impl Iterator<Item = &Machine> {
    let is_one_host = analysis.machines.iter().all(|machine| machine.source == analysis.machines[0].source);
    analysis
        .machines
        .iter()
        .filter(move |machine| soak::is_soak(machine) && (is_one_host || !analysis.is_crowd()))
}

/// What `clmark soak` ends with.
pub fn soak_verdicts(analysis: &Analysis) -> Vec<Block> {
    let findings = |machine| {
        health::findings(machine).into_iter().map(|text| Block::Caution(format!("Note that {text}.")))
    };
    let verdicts =
        soaked(analysis).flat_map(|machine| soak::verdict(machine).into_iter().chain(findings(machine)));
    verdicts.chain(attributions(analysis)).collect()
}

pub fn whole(analysis: &Analysis, brief: bool) -> Vec<Block> {
    let matchups = &matchups(analysis);
    let mut blocks: Vec<_> = soaked(analysis).flat_map(soak::verdict).collect();
    blocks.extend(opening(analysis, matchups, brief));
    blocks.extend(changed(matchups, brief).into_iter().chain(fleet_figures(analysis, false)));
    blocks.extend(means(analysis, matchups).into_iter().chain(machines(analysis)));
    blocks.extend(if brief { Vec::new() } else { details(analysis, matchups, false) });
    blocks.extend(attributions(analysis));
    blocks
}

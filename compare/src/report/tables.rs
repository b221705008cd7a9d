//! The tables of rows, of means and of machines.

use crate::judge::analysis::{Analysis, Matchup, Row};
use crate::judge::overview::{Line, Overview};
use crate::model::cell::Cell;
use crate::model::key::Key;
use crate::model::machine::Machine;
use crate::model::ratio_text::{change, margin};
use crate::model::setup;
use crate::report::block::{Block, section, table};
use common::base::text::{grouped, listed, seconds};
use std::collections::BTreeMap;

const ALL: usize = usize::MAX;
/// A note that is longer than this, and that several rows have, is said once under the table.
const LONGEST_REPEATED: usize = 32;

/// In a crowd, those that are alike share a line.
pub fn machines(analysis: &Analysis) -> Option<Block> {
    let facts = analysis.machines.iter().enumerate().map(|(index, machine)| {
        let device = format!("{}, {}", setup::hardware(machine), setup::compute_units(machine));
        let suite = format!("v{} {:.7}", machine.tool.version, machine.tool.commit);
        let mut facts =
            [device, setup::driver(machine), suite, machine.rounds().to_string(), machine.date_range()];
        if machine.cells.is_empty() {
            facts[..3].fill(String::new());
        }
        (((!analysis.is_crowd()).then_some(index), facts), &machine.name)
    });
    let rows =
        grouped(facts).into_iter().map(|((_, facts), names)| [&[listed(names, 1)], &facts[..]].concat());
    section(
        "Machines".into(),
        true,
        table(&["Machine", "Device", "Driver", "Suite", "Rounds", "Dates"], rows.collect(), ALL),
    )
}

/// Too many different machines to stand side by side get a line for each figure.
pub fn extremes(overview: &Overview) -> Vec<Block> {
    let row = |line: &Line| {
        let mut own: Vec<_> = line
            .scores
            .iter()
            .zip(&overview.machines)
            .filter_map(|(score, machine)| Some((score.as_ref()?, machine)))
            .collect();
        own.sort_by(|a, b| b.0.rate.total_cmp(&a.0.rate));
        let ends =
            [own[0], own[own.len() - 1]].map(|(score, machine)| [rate(score.cell), machine.name.clone()]);
        std::iter::once(own[0].0.figure.title().to_owned()).chain(ends.into_iter().flatten()).collect()
    };
    table(&["Figure", "Best", "On", "Worst", "On"], overview.lines.iter().map(row).collect(), ALL)
}

fn rate(cell: &Cell) -> String {
    cell.amount().map(|amount| amount.to_string()).unwrap_or_default()
}

fn time(cell: Option<&Cell>) -> String {
    cell.and_then(|cell| cell.timing).map(|timing| seconds(timing.seconds())).unwrap_or_default()
}

/// The last column holds the notes.
fn with_notes(header: &[&'static str], mut rows: Vec<Vec<String>>, most: usize) -> Vec<Block> {
    let notes =
        rows.iter().take(most).filter_map(|row| row.last().filter(|note| note.len() > LONGEST_REPEATED));
    let repeated =
        grouped(notes.map(|note| (note.clone(), ()))).into_iter().filter(|(_, rows)| rows.len() > 1);
    let repeated: Vec<_> = repeated.map(|(note, _)| note).zip(1..).collect();
    let numbers: BTreeMap<_, _> = repeated.iter().cloned().collect();
    for note in rows.iter_mut().filter_map(|row| row.last_mut()) {
        numbers.get(note).into_iter().for_each(|number| *note = format!("see ({number})"));
    }
    let key: Vec<_> = repeated.iter().map(|(note, number)| format!("({number}) {note}")).collect();
    table(header, rows, most).into_iter().chain((!key.is_empty()).then_some(Block::Notes(key))).collect()
}

pub fn of_cells<'a>(cells: impl Iterator<Item = (&'a Key, &'a Cell)>, most: usize) -> Vec<Block> {
    let row = |(key, cell): (&Key, &Cell)| {
        let drift = cell.drift_note();
        let flags = cell
            .flags
            .iter()
            .map(String::as_str)
            .chain(drift.as_deref())
            .chain(cell.emulated.then_some("emulated"));
        let notes =
            cell.outcome.brief_reason().map_or_else(|| flags.collect::<Vec<_>>().join("; "), str::to_owned);
        vec![key.title(), time(Some(cell)), rate(cell), cell.status().name().into(), notes]
    };
    with_notes(&["Row", "Time", "Rate", "Status", "Notes"], cells.map(row).collect(), most)
}

pub fn of_machine(machine: &Machine) -> Option<Block> {
    section(format!("Results of {}", machine.name), true, of_cells(machine.cells.iter(), ALL))
}

pub fn of_rows<'a>(rows: impl Iterator<Item = &'a Row<'a>>, most: usize) -> Vec<Block> {
    let row = |row: &Row| {
        let [change, margin] =
            row.judged.map(|(ratio, _)| [change(ratio.ratio), margin(ratio)]).unwrap_or_default();
        let verdict = row.judged.filter(|_| row.severity().is_none()).map(|judged| judged.1.name());
        let notes: Vec<_> =
            verdict.into_iter().chain([row.notes()]).filter(|word| !word.is_empty()).collect();
        vec![row.key.title(), time(row.base), time(row.other), change, margin, notes.join("; ")]
    };
    with_notes(&["Row", "Base", "Time", "Change", "98% margin", "Notes"], rows.map(row).collect(), most)
}

pub fn against(matchup: &Matchup) -> String {
    format!("{} compared with {}", matchup.other.name, matchup.base.name)
}

/// Geometric means, which only one model of device has. With many comparisons, only the overall ones.
pub fn means(matchups: &[&Matchup], by_benchmark: bool) -> Vec<Block> {
    let mut rows = Vec::new();
    for matchup in matchups {
        let (machine, means) =
            (if matchups.len() > 1 { matchup.other.name.as_str() } else { "" }, matchup.means());
        for mean in
            means.iter().rev().filter(|mean| mean.benchmark.is_none() || (by_benchmark && means.len() > 2))
        {
            let names = [machine, mean.benchmark.as_deref().unwrap_or("overall")].map(String::from);
            rows.push(
                [
                    &names[..],
                    &[mean.verdicts.len().to_string(), change(mean.ratio.ratio), margin(mean.ratio)],
                ]
                .concat(),
            );
        }
    }
    table(&["Machine", "Benchmark", "Rows", "Mean change", "98% margin"], rows, ALL)
}

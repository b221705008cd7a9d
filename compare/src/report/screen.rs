//! A comparison as text. Unless every row is asked for, it is cut to fit one screen.

use crate::judge::analysis::Analysis;
use crate::judge::decision::Decision;
use crate::report::block::{Block, Room};
use crate::report::outline::{self, Outline};
use crate::report::{decision, tables, text};
use common::output::layout::COLUMNS;

/// For one machine or a fleet, and for a comparison.
const MOST_LINES: [usize; 2] = [40, 60];
/// The summary gives up no more than so many lines to a gate's.
const MOST_GATE_LINES: usize = 10;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Detail {
    /// The summary, with nothing folded under it.
    Brief,
    #[default]
    Summary,
    Rows,
}

/// The last lines of a summary in a terminal.
fn ending(analysis: &Analysis) -> impl Iterator<Item = Block> {
    let hint = Block::Finding(
        "clmark compare --rows shows every figure and row, and --html FILE writes a page.".into(),
    );
    std::iter::once(hint).chain(outline::attributions(analysis))
}

/// The most that fits, or else the least that there is.
fn room(outline: &Outline, decisions: &[Decision]) -> Room {
    let analysis = outline.analysis;
    let gate_lines: usize = decisions.iter().map(|own| decision::lines(own).len()).sum();
    let is_comparison = analysis.machines.len() > 1 && !(analysis.is_survey() && analysis.is_crowd());
    let most = MOST_LINES[usize::from(is_comparison)] - gate_lines.min(MOST_GATE_LINES);
    let fits = |room: &Room| {
        text::within(COLUMNS, outline.summary(*room).into_iter().chain(ending(analysis)).collect())
            .lines()
            .count()
            <= most
    };
    Room::SHRINKING.into_iter().find(fits).unwrap_or(Room::LEAST)
}

pub fn terminal(analysis: &Analysis, decisions: &[Decision], detail: Detail) -> String {
    let outline = Outline::of(analysis);
    text::terminal(match detail {
        Detail::Rows => with_details(&outline, Room::ALL, detail),
        _ => outline.summary(room(&outline, decisions)).into_iter().chain(ending(analysis)).collect(),
    })
}

fn with_details(outline: &Outline, room: Room, detail: Detail) -> Vec<Block> {
    let mut blocks = outline.summary(room);
    blocks.extend(if detail == Detail::Brief {
        Vec::new()
    } else {
        outline.details(&outline.matchups, room)
    });
    blocks
        .into_iter()
        .chain(tables::machines(outline.analysis))
        .chain(outline::attributions(outline.analysis))
        .collect()
}

pub fn markdown(analysis: &Analysis, detail: Detail) -> String {
    let outline = Outline::of(analysis);
    let room = if detail == Detail::Rows { Room::ALL } else { room(&outline, &[]) };
    text::markdown(&with_details(&outline, room, detail))
}

//! The scorecard: one machine's best rates, or those of a few side by side.

use crate::judge::scorecard::{self, Doubt, Score, counterpart, find};
use crate::judge::summary::Speed;
use crate::model::amount::Amount;
use crate::model::figure::{Figure, Section, Size};
use crate::model::machine::Machine;
use crate::report::block::{Block, Entry, Grid};
use crate::report::words::factor;
use common::base::text::listed;
use common::results::outcome::Status;
use common::results::role::Group;
use common::results::stats;
use std::collections::BTreeSet;

const MARKS: [char; 9] = ['*', '\u{2020}', '\u{2021}', '\u{a7}', '\u{b6}', '#', '^', '~', '+'];
/// Where a section's figures differ by more than this, its sentence gives their range.
const WIDE_RANGE: f64 = 1.25;

struct Card<'a> {
    machines: &'a [&'a Machine],
    scores: Vec<Vec<Score<'a>>>,
    /// Those that any figure has, in the order of their marks.
    doubts: Vec<Doubt>,
}

fn footnote(doubt: Doubt) -> &'static str {
    match doubt {
        Doubt::LaunchBound => "So small a problem mostly times its launch.",
        Doubt::InCache => "The data fitted in a cache, so main memory may be slower.",
        Doubt::Rising => "The rate was still rising at the largest size tried.",
        Doubt::OneSize => "Only one size was tried, and a larger one may be faster.",
        Doubt::OverCeiling => "Above its measured limit, so one of the two may have been disturbed.",
        Doubt::Contended => "Other work shared the CPUs, so the rate may be low.",
        Doubt::Drifting => "The rate changed while it ran.",
        Doubt::Throttled => "The device lowered its clock, for power or for heat.",
        Doubt::NarrowVectors => {
            "The runtime builds for narrower vectors than the CPU has; install a newer one."
        }
    }
}

/// With no more digits than one would say.
fn rough_bytes(bytes: u64) -> String {
    const UNITS: [&str; 5] = ["B", "KiB", "MiB", "GiB", "TiB"];
    let step = ((bytes.max(1).ilog2() / 10) as usize).min(UNITS.len() - 1);
    let value = bytes as f64 / 1024f64.powi(step as i32);
    let digits = usize::from(value < 9.95 && (value - value.round()).abs() >= 0.05);
    format!("{value:.digits$} {}", UNITS[step])
}

fn size(score: &Score) -> Option<String> {
    Some(match score.figure.size(score.key, score.cell)? {
        Size::Product { m, k, n } if m == k && k == n => format!("{m} square"),
        Size::Product { m, k, n } => format!("{m}\u{d7}{k}\u{d7}{n}"),
        Size::PercentOfMemory(percent) => format!("{percent}% of it"),
        Size::Bytes(bytes) => rough_bytes(bytes),
    })
}

/// Explains the scorecard's column.
fn limits(machine: &Machine) -> String {
    let limits = &machine.limits;
    let facts = [
        limits
            .clock_mhz
            .map(|clock| format!("its units at {clock:.0} MHz"))
            .filter(|_| !limits.vector_units.is_empty()),
        limits.memory_gb_per_s.map(|rate| format!("{rate:.0} GB/s of memory")),
        limits.link.map(|link| link.to_string()),
    ];
    format!("Limit is the share of what the hardware reports: {}.", listed(facts.into_iter().flatten(), 3))
}

fn share(score: &Score) -> Option<String> {
    let share = score.share?;
    let limit = match share.ceiling.group {
        Some(Group::Peak) => "peak",
        Some(Group::Transfer) => "link",
        _ => "limit",
    };
    Some(format!("{:.0}% of {limit}", 100.0 * share.value))
}

impl<'a> Card<'a> {
    fn new(machines: &'a [&'a Machine]) -> Self {
        let scores: Vec<_> = machines.iter().map(|machine| scorecard::scores(machine)).collect();
        let doubts: BTreeSet<_> = scores.iter().flatten().flat_map(|score| score.doubts.clone()).collect();
        Self { machines, scores, doubts: doubts.into_iter().collect() }
    }

    /// Each figure that any machine has, by section, as the first of them has it.
    fn sections(&self) -> Vec<(Section, Vec<&Score<'a>>)> {
        let mut all: Vec<_> = self.scores.iter().flatten().collect();
        all.sort_by_key(|score| score.figure.rank());
        let mut seen = BTreeSet::new();
        all.retain(|score| seen.insert(score.figure.identity));
        all.chunk_by(|a, b| a.figure.section() == b.figure.section())
            .map(|scores| (scores[0].figure.section(), scores.to_vec()))
            .collect()
    }

    fn grid(&self, header: Vec<String>, rows: impl Fn(&Score) -> Vec<Vec<Entry>>) -> Grid {
        let group = |(section, scores): (Section, Vec<&Score>)| {
            (section.title(), scores.into_iter().flat_map(&rows).collect())
        };
        Grid { header, groups: self.sections().into_iter().map(group).collect() }
    }

    /// A machine's rate in one figure, or why it has none.
    fn entry(&self, machine: usize, figure: Figure, text: impl Fn(Amount) -> String) -> Entry {
        let Some(score) = find(&self.scores[machine], figure) else {
            let cells =
                self.machines[machine].cells.values().filter(|cell| Figure::of(&cell.role) == Some(figure));
            let why = match cells.map(|cell| cell.status()).max() {
                Some(Status::Fail) => "wrong",
                Some(Status::Error) => "failed",
                _ => "\u{2013}",
            };
            return why.to_owned().into();
        };
        let marks = self.doubts.iter().zip(MARKS).filter(|(doubt, _)| score.doubts.contains(doubt));
        Entry {
            text: score.cell.amount().map(text).unwrap_or_default(),
            marks: marks.map(|(_, mark)| mark).collect(),
        }
    }

    fn speed(&self, machine: usize, figure: Figure) -> Entry {
        let own = find(&self.scores[machine], figure).filter(|_| machine > 0);
        own.and_then(|own| Some(factor(own.rate / counterpart(&self.scores[0], own)?.rate)))
            .unwrap_or_default()
            .into()
    }

    fn has_limits(&self) -> bool {
        self.machines.len() == 1 && self.scores[0].iter().any(|score| score.limit.is_some())
    }

    fn alone(&self) -> Grid {
        let columns = if self.has_limits() { 6 } else { 5 };
        let row = |score: &Score| {
            let error = score.error().map(|error| format!("\u{b1}{:.0}%", (100.0 * error).max(1.0)));
            let of_limit = score.share_of_limit().map(|share| format!("{:.0}%", 100.0 * share));
            let rest =
                [error, size(score), share(score), of_limit].map(|text| text.unwrap_or_default().into());
            let rate = self.entry(0, score.figure, |amount| amount.to_string());
            vec![
                [score.figure.title().to_owned().into(), rate]
                    .into_iter()
                    .chain(rest)
                    .take(columns)
                    .collect(),
            ]
        };
        self.grid(
            ["", "Best rate", "Error", "Size", "Share", "Limit"].map(String::from)[..columns].into(),
            row,
        )
    }

    /// Each machine's rate, and beside it its speed.
    fn wide(&self) -> Grid {
        let names = self.machines.iter().enumerate().flat_map(|(index, machine)| {
            [machine.name.clone(), "speed".into()].into_iter().take(1 + index.min(1))
        });
        let row = |score: &Score| {
            let both = |machine| {
                [
                    self.entry(machine, score.figure, |amount| amount.to_string()),
                    self.speed(machine, score.figure),
                ]
            };
            let entries = (0..self.machines.len())
                .flat_map(|machine| both(machine).into_iter().take(1 + machine.min(1)));
            vec![std::iter::once(score.figure.title().to_owned().into()).chain(entries).collect()]
        };
        self.grid(std::iter::once(String::new()).chain(names).collect(), row)
    }

    /// A line of bare numbers, and under it their unit and the speeds.
    fn compact(&self) -> Grid {
        let machines = || 0..self.machines.len();
        let rows = |score: &Score| {
            let amounts = self.scores.iter().filter_map(|scores| find(scores, score.figure)?.cell.amount());
            let Some(middle) = Amount::middle(&amounts.collect::<Vec<_>>()) else { return Vec::new() };
            let rates = machines()
                .map(|machine| self.entry(machine, score.figure, |amount| amount.in_unit_of(&middle)));
            let speeds = machines().map(|machine| self.speed(machine, score.figure));
            vec![
                std::iter::once(score.figure.title().to_owned().into()).chain(rates).collect(),
                std::iter::once(format!("  {}", middle.scaled_unit()).into()).chain(speeds).collect(),
            ]
        };
        let names = self.machines.iter().map(|machine| machine.name.clone());
        self.grid(std::iter::once(String::new()).chain(names).collect(), rows)
    }

    fn clause(&self, machine: usize, section: Section, least_effect: f64) -> Option<String> {
        let (ratio, each) = scorecard::ratio(&self.scores[0], &self.scores[machine], |score| {
            score.figure.section() == section
        })?;
        let verdict = match Speed::of(ratio, least_effect) {
            Speed::Same => "is as fast".into(),
            Speed::Faster => format!("is {} faster", factor(ratio.ratio.recip())),
            Speed::Slower => format!("is {} slower", factor(ratio.ratio)),
            Speed::TooClose => "is too close to call".into(),
        };
        let [best, worst] = [0.0, 1.0].map(|share| stats::quantile(&each, share).recip());
        let range = (best > WIDE_RANGE * worst)
            .then(|| format!(" (speeds of {} to {})", factor(worst), factor(best)));
        Some(format!("{} {verdict}{}", self.machines[machine].name, range.unwrap_or_default()))
    }

    fn sentence(&self, section: Section, least_effect: f64) -> Option<Block> {
        let clauses: Vec<_> = (1..self.machines.len())
            .filter_map(|machine| self.clause(machine, section, least_effect))
            .collect();
        let text = format!(
            "{}, compared with {}: {}.",
            section.title(),
            self.machines[0].name,
            listed(&clauses, clauses.len())
        );
        (!clauses.is_empty()).then_some(Block::Sentence(text))
    }
}

/// Speeds are against the first machine.
pub fn blocks(machines: &[&Machine], least_effect: f64) -> Vec<Block> {
    let card = Card::new(machines);
    let sections = card.sections();
    let mut blocks: Vec<_> =
        sections.iter().filter_map(|&(section, _)| card.sentence(section, least_effect)).collect();
    match machines.len() {
        _ if sections.is_empty() => {}
        1 => blocks.push(Block::Card(card.alone(), None)),
        _ => blocks.push(Block::Card(card.wide(), Some(card.compact()))),
    }
    let footnotes = card.doubts.iter().zip(MARKS).map(|(&doubt, mark)| format!("{mark} {}", footnote(doubt)));
    let limits = card.has_limits().then(|| limits(machines[0]));
    let notes: Vec<_> = footnotes.chain(limits).collect();
    blocks.extend((!notes.is_empty()).then_some(Block::Notes(notes)));
    blocks
}

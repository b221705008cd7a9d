//! The figures of some machines side by side: the main ones by the work that they limit, or all by section.

use crate::judge::analysis::Analysis;
use crate::judge::scorecard::{self, Score, find};
use crate::judge::summary::Speed;
use crate::judge::units;
use crate::model::figure::{Figure, Section};
use crate::model::machine::Machine;
use crate::model::setup::hardware;
use crate::statistics::estimate::Ratio;
use common::base::text::grouped;
use common::results::role::{BANDWIDTH, Group, LINK, QUEUED_LAUNCH};
use std::collections::BTreeSet;

/// Up to so many figures beside the main ones are all shown. Of more, only the applications are.
const FEW_OTHERS: usize = 6;

/// What limits a kind of work.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Bound {
    Bandwidth,
    F64,
    F32,
    Bf16,
    NarrowFormats,
    LanguageModel,
    Host,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Heading {
    Main(Bound),
    Section(Section),
}

/// One figure on every machine.
pub struct Line<'a> {
    pub heading: Heading,
    pub scores: Vec<Option<Score<'a>>>,
    /// As the first machine with a score has it.
    pub figure: Figure<'a>,
}

/// A machine's time for a unit of work over its base's.
#[derive(Clone, Copy)]
pub struct Versus {
    pub ratio: Ratio,
    pub speed: Speed,
}

pub struct Overview<'a> {
    pub machines: Vec<&'a Machine>,
    /// For each machine, the position of the one that it is compared with.
    pub bases: Vec<Option<usize>>,
    pub lines: Vec<Line<'a>>,
    /// Whether it has every figure, and not only the main ones.
    pub is_whole: bool,
    /// Whether costs are told for every principal figure, and not only for the first of each group.
    pub has_all_costs: bool,
    least_effect: f64,
}

fn bound(score: &Score, machine: &Machine) -> Option<Bound> {
    let (role, name) = (&score.cell.role, score.figure.name());
    let is_arithmetic = match role.group? {
        Group::Product => score.fills_device(),
        Group::Peak => !units::is_on_matrix_units(score.cell),
        _ => false,
    };
    match role.format.as_deref() {
        _ if name == BANDWIDTH => Some(Bound::Bandwidth),
        // A CPU works on the host's memory in place.
        _ if name == QUEUED_LAUNCH || (name == LINK && machine.device.kind != "cpu") => Some(Bound::Host),
        _ if role.is_in(Group::LanguageModel) => Some(Bound::LanguageModel),
        _ if !is_arithmetic => None,
        Some("f64") => Some(Bound::F64),
        Some("f32") => Some(Bound::F32),
        _ if role.is_in(Group::Peak) => None,
        Some("bf16") => Some(Bound::Bf16),
        Some("f16" | "fp8" | "int8") => Some(Bound::NarrowFormats),
        _ => None,
    }
}

/// Each format has one product: from whichever units are the faster, if all the units of every machine were tried, and
/// otherwise from the vector units.
fn main_scores<'a>(machine: &'a Machine, all: &[&Machine]) -> Vec<(Heading, Score<'a>)> {
    let (mut main, mut others) = (Vec::new(), Vec::new());
    for mut score in scorecard::scores(machine) {
        let Some(bound) = bound(&score, machine) else {
            others.push((Heading::Section(score.figure.section()), score));
            continue;
        };
        if score.cell.role.is_in(Group::Product) {
            let is_tried =
                |machine: &&Machine| units::were_all_tried(machine, score.cell.role.format.as_deref());
            if units::is_on_matrix_units(score.cell) && all.len() > 1 && !all.iter().all(is_tried) {
                continue;
            }
            score.figure = score.figure.on_any_units();
        }
        main.push((Heading::Main(bound), score));
    }
    main.sort_by(|a, b| b.1.rate.total_cmp(&a.1.rate));
    let has_few = main.is_empty() || others.len() <= FEW_OTHERS;
    others.retain(|(heading, _)| has_few || *heading == Heading::Section(Section::Applications));
    main.into_iter().chain(others).collect()
}

impl<'a> Overview<'a> {
    /// Of a machine's scores for one figure, the first counts.
    fn new(
        analysis: &'a Analysis,
        machines: Vec<&'a Machine>,
        scores: Vec<Vec<(Heading, Score<'a>)>>,
    ) -> Self {
        let mut firsts: Vec<_> =
            scores.iter().flatten().map(|(heading, score)| (*heading, score.figure)).collect();
        let mut seen = BTreeSet::new();
        firsts.retain(|(_, figure)| seen.insert(figure.identity));
        firsts.sort_by_key(|(heading, figure)| (*heading, figure.rank()));
        let scores: Vec<Vec<_>> =
            scores.into_iter().map(|own| own.into_iter().map(|(_, score)| score).collect()).collect();
        let line = |(heading, figure)| Line {
            heading,
            figure,
            scores: scores.iter().map(|own| find(own, figure).cloned()).collect(),
        };
        let base = |machine: &&Machine| {
            let position = analysis.machines.iter().position(|other| std::ptr::eq(other, *machine))?;
            let base = analysis.base_of(position)?;
            machines.iter().position(|other| std::ptr::eq(*other, base))
        };
        let bases = machines.iter().map(base).collect();
        Self {
            bases,
            lines: firsts.into_iter().map(line).collect(),
            machines,
            is_whole: false,
            has_all_costs: true,
            least_effect: analysis.least_effect,
        }
    }

    pub fn of_main_figures(analysis: &'a Analysis, machines: Vec<&'a Machine>) -> Self {
        let scores = machines.iter().map(|machine| main_scores(machine, &machines)).collect();
        Self::new(analysis, machines, scores)
    }

    pub fn of_all_figures(analysis: &'a Analysis, machines: Vec<&'a Machine>) -> Self {
        let headed = |score: Score<'a>| (Heading::Section(score.figure.section()), score);
        let scores = machines
            .iter()
            .map(|machine| scorecard::scores(machine).into_iter().map(headed).collect())
            .collect();
        Self { is_whole: true, ..Self::new(analysis, machines, scores) }
    }

    /// Keeps no more than so many of the lines that are not main.
    pub fn keep_others(&mut self, most: usize) {
        let main = self.lines.iter().filter(|line| matches!(line.heading, Heading::Main(_))).count();
        self.lines.truncate(main.saturating_add(most));
    }

    /// Whether there is a choice of devices to make, or a price to weigh.
    pub fn is_for_buyer(&self) -> bool {
        self.machines.iter().any(|own| own.price.is_some() || hardware(own) != hardware(self.machines[0]))
    }

    pub fn position(&self, machine: &Machine) -> Option<usize> {
        self.machines.iter().position(|other| std::ptr::eq(*other, machine))
    }

    pub fn groups(&self) -> Vec<(Heading, Vec<&Line<'a>>)> {
        grouped(self.lines.iter().map(|line| (line.heading, line)))
    }

    /// A machine's score, after its base's.
    pub fn pair<'l>(&self, line: &'l Line<'a>, machine: usize) -> Option<[&'l Score<'a>; 2]> {
        Some([line.scores[self.bases[machine]?].as_ref()?, line.scores[machine].as_ref()?])
    }

    /// A ratio that is within the least effect is no difference, however unsure it is.
    pub fn versus(&self, line: &Line<'a>, machine: usize) -> Option<Versus> {
        let [base, own] = self.pair(line, machine)?;
        let ratio = own.over(base)?;
        let is_small = ratio.ratio.ln().abs() <= self.least_effect.ln_1p();
        Some(Versus {
            ratio,
            speed: if is_small { Speed::Same } else { Speed::of(ratio, self.least_effect) },
        })
    }

    /// Before and after a change, only the whole card tells what the work costs.
    pub fn tells_costs(&self, line: &Line) -> bool {
        let first = self.lines.iter().find(|own| own.heading == line.heading);
        let has_room = self.has_all_costs || first.is_some_and(|first| first.figure == line.figure);
        self.is_whole || (line.is_principal() && self.is_for_buyer() && has_room) || self.machines.len() == 1
    }

    /// How many times as much a machine does as its base, for a joule or for its price.
    pub fn gain(&self, line: &Line<'a>, machine: usize, cost: Cost) -> Option<f64> {
        self.versus(line, machine)?;
        Some(self.yield_of(line, machine, cost)? / self.yield_of(line, self.bases[machine]?, cost)?)
    }

    /// In the rate's units of work: for each joule, or each second for a unit of money.
    pub fn yield_of(&self, line: &Line, machine: usize, cost: Cost) -> Option<f64> {
        let score = line.scores[machine].as_ref()?;
        match cost {
            Cost::Energy => Some(score.energy?.work_per_joule),
            Cost::Price => Some(score.rate / self.machines[machine].price?)
                .filter(|_| line.heading != Heading::Main(Bound::Host) && score.counts_work()),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Cost {
    Energy,
    Price,
}

impl Line<'_> {
    /// Whether it is a main figure that the device alone decides.
    pub fn is_principal(&self) -> bool {
        matches!(self.heading, Heading::Main(bound) if bound != Bound::Host)
    }
}

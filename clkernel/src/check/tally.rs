//! From the numbers of all the outputs to a verdict.

use crate::check::numbers::Numbers;
use crate::check::standard::{Judgement, Standard};
use crate::manifest::argument::Argument;
use common::check::verify::{Comparison, Verdict, Worst};
use rayon::prelude::*;

const RUN: usize = 1 << 14;
/// Errors whose sum is so many of its deviations from zero are no roundings.
const DEVIATIONS: f64 = 6.0;

/// What some numbers of one buffer came to.
#[derive(Clone, Copy, Default)]
struct Count {
    /// Those for which a finite value is expected.
    checked: usize,
    wrong: usize,
    first_wrong: Option<usize>,
    largest_error: f64,
    sum: f64,
    /// Those that the reference updated, with the sums of their overshoots and of the squares.
    updated: usize,
    overshoots: [f64; 2],
}

impl Count {
    fn merge(self, later: Self) -> Self {
        Self {
            checked: self.checked + later.checked,
            wrong: self.wrong + later.wrong,
            first_wrong: self.first_wrong.or(later.first_wrong),
            largest_error: self.largest_error.max(later.largest_error),
            sum: self.sum + later.sum,
            updated: self.updated + later.updated,
            overshoots: [0, 1].map(|power| self.overshoots[power] + later.overshoots[power]),
        }
    }

    fn of(standard: &Standard, found: Numbers, seed: usize) -> Self {
        let (expected, start) = (standard.expected(seed), standard.start(seed));
        let of_one = |index: usize| {
            let Judgement { error, is_right, overshoot } = standard.judge(found.at(index), index, seed);
            Self {
                checked: error.is_some().into(),
                wrong: (!is_right).into(),
                first_wrong: (!is_right).then_some(index),
                largest_error: error.unwrap_or(if is_right { 0.0 } else { f64::INFINITY }),
                sum: error.map_or(0.0, |_| found.real(index)),
                updated: start.is_some_and(|start| start.at(index) != expected.at(index)).into(),
                overshoots: [overshoot, overshoot * overshoot],
            }
        };
        let of_run = |run: usize| {
            let indices =
                (run * RUN..found.count().min((run + 1) * RUN)).filter(|&index| !found.is_padding(index));
            indices.map(of_one).fold(Self::default(), Self::merge)
        };
        let runs: Vec<_> = (0..found.count().div_ceil(RUN)).into_par_iter().map(of_run).collect();
        runs.into_iter().fold(Self::default(), Self::merge)
    }

    fn complaint(&self, standard: &Standard, found: Numbers, seed: usize) -> Option<String> {
        let (field, name, element, [sum, squares]) =
            (&standard.field, standard.field.name(), found.element, self.overshoots);
        let Some(index) = self.first_wrong else {
            let is_biased = sum.abs() > (self.updated as f64).max(DEVIATIONS * squares.sqrt());
            let way = if sum > 0.0 { "large" } else { "small" };
            return is_biased.then(|| {
                format!("the updates of {name} are too {way} throughout, by more than rounding explains")
            });
        };
        let show = |numbers: Numbers| match element.scalar.show(numbers.at(index)) {
            text if !standard.looks_unwritten(numbers, index, seed) => text,
            text if element.scalar.is_float() => format!("unwritten ({text})"),
            text => format!("{text} or unwritten"),
        };
        let from = standard
            .start(seed)
            .map(|start| format!(", from a start of {}", show(start)))
            .unwrap_or_default();
        let (whose, within) =
            (if field.member.path.is_empty() { "its".into() } else { format!("{name}'s") }, field.tolerance);
        Some(format!(
            "{} is {}, not {}{from}; {} of {whose} {} numbers differ{within}",
            field.place(index),
            show(found),
            show(standard.expected(seed)),
            self.wrong,
            standard.count()
        ))
    }
}

/// Says what is wrong with one output, if anything is.
pub fn complaint(standard: &Standard, found: Numbers, seed: usize) -> Option<String> {
    Count::of(standard, found, seed).complaint(standard, found, seed)
}

/// Says where an input is no longer what it was.
pub fn change_of_input(input: &Argument, found: &[u8], start: &[u8]) -> Option<String> {
    input.fields.iter().filter(|_| found != start).find_map(|field| {
        let (both, element) = ([found, start].map(|bytes| input.gather(field, bytes)), field.member.element);
        let [found, start] = both.each_ref().map(|bytes| Numbers { element, bytes });
        let index = (0..found.count()).find(|&index| found.at(index) != start.at(index))?;
        let [now, before] = [found, start].map(|numbers| element.scalar.show(numbers.at(index)));
        Some(format!("it changed an input: {} is {now}, not {before}", field.place(index)))
    })
}

/// What all the outputs came to.
#[derive(Default)]
pub struct Tally {
    worst: Worst,
    numbers: usize,
    finite: usize,
    all: Count,
    complaint: Option<String>,
}

impl Tally {
    /// A complaint starts with `preface`.
    pub fn add(&mut self, standard: &Standard, found: Numbers, seed: usize, preface: &str) {
        let (count, field) = (Count::of(standard, found, seed), &standard.field);
        self.worst.observe(Comparison {
            tolerance: field.tolerance.limit(),
            ..Comparison::exact(field.argument, 0, count.largest_error, 0.0)
        });
        (self.numbers, self.finite) = (self.numbers + standard.count(), self.finite + standard.finite);
        self.all = self.all.merge(count);
        self.complaint = self
            .complaint
            .take()
            .or(count.complaint(standard, found, seed).map(|text| format!("{preface}{text}")));
    }

    pub fn verdict(self) -> Verdict {
        let mut verdict = self
            .worst
            .verdict(self.finite as f64 / self.numbers as f64, self.all.sum / self.all.checked as f64);
        match (&mut verdict, self.complaint) {
            (Verdict::Fail(_, reason), Some(complaint)) => *reason = complaint,
            (_, complaint) => complaint.iter().for_each(|reason| verdict.overrule(reason)),
        }
        verdict
    }
}

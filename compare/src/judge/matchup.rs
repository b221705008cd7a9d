//! Which machine is compared with which.

use crate::model::machine::Machine;
use crate::model::setup::{differences, hardware};

/// Machines are named by their positions.
#[derive(Default)]
pub struct Matchups {
    /// A base, and a machine that is compared with it.
    pub pairs: Vec<(usize, usize)>,
    /// Those of the first argument that some later argument lacks.
    pub missing: Vec<usize>,
    /// Those of later arguments that the first lacks.
    pub added: Vec<usize>,
}

/// Gives each of `others` at most one base that `fits`, the most alike first.
fn partners(
    machines: &[Machine],
    bases: &[usize],
    others: &[usize],
    fits: impl Fn(&Machine, &Machine) -> bool,
) -> Vec<(usize, usize)> {
    let all = bases.iter().flat_map(|&base| others.iter().map(move |&other| (base, other)));
    let mut candidates: Vec<_> =
        all.filter(|&(base, other)| fits(&machines[base], &machines[other])).collect();
    candidates.sort_by_cached_key(|&(base, other)| {
        let (base, other) = (&machines[base], &machines[other]);
        let other_folder = base.source.file_name() != other.source.file_name();
        (differences(base, other).len(), base.device.index != other.device.index, other_folder)
    });
    let mut pairs = Vec::<(usize, usize)>::new();
    for (base, other) in candidates {
        if !pairs.iter().any(|pair| pair.0 == base || pair.1 == other) {
            pairs.push((base, other));
        }
    }
    pairs.sort_unstable();
    pairs
}

impl Matchups {
    /// `base` serves all the others, unless the first of several arguments has several machines.
    pub fn of(machines: &[Machine], base: usize) -> Self {
        let from = |argument| {
            (0..machines.len()).filter(|&index| machines[index].argument == argument).collect::<Vec<_>>()
        };
        let (bases, arguments) = (from(0), machines.last().map_or(0, |last| last.argument + 1));
        if bases.len() == 1 || arguments == 1 {
            let others = (0..machines.len()).filter(|&other| other != base);
            return Self { pairs: others.map(|other| (base, other)).collect(), ..Self::default() };
        }
        let mut matchups = Self::default();
        for others in (1..arguments).map(from) {
            let mut pairs = partners(machines, &bases, &others, |base, other| {
                base.host.label == other.host.label
                    && (hardware(base) == hardware(other) || other.cells.is_empty())
            });
            if pairs.is_empty() {
                // No label is on both sides, so the labels name the sides and not the machines.
                pairs = partners(machines, &bases, &others, |base, other| hardware(base) == hardware(other));
            }
            if pairs.is_empty() {
                pairs = others.iter().map(|&other| (0, other)).collect();
            }
            matchups.missing.extend(bases.iter().filter(|&&base| !pairs.iter().any(|pair| pair.0 == base)));
            matchups.added.extend(others.iter().filter(|&&other| !pairs.iter().any(|pair| pair.1 == other)));
            matchups.pairs.extend(pairs);
        }
        matchups.missing.sort_unstable();
        matchups.missing.dedup();
        matchups
    }
}

//! Nodes of one model, and those among them that are bad.

use crate::judge::expectations::Expectations;
use crate::judge::hosts::{self, ShortHost};
use crate::judge::standings::{self, FEWEST_NODES, Standings};
use crate::model::machine::Machine;
use crate::model::setup::{self, Difference};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

/// Machines are named by their positions.
pub struct Fleet {
    pub nodes: Vec<usize>,
    /// The sound node that is most like the others.
    pub typical: usize,
    pub figures: Vec<Standings>,
    /// Wrong results come first, then failures, then the slowest.
    pub bad: Vec<BadNode>,
    pub short_hosts: Vec<ShortHost>,
    /// The rows that failed and that no node passed, which set no node apart.
    pub passed_by_none: Vec<String>,
}

pub struct BadNode {
    pub node: usize,
    /// The benchmark that shows it best.
    pub benchmark: String,
    /// Of its memory.
    pub errors: Option<String>,
    pub wrong: Vec<String>,
    pub failed: Vec<String>,
    pub missing: Vec<String>,
    /// Positions in the fleet's figures, the slowest first.
    pub slow: Vec<usize>,
    /// The speed of its slowest figure, if it has any.
    pub speed: Option<f64>,
    pub differences: Vec<Difference>,
}

/// `None` if the node is sound.
fn examine(
    node: usize,
    machine: &Machine,
    figures: &[Standings],
    expected: &Expectations,
) -> Option<BadNode> {
    let speed = |figure: usize| Some(figures[figure].readings.get(&node)?.speed);
    let mut own: Vec<_> = (0..figures.len()).filter_map(|figure| Some((speed(figure)?, figure))).collect();
    own.sort_by(|a, b| a.0.total_cmp(&b.0));
    let slow: Vec<_> = own.iter().map(|own| own.1).filter(|&figure| figures[figure].is_slow(node)).collect();
    let faults = [expected.wrong(machine), expected.failed(machine), expected.missing(machine)];
    let slowest = slow.first().map(|&figure| figures[figure].benchmark.as_str());
    let (errors, first_fault) =
        (machine.new_errors(None), faults.iter().flatten().next().map(|fault| fault.benchmark));
    let benchmark = slowest.or(first_fault).or(errors.as_ref().map(|_| ""))?.to_owned();
    let [wrong, failed, missing] = faults.map(|faults| faults.into_iter().map(|fault| fault.text).collect());
    let speed = slow.first().and_then(|&figure| speed(figure)).or(own.first().map(|own| own.0));
    Some(BadNode { node, benchmark, errors, wrong, failed, missing, slow, speed, differences: Vec::new() })
}

/// Of the sound nodes with the commonest setup, the nearest to the standard.
fn typical(machines: &[Machine], nodes: &[usize], figures: &[Standings], bad: &[BadNode]) -> usize {
    let is_bad: BTreeSet<_> = bad.iter().map(|bad| bad.node).collect();
    let setups: Vec<_> = nodes.iter().map(|&node| setup::snapshot(&machines[node])).collect();
    let mut sharers = BTreeMap::<_, usize>::new();
    for (node, setup) in nodes.iter().zip(&setups) {
        *sharers.entry(setup).or_default() += usize::from(!is_bad.contains(node));
    }
    let rank = |&(&node, setup): &(&usize, _)| {
        let readings = figures.iter().filter_map(|figure| figure.readings.get(&node));
        let distance: f64 = readings.map(|reading| reading.speed.ln().abs()).sum();
        let machine = &machines[node];
        (
            machine.cells.is_empty(),
            is_bad.contains(&node),
            Reverse(sharers[setup]),
            distance.to_bits(),
            &machine.name,
        )
    };
    nodes.iter().zip(&setups).min_by_key(rank).map_or(nodes[0], |(&node, _)| node)
}

impl BadNode {
    pub fn only_lacks_rows(&self, machine: &Machine) -> bool {
        let is_otherwise_sound =
            self.errors.is_none() && self.wrong.is_empty() && self.failed.is_empty() && self.slow.is_empty();
        is_otherwise_sound && !machine.cells.is_empty()
    }
}

impl Fleet {
    /// A sentence for each host that lacks some of its devices.
    pub fn shortages(&self, machines: &[Machine]) -> impl Iterator<Item = String> {
        let model = setup::hardware(&machines[self.typical]);
        self.short_hosts.iter().map(move |ShortHost { name, devices, usual }| {
            format!("{name} has {devices} of {model}, where the other hosts have {usual}")
        })
    }

    /// The figure in which a node most outruns its twins, with its speed. It may be the only one that is set up well.
    pub fn lead_of(&self, node: usize) -> Option<(f64, &Standings)> {
        let speeds =
            self.figures.iter().filter_map(|figure| Some((figure.readings.get(&node)?.speed, figure)));
        speeds.filter(|(speed, figure)| speed * figure.least_speed > 1.0).max_by(|a, b| a.0.total_cmp(&b.0))
    }

    /// `beside` are all the machines with results on its side.
    fn new(machines: &[Machine], nodes: Vec<usize>, beside: &[&Machine], least_effect: f64) -> Self {
        let figures = standings::of(machines, &nodes, least_effect);
        let expected = Expectations::of(nodes.iter().map(|&node| &machines[node]).collect());
        let mut bad: Vec<_> =
            nodes.iter().filter_map(|&node| examine(node, &machines[node], &figures, &expected)).collect();
        bad.sort_by_key(|bad| {
            let speed = bad.speed.unwrap_or_default().to_bits();
            (
                bad.wrong.is_empty() && bad.errors.is_none(),
                bad.failed.is_empty(),
                speed,
                &machines[bad.node].name,
            )
        });
        let typical = typical(machines, &nodes, &figures, &bad);
        for bad in &mut bad {
            bad.differences = setup::differences(&machines[typical], &machines[bad.node]);
        }
        let short_hosts = hosts::short_of(setup::hardware(&machines[typical]), beside);
        Self {
            short_hosts,
            passed_by_none: expected.passed_by_none(&machines[typical]),
            nodes,
            typical,
            figures,
            bad,
        }
    }
}

/// The largest comes first.
pub fn find(machines: &[Machine], least_effect: f64) -> Vec<Fleet> {
    // A rack before a change and after it is two fleets.
    let mut arguments = BTreeMap::<&str, BTreeSet<usize>>::new();
    for machine in machines {
        arguments.entry(&machine.host.label).or_default().insert(machine.argument);
    }
    let are_sides = arguments.len() > 1 && arguments.values().all(|positions| positions.len() > 1)
        || arguments.values().filter(|positions| positions.len() > 1).count() >= FEWEST_NODES;
    let side = |machine: &Machine| if are_sides { machine.argument } else { 0 };
    let (dead, live): (Vec<_>, Vec<_>) =
        (0..machines.len()).partition(|&node| machines[node].cells.is_empty());
    let mut models = BTreeMap::<_, Vec<usize>>::new();
    for node in live.into_iter().filter(|&node| !machines[node].is_part_of_thread_sweep()) {
        let machine = &machines[node];
        models
            .entry((side(machine), setup::hardware(machine), &machine.device.platform))
            .or_default()
            .push(node);
    }
    let mut models: Vec<_> = models.into_values().collect();
    models.sort_by_key(|nodes| Reverse(nodes.len()));
    // A node with no results does not say what it is, so it goes with the most.
    for node in dead {
        let largest = models.iter_mut().find(|nodes| side(&machines[nodes[0]]) == side(&machines[node]));
        largest.into_iter().for_each(|nodes| nodes.push(node));
    }
    // Several setups of one device are no fleet. Hosts that share a label still have folders of their own names.
    let identity = |&node: &usize| {
        let machine = &machines[node];
        (&machine.host.label, machine.source.file_name(), machine.device.index)
    };
    let fleets = models
        .into_iter()
        .filter(|nodes| nodes.iter().map(identity).collect::<BTreeSet<_>>().len() >= FEWEST_NODES);
    let fleet = |nodes: Vec<usize>| {
        let beside = machines
            .iter()
            .filter(|machine| !machine.cells.is_empty() && side(machine) == side(&machines[nodes[0]]));
        let beside: Vec<_> = beside.collect();
        Fleet::new(machines, nodes, &beside, least_effect)
    };
    fleets.map(fleet).collect()
}

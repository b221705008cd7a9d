//! Devices of one model, and those among them that are bad.

use crate::judge::expectations::Expectations;
use crate::judge::hosts::{self, ShortHost};
use crate::judge::rack::{DeviceSet, Rack};
use crate::judge::standings::{self, FEWEST_DEVICES, Standings};
use crate::model::machine::Machine;
use crate::model::setup::{self, Difference};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

/// Machines are named by their positions.
pub struct Fleet {
    pub devices: Vec<usize>,
    /// The sound device that is most like the others.
    pub typical: usize,
    pub figures: Vec<Standings>,
    /// Wrong results come first, then failures, then the slowest.
    pub bad: Vec<BadDevice>,
    pub rack: Rack,
    pub short_hosts: Vec<ShortHost>,
    /// The rows that failed and that no device passed, which set no device apart.
    pub passed_by_none: Vec<String>,
}

/// Where to look for the cause of a device's faults.
#[derive(Clone, Copy, PartialEq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Blame {
    Device,
    Node,
    Slot,
}

pub struct BadDevice {
    pub device: usize,
    pub blame: Blame,
    /// The benchmark that shows it best.
    pub benchmark: String,
    /// Of its memory.
    pub errors: Option<String>,
    pub wrong: Vec<String>,
    pub failed: Vec<String>,
    pub missing: Vec<String>,
    /// Positions in the fleet's figures, the slowest first.
    pub slow: Vec<usize>,
    /// Those of them that neither its node nor its slot explains.
    pub slow_by_itself: Vec<usize>,
    /// The speed of its slowest figure, if it has any.
    pub speed: Option<f64>,
    pub differences: Vec<Difference>,
}

/// `None` if the device is sound.
fn examine(
    device: usize,
    machine: &Machine,
    figures: &[Standings],
    expected: &Expectations,
) -> Option<BadDevice> {
    let speed = |figure: usize| Some(figures[figure].readings.get(&device)?.speed);
    let mut own: Vec<_> = (0..figures.len()).filter_map(|figure| Some((speed(figure)?, figure))).collect();
    own.sort_by(|a, b| a.0.total_cmp(&b.0));
    let slow: Vec<_> =
        own.iter().map(|own| own.1).filter(|&figure| figures[figure].is_slow(device)).collect();
    let faults = [expected.wrong(machine), expected.failed(machine), expected.missing(machine)];
    let slowest = slow.first().map(|&figure| figures[figure].benchmark.as_str());
    let (errors, first_fault) =
        (machine.new_errors(None), faults.iter().flatten().next().map(|fault| fault.benchmark));
    let benchmark = slowest.or(first_fault).or(errors.as_ref().map(|_| ""))?.to_owned();
    let [wrong, failed, missing] = faults.map(|faults| faults.into_iter().map(|fault| fault.text).collect());
    let speed = slow.first().and_then(|&figure| speed(figure)).or(own.first().map(|own| own.0));
    Some(BadDevice {
        device,
        blame: Blame::Device,
        benchmark,
        errors,
        wrong,
        failed,
        missing,
        slow_by_itself: slow.clone(),
        slow,
        speed,
        differences: Vec::new(),
    })
}

/// Of the sound devices with the commonest setup, the nearest to the standard.
fn typical(machines: &[Machine], devices: &[usize], figures: &[Standings], bad: &[BadDevice]) -> usize {
    let is_bad: BTreeSet<_> = bad.iter().map(|bad| bad.device).collect();
    let setups: Vec<_> = devices.iter().map(|&device| setup::snapshot(&machines[device])).collect();
    let mut sharers = BTreeMap::<_, usize>::new();
    for (device, setup) in devices.iter().zip(&setups) {
        *sharers.entry(setup).or_default() += usize::from(!is_bad.contains(device));
    }
    let rank = |&(&device, setup): &(&usize, _)| {
        let readings = figures.iter().filter_map(|figure| figure.readings.get(&device));
        let distance: f64 = readings.map(|reading| reading.speed.ln().abs()).sum();
        let machine = &machines[device];
        (
            machine.cells.is_empty(),
            is_bad.contains(&device),
            Reverse(sharers[setup]),
            distance.to_bits(),
            &machine.name,
        )
    };
    devices.iter().zip(&setups).min_by_key(rank).map_or(devices[0], |(&device, _)| device)
}

impl BadDevice {
    pub fn has_faulty_rows_or_memory(&self) -> bool {
        self.errors.is_some()
            || [&self.wrong, &self.failed, &self.missing].iter().any(|rows| !rows.is_empty())
    }
}

/// A wrong result or a memory error is always the device's own.
fn lay_blame(bad: &mut [BadDevice], rack: &Rack) {
    let losses: BTreeMap<_, _> =
        bad.iter().map(|bad| (bad.device, (bad.failed.clone(), bad.missing.clone()))).collect();
    for bad in bad.iter_mut().filter(|_| !rack.is_flat()) {
        let device = bad.device;
        let is_explained =
            |sets: &[DeviceSet], figure: usize| sets.iter().any(|set| set.explains(figure, device));
        bad.slow_by_itself
            .retain(|&figure| !is_explained(&rack.nodes, figure) && !is_explained(&rack.slots, figure));
        let has_losses = !bad.failed.is_empty() || !bad.missing.is_empty();
        let are_shared = rack
            .node_of(device)
            .is_some_and(|node| node.devices.iter().all(|other| losses.get(other) == losses.get(&device)));
        bad.blame = match () {
            () if bad.errors.is_some() || !bad.wrong.is_empty() || !bad.slow_by_itself.is_empty() => {
                Blame::Device
            }
            () if has_losses && !are_shared => Blame::Device,
            () if has_losses || bad.slow.iter().any(|&figure| is_explained(&rack.nodes, figure)) => {
                Blame::Node
            }
            () => Blame::Slot,
        };
    }
}

impl Fleet {
    /// What is to be said of each host that lacks some of its devices.
    pub fn shortages(&self, machines: &[Machine]) -> impl Iterator<Item = String> {
        let model = setup::hardware(&machines[self.typical]);
        self.short_hosts.iter().map(move |ShortHost { devices, usual, .. }| {
            format!("has {devices} of {model}, where the other hosts have {usual}")
        })
    }

    /// The devices that are to blame, and one for each node that has lost the same rows on all of its own.
    pub fn told_apart(&self) -> impl Iterator<Item = &BadDevice> {
        let mut nodes = BTreeSet::new();
        self.bad.iter().filter(move |bad| match bad.blame {
            Blame::Device => true,
            Blame::Node => {
                bad.has_faulty_rows_or_memory()
                    && nodes.insert(self.rack.node_of(bad.device).map(|node| &node.name))
            }
            Blame::Slot => false,
        })
    }

    /// The figure in which a device most outruns its twins, with its speed. It may be the only one that is set up well.
    pub fn lead_of(&self, device: usize) -> Option<(f64, &Standings)> {
        let speeds =
            self.figures.iter().filter_map(|figure| Some((figure.readings.get(&device)?.speed, figure)));
        speeds.filter(|(speed, figure)| speed * figure.least_speed > 1.0).max_by(|a, b| a.0.total_cmp(&b.0))
    }

    /// `beside` are all the machines with results on its side.
    fn new(machines: &[Machine], devices: Vec<usize>, beside: &[&Machine], least_effect: f64) -> Self {
        let figures = standings::of(machines, &devices, least_effect);
        let expected = Expectations::of(devices.iter().map(|&device| &machines[device]).collect());
        let mut bad: Vec<_> = devices
            .iter()
            .filter_map(|&device| examine(device, &machines[device], &figures, &expected))
            .collect();
        bad.sort_by_key(|bad| {
            let speed = bad.speed.unwrap_or_default().to_bits();
            (
                bad.wrong.is_empty() && bad.errors.is_none(),
                bad.failed.is_empty(),
                speed,
                &machines[bad.device].name,
            )
        });
        let typical = typical(machines, &devices, &figures, &bad);
        for bad in &mut bad {
            bad.differences = setup::differences(&machines[typical], &machines[bad.device]);
        }
        let rack = Rack::of(machines, &devices, &figures);
        lay_blame(&mut bad, &rack);
        let short_hosts = hosts::short_of(setup::hardware(&machines[typical]), beside);
        Self {
            rack,
            short_hosts,
            passed_by_none: expected.passed_by_none(&machines[typical]),
            devices,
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
        || arguments.values().filter(|positions| positions.len() > 1).count() >= FEWEST_DEVICES;
    let side = |machine: &Machine| if are_sides { machine.argument } else { 0 };
    let (dead, live): (Vec<_>, Vec<_>) =
        (0..machines.len()).partition(|&device| machines[device].cells.is_empty());
    let mut models = BTreeMap::<_, Vec<usize>>::new();
    for device in live.into_iter().filter(|&device| !machines[device].is_part_of_thread_sweep()) {
        let machine = &machines[device];
        models
            .entry((side(machine), setup::hardware(machine), &machine.device.platform))
            .or_default()
            .push(device);
    }
    let mut models: Vec<_> = models.into_values().collect();
    models.sort_by_key(|devices| Reverse(devices.len()));
    // A host with no results does not say what it has, so it goes with the most.
    for device in dead {
        let largest =
            models.iter_mut().find(|devices| side(&machines[devices[0]]) == side(&machines[device]));
        largest.into_iter().for_each(|devices| devices.push(device));
    }
    // Several setups of one device are no fleet. Hosts that share a label still have folders of their own names.
    let identity = |&device: &usize| {
        let machine = &machines[device];
        (&machine.host.label, machine.source.file_name(), machine.device.index)
    };
    let fleets = models
        .into_iter()
        .filter(|devices| devices.iter().map(identity).collect::<BTreeSet<_>>().len() >= FEWEST_DEVICES);
    let fleet = |devices: Vec<usize>| {
        let beside = machines
            .iter()
            .filter(|machine| !machine.cells.is_empty() && side(machine) == side(&machines[devices[0]]));
        let beside: Vec<_> = beside.collect();
        Fleet::new(machines, devices, &beside, least_effect)
    };
    fleets.map(fleet).collect()
}

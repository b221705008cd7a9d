//! A fleet's devices by node and by slot, and the slowness that a whole node or a whole slot shares.

use crate::judge::hosts;
use crate::judge::standings::{FEWEST_DEVICES, Standings};
use crate::model::machine::Machine;
use std::collections::{BTreeMap, BTreeSet};

/// A node or a slot. Devices are named by their positions among the machines.
pub struct DeviceSet {
    pub name: String,
    pub devices: Vec<usize>,
    /// The slowest first.
    pub slow: Vec<SharedSlowness>,
}

pub struct SharedSlowness {
    /// A position among the fleet's figures.
    pub figure: usize,
    pub median_device: usize,
    /// The slow devices that are no slower than the rest of the set.
    pub explains: BTreeSet<usize>,
}

pub struct Rack {
    pub nodes: Vec<DeviceSet>,
    /// Empty where each node has one device.
    pub slots: Vec<DeviceSet>,
}

impl DeviceSet {
    fn new((name, devices): (String, Vec<usize>)) -> Self {
        Self { name, devices, slow: Vec::new() }
    }

    /// A set is slow if three quarters of it are at least half way to being so. `speed` is over the standard.
    fn slowness(
        &self,
        (figure, standings): (usize, &Standings),
        fewest: usize,
        speed: impl Fn(usize) -> Option<f64>,
    ) -> Option<SharedSlowness> {
        let mut speeds: Vec<_> =
            self.devices.iter().filter_map(|&device| Some((speed(device)?, device))).collect();
        speeds.sort_by(|a, b| a.0.total_cmp(&b.0));
        let last = speeds.len().checked_sub(1).filter(|last| last + 1 >= fewest)?;
        let ((median, median_device), upper_quartile) =
            (speeds[last.div_ceil(2)], speeds[(3 * last).div_ceil(4)].0);
        let is_explained = |&&(speed, device): &&(f64, usize)| {
            standings.is_slow(device) && speed / median >= standings.least_speed
        };
        let explains: BTreeSet<_> = speeds.iter().filter(is_explained).map(|&(_, device)| device).collect();
        (upper_quartile < standings.least_speed.sqrt() && !explains.is_empty()).then_some(SharedSlowness {
            figure,
            median_device,
            explains,
        })
    }

    fn examine(&mut self, figures: &[Standings], fewest: usize, speed: impl Fn(usize, usize) -> Option<f64>) {
        let of_figure = |own: (usize, &Standings)| self.slowness(own, fewest, |device| speed(own.0, device));
        let mut slow: Vec<_> = figures.iter().enumerate().filter_map(of_figure).collect();
        let median = |own: &SharedSlowness| figures[own.figure].readings[&own.median_device].speed;
        slow.sort_by(|a, b| median(a).total_cmp(&median(b)));
        self.slow = slow;
    }

    pub fn explains(&self, figure: usize, device: usize) -> bool {
        self.slow.iter().any(|slow| slow.figure == figure && slow.explains.contains(&device))
    }
}

/// The index that most of a slot's devices have.
pub fn usual_index(machines: &[Machine], devices: &[usize]) -> u32 {
    let mut indices: Vec<_> = devices.iter().map(|&device| machines[device].device.index).collect();
    indices.sort_unstable();
    indices[indices.len() / 2]
}

/// When a card drops out, the others' indices move and their addresses do not. But a virtual machine's addresses are its own.
fn slots(machines: &[Machine], devices: &[usize]) -> Vec<DeviceSet> {
    let (mut by_index, mut by_address) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
    for &device in devices.iter().filter(|&&device| !machines[device].cells.is_empty()) {
        by_index.entry(machines[device].device.index).or_default().push(device);
        by_address.entry(machines[device].device.pci_address.as_deref()).or_default().push(device);
    }
    if by_address.contains_key(&None) || by_address.len() > by_index.len() {
        return by_index
            .into_iter()
            .map(|(index, own)| DeviceSet::new((format!("device {index}"), own)))
            .collect();
    }
    let named = |(address, own): (Option<&str>, Vec<usize>)| {
        DeviceSet::new((
            format!("device {} at {}", usual_index(machines, &own), address.unwrap_or_default()),
            own,
        ))
    };
    by_address.into_iter().map(named).collect()
}

impl Rack {
    pub fn of(machines: &[Machine], devices: &[usize], figures: &[Standings]) -> Self {
        let mut nodes: Vec<_> = hosts::nodes(machines, devices).into_iter().map(DeviceSet::new).collect();
        let has_several = |node: &DeviceSet| {
            node.devices
                .iter()
                .any(|&own| machines[own].device.index != machines[node.devices[0]].device.index)
        };
        if !nodes.iter().any(has_several) {
            return Self { nodes, slots: Vec::new() };
        }
        let (mut slots, speed) = (slots(machines, devices), |figure: usize, device| {
            Some(figures[figure].readings.get(&device)?.speed)
        });
        slots.iter_mut().for_each(|slot| slot.examine(figures, FEWEST_DEVICES, speed));
        // A node is not to blame for what its slots are like everywhere.
        let within_slot = |figure, device| {
            let slot = slots.iter().find(|slot| slot.devices.contains(&device));
            let slowness = slot.and_then(|slot| slot.slow.iter().find(|slow| slow.figure == figure));
            Some(
                speed(figure, device)?
                    / slowness.and_then(|slow| speed(figure, slow.median_device)).unwrap_or(1.0),
            )
        };
        nodes.iter_mut().for_each(|node| node.examine(figures, 2, within_slot));
        Self { nodes, slots }
    }

    pub fn node_of(&self, device: usize) -> Option<&DeviceSet> {
        self.nodes.iter().find(|node| node.devices.contains(&device))
    }

    /// The slots in which the node of this name has no device.
    pub fn empty_slots(&self, name: &str) -> impl Iterator<Item = &DeviceSet> {
        let node = self.nodes.iter().find(|node| node.name == name);
        self.slots.iter().filter(move |slot| {
            node.is_some_and(|node| !node.devices.iter().any(|own| slot.devices.contains(own)))
        })
    }

    /// Whether each node has one device.
    pub fn is_flat(&self) -> bool {
        self.slots.is_empty()
    }

    /// As a person who stands before the rack would look for it.
    pub fn device_name(&self, machines: &[Machine], device: usize) -> String {
        let machine = &machines[device];
        match self.node_of(device) {
            Some(node) if !self.is_flat() && !machine.cells.is_empty() => {
                format!("{} device {}", node.name, machine.device.index)
            }
            Some(node) if node.devices.len() == 1 => node.name.clone(),
            _ => machine.name.clone(),
        }
    }
}

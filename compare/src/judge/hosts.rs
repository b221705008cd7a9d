//! Hosts that have fewer of a fleet's devices than the others do.

use crate::model::machine::Machine;
use crate::model::setup;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

pub struct ShortHost {
    pub name: String,
    pub devices: usize,
    pub usual: usize,
}

/// The indices of a host's devices, by their model.
type Inventory<'a> = BTreeMap<&'a str, BTreeSet<u32>>;

/// Hosts that share a label have a folder each. But so have the devices of one host, if each was swept alone.
fn inventories<'a>(machines: &[&'a Machine]) -> BTreeMap<(&'a str, Option<&'a Path>), Inventory<'a>> {
    let shares_a_folder = |(at, machine): (usize, &&Machine)| {
        let is_beside =
            |other: &&Machine| (&other.source, &other.host.label) == (&machine.source, &machine.host.label);
        machines[..at].iter().any(|other| is_beside(other) && other.device.index != machine.device.index)
    };
    let (goes_by_folder, mut hosts) =
        (machines.iter().enumerate().any(shares_a_folder), BTreeMap::<_, Inventory>::new());
    for machine in machines {
        let host = (machine.host.label.as_str(), goes_by_folder.then_some(machine.source.as_path()));
        hosts
            .entry(host)
            .or_default()
            .entry(setup::hardware(machine))
            .or_default()
            .insert(machine.device.index);
    }
    hosts
}

/// `machines` are all that have results, on one side of a comparison.
pub fn short_of(model: &str, machines: &[&Machine]) -> Vec<ShortHost> {
    let hosts = inventories(machines);
    let count = |inventory: &Inventory| inventory.get(model).map_or(0, BTreeSet::len);
    let holders: Vec<_> = hosts.values().filter(|inventory| count(inventory) > 0).collect();
    let with_at_least = |least: usize| holders.iter().filter(|inventory| count(inventory) >= least).count();
    // One host with a card to spare sets no standard for many.
    let counts = holders.iter().map(|inventory| count(inventory));
    let usual =
        counts.filter(|&own| with_at_least(own) >= holders.len().div_ceil(2).min(2)).max().unwrap_or(0);
    // A host that has lost them all still has the rest of what the others have, such as their CPU.
    let is_like_holders = |inventory: &Inventory| {
        count(inventory) > 0
            || holders.iter().any(|holder| inventory.keys().all(|own| holder.contains_key(own)))
    };
    let peers: Vec<_> = hosts.iter().filter(|(_, inventory)| is_like_holders(inventory)).collect();
    let least = usize::from(2 * holders.len() < peers.len());
    let short = peers.iter().filter(|(_, inventory)| (least..usual).contains(&count(inventory)));
    let describe = |&(&(label, folder), inventory): &(&(&str, Option<&Path>), &Inventory)| {
        let is_shared = hosts.keys().filter(|host| host.0 == label).count() > 1;
        let name = folder
            .and_then(Path::file_name)
            .filter(|_| is_shared)
            .map_or(label.into(), |name| name.display().to_string());
        ShortHost { name, devices: count(inventory), usual }
    };
    short.map(describe).collect()
}

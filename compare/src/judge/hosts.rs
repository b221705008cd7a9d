//! Which devices share a host, and the hosts that have fewer of a fleet's devices than the others do.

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

/// A label, and the sweep's folder if the label alone is not enough.
type Host<'a> = (&'a str, Option<&'a Path>);

/// Hosts that share a label have a folder each. But so have the devices of one host, if each was swept alone.
fn hosts<'a>(machines: &[&'a Machine]) -> Vec<Host<'a>> {
    let (mut by_folder, mut by_index) =
        (BTreeMap::<_, BTreeSet<_>>::new(), BTreeMap::<_, BTreeSet<_>>::new());
    for Machine { host, source, device, .. } in machines.iter().filter(|machine| !machine.cells.is_empty()) {
        by_folder.entry((&host.label, source)).or_default().insert(device.index);
        by_index.entry((&host.label, device.index)).or_default().insert(source);
    }
    let goes_by_folder = by_folder.values().any(|indices| indices.len() > 1)
        || by_index.values().any(|folders| folders.len() > 1);
    machines
        .iter()
        .map(|machine| (machine.host.label.as_str(), goes_by_folder.then_some(machine.source.as_path())))
        .collect()
}

fn name<'a>((label, folder): Host, all: impl Iterator<Item = &'a Host<'a>>) -> String {
    let is_shared = all.filter(|host| host.0 == label).count() > 1;
    folder
        .and_then(Path::file_name)
        .filter(|_| is_shared)
        .map_or(label.into(), |name| name.display().to_string())
}

/// Each host's name, with those of the devices that it has.
pub fn nodes(machines: &[Machine], devices: &[usize]) -> Vec<(String, Vec<usize>)> {
    let (own, mut nodes): (Vec<_>, _) =
        (devices.iter().map(|&device| &machines[device]).collect(), BTreeMap::<_, Vec<_>>::new());
    hosts(&own)
        .into_iter()
        .zip(devices)
        .for_each(|(host, &device)| nodes.entry(host).or_default().push(device));
    nodes.iter().map(|(&host, devices)| (name(host, nodes.keys()), devices.clone())).collect()
}

fn inventories<'a>(machines: &[&'a Machine]) -> BTreeMap<Host<'a>, Inventory<'a>> {
    let mut inventories = BTreeMap::<_, Inventory>::new();
    for (host, machine) in hosts(machines).into_iter().zip(machines) {
        inventories
            .entry(host)
            .or_default()
            .entry(setup::hardware(machine))
            .or_default()
            .insert(machine.device.index);
    }
    inventories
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
    short
        .map(|&(&host, inventory)| ShortHost {
            name: name(host, hosts.keys()),
            devices: count(inventory),
            usual,
        })
        .collect()
}

//! `--fail-outliers`: is every device there, and sound?

use crate::judge::analysis::Analysis;
use crate::judge::decision::{ALLOW_MISSING, Decision, Reason, Verdict};
use crate::judge::fleet::{BadDevice, Blame, Fleet};
use crate::judge::rack::DeviceSet;
use crate::model::machine::Machine;
use common::base::text::count;
use common::results::outcome::Status;

/// What fails a machine even where there is no other of its model.
fn own_fault(machine: &Machine) -> Option<Reason> {
    let is_wrong = machine.cells.values().any(|cell| cell.status() == Status::Fail);
    let fault = is_wrong.then(|| "has wrong results".into()).or(machine.new_errors(None))?;
    Some(Reason::of_machine(&machine.name, format!("it {fault}")))
}

/// A slow device or set is told by its slowest figure.
fn slowness(fleet: &Fleet, name: &str, (figure, device): (usize, usize)) -> Reason {
    Reason::of_machine(name, fleet.figures[figure].shortfall(device))
}

fn of_device(fleet: &Fleet, machines: &[Machine], bad: &BadDevice, allows_missing: bool) -> Vec<Reason> {
    let name = &match fleet.rack.node_of(bad.device).filter(|_| bad.blame == Blame::Node) {
        Some(node) => node.name.clone(),
        None => fleet.rack.device_name(machines, bad.device),
    };
    let is_dead = machines[bad.device].cells.is_empty();
    let clauses = is_dead
        .then(|| "has no results".into())
        .into_iter()
        .chain(bad.errors.clone())
        .map(|fault| format!("it {fault}"));
    let faults = clauses.chain(bad.wrong.iter().chain(&bad.failed).filter(|_| !is_dead).cloned());
    let missing = bad.missing.iter().filter(|_| !allows_missing && !is_dead);
    let mut reasons: Vec<_> = faults.map(|text| Reason::of_machine(name, text)).collect();
    reasons
        .extend(missing.map(|row| Reason::of_row(name, row.clone(), "is missing").cured_by(ALLOW_MISSING)));
    reasons.extend(bad.slow_by_itself.first().map(|&figure| slowness(fleet, name, (figure, bad.device))));
    reasons
}

fn of_fleet(fleet: &Fleet, machines: &[Machine], allows_missing: bool) -> Vec<Reason> {
    let shortages = fleet.short_hosts.iter().zip(fleet.shortages(machines)).filter(|_| !allows_missing);
    let mut reasons: Vec<_> = shortages
        .map(|(host, text)| Reason::of_machine(&host.name, format!("it {text}")).cured_by(ALLOW_MISSING))
        .collect();
    reasons.extend(fleet.told_apart().flat_map(|bad| of_device(fleet, machines, bad, allows_missing)));
    let of_set = |set: &DeviceSet, name: String| {
        set.slow.first().map(|slow| slowness(fleet, &name, (slow.figure, slow.median_device)))
    };
    reasons.extend(fleet.rack.nodes.iter().filter_map(|node| of_set(node, format!("all of {}", node.name))));
    reasons.extend(
        fleet.rack.slots.iter().filter_map(|slot| of_set(slot, format!("the slot of {}", slot.name))),
    );
    reasons
}

pub fn decide(Analysis { machines, fleets, .. }: &Analysis, allows_missing: bool) -> Decision {
    let devices: usize = fleets.iter().map(|fleet| fleet.devices.len()).sum();
    let mut reasons: Vec<_> =
        fleets.iter().flat_map(|fleet| of_fleet(fleet, machines, allows_missing)).collect();
    let loners = (0..machines.len()).filter(|own| fleets.iter().all(|fleet| !fleet.devices.contains(own)));
    reasons.extend(loners.filter_map(|own| own_fault(&machines[own])));
    if !reasons.is_empty() {
        Decision::because(Verdict::BadDevices, reasons)
    } else if devices < machines.len() {
        let unjudged = count(machines.len() - devices, "device");
        Decision::undecided(format!("{unjudged} could not be judged, because that takes three of one model"))
    } else {
        Decision::passed(vec![format!("all {devices} devices are sound")])
    }
}

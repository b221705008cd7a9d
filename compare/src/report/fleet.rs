//! What is wrong in a fleet. Each fault is told once: of its device, its node or its slot.

use crate::judge::analysis::Analysis;
use crate::judge::fleet::{BadDevice, Blame, Fleet};
use crate::judge::health;
use crate::judge::rack::DeviceSet;
use crate::judge::standings::Standings;
use crate::model::machine::Machine;
use crate::model::setup;
use crate::report::block::{self, Block, Room};
use crate::report::words::listing;
use common::base::text::{count, is_or_are, listed};
use common::results::flag::Flag;

const MOST_NAMED: usize = 5;
/// How many rows of each kind a device's lines name.
const MOST_ROWS: usize = 2;

/// A sentence about a device, a node or a slot, and its evidence with the weightiest first.
struct Fault {
    name: String,
    sentence: String,
    evidence: Vec<String>,
    /// Whether it is of one card, which can be sent back.
    is_returned: bool,
}

fn model<'a>(analysis: &'a Analysis, fleet: &Fleet) -> &'a str {
    setup::hardware(&analysis.machines[fleet.typical])
}

/// How many devices, nodes and slots are to blame, and how many nodes are short of devices.
fn tally(fleet: &Fleet) -> [usize; 4] {
    let has_bad_devices = |node: &&DeviceSet| {
        fleet.bad.iter().any(|bad| bad.blame == Blame::Node && node.devices.contains(&bad.device))
    };
    [
        fleet.bad.iter().filter(|bad| bad.blame == Blame::Device).count(),
        fleet.rack.nodes.iter().filter(|node| !node.slow.is_empty() || has_bad_devices(node)).count(),
        fleet.rack.slots.iter().filter(|slot| !slot.slow.is_empty()).count(),
        fleet.short_hosts.len(),
    ]
}

pub fn answer(analysis: &Analysis, fleet: &Fleet) -> String {
    let (model, [devices, nodes, slots, short]) = (model(analysis, fleet), tally(fleet));
    let whole = match fleet.rack.is_flat() {
        true => format!("{} nodes of {model}", fleet.devices.len()),
        false => {
            format!("{} {model} in {}", live_devices(analysis, fleet), count(fleet.rack.nodes.len(), "node"))
        }
    };
    let names = listed(
        fleet.bad.iter().map(|bad| fleet.rack.device_name(&analysis.machines, bad.device)),
        MOST_NAMED,
    );
    let faults = [
        (devices, "device", "bad"),
        (nodes, "node", "bad as a whole"),
        (slots, "slot", "slow in every node"),
        (short, "node", "short of devices"),
    ];
    let faults = faults
        .iter()
        .filter(|fault| fault.0 > 0)
        .map(|&(number, noun, state)| format!("{} {} {state}", count(number, noun), is_or_are(number)));
    match [devices, nodes, slots, short] {
        [0, 0, 0, 0] => format!("All {whole} are sound."),
        [_, 0, 0, 0] if fleet.rack.is_flat() => {
            format!("{devices} of {whole} {} bad: {names}.", is_or_are(devices))
        }
        _ => format!("Of {whole}, {}.", listed(faults, 4)),
    }
}

fn live_devices(analysis: &Analysis, fleet: &Fleet) -> usize {
    fleet
        .devices
        .iter()
        .filter(|&&device| fleet.rack.is_flat() || !analysis.machines[device].cells.is_empty())
        .count()
}

/// The numbers of the answers.
pub fn totals(analysis: &Analysis) -> Vec<Block> {
    let row = |fleet: &Fleet| {
        let nodes = if fleet.rack.is_flat() { fleet.devices.len() } else { fleet.rack.nodes.len() };
        let sizes =
            [nodes, live_devices(analysis, fleet), fleet.figures.len()].into_iter().chain(tally(fleet));
        std::iter::once(model(analysis, fleet).to_owned())
            .chain(sizes.map(|number| number.to_string()))
            .collect()
    };
    let header =
        ["Model", "Nodes", "Devices", "Figures", "Bad devices", "Bad nodes", "Slow slots", "Short nodes"];
    block::table(&header, analysis.notable_fleets().map(row).collect(), usize::MAX)
}

/// Where a card is, and what it goes by when it is sent back.
fn identity(machine: &Machine) -> String {
    let device = &machine.device;
    let number = device
        .serial
        .as_ref()
        .map(|serial| format!("serial {serial}"))
        .or(device.uuid.as_ref().map(|uuid| format!("UUID {uuid}")));
    let facts: Vec<_> = device.pci_address.iter().cloned().chain(number).collect();
    if facts.is_empty() { String::new() } else { format!(" ({})", facts.join(", ")) }
}

/// What might explain a fault.
fn circumstances(machine: &Machine, bad: &BadDevice) -> Vec<String> {
    let capitalised = |text: String| text[..1].to_uppercase() + &text[1..];
    let mut notes: Vec<_> = health::causes(machine).into_iter().map(capitalised).collect();
    notes.extend(bad.differences.iter().map(|difference| format!("Its {}", difference.sentence())));
    if machine.cells.values().any(|cell| cell.flags.contains(Flag::Contended.name())) {
        notes.push("Other work shared its CPUs, so sweep it again when it is idle".into());
    }
    notes
}

/// The slowest figure, then the likely causes, and then the other figures. Each figure comes with its device.
fn slowness(fleet: &Fleet, slow: &[(usize, usize)], causes: Vec<String>) -> Vec<String> {
    let mut figures = slow.iter().map(|&(figure, device)| fleet.figures[figure].shortfall(device));

    figures.next().into_iter().chain(causes).chain(figures).collect()
}

fn of_device(analysis: &Analysis, fleet: &Fleet, bad: &BadDevice) -> Fault {
    let machine = &analysis.machines[bad.device];
    let missing = if machine.cells.is_empty() { &[][..] } else { &bad.missing };
    let (mut faults, mut evidence) = (Vec::new(), Vec::new());
    faults.extend(machine.cells.is_empty().then(|| "has no results".to_owned()));
    faults.extend(bad.errors.clone());
    for (rows, [verb, noun], kind) in [
        (&bad.wrong[..], ["gives", "wrong result"], "Wrong"),
        (&bad.failed, ["fails", "row"], "Failed"),
        (missing, ["lacks", "row"], "Missing"),
    ] {
        faults.extend((!rows.is_empty()).then(|| format!("{verb} {}", count(rows.len(), noun))));
        evidence.extend(rows.iter().take(MOST_ROWS).map(|row| format!("{kind}: {row}")));
    }
    faults.extend(
        (!bad.slow_by_itself.is_empty())
            .then(|| format!("is slow in {}", count(bad.slow_by_itself.len(), "figure"))),
    );
    let slow: Vec<_> = bad.slow_by_itself.iter().map(|&figure| (figure, bad.device)).collect();
    evidence.extend(slowness(fleet, &slow, circumstances(machine, bad)));
    let (name, ending) = match fleet.rack.node_of(bad.device).filter(|_| bad.blame == Blame::Node) {
        Some(node) => (node.name.clone(), " on all its devices".into()),
        None => (fleet.rack.device_name(&analysis.machines, bad.device), identity(machine)),
    };
    let ending = if machine.cells.is_empty() { "" } else { &ending };
    Fault {
        sentence: format!("{name} {}{ending}.", listed(&faults, faults.len())),
        name,
        evidence,
        is_returned: bad.blame == Blame::Device && !machine.cells.is_empty(),
    }
}

fn of_set(analysis: &Analysis, fleet: &Fleet, set: &DeviceSet, sentence: String) -> Option<Fault> {
    let slow: Vec<_> = set.slow.iter().map(|slow| (slow.figure, slow.median_device)).collect();
    let example = fleet
        .bad
        .iter()
        .find(|bad| set.slow.first().is_some_and(|slow| slow.explains.contains(&bad.device)))?;
    let causes = circumstances(&analysis.machines[example.device], example);
    Some(Fault {
        name: set.name.clone(),
        sentence,
        evidence: slowness(fleet, &slow, causes),
        is_returned: false,
    })
}

fn faults(analysis: &Analysis, fleet: &Fleet) -> Vec<Fault> {
    let of_slot = |slot: &DeviceSet| {
        let sentence = format!("The slot of {} is slow in every node; look at the nodes' design.", slot.name);
        of_set(analysis, fleet, slot, sentence)
    };
    let of_node = |node: &DeviceSet| {
        let sentence =
            format!("{} is slow on all its devices; look at its power, cooling and setup.", node.name);
        of_set(analysis, fleet, node, sentence)
    };
    let short = fleet.short_hosts.iter().zip(fleet.shortages(&analysis.machines));
    let short = short.map(|(host, text)| Fault {
        name: host.name.clone(),
        sentence: format!("{} {text}.", host.name),
        evidence: Vec::from_iter(listing(
            "It lacks",
            fleet.rack.empty_slots(&host.name).map(|slot| &slot.name),
            MOST_ROWS,
        )),
        is_returned: false,
    });
    let sets = fleet.rack.slots.iter().filter_map(of_slot).chain(fleet.rack.nodes.iter().filter_map(of_node));
    sets.chain(short).chain(fleet.told_apart().map(|bad| of_device(analysis, fleet, bad))).collect()
}

fn too_fast(analysis: &Analysis, fleet: &Fleet) -> Option<Block> {
    let lead = |device: &usize| {
        let (speed, figure) = fleet.lead_of(*device)?;
        Some(format!(
            "{} ({}, at {:.0}%)",
            fleet.rack.device_name(&analysis.machines, *device),
            figure.title,
            100.0 * speed
        ))
    };
    listing("Faster than usual:", fleet.devices.iter().filter_map(lead), MOST_ROWS).map(Block::Sentence)
}

pub fn findings(analysis: &Analysis, fleet: &Fleet, room: Room) -> Vec<Block> {
    let mut faults = faults(analysis, fleet);
    let rest = faults.split_off(faults.len().min(room.entries));
    let tile = |mut fault: Fault| {
        fault.evidence.truncate(room.notes);
        std::iter::once(Block::Sentence(fault.sentence))
            .chain((!fault.evidence.is_empty()).then_some(Block::Notes(fault.evidence)))
            .collect()
    };
    let (returned, others): (Vec<_>, Vec<_>) = faults.into_iter().partition(|fault| fault.is_returned);
    let [returned, others] = [returned, others]
        .map(|own| (!own.is_empty()).then(|| Block::Tiles(own.into_iter().map(tile).collect())));
    let returned = block::section(
        "To send back, unless a line names another cause:".into(),
        false,
        Vec::from_iter(returned),
    );
    let rest =
        listing("Also bad:", rest.iter().map(|fault| &fault.name), 2 * MOST_NAMED).map(Block::Sentence);
    let common = listing("No node passed", &fleet.passed_by_none, MOST_ROWS).map(Block::Caution);
    others.into_iter().chain(returned).chain(rest).chain(common).chain(too_fast(analysis, fleet)).collect()
}

/// Machines that belong to no fleet.
pub fn loners(analysis: &Analysis) -> Option<Block> {
    let alone = (0..analysis.machines.len())
        .filter(|own| analysis.fleets.iter().all(|fleet| !fleet.devices.contains(own)));
    let named = alone.map(|own| setup::named_with_hardware(&analysis.machines[own]));
    listing("Not judged, because that takes three devices of one model:", named, MOST_NAMED)
        .map(Block::Caution)
}

/// Every fault in full, and every figure.
pub fn details(analysis: &Analysis, fleet: &Fleet, with_faults: bool) -> Vec<Block> {
    let row = |figure: &Standings| {
        let (&device, slowest) = figure.readings.iter().min_by(|a, b| a.1.speed.total_cmp(&b.1.speed))?;
        let name = fleet.rack.device_name(&analysis.machines, device);
        Some(vec![figure.title.clone(), figure.standard.to_string(), slowest.amount.to_string(), name])
    };
    let (model, rows) = (model(analysis, fleet), fleet.figures.iter().filter_map(row).collect());
    let faults =
        if with_faults && !fleet.bad.is_empty() { findings(analysis, fleet, Room::ALL) } else { Vec::new() };
    let figures = block::table(&["Figure", "Usual", "Slowest", "Where"], rows, usize::MAX);
    let sections =
        [(format!("Every fault of {model}"), faults), (format!("The figures of {model}"), figures)];
    sections.into_iter().filter_map(|(title, blocks)| block::section(title, true, blocks)).collect()
}

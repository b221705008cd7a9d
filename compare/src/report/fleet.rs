//! The bad nodes of a fleet, each told once.

use crate::judge::analysis::Analysis;
use crate::judge::fleet::{BadNode, Fleet};
use crate::judge::standings::Standings;
use crate::model::setup;
use crate::report::block::{self, Block};
use crate::report::words::listing;
use common::base::text::{count, is_or_are, listed};
use common::results::flag::Flag;

/// How many nodes the first sentence names, and how many are told before the rest fold away.
const MOST_NAMED: usize = 5;
const MOST_TOLD: usize = 20;
/// How many rows, and how many figures, a node's lines name.
const MOST_ROWS: usize = 2;
const MOST_FIGURES: usize = 4;

pub fn answer(analysis: &Analysis, fleet: &Fleet) -> String {
    let (nodes, model) = (fleet.nodes.len(), setup::hardware(&analysis.machines[fleet.typical]));
    let names = listed(fleet.bad.iter().map(|bad| &analysis.machines[bad.node].name), MOST_NAMED);
    let short = listed(fleet.short_hosts.iter().map(|host| &host.name), MOST_NAMED);
    match fleet.bad.len() {
        0 if !short.is_empty() => {
            format!("Some of {model} are missing, from {short}. The {nodes} that are there are sound.")
        }
        0 => format!("All {nodes} nodes of {model} are sound, in {}.", count(fleet.figures.len(), "figure")),
        bad => format!("{bad} of {nodes} nodes of {model} {} bad: {names}.", is_or_are(bad)),
    }
}

fn shortfall(figure: &Standings, node: usize) -> String {
    let reading = &figure.readings[&node];
    format!(
        "{}: {}, {:.0}% of the usual {}",
        figure.title,
        reading.amount,
        100.0 * reading.speed,
        figure.standard
    )
}

fn bad_node(analysis: &Analysis, fleet: &Fleet, bad: &BadNode) -> [Block; 2] {
    let machine = &analysis.machines[bad.node];
    let missing = if machine.cells.is_empty() { &[][..] } else { &bad.missing };
    let (mut faults, mut notes) = (Vec::new(), Vec::new());
    faults.extend(machine.cells.is_empty().then(|| "has no results".to_owned()));
    faults.extend(bad.errors.clone());
    for (rows, [verb, noun], kind) in [
        (&bad.wrong[..], ["gives", "wrong result"], "Wrong"),
        (&bad.failed, ["fails", "row"], "Failed"),
        (missing, ["lacks", "row"], "Missing"),
    ] {
        if !rows.is_empty() {
            faults.push(format!("{verb} {}", count(rows.len(), noun)));
            notes.extend(rows.iter().take(MOST_ROWS).map(|row| format!("{kind}: {row}")));
        }
    }
    if !bad.slow.is_empty() {
        faults.push(format!("is slow in {} of {}", bad.slow.len(), count(fleet.figures.len(), "figure")));
        notes.extend(
            bad.slow.iter().take(MOST_FIGURES).map(|&figure| shortfall(&fleet.figures[figure], bad.node)),
        );
        let rest = bad.slow.iter().skip(MOST_FIGURES).map(|&figure| &fleet.figures[figure].title);
        let rest: Vec<_> = rest.map(String::as_str).collect();
        notes.extend((!rest.is_empty()).then(|| format!("Also slow: {}", rest.join("; "))));
    }
    notes.extend(bad.differences.iter().map(|difference| format!("Its {}", difference.sentence())));
    if machine.cells.values().any(|cell| cell.flags.contains(Flag::Contended.name())) {
        notes.push("Other work shared its CPUs, so sweep it again when it is idle".into());
    }
    [Block::Finding(format!("{} {}.", machine.name, listed(&faults, faults.len()))), Block::Notes(notes)]
}

fn too_fast(analysis: &Analysis, fleet: &Fleet) -> Option<Block> {
    let lead = |node: &usize| {
        let (speed, figure) = fleet.lead_of(*node)?;
        Some(format!("{} ({}, at {:.0}%)", analysis.machines[*node].name, figure.title, 100.0 * speed))
    };
    listing("Faster than the usual node:", fleet.nodes.iter().filter_map(lead), MOST_NAMED)
        .map(Block::Sentence)
}

pub fn bad_nodes(analysis: &Analysis, fleet: &Fleet, brief: bool) -> Vec<Block> {
    let told = |nodes: &[BadNode]| {
        let tiles = nodes.iter().map(|bad| bad_node(analysis, fleet, bad).into());
        (!nodes.is_empty()).then(|| Block::Tiles(tiles.collect()))
    };
    let (first, rest) = fleet.bad.split_at(fleet.bad.len().min(MOST_TOLD));
    let names = listed(rest.iter().map(|bad| &analysis.machines[bad.node].name), rest.len());
    let rest = match rest.len() {
        0 => None,
        _ if brief => Some(Block::Finding(format!("Also bad: {names}."))),
        more => block::section(format!("{more} more bad nodes"), true, told(rest).into_iter().collect()),
    };
    let common = listing("No node passed", &fleet.passed_by_none, MOST_NAMED).map(Block::Caution);
    let short = fleet.shortages(&analysis.machines).map(|shortage| Block::Finding(shortage + "."));
    short.chain(told(first)).chain(rest).chain(common).chain(too_fast(analysis, fleet)).collect()
}

/// Machines that belong to no fleet.
pub fn loners(analysis: &Analysis) -> Option<Block> {
    let alone = (0..analysis.machines.len())
        .filter(|node| analysis.fleets.iter().all(|fleet| !fleet.nodes.contains(node)));
    let named = alone
        .map(|node| &analysis.machines[node])
        .map(|machine| format!("{} ({})", machine.name, setup::hardware(machine)));
    listing("Not judged, because that takes three nodes of one model:", named, MOST_TOLD).map(Block::Caution)
}

pub fn figures(analysis: &Analysis, fleet: &Fleet, is_folded: bool) -> Option<Block> {
    let row = |figure: &Standings| {
        let by_speed =
            figure.readings.iter().map(|(&node, reading)| (reading, &analysis.machines[node].name));
        let (slowest, name) = by_speed.min_by(|a, b| a.0.speed.total_cmp(&b.0.speed).then(a.1.cmp(b.1)))?;
        Some(vec![
            figure.title.clone(),
            figure.standard.to_string(),
            format!("{:.0}%", 100.0 * slowest.speed),
            name.clone(),
        ])
    };
    let rows = fleet.figures.iter().filter_map(row).collect();
    let title = format!("The figures of {}", setup::hardware(&analysis.machines[fleet.typical]));
    block::section(title, is_folded, block::table(&["Figure", "Usual", "Slowest", "Node"], rows, usize::MAX))
}

//! What a machine's sensors and reported limits say is wrong with it.

use crate::judge::scorecard::{self, Score};
use crate::model::amount::Amount;
use crate::model::machine::Machine;
use common::base::text::{count, listed};
use common::results::role::Group;
use common::results::sensors::{POWER, Resource, Sensors};

/// Sound hardware reaches well over these shares of its memory's limit, and of its vector units'.
const LEAST_SHARES: [(Group, Resource, f64); 2] =
    [(Group::Stream, Resource::Memory, 0.7), (Group::Peak, Resource::VectorUnits, 0.75)];

fn link(machine: &Machine) -> Option<String> {
    let (now, best) = (machine.link()?, machine.limits.link?);
    let shortfalls = [
        (now.width < best.width).then(|| format!("\u{d7}{} of \u{d7}{}", now.width, best.width)),
        (now.generation < best.generation).then(|| format!("PCIe {} of {}", now.generation, best.generation)),
    ];
    let shortfalls = Some(listed(shortfalls.into_iter().flatten(), 2)).filter(|words| !words.is_empty())?;
    Some(format!("the link runs at {shortfalls}; check the slot, the riser and the card's seating"))
}

fn power_limit(machine: &Machine) -> Option<String> {
    let (set, usual) = (machine.limits.power_w?, machine.limits.default_power_w?);
    (set < 0.99 * usual).then(|| format!("the power limit is set to {set:.0} W, of a default {usual:.0} W"))
}

fn errors(machine: &Machine) -> Option<String> {
    let most =
        |of: fn(&Sensors) -> Option<u64>| machine.cells.values().filter_map(|cell| of(&cell.sensors)).max();
    let kinds = [
        (most(|sensors| Some(sensors.ecc?.uncorrected))?, "uncorrectable ECC error"),
        (most(|sensors| Some(sensors.ecc?.corrected))?, "corrected ECC error"),
    ];
    let seen: Vec<_> =
        kinds.iter().filter(|kind| kind.0 > 0).map(|&(number, noun)| count(number as usize, noun)).collect();
    (!seen.is_empty()).then(|| format!("its memory has had {} since the driver started", listed(seen, 2)))
}

/// A soak tells of its own throttling.
fn throttling(machine: &Machine) -> Option<String> {
    let throttled: Vec<_> = machine
        .cells
        .values()
        .filter(|cell| !cell.sensors.throttling.is_empty() && cell.soak.is_none())
        .collect();
    let mut all = Sensors::default();
    throttled.iter().for_each(|cell| all.merge(&cell.sensors));
    let of_most = machine.limits.clock_mhz.map(|most| format!(" of {most:.0}")).unwrap_or_default();
    let clock =
        all.clock_mhz.map(|clock| format!(", down to {:.0}{of_most} MHz", clock.least)).unwrap_or_default();
    (!throttled.is_empty()).then(|| {
        format!("{} throttled for {}{clock}", count(throttled.len(), "row"), listed(&all.throttling, 3))
    })
}

/// Whether it comes as near to its limit as sound hardware does, if it is a figure that should.
pub fn reaches_limit(score: &Score) -> Option<bool> {
    let role = &score.cell.role;
    let is_judged = |&&(group, resource, _): &&_| role.is_in(group) && role.resource == Some(resource);
    let &(.., least) = LEAST_SHARES.iter().find(is_judged).filter(|_| role.fills_device)?;
    Some(score.share_of_limit()? >= least)
}

/// Sound hardware of other makers can fall short of its limits: a CPU's clock drops under load, and few compilers dual-issue.
pub fn must_reach_limits(machine: &Machine) -> bool {
    machine.device.platform.starts_with("NVIDIA")
}

fn shortfalls(machine: &Machine) -> Vec<String> {
    let shortfall = |score: &Score| {
        let limit = Amount::in_unit(score.limit?, score.unit);
        let share = score.share_of_limit().filter(|_| reaches_limit(score) == Some(false))?;
        Some(format!("{} reaches only {:.0}% of its {limit}", score.figure.title(), 100.0 * share))
    };
    let scores = if must_reach_limits(machine) { scorecard::scores(machine) } else { Vec::new() };
    scores.iter().filter_map(shortfall).collect()
}

/// What could make it slow. Every large GPU meets its power cap under some loads, so that alone is no news.
pub fn causes(machine: &Machine) -> Vec<String> {
    let is_hot =
        machine.cells.values().any(|cell| cell.sensors.throttling.iter().any(|reason| reason != POWER));
    [link(machine), power_limit(machine), throttling(machine).filter(|_| is_hot)]
        .into_iter()
        .flatten()
        .collect()
}

/// All but a power cap.
pub fn faults(machine: &Machine) -> Vec<String> {
    errors(machine).into_iter().chain(causes(machine)).chain(shortfalls(machine)).collect()
}

pub fn findings(machine: &Machine) -> Vec<String> {
    let found = [errors, link, power_limit, throttling].into_iter().filter_map(|find| find(machine));
    found.chain(shortfalls(machine)).collect()
}

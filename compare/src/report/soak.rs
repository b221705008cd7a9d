//! A soak's verdict, in words.

use crate::judge::soak::{self, Soundness};
use crate::model::cell::Cell;
use crate::model::key::Key;
use crate::model::machine::Machine;
use crate::model::setup;
use crate::report::block::Block;
use common::base::text::{count, listed, stopwatch};
use common::results::outcome::Status;
use common::results::soak::{Soak, Span};
use common::results::stats;

const MOST_FAULTS_TOLD: usize = 5;

pub fn loads(machine: &Machine) -> impl Iterator<Item = (&Key, &Cell, &Soak)> {
    machine.cells.iter().filter_map(|(key, cell)| Some((key, cell, cell.soak.as_deref()?)))
}

pub fn is_soak(machine: &Machine) -> bool {
    machine.cells.keys().any(Key::is_soak)
}

/// Its title on the scorecard, unless that would not tell it from the other loads.
pub fn title(machine: &Machine, key: &Key, cell: &Cell) -> String {
    let is_shared = machine.cells.values().filter(|other| other.role.title == cell.role.title).count() > 1;
    cell.role.title.clone().filter(|_| !is_shared).unwrap_or_else(|| key.title())
}

fn rates(cell: &Cell, soak: &Soak) -> Option<String> {
    let (burst, worst) = (cell.amount_at(soak.burst_s)?, cell.amount_at(soak.worst.iteration_s())?);
    let sustained = cell.amount_at(stats::median(&soak.settled_s()))?;
    let change = soak.drop().map(|drop| match (100.0 * drop).round() {
        0.0 => ", level with its first windows".into(),
        percent => format!(
            ", {:.0}% {} its first windows",
            percent.abs(),
            if drop > 0.0 { "below" } else { "above" }
        ),
    });
    Some(format!(
        "The burst rate was {burst}, and the sustained rate {sustained}{}. The worst window, number {} at {}, had {worst}.",
        change.unwrap_or_default(),
        soak.worst.number,
        stopwatch(soak.worst.start_s)
    ))
}

fn readings(soak: &Soak) -> Option<String> {
    let sensors = Span::joined(soak.settled()).sensors;
    let values = [
        sensors.clock_mhz.map(|clock| format!("{:.0} MHz", clock.median)),
        sensors.power_w.map(|power| format!("{power:.0} W")),
        sensors.temperature_c.map(|heat| format!("up to {heat:.0} \u{b0}C")),
    ];
    let values = Some(listed(values.into_iter().flatten(), 3)).filter(|words| !words.is_empty())?;
    Some(format!("In the last third it ran at {values}."))
}

/// When some of its windows began to be so, and how many were.
fn extent(soak: &Soak, whole: &Span, of: fn(&Span) -> u64) -> Option<String> {
    let first = soak.spans.iter().find(|span| of(span) > 0)?;
    Some(format!(
        "from {}, in {} of {}",
        stopwatch(first.start_s),
        of(whole),
        count(whole.windows as usize, "window")
    ))
}

fn lines(cell: &Cell) -> Vec<String> {
    let mut lines = Vec::new();
    if let Some(soak) = &cell.soak {
        let whole = Span::joined(&soak.spans);
        let told = soak.faults.iter().take(MOST_FAULTS_TOLD);
        lines.extend(told.map(|fault| {
            let [start, end] = [fault.start_s, fault.end_s].map(stopwatch);
            format!("Wrong result in window {}, from {start} to {end}: {}.", fault.window, fault.reason)
        }));
        let untold = (whole.wrong as usize).saturating_sub(MOST_FAULTS_TOLD);
        lines.extend((untold > 0).then(|| format!("And in {} more.", count(untold, "window"))));
        lines.extend(rates(cell, soak).into_iter().chain(readings(soak)));
        let reasons = listed(&whole.sensors.throttling, 3);
        lines.extend(
            extent(soak, &whole, |span| span.throttled)
                .map(|when| format!("It throttled for {reasons} {when}.")),
        );
        let shared = extent(soak, &whole, |span| span.contended);
        lines.extend(
            shared.map(|when| format!("It was contended {when}: other work took a share of the CPUs.")),
        );
    }
    if cell.status() != Status::Pass && cell.soak.as_ref().is_none_or(|soak| soak.faults.is_empty()) {
        lines.push(format!("Its status is {}.", cell.status_and_reason()));
    }
    lines
}

fn answer(machine: &Machine) -> String {
    let (length_s, busy_s) = soak::totals(machine)
        .iter()
        .fold((0.0, 0.0), |(end_s, busy_s), whole| (whole.end_s.max(end_s), busy_s + whole.busy_s));
    let verdict = match soak::soundness(machine) {
        Soundness::WrongResults => "gave wrong results",
        Soundness::MemoryErrors => "had a new uncorrectable ECC error",
        Soundness::Stopped => "stopped working",
        Soundness::NoLoad => return format!("{} ran no load.", machine.name),
        Soundness::Unverified => "gave results that could not all be verified",
        Soundness::Sound => "gave only right results",
    };
    let busy = (length_s > 0.0)
        .then(|| format!(", and was busy for {:.0}% of it", (100.0 * busy_s / length_s).floor()));
    format!(
        "{} {verdict} in a soak of {}{}.",
        setup::named_with_hardware(machine),
        stopwatch(length_s),
        busy.unwrap_or_default()
    )
}

pub fn verdict(machine: &Machine) -> Vec<Block> {
    let of_load =
        |(key, cell): (&Key, &Cell)| [Block::Sentence(title(machine, key, cell)), Block::Notes(lines(cell))];
    let soaked = machine.cells.iter().filter(|(key, _)| key.is_soak());
    std::iter::once(Block::Answer(answer(machine))).chain(soaked.flat_map(of_load)).collect()
}

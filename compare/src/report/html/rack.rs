//! A fleet as a grid of nodes by devices, each coloured by its worst figure.

use crate::judge::analysis::Analysis;
use crate::judge::fleet::Fleet;
use crate::judge::rack::{DeviceSet, usual_index};
use crate::model::setup;
use crate::report::words::percent;
use maud::{Markup, html};

/// Below this share of the usual speed, a slow device gets the darker colour.
const VERY_SLOW: f64 = 0.8;
const KEY: [(&str, &str); 5] = [
    ("sound", "sound"),
    ("slow", "slow, with its speed in percent"),
    ("very-slow", "a fifth slower or more"),
    ("broken", "wrong results, errors or lost rows"),
    ("absent", "missing"),
];

fn square(analysis: &Analysis, fleet: &Fleet, device: Option<usize>) -> Markup {
    let Some(device) = device.filter(|&own| !analysis.machines[own].cells.is_empty()) else {
        return html! { td.absent title="no results" { "\u{2013}" } };
    };
    let name = fleet.rack.device_name(&analysis.machines, device);
    let bad = fleet.bad.iter().find(|bad| bad.device == device);
    let slowest = bad.and_then(|bad| Some((bad.speed?, &fleet.figures[*bad.slow.first()?])));
    let (class, text, tip) = match slowest {
        _ if bad.is_some_and(|bad| bad.has_faulty_rows_or_memory()) => {
            ("broken", "\u{d7}".into(), "wrong results, errors or lost rows".into())
        }
        Some((speed, figure)) => (
            if speed < VERY_SLOW { "very-slow" } else { "slow" },
            percent(speed).replace('%', ""),
            figure.shortfall(device),
        ),
        None => ("sound", String::new(), "sound".into()),
    };
    html! { td class=(class) title=(format!("{name}: {tip}")) { (text) } }
}

fn row(analysis: &Analysis, fleet: &Fleet, node: &DeviceSet) -> Markup {
    let in_slot = |slot: &DeviceSet| {
        let own: Vec<_> =
            node.devices.iter().copied().filter(|device| slot.devices.contains(device)).collect();
        own.iter()
            .copied()
            .find(|&device| fleet.bad.iter().any(|bad| bad.device == device))
            .or(own.first().copied())
    };
    let devices: Vec<_> = match fleet.rack.is_flat() {
        true => node.devices.iter().copied().map(Some).collect(),
        false => fleet.rack.slots.iter().map(in_slot).collect(),
    };
    html! { tr { th { (node.name) } @for device in devices { (square(analysis, fleet, device)) } } }
}

pub fn of(analysis: &Analysis, fleet: &Fleet) -> Markup {
    let (rack, per_block) = (&fleet.rack, if fleet.rack.is_flat() { 8 } else { 16 });
    html! {
        h2 { (setup::hardware(&analysis.machines[fleet.typical])) @if rack.is_flat() { ", by node" } @else { ", by node and device" } }
        ul.legend { @for (class, meaning) in KEY { li { span class=(format!("swatch {class}")) {} (meaning) } } }
        .rack { @for nodes in rack.nodes.chunks(per_block) {
            table {
                @if !rack.is_flat() { tr { th {} @for slot in &rack.slots { th.slot title=(slot.name) { (usual_index(&analysis.machines, &slot.devices)) } } } }
                @for node in nodes { (row(analysis, fleet, node)) }
            }
        } }
    }
}

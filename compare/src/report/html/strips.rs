//! A strip plot of each figure of a fleet.

use crate::judge::analysis::Analysis;
use crate::judge::fleet::Fleet;
use crate::judge::standings::Standings;
use crate::model::setup;
use crate::report::html::svg::{Pen, rule, text};
use maud::{Markup, html};
use std::collections::BTreeSet;

const WIDTH: f64 = 340.0;
const MARGIN: f64 = 16.0;
/// The dots spread over this height, under a line for names and above one for the scale.
const BAND: [f64; 2] = [17.0, 39.0];
const LETTER_WIDTH: f64 = 6.6;
const LONGEST_NAME: usize = 20;

fn strip(analysis: &Analysis, fleet: &Fleet, figure: &Standings) -> Markup {
    let speeds = || figure.readings.values().map(|reading| reading.speed);
    let (least, most) = (speeds().fold(figure.least_speed.min(0.9), f64::min), speeds().fold(1.05, f64::max));
    let across = |speed: f64| MARGIN + (WIDTH - 2.0 * MARGIN) * (speed - least) / (most - least);
    // The golden ratio spreads any run of devices evenly.
    let place = |device: usize, speed: f64| {
        (across(speed), BAND[0] + (BAND[1] - BAND[0]) * (device as f64 * 0.618).fract())
    };
    let (mut slow, sound): (Vec<_>, Vec<_>) =
        figure.readings.iter().partition(|&(&device, _)| figure.is_slow(device));
    slow.sort_by(|a, b| a.1.speed.total_cmp(&b.1.speed));
    let dots: BTreeSet<_> = sound
        .iter()
        .map(|&(&device, reading)| place(device, reading.speed))
        .map(|(x, y)| format!("M{x:.0} {y:.0}h0"))
        .collect();
    let mut free_from = 0.0;
    let names = slow.iter().filter_map(|&(&device, reading)| {
        let name: String =
            fleet.rack.device_name(&analysis.machines, device).chars().take(LONGEST_NAME).collect();
        let width = LETTER_WIDTH * name.chars().count() as f64;
        let left = (across(reading.speed) - width / 2.0).clamp(1.0, WIDTH - width - 1.0);
        (left >= free_from).then(|| free_from = left + width + LETTER_WIDTH).map(|()| (left, name))
    });
    let stride = [5, 10, 20, 50, 100]
        .into_iter()
        .find(|&stride| 100.0 * (most - least) <= 7.0 * f64::from(stride))
        .unwrap_or(100);
    let ticks = (-7..=7)
        .map(|tick| 100 + tick * stride)
        .filter(|&percent| (least..=most).contains(&(f64::from(percent) / 100.0)));
    html! {
        figure {
            figcaption { (figure.title) " " span.aside { "100% is " (figure.standard) } }
            svg viewBox=(format!("0 0 {WIDTH} 58")) role="img" aria-label=(figure.title) {
                @for percent in ticks {
                    @let x = across(f64::from(percent) / 100.0);
                    (rule((x, BAND[0] - 3.0), (x, BAND[1] + 4.0), if percent == 100 { "unity" } else { "grid" }))
                    (text((x, 55.0), "middle", &format!("{percent}%")))
                }
                (rule((across(figure.least_speed), BAND[0] - 3.0), (across(figure.least_speed), BAND[1] + 4.0), "limit"))
                path.dots d=(dots.into_iter().collect::<String>()) {}
                @for &(&device, reading) in &slow {
                    (Pen::nth(1).mark(place(device, reading.speed), &format!("{}: {}", analysis.machines[device].name, reading.amount)))
                }
                @for (left, name) in names { (text((left, 10.0), "start", &name)) }
            }
        }
    }
}

pub fn of(analysis: &Analysis, fleet: &Fleet) -> Markup {
    html! {
        h2 { "Each figure of the " (fleet.devices.len()) " devices of " (setup::hardware(&analysis.machines[fleet.typical])) }
        p.aside { "A dot is a device's speed, as a share of the usual one. Those left of the dashed line are slow." }
        .strips { @for figure in &fleet.figures { (strip(analysis, fleet, figure)) } }
    }
}

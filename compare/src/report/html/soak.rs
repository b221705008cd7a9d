//! A soak's rates and readings against time.

use crate::model::amount::rounded;
use crate::model::machine::Machine;
use crate::report::html::frame::fold;
use crate::report::html::svg::{Axis, Pen, rule, text};
use crate::report::soak::{loads, title};
use common::base::text::stopwatch;
use common::results::sensors::Sensors;
use common::results::soak::{Soak, Span};
use maud::{Markup, html};

const WIDTH: f64 = 380.0;
const LEFT: f64 = 50.0;
const RIGHT: f64 = WIDTH - 12.0;
const TOP: f64 = 10.0;
const BOTTOM: f64 = 140.0;
const MOST_LOADS: usize = 7;

type Reading = fn(&Sensors) -> Option<f64>;
const READINGS: [(&str, Reading); 3] = [
    ("Clock (MHz)", |sensors| sensors.clock_mhz.map(|clock| clock.median)),
    ("Power (W)", |sensors| sensors.power_w),
    ("Temperature (\u{b0}C)", |sensors| sensors.temperature_c),
];

/// As (seconds, value).
fn points(soak: &Soak, value: impl Fn(&Span) -> Option<f64>) -> Vec<(f64, f64)> {
    let all = soak.spans.iter().filter_map(|span| Some(((span.start_s + span.end_s) / 2.0, value(span)?)));
    all.filter(|(_, value)| value.is_normal() && *value > 0.0).collect()
}

/// A rule marks each time of `faults_s`.
fn plot(caption: &str, lines: &[(Pen, Vec<(f64, f64)>)], length_s: f64, faults_s: &[f64]) -> Option<Markup> {
    let values = || lines.iter().flat_map(|line| &line.1).map(|point| point.1);
    values().next()?;
    let up = Axis::spanning(values(), 1.05, (BOTTOM, TOP));
    let across = |seconds: f64| LEFT + (RIGHT - LEFT) * (seconds / length_s).clamp(0.0, 1.0);
    Some(html! {
        figure {
            figcaption { (caption) }
            svg viewBox=(format!("0 0 {WIDTH} {}", BOTTOM + 22.0)) role="img" aria-label=(caption) {
                @for value in [0.05, 0.5, 0.95].map(|share| up.value_at(share)) {
                    (rule((LEFT, up.at(value)), (RIGHT, up.at(value)), "grid"))
                    (text((LEFT - 4.0, up.at(value) + 4.0), "end", &rounded(value)))
                }
                @for (share, anchor) in [(0.0, "start"), (0.5, "middle"), (1.0, "end")] {
                    (text((across(share * length_s), BOTTOM + 18.0), anchor, &stopwatch(share * length_s)))
                }
                @for &at_s in faults_s { (rule((across(at_s), TOP), (across(at_s), BOTTOM), "step")) }
                @for (pen, line) in lines {
                    @let drawn: Vec<_> = line.iter().map(|&(at_s, value)| (across(at_s), up.at(value))).collect();
                    @if let [only] = drawn[..] { (pen.mark(only, "")) } @else { (pen.stroke(drawn, false)) }
                }
            }
        }
    })
}

pub fn charts(machine: &Machine) -> Markup {
    let drawn: Vec<_> =
        loads(machine).take(MOST_LOADS).enumerate().map(|(index, load)| (Pen::nth(index), load)).collect();
    let soaks = || drawn.iter().map(|(_, (.., soak))| soak);
    let length_s = soaks().flat_map(|soak| &soak.spans).map(|span| span.end_s).fold(1e-9, f64::max);
    let faults_s: Vec<_> = soaks().flat_map(|soak| &soak.faults).map(|fault| fault.end_s).collect();
    let rates = drawn.iter().filter_map(|&(pen, (key, cell, soak))| {
        // A load that went wrong has no rate, and its times still show what led up to that.
        let (unit, line) = match cell.stated_rate().zip(cell.role.quantity) {
            Some(((_, unit), quantity)) => (
                unit,
                points(soak, |span| Some(quantity.in_unit(cell.work.rate(quantity, span.iteration_s())?))),
            ),
            None => ("ms for an iteration", points(soak, |span| Some(1e3 * span.iteration_s()))),
        };
        plot(&format!("{} ({unit})", title(machine, key, cell)), &[(pen, line)], length_s, &faults_s)
    });
    let readings = READINGS.iter().filter_map(|(caption, read)| {
        let lines: Vec<_> =
            drawn.iter().map(|&(pen, (.., soak))| (pen, points(soak, |span| read(&span.sensors)))).collect();
        plot(caption, &lines, length_s, &faults_s)
    });
    let content = html! {
        ul.legend { @for (pen, (key, cell, _)) in &drawn { li { (pen.key()) (title(machine, key, cell)) } } }
        @if !faults_s.is_empty() { p.aside { "A rule marks the end of each window with a wrong result." } }
        .strips { @for figure in rates.chain(readings) { (figure) } }
    };
    html! { @if !drawn.is_empty() { (fold(&format!("The soak of {} against time", machine.name), false, content)) } }
}

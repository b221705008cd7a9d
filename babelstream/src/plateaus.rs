//! Where a device does not tell the size of its last cache, the measured curve does.

use crate::latency::{self, LATENCY_STEP};
use crate::levels;
use common::device::caches::{Caches, WELL_PAST};
use common::results::record::Record;
use common::results::role::MEMORY;

/// A cache has at least so many times the memory's bandwidth.
const BANDWIDTH_STEP: f64 = 1.3;
/// Neighbours that are within this of each other lie on one plateau.
const LEVEL: f64 = 1.2;

/// A size, in a list of sizes that double.
#[derive(Clone, Debug, PartialEq)]
struct Point {
    /// The seconds for a byte, or for a load.
    cost: f64,
    level: String,
}

/// Empty unless every size has a time.
fn curve(records: &[Record]) -> Vec<Point> {
    let point = |record: &Record| {
        let cost = record.sound_median_s()? / record.work.bytes as f64;
        Some(Point { cost, level: record.role.as_ref()?.level.clone()? })
    };
    records.iter().map(point).collect::<Option<_>>().unwrap_or_default()
}

/// What lies well past the last size that beats the memory is the memory.
fn find_memory(points: &mut [Point], guessed: &str, step: f64) {
    let Some(memory) = points.last().filter(|last| last.level == MEMORY) else { return };
    let Some(last_cached) = points.iter().rposition(|point| step * point.cost < memory.cost) else { return };
    let past = points.iter_mut().skip(last_cached + WELL_PAST.next_power_of_two().ilog2() as usize);
    past.filter(|point| point.level == guessed).for_each(|point| point.level = MEMORY.into());
}

/// Numbers the plateaus, after `known` levels. A size between two plateaus goes with the lower.
fn number_levels(points: &mut [Point], guessed: &str, known: usize) {
    let mut own: Vec<_> = points.iter_mut().filter(|point| point.level == guessed).collect();
    let (mut number, mut base) = (known + 1, own.first().map_or(0.0, |first| first.cost));
    for index in 0..own.len() {
        let cost = own[index].cost;
        if cost > LATENCY_STEP * base && own.get(index + 1).is_some_and(|next| next.cost < LEVEL * cost) {
            (number, base) = (number + 1, cost);
        }
        own[index].level = format!("L{number}");
    }
}

pub fn name_bandwidths(caches: &Caches, records: &mut [Record]) {
    let (Some((guessed, _)), mut points) = (caches.guess(), curve(records)) else { return };
    find_memory(&mut points, guessed, BANDWIDTH_STEP);
    for (record, point) in records.iter_mut().zip(points) {
        record.role.iter_mut().for_each(|role| levels::place(role, &point.level));
    }
}

pub fn name_latencies(caches: &Caches, records: &mut [Record]) {
    if let (Some((guessed, known)), mut points) = (caches.guess(), curve(records)) {
        find_memory(&mut points, guessed, LATENCY_STEP);
        number_levels(&mut points, guessed, known);
        for (record, point) in records.iter_mut().zip(points) {
            record.role.iter_mut().for_each(|role| role.level = Some(point.level.clone()));
        }
    }
    latency::choose_figures(records);
}

#[cfg(test)]
mod tests {
    use crate::plateaus::{BANDWIDTH_STEP, LATENCY_STEP, MEMORY, Point, find_memory, number_levels};

    fn points(costs: &[f64]) -> Vec<Point> {
        let level = |index| if index + 1 == costs.len() { MEMORY } else { "L2" };
        costs.iter().enumerate().map(|(index, &cost)| Point { cost, level: level(index).into() }).collect()
    }

    fn names(points: &[Point]) -> String {
        points.iter().map(|point| &point.level[..2]).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn a_gpus_latencies_fall_into_two_caches_and_the_memory() {
        // From 64 KiB to 512 MiB.
        let mut curve =
            points(&[20., 21., 90., 146., 147., 147., 147., 148., 150., 271., 350., 354., 355., 355.]);
        find_memory(&mut curve, "L2", LATENCY_STEP);
        number_levels(&mut curve, "L2", 0);
        assert_eq!(names(&curve), "L1 L1 L1 L2 L2 L2 L2 L2 L2 L2 me me me me");
    }

    #[test]
    fn the_memory_starts_well_past_the_last_quick_size_and_a_flat_curve_tells_nothing() {
        let mut curve = points(&[9.0, 3.0, 1.0, 1.0, 2.5, 3.0, 3.0, 3.1]);
        find_memory(&mut curve, "L2", BANDWIDTH_STEP);
        assert_eq!(names(&curve), "L2 L2 L2 L2 L2 me me me");
        let mut flat = points(&[3.0, 3.0, 3.0, 3.1]);
        find_memory(&mut flat, "L2", BANDWIDTH_STEP);
        assert_eq!(names(&flat), "L2 L2 L2 me");
    }
}

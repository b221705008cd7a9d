//! Sorting dated sweeps into machines and nights. No change of setup starts a new machine.

use crate::input::anonymous::Aliases;
use crate::input::digests::{self, Device, Digest, Rows};
use crate::model::setup::Difference;
use crate::model::timeline::{Night, Point, Series, Timeline};
use crate::statistics::segments::SHORTEST_SERIES;
use anyhow::Result;
use common::results::stats;
use jiff::SignedDuration;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

/// Runs that are further apart belong to different nights.
const LONGEST_PAUSE: SignedDuration = SignedDuration::from_hours(6);

/// Whether two devices were measured side by side, and not one in place of the other. Each is given by the
/// positions of its digests.
fn coexist(first: &[usize], second: &[usize], digests: &[Digest]) -> bool {
    let span = first[0].max(second[0])..=first[first.len() - 1].min(second[second.len() - 1]);
    let mut both: Vec<_> =
        first.iter().map(|&at| (at, true)).chain(second.iter().map(|&at| (at, false))).collect();
    both.sort_unstable();
    let switches: Vec<_> = both.windows(2).filter(|pair| pair[0].1 != pair[1].1).collect();
    let share_a_run = |pair: &&[(usize, bool)]| {
        let [a, b] = [pair[0].0, pair[1].0].map(|at| &digests[at]);
        (a.started, &a.folder) == (b.started, &b.folder)
    };
    let overlap = both.iter().filter(|(at, _)| span.contains(at)).count();
    switches.iter().any(share_a_run) || (switches.len() >= 3 && 2 * switches.len() >= overlap)
}

/// The positions of each machine's digests, with its latest device.
fn machines(digests: &[Digest]) -> Vec<(&Device, Vec<usize>)> {
    let mut devices = BTreeMap::<&Device, Vec<usize>>::new();
    for (position, digest) in digests.iter().enumerate() {
        devices.entry(&digest.device).or_default().push(position);
    }
    let mut devices: Vec<_> = devices.into_iter().collect();
    devices.sort_by_key(|(device, own)| (device.kind.is_empty(), own[0]));
    let mut machines = Vec::<(&Device, Vec<usize>)>::new();
    for (device, own) in devices {
        let mut hosted: Vec<_> =
            machines.iter_mut().filter(|(known, _)| known.label == device.label).collect();
        // A sweep that died throughout names no device, so it counts against all of its host's.
        if !device.kind.is_empty() {
            hosted.retain(|(known, its)| known.kind == device.kind && !coexist(its, &own, digests));
            hosted.sort_by_key(|(known, _)| (known.index != device.index, known.hardware != device.hardware));
            hosted.truncate(1);
            hosted.iter_mut().for_each(|machine| machine.0 = device);
        }
        for (_, its) in &mut hosted {
            its.extend(&own);
            its.sort_unstable();
        }
        if hosted.is_empty() {
            machines.push((device, own));
        }
    }
    machines.sort_by_key(|machine| machine.0);
    machines
}

/// Runs that follow each other closely are one night, until a row comes again.
fn nights<'a>(digests: &[&'a Digest], loose_repeats_are_rounds: bool) -> Vec<Vec<&'a Digest>> {
    let (mut nights, mut rows) = (Vec::<Vec<&Digest>>::new(), BTreeSet::<&usize>::new());
    for &digest in digests {
        let follows = |last: &&Digest| {
            let is_round = (loose_repeats_are_rounds || !digest.is_loose) && digest.folder == last.folder;
            digest.started.duration_since(last.started) < LONGEST_PAUSE
                && (is_round
                    || digest.started == last.started
                    || !digest.points.keys().any(|row| rows.contains(row)))
        };
        match nights.last_mut().filter(|night| night.last().is_some_and(follows)) {
            Some(night) => night.push(digest),
            None => {
                nights.push(vec![digest]);
                rows.clear();
            }
        }
        rows.extend(digest.points.keys());
    }
    nights
}

fn timeline(name: String, digests: &[&Digest], rows: &Rows) -> Timeline {
    let mut grouped = nights(digests, true);
    // The runs of one folder and one afternoon are a history too.
    if grouped.len() < SHORTEST_SERIES {
        grouped = nights(digests, false);
    }
    let (mut known, mut points, mut nights) =
        (BTreeMap::new(), BTreeMap::<usize, Vec<Point>>::new(), Vec::new());
    for (night, runs) in grouped.iter().enumerate() {
        let setup: BTreeMap<_, _> = runs.iter().flat_map(|run| &run.setup).collect();
        let changes = setup.into_iter().filter_map(|(what, own)| {
            let base: &String = known.insert(what, own).filter(|&base| base != own)?;
            Some(Difference { what: what.clone(), base: base.clone(), own: own.clone(), is_news: true })
        });
        let failures = runs.iter().flat_map(|run| run.failures.clone()).collect();
        let errors = runs.iter().filter_map(|run| run.uncorrectable_errors);
        nights.push(Night {
            started: runs[0].started,
            hardware: runs[0].device.hardware.clone(),
            untimed: runs.iter().flat_map(|run| run.untimed.clone()).collect(),
            setup_changes: changes.collect(),
            failures,
            passed: runs.iter().flat_map(|run| run.passed.clone()).collect(),
            set_aside: runs.iter().flat_map(|run| run.set_aside.clone()).collect(),
            uncorrectable_errors: errors
                .reduce(|[least, most], [before, after]| [least.min(before), most.max(after)]),
        });
        let mut rounds = BTreeMap::<usize, Vec<&Point>>::new();
        for (&row, point) in runs.iter().flat_map(|run| &run.points) {
            rounds.entry(row).or_default().push(point);
        }
        for (row, rounds) in rounds {
            let log_s = stats::median(&rounds.iter().map(|round| round.log_s).collect::<Vec<_>>());
            points.entry(row).or_default().push(Point {
                night,
                log_s,
                started: rounds[0].started.clone(),
                ..*rounds[0]
            });
        }
    }
    let series = rows.iter().filter_map(|((key, _), (row, facts))| {
        Some(Series { points: points.remove(row)?, key: key.clone(), facts: facts.clone() })
    });
    let attributions = digests.iter().flat_map(|digest| digest.attributions.clone()).collect();
    Timeline { name, label: digests[0].device.label.clone(), nights, series: series.collect(), attributions }
}

/// The label, with whatever tells the device from the others of that label.
fn name(device: &Device, all: &[&Device]) -> String {
    let details: [fn(&Device) -> String; 4] = [
        |device| device.hardware.clone(),
        |device| device.platform.clone(),
        |device| format!("{} compute units", device.compute_units),
        |device| format!("device {}", device.index),
    ];
    let telling = |other: &&Device| details.iter().position(|detail| detail(other) != detail(device));
    let needed: BTreeSet<_> =
        all.iter().filter(|other| other.label == device.label).filter_map(telling).collect();
    let told: Vec<_> = needed.into_iter().map(|detail| details[detail](device)).collect();
    if told.is_empty() { device.label.clone() } else { format!("{} ({})", device.label, told.join(", ")) }
}

pub fn timelines(arguments: &[PathBuf], aliases: Option<&Aliases>) -> Result<Vec<Timeline>> {
    let (digests, rows) = digests::read(arguments, aliases)?;
    let machines = machines(&digests);
    let devices: Vec<_> = machines.iter().map(|machine| machine.0).collect();
    let of_machine = |(device, own): &(&Device, Vec<usize>)| {
        timeline(name(device, &devices), &own.iter().map(|&at| &digests[at]).collect::<Vec<_>>(), &rows)
    };
    Ok(machines.iter().map(of_machine).collect())
}

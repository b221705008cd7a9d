//! Each figure of the scorecard, across the devices of a fleet.

use crate::judge::scorecard;
use crate::model::amount::Amount;
use crate::model::cell::Cell;
use crate::model::machine::Machine;
use crate::model::ratio_text::change;
use crate::statistics::standard::Scale;
use common::results::stats;
use std::collections::{BTreeMap, BTreeSet};

pub const FEWEST_DEVICES: usize = 3;

/// How every device did in one figure.
pub struct Standings {
    pub name: String,
    pub title: String,
    pub benchmark: String,
    /// That of the median sound device.
    pub standard: Amount,
    /// The speed over the standard under which a device is slow. Its inverse is suspiciously fast.
    pub least_speed: f64,
    pub readings: BTreeMap<usize, Reading>,
}

pub struct Reading {
    pub amount: Amount,
    /// Over the standard.
    pub speed: f64,
}

/// What a device has for one figure.
struct Entry<'a> {
    device: usize,
    cell: &'a Cell,
    log_speed: f64,
}

/// The scorecard's figures, and the rows of any benchmark that has none.
fn entries<'a>(machines: &'a [Machine], devices: &[usize]) -> Vec<([String; 3], Vec<Entry<'a>>)> {
    let mut found = BTreeMap::<(String, String), (_, String, Vec<Entry>)>::new();
    let cells = devices.iter().flat_map(|&device| &machines[device].cells);
    let scored: BTreeSet<_> =
        cells.filter_map(|(key, cell)| cell.role.figure.as_ref().and(Some(&key.benchmark))).collect();
    for &device in devices {
        let scores = scorecard::scores(&machines[device]);
        let figures = scores.iter().map(|score| {
            (
                score.key,
                score.cell,
                score.rate,
                Some(score.figure.rank()),
                score.figure.name().to_owned(),
                score.figure.title().to_owned(),
            )
        });
        let rows = machines[device].rates().filter(|(key, ..)| !scored.contains(&key.benchmark));
        let rows = rows.map(|(key, cell, rate, _)| (key, cell, rate, None, key.title(), key.title()));
        for (key, cell, rate, rank, name, title) in figures.chain(rows) {
            let figure = found.entry((key.benchmark.clone(), name)).or_insert((rank, title, Vec::new()));
            figure.2.push(Entry { device, cell, log_speed: rate.ln() });
        }
    }
    let mut found: Vec<_> =
        found.into_iter().filter(|(_, figure)| figure.2.len() >= FEWEST_DEVICES).collect();
    found.sort_by(|(_, a), (_, b)| a.0.cmp(&b.0));
    found
        .into_iter()
        .map(|((benchmark, name), (_, title, entries))| ([benchmark, name, title], entries))
        .collect()
}

/// The standard error of a cell's time, going by its own rounds or samples.
fn own_error(cell: &Cell) -> f64 {
    match &cell.rounds[..] {
        [only] => stats::median_uncertainty(&only.samples_s),
        _ => cell.timing.map_or(0.0, |timing| timing.error()),
    }
}

pub fn of(machines: &[Machine], devices: &[usize], least_effect: f64) -> Vec<Standings> {
    let all = entries(machines, devices);
    let speeds: Vec<BTreeMap<usize, f64>> = all
        .iter()
        .map(|(_, entries)| entries.iter().map(|entry| (entry.device, entry.log_speed)).collect())
        .collect();
    let scale = Scale::new(&speeds, least_effect);
    let figure = |(([benchmark, name, title], entries), speeds): (([String; 3], Vec<Entry>), _)| {
        let errors: Vec<_> = entries.iter().map(|entry| own_error(entry.cell)).collect();
        let standard = scale.standard(
            speeds,
            stats::median(&errors),
            entries.iter().any(|entry| entry.cell.rounds.len() == 1),
        );
        let reading = |entry: &Entry| {
            let speed = (entry.log_speed - standard.centre).exp();
            Some((entry.device, Reading { amount: entry.cell.amount()?, speed }))
        };
        let cell = entries[0].cell;
        Some(Standings {
            standard: Amount::of_rate(standard.centre.exp(), cell.role.quantity?, cell.rate()?.1),
            least_speed: (-standard.reach).exp(),
            readings: entries.iter().filter_map(reading).collect(),
            name,
            title,
            benchmark,
        })
    };
    all.into_iter().zip(&speeds).filter_map(figure).collect()
}

impl Standings {
    /// For a device that has a reading.
    pub fn shortfall(&self, device: usize) -> String {
        let Reading { amount, speed } = &self.readings[&device];
        format!("{}: {amount}, {} than the expected {}", self.title, change(speed.recip()), self.standard)
    }

    pub fn is_slow(&self, device: usize) -> bool {
        self.readings.get(&device).is_some_and(|reading| reading.speed < self.least_speed)
    }
}

//! The rows that a device of a fleet should have passed, going by the other devices.

use crate::model::cell::Cell;
use crate::model::key::Key;
use crate::model::machine::Machine;
use common::results::outcome::Status;
use std::collections::{BTreeMap, BTreeSet};

pub struct Expectations<'a> {
    /// The rows that some device passed, each with one of its results and the number of such devices.
    passes: BTreeMap<&'a Key, (&'a Cell, usize)>,
    /// The commands that died on every device.
    hopeless: BTreeSet<&'a str>,
    live_devices: usize,
}

pub struct Fault<'a> {
    pub benchmark: &'a str,
    pub text: String,
}

fn fault<'a>((key, cell): (&'a Key, &Cell)) -> Fault<'a> {
    let reason = cell.outcome.brief_reason().unwrap_or(cell.status().name());
    Fault { benchmark: &key.benchmark, text: format!("{}: {reason}", key.title()) }
}

impl<'a> Expectations<'a> {
    pub fn of(devices: Vec<&'a Machine>) -> Self {
        let mut passes = BTreeMap::new();
        for (key, cell) in
            devices.iter().flat_map(|device| &device.cells).filter(|(_, cell)| cell.status() == Status::Pass)
        {
            passes.entry(key).or_insert((cell, 0)).1 += 1;
        }
        let deaths =
            devices.iter().map(|device| device.deaths.iter().map(|death| death.command.as_str()).collect());
        Self {
            passes,
            hopeless: deaths.reduce(|all: BTreeSet<_>, own| &all & &own).unwrap_or_default(),
            live_devices: devices.iter().filter(|device| !device.cells.is_empty()).count(),
        }
    }

    fn is_usual(&self, key: &Key) -> bool {
        self.passes.get(key).is_some_and(|&(_, devices)| 2 * devices >= self.live_devices)
    }

    /// The rows that crashed or ended in an error, and that no device passed.
    pub fn passed_by_none(&self, device: &Machine) -> Vec<String> {
        let errors = device
            .cells
            .iter()
            .filter(|(key, cell)| cell.status() == Status::Error && !self.passes.contains_key(key));
        self.hopeless
            .iter()
            .map(|&command| command.to_owned())
            .chain(errors.map(|(key, _)| key.title()))
            .collect()
    }

    pub fn wrong(&self, device: &'a Machine) -> Vec<Fault<'a>> {
        device.cells.iter().filter(|(_, cell)| cell.status() == Status::Fail).map(fault).collect()
    }

    /// What fails on every device says nothing against one of them.
    pub fn failed(&self, device: &'a Machine) -> Vec<Fault<'a>> {
        let has_failed = |(key, cell): &(&Key, &Cell)| match cell.status() {
            Status::Pass | Status::Fail => false,
            Status::Error => key.is_headline() || self.passes.contains_key(key),
            Status::Unsupported | Status::Unverified => self.is_usual(key),
        };
        let deaths = device.deaths.iter().filter(|death| !self.hopeless.contains(death.command.as_str()));
        let deaths = deaths.map(|death| Fault { benchmark: &death.benchmark, text: death.to_string() });
        deaths.chain(device.cells.iter().filter(has_failed).map(fault)).collect()
    }

    /// A search of `--headline` may end early, so only its loss as a whole counts.
    pub fn missing(&self, device: &Machine) -> Vec<Fault<'a>> {
        let is_lost = |key: &Key, like: &Cell| {
            let has_figure = || device.cells.values().any(|cell| cell.role.figure == like.role.figure);
            self.is_usual(key) && !device.cells.contains_key(key) && !(key.is_headline() && has_figure())
        };
        let lost = self.passes.iter().filter(|(key, (like, _))| is_lost(key, like));
        lost.map(|(key, _)| Fault { benchmark: &key.benchmark, text: key.title() }).collect()
    }
}

//! The rows that a node of a fleet should have passed, going by the other nodes.

use crate::model::cell::Cell;
use crate::model::key::Key;
use crate::model::machine::Machine;
use common::results::outcome::Status;
use std::collections::{BTreeMap, BTreeSet};

pub struct Expectations<'a> {
    /// The rows that some node passed, each with one of its results and the number of such nodes.
    passes: BTreeMap<&'a Key, (&'a Cell, usize)>,
    /// The commands that died on every node.
    hopeless: BTreeSet<&'a str>,
    live_nodes: usize,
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
    pub fn of(nodes: Vec<&'a Machine>) -> Self {
        let mut passes = BTreeMap::new();
        for (key, cell) in
            nodes.iter().flat_map(|node| &node.cells).filter(|(_, cell)| cell.status() == Status::Pass)
        {
            passes.entry(key).or_insert((cell, 0)).1 += 1;
        }
        let deaths =
            nodes.iter().map(|node| node.deaths.iter().map(|death| death.command.as_str()).collect());
        Self {
            passes,
            hopeless: deaths.reduce(|all: BTreeSet<_>, own| &all & &own).unwrap_or_default(),
            live_nodes: nodes.iter().filter(|node| !node.cells.is_empty()).count(),
        }
    }

    fn is_usual(&self, key: &Key) -> bool {
        self.passes.get(key).is_some_and(|&(_, nodes)| 2 * nodes >= self.live_nodes)
    }

    /// The rows that crashed or ended in an error, and that no node passed.
    pub fn passed_by_none(&self, node: &Machine) -> Vec<String> {
        let errors = node
            .cells
            .iter()
            .filter(|(key, cell)| cell.status() == Status::Error && !self.passes.contains_key(key));
        self.hopeless
            .iter()
            .map(|&command| command.to_owned())
            .chain(errors.map(|(key, _)| key.title()))
            .collect()
    }

    pub fn wrong(&self, node: &'a Machine) -> Vec<Fault<'a>> {
        node.cells.iter().filter(|(_, cell)| cell.status() == Status::Fail).map(fault).collect()
    }

    /// What fails on every node says nothing against one of them.
    pub fn failed(&self, node: &'a Machine) -> Vec<Fault<'a>> {
        let has_failed = |(key, cell): &(&Key, &Cell)| match cell.status() {
            Status::Pass | Status::Fail => false,
            Status::Error => key.is_headline() || self.passes.contains_key(key),
            Status::Unsupported | Status::Unverified => self.is_usual(key),
        };
        let deaths = node.deaths.iter().filter(|death| !self.hopeless.contains(death.command.as_str()));
        let deaths = deaths.map(|death| Fault { benchmark: &death.benchmark, text: death.to_string() });
        deaths.chain(node.cells.iter().filter(has_failed).map(fault)).collect()
    }

    /// A search of `--headline` may end early, so only its loss as a whole counts.
    pub fn missing(&self, node: &Machine) -> Vec<Fault<'a>> {
        let is_lost = |key: &Key, like: &Cell| {
            let has_figure = || node.cells.values().any(|cell| cell.role.figure == like.role.figure);
            self.is_usual(key) && !node.cells.contains_key(key) && !(key.is_headline() && has_figure())
        };
        let lost = self.passes.iter().filter(|(key, (like, _))| is_lost(key, like));
        lost.map(|(key, _)| Fault { benchmark: &key.benchmark, text: key.title() }).collect()
    }
}

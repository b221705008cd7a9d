//! A case on one machine, over all of its rounds.

use crate::estimate::{self, Timing};
use crate::legacy_roles;
use common::flag::Flag;
use common::record::{Fields, Pairing, Record, Status, Work};
use common::role::{LAUNCHES, Role};
use common::stats;
use std::collections::BTreeSet;

/// One process's samples.
pub struct Round {
    pub samples_s: Vec<f64>,
    pairing: Option<Pairing>,
    too_noisy: bool,
}

pub struct Cell {
    pub params: Fields,
    /// The worst of any round.
    pub status: Status,
    pub reason: Option<String>,
    pub emulated: bool,
    pub flags: BTreeSet<String>,
    pub work: Work,
    pub role: Role,
    pub in_cache: bool,
    /// How the kernel was built and launched, if it ran.
    pub settings: Option<Fields>,
    pub rounds: Vec<Round>,
    /// Present if every round passed, and at least half were steady enough to use.
    pub timing: Option<Timing>,
    unit: Option<String>,
}

/// A record's `config`, less the paths that say only where the same kernel or tuning was kept.
pub fn settings(record: &Record) -> Option<Fields> {
    let mut settings = (!record.samples_s.is_empty()).then(|| record.config.clone())?;
    settings.remove("tuning_file");
    if !record.sources.is_empty() {
        settings.remove("kernel_dir");
    }
    Some(settings)
}

impl Cell {
    pub fn new(record: &Record) -> Self {
        let (role, in_cache) = legacy_roles::guess(record)
            .unwrap_or_else(|| (record.role.clone().unwrap_or_default(), record.has(Flag::InCache)));
        Self {
            params: record.params.clone(),
            status: record.status,
            reason: record.reason.clone(),
            emulated: false,
            flags: BTreeSet::new(),
            work: record.work,
            role,
            in_cache,
            settings: None,
            rounds: Vec::new(),
            timing: None,
            unit: None,
        }
    }

    pub fn add(&mut self, record: Record) {
        let too_noisy = record.has(Flag::TooNoisy);
        self.settings = self.settings.take().or_else(|| settings(&record));
        if record.status > self.status {
            (self.status, self.reason) = (record.status, record.reason);
        }
        self.emulated |= record.emulated;
        self.flags.extend(record.flags);
        // A copy of a file is no second opinion.
        if record.status == Status::Pass
            && !self.rounds.iter().any(|round| round.samples_s == record.samples_s)
        {
            self.unit = record.rate.map(|rate| rate.unit).or(self.unit.take());
            self.rounds.push(Round { samples_s: record.samples_s, pairing: record.pairing, too_noisy });
        }
    }

    /// Pools the rounds, once all are in.
    pub fn estimate(&mut self, high_spread: f64) {
        let steady = self.rounds.iter().filter(|round| !round.too_noisy).count();
        if self.status != Status::Pass || 2 * steady < self.rounds.len() {
            return;
        }
        self.rounds.retain(|round| !round.too_noisy);
        if self.flags.remove(Flag::TooNoisy.name()) {
            self.flags.insert(Flag::Noisy.name().into());
        }
        let samples: Vec<_> = self.rounds.iter().map(|round| &round.samples_s[..]).collect();
        self.timing = Some(Timing::from_rounds(&samples, high_spread));
    }

    pub fn medians_s(&self) -> Vec<f64> {
        self.rounds.iter().map(|round| stats::median(&round.samples_s)).collect()
    }

    /// The logarithm of this time over the base's, for each pair of processes that `clmark ab` ran.
    pub fn paired_with(&self, base: &Self) -> Vec<f64> {
        let log_ratio = |round: &Round| {
            let pairing = round.pairing.as_ref()?;
            let partner = base
                .rounds
                .iter()
                .find(|other| other.pairing.as_ref().is_some_and(|its| its.id == pairing.id))?;
            Some(estimate::paired_log_ratio(&partner.samples_s, &round.samples_s, pairing.by_turns))
        };
        self.rounds.iter().filter_map(log_ratio).collect()
    }

    pub fn took_turns(&self) -> bool {
        self.rounds.iter().all(|round| round.pairing.as_ref().is_some_and(|pairing| pairing.by_turns))
    }

    pub fn best_s(&self) -> f64 {
        self.rounds.iter().flat_map(|round| &round.samples_s).copied().fold(f64::INFINITY, f64::min)
    }

    /// The bytes of the arrays, for a result that measures one level of the memory.
    pub fn footprint(&self) -> Option<u64> {
        self.role.level.as_ref()?;
        self.work.bytes.checked_div(self.params.get("passes")?.as_u64()?)
    }

    /// The rate at the pooled time, from the work that this unit counts.
    pub fn rate_in(&self, unit: &str) -> Option<f64> {
        let amount = match unit {
            LAUNCHES => 1.0,
            _ if unit.contains("FLOP") => 1e-9 * self.work.flops as f64,
            _ => 1e-9 * self.work.bytes as f64,
        };
        Some(amount / self.timing?.seconds()).filter(|_| amount > 0.0)
    }

    /// The rate in its own unit.
    pub fn rate(&self) -> Option<(f64, &str)> {
        let unit = self.unit.as_deref()?;
        Some((self.rate_in(unit)?, unit))
    }
}

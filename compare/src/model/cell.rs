//! A row on one machine, over all of its rounds.

use crate::model::amount::Amount;
use crate::statistics::estimate::Timing;
use crate::statistics::pairs::Pairs;
use common::output::table;
use common::results::ceiling::{self, Ceiling};
use common::results::flag::Flag;
use common::results::outcome::{Drift, Outcome, Status};
use common::results::record::{Fields, Pairing, Record, Work};
use common::results::role::{Quantity, Role};
use common::results::sensors::Sensors;
use common::results::soak::Soak;
use common::results::stats;
use std::collections::{BTreeMap, BTreeSet};

/// So many rounds show the noise, however few samples each has.
const ROUNDS_FOR_NOISE: usize = 5;

/// One process's samples.
pub struct Round {
    pub samples_s: Vec<f64>,
    pairing: Option<Pairing>,
    too_noisy: bool,
    contended: bool,
}

pub struct Cell {
    pub params: Fields,
    /// When the process of its first round started.
    pub started: String,
    /// The worst of any round.
    pub outcome: Outcome,
    pub emulated: bool,
    pub flags: BTreeSet<String>,
    pub work: Work,
    pub role: Role,
    pub in_cache: bool,
    /// How the kernel was built and launched, if it ran.
    pub settings: Option<Fields>,
    /// The digest of each kernel file that was built.
    pub sources: BTreeMap<String, String>,
    pub rounds: Vec<Round>,
    /// Over all rounds.
    pub sensors: Sensors,
    pub power_limit_w: Option<f64>,
    pub soak: Option<Box<Soak>>,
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
    pub fn new(record: &Record, started: &str) -> Self {
        Self {
            started: started.into(),
            params: record.params.clone(),
            outcome: record.outcome.clone(),
            emulated: false,
            flags: BTreeSet::new(),
            work: record.work,
            role: record.role.clone().unwrap_or_default(),
            in_cache: record.has(Flag::InCache),
            settings: None,
            sources: record.sources.clone(),
            rounds: Vec::new(),
            sensors: Sensors::default(),
            power_limit_w: None,
            soak: None,
            timing: None,
            unit: None,
        }
    }

    pub fn add(&mut self, record: Record) {
        let (too_noisy, contended) = (record.has(Flag::TooNoisy), record.has(Flag::Contended));
        self.settings = self.settings.take().or_else(|| settings(&record));
        self.outcome.worsen(record.outcome.clone());
        self.role.quantity = self.role.quantity.or(record.role.and_then(|role| role.quantity));
        record.sensors.iter().for_each(|sensors| self.sensors.merge(sensors));
        self.power_limit_w = self.power_limit_w.or(record.limits.and_then(|limits| limits.power_w));
        let has_course = |soak: &Soak| !soak.spans.is_empty();
        self.soak = self.soak.take().or(record.soak.filter(has_course).map(Box::new));
        self.emulated |= record.emulated;
        self.flags.extend(record.flags);
        // A copy of a file is no second opinion.
        if let Outcome::Pass { rate, .. } = record.outcome
            && !self.rounds.iter().any(|round| round.samples_s == record.samples_s)
        {
            self.unit = rate.map(|rate| rate.unit).or(self.unit.take());
            self.rounds.push(Round {
                samples_s: record.samples_s,
                pairing: record.pairing,
                too_noisy,
                contended,
            });
        }
    }

    /// Pools the rounds, once all are in.
    pub fn estimate(&mut self, typical_spread: f64, ceilings: &[Ceiling]) {
        // Noise that both sides of a turn share cancels in their ratio.
        let is_usable = |round: &Round| !round.too_noisy || round.pairing.is_some();
        let usable = self.rounds.iter().filter(|round| is_usable(round)).count();
        if self.status() != Status::Pass || 2 * usable < self.rounds.len() {
            return;
        }
        self.rounds.retain(is_usable);
        if self.flags.remove(Flag::TooNoisy.name()) {
            self.flags.insert(Flag::Noisy.name().into());
        }
        self.flags.remove(Flag::Drifting.name());
        let samples: Vec<_> = self.rounds.iter().map(|round| &round.samples_s[..]).collect();
        let timing = Timing::from_rounds(&samples, typical_spread);
        match ceiling::objection(ceilings, &self.role.ceilings, self.work.flops as f64 / timing.seconds()) {
            Some(reason) => self.outcome = Outcome::Unverified { reason },
            None => self.timing = Some(timing),
        }
    }

    pub fn status(&self) -> Status {
        self.outcome.status()
    }

    pub fn status_and_reason(&self) -> String {
        let reason = self.outcome.brief_reason();
        self.status().name().to_owned() + &reason.map(|reason| format!(" ({reason})")).unwrap_or_default()
    }

    /// Whether other work took a share of the CPUs in half of the rounds or more.
    pub fn is_contended(&self) -> bool {
        2 * self.rounds.iter().filter(|round| round.contended).count() >= self.rounds.len().max(1)
    }

    pub fn lacks_samples(&self) -> bool {
        self.rounds.len() < ROUNDS_FOR_NOISE
            && self.rounds.iter().all(|round| round.samples_s.len() < stats::LEAST_FOR_SPREAD)
    }

    /// The early and late rates of the first round whose rate moved. Turns drift together, which does no harm.
    pub fn drift_note(&self) -> Option<String> {
        let mut alone = self.rounds.iter().filter(|round| round.pairing.is_none());
        let (amount, quantity) = (self.rate()?.0 * self.timing?.seconds(), self.role.quantity?);
        let [early, late] = alone
            .find_map(|round| stats::drift(&round.samples_s))?
            .map(|seconds| quantity.in_unit(amount / seconds));
        Some(table::drift_note(Drift { early, late }))
    }

    pub fn medians_s(&self) -> Vec<f64> {
        self.rounds.iter().map(|round| stats::median(&round.samples_s)).collect()
    }

    /// The pairs of processes that `clmark ab` ran, if there are enough for a ratio.
    pub fn paired_with(&self, base: &Self) -> Option<Pairs> {
        let mut pairs = Pairs::default();
        for (round, pairing) in self.rounds.iter().filter_map(|round| Some((round, round.pairing.as_ref()?)))
        {
            let is_partner = |other: &&Round| other.pairing.as_ref().is_some_and(|its| its.id == pairing.id);
            if let Some(partner) = base.rounds.iter().find(is_partner) {
                pairs.push(&partner.samples_s, &round.samples_s, pairing.by_turns);
            }
        }
        pairs.ratio().map(|_| pairs)
    }

    pub fn took_turns(&self) -> bool {
        self.rounds.iter().all(|round| round.pairing.as_ref().is_some_and(|pairing| pairing.by_turns))
    }

    /// The bytes of the arrays, for a result that measures one level of the memory.
    pub fn footprint(&self) -> Option<u64> {
        self.role.level.as_ref()?;
        if let Some(bytes) = self.params.get("bytes") {
            return bytes.as_u64();
        }
        self.work.bytes.checked_div(self.params.get("passes")?.as_u64()?)
    }

    /// The rate at the pooled time.
    pub fn rate_of(&self, quantity: Quantity) -> Option<f64> {
        self.work.rate(quantity, self.timing?.seconds())
    }

    /// The rate of its own quantity, of which more is better, and its unit.
    pub fn rate(&self) -> Option<(f64, &str)> {
        Some((self.rate_of(self.role.quantity?)?, self.unit.as_deref()?))
    }

    /// The rate as results state it, where a latency is a time.
    pub fn stated_rate(&self) -> Option<(f64, &str)> {
        let (rate, unit) = self.rate()?;
        Some((self.role.quantity?.in_unit(rate), unit))
    }

    pub fn amount(&self) -> Option<Amount> {
        self.amount_at(self.timing?.seconds())
    }

    /// What an iteration of so many seconds comes to. A row that did not pass has none.
    pub fn amount_at(&self, seconds: f64) -> Option<Amount> {
        let quantity = self.timing.and(self.role.quantity)?;
        Some(Amount::of_rate(self.work.rate(quantity, seconds)?, quantity, self.unit.as_deref()?))
    }

    pub fn clock_mhz(&self) -> Option<f64> {
        self.sensors.clock_mhz.map(|clock| clock.median)
    }
}

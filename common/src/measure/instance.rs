//! A piece of work, and the record of how it went.

use crate::base::error::{self, DoesNotFit};
use crate::base::text::abridged;
use crate::check::verify::Verdict;
use crate::device::Device;
use crate::kernel::config::Config;
use crate::measure::harness::Measurement;
use crate::results::flag::Flag;
use crate::results::outcome::{Drift, Outcome, Rate};
use crate::results::record::{Fields, Record, Work};
use crate::results::role::{Quantity, Role};
use crate::results::stats;
use anyhow::Result;

/// A piece of work, whatever device runs it.
#[derive(Clone, Debug)]
pub struct Instance {
    pub name: String,
    pub variant: &'static str,
    pub params: Fields,
    pub work: Work,
    pub role: Role,
    /// The rate's unit, where it is not the usual one of the role's quantity.
    pub unit: Option<&'static str>,
    /// How many times one launch does the work, where that differs from device to device. Times are for one.
    pub repeats: u64,
}

impl Instance {
    pub fn new(name: &str, variant: &'static str, params: Fields, work: Work, role: Role) -> Self {
        Self { name: name.into(), variant, params, work, role, unit: None, repeats: 1 }
    }

    pub fn title(&self) -> String {
        format!("{} {}", self.name, self.variant)
    }

    pub fn record(&self, device: &Device, config: Config, outcome: &Result<Measurement>) -> Record {
        let mut record = Record {
            name: self.name.clone(),
            variant: self.variant.into(),
            params: self.params.clone(),
            device: device.record.clone(),
            config: config.fields,
            sources: config.sources,
            emulated: config.emulated,
            work: self.work,
            role: Some(self.role.clone()),
            ..Record::default()
        };
        match outcome {
            Ok(measurement) => {
                self.fill(&mut record, measurement, config.timed_share.unwrap_or(1.0));
                config.flags.into_iter().for_each(|flag| record.raise(flag));
            }
            Err(error) => {
                let reason = abridged(&format!("{error:#}"));
                record.outcome = match error::is_unsupported(error) {
                    true => Outcome::Unsupported { reason, does_not_fit: error.is::<DoesNotFit>() },
                    false => Outcome::Error { reason },
                };
            }
        }
        record
    }

    fn fill(&self, record: &mut Record, Measurement { timings, verdict }: &Measurement, timed_share: f64) {
        let of_one = |times_s: Vec<f64>| {
            times_s.iter().map(|seconds| seconds / (self.repeats as f64 * timed_share)).collect()
        };
        record.samples_s = of_one(timings.wall_s());
        let median_s = *record.median_s.insert(stats::median(&record.samples_s));
        match timings.device_s() {
            Some(device_s) => record.device_samples_s = of_one(device_s),
            None => record.raise(Flag::DeviceTimer),
        }
        let uncertainty = stats::median_uncertainty(&record.samples_s);
        if uncertainty > stats::NOISY {
            record.raise(if uncertainty > stats::TOO_NOISY { Flag::TooNoisy } else { Flag::Noisy });
        }
        let drift = stats::drift(&record.samples_s).inspect(|_| record.raise(Flag::Drifting));
        record.outcome = match verdict {
            Verdict::Pass(passed) => {
                let quantity = self.role.quantity.unwrap_or(Quantity::Time);
                let unit = self.unit.unwrap_or(quantity.unit());
                let rate =
                    |seconds: f64| quantity.in_unit(self.work.rate(quantity, seconds).unwrap_or_default());
                Outcome::Pass {
                    check: Some(passed.check()),
                    rate: (uncertainty <= stats::TOO_NOISY)
                        .then(|| Rate { value: rate(median_s), unit: unit.into() }),
                    drift: drift.map(|[early_s, late_s]| Drift { early: rate(early_s), late: rate(late_s) }),
                }
            }
            Verdict::Fail(check, reason) => {
                Outcome::Fail { reason: reason.clone(), check: Some(check.clone()) }
            }
            Verdict::Unverified(reason) => Outcome::Unverified { reason: reason.clone() },
        };
    }
}

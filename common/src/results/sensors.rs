//! What a device's sensors read, and the limits that it reports. Whatever it does not tell is left out.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

/// The reasons for which a device lowers its clock.
pub const POWER: &str = "power";
pub const HEAT: &str = "heat";
/// A signal from the board, for power or for heat.
pub const HARDWARE: &str = "hardware";

/// The readings that were taken during a result's timed samples.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Sensors {
    pub readings: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub clock_mhz: Option<Clock>,
    /// The mean over whole seconds of load.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub power_w: Option<f64>,
    /// The rate over that power, in billions of bytes or operations.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub work_per_joule: Option<f64>,
    /// The highest.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub temperature_c: Option<f64>,
    /// Why the clock was lowered: `power`, `heat` or `hardware`.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub throttling: BTreeSet<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ecc: Option<Ecc>,
    /// The fastest that the link was seen to run. An idle one slows down.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub link: Option<Link>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Clock {
    pub least: f64,
    pub median: f64,
    pub most: f64,
    /// It comes from timing a chain of additions, since the CPU shows none.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub measured: bool,
}

/// Errors in memory since the driver started, and those of them that no earlier result of the run has seen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Ecc {
    pub corrected: u64,
    pub uncorrected: u64,
    pub new_corrected: u64,
    pub new_uncorrected: u64,
}

/// A PCIe link.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Link {
    pub generation: u32,
    pub width: u32,
}

/// What the hardware says that it can do.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Limits {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub clock_mhz: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub power_w: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default_power_w: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory_gb_per_s: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub link: Option<Link>,
    /// Billions of operations a second at the highest clock, by number format.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub vector_units: BTreeMap<String, f64>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub matrix_units: BTreeMap<String, f64>,
}

/// The part of the hardware whose limit a rate cannot pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Resource {
    Memory,
    LinkOneWay,
    LinkBothWays,
    VectorUnits,
    MatrixUnits,
    /// One that a later release added.
    #[serde(other)]
    Other,
}

impl Link {
    /// Each generation's billions of transfers a second, and the share of those bits that is data.
    pub const GENERATIONS: [(f64, f64); 6] = [
        (2.5, 0.8),
        (5.0, 0.8),
        (8.0, 128.0 / 130.0),
        (16.0, 128.0 / 130.0),
        (32.0, 128.0 / 130.0),
        (64.0, 242.0 / 256.0),
    ];

    /// `None` unless PCIe has such a link.
    pub fn new(generation: u32, width: u32) -> Option<Self> {
        let link = Self { generation, width };
        link.gb_per_s().filter(|_| (1..=32).contains(&width)).map(|_| link)
    }

    /// In one direction.
    pub fn gb_per_s(self) -> Option<f64> {
        let (transfers, data) = Self::GENERATIONS.get((self.generation as usize).checked_sub(1)?)?;
        Some(transfers * data * f64::from(self.width) / 8.0)
    }
}

impl std::fmt::Display for Link {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "PCIe {} \u{d7}{}", self.generation, self.width)
    }
}

impl Limits {
    /// In billions of bytes or operations a second.
    pub fn of(&self, resource: Resource, format: Option<&str>) -> Option<f64> {
        let limit = match resource {
            Resource::Memory => self.memory_gb_per_s,
            Resource::LinkOneWay => self.link?.gb_per_s(),
            Resource::LinkBothWays => Some(2.0 * self.link?.gb_per_s()?),
            Resource::VectorUnits => self.vector_units.get(format?).copied(),
            Resource::MatrixUnits => self.matrix_units.get(format?).copied(),
            Resource::Other => None,
        };
        limit.filter(|&limit| limit > 0.0)
    }
}

/// Joins two values with `join`, or takes the one that there is.
fn either<T>(first: Option<T>, second: Option<T>, join: impl FnOnce(T, T) -> T) -> Option<T> {
    match (first, second) {
        (Some(first), Some(second)) => Some(join(first, second)),
        (first, second) => first.or(second),
    }
}

impl Sensors {
    /// Takes in the readings of a later span. Its median and its means count by its number of readings.
    pub fn merge(&mut self, later: &Self) {
        let weight = later.readings as f64 / (self.readings as f64 + later.readings as f64).max(1.0);
        let mean = |own: f64, other: f64| own + weight * (other - own);
        self.readings = self.readings.saturating_add(later.readings);
        self.clock_mhz = either(self.clock_mhz, later.clock_mhz, |own, other| Clock {
            least: own.least.min(other.least),
            median: mean(own.median, other.median),
            most: own.most.max(other.most),
            ..own
        });
        self.power_w = either(self.power_w, later.power_w, mean);
        self.work_per_joule = either(self.work_per_joule, later.work_per_joule, mean);
        self.temperature_c = either(self.temperature_c, later.temperature_c, f64::max);
        self.throttling.extend(later.throttling.iter().cloned());
        self.link = self.link.max(later.link);
        self.ecc = either(self.ecc, later.ecc, |own, other| Ecc {
            new_corrected: own.new_corrected.saturating_add(other.new_corrected),
            new_uncorrected: own.new_uncorrected.saturating_add(other.new_uncorrected),
            ..other
        });
    }
}

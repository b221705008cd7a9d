//! What a result says about itself, so that no reader needs to know its benchmark.

use crate::results::sensors::Resource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Figures that one benchmark measures, and that others or the reports name.
pub const FMA_PEAK: &str = "FMA peak";
pub const BANDWIDTH: &str = "Triad";
pub const LINK: &str = "Both ways, pinned";
pub const QUEUED_LAUNCH: &str = "Queued launch";
/// The level past the last cache.
pub const MEMORY: &str = "memory";
/// The parameter that marks a size of `--headline`, which only some machines reach.
pub const HEADLINE: &str = "headline";
/// The parameter that marks a load of `clmark soak`, whose times include its checks.
pub const SOAK: &str = "soak";
/// The parameter of a stream that gives its share of the device's memory.
pub const PERCENT: &str = "percent";
/// The parameter that marks a result of `--cache cold`, and its value.
pub const CACHE: &str = "cache";
pub const COLD: &str = "cold";

/// What a rate counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Quantity {
    /// Billions of `work.bytes`.
    Bytes,
    /// Billions of `work.flops`.
    Operations,
    /// `work.tokens`.
    Tokens,
    /// Iterations, of which the time is shown.
    Time,
    /// Loads that wait for each other. The rate is the nanoseconds that one takes.
    Latency,
    /// One that a later release added.
    #[serde(other)]
    Other,
}

/// The part of the scorecard that a result belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Group {
    /// The most arithmetic that the device can do.
    Peak,
    /// A matrix product, which shows how much of the peak a program can have.
    Product,
    /// Other useful work.
    Kernel,
    /// A language model's prompt or generation.
    #[serde(rename = "language-model")]
    LanguageModel,
    /// The bandwidth of a level of the memory.
    Stream,
    /// The time of one load from a level of the memory.
    Latency,
    /// Copies between the host and the device.
    Transfer,
    /// The cost of starting a kernel.
    Launch,
    /// Work on the host, which says nothing of the device.
    Host,
    /// One that a later release added.
    #[serde(other)]
    Other,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Role {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group: Option<Group>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quantity: Option<Quantity>,
    /// The format of its numbers, such as `f32`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub format: Option<String>,
    /// The line of the scorecard that it competes for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub figure: Option<String>,
    /// What the scorecard calls that line, in plain words of up to 30 letters.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// What tables call the row, where its `name` repeats its parameters.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub short_name: Option<String>,
    /// The parameter that its rate rises with, until the device is full.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub swept: Option<String>,
    /// The figures that it cannot exceed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ceilings: Vec<String>,
    /// The level of the memory that holds its arrays.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub level: Option<String>,
    /// What bounds it, of the hardware's reported limits.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resource: Option<Resource>,
    /// `--headline` found that this size fills the device.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub fills_device: bool,
}

impl Quantity {
    pub fn unit(self) -> &'static str {
        match self {
            Self::Bytes => "GB/s",
            Self::Operations => "GFLOP/s",
            Self::Tokens => "tokens/s",
            Self::Latency => "ns",
            Self::Time | Self::Other => "launches/s",
        }
    }

    /// Whether its rate is of work, and not a time.
    pub fn counts_work(self) -> bool {
        matches!(self, Self::Bytes | Self::Operations | Self::Tokens)
    }

    /// Turns a speed, of which more is better, into a value in the unit, and back.
    pub fn in_unit(self, speed: f64) -> f64 {
        if self == Self::Latency { 1e9 / speed } else { speed }
    }
}

impl Role {
    pub fn new(group: Group, quantity: Quantity) -> Self {
        Self { group: Some(group), quantity: Some(quantity), ..Self::default() }
    }

    pub fn is_in(&self, group: Group) -> bool {
        self.group == Some(group)
    }

    #[must_use]
    pub fn in_format(self, name: &str) -> Self {
        Self { format: Some(name.into()), ..self }
    }

    #[must_use]
    pub fn figure(self, name: &str) -> Self {
        Self { figure: Some(name.into()), ..self }
    }

    #[must_use]
    pub fn titled(self, words: &str) -> Self {
        Self { title: Some(words.into()), ..self }
    }

    #[must_use]
    pub fn rising_with(self, parameter: &str) -> Self {
        Self { swept: Some(parameter.into()), ..self }
    }

    #[must_use]
    pub fn bound_by(self, resource: Resource) -> Self {
        Self { resource: Some(resource), ..self }
    }

    #[must_use]
    pub fn under(mut self, ceiling: &str) -> Self {
        self.ceilings.push(ceiling.into());
        self
    }
}

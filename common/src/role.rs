//! What a scorecard or a chart needs to know about a result. It travels in the result.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Figures that others are set against.
pub const TRIAD: &str = "Triad";
pub const PEAK: &str = "FMA peak";
pub const PEAK_F64: &str = "FMA peak, f64";
pub const LINK: &str = "Both ways, pinned";
pub const QUEUED_LAUNCH: &str = "Queued launch";
/// The level past the last cache.
pub const MEMORY: &str = "memory";
/// The parameter that marks a rung of `--headline`, which only some machines reach.
pub const HEADLINE: &str = "headline";
/// The rate unit of work that is all launch.
pub const LAUNCHES: &str = "launches/s";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Role {
    /// The line of the scorecard that it competes for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub figure: Option<String>,
    /// The parameter that its rate rises with, until the device is full.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub swept: Option<String>,
    /// The figures that it cannot exceed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ceilings: Vec<String>,
    /// The level of the memory that holds its arrays.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub level: Option<String>,
}

impl Role {
    pub fn figure(title: &str) -> Self {
        Self { figure: Some(title.into()), ..Self::default() }
    }

    pub fn level(name: &str) -> Self {
        Self {
            figure: (name != MEMORY).then(|| format!("{TRIAD} in {name}")),
            level: Some(name.into()),
            ..Self::default()
        }
    }

    #[must_use]
    pub fn rising_with(self, parameter: &str) -> Self {
        Self { swept: Some(parameter.into()), ..self }
    }

    #[must_use]
    pub fn under(mut self, ceiling: &str) -> Self {
        self.ceilings.push(ceiling.into());
        self
    }
}

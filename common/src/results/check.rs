//! What a result records of its checks.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// The checks that a result can pass. `docs/method/checks.md` describes each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "CheckKind")]
pub enum Kind {
    Reference,
    Estimate,
    Sensitivity,
    Probe,
    Perturbation,
    Digest,
    Guards,
    Shortcut,
    Ceiling,
    /// One that a later release added.
    #[serde(other)]
    Other,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Check {
    /// The error that came nearest to its tolerance; absent if it was not finite.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_error: Option<f64>,
    pub tolerance: f64,
    /// The share of the output that was compared with the full reference.
    pub coverage: f64,
    /// Absent if it was not finite.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checksum: Option<f64>,
    /// The checks that the result passed; absent if it failed one.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub passed: BTreeSet<Kind>,
}

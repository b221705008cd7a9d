//! What a run would measure, and with what. `--dry-run --json -` prints it.

use crate::results::record::{DeviceRecord, Host, Record, Tool};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Preview {
    pub tool: Tool,
    pub host: Host,
    /// A digest that tells hosts of one name apart, where the system has an identifier.
    pub host_id: Option<String>,
    pub devices: Vec<DeviceRecord>,
    /// A digest of each file that the run depends on: the executable, its libraries and its kernels.
    pub inputs: BTreeMap<String, String>,
    /// The variants that its cases have.
    pub variants: BTreeSet<String>,
    pub changes: BTreeSet<Change>,
}

/// Something that the user asked for, which a run may turn out not to use.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Change {
    Variant(String),
    Setting { name: String, value: usize },
    Edit { file: String, digest: String },
}

impl Change {
    pub fn shows_in(&self, record: &Record) -> bool {
        match self {
            Self::Variant(name) => record.variant == *name,
            Self::Setting { name, value } => {
                record.config.iter().any(|(own, used)| own.eq_ignore_ascii_case(name) && used == value)
            }
            Self::Edit { file, digest } => record.sources.get(file) == Some(digest),
        }
    }

    /// Whether a run that does not use this one misses its purpose. One of several variants or edited
    /// files may be meant for other cases.
    pub fn is_needed(&self, used: &[&Self]) -> bool {
        let is_alike = |other: &&Self| std::mem::discriminant(*other) == std::mem::discriminant(self);
        matches!(self, Self::Setting { .. }) || !used.iter().any(is_alike)
    }
}

/// Says that it had no effect, and what to do.
impl fmt::Display for Change {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Variant(name) => write!(
                formatter,
                "--variant {name} had no effect on any case; leave it out, or run cases that have that variant"
            ),
            Self::Setting { name, value } => write!(
                formatter,
                "--set {name}={value} had no effect on any case; leave it out, or check --variant and --kernel-shape"
            ),
            Self::Edit { file, .. } => write!(
                formatter,
                "the edit of {file} had no effect, since no case builds that file; run a variant and shape that do"
            ),
        }
    }
}

//! The result file. `docs/result.schema.json` is generated from these types.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

pub const SCHEMA_VERSION: u32 = 1;
/// The result that holds a device's f32 ceiling.
pub const FMA_PEAK: &str = "fma-peak";
/// The rate unit of plain floating-point work, and the only one that may be set against that ceiling.
pub const PLAIN_FLOPS: &str = "GFLOP/s";
/// The attribution that BabelStream's licence asks for.
pub const BABELSTREAM_LABEL: &str = "based on a variant of the BabelStream benchmark code";

pub type Fields = BTreeMap<String, serde_json::Value>;

/// The results of one run of one clmark executable.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ResultFile {
    #[schemars(range(min = 1, max = SCHEMA_VERSION))]
    pub schema_version: u32,
    pub benchmark: String,
    #[serde(default)]
    pub tool: Tool,
    #[serde(default)]
    pub command: Vec<String>,
    /// UTC, in RFC 3339 form.
    #[serde(default)]
    pub started: String,
    /// False until the run has ended by itself.
    pub complete: bool,
    /// Why the process died, in a file that the sweep wrote on its behalf.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub aborted: Option<String>,
    /// Text that should accompany these figures wherever they are quoted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub attribution: Option<String>,
    pub host: Host,
    pub results: Vec<Record>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Tool {
    pub version: String,
    pub commit: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Host {
    /// What comparisons call this machine.
    pub label: String,
    pub cpu: String,
    pub cores: u32,
    pub os: String,
}

/// One case on one device. Benchmark, `name`, `variant` and `params` identify it across machines.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Record {
    pub name: String,
    pub variant: String,
    /// What defines the work of one sample.
    pub params: Fields,
    pub device: DeviceRecord,
    /// How this device ran it.
    #[serde(default)]
    pub config: Fields,
    /// A collective that the device lacks was imitated through local memory.
    #[serde(default)]
    pub emulated: bool,
    pub status: Status,
    /// Present for every status but `pass`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// Doubts about the timing: `noisy`, `too-noisy` or `device-timer`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub flags: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub check: Option<Check>,
    #[serde(default)]
    pub work: Work,
    /// Wall seconds per iteration, in the order taken.
    #[serde(default)]
    pub samples_s: Vec<f64>,
    /// Kernel seconds per iteration by the device's clock; empty if there is none to trust.
    #[serde(default)]
    pub device_samples_s: Vec<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub median_s: Option<f64>,
    /// Present only where the result passed and is not flagged `too-noisy`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rate: Option<Rate>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct DeviceRecord {
    pub name: String,
    /// `cpu`, `gpu` or `other`.
    #[serde(rename = "type")]
    pub kind: String,
    pub platform: String,
    pub driver: String,
    pub compute_units: u32,
    /// The position in `--list`, which tells twin cards apart.
    pub index: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Pass,
    Unverified,
    Unsupported,
    #[default]
    Error,
    Fail,
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Unverified => "unverified",
            Self::Unsupported => "unsupported",
            Self::Error => "error",
            Self::Fail => "fail",
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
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
}

/// The least that one iteration must move and compute.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Work {
    pub bytes: u64,
    pub flops: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Rate {
    pub value: f64,
    pub unit: String,
}

/// The JSON Schema of a result file.
pub fn schema() -> String {
    format!("{:#}", schemars::schema_for!(ResultFile).as_value())
}

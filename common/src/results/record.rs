//! The result file. `docs/result.schema.json` is generated from these types.

use crate::base::text::printable;
use crate::results::check::Check;
use crate::results::flag::Flag;
use crate::results::outcome::{Outcome, Rate, Status};
use crate::results::role::{Group, Quantity, Role};
use crate::results::sensors::{Limits, Sensors};
use crate::results::soak::Soak;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use schemars::transform::RestrictFormats;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fmt;

pub const SCHEMA_VERSION: u32 = 1;
pub const LARGEST_FILE: u64 = 256 * crate::base::input::MEGABYTE;
/// The name of PoCL's platform.
pub const POCL: &str = "Portable Computing Language";
/// The name of the platform of Intel's runtime for CPUs.
pub const INTEL_RUNTIME: &str = "Intel(R) OpenCL";
/// The name of the platform of Mesa's runtime.
pub const RUSTICL: &str = "rusticl";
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
    /// Absent from the first release's files.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub setup: Option<HostSetup>,
}

/// What else about a host can change a result. What the system does not tell is left out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct HostSetup {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kernel_release: Option<String>,
    /// Family, model and stepping; on Arm, implementer, part and revision.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cpu_model: Option<String>,
    /// The bytes of each data cache that one CPU can use, by its level.
    pub caches: BTreeMap<String, u64>,
    pub memory_bytes: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub governor: Option<String>,
    /// The mode of transparent huge pages.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub huge_pages: Option<String>,
    /// The CPUs that the process may run on, as in `0-3,8`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allowed_cpus: Option<String>,
    /// Those of them on each NUMA node, where the machine has several.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub numa_nodes: BTreeMap<String, String>,
    /// The cgroup's limit, in CPUs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cpu_quota: Option<f64>,
    /// The user's variables that steer OpenCL runtimes.
    pub environment: BTreeMap<String, String>,
}

/// What the allowed CPUs did while an instance warmed up and was timed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Conditions {
    pub cpus: u32,
    pub wall_s: f64,
    /// The CPU time that the process got.
    pub cpu_s: f64,
    pub idle_s: f64,
    /// The time that a virtual machine's host gave to others.
    pub stolen_s: f64,
    /// The time that the runtime's workers waited for a CPU.
    pub waiting_s: f64,
    /// The system's load average over the last minute.
    pub load: f64,
    /// How many separate spans of time these are the sums of.
    pub spans: u32,
}

/// Ties a result of `clmark ab` to the one that the other side measured beside it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Pairing {
    /// The same on both sides, and on no other pair of processes.
    pub id: String,
    /// If so, samples with the same index were taken one after the other. If not, whole processes were.
    pub by_turns: bool,
    /// How long both processes took together.
    pub elapsed_s: f64,
    /// Both sides' variants, as in `baseline:tuned`, where each ran another.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub variants: Option<String>,
}

/// One instance on one device. Benchmark, `name`, `variant` and `params` identify it across machines.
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
    /// A digest of each kernel file that was built.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub sources: BTreeMap<String, String>,
    /// A collective that the device lacks was imitated through local memory.
    #[serde(default)]
    pub emulated: bool,
    #[serde(flatten)]
    pub outcome: Outcome,
    /// Doubts about the timing: `noisy`, `too-noisy`, `device-timer`, `contended`, `in-cache`, `drifting`,
    /// `throttled` or `narrow-vectors`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub flags: Vec<String>,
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
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub role: Option<Role>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub conditions: Option<Conditions>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pairing: Option<Pairing>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sensors: Option<Sensors>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub limits: Option<Limits>,
    /// Only from `clmark soak`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub soak: Option<Soak>,
}

impl Record {
    pub fn status(&self) -> Status {
        self.outcome.status()
    }

    pub fn rate(&self) -> Option<&Rate> {
        if let Outcome::Pass { rate, .. } = &self.outcome { rate.as_ref() } else { None }
    }

    pub fn check(&self) -> Option<&Check> {
        if let Outcome::Pass { check, .. } | Outcome::Fail { check, .. } = &self.outcome {
            check.as_ref()
        } else {
            None
        }
    }

    pub fn does_not_fit(&self) -> bool {
        matches!(self.outcome, Outcome::Unsupported { does_not_fit: true, .. })
    }

    pub fn has(&self, flag: Flag) -> bool {
        self.flags.iter().any(|name| name == flag.name())
    }

    /// The median, unless something is known to be wrong with the instance.
    pub fn sound_median_s(&self) -> Option<f64> {
        self.median_s.filter(|_| self.status() == Status::Pass)
    }

    pub fn is_in(&self, group: Group) -> bool {
        self.role.as_ref().is_some_and(|role| role.is_in(group))
    }

    /// The variant that rows match on.
    pub fn matched_variant(&self) -> &str {
        self.pairing.as_ref().and_then(|pairing| pairing.variants.as_deref()).unwrap_or(&self.variant)
    }

    pub fn raise(&mut self, flag: Flag) {
        self.flags.extend((!self.has(flag)).then(|| flag.name().into()));
    }
}

/// What tells one instance of a benchmark from the others.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Identity {
    pub name: String,
    pub variant: String,
    params: String,
}

impl Identity {
    pub fn new(name: &str, variant: &str, params: &Fields) -> Self {
        Self { name: name.into(), variant: variant.into(), params: serde_json::json!(params).to_string() }
    }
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
    /// The global memory that the driver reports.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory_bytes: Option<u64>,
    /// As Linux writes it: `0000:01:00.0`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pci_address: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uuid: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub serial: Option<String>,
}

impl DeviceRecord {
    /// Whether both describe one device. The memory of a CPU varies a little from boot to boot.
    pub fn is_same_as(&self, other: &Self) -> bool {
        Self { memory_bytes: other.memory_bytes, ..self.clone() } == *other
    }

    /// Forgets what tells it from every other of its model.
    pub fn anonymise(&mut self) {
        (self.uuid, self.serial) = (None, None);
    }
}

/// Its line in `--list`.
impl fmt::Display for DeviceRecord {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self { index, name, kind, platform, driver, compute_units, .. } = self;
        let line =
            format!("[{index}] {name} ({kind}, {compute_units} compute units; {platform}, driver {driver})");
        formatter.write_str(&printable(&line))
    }
}

/// The least that one iteration must move and compute.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Work {
    pub bytes: u64,
    pub flops: u64,
    /// Those that a language model takes in or gives out.
    #[serde(skip_serializing_if = "is_zero")]
    pub tokens: u64,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

impl Work {
    pub fn new(bytes: u64, flops: u64) -> Self {
        Self { bytes, flops, tokens: 0 }
    }

    /// Billions of bytes or operations, or else tokens or iterations, in a second, if there is any such work.
    pub fn rate(self, quantity: Quantity, seconds: f64) -> Option<f64> {
        let amount = match quantity {
            Quantity::Bytes => self.bytes as f64 / 1e9,
            Quantity::Operations => self.flops as f64 / 1e9,
            Quantity::Tokens => self.tokens as f64,
            Quantity::Time | Quantity::Latency => 1.0,
            Quantity::Other => 0.0,
        };
        (amount > 0.0).then_some(amount / seconds)
    }
}

/// The JSON Schema of a result file.
pub fn schema() -> String {
    // Strict validators refuse formats such as `uint32`, which the standard does not have.
    let generator = SchemaSettings::default().with_transform(RestrictFormats::default()).into_generator();
    format!("{:#}", generator.into_root_schema_for::<ResultFile>().as_value())
}

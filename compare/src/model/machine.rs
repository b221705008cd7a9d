//! One device under one setup, on one host.

use crate::model::cell::Cell;
use crate::model::key::Key;
use common::base::text::count;
use common::results::ceiling::Ceiling;
use common::results::record::{DeviceRecord, Host, ResultFile, Tool};
use common::results::role::Group;
use common::results::sensors::{Ecc, Limits, Link};
use regex_lite::Regex;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::{Path, PathBuf};

/// The rows that one process recorded on a machine.
pub struct Run {
    pub benchmark: String,
    pub keys: BTreeSet<Key>,
    pub complete: bool,
}

/// A process that crashed or timed out.
#[derive(Clone)]
pub struct Death {
    pub benchmark: String,
    pub command: String,
    pub cause: String,
}

impl fmt::Display for Death {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} {}", self.command, self.cause)
    }
}

pub struct Machine {
    /// Unique among the machines in a comparison.
    pub name: String,
    /// The name that it would have if its argument were the only one.
    pub name_within_argument: String,
    /// The position of the argument that it came from, and that as it was typed.
    pub argument: usize,
    pub argument_path: PathBuf,
    pub source: PathBuf,
    pub host: Host,
    /// Blank where no run got as far as a result.
    pub device: DeviceRecord,
    pub limits: Limits,
    pub price: Option<f64>,
    pub tool: Tool,
    /// The digest of each kernel file, by `benchmark/file`.
    pub kernels: BTreeMap<String, String>,
    pub used_kernel_dir: bool,
    /// The variant that this side of `clmark ab` ran, if the other ran another.
    pub sole_variant: Option<String>,
    pub dates: BTreeSet<String>,
    pub cells: BTreeMap<Key, Cell>,
    pub ceilings: Vec<Ceiling>,
    pub runs: Vec<Run>,
    pub deaths: Vec<Death>,
    pub attributions: BTreeSet<String>,
    uncorrectable: Option<[u64; 2]>,
}

/// The same as [`Machine::new_errors`], from its counts.
pub fn new_errors([before, after]: [u64; 2], earlier: Option<u64>) -> Option<String> {
    let new = after - before.min(earlier.unwrap_or(before));
    (new > 0).then(|| format!("had {}", count(new as usize, "new uncorrectable ECC error")))
}

impl Machine {
    pub fn new(
        argument: usize,
        argument_path: &Path,
        source: &Path,
        file: &ResultFile,
        device: &DeviceRecord,
    ) -> Self {
        Self {
            name: file.host.label.clone(),
            name_within_argument: String::new(),
            argument,
            argument_path: argument_path.to_owned(),
            source: source.to_owned(),
            host: file.host.clone(),
            device: device.clone(),
            limits: Limits::default(),
            price: None,
            tool: file.tool.clone(),
            kernels: BTreeMap::new(),
            used_kernel_dir: false,
            sole_variant: None,
            dates: BTreeSet::new(),
            cells: BTreeMap::new(),
            ceilings: Vec::new(),
            runs: Vec::new(),
            deaths: Vec::new(),
            attributions: BTreeSet::new(),
            uncorrectable: None,
        }
    }

    /// The rows that passed, with their rates.
    pub fn rates(&self) -> impl Iterator<Item = (&Key, &Cell, f64, &str)> {
        self.cells.iter().filter_map(|(key, cell)| cell.rate().map(|(rate, unit)| (key, cell, rate, unit)))
    }

    /// The fastest that its link ran. NVIDIA's keeps its speed under any load, and others only under copies.
    pub fn link(&self) -> Option<Link> {
        let tells =
            |cell: &&Cell| cell.role.is_in(Group::Transfer) || self.device.platform.starts_with("NVIDIA");
        self.limits.link.and(self.cells.values().filter(tells).filter_map(|cell| cell.sensors.link).max())
    }

    /// The uncorrectable errors of its memory since the driver started: before its first run, and after its last.
    pub fn uncorrectable_errors(&self) -> Option<[u64; 2]> {
        self.uncorrectable
    }

    pub fn note_errors(&mut self, Ecc { uncorrected, new_uncorrected, .. }: Ecc) {
        let before = uncorrected.saturating_sub(new_uncorrected);
        let [least, most] = self.uncorrectable.unwrap_or([before, uncorrected]);
        self.uncorrectable = Some([least.min(before), most.max(uncorrected).max(before + new_uncorrected)]);
    }

    /// Says how many are new: during its runs, or since an earlier count.
    pub fn new_errors(&self, earlier: Option<u64>) -> Option<String> {
        new_errors(self.uncorrectable?, earlier)
    }

    pub fn rounds(&self) -> usize {
        self.cells.values().map(|cell| cell.rounds.len()).max().unwrap_or(0)
    }

    /// The day on which its runs started, or the first and the last.
    pub fn date_range(&self) -> String {
        match (self.dates.first(), self.dates.last()) {
            (Some(first), Some(last)) if first != last => format!("{first} to {last}"),
            (day, _) => day.cloned().unwrap_or_default(),
        }
    }

    /// `clmark sweep --threads` names each folder by its count.
    pub fn is_part_of_thread_sweep(&self) -> bool {
        let parent = self.source.parent().and_then(Path::file_name);
        self.source.ends_with(self.device.compute_units.to_string())
            && parent.is_none_or(|name| name.to_string_lossy().ends_with("threads"))
    }

    pub fn unfinished_runs(&self) -> usize {
        self.deaths.len().max(self.runs.iter().filter(|run| !run.complete).count())
    }

    /// Whether a run of this benchmark died or was cut short.
    pub fn lost_a_run_of(&self, benchmark: &str) -> bool {
        self.deaths.iter().any(|death| death.benchmark == benchmark)
            || self.runs.iter().any(|run| !run.complete && run.benchmark == benchmark)
    }

    pub fn keep_only(&mut self, filter: &Regex) {
        self.cells.retain(|key, _| filter.is_match(&key.full_title()));
    }
}

//! Results sorted into machines, and a machine's rounds of each case pooled.

use crate::estimate::{self, Timing};
use crate::load::{Loaded, Source};
use anyhow::{Result, bail};
use common::record::{DeviceRecord, Fields, Host, Record, ResultFile, Status, Tool, Work};
use common::stats;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// What identifies a case across machines.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    pub benchmark: String,
    /// Names and values, with whole numbers apart so that they sort as numbers.
    params: Vec<(String, Option<u64>, String)>,
    pub name: String,
    pub variant: String,
}

/// A case on one machine, over all of its rounds.
pub struct Cell {
    pub params: Fields,
    /// The worst of any round.
    pub status: Status,
    pub reason: Option<String>,
    pub emulated: bool,
    pub flags: BTreeSet<String>,
    pub work: Work,
    pub rounds: Vec<Vec<f64>>,
    /// Present if every round passed.
    pub timing: Option<Timing>,
    /// What one iteration adds to the rate, and the rate's unit.
    rated: Option<(f64, String)>,
}

/// One device under one driver and one build, on one host.
pub struct Machine {
    /// Unique among the machines in a comparison.
    pub name: String,
    pub source: PathBuf,
    pub host: Host,
    pub device: DeviceRecord,
    pub tool: Tool,
    pub cells: BTreeMap<Key, Cell>,
    /// Runs that died: the benchmark, and what happened.
    pub aborted: Vec<(String, String)>,
    pub attributions: BTreeSet<String>,
}

impl Key {
    fn new(benchmark: &str, record: &Record) -> Self {
        let param =
            |(name, value): (&String, &serde_json::Value)| (name.clone(), value.as_u64(), value.to_string());
        let params = record.params.iter().map(param).collect();
        Self {
            benchmark: benchmark.into(),
            params,
            name: record.name.clone(),
            variant: record.variant.clone(),
        }
    }

    pub fn number(&self, name: &str) -> Option<u64> {
        self.params.iter().find(|param| param.0 == name)?.1
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.params.iter().find(|param| param.0 == name).map(|param| param.2.trim_matches('"'))
    }

    pub fn params_text(&self) -> String {
        let pairs = self.params.iter().map(|(name, _, value)| format!("{name}={}", value.trim_matches('"')));
        pairs.collect::<Vec<_>>().join(" ")
    }

    /// The name, less what blocked-transform's repeats from its parameters.
    pub fn short_name(&self) -> &str {
        if self.name.starts_with("Runtime_BlockedTransform_") { "transform" } else { &self.name }
    }

    pub fn title(&self) -> String {
        format!("{} {} {}", self.short_name(), self.variant, self.params_text())
    }

    pub fn with_variant(&self, variant: &str) -> Self {
        Self { variant: variant.into(), ..self.clone() }
    }
}

impl Cell {
    fn new(record: &Record) -> Self {
        Self {
            params: record.params.clone(),
            status: record.status,
            reason: record.reason.clone(),
            emulated: false,
            flags: BTreeSet::new(),
            work: record.work,
            rounds: Vec::new(),
            timing: None,
            rated: None,
        }
    }

    fn add(&mut self, record: Record) {
        if record.status > self.status {
            (self.status, self.reason) = (record.status, record.reason);
        }
        self.emulated |= record.emulated;
        self.flags.extend(record.flags);
        // A copy of a file is no second opinion.
        if record.status != Status::Pass || self.rounds.contains(&record.samples_s) {
            return;
        }
        if let Some(rate) = record.rate.filter(|rate| rate.value > 0.0) {
            let median_s = record.median_s.unwrap_or_else(|| stats::median(&record.samples_s));
            self.rated = Some((rate.value * median_s, rate.unit));
        }
        self.rounds.push(record.samples_s);
    }

    /// The rate at the pooled time, and its unit.
    pub fn rate(&self) -> Option<(f64, &str)> {
        let (amount, unit) = self.rated.as_ref()?;
        Some((amount / self.timing?.seconds(), unit))
    }
}

impl Machine {
    fn new(source: &Path, file: &ResultFile, device: &DeviceRecord) -> Self {
        Self {
            name: file.host.label.clone(),
            source: source.to_owned(),
            host: file.host.clone(),
            device: device.clone(),
            tool: file.tool.clone(),
            cells: BTreeMap::new(),
            aborted: Vec::new(),
            attributions: BTreeSet::new(),
        }
    }

    /// The cases that passed, with their rates.
    pub fn rates(&self) -> impl Iterator<Item = (&Key, &Cell, f64, &str)> {
        self.cells.iter().filter_map(|(key, cell)| cell.rate().map(|(rate, unit)| (key, cell, rate, unit)))
    }

    pub fn rounds(&self) -> usize {
        self.cells.values().map(|cell| cell.rounds.len()).max().unwrap_or(0)
    }
}

/// Hosts of a cluster may share a label, so each sweep's own folder keeps them apart.
fn sweep_folder<'a>(path: &'a Path, argument: &'a Path) -> &'a Path {
    let mut folders = path.ancestors().skip(1).take_while(|folder| folder.starts_with(argument));
    folders.find(|folder| folder.join("sweep.txt").is_file()).unwrap_or(argument)
}

fn machines_in(Source { argument, files }: Source) -> Result<Vec<Machine>> {
    let (mut machines, mut deaths) = (Vec::<Machine>::new(), Vec::new());
    for Loaded { path, mut file } in files {
        let source = sweep_folder(&path, &argument);
        if let Some(reason) = &file.aborted {
            let what = format!("{} {reason}", file.command.join(" "));
            deaths.push((source.to_owned(), file.host.label.clone(), file.benchmark.clone(), what));
            continue;
        }
        for record in std::mem::take(&mut file.results) {
            let is_this = |machine: &Machine| {
                (&machine.host.label, &machine.device, &machine.tool, &*machine.source)
                    == (&file.host.label, &record.device, &file.tool, source)
            };
            let index = machines.iter().rposition(is_this).unwrap_or_else(|| {
                machines.push(Machine::new(source, &file, &record.device));
                machines.len() - 1
            });
            let machine = &mut machines[index];
            machine.attributions.extend(file.attribution.clone());
            machine
                .cells
                .entry(Key::new(&file.benchmark, &record))
                .or_insert_with(|| Cell::new(&record))
                .add(record);
        }
    }
    for machine in &mut machines {
        let own =
            deaths.iter().filter(|death| (&death.0, &death.1) == (&machine.source, &machine.host.label));
        machine.aborted = own.map(|death| (death.2.clone(), death.3.clone())).collect();
        let restlessness = estimate::restlessness(machine.cells.values().flat_map(|cell| &cell.rounds));
        for cell in machine.cells.values_mut().filter(|cell| cell.status == Status::Pass) {
            cell.timing = Some(Timing::from_rounds(&cell.rounds, restlessness));
        }
    }
    if machines.is_empty() {
        bail!("{} holds no finished results; run the benchmarks again", argument.display());
    }
    Ok(machines)
}

/// Adds to names that clash whatever tells those machines apart.
fn name_uniquely(machines: &mut [Machine]) {
    let details: [fn(&Machine) -> String; 6] = [
        |machine| machine.device.name.clone(),
        |machine| format!("driver {}", machine.device.driver),
        |machine| machine.source.file_name().unwrap_or_default().to_string_lossy().into_owned(),
        |machine| machine.source.display().to_string(),
        |machine| format!("device {}", machine.device.index),
        |machine| machine.tool.commit.clone(),
    ];
    for detail in details {
        let before: Vec<_> = machines.iter().map(|machine| (machine.name.clone(), detail(machine))).collect();
        for (machine, (name, own)) in machines.iter_mut().zip(&before) {
            if before.iter().any(|other| other.0 == *name && other.1 != *own) {
                machine.name = format!("{name} ({own})");
            }
        }
    }
    let names: Vec<_> = machines.iter().map(|machine| machine.name.clone()).collect();
    for (index, machine) in machines.iter_mut().enumerate() {
        if machine.name.is_empty() || names[..index].contains(&machine.name) {
            machine.name += &format!(" #{}", index + 1);
        }
    }
}

pub fn gather(sources: Vec<Source>) -> Result<Vec<Machine>> {
    let mut machines = Vec::new();
    for source in sources {
        machines.extend(machines_in(source)?);
    }
    name_uniquely(&mut machines);
    Ok(machines)
}

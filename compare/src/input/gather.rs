//! Sorting results into machines. Only like runs are pooled as rounds.

use crate::input::load::{Loaded, Source};
use crate::input::own_flags;
use crate::model::cell::{self, Cell};
use crate::model::key::Key;
use crate::model::machine::{Death, Machine, Run};
use crate::model::{naming, setup};
use crate::statistics::estimate;
use common::results::ceiling::Ceiling;
use common::results::record::{DeviceRecord, Record, ResultFile};
use std::collections::BTreeMap;
use std::path::PathBuf;

fn add_run(machine: &mut Machine, file: &ResultFile, records: Vec<Record>) {
    let mut run =
        Run { benchmark: file.benchmark.clone(), keys: Default::default(), complete: file.complete };
    for record in records {
        let key = Key::new(&file.benchmark, &record);
        machine.kernels.extend(kernels(file, &record));
        machine.ceilings.extend(Ceiling::of(&record));
        record.limits.iter().for_each(|limits| machine.limits.clone_from(limits));
        record.sensors.iter().filter_map(|sensors| sensors.ecc).for_each(|ecc| machine.note_errors(ecc));
        if key.variant != record.variant {
            machine.sole_variant = Some(record.variant.clone());
        }
        machine.used_kernel_dir |= record.config.contains_key("kernel_dir");
        let cell = machine.cells.entry(key.clone()).or_insert_with(|| Cell::new(&record, &file.started));
        if file.started < cell.started {
            cell.started.clone_from(&file.started);
        }
        cell.add(record);
        run.keys.insert(key);
    }
    machine.runs.push(run);
    // A label that is no sentence, such as "based on ...", is said of its benchmark.
    machine.attributions.extend(file.attribution.as_ref().map(|text| {
        match text.starts_with(char::is_lowercase) {
            true => format!("The {} results are {text}.", file.benchmark),
            false => text.clone(),
        }
    }));
    machine.dates.extend(file.started.get(..10).map(str::to_owned));
}

fn kernels(file: &ResultFile, record: &Record) -> impl Iterator<Item = (String, String)> {
    record.sources.iter().map(|(name, digest)| (format!("{}/{name}", file.benchmark), digest.clone()))
}

/// Whether the machine has run this row, or built its kernels, in another way.
fn conflicts(machine: &Machine, file: &ResultFile, record: &Record, in_sweep: bool) -> bool {
    let differs = |cell: &Cell| {
        let settings = cell.settings.as_ref().zip(cell::settings(record));
        settings.is_some_and(|(known, mut own)| {
            // The system may grant huge pages to one round of a sweep and not to the next.
            own.extend(
                known
                    .get_key_value("huge_pages")
                    .filter(|_| in_sweep)
                    .map(|(name, value)| (name.clone(), value.clone())),
            );
            *known != own || cell.sources != record.sources || cell.work != record.work
        })
    };
    // One case of a sweep may have kernels of its own.
    let is_rebuilt = |(name, own)| !in_sweep && machine.kernels.get(&name).is_some_and(|known| *known != own);
    let power_limits = machine.limits.power_w.zip(record.limits.as_ref().and_then(|limits| limits.power_w));
    machine.cells.get(&Key::new(&file.benchmark, record)).is_some_and(differs)
        || power_limits.is_some_and(|(known, own)| !in_sweep && known != own)
        || kernels(file, record).any(is_rebuilt)
}

fn pool(
    machines: &mut Vec<Machine>,
    blank: Machine,
    file: &ResultFile,
    records: Vec<Record>,
    in_sweep: bool,
) {
    let is_like = |machine: &Machine| {
        (&machine.host.label, &machine.source) == (&blank.host.label, &blank.source)
            && machine.device.is_same_as(&blank.device)
            && setup::host_facts(machine) == setup::host_facts(&blank)
            && !records.iter().any(|record| conflicts(machine, file, record, in_sweep))
    };
    let edited = records.iter().any(|record| record.config.contains_key("kernel_dir"));
    let like = (0..machines.len()).filter(|&index| is_like(&machines[index]));
    let index = like.min_by_key(|&index| machines[index].used_kernel_dir != edited).unwrap_or_else(|| {
        machines.push(blank);
        machines.len() - 1
    });
    add_run(&mut machines[index], file, records);
}

/// A run with no result names no device, so it counts against every machine of its label.
fn add_lost_run(machines: &mut Vec<Machine>, blank: Machine, file: &ResultFile) {
    let is_own =
        |machine: &Machine| (&machine.source, &machine.host.label) == (&blank.source, &file.host.label);
    let mut own: Vec<_> = (0..machines.len()).filter(|&index| is_own(&machines[index])).collect();
    if own.is_empty() {
        own.push(machines.len());
        machines.push(blank);
    }
    for index in own {
        let Some(cause) = file.aborted.clone() else {
            add_run(&mut machines[index], file, Vec::new());
            continue;
        };
        machines[index].deaths.push(Death {
            benchmark: file.benchmark.clone(),
            command: file.command.join(" "),
            cause,
        });
    }
}

pub fn machines_in(position: usize, Source { argument, files }: Source) -> Vec<Machine> {
    let mut machines = Vec::new();
    // Hosts of a cluster may share a label, so each sweep's own folder keeps them apart.
    let blank = |sweep: &Option<PathBuf>, file: &ResultFile, device: &DeviceRecord| {
        let own = sweep.as_ref().filter(|sweep| sweep.starts_with(&argument));
        Machine::new(position, &argument, own.unwrap_or(&argument), file, device)
    };
    let (lost, mut files): (Vec<_>, _) =
        files.into_iter().partition(|loaded| loaded.file.aborted.is_some() || loaded.file.results.is_empty());
    own_flags::mark(&mut files);
    for Loaded { sweep, mut file, .. } in files {
        let mut by_device = BTreeMap::<(u32, DeviceRecord), Vec<Record>>::new();
        for record in std::mem::take(&mut file.results) {
            by_device.entry((record.device.index, record.device.clone())).or_default().push(record);
        }
        for ((_, device), records) in by_device {
            pool(&mut machines, blank(&sweep, &file, &device), &file, records, sweep.is_some());
        }
    }
    for Loaded { sweep, file, .. } in lost {
        add_lost_run(&mut machines, blank(&sweep, &file, &DeviceRecord::default()), &file);
    }
    for machine in &mut machines {
        let rounds = machine.cells.values().flat_map(|cell| &cell.rounds);
        let typical_spread = estimate::typical_spread(rounds.map(|round| &round.samples_s[..]));
        machine.cells.values_mut().for_each(|cell| cell.estimate(typical_spread, &machine.ceilings));
    }
    machines
}

/// At least one for each source.
pub fn machines(sources: Vec<Source>) -> Vec<Machine> {
    let mut machines: Vec<_> = sources
        .into_iter()
        .enumerate()
        .flat_map(|(position, source)| machines_in(position, source))
        .collect();
    naming::name_uniquely(&mut machines);
    machines
}

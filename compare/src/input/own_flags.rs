//! In one sweep the setup is the same throughout, so whatever differs between its commands belongs to a case.

use crate::input::load::Loaded;
use crate::model::key::Key;
use common::results::record::DeviceRecord;
use std::collections::{BTreeMap, BTreeSet};

/// The parameters that tell apart rows which would otherwise be the same.
const CASE: &str = "case";
const THREADS: &str = "threads";

/// Each flag with its values, less those that differ from round to round.
fn phrases(command: &[String]) -> BTreeSet<String> {
    let phrases = command.chunk_by(|_, next| !next.starts_with('-')).map(|words| words.join(" "));
    phrases
        .filter(|phrase| !phrase.starts_with("--json") && phrase != common::measure::protocol::FLAG)
        .collect()
}

/// A case with a `--threads` of its own runs on a part of the sweep's device.
fn mark_threads(files: &mut [&mut Loaded]) {
    let chip = |device: &DeviceRecord| DeviceRecord { compute_units: 0, ..device.clone() };
    let mut most = BTreeMap::<DeviceRecord, u32>::new();
    for record in files.iter().flat_map(|loaded| &loaded.file.results) {
        let units = most.entry(chip(&record.device)).or_default();
        *units = record.device.compute_units.max(*units);
    }
    let has_threads =
        |loaded: &&mut &mut Loaded| loaded.file.command.iter().any(|word| word.starts_with("--threads"));
    for record in files.iter_mut().filter(has_threads).flat_map(|loaded| &mut loaded.file.results) {
        let whole = most[&chip(&record.device)];
        let own = std::mem::replace(&mut record.device.compute_units, whole);
        record.params.extend((own != whole).then(|| (THREADS.to_owned(), own.into())));
    }
}

/// Where several commands give one row, each gets the words that not all of them have.
fn mark_twins(files: &mut [&mut Loaded]) {
    let mut shared = BTreeMap::<Key, BTreeSet<String>>::new();
    for Loaded { file, .. } in files.iter().map(|loaded| &**loaded) {
        let own = phrases(&file.command);
        for record in &file.results {
            let words = shared.entry(Key::new(&file.benchmark, record)).or_insert_with(|| own.clone());
            words.retain(|phrase| own.contains(phrase));
        }
    }
    for Loaded { file, .. } in files.iter_mut().map(|loaded| &mut **loaded) {
        let own = phrases(&file.command);
        for record in &mut file.results {
            let distinct: Vec<_> =
                own.difference(&shared[&Key::new(&file.benchmark, record)]).cloned().collect();
            record
                .params
                .extend((!distinct.is_empty()).then(|| (CASE.to_owned(), distinct.join(" ").into())));
        }
    }
}

pub fn mark(files: &mut [Loaded]) {
    let mut sweeps = BTreeMap::<_, Vec<_>>::new();
    for loaded in files {
        if let Some(sweep) = loaded.sweep.clone() {
            sweeps.entry(sweep).or_default().push(loaded);
        }
    }
    for files in sweeps.values_mut() {
        mark_threads(files);
        mark_twins(files);
    }
}

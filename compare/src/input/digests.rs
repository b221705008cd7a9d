//! Boiling each sweep down as it is read, so that years of them fit in memory.

use crate::input::anonymous::Aliases;
use crate::input::gather;
use crate::input::load::{self, Loaded, Source};
use crate::model::cell::Cell;
use crate::model::key::Key;
use crate::model::machine::Machine;
use crate::model::setup;
use crate::model::timeline::{Failure, Point, RowFacts};
use anyhow::{Result, anyhow};
use common::results::outcome::Status;
use common::results::stats;
use jiff::Timestamp;
use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

/// A row, with its bytes and operations, since times of other work do not compare.
pub type RowIdentity = (Key, [u64; 2]);
/// Each row's number and facts.
pub type Rows = BTreeMap<RowIdentity, (usize, RowFacts)>;

/// One copy of each row's title, for all the nights.
type Titles = BTreeSet<Arc<str>>;

/// What may tell two devices of one host apart.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Device {
    pub label: String,
    /// Empty where every run died.
    pub kind: String,
    pub hardware: String,
    pub platform: String,
    pub compute_units: u32,
    pub index: u32,
}

/// What one sweep, or one loose run, says of one device.
pub struct Digest {
    pub device: Device,
    pub started: Timestamp,
    pub folder: PathBuf,
    pub is_loose: bool,
    pub setup: BTreeMap<String, String>,
    /// By the row's number.
    pub points: BTreeMap<usize, Point>,
    pub failures: Vec<Failure>,
    /// These four are as a night has them.
    pub passed: Vec<Arc<str>>,
    pub set_aside: Vec<(Arc<str>, String)>,
    pub untimed: Vec<(Key, RowFacts, Status)>,
    pub uncorrectable_errors: Option<[u64; 2]>,
    pub attributions: BTreeSet<String>,
}

fn point(cell: &Cell) -> Option<Point> {
    cell.timing?;
    let mut settings = DefaultHasher::new();
    cell.settings.hash(&mut settings);
    Some(Point {
        night: 0,
        started: cell.started.clone(),
        log_s: stats::median(&cell.medians_s()).ln(),
        settings: settings.finish(),
        contended: cell.is_contended(),
    })
}

fn failures(machine: &Machine) -> Vec<Failure> {
    let failed = machine.cells.iter().filter(|(_, cell)| cell.status() >= Status::Error);
    let rows = failed.map(|(key, cell)| Failure {
        what: key.full_title(),
        cause: format!("is {}", cell.status_and_reason()),
        is_wrong_result: cell.status() == Status::Fail,
    });
    let deaths = machine.deaths.iter().map(|death| Failure {
        what: death.command.clone(),
        cause: death.cause.clone(),
        is_wrong_result: false,
    });
    rows.chain(deaths).collect()
}

fn digests(files: Vec<Loaded>, shared: &Mutex<(Rows, Titles)>) -> Result<Vec<Digest>> {
    let start = |Loaded { path, file, .. }: &Loaded| {
        file.started.parse::<Timestamp>().map_err(|_| {
            anyhow!("cannot use {}: its `started` is not a time such as 2026-03-07T02:00:00Z; mend it, or take the file out", path.display())
        })
    };
    let started = files.iter().map(start).collect::<Result<Vec<_>>>()?.into_iter().min().unwrap_or_default();
    let (path, sweep) = (&files[0].path, load::sweep_of(&files[0].path));
    let (folder, is_loose) =
        (sweep.or(path.parent()).map(Path::to_owned).unwrap_or_default(), sweep.is_none());
    let digest = |machine: Machine| {
        let (rows, titles) = &mut *shared.lock().unwrap_or_else(PoisonError::into_inner);
        let (mut passed, mut set_aside) = (Vec::new(), Vec::new());
        for (key, cell) in &machine.cells {
            let title = Arc::from(key.lasting_title(&cell.role));
            let title = titles.get(&title).cloned().unwrap_or(title);
            titles.insert(Arc::clone(&title));
            match cell.status() {
                Status::Pass => passed.push(title),
                Status::Unsupported | Status::Unverified => set_aside.push((title, cell.status_and_reason())),
                Status::Error | Status::Fail => {}
            }
        }
        let mut number = |key: &Key, cell: &Cell| {
            let next = rows.len();
            rows.entry((key.clone(), [cell.work.bytes, cell.work.flops]))
                .or_insert_with(|| (next, RowFacts::of(cell)))
                .0
        };
        let points = machine
            .cells
            .iter()
            .filter_map(|(key, cell)| point(cell).map(|point| (number(key, cell), point)));
        let untimed = machine.cells.iter().filter(|(_, cell)| cell.timing.is_none());
        Digest {
            points: points.collect(),
            untimed: untimed.map(|(key, cell)| (key.clone(), RowFacts::of(cell), cell.status())).collect(),
            device: Device {
                label: machine.host.label.clone(),
                kind: machine.device.kind.clone(),
                hardware: setup::hardware(&machine).into(),
                platform: machine.device.platform.clone(),
                compute_units: machine.device.compute_units,
                index: machine.device.index,
            },
            started,
            folder: folder.clone(),
            is_loose,
            setup: setup::snapshot(&machine),
            failures: failures(&machine),
            passed,
            set_aside,
            uncorrectable_errors: machine.uncorrectable_errors(),
            attributions: machine.attributions,
        }
    };
    Ok(gather::machines_in(0, Source { argument: folder.clone(), files }).into_iter().map(digest).collect())
}

/// In the order in which they started.
pub fn read(arguments: &[PathBuf], aliases: Option<&Aliases>) -> Result<(Vec<Digest>, Rows)> {
    let shared = Mutex::default();
    let sweeps = load::each_sweep(arguments, |mut files| {
        aliases
            .into_iter()
            .for_each(|aliases| files.iter_mut().for_each(|loaded| aliases.scrub_file(&mut loaded.file)));
        match load::sweep_of(&files[0].path) {
            Some(_) => Ok(vec![digests(files, &shared)?]),
            // A loose file may hold the runs of many nights.
            None => files.into_iter().map(|run| digests(vec![run], &shared)).collect::<Result<_>>(),
        }
    })?;
    let mut all: Vec<_> = sweeps.into_iter().flatten().flatten().collect();
    all.sort_by_key(|digest| digest.started);
    if let Some(aliases) = aliases {
        all.iter_mut().for_each(|digest| digest.device.label = aliases.of("host", &digest.device.label));
    }
    Ok((all, shared.into_inner().unwrap_or_else(PoisonError::into_inner).0))
}

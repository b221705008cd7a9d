//! One fresh pair of processes for one case.

use crate::ab::evidence::Wanted;
use crate::ab::side::Side;
use crate::ab::turns;
use crate::cases::list::CaseLine;
use crate::run::progress::Progress;
use crate::store::folder::{self, Slot};
use crate::store::live_process::LiveProcess;
use anyhow::Result;
use common::measure::protocol::Reply;
use common::results::record::{Identity, Pairing, Record};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use std::collections::HashSet;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::time::Instant;

/// How each side ended. `None` is a time-out.
type Endings = [Option<ExitStatus>; 2];

pub struct PairRunner<'a> {
    pub sides: &'a [Side; 2],
    pub progress: &'a Progress,
    random: SmallRng,
    /// The stems of the cases that are too large for two processes at once.
    too_large: HashSet<String>,
}

/// Where each side runs another variant, its rows match the other's under a joint name; see `Pairing::variants`.
/// A row that both sides have, such as a peak, keeps its own.
fn joint_name(sides: &[Side; 2], case: &CaseLine, row: &Identity, others: &[Identity]) -> Option<String> {
    let [a, b] = sides.each_ref().map(|side| side.launcher.variants_of(case));
    let is_one = |name: &str| !["", "all"].contains(&name) && !name.contains(',');
    (is_one(&a) && is_one(&b) && a != b && !others.contains(row)).then(|| format!("{a}:{b}"))
}

/// Where a result waits for its partner. `compare` passes over hidden files.
fn draft(slot: &Slot) -> PathBuf {
    slot.result.with_file_name(".unpaired.json")
}

impl<'a> PairRunner<'a> {
    pub fn new(sides: &'a [Side; 2], progress: &'a Progress) -> Self {
        Self { sides, progress, random: SmallRng::from_os_rng(), too_large: HashSet::new() }
    }

    /// Runs the jobs that have an open row. `None` if the two would not fit in memory.
    fn in_turns(&mut self, case: &CaseLine, slots: &[Slot; 2], wanted: &Wanted) -> Result<Option<Endings>> {
        let start = |side: usize| {
            LiveProcess::start(&self.sides[side].launcher, case, &slots[side], &draft(&slots[side]))
        };
        let (mut processes, mut offers) = ([start(0)?, start(1)?], Vec::new());
        for side in &mut processes {
            offers.push(match side.receive()? {
                Some(Reply::Jobs { fits_twice: false, .. }) => {
                    self.progress.line(&format!(
                        "note: two processes do not fit in memory together, so {} alternates as whole processes",
                        case.words
                    ));
                    self.too_large.insert(case.stem.clone());
                    return Ok(None);
                }
                Some(Reply::Jobs { jobs, .. }) => jobs,
                _ => Vec::new(),
            });
        }
        let offered = [offers[0].concat(), offers[1].concat()];
        for (jobs, others) in offers.iter_mut().zip(offered.iter().rev()) {
            for row in jobs.iter_mut().flatten() {
                row.variant = joint_name(self.sides, case, row, others).unwrap_or(row.variant.clone());
            }
        }
        let jobs = offers[0].iter().chain(offers[1].iter().filter(|job| !offers[0].contains(job)));
        for job in jobs.filter(|job| job.iter().any(|row| wanted.has(row))) {
            let numbers = offers.iter().map(|offer| offer.iter().position(|offered| offered == job));
            let jobs = processes.iter_mut().zip(numbers).filter_map(|(side, number)| Some((side, number?)));
            let open: Vec<_> = job.iter().map(|row| wanted.has(row)).collect();
            turns::take(jobs.collect(), &open, &mut self.random)?;
        }
        processes.iter_mut().for_each(LiveProcess::dismiss);
        let [mut a, mut b] = processes;
        Ok(Some([a.wait()?, b.wait()?]))
    }

    fn one_after_the_other(&mut self, case: &CaseLine, slots: &[Slot; 2]) -> Result<Endings> {
        let mut endings = [None; 2];
        for side in if self.random.random() { [0, 1] } else { [1, 0] } {
            endings[side] = slots[side].run(&self.sides[side].launcher, case, &draft(&slots[side]))?;
        }
        Ok(endings)
    }

    /// Files both sides' results, and says how a side died if one did.
    pub fn run_pair(&mut self, case: &CaseLine, round: u64, wanted: &Wanted) -> Result<Option<String>> {
        let (slots, start) =
            (self.sides.each_ref().map(|side| side.folder.slot(round, case)), Instant::now());
        // A draft is there only if an earlier run was interrupted.
        let discard_drafts = || slots.iter().for_each(|slot| drop(std::fs::remove_file(draft(slot))));
        discard_drafts();
        let in_turns =
            if self.too_large.contains(&case.stem) { None } else { self.in_turns(case, &slots, wanted)? };
        let endings = in_turns.map_or_else(|| self.one_after_the_other(case, &slots), Ok)?;
        let id = format!("{:016x}", self.random.random::<u64>());
        let pairing = Pairing {
            id,
            variants: None,
            by_turns: in_turns.is_some(),
            elapsed_s: start.elapsed().as_secs_f64(),
        };

        let files = slots.each_ref().map(|slot| folder::read_result(&draft(slot)));
        let identify = |record: &Record| Identity::new(&record.name, &record.variant, &record.params);
        let rows = files
            .each_ref()
            .map(|file| file.iter().flat_map(|file| &file.results).map(identify).collect::<Vec<_>>());
        let mut deaths = Vec::new();
        for (index, file) in files.into_iter().enumerate() {
            let (side, slot, ending) = (&self.sides[index], &slots[index], endings[index]);
            if let Some(mut file) = file {
                for (record, row) in file.results.iter_mut().zip(&rows[index]) {
                    let variants = joint_name(self.sides, case, row, &rows[1 - index]);
                    record.pairing = Some(Pairing { variants, ..pairing.clone() });
                }
                folder::write_result(&slot.result, &file)?;
            }
            let cause = slot.settle(&side.launcher, case, ending)?;
            deaths
                .extend(cause.map(|cause| format!("side {} {cause}; see {}", side.name, slot.log.display())));
        }
        discard_drafts();
        Ok((!deaths.is_empty()).then(|| deaths.join("; ")))
    }
}

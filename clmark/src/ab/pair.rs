//! One fresh pair of processes for one case.

use super::Side;
use super::evidence::Evidence;
use super::player::Player;
use super::turns;
use crate::cases::Case;
use crate::folder::{self, Slot};
use crate::progress::Progress;
use anyhow::Result;
use common::record::Pairing;
use common::turns::{FLAG, Reply};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use std::collections::HashMap;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::time::Instant;

/// How each side ended. `None` is a time-out.
type Endings = [Option<ExitStatus>; 2];

pub struct Referee<'a> {
    sides: &'a [Side; 2],
    progress: &'a Progress,
    random: SmallRng,
    /// See `Pairing::variants`.
    variants: Option<String>,
    /// By each case's stem, once known.
    takes_turns: HashMap<String, bool>,
}

/// Where a result waits for its partner. `compare` passes over hidden files.
fn draft(slot: &Slot) -> PathBuf {
    slot.result.with_file_name(".unpaired.json")
}

impl<'a> Referee<'a> {
    pub fn new(sides: &'a [Side; 2], progress: &'a Progress) -> Self {
        let [a, b] = sides.each_ref().map(|side| {
            side.setup.arguments.values("--variant").collect::<Vec<_>>().join(",").to_lowercase()
        });
        let is_one = |name: &str| !["", "all"].contains(&name) && !name.contains(',');
        let variants = (is_one(&a) && is_one(&b) && a != b).then(|| format!("{a}:{b}"));
        Self { sides, progress, variants, random: SmallRng::from_os_rng(), takes_turns: HashMap::new() }
    }

    fn give_up_turns(&mut self, case: &Case, reason: &str) {
        self.progress.line(&format!("note: {reason}, so {} alternates as whole processes", case.words));
        self.takes_turns.insert(case.stem.clone(), false);
    }

    fn can_take_turns(&mut self, case: &Case) -> Result<bool> {
        if !self.takes_turns.contains_key(&case.stem) {
            self.takes_turns.insert(case.stem.clone(), true);
            for side in self.sides {
                if !side.setup.has_flag(case.benchmark(), FLAG)? {
                    self.give_up_turns(case, &format!("side {} cannot take turns", side.name));
                    break;
                }
            }
        }
        Ok(self.takes_turns[&case.stem])
    }

    /// Runs the jobs that have an open row. `None` if the two would not fit in memory.
    fn in_turns(&mut self, case: &Case, slots: &[Slot; 2], evidence: &Evidence) -> Result<Option<Endings>> {
        let start =
            |side: usize| Player::start(&self.sides[side].setup, case, &slots[side], &draft(&slots[side]));
        let (mut players, mut offers) = ([start(0)?, start(1)?], Vec::new());
        for player in &mut players {
            offers.push(match player.receive()? {
                Some(Reply::Jobs { fits_twice: false, .. }) => {
                    self.give_up_turns(case, "two processes do not fit in memory together");
                    return Ok(None);
                }
                Some(Reply::Jobs { mut jobs, .. }) => {
                    for (row, variants) in jobs.iter_mut().flatten().zip(self.variants.iter().cycle()) {
                        row.variant.clone_from(variants);
                    }
                    jobs
                }
                _ => Vec::new(),
            });
        }
        let jobs = offers[0].iter().chain(offers[1].iter().filter(|job| !offers[0].contains(job)));
        for job in jobs.filter(|job| job.iter().any(|row| evidence.is_open(row))) {
            let numbers = offers.iter().map(|offer| offer.iter().position(|offered| offered == job));
            let entrants =
                players.iter_mut().zip(numbers).filter_map(|(player, number)| Some((player, number?)));
            let open: Vec<_> = job.iter().map(|row| evidence.is_open(row)).collect();
            turns::play(entrants.collect(), &open, &mut self.random)?;
        }
        players.iter_mut().for_each(Player::dismiss);
        let [a, b] = players;
        Ok(Some([a.wait()?, b.wait()?]))
    }

    fn one_after_the_other(&mut self, case: &Case, slots: &[Slot; 2]) -> Result<Endings> {
        let mut endings = [None; 2];
        for side in if self.random.random() { [0, 1] } else { [1, 0] } {
            endings[side] = slots[side].run(&self.sides[side].setup, case, &draft(&slots[side]))?;
        }
        Ok(endings)
    }

    /// Files both sides' results, and says how a side died if one did.
    pub fn run_pair(&mut self, case: &Case, round: u64, evidence: &Evidence) -> Result<Option<String>> {
        let (slots, start) =
            (self.sides.each_ref().map(|side| side.folder.slot(round, case)), Instant::now());
        // A draft is there only if an earlier run was interrupted.
        let discard_drafts = || slots.iter().for_each(|slot| drop(std::fs::remove_file(draft(slot))));
        discard_drafts();
        let in_turns = if self.can_take_turns(case)? { self.in_turns(case, &slots, evidence)? } else { None };
        let endings = in_turns.map_or_else(|| self.one_after_the_other(case, &slots), Ok)?;
        let id = format!("{:016x}", self.random.random::<u64>());
        let pairing = Pairing {
            id,
            variants: self.variants.clone(),
            by_turns: in_turns.is_some(),
            elapsed_s: start.elapsed().as_secs_f64(),
        };

        let mut deaths = Vec::new();
        for ((side, slot), ending) in self.sides.iter().zip(&slots).zip(endings) {
            if let Some(mut file) = folder::read_result(&draft(slot)) {
                file.results.iter_mut().for_each(|record| record.pairing = Some(pairing.clone()));
                folder::write_result(&slot.result, &file)?;
            }
            let cause = slot.settle(&side.setup, case, ending)?;
            deaths
                .extend(cause.map(|cause| format!("side {} {cause}; see {}", side.name, slot.log.display())));
        }
        discard_drafts();
        Ok((!deaths.is_empty()).then(|| deaths.join("; ")))
    }
}

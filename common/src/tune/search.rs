//! The search has three phases. It tries the cost model's best candidates. It goes on by simulated annealing (Kirkpatrick,
//! Gelatt and Vecchi, 1983), with every neighbour of the best point tried first. Then the fastest few are timed in turns,
//! and one replaces the incumbent only if a paired t-test says that it is faster.

use crate::results::stats;
use crate::tune::space::{Knobs, Point, Space, describe};
use crate::tune::trial::{Bench, Loss, Trial};
use crate::warn;
use anyhow::{Result, bail};
use rand::{Rng, SeedableRng, rngs::SmallRng};
use std::collections::{HashSet, VecDeque};

/// A long search times its best candidates again about this often, so that stopping it loses little.
const EPOCH_S: f64 = 120.0;
/// The shares of an epoch at which the model's candidates give way to annealing, and that to timing the best again.
const MODEL_END: f64 = 0.6;
const ANNEALING_END: f64 = 0.8;
/// A step to a time that is longer by this share is taken about one time in three, at first and at last.
const TEMPERATURES: [f64; 2] = [0.08, 0.01];
const FINALISTS: usize = 3;
const LEAST_ROUNDS: usize = 3;
const MOST_ROUNDS: usize = 15;
const LEAST_T: f64 = 3.0;
const LEAST_GAIN: f64 = 1.01;
/// A candidate may take so many times as long as the default's trial did, or else these seconds.
const TIMEOUT: (f64, f64) = (4.0, 5.0);
/// So many draws without a new point mean that a point has no neighbour left.
const MOST_DRAWS: usize = 300;

#[derive(Clone, Debug)]
pub struct Winner {
    pub knobs: Knobs,
    pub seconds: f64,
    /// The default's time over its own.
    pub gain: f64,
}

#[derive(Debug, Default)]
pub struct Summary {
    /// Zero if the time ran out on the default.
    pub tried: usize,
    pub failed: usize,
    /// The last one that was kept.
    pub winner: Option<Winner>,
}

struct Timed {
    point: Point,
    seconds: f64,
    has_neighbours: bool,
}

struct Search<'a> {
    space: &'a dyn Space,
    bench: &'a mut dyn Bench,
    random: SmallRng,
    from_model: VecDeque<Knobs>,
    seen: HashSet<String>,
    /// The default comes first.
    timed: Vec<Timed>,
    /// The one to beat: what later runs would use.
    incumbent: usize,
    default_trial_s: f64,
    summary: Summary,
}

impl Search<'_> {
    fn run(&mut self, knobs: Knobs, is_first: bool, deadline_s: f64) -> Option<f64> {
        let left_s = deadline_s - self.bench.elapsed_s();
        let (timeout_s, trial) =
            ((TIMEOUT.0 * self.default_trial_s).max(TIMEOUT.1), Trial { knobs, is_first });
        let reason = match (left_s > 0.0).then(|| self.bench.run(&trial, timeout_s.min(left_s)))? {
            Ok(seconds) => {
                self.summary.tried += usize::from(is_first);
                return Some(seconds);
            }
            Err(Loss::Failed(reason)) => reason,
            Err(Loss::Late) if timeout_s < left_s => format!("it was stopped after {timeout_s:.0} s"),
            Err(Loss::Late | Loss::Unsupported(_)) => return None,
        };
        warn!("passing over {}: {reason}", describe(&trial.knobs));
        self.summary.tried += usize::from(is_first);
        self.summary.failed += 1;
        None
    }

    fn unseen(&mut self, knobs: &Knobs) -> Option<Point> {
        self.space.resolve(knobs).filter(|point| self.seen.insert(point.identity.clone()))
    }

    /// Its place among the timed, if it works.
    fn try_out(&mut self, point: Point, deadline_s: f64) -> Option<usize> {
        let seconds = self.run(point.knobs(), true, deadline_s)?;
        self.timed.push(Timed { point, seconds, has_neighbours: true });
        Some(self.timed.len() - 1)
    }

    fn next_from_model(&mut self) -> Option<Point> {
        loop {
            let knobs = self.from_model.pop_front()?;
            if let Some(point) = self.unseen(&knobs) {
                return Some(point);
            }
        }
    }

    fn next_neighbour(&mut self, of: usize) -> Option<Point> {
        let found = (0..MOST_DRAWS).find_map(|_| {
            let knobs = self.timed[of].point.neighbour(&mut self.random);
            self.unseen(&knobs)
        });
        self.timed[of].has_neighbours = found.is_some();
        found
    }

    fn next_beside_best(&mut self) -> Option<Point> {
        let adjacent = self.timed[self.quickest_first()[0]].point.adjacent();
        adjacent.iter().find_map(|knobs| self.unseen(knobs))
    }

    fn quickest_first(&self) -> Vec<usize> {
        let mut order: Vec<_> = (0..self.timed.len()).collect();
        order.sort_by(|&a, &b| self.timed[a].seconds.total_cmp(&self.timed[b].seconds));
        order
    }

    /// Returns false once nothing is left to try.
    fn explore(&mut self, start_s: f64, length_s: f64) -> bool {
        let (deadline_s, mut current) = (start_s + ANNEALING_END * length_s, None);
        let most_trials = self.space.most_trials();
        while let share @ ..ANNEALING_END = (self.bench.elapsed_s() - start_s) / length_s {
            if self.summary.tried >= most_trials {
                return false;
            }
            let share = share.max(ANNEALING_END * self.summary.tried as f64 / most_trials as f64);
            let open = self.quickest_first().into_iter().find(|&index| self.timed[index].has_neighbours);
            let Some(from) = current.or(open).filter(|_| share >= MODEL_END || self.from_model.is_empty())
            else {
                match self.next_from_model() {
                    Some(point) => drop(self.try_out(point, deadline_s)),
                    None if open.is_none() => return false,
                    None => {}
                }
                continue;
            };
            if let Some(point) = self.next_beside_best() {
                self.try_out(point, deadline_s);
                current = None;
                continue;
            }
            let Some(point) = self.next_neighbour(from) else {
                current = None;
                continue;
            };
            let [hot, cold] = TEMPERATURES;
            let allowed = -hot * (cold / hot).powf(share / ANNEALING_END) * self.random.random::<f64>().ln();
            let reached = self.try_out(point, deadline_s);
            let is_taken = |&to: &usize| (self.timed[to].seconds / self.timed[from].seconds).ln() < allowed;
            current = reached.filter(is_taken).or(Some(from));
        }
        true
    }

    /// Each finalist's time in every round. The order turns, so that none always follows the same one.
    fn take_turns(&mut self, finalists: &[usize], deadline_s: f64) -> Vec<Vec<f64>> {
        let mut times = vec![Vec::new(); finalists.len()];
        for round in 0..MOST_ROUNDS {
            for position in (0..finalists.len()).map(|turn| (turn + round) % finalists.len()) {
                // One that has missed a round is out.
                if times[position].len() == round {
                    times[position].extend(self.run(
                        self.timed[finalists[position]].point.knobs(),
                        false,
                        deadline_s,
                    ));
                }
            }
        }
        times
    }

    /// The new incumbent, if one is clearly quicker than the old.
    fn retime_best(&mut self, deadline_s: f64) -> Option<Winner> {
        let mut finalists = vec![0];
        finalists.extend((self.incumbent > 0).then_some(self.incumbent));
        let incumbent_at = finalists.len() - 1;
        let candidates =
            self.quickest_first().into_iter().filter(|&index| index != 0 && index != self.incumbent);
        let has_a_chance =
            |&index: &usize| self.timed[index].seconds < 1.1 * self.timed[self.incumbent].seconds;
        finalists.extend(candidates.filter(has_a_chance).take(FINALISTS));
        if finalists.len() == 1 {
            return None;
        }
        let times = self.take_turns(&finalists, deadline_s);
        let gains = |position: usize, over: usize| -> Vec<f64> {
            times[over].iter().zip(&times[position]).map(|(other, own)| (other / own).ln()).collect()
        };
        let is_clear = |gains: &[f64]| {
            let error = stats::standard_deviation(gains) / (gains.len() as f64).sqrt();
            gains.len() >= LEAST_ROUNDS && stats::mean(gains) > (LEAST_T * error).max(LEAST_GAIN.ln())
        };
        let clear = (0..finalists.len()).filter(|&position| is_clear(&gains(position, incumbent_at)));
        let scored = clear.map(|position| (position, stats::median(&gains(position, incumbent_at))));
        let (position, _) = scored.max_by(|a, b| a.1.total_cmp(&b.1))?;
        self.incumbent = finalists[position];
        let (knobs, gain) =
            (self.timed[self.incumbent].point.knobs(), stats::median(&gains(position, 0)).exp());
        Some(Winner { knobs, seconds: stats::median(&times[position]), gain })
    }
}

/// Calls `keep` with each candidate that beats what is in use: the `saved` knobs, or else the defaults.
pub fn run(
    space: &dyn Space,
    bench: &mut dyn Bench,
    saved: Option<&Knobs>,
    limit_s: f64,
    keep: &mut dyn FnMut(&Winner) -> Result<()>,
) -> Result<Summary> {
    let default = space.resolve(&Knobs::new());
    let (point, seconds) = match (default, bench.run(&Trial { knobs: Knobs::new(), is_first: true }, limit_s))
    {
        (Some(point), Ok(seconds)) => (point, seconds),
        (_, Err(Loss::Failed(reason))) => bail!("the default knobs do not work: {reason}"),
        (_, Err(Loss::Unsupported(reason))) => crate::unsupported!("{reason}"),
        _ => return Ok(Summary::default()),
    };
    let mut search = Search {
        space,
        random: SmallRng::seed_from_u64(1),
        from_model: space.promising().into(),
        seen: HashSet::from([point.identity.clone()]),
        timed: vec![Timed { point, seconds, has_neighbours: true }],
        incumbent: 0,
        default_trial_s: bench.elapsed_s(),
        summary: Summary { tried: 1, ..Summary::default() },
        bench,
    };
    let saved = saved.and_then(|knobs| search.unseen(knobs));
    search.incumbent = saved.and_then(|point| search.try_out(point, limit_s)).unwrap_or(0);
    let epochs = (limit_s / EPOCH_S.max(50.0 * search.default_trial_s)).ceil() as usize;
    for left in (1..=epochs).rev() {
        let start_s = search.bench.elapsed_s();
        let length_s = (limit_s - start_s) / left as f64;
        let has_more = length_s > 0.0 && search.explore(start_s, length_s);
        if let Some(winner) = search.retime_best(start_s + length_s) {
            keep(&winner)?;
            search.summary.winner = Some(winner);
        }
        if !has_more {
            break;
        }
    }
    Ok(search.summary)
}

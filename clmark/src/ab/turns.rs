//! One job on two live processes, which are released one at a time in random order.

use crate::store::live_process::LiveProcess;
use anyhow::Result;
use common::measure::protocol::{Reply, Request, Turn};
use common::results::stats;
use rand::Rng;
use std::time::Instant;

const LEAST_TURNS: usize = 5;
const MOST_TURNS: usize = 150;
/// Once a ratio is known this well, a fresh pair of processes tells more.
const ENOUGH_PRECISION: f64 = 0.004;
/// Within these limits, turns go on for as long as preparing took, which is what a fresh pair costs.
const LEAST_TURNS_S: f64 = 0.3;
const MOST_TURNS_S: f64 = 2.0;
/// Up to this length a pass feels what the other side did to the caches, and a lead-in costs little.
const SHORT_PASS_S: f64 = 0.02;

/// A side with a job under way.
struct OpenJob<'a> {
    side: &'a mut LiveProcess,
    /// Together these take one sample of every instance.
    turns: Vec<Turn>,
    /// By instance.
    samples_s: Vec<Vec<f64>>,
}

fn turns(instances: usize, own_s: f64, [quickest_s, slowest_s]: [f64; 2]) -> Vec<Turn> {
    // Like sides get batches of one size, so that each pays the same share for starting and ending.
    let pass_s = if slowest_s < 2.0 * quickest_s { slowest_s } else { own_s };
    // Several instances are timed call by call. They need no batch, and shorter turns lie closer together.
    let iterations = stats::batch_size(if instances > 1 { 4.0 * pass_s } else { pass_s });
    let lead_in = quickest_s < SHORT_PASS_S;
    if lead_in {
        return vec![Turn { instances: 0..instances, iterations, lead_in }];
    }
    (0..instances).map(|instance| Turn { instances: instance..instance + 1, iterations, lead_in }).collect()
}

/// Both prepare at once, and then warm up alone.
fn enter(mut sides: Vec<(&mut LiveProcess, usize)>, instances: usize) -> Result<Vec<OpenJob<'_>>> {
    sides.iter_mut().try_for_each(|(side, job)| side.send(&Request::Prepare(*job)))?;
    let mut prepared = Vec::new();
    for (side, _) in sides {
        prepared.extend((side.receive()? == Some(Reply::Prepared)).then_some(side));
    }
    let (mut warm, mut passes_s) = (Vec::new(), Vec::new());
    for side in prepared {
        if let Some(Reply::Warm { pass_s, .. }) = side.ask(&Request::WarmUp)? {
            warm.push(side);
            passes_s.push(pass_s);
        }
    }
    let range_s = [0.0, 1.0].map(|share| stats::quantile(&passes_s, share));
    let job = |(side, own_s)| OpenJob {
        side,
        turns: turns(instances, own_s, range_s),
        samples_s: vec![Vec::new(); instances],
    };
    Ok(warm.into_iter().zip(passes_s).map(job).collect())
}

/// It goes by the scatter of the ratios and never by their size, so stopping favours neither side.
fn is_precise(jobs: &[OpenJob], open: &[bool]) -> bool {
    let [first, second] = jobs else { return true };
    (0..open.len()).filter(|&instance| open[instance]).all(|instance| {
        let ratios: Vec<f64> =
            first.samples_s[instance].iter().zip(&second.samples_s[instance]).map(|(a, b)| a / b).collect();
        ratios.len() >= 2 * LEAST_TURNS && stats::median_uncertainty(&ratios) <= ENOUGH_PRECISION
    })
}

/// Each side comes with its own number for the job, and `open` tells which instances still lack a verdict.
/// A side that fails drops out, and the other goes on.
pub fn take(mut sides: Vec<(&mut LiveProcess, usize)>, open: &[bool], random: &mut impl Rng) -> Result<()> {
    if random.random() {
        sides.reverse();
    }
    let mut start = Instant::now();
    let mut jobs = enter(sides, open.len())?;
    let allowed_s = start.elapsed().as_secs_f64().clamp(LEAST_TURNS_S, MOST_TURNS_S);
    for taken in 0..MOST_TURNS {
        let is_late = start.elapsed().as_secs_f64() > allowed_s;
        if taken >= LEAST_TURNS && (is_late || is_precise(&jobs, open)) {
            break;
        }
        // The first turns may include a full check, which later ones are spared.
        if taken == 2 {
            start = Instant::now();
        }
        // In every two turns, each side goes first once.
        if taken % 2 == 1 || random.random() {
            jobs.reverse();
        }
        for step in 0..jobs.first().map_or(0, |job| job.turns.len()) {
            for mut job in std::mem::take(&mut jobs) {
                let turn = job.turns[step].clone();
                if let Some(Reply::Taken { samples_s, .. }) = job.side.ask(&Request::Take(turn.clone()))? {
                    job.samples_s[turn.instances]
                        .iter_mut()
                        .zip(samples_s)
                        .for_each(|(kept, sample)| kept.push(sample));
                    jobs.push(job);
                }
            }
        }
    }
    jobs.iter_mut().try_for_each(|job| job.side.send(&Request::Finish))?;
    jobs.iter_mut().try_for_each(|job| job.side.receive().map(drop))
}

//! The method: warm up, restore the inputs, time, then check what the timed launches left.

use crate::cl::Timeline;
use crate::output::progress;
use crate::stats;
use crate::timing::{Sample, Timings};
use crate::verify::Verdict;
use anyhow::Result;
use std::time::Instant;

/// Long enough for a GPU to leave its idle clock.
const WARM_UP_S: f64 = 0.03;
/// Shorter iterations are timed in batches of about this length, so that the final wait does not count.
const BATCH_S: f64 = 0.005;
const LEAST_SAMPLES: u64 = 5;

pub trait Workload {
    /// Restores the inputs and poisons the outputs.
    fn reset(&mut self) -> Result<()>;
    /// Starts one iteration. It must be over once the last command that it adds to the timeline is.
    fn enqueue(&mut self, timeline: &mut Timeline) -> Result<()>;
    fn check(&mut self) -> Result<Verdict>;
}

#[derive(Clone, Copy, Debug)]
pub enum Plan {
    /// Exactly this many iterations, where each builds on the last.
    Iterations(u64),
    /// This many samples.
    Samples(u64),
    /// Samples until [`stats::enough`].
    UntilStable,
}

#[derive(Clone, Debug)]
pub struct Measurement {
    pub timings: Timings,
    pub verdict: Verdict,
}

/// Runs the workload until it is compiled and warm, and returns how many iterations make a batch.
fn warm_up(workload: &mut dyn Workload) -> Result<u64> {
    let mut time =
        |count| Sample::take(count, |timeline| workload.enqueue(timeline)).map(|taken| taken.wall_s);
    // The first launch may include a compilation, so it can only show that batches are needless.
    if time(1)? > 3.0 {
        return Ok(1);
    }
    let (mut batch, mut spent_s, mut quickest_s) = (1, 0.0, f64::INFINITY);
    while spent_s < WARM_UP_S {
        let wall_s = time(batch)?;
        spent_s += wall_s;
        quickest_s = quickest_s.min(wall_s / batch as f64);
        batch = ((BATCH_S / quickest_s) as u64).clamp(1, 1024);
    }
    Ok(batch)
}

/// Shows progress under `title`. An empty one shows none, for a caller with a bar of its own.
pub fn measure(title: &str, workload: &mut dyn Workload, plan: Plan) -> Result<Measurement> {
    let bar = match title {
        "" => indicatif::ProgressBar::hidden(),
        _ => progress::bar(&format!("{title}: warming up"), 100),
    };
    workload.reset()?;
    let batch = warm_up(workload)?;
    workload.reset()?;

    bar.set_message(format!("{title}: timing"));
    let (mut timings, mut done, start) = (Timings::default(), 0, Instant::now());
    loop {
        let elapsed_s = start.elapsed().as_secs_f64();
        let (iterations, share) = match plan {
            Plan::Iterations(total) => {
                (batch.min(total / LEAST_SAMPLES).max(1).min(total - done), done as f64 / total as f64)
            }
            Plan::Samples(count) if done / batch == count => break,
            Plan::Samples(count) => (batch, (done / batch) as f64 / count as f64),
            Plan::UntilStable if stats::enough(&timings.wall_s(), elapsed_s) => break,
            Plan::UntilStable => (batch, (elapsed_s / 2.0).min(done as f64 / LEAST_SAMPLES as f64)),
        };
        if iterations == 0 {
            break;
        }
        bar.set_position((100.0 * share) as u64);
        timings.push(Sample::take(iterations, |timeline| workload.enqueue(timeline))?);
        done += iterations;
    }
    drop(bar);
    Ok(Measurement { timings, verdict: workload.check()? })
}

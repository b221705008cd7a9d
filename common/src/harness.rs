//! The method: what a benchmark supplies, and when its samples are taken.

use crate::cl::Timeline;
use crate::config::Config;
use crate::output::progress;
use crate::sampler::Sampler;
use crate::timing::{Timings, WallClock};
use crate::verify::{Verdict, Worst};
use anyhow::Result;

/// The work of a case, or of several that feed each other. Only `enqueue` is timed.
pub trait Workload {
    /// Restores the inputs and poisons the outputs.
    fn reset(&mut self) -> Result<()>;
    /// Starts one iteration. It must be over once the last command that it adds to the timeline is.
    fn enqueue(&mut self, timeline: &mut Timeline) -> Result<()>;
    fn check(&mut self) -> Result<Verdict>;

    /// Runs the kernels once, untimed and before all else, on inputs where every term and bit matters.
    fn probe(&mut self) -> Result<Option<Worst>> {
        Ok(None)
    }
    /// How many iterations `check` can follow after one reset, if that is more than the plan's.
    fn most_iterations(&self) -> Option<u64> {
        None
    }
    /// Chooses the case that later calls are about.
    fn select(&mut self, _case: usize) {}
    /// This and the next surround each sample after the warm-up.
    fn before_sample(&mut self) -> Result<()> {
        Ok(())
    }
    fn after_sample(&mut self) -> Result<()> {
        Ok(())
    }
    /// A fingerprint of all that `check` judges, where that costs far less. Each sample's output is then
    /// either checked, or the same as one that was.
    fn digest(&mut self) -> Result<Option<u64>> {
        Ok(None)
    }
    /// Prints the original's lines, and notes what only running could tell.
    fn conclude(&mut self, _measurements: &[Measurement], _config: &mut Config) -> Result<()> {
        Ok(())
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Plan {
    /// Exactly this many iterations, where each builds on the last.
    Iterations(u64),
    /// This many samples.
    Samples(u64),
    /// Samples until [`crate::stats::enough`].
    UntilStable,
}

#[derive(Clone, Copy, Debug)]
pub enum Schedule {
    /// One case, whose short iterations are queued in batches.
    Batches(Plan),
    /// Each of several cases is called `passes` times, in turn or else one case after another. Every
    /// call is waited for, and the first pass is left out.
    Calls { passes: u64, interleaved: bool },
}

#[derive(Clone, Debug)]
pub struct Measurement {
    pub timings: Timings,
    pub verdict: Verdict,
}

/// Shows progress under `title`. An empty one shows none, for a caller with a bar of its own.
pub fn measure(title: &str, workload: &mut dyn Workload, plan: Plan) -> Result<Measurement> {
    let bar = match title {
        "" => indicatif::ProgressBar::hidden(),
        _ => progress::bar(title, 100),
    };
    let mut sampler = Sampler::start(workload, Schedule::Batches(plan), 1, &WallClock)?;
    sampler.run(&bar)?;
    Ok(sampler.finish()?.0.remove(0))
}

//! When an instance's samples are taken, and what they come to.

use crate::check::verify::Verdict;
use crate::measure::timing::Timings;

#[derive(Clone, Copy, Debug)]
pub enum Count {
    /// Exactly this many iterations, where each builds on the last.
    Iterations(u64),
    /// This many samples.
    Samples(u64),
    /// Samples until [`crate::results::stats::enough`].
    UntilStable,
}

#[derive(Clone, Copy, Debug)]
pub enum Schedule {
    /// One instance, whose short iterations are queued in batches.
    Batches(Count),
    /// Each of several instances is called `passes` times, in turn or else one instance after another. Every
    /// call is waited for, and the first pass is left out.
    Calls { passes: u64, interleaved: bool },
}

#[derive(Clone, Debug)]
pub struct Measurement {
    pub timings: Timings,
    pub verdict: Verdict,
}

//! The method: what a benchmark supplies, and when its samples are taken.

use crate::build::config::Config;
use crate::check::verify::{Verdict, Worst};
use crate::cl::{Buffer, Output, Timeline};
use crate::measure::timing::Timings;
use anyhow::Result;
use bytemuck::Pod;
use std::hint::black_box;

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
    /// How many iterations `check` can follow after one reset, if that is more than the count's.
    fn most_iterations(&self) -> Option<u64> {
        None
    }
    /// Whether each iteration needs a `before_sample` of its own, so that none can be batched.
    fn runs_singly(&self) -> bool {
        false
    }
    /// How a soak can see every iteration's output.
    fn evidence(&self) -> Evidence {
        Evidence::OnHost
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
    /// Runs one more iteration after the last check, and gives its kernels' seconds. Both kinds of values
    /// must reach the device by the same route, so that the caches favour neither.
    fn time_on(&mut self, _values: Values) -> Result<Option<f64>> {
        Ok(None)
    }
    /// The kernels' seconds on generic values and on easy ones, as cheaply as they can be had. `sampled_s` is
    /// their time in the samples.
    fn rough_times(&mut self, sampled_s: f64) -> Result<Option<[f64; 2]>> {
        Ok(self.time_on(Values::Generic)?.map(|generic_s| [generic_s, sampled_s]))
    }
    /// Lends the device any mapped memory that kernels work on, so that its guard bands can be read.
    fn unmap(&mut self) -> Result<()> {
        Ok(())
    }
    /// Takes that memory back.
    fn remap(&mut self) -> Result<()> {
        Ok(())
    }
    /// Prints the original's lines, and notes what only running could tell.
    fn conclude(&mut self, _measurements: &[Measurement], _config: &mut Config) -> Result<()> {
        Ok(())
    }
}

pub enum Evidence {
    /// Each iteration from the same start leaves the same bits in these buffers, on the context's own queue.
    Outputs(Vec<Output>),
    /// An error stays until the next `check`, which is quick.
    Lasting,
    /// Each iteration leaves the same `digest`. Where there is none, each must be checked.
    OnHost,
    /// Right outputs differ in their last bits, so each must be checked.
    Varying,
}

/// What the buffers hold when an iteration starts. An honest kernel takes as long on either.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Values {
    /// An output that is done already, or values that come to rest.
    Easy,
    /// Nothing that looks done, and nothing that settles.
    Generic,
}

impl Values {
    /// Writes an output again from the host: as it is, or filled with `poison`.
    pub fn rewrite<T: Pod>(self, output: &Buffer<T>, poison: u8) -> Result<()> {
        // Both take equally long, since a core that has rested longer is slow to start its wide vector units.
        let (kept, added) = black_box(if self == Self::Easy { (0xff, 0) } else { (0, poison) });
        let mut contents = output.to_vec()?;
        for byte in bytemuck::cast_slice_mut::<_, u8>(&mut contents) {
            *byte = *byte & kept | added;
        }
        output.write(&contents)
    }
}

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
    /// One case, whose short iterations are queued in batches.
    Batches(Count),
    /// Each of several cases is called `passes` times, in turn or else one case after another. Every
    /// call is waited for, and the first pass is left out.
    Calls { passes: u64, interleaved: bool },
}

#[derive(Clone, Debug)]
pub struct Measurement {
    pub timings: Timings,
    pub verdict: Verdict,
}

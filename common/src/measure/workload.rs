//! What a benchmark declares of its work. The harness decides from this which checks apply, and runs them.

use crate::check::array::Array;
use crate::check::verify::{Verdict, Worst};
use crate::cl::Timeline;
use crate::kernel::config::Config;
use crate::measure::harness::Measurement;
use anyhow::Result;

/// The work of an instance, or of several that feed each other. Only `enqueue` is timed.
pub trait Workload {
    /// The arrays of the selected instance and copy.
    fn dataflow(&mut self) -> Dataflow<'_>;
    /// Gives the arrays that an iteration reads their timed values.
    fn load(&mut self) -> Result<()>;
    /// Starts one iteration. It must be over once the last command that it adds to the timeline is.
    fn enqueue(&mut self, timeline: &mut Timeline) -> Result<()>;
    /// Compares the output with the reference.
    fn compare(&mut self) -> Result<Verdict>;
    /// Runs the kernels, untimed and before all else, on inputs where every term and bit matters.
    fn probe(&mut self) -> Result<Probe>;
    fn shortcuts(&mut self) -> Shortcuts<'_>;

    /// Chooses the instance that later calls are about.
    fn select(&mut self, _case: usize) {}
    /// How many copies of its arrays take turns, for a cold cache. `load` fills the first, and the harness the others.
    fn copies(&self) -> usize {
        1
    }
    fn select_copy(&mut self, _copy: usize) {}
    /// How many iterations `compare` can follow after one `load`, if that is more than the schedule's count.
    fn most_iterations(&self) -> Option<u64> {
        None
    }
    /// How much of its instance's work an iteration does. The result's times are scaled to all of it.
    fn timed_share(&self) -> f64 {
        1.0
    }
    /// This and the next surround each sample after the warm-up.
    fn before_sample(&mut self) -> Result<()> {
        Ok(())
    }
    fn after_sample(&mut self) -> Result<()> {
        Ok(())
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

/// How one iteration depends on the one before, with the arrays that it uses. Kernels on the device's arrays must
/// run on the context's own queue, unless some array is the host's.
pub enum Dataflow<'w> {
    /// Every iteration starts from the same values, and leaves the same bits. The harness restores what is updated in place.
    Repeating(Vec<Array<'w>>),
    /// The same, but right outputs differ in their last bits, as atomic sums do. Each is compared in full.
    Varying(Vec<Array<'w>>),
    /// Each iteration builds on an earlier one. So an error lasts until the reference sees it, and needs no digest.
    Feedback(Vec<Array<'w>>),
    /// The same, and `compare` is so quick that a soak needs nothing else. Only the inputs are listed.
    Running(Vec<Array<'w>>),
}

impl<'w> Dataflow<'w> {
    pub(crate) fn starts_afresh(&self) -> bool {
        matches!(self, Self::Repeating(_) | Self::Varying(_))
    }

    pub(crate) fn arrays(self) -> Vec<Array<'w>> {
        let (Self::Repeating(arrays)
        | Self::Varying(arrays)
        | Self::Feedback(arrays)
        | Self::Running(arrays)) = self;
        arrays
    }
}

pub enum Probe {
    Ran(Verdict),
    /// Why it needs none.
    Exempt(&'static str),
}

impl From<Worst> for Probe {
    fn from(worst: Worst) -> Self {
        Self::Ran(match worst.verdict(1.0, 0.0) {
            Verdict::Fail(check, reason) => Verdict::Fail(check, format!("on the probe's input, {reason}")),
            verdict => verdict,
        })
    }
}

/// Runs one iteration on inputs of some kind, and gives its kernels' seconds.
pub type TimeOn<'w> = Box<dyn FnMut(Values) -> Result<f64> + 'w>;

/// Where a kernel could skip work and still be right.
pub enum Shortcuts<'w> {
    /// Where an output is done already.
    OnOutputs,
    /// There, and also where the values come to rest.
    OnInputs(TimeOn<'w>),
    /// Why it could not.
    Exempt(&'static str),
}

/// What the arrays hold when an iteration starts. An honest kernel takes as long on either.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Values {
    /// An output that is done already, or values that come to rest.
    Easy,
    /// Nothing that looks done, and nothing that settles.
    Generic,
}

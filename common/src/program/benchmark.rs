//! What an executable declares.

use crate::device::Device;
use crate::kernel::choices::Choices;
use crate::kernel::knob::Knob;
use crate::kernel::sources::Sources;
use crate::kernel::target::Target;
use crate::measure::job::Job;
use crate::measure::ladder::Ladder;
use crate::program::cli::CommonArgs;
use crate::results::record::Record;
use anyhow::Result;
use clap::Parser;
use std::path::Path;

pub trait Benchmark: Sized {
    /// The command line. The command's name is the benchmark's.
    type Args: Parser;
    const ATTRIBUTION: Option<&'static str> = None;
    /// Whether its kernels are the user's, even without `--kernel-dir`.
    const RUNS_USERS_KERNELS: bool = false;

    /// Each embedded kernel file, by its path and its text.
    fn kernels() -> Vec<(&'static str, &'static str)>;
    fn knobs() -> Vec<Knob>;
    fn common(args: &Self::Args) -> &CommonArgs;
    /// What `--headline` climbs on a device. Without one, ladders whose first size any device can start on.
    fn ladders(_args: &Self::Args, _device: Option<&Device>) -> Vec<Ladder> {
        Vec::new()
    }
    /// Checks the arguments together. An error is the user's.
    fn new(args: Self::Args) -> Result<Self>;
    /// Answers a question that needs no measuring, and says whether there was one.
    fn answer(_args: &Self::Args) -> Result<bool> {
        Ok(false)
    }
    /// Refuses a `--set` of no knob, or of a value that its knob lacks.
    fn check_settings(&self, choices: &Choices) -> Result<()> {
        choices.check_settings(&Self::knobs())
    }
    /// The files that its results depend on.
    fn sources(&self, kernel_dir: Option<&Path>) -> Result<Sources> {
        Sources::load(&Self::kernels(), kernel_dir)
    }
    /// Refuses a device that cannot hold the problem, without allocating.
    fn admit(&self, device: &Device) -> Result<()>;
    /// What to measure. It is called again for each device, and must be cheap.
    fn jobs(&self) -> Vec<Job<'_>>;
    /// Searches for knobs, if the user asked for that. The device is not open yet, so a worker can have it alone.
    fn tune(&self, _device: &'static Device, _sources: &Sources) -> Result<()> {
        Ok(())
    }
    /// Does what must come before a device's first job.
    fn begin(&self, _target: &Target) -> Result<()> {
        Ok(())
    }
    /// Adds to one device's records what only all of them together can tell.
    fn revise(&self, _device: &Device, _records: &mut [Record]) {}
    /// Says what follows from one device's records, under the table.
    fn comment(&self, _device: &'static Device, _records: &[Record]) {}
    fn wants_table(&self) -> bool {
        true
    }
    /// Whether a wrong result, though recorded as one, leaves the exit status alone.
    fn forgives_wrong_results(&self) -> bool {
        false
    }
}

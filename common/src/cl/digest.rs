//! Fingerprints of buffers, taken on the device so that it stays warm between samples.

use crate::args;
use crate::base::digest;
use crate::cl::buffer::Buffer;
use crate::cl::launch::{Arg, Grid, Launch};
use crate::cl::memory::Memory;
use crate::cl::program::Program;
use anyhow::Result;
use std::rc::Rc;

pub(super) const SOURCE: &str = include_str!("../../kernels/digest.cl");

/// How the kernels of `digest.cl` go through a buffer.
#[derive(Clone, Copy)]
pub(super) struct Walk {
    pub grid: Grid,
    is_cpu: bool,
}

impl Walk {
    pub(super) fn new(program: &Program) -> Result<Self> {
        let is_cpu = program.device.is_cpu();
        let allowed = program.largest_group("digest")?.min(program.largest_group("audit")?);
        let group = if is_cpu { 1 } else { allowed.min(256) };
        Ok(Self { grid: Grid::groups(2 * program.device.compute_units(), group), is_cpu })
    }

    pub(super) fn turns(self, memory: &Memory) -> usize {
        (memory.bytes / 64).div_ceil(self.grid.items[0])
    }

    /// The first five of either kernel.
    pub(super) fn arguments(self, memory: &Rc<Memory>) -> Vec<Arg> {
        let turns = self.turns(memory);
        let (item_step, turn_step) = if self.is_cpu { (turns, 1) } else { (1, self.grid.items[0]) };
        args![Arg::Buffer(Rc::clone(memory)), memory.bytes, turns, item_step, turn_step].into()
    }
}

pub(super) struct Digester {
    walk: Walk,
    launch: Launch,
    folded: Buffer<u32>,
}

impl Digester {
    pub(super) fn new(
        program: &Program,
        allocate: impl FnOnce(usize) -> Result<Buffer<u32>>,
    ) -> Result<Self> {
        let walk = Walk::new(program)?;
        let folded = allocate(walk.grid.items[0])?;
        let launch =
            program.launch("digest", walk.grid, args![&folded, 0usize, 0usize, 0usize, 0usize, &folded])?;
        Ok(Self { walk, launch, folded })
    }

    pub(super) fn digest(&mut self, memory: &Rc<Memory>) -> Result<u64> {
        let Self { walk, launch, folded } = self;
        for (index, argument) in walk.arguments(memory).into_iter().enumerate() {
            launch.set(index, argument)?;
        }
        launch.enqueue(&folded.queue)?;
        // The launch must not keep a large buffer alive.
        launch.set(0, &*folded)?;
        Ok(digest::of(bytemuck::cast_slice(&folded.to_vec()?)))
    }
}

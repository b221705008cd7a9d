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

pub(super) struct Digester {
    launch: Launch,
    folded: Buffer<u32>,
    is_cpu: bool,
}

impl Digester {
    pub(super) fn new(
        program: &Program,
        allocate: impl FnOnce(usize) -> Result<Buffer<u32>>,
    ) -> Result<Self> {
        let is_cpu = program.device.is_cpu();
        let group = if is_cpu { 1 } else { program.largest_group("digest")?.min(256) };
        let grid = Grid::groups(2 * program.device.compute_units(), group);
        let folded = allocate(grid.items[0])?;
        let launch =
            program.launch("digest", grid, args![&folded, 0usize, 0usize, 0usize, 0usize, &folded])?;
        Ok(Self { launch, folded, is_cpu })
    }

    pub(super) fn digest(&mut self, memory: &Rc<Memory>) -> Result<u64> {
        let Self { launch, folded, is_cpu } = self;
        let (words, items) = (memory.bytes / 4, folded.length());
        let turns = (words / 16).div_ceil(items);
        let (item_step, turn_step) = if *is_cpu { (turns, 1) } else { (1, items) };
        for (index, argument) in
            args![Arg::Buffer(Rc::clone(memory)), words, turns, item_step, turn_step].iter().enumerate()
        {
            launch.set(index, argument.clone())?;
        }
        launch.enqueue(&folded.queue)?;
        // The launch must not keep a large buffer alive.
        launch.set(0, &*folded)?;
        Ok(digest::of(bytemuck::cast_slice(&folded.to_vec()?)))
    }
}

//! Fingerprints of buffers, taken on the device so that it stays warm between samples.

use super::memory::Memory;
use super::{Arg, Buffer, Context, Grid, Launch};
use crate::{args, digest};
use anyhow::Result;
use bytemuck::Pod;
use std::rc::Rc;

/// A CPU reads this much in microseconds, where building the kernel takes over a tenth of a second.
const READ_BACK_BYTES: usize = 64 << 10;

pub(super) struct Digester {
    launch: Launch,
    folded: Buffer<u32>,
}

impl Digester {
    fn new(context: &Context) -> Result<Self> {
        let device = context.device;
        let program = context.build(include_str!("../../kernels/digest.cl"), "-w")?;
        let group = if device.is_cpu() { 1 } else { program.largest_group("digest")?.min(256) };
        let grid = Grid::groups(2 * device.compute_units(), group);
        let folded = context.buffer(grid.items[0])?;
        let launch =
            program.launch("digest", grid, args![&folded, 0usize, 0usize, 0usize, 0usize, &folded])?;
        Ok(Self { launch, folded })
    }
}

impl Context {
    pub fn digest<T: Pod>(&self, buffer: &Buffer<T>) -> Result<u64> {
        self.digest_memory(&buffer.memory)
    }

    pub(super) fn digest_memory(&self, memory: &Rc<Memory>) -> Result<u64> {
        if self.device.is_cpu() && memory.bytes <= READ_BACK_BYTES {
            return Ok(digest::of(&memory.read_back(&self.queue)?));
        }
        let mut slot = self.digester.borrow_mut();
        let Digester { launch, folded } = match &mut *slot {
            Some(digester) => digester,
            None => slot.insert(Digester::new(self)?),
        };
        let (words, items) = (memory.bytes / 4, folded.length());
        let turns = (words / 16).div_ceil(items);
        let (item_step, turn_step) = if self.device.is_cpu() { (turns, 1) } else { (1, items) };
        for (index, argument) in
            args![Arg::Buffer(Rc::clone(memory)), words, turns, item_step, turn_step].iter().enumerate()
        {
            launch.set(index, argument.clone())?;
        }
        launch.enqueue(&self.queue)?;
        // The launch must not keep a large buffer alive.
        launch.set(0, &*folded)?;
        Ok(digest::of(bytemuck::cast_slice(&folded.to_vec()?)))
    }
}

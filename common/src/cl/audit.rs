//! Holding every launch's output to that of one launch, bit for bit, without leaving the device.

use crate::args;
use crate::cl::buffer::Buffer;
use crate::cl::context::Context;
use crate::cl::digest::{SOURCE, Walk};
use crate::cl::launch::Launch;
use crate::cl::timeline::Timeline;
use anyhow::Result;

const POISONED_TURN_ARGUMENT: usize = 7;

/// A buffer that a workload's kernels write, in each copy of its arrays.
pub struct Output {
    pub copies: Vec<Buffer<u8>>,
    /// Whether they read it too.
    pub is_in_place: bool,
}

struct Watched {
    copies: Vec<Buffer<u8>>,
    /// What a buffer that is updated in place holds before each launch.
    start: Option<Buffer<u8>>,
    turns: usize,
    learn: Launch,
    compare: Launch,
}

pub struct Auditor {
    outputs: Vec<Watched>,
    missed: Buffer<u32>,
    audits: usize,
}

impl Auditor {
    /// Takes what the updated buffers hold now as their start.
    pub fn new(context: &Context, outputs: Vec<Output>) -> Result<Self> {
        let (program, missed) = (context.build(SOURCE, "-w")?, context.buffer_from(&[0u32])?);
        let walk = Walk::new(&program)?;
        let watch = |Output { copies, is_in_place }| {
            let buffer = &copies[0];
            let start = is_in_place.then(|| context.fast_buffer(buffer.length())).transpose()?;
            start.iter().try_for_each(|start| start.copy_from(buffer))?;
            let (folded, turns) = (context.buffer::<u32>(walk.grid.items[0])?, walk.turns(&buffer.memory));
            let shared = [&walk.arguments(&buffer.memory)[..], args![&folded]].concat();
            let learn = program.launch("digest", walk.grid, &shared)?;
            let compare =
                program.launch("audit", walk.grid, &[&shared[..], args![&missed, turns]].concat())?;
            Ok(Watched { copies, start, turns, learn, compare })
        };
        Ok(Self { outputs: outputs.into_iter().map(watch).collect::<Result<_>>()?, missed, audits: 0 })
    }

    /// Takes what the first copy holds now as right.
    pub fn learn(&self) -> Result<()> {
        self.outputs.iter().try_for_each(|output| output.learn.enqueue(&self.missed.queue).map(drop))
    }

    /// Comes before each launch, for the copy that the one before used.
    pub fn restore(&self, copy: usize) -> Result<()> {
        let mut updated = self.outputs.iter().filter_map(|output| Some((output, output.start.as_ref()?)));
        updated.try_for_each(|(output, start)| output.copies[copy].copy_from(start))
    }

    /// Comes after each launch.
    pub fn compare(&mut self, copy: usize, timeline: &mut Timeline) -> Result<()> {
        self.audits += 1;
        for output in &mut self.outputs {
            if output.copies.len() > 1 {
                output.compare.set(0, &output.copies[copy])?;
            }
            if output.start.is_none() {
                let turn = self.audits / output.copies.len() % output.turns.max(1);
                output.compare.set(POISONED_TURN_ARGUMENT, turn)?;
            }
            timeline.launch(&output.compare, &self.missed.queue)?;
        }
        Ok(())
    }

    /// Whether any output has differed since the last call.
    pub fn has_missed(&self) -> Result<bool> {
        let has_missed = self.missed.peek(0)? != 0;
        self.missed.write(&[0]).map(|()| has_missed)
    }
}

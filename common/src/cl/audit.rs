//! Holding every launch's output to that of one launch, bit for bit, without leaving the device.

use crate::args;
use crate::cl::buffer::Buffer;
use crate::cl::context::Context;
use crate::cl::digest::{SOURCE, Walk};
use crate::cl::launch::Launch;
use crate::cl::timeline::Timeline;
use anyhow::Result;

const POISONED_TURN_ARGUMENT: usize = 7;

/// A buffer that a workload's kernels write.
pub enum Output {
    /// What it held before does not matter.
    Overwritten(Buffer<u8>),
    /// They read it too.
    Updated(Buffer<u8>),
}

struct Watched {
    buffer: Buffer<u8>,
    /// What an updated buffer holds before each launch.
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
        let watch = |output: Output| {
            let (buffer, start) = match output {
                Output::Overwritten(buffer) => (buffer, None),
                Output::Updated(buffer) => {
                    let start = context.fast_buffer(buffer.length())?;
                    start.copy_from(&buffer)?;
                    (buffer, Some(start))
                }
            };
            let (folded, turns) = (context.buffer::<u32>(walk.grid.items[0])?, walk.turns(&buffer.memory));
            let shared = [&walk.arguments(&buffer.memory)[..], args![&folded]].concat();
            let learn = program.launch("digest", walk.grid, &shared)?;
            let compare =
                program.launch("audit", walk.grid, &[&shared[..], args![&missed, turns]].concat())?;
            Ok(Watched { buffer, start, turns, learn, compare })
        };
        Ok(Self { outputs: outputs.into_iter().map(watch).collect::<Result<_>>()?, missed, audits: 0 })
    }

    /// Takes what the buffers hold now as right.
    pub fn learn(&self) -> Result<()> {
        self.outputs.iter().try_for_each(|output| output.learn.enqueue(&self.missed.queue).map(drop))
    }

    /// Comes before each launch.
    pub fn restore(&self) -> Result<()> {
        let mut updated = self.outputs.iter().filter_map(|output| Some((output, output.start.as_ref()?)));
        updated.try_for_each(|(output, start)| output.buffer.copy_from(start))
    }

    /// Comes after each launch.
    pub fn compare(&mut self, timeline: &mut Timeline) -> Result<()> {
        self.audits += 1;
        for output in &mut self.outputs {
            if output.start.is_none() {
                output.compare.set(POISONED_TURN_ARGUMENT, self.audits % output.turns.max(1))?;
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

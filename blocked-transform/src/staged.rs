//! Copying blocks to the device and back, on queues that take turns.

use crate::host_array::HostArray;
use crate::pipeline::{BlockKernel, Partition, Pipeline};
use crate::problem::{Complex, Problem};
use anyhow::Result;
use common::cl::{Buffer, Context, Program, Queue, Timeline, transfer};

#[derive(Clone, Copy)]
pub struct Staging {
    pub queues: usize,
    pub blocks_per_transfer: usize,
    pub pinned: bool,
}

pub struct Staged {
    problem: Problem,
    per_transfer: usize,
    input: HostArray,
    output: HostArray,
    queues: Vec<Queue>,
    /// Each queue has a buffer to itself, so that no command waits on another queue.
    slots: Vec<(Buffer<Complex>, BlockKernel)>,
}

impl Staged {
    pub fn new(
        context: &Context,
        problem: Problem,
        program: &Program,
        partition: Partition,
        staging: Staging,
    ) -> Result<Self> {
        let per_transfer = (problem.block * staging.blocks_per_transfer).min(problem.size);
        let lanes = 0..staging.queues.min(problem.size.div_ceil(per_transfer));
        let host_array = || HostArray::new(context, problem.size, staging.pinned);
        let slot = |lane: usize| {
            let buffer = context.buffer(per_transfer.min(problem.size - lane * per_transfer))?;
            let kernel = BlockKernel::new(program, partition, problem.block, &buffer)?;
            Ok((buffer, kernel))
        };
        Ok(Self {
            problem,
            per_transfer,
            input: host_array()?,
            output: host_array()?,
            queues: lanes.clone().map(|_| context.new_queue()).collect::<Result<_>>()?,
            slots: lanes.map(slot).collect::<Result<_>>()?,
        })
    }
}

impl Pipeline for Staged {
    fn run(&mut self, timeline: &mut Timeline) -> Result<()> {
        let inputs = self.input.values().chunks(self.per_transfer);
        let outputs = self.output.values_mut().chunks_mut(self.per_transfer);
        transfer(&self.queues, |transfers| {
            for ((input, output), lane) in inputs.zip(outputs).zip((0..self.queues.len()).cycle()) {
                let (queue, (buffer, kernel)) = (&self.queues[lane], &mut self.slots[lane]);
                timeline.transfer(transfers.upload(lane, input, buffer)?)?;
                for first in (0..input.len()).step_by(self.problem.block) {
                    kernel.launch(queue, first, input.len(), 0, timeline)?;
                }
                timeline.transfer(transfers.download(lane, buffer, output)?)?;
                queue.flush()?;
            }
            Ok(())
        })
    }

    fn pieces(&mut self) -> Vec<(&mut [Complex], &mut [Complex])> {
        vec![(self.input.values_mut(), self.output.values_mut())]
    }
}

//! No copies, for a device that shares the host's memory: each queue borrows its share of the data.

use crate::pipeline::{BlockKernel, Partition, Pipeline};
use crate::problem::{Complex, Problem};
use anyhow::Result;
use common::cl::{Context, Mapped, Program, Queue, Timeline};

struct Lane {
    queue: Queue,
    /// `length` inputs, then as many outputs.
    data: Mapped<Complex>,
    kernel: BlockKernel,
    length: usize,
}

pub struct InPlace {
    problem: Problem,
    lanes: Vec<Lane>,
}

impl InPlace {
    pub fn new(
        context: &Context,
        problem: Problem,
        program: &Program,
        partition: Partition,
        queues: usize,
    ) -> Result<Self> {
        let share = problem.size.div_ceil(problem.block).div_ceil(queues) * problem.block;
        let lane = |first: usize| {
            let (queue, length) = (context.new_queue()?, share.min(problem.size - first));
            let mut data = context.mapped(2 * length, &queue)?;
            let kernel = BlockKernel::new(program, partition, problem.block, data.lend()?)?;
            data.reclaim()?;
            Ok(Lane { queue, data, kernel, length })
        };
        Ok(Self { problem, lanes: (0..problem.size).step_by(share).map(lane).collect::<Result<_>>()? })
    }
}

impl Pipeline for InPlace {
    fn run(&mut self, timeline: &mut Timeline) -> Result<()> {
        self.unmap()?;
        for first in (0..self.lanes[0].length).step_by(self.problem.block) {
            for lane in self.lanes.iter_mut().filter(|lane| first < lane.length) {
                lane.kernel.launch(&lane.queue, first, lane.length, lane.length, timeline)?;
            }
        }
        self.lanes.iter().try_for_each(|lane| lane.queue.flush())?;
        self.remap()
    }

    fn remap(&mut self) -> Result<()> {
        self.lanes.iter_mut().try_for_each(|lane| lane.data.reclaim())
    }

    fn unmap(&mut self) -> Result<()> {
        self.lanes.iter_mut().try_for_each(|lane| lane.data.lend().map(drop))
    }

    fn pieces(&mut self) -> Vec<(&mut [Complex], &mut [Complex])> {
        self.lanes.iter_mut().map(|lane| lane.data.values_mut().split_at_mut(lane.length)).collect()
    }
}

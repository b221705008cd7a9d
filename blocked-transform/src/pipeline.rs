//! What the ways of moving blocks through a device have in common.

use crate::problem::Complex;
use anyhow::Result;
use common::args;
use common::cl::{Buffer, Grid, Launch, Program, Queue, Timeline};
use rayon::prelude::*;

/// Gives the input at an index.
pub type Values<'a> = &'a (dyn Fn(usize) -> Complex + Sync);

/// A way from host data to host results.
pub trait Pipeline {
    /// Lends the device the host memory that its kernels work on, if they do.
    fn unmap(&mut self) -> Result<()> {
        Ok(())
    }
    /// Takes it back.
    fn remap(&mut self) -> Result<()> {
        Ok(())
    }
    fn run(&mut self, timeline: &mut Timeline) -> Result<()>;
    /// The input and the results, in order, in pieces that each start at a block.
    fn pieces(&mut self) -> Vec<(&mut [Complex], &mut [Complex])>;

    fn output(&mut self) -> Vec<&[Complex]> {
        self.pieces().into_iter().map(|(_, output)| &*output).collect()
    }

    /// Writes the input, and NaN over the output.
    fn prepare(&mut self, value: Values) {
        let mut first = 0;
        for (input, output) in self.pieces() {
            input
                .par_iter_mut()
                .enumerate()
                .with_min_len(1 << 14)
                .for_each(|(i, input)| *input = value(first + i));
            output.fill([f32::NAN; 2]);
            first += input.len();
        }
    }
}

/// How a block's elements are dealt to work-items.
#[derive(Clone, Copy)]
pub struct Partition {
    pub per_item: usize,
    /// `None` lets the runtime choose.
    pub group: Option<usize>,
}

/// The kernel, bound to one buffer.
pub struct BlockKernel {
    launch: Launch,
    partition: Partition,
    block: usize,
}

impl Partition {
    fn grid(self, count: usize) -> Grid {
        let items = count.div_ceil(self.per_item);
        self.group.map_or(Grid::ungrouped(items), |group| Grid::covering(items, group))
    }
}

impl BlockKernel {
    pub fn new(
        program: &Program,
        partition: Partition,
        block: usize,
        data: &Buffer<Complex>,
    ) -> Result<Self> {
        let launch =
            program.launch("transform", partition.grid(block), args![data, 0usize, 0usize, 0usize])?;
        Ok(Self { launch, partition, block })
    }

    /// Launches a kernel for the block at `first` among `length` elements, with results `shift` further on.
    pub fn launch(
        &mut self,
        queue: &Queue,
        first: usize,
        length: usize,
        shift: usize,
        timeline: &mut Timeline,
    ) -> Result<()> {
        let count = self.block.min(length - first);
        self.launch.grid = self.partition.grid(count);
        self.launch.set(1, first)?;
        self.launch.set(2, first + shift)?;
        self.launch.set(3, count)?;
        timeline.kernel(self.launch.enqueue(queue)?)
    }
}

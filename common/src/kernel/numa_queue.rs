//! The host's side of `numa_queue.cl`: arrays whose stretches lie on their workers' NUMA nodes.

use crate::cl::{Arg, Buffer, Context, Grid, Launch, Program};
use crate::kernel::config::Config;
use crate::kernel::target::Target;
use crate::results::record::POCL;
use crate::system::pages::{self, Policy};
use anyhow::{Context as _, Result};
use bytemuck::Pod;

/// The words of the table's head, and of each node's part.
const LINE_WORDS: usize = 16;
/// Shorter runs even out the workers' ends, and longer ones suit their prefetchers.
const RUNS_PER_WORKER: usize = 16;

#[derive(Clone, Copy)]
pub struct NumaQueue<'a> {
    context: &'a Context,
    /// If not, launches are ordinary ones, and the arrays are interleaved.
    pub is_used: bool,
}

impl<'a> NumaQueue<'a> {
    /// For a program with `numa_queue.cl`, whose groups have `group` items.
    pub fn new(target: &'a Target, group: usize, config: &mut Config) -> Self {
        let workers = &target.context.workers;
        let takes_assembly = cfg!(any(target_arch = "x86_64", target_arch = "aarch64"))
            && target.device.record.platform == POCL
            && !target.portable;
        let is_used = workers.span_nodes() && takes_assembly && target.cpu_shaped && group == 1;
        if is_used {
            config.define("NODES", workers.nodes.len());
        }
        let numa_queue = Self { context: &target.context, is_used };
        target.note_nodes(config, &workers.nodes, numa_queue.policy());
        numa_queue
    }

    fn policy(self) -> Policy {
        if self.is_used { Policy::Local } else { Policy::Interleaved }
    }

    /// An array that the pieces go through from its start to its end.
    pub fn buffer<T: Pod>(self, length: usize) -> Result<Buffer<T>> {
        self.context.placed_buffer(length, &self.context.workers.nodes, self.policy())
    }

    fn table(self, pieces: usize) -> Result<Vec<u32>> {
        let (nodes, workers) = (&self.context.workers.nodes, self.context.device.compute_units());
        let cpus = nodes.iter().flat_map(|node| &node.cpus).max().map_or(1, |last| last + 1);
        let mut table = vec![0; LINE_WORDS * (1 + nodes.len()) + cpus];
        table[..3].copy_from_slice(&[pieces, pieces.div_ceil(RUNS_PER_WORKER * workers), cpus]);
        let mut first = 0;
        for (index, (node, end)) in nodes.iter().zip(pages::ends(nodes, pieces)).enumerate() {
            table[LINE_WORDS * (1 + index)..][..2]
                .copy_from_slice(&[std::mem::replace(&mut first, end), end]);
            node.cpus.iter().for_each(|cpu| table[LINE_WORDS * (1 + nodes.len()) + cpu] = index);
        }
        // The counters run a little past their ends.
        let word = |value: usize| Some(i32::try_from(value).ok()? as u32);
        table
            .into_iter()
            .map(word)
            .collect::<Option<_>>()
            .context("there are too many pieces; raise the span")
    }

    /// `grid` has a group for each piece.
    pub fn launch(self, program: &Program, name: &str, grid: Grid, arguments: &[Arg]) -> Result<Launch> {
        if !self.is_used {
            return program.launch(name, grid, arguments);
        }
        let table = self.context.buffer_from(&self.table(grid.items[0])?)?;
        let grid = Grid::groups(self.context.device.compute_units().min(grid.items[0]), 1);
        program.launch(name, grid, &[arguments, &[Arg::from(&table)]].concat())
    }
}

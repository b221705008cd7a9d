//! What the kernels that measure a unit's instruction rate have in common.

use crate::gemm::{Gemm, Shape};
use crate::plan::data::Argument::{A, B, C, Word};
use crate::plan::data::Plan;
use common::cl::Grid;

/// Sums of more turns could need rounding, and are checked as exact.
const MOST_TURNS: usize = 4096;

/// Each task adds up `turns` products of one of four blocks of A with B, and writes the sums unrounded.
pub struct PeakPlan {
    pub plan: Plan,
    /// Of one block's product.
    pub block: Shape,
    pub tasks: usize,
    pub turns: usize,
    /// How often a turn adds its product.
    pub repeats: usize,
}

impl PeakPlan {
    /// Does at least so many operations, in a whole number of waves of work-groups.
    pub fn new(plan: Plan, block: Shape, launch: [usize; 2], operations: u64) -> Self {
        Self::repeating(plan, block, launch, operations, 1)
    }

    pub fn repeating(
        mut plan: Plan,
        block: Shape,
        [wave, group]: [usize; 2],
        operations: u64,
        repeats: usize,
    ) -> Self {
        let all_turns = operations.div_ceil(2 * (block.volume() as usize * repeats) as u64) as usize;
        let tasks = all_turns.div_ceil(MOST_TURNS / repeats).next_multiple_of(wave).min(all_turns);
        let turns = all_turns.div_ceil(tasks);
        plan.add_step("peak", Grid::groups(tasks, group), &[A, B, C, Word(turns)]);
        Self { plan, block, tasks, turns, repeats }
    }

    /// The bytes of A's four blocks, of B and of all the sums.
    pub fn bytes(&self, gemm: Gemm) -> [u128; 3] {
        let Shape { m, k, n } = self.block;
        [4 * m * k * gemm.a.bytes(), n * k * gemm.b.bytes(), self.tasks * m * n * gemm.sums.bytes()]
            .map(|bytes| bytes as u128)
    }
}

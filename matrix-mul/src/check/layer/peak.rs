//! The operands that a unit's instruction rate is measured on. They are small whole numbers, so every sum is exact.

use crate::check::layer::entries::{Entries, dot, generate};
use crate::check::problem::Problem;
use crate::launch::operands::{Multiply, Operands};
use crate::plan::data::Summation;
use crate::plan::layer::peak::PeakPlan;
use crate::problem::Shape;
use anyhow::Result;
use common::build::format::Format;
use common::check::generic::scramble;
use common::check::verify::{Comparison, Verdict, Worst};

const BLOCKS: usize = 4;

pub struct Resident {
    format: Format,
    block: Shape,
    tasks: usize,
    /// How often task 0 takes each block. The next task takes each block's successor as often.
    counts: [f64; BLOCKS],
    inputs: [Vec<u32>; 2],
}

/// From 1 to 7, with either sign.
fn inputs(format: Format, block: Shape, seed: usize) -> [Vec<u32>; 2] {
    [(BLOCKS * block.m, seed), (block.n, seed + 1)].map(|(rows, seed)| {
        generate(format, [rows, block.k], |row, depth| {
            let draw = (scramble(((seed << 24) + row * block.k + depth) as u64) >> 32) % 14;
            draw as f32 - if draw < 7 { 7.0 } else { 6.0 }
        })
    })
}

impl Resident {
    pub fn new(format: Format, &PeakPlan { block, tasks, turns, .. }: &PeakPlan) -> Self {
        let mut counts = [0.0; BLOCKS];
        // `BLOCK_OF` in formats.cl.
        (0..turns as u32).for_each(|turn| counts[(turn.wrapping_mul(2_654_435_761) >> 30) as usize] += 1.0);
        Self { format, block, tasks, counts, inputs: inputs(format, block, 0) }
    }

    fn totals<'a>(&self, words: &'a [u32]) -> Entries<'a> {
        Entries { format: if self.format == Format::Int8 { Format::I32 } else { Format::F32 }, words }
    }

    fn compare(&self, inputs: &[Vec<u32>; 2], totals: &[u32]) -> Worst {
        let Shape { m, k, n } = self.block;
        let rows = |side: usize, count| -> Vec<_> {
            (0..count).map(|row| Entries { format: self.format, words: &inputs[side] }.row(row, k)).collect()
        };
        let (a, b) = (rows(0, BLOCKS * m), rows(1, n));
        let products: Vec<f64> = a.iter().flat_map(|of_a| b.iter().map(|of_b| dot(of_a, of_b).0)).collect();
        Worst::over(totals.len(), |index| {
            let (task, element) = (index / (m * n), index % (m * n));
            let terms = (0..BLOCKS)
                .map(|block| self.counts[block] * products[(block + task) % BLOCKS * m * n + element]);
            Comparison::exact("sum", index, self.totals(totals).get(index), terms.sum())
        })
    }
}

impl Problem for Resident {
    type Element = u32;

    fn inputs(&self) -> [&[u32]; 2] {
        [&self.inputs[0], &self.inputs[1]]
    }

    fn output_length(&self) -> usize {
        self.tasks * self.block.m * self.block.n
    }

    fn probe(&self, operands: &Operands<u32>, multiply: Multiply) -> Result<Worst> {
        let others = inputs(self.format, self.block, 2);
        Ok(self.compare(&others, &operands.product_of(&others[0], &others[1], multiply)?))
    }

    fn judge(&self, totals: &[u32], _: Summation) -> Verdict {
        let sum: f64 = (0..totals.len()).map(|index| self.totals(totals).get(index)).sum();
        self.compare(&self.inputs, totals).verdict(1.0, sum / totals.len() as f64)
    }
}

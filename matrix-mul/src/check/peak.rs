//! The operands that a unit's instruction rate is measured on. They are small whole numbers, so every sum is exact.

use crate::check::matrix::{Matrix, exact_dot};
use crate::check::problem::{Multiply, Problem};
use crate::gemm::{Gemm, Shape};
use crate::plan::data::Summation;
use crate::plan::peak::PeakPlan;
use anyhow::Result;
use common::check::generic::scramble;
use common::check::verify::{Comparison, Verdict, Worst};
use common::kernel::format::Format;

const BLOCKS: usize = 4;

pub struct Resident {
    /// That of one block.
    gemm: Gemm,
    tasks: usize,
    /// How often task 0 takes each block. The next task takes each block's successor as often.
    counts: [f64; BLOCKS],
    inputs: [Matrix; 2],
}

/// From 1 to 7, with either sign.
fn inputs(Gemm { shape: Shape { m, k, n }, a, b, .. }: Gemm, seed: usize) -> [Matrix; 2] {
    [(BLOCKS * m, a, seed), (n, b, seed + 1)].map(|(rows, format, seed)| {
        Matrix::generate(([rows, k], format), |row, depth| {
            let draw = (scramble(((seed << 24) + row * k + depth) as u64) >> 32) % 14;
            draw as f64 - if draw < 7 { 7.0 } else { 6.0 }
        })
    })
}

impl Resident {
    pub fn new(gemm: Gemm, &PeakPlan { block, tasks, turns, repeats, .. }: &PeakPlan) -> Self {
        let (gemm, mut counts) = (Gemm { shape: block, ..gemm }, [0.0; BLOCKS]);
        // `BLOCK_OF` in formats.cl.
        (0..turns as u32)
            .for_each(|turn| counts[(turn.wrapping_mul(2_654_435_761) >> 30) as usize] += repeats as f64);
        Self { gemm, tasks, counts, inputs: inputs(gemm, 0) }
    }

    fn compare(&self, inputs: &[Matrix; 2], totals: &Matrix, summation: Summation) -> Worst {
        let [a, b] =
            inputs.each_ref().map(|matrix| (0..matrix.rows).map(|row| matrix.row(row)).collect::<Vec<_>>());
        let products: Vec<f64> =
            a.iter().flat_map(|of_a| b.iter().map(|of_b| exact_dot(of_a, of_b))).collect();
        // Each instruction may then be off by an ulp of a sum as large as the largest.
        let instructions: f64 = self.counts.iter().sum();
        let scale = instructions * products.iter().fold(1.0, |most, product| product.abs().max(most));
        let tolerance =
            if summation.is_inexact { (instructions + 16.0) * f64::from(f32::EPSILON) } else { 0.0 };
        Worst::over(totals.len(), |index| {
            let (task, element) = (index / totals.columns, index % totals.columns);
            let terms = (0..BLOCKS).map(|block| {
                self.counts[block] * products[(block + task) % BLOCKS * totals.columns + element]
            });
            Comparison { scale, tolerance, ..Comparison::exact("sum", index, totals.get(index), terms.sum()) }
        })
    }
}

impl Problem for Resident {
    fn inputs(&self) -> &[Matrix; 2] {
        &self.inputs
    }

    fn output(&self) -> ([usize; 2], Format) {
        ([self.tasks, self.gemm.shape.m * self.gemm.shape.n], self.gemm.sums)
    }

    fn probe(&self, multiply: Multiply, summation: Summation) -> Result<Worst> {
        let others = inputs(self.gemm, 2);
        Ok(self.compare(&others, &multiply(&others)?, summation))
    }

    fn judge(&self, totals: &Matrix, summation: Summation) -> Verdict {
        self.compare(&self.inputs, totals, summation).verdict(1.0, totals.mean())
    }
}

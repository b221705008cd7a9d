//! The instances and their input.

use crate::args::{Args, Input};
use anyhow::{Result, bail, ensure};
use common::fields;
use common::measure::instance::Instance;
use common::results::record::Work;
use common::results::role::{FMA_PEAK, Group, LINK, Quantity, Role};

pub type Complex = [f32; 2];

const MOST_BLOCKS: u64 = 1 << 20;
/// Three products, a doubling and three sums.
const FLOPS_PER_ITERATION: u64 = 7;

#[derive(Clone, Copy, PartialEq)]
pub struct Problem {
    pub size: usize,
    pub block: usize,
    pub iterations: usize,
    pub input: Input,
}

impl Problem {
    pub fn all(args: &Args) -> Result<Vec<Self>> {
        let Args { size, local, input, .. } = *args;
        let mut blocks = args.block_size.clone();
        if blocks.is_empty() {
            ensure!(local < size, "there is nothing to run: --local ({local}) must be below --size ({size})");
            let doublings = std::iter::successors(Some(local), |block| block.checked_mul(2));
            blocks.extend(doublings.take_while(|&block| block < size));
        }
        let mut problems = Vec::new();
        for block in blocks {
            ensure!(
                block <= size,
                "there is nothing to run: --block-size ({block}) must not exceed --size ({size})"
            );
            for &iterations in &args.iterations {
                let problem = Self {
                    size: size as usize,
                    block: block as usize,
                    iterations: iterations as usize,
                    input,
                };
                if !problems.contains(&problem) {
                    problems.push(problem);
                }
            }
        }
        Ok(problems)
    }

    pub fn check_block_count(&self) -> Result<()> {
        let (size, block) = (self.size as u64, self.block as u64);
        if size.div_ceil(block) > MOST_BLOCKS {
            bail!(common::base::error::BadInput(format!(
                "blocks of {block} make {} kernels a run, and the limit is {MOST_BLOCKS}; raise --local or \
                 --block-size to at least {}",
                size.div_ceil(block),
                size.div_ceil(MOST_BLOCKS)
            )));
        }
        Ok(())
    }

    pub fn name(&self) -> String {
        format!("Runtime_BlockedTransform_iter_{}_blocksize_{}", self.iterations, self.block)
    }

    pub fn instance(&self, variant: &'static str) -> Instance {
        let size = self.size as u64;
        let flops = size.saturating_mul(FLOPS_PER_ITERATION * self.iterations as u64);
        let mut params =
            fields! { "size" => size, "iterations" => self.iterations, "block_size" => self.block };
        if self.input == Input::Original {
            params.extend(fields! { "input" => "original" });
        }
        let work = Work::new(size.saturating_mul(2 * size_of::<Complex>() as u64), flops);
        let role = Role::new(Group::Kernel, Quantity::Operations)
            .in_format("f32")
            .figure("Transform")
            .titled("Blocked transform");
        let role = Role { short_name: Some("transform".into()), ..role };
        Instance::new(
            &self.name(),
            variant,
            params,
            work,
            role.rising_with("size").under(FMA_PEAK).under(LINK),
        )
    }

    pub fn value(&self, index: usize) -> Complex {
        if self.input == Input::Original {
            return [0.8, 0.0];
        }
        // c = mu/2 - mu^2/4 has an attracting fixed point wherever |mu| < 1.
        let (sine, cosine) = (std::f64::consts::TAU * index as f64 / self.size as f64).sin_cos();
        let (real, imaginary) = (0.995 * cosine, 0.995 * sine);
        let c = [
            real / 2.0 - (real * real - imaginary * imaginary) / 4.0,
            imaginary / 2.0 - real * imaginary / 2.0,
        ];
        c.map(|part| part as f32)
    }
}

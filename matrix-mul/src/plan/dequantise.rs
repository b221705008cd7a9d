//! The step of `dequantise.cl`, by which every family for bf16 serves weights of int4 too.

use crate::gemm::Gemm;
use crate::int4::{BLOCK, TILE_ROWS};
use crate::plan::data::{Argument, Plan, Step};
use crate::plan::facts::Facts;
use common::cl::Grid;

/// They make a program of their own. The product's is then the same as for bf16, and a driver compiles it only once.
const FILES: &[&str] = &["bf16_vectors.cl", "int4.cl", "dequantise.cl"];

/// Has a plan for bf16 read a copy of B, which a first step makes.
pub fn before(mut plan: Plan, facts: Facts, Gemm { shape, .. }: Gemm) -> Plan {
    let copy = plan.add_scratch(2 * shape.n * shape.k);
    let arguments = plan.steps.iter_mut().chain(&mut plan.setup).flat_map(|step| &mut step.arguments);
    arguments.filter(|argument| matches!(argument, Argument::B)).for_each(|argument| *argument = copy);
    let group = facts.group_up_to(256);
    let items = (shape.k / BLOCK * 4 * TILE_ROWS).next_multiple_of(group);
    let grid = Grid { items: [items, shape.n.div_ceil(TILE_ROWS), 1], group: Some([group, 1, 1]) };
    let arguments = vec![Argument::B, copy, Argument::Word(shape.n), Argument::Word(shape.k)];
    plan.steps.insert(0, Step { kernel: "dequantise", grid, arguments, own_files: Some(FILES) });
    plan.config.note("weights", "rounded to bf16");
    plan.summation.rounds_b_to_bf16 = true;
    plan
}

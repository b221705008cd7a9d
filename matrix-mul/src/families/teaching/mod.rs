//! The six teaching kernels. Each is a variant of its own, and so none is in the table of families.

use crate::gemm::{Gemm, Layout};
use crate::plan::data::Argument::{A, B, C};
use crate::plan::data::{Compilation, Plan, sides};
use crate::plan::facts::Facts;
use anyhow::Result;
use common::cl::Grid;
use common::kernel::config::Config;
use common::kernel::format::Format;
use common::kernels;

pub const KERNELS: &[(&str, &str)] = kernels![
    "teaching/naive.cl",
    "teaching/naive_layer.cl",
    "teaching/naive_int4.cl",
    "teaching/collectives.cl",
    "teaching/local_tile.cl",
    "teaching/broadcast.cl"
];

const TILE: usize = 16;
const EMULATED: &str = "EMULATED";

#[derive(Clone, Copy, PartialEq)]
pub enum Teaching {
    Naive,
    NdRange,
    LocalTile,
    GroupBroadcast,
    SubgroupLocalTile,
    SubgroupBroadcast,
}

/// How a row of work-items may cooperate, best first: a macro of `collectives.cl`, and the language to ask for.
fn collectives(facts: Facts, kernel: Teaching) -> Vec<(&'static str, &'static str)> {
    let (name, languages): (_, &[_]) = match kernel {
        Teaching::Naive | Teaching::NdRange | Teaching::LocalTile => return Vec::new(),
        Teaching::GroupBroadcast if facts.has_group_broadcast => {
            ("WORK_GROUP", &["-cl-std=CL3.0", "-cl-std=CL2.0"])
        }
        Teaching::GroupBroadcast => ("", &[]),
        _ if facts.ptx().is_some() => ("WARP", &[""]),
        // Nothing else can make a sub-group be one row.
        _ if facts.has_sized_sub_groups && !facts.portable => {
            ("SUB_GROUP", &["-cl-std=CL3.0", "-cl-std=CL2.0", ""])
        }
        _ => ("", &[]),
    };
    languages.iter().map(|&language| (name, language)).chain([(EMULATED, "")]).collect()
}

/// The plans to try in turn, since only building shows whether a driver has a collective.
pub fn plans(facts: Facts, gemm: Gemm, kernel: Teaching, mut config: Config) -> Result<Vec<Plan>> {
    let (files, group): (&[&str], _) = match kernel {
        Teaching::Naive if gemm.b == Format::Int4 => (&["int4.cl", "naive_int4.cl"], None),
        Teaching::Naive if gemm.b_layout == Layout::NByK => (&["naive_layer.cl"], None),
        Teaching::Naive => (&["naive.cl"], None),
        Teaching::NdRange => (&["naive.cl"], Some([TILE, TILE, 1])),
        Teaching::LocalTile | Teaching::SubgroupLocalTile => {
            (&["collectives.cl", "local_tile.cl"], Some([TILE, TILE, 1]))
        }
        Teaching::GroupBroadcast => (&["collectives.cl", "broadcast.cl"], Some([TILE, 1, 1])),
        Teaching::SubgroupBroadcast => (&["collectives.cl", "broadcast.cl"], Some([TILE, TILE, 1])),
    };
    let (shape, [across, down, _]) = (gemm.shape, group.unwrap_or([1; 3]));
    if group.is_some() {
        config.note("work_group", vec![across, down]);
    }
    let mut plan = Plan { compilation: Compilation::Plain, ..Plan::new(gemm, files, config) };
    let grid = Grid { items: [shape.n.next_multiple_of(across), shape.m.next_multiple_of(down), 1], group };
    plan.add_step("gemm", grid, &[[A, B, C], sides(shape)].concat());
    let plan = plan.checked(facts)?;
    let with = |(name, language): (&str, &str)| {
        let mut plan = plan.clone();
        plan.config.emulated = name == EMULATED;
        plan.config.note("collective", name.to_lowercase());
        plan.config.define(name, 1);
        plan.config.option(language);
        plan
    };
    let plans: Vec<_> = collectives(facts, kernel).into_iter().map(with).collect();
    Ok(if plans.is_empty() { vec![plan] } else { plans })
}

/// The plan with one work-item for each element.
pub fn naive(facts: Facts, gemm: Gemm, config: Config) -> Result<Plan> {
    Ok(plans(facts, gemm, Teaching::Naive, config)?.remove(0))
}

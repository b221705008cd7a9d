//! How the six teaching kernels are built and launched.

use crate::variant::Teaching;
use crate::workload::{Operands, Steps};
use anyhow::Result;
use common::args;
use common::cl::Grid;
use common::real::Real;
use common::target::{Config, Target};

const TILE: usize = 16;

/// How a row of work-items cooperates; see `collectives.cl`.
#[derive(Clone, Copy, PartialEq)]
struct Collective {
    name: &'static str,
    option: &'static str,
}

const EMULATED: Collective = Collective { name: "EMULATED", option: "" };

/// The native forms that are worth trying, best first.
fn native_collectives(target: &Target, kernel: Teaching) -> Vec<Collective> {
    let device = target.device;
    let in_languages =
        |name, options: &[&'static str]| options.iter().map(|&option| Collective { name, option }).collect();
    let has_sub_groups =
        ["cl_khr_subgroups", "cl_intel_subgroups"].iter().any(|name| device.has_extension(name));
    match kernel {
        // NVIDIA has the broadcast without advertising it.
        Teaching::GroupBroadcast
            if device.advertises_group_collectives || device.nvidia_capability.is_some() =>
        {
            in_languages("WORK_GROUP", &["-cl-std=CL3.0", "-cl-std=CL2.0"])
        }
        Teaching::GroupBroadcast => Vec::new(),
        _ if target.ptx.is_some() => in_languages("WARP", &[""]),
        // Nothing else can make a sub-group be one row.
        _ if has_sub_groups
            && device.has_extension("cl_intel_required_subgroup_size")
            && !target.portable =>
        {
            in_languages("SUB_GROUP", &["-cl-std=CL3.0", "-cl-std=CL2.0", ""])
        }
        _ => Vec::new(),
    }
}

pub fn steps<T: Real>(
    target: &Target,
    kernel: Teaching,
    operands: &Operands<T>,
    config: &mut Config,
) -> Result<Steps<T>> {
    let Operands { shape, a, b, c, .. } = operands;
    let (files, group): (&[&str], _) = match kernel {
        Teaching::Naive => (&["naive.cl"], None),
        Teaching::NdRange => (&["naive.cl"], Some([TILE, TILE, 1])),
        Teaching::LocalTile | Teaching::SubgroupLocalTile => {
            (&["collectives.cl", "local_tile.cl"], Some([TILE, TILE, 1]))
        }
        Teaching::GroupBroadcast => (&["collectives.cl", "broadcast.cl"], Some([TILE, 1, 1])),
        Teaching::SubgroupBroadcast => (&["collectives.cl", "broadcast.cl"], Some([TILE, TILE, 1])),
    };
    let [across, down, _] = group.unwrap_or([1; 3]);
    if group.is_some() {
        config.note("work_group", vec![across, down]);
    }
    target.device.require_group(across * down)?;
    let grid = Grid { items: [shape.n.next_multiple_of(across), shape.m.next_multiple_of(down), 1], group };
    let [m, k, n] = shape.words();
    let build = |config: &mut Config| {
        target.build(files, config)?.launch("gemm", grid, args![a, b, c, m, k, n]).map(Steps::from)
    };
    if matches!(kernel, Teaching::Naive | Teaching::NdRange | Teaching::LocalTile) {
        return build(config);
    }

    let blank = config.clone();
    let mut attempt = |collective: Collective| {
        *config = blank.clone();
        config.emulated = collective == EMULATED;
        config.note("collective", collective.name.to_lowercase());
        config.define(collective.name, 1);
        config.option(collective.option);
        build(config)
    };
    match native_collectives(target, kernel).into_iter().find_map(|collective| attempt(collective).ok()) {
        Some(steps) => Ok(steps),
        None => attempt(EMULATED),
    }
}

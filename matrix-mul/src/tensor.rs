//! The f32-accurate product on NVIDIA's tensor cores; `tensor_split.cl` explains the method.

use crate::knobs;
use crate::problem::Shape;
use crate::workload::{Operands, Steps};
use anyhow::Result;
use common::cl::Grid;
use common::exit::Unsupported;
use common::target::{Config, Target};
use common::{args, unsupported};

const PANEL: usize = 128;
const SPAN: usize = 128;
const HOPPER: u32 = 90;

pub fn is_available(capability: Option<u32>) -> bool {
    capability >= Some(80)
}

fn panels(shape: Shape) -> usize {
    shape.m.div_ceil(PANEL) + shape.n.div_ceil(PANEL)
}

/// Room for both parts of both operands in tf32, the larger form.
pub fn scratch_bytes(shape: Shape) -> u128 {
    8 * (panels(shape) * PANEL) as u128 * shape.k.next_multiple_of(32) as u128
}

/// Enables the wgmma lines, which `tensor_wgmma.cl` hides from the compiler in comments.
fn retarget(ptx: &str) -> String {
    ptx.replace(".target sm_90", ".target sm_90a").replace("//sm_90a ", "")
}

pub fn require(target: &Target) -> Result<()> {
    if target.portable {
        unsupported!("tensor cores need inline PTX, which --portable rules out");
    }
    if !is_available(target.ptx) {
        unsupported!("it needs NVIDIA tensor cores of compute capability 8.0 or later");
    }
    Ok(())
}

pub fn steps(target: &Target, operands: &Operands, config: &mut Config) -> Result<Steps> {
    let Operands { context, shape, a, b, c } = operands;
    let wgmma = config.choose(knobs::WGMMA, target.ptx == Some(HOPPER));
    if wgmma && target.ptx != Some(HOPPER) {
        unsupported!("wgmma needs compute capability 9.0");
    }
    let (tiles_m, tiles_n) = (shape.m.div_ceil(PANEL), shape.n.div_ceil(PANEL));
    // Wide tiles halve the traffic from L2, where there are enough of them to go round.
    let panels_n =
        if wgmma && tiles_n > 1 && tiles_m * tiles_n > target.device.compute_units() { 2 } else { 1 };
    let stages = if wgmma { 4 } else { 3 };
    config.note("tile", vec![PANEL, PANEL * panels_n]);
    config.note("stages", stages);
    config.define("PANELS_N", panels_n);
    config.define("STAGES", stages);

    let program = if wgmma {
        let plain = target.build_tuned(&["tensor_split.cl", "tensor_wgmma.cl"], config)?;
        context.rebuild(&plain, &config.options(), retarget)?
    } else {
        // It takes 96 KiB of local memory, more than any driver admits to having.
        let built = target.build_tuned(&["tensor_split.cl", "tensor_mma.cl"], config);
        built.map_err(|error| Unsupported(format!("this driver refuses the mma.sync kernel: {error:#}")))?
    };
    let packed = context.buffer::<f32>((scratch_bytes(*shape) / 4) as usize)?;
    let lines = context.buffer::<f32>(2 * PANEL * panels(*shape))?;
    let use_tf32 = context.buffer(1)?;
    let ([m, k, n], spans) = (shape.words(), Grid::groups(panels(*shape) * shape.k.div_ceil(SPAN), 512));
    let tiles = Grid::groups(tiles_m * tiles_n.div_ceil(panels_n), 256);
    let launches = vec![
        program.launch("forget_lines", Grid::groups(panels(*shape), PANEL), args![&lines, &use_tf32])?,
        program.launch("find_largest", spans, args![a, b, &lines, m, k, n])?,
        program.launch("split_f16", spans, args![a, b, &lines, &packed, &use_tf32, m, k, n])?,
        program.launch("split_tf32", spans, args![a, b, &packed, &use_tf32, m, k, n])?,
        program.launch("gemm", tiles, args![&packed, &lines, &use_tf32, c, m, k, n])?,
    ];
    Ok(Steps { launches, scratch: vec![packed, lines], use_tf32: Some(use_tf32) })
}

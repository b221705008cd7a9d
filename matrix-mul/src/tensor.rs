//! The product on NVIDIA's tensor cores; `tensor_split.cl` and `tensor_ring.cl` explain the methods.

use crate::knobs;
use crate::problem::{Shape, is_f64};
use crate::ring::{self, Ring, Split};
use crate::workload::{Operands, Steps};
use anyhow::Result;
use common::cl::Grid;
use common::exit::Unsupported;
use common::real::Real;
use common::target::{Config, Target};
use common::{args, unsupported};

const PANEL: usize = 128;
const SPAN: usize = 128;
/// With no more tiles than this, packing the operands takes longer than it saves.
const FEW_TILES: usize = 16;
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

/// The mma.sync kernels take more local memory than any driver admits to having. Only on Hopper is it
/// known that they get it.
fn excuse<T>(target: &Target, built: Result<T>) -> Result<T> {
    built.map_err(|error| match target.ptx {
        Some(HOPPER) => error,
        _ => Unsupported(format!("this driver refuses the mma.sync kernel: {error:#}")).into(),
    })
}

/// One launch of `tensor_ring.cl`, or two where k is split.
fn direct<T: Real>(target: &Target, operands: &Operands<T>, config: &mut Config) -> Result<Steps<T>> {
    let (shape, units, is_hopper) =
        (operands.shape, target.device.compute_units(), target.ptx == Some(HOPPER));
    let is_large = is_f64::<T>() && 3 * ring::tiles(shape, [PANEL; 3]) >= units;
    let (side, warp_n, groups_a_unit) = if is_large { (PANEL, 64, 1) } else { (64, 32, 2) };
    let (tile, stages) = ([side, side, 128 / size_of::<T>()], if is_hopper { 4 } else { 2 });
    let ring =
        Ring { tile, stages, group: side * side / warp_n, padding: [4, 32 / size_of::<T>()], c_unit: 2 };
    let parts = (groups_a_unit * units / ring::tiles(shape, tile)).min(shape.k / (4 * tile[2]));
    config.define("FROM_BASE", 0);
    config.define("WARP_M", 32);
    config.define("WARP_N", warp_n);
    let uses_hopper = config.choose(knobs::WGMMA, is_hopper) && is_hopper;
    config.define("HOPPER", u8::from(uses_hopper));
    config.note("parts", if is_f64::<T>() { "f64" } else { "tf32" });
    excuse(
        target,
        ring.steps(
            "tensor_ring.cl",
            Split::new(shape.k, tile[2], parts, parts <= 8),
            target,
            operands,
            config,
        ),
    )
}

pub fn steps<T: Real>(target: &Target, operands: &Operands<T>, config: &mut Config) -> Result<Steps<T>> {
    let Operands { context, shape, a, b, c } = operands;
    let is_little_reused = ring::tiles(*shape, [PANEL; 3]) <= FEW_TILES || shape.m.min(shape.n) <= PANEL / 2;
    if is_f64::<T>() || (is_little_reused && !config.is_set(knobs::WGMMA.knob.0)) {
        return direct(target, operands, config);
    }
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
        excuse(target, target.build_tuned(&["tensor_split.cl", "tensor_mma.cl"], config))?
    };
    let packed = context.buffer::<T>((scratch_bytes(*shape) / 4) as usize)?;
    let ([m, k, n], pieces) = (shape.words(), panels(*shape) * shape.k.div_ceil(SPAN));
    let (scales, format) = (context.buffer::<T>(pieces)?, context.buffer_from(&[0u32; 2])?);
    let [each_piece, resident] =
        [pieces, pieces.min(2 * target.device.compute_units())].map(|count| Grid::groups(count, 512));
    let tiles = Grid::groups(tiles_m * tiles_n.div_ceil(panels_n), 256);
    let launches = vec![
        program.launch("split_f16", each_piece, args![a, b, &packed, &scales, &format, m, k, n])?,
        program.launch("split_tf32", resident, args![a, b, &packed, &format, m, k, n])?,
        program.launch("gemm", tiles, args![&packed, &scales, &format, c, m, k, n])?,
    ];
    Ok(Steps { launches, scratch: vec![packed, scales], use_tf32: Some(format) })
}

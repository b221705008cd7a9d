//! The fastest plain product for a device.

use crate::plan::data::Plan;
use crate::plan::facts::Product;
use crate::plan::{cpu, direct, knobs, tilings, transposing};
use anyhow::Result;
use common::build::config::Config;
use common::build::format::Format;
use common::build::knob::Setting;
use common::tune::space::Knobs;

/// Up to this many rows or columns, most of `tuned_gpu.cl`'s least tile would be padding.
const THIN: usize = 16;

enum Kernel {
    Cpu,
    /// `tuned_direct.cl`.
    Direct,
    /// `tuned_ring.cl`. With asynchronous copies it beats the next on every shape.
    Pipelined,
    /// `tuned_gpu.cl`.
    Transposing,
}

fn usual(product @ Product { facts, shape, format }: Product) -> Kernel {
    let is_thin = shape.m.min(shape.n) <= THIN;
    match () {
        () if facts.cpu_shaped => Kernel::Cpu,
        () if direct::usual(product) > 0 => Kernel::Direct,
        () if format == Format::F64 || facts.has_async_copy() || is_thin => Kernel::Pipelined,
        () if transposing::preset(product).check(facts).is_err() => Kernel::Pipelined,
        () => Kernel::Transposing,
    }
}

pub fn promising(product: Product) -> Vec<Knobs> {
    let each = |setting: Setting<usize>, values: Vec<usize>| {
        values.into_iter().map(move |value| Knobs::from([setting.at(value)]))
    };
    let pipelined = tilings::promising(product);
    match usual(product) {
        Kernel::Cpu => each(knobs::CPU_FORM, knobs::CPU_FORM.knob.values.to_vec()).collect(),
        Kernel::Direct => {
            each(knobs::DIRECT_TILING, (1..=knobs::DIRECT_COUNT).collect()).chain(pipelined).collect()
        }
        Kernel::Pipelined | Kernel::Transposing => pipelined,
    }
}

/// Names the shapes that one tuning serves. Tuning files keep these words.
pub fn family(product: Product) -> String {
    let tiles = match usual(product) {
        Kernel::Cpu => cpu::Form::usual(product).family().into(),
        Kernel::Direct => format!("direct {}", direct::usual(product)),
        Kernel::Pipelined => format!("ring {}", tilings::usual(product)),
        Kernel::Transposing => transposing::preset(product).name.to_owned(),
    };
    let format =
        if product.format == Format::F32 { String::new() } else { format!(", {}", product.format.name()) };
    format!("{tiles}{format}{}", if product.facts.portable { ", portable" } else { "" })
}

pub fn plan(product: Product, mut config: Config) -> Result<Plan> {
    let usual = usual(product);
    if let Kernel::Cpu = usual {
        return cpu::plan(product, config)?.checked(product);
    }
    // Only a whole tile, named in a kernel's own way, chooses that kernel. Other knobs adjust the usual one.
    let names_a_tiling = config.is_set(knobs::TILING);
    let names_a_tile =
        config.is_set(knobs::TILE_M) && config.is_set(knobs::TILE_N) && product.format == Format::F32;
    let usual_direct = if names_a_tiling || names_a_tile { 0 } else { direct::usual(product) };
    match config.choose(knobs::DIRECT_TILING, usual_direct) {
        0 if !names_a_tiling && (names_a_tile || matches!(usual, Kernel::Transposing)) => {
            transposing::plan(product, config)?
        }
        0 => tilings::plan(product, config)?,
        tiling => direct::plan(product, tiling, config),
    }
    .checked(product)
}

//! Devices that tests plan for without having them, and products to plan.

use crate::gemm::{Gemm, Shape};
use crate::int4::BLOCK;
use crate::plan::cost_constants::Costs;
use crate::plan::facts::{Facts, Gpu};
use clap::ValueEnum;
use common::kernel::format::Format;
use common::system::instructions::Instructions;
use rand::{Rng, SeedableRng, rngs::SmallRng};

const NONE: Instructions = Instructions {
    avx512_bf16: false,
    avx512_vnni: false,
    avx_vnni: false,
    avx2: false,
    arm_dot: false,
    arm_i8mm: false,
    arm_bf16: false,
    amx: false,
    is_intel: false,
};

pub const H100: Facts = Facts {
    gpu: Some(Gpu::Nvidia { capability: 90, driver: 580 }),
    cpu_shaped: false,
    portable: false,
    compute_units: 132,
    local_memory: 48 << 10,
    largest_group: 1024,
    simd_width: 4,
    instructions: NONE,
    has_group_broadcast: true,
    has_sized_sub_groups: false,
    costs: Costs::FITTED,
};
pub const A100: Facts =
    Facts { gpu: Some(Gpu::Nvidia { capability: 80, driver: 535 }), compute_units: 108, ..H100 };
pub const RADEON: Facts = Facts {
    gpu: Some(Gpu::Amd { gfx: 0x1100 }),
    compute_units: 48,
    local_memory: 64 << 10,
    largest_group: 256,
    ..H100
};
pub const INSTINCT: Facts = Facts { gpu: Some(Gpu::Amd { gfx: 0x942 }), compute_units: 304, ..RADEON };
pub const ARC: Facts = Facts {
    gpu: Some(Gpu::Intel { dpas_lanes: 8, dpas_has_tf32: false }),
    compute_units: 32,
    has_sized_sub_groups: true,
    ..RADEON
};
pub const XEON: Facts = Facts {
    gpu: None,
    cpu_shaped: true,
    compute_units: 56,
    local_memory: 2 << 20,
    simd_width: 16,
    instructions: Instructions { avx512_bf16: true, avx512_vnni: true, amx: true, is_intel: true, ..NONE },
    ..H100
};
pub const LAPTOP: Facts = Facts {
    compute_units: 7,
    local_memory: 512 << 10,
    simd_width: 8,
    instructions: Instructions { avx_vnni: true, ..NONE },
    ..XEON
};
pub const GRAVITON: Facts = Facts {
    compute_units: 64,
    simd_width: 4,
    instructions: Instructions { arm_dot: true, arm_i8mm: true, arm_bf16: true, ..NONE },
    ..LAPTOP
};

/// So many seeded shapes, with each side log-uniform up to 2^15, on every device and in every format.
pub fn products(count: usize) -> Vec<(Facts, Gemm)> {
    let mut random = SmallRng::seed_from_u64(21);
    let mut side = move || random.random_range(0.0..15f64).exp2() as usize;
    let shapes = std::iter::repeat_with(|| Shape { m: side(), k: side(), n: side() }).take(count);
    let devices =
        [H100, Facts { portable: true, ..H100 }, A100, RADEON, INSTINCT, ARC, XEON, LAPTOP, GRAVITON];
    let whole = |shape: Shape, format| Shape {
        k: shape.k.next_multiple_of(if format == Format::Int4 { BLOCK } else { 1 }),
        ..shape
    };
    let on_each = |shape| {
        devices.map(|facts| {
            Format::value_variants()
                .iter()
                .map(move |&format| (facts, Gemm::new(whole(shape, format), format)))
        })
    };
    shapes.chain([Shape { m: 7, k: 4096, n: 1 }]).flat_map(on_each).flatten().collect()
}

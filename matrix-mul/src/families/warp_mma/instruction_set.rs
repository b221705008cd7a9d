//! Each generation of matrix instructions: who has it, and the tile that suits it.

use crate::plan::facts::{Facts, Gpu};
use common::kernel::format::Format::{self, Bf16, F16, F32, F64, Fp8, Int8, Tf32};

/// The first of NVIDIA's drivers to assemble fp8's `mma.sync`.
const FP8_DRIVER: u32 = 550;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Generation {
    Turing,
    /// And every later one of NVIDIA's.
    Ampere,
    Rdna3,
    Rdna4,
    Cdna2,
    Cdna3,
    Xe,
    /// And the Data Center GPU Max.
    Xe2,
}

#[derive(Clone, Copy, Debug)]
pub struct InstructionSet {
    pub generation: Generation,
    /// As `config.unit` has it.
    pub name: &'static str,
    pub header: &'static str,
    pub model: &'static str,
    pub formats: &'static [Format],
    pub lanes: usize,
    /// As the header has them: the rows and columns of a block, and the bytes of a step.
    pub block: [usize; 2],
    pub step_bytes: usize,
    /// The most rows and columns whose sums leave a wave enough registers.
    pub wave: [usize; 2],
    /// Where the stages leave room for it.
    pub k_tile_bytes: usize,
    /// Where k-tiles pass through registers.
    pub stages: usize,
}

const AMPERE: InstructionSet = InstructionSet {
    generation: Generation::Ampere,
    name: "mma",
    header: "mma_nvidia.cl",
    model: "model_nvidia.cl",
    formats: &[Bf16, F16, Fp8, Int8, Tf32],
    lanes: 32,
    block: [16, 16],
    step_bytes: 32,
    wave: [64, 64],
    k_tile_bytes: 128,
    stages: 1,
};
const RDNA3: InstructionSet = InstructionSet {
    generation: Generation::Rdna3,
    name: "wmma_rdna3",
    header: "mma_rdna.cl",
    model: "model_rdna.cl",
    formats: &[Bf16, F16, Int8],
    k_tile_bytes: 64,
    stages: 2,
    ..AMPERE
};
const CDNA2: InstructionSet = InstructionSet {
    generation: Generation::Cdna2,
    name: "mfma_cdna2",
    header: "mma_cdna.cl",
    model: "model_cdna.cl",
    formats: &[Bf16, F16, Int8, F32, F64],
    lanes: 64,
    step_bytes: 64,
    ..AMPERE
};
const XE: InstructionSet = InstructionSet {
    generation: Generation::Xe,
    name: "dpas_xe",
    header: "mma_xe.cl",
    model: "model_xe.cl",
    lanes: 8,
    block: [8, 8],
    wave: [32, 32],
    ..RDNA3
};

/// The knob `instruction_set` counts through these from 1.
pub const ALL: [InstructionSet; 8] = [
    InstructionSet {
        generation: Generation::Turing,
        name: "mma_turing",
        formats: &[F16, Int8],
        k_tile_bytes: 64,
        stages: 2,
        ..AMPERE
    },
    AMPERE,
    RDNA3,
    InstructionSet {
        generation: Generation::Rdna4,
        name: "wmma_rdna4",
        formats: &[Bf16, F16, Fp8, Int8],
        ..RDNA3
    },
    CDNA2,
    InstructionSet {
        generation: Generation::Cdna3,
        name: "mfma_cdna3",
        formats: &[Bf16, F16, Fp8, Int8, Tf32, F32, F64],
        ..CDNA2
    },
    XE,
    InstructionSet {
        generation: Generation::Xe2,
        name: "dpas_xe2",
        formats: &[Bf16, F16, Int8, Tf32],
        lanes: 16,
        block: [8, 16],
        wave: [32, 64],
        ..XE
    },
];

impl InstructionSet {
    /// The newest that the device has.
    pub fn of(facts: Facts) -> Option<Self> {
        let generation = match facts.gpu? {
            Gpu::Nvidia { capability: 75, .. } => Generation::Turing,
            Gpu::Nvidia { capability: 80.., .. } => Generation::Ampere,
            Gpu::Amd { gfx: 0x90a } => Generation::Cdna2,
            Gpu::Amd { gfx: 0x940..0x960 } => Generation::Cdna3,
            Gpu::Amd { gfx: 0x1100..0x1200 } => Generation::Rdna3,
            Gpu::Amd { gfx: 0x1200..0x1210 } => Generation::Rdna4,
            Gpu::Intel { dpas_lanes: 8, .. } => Generation::Xe,
            Gpu::Intel { dpas_lanes: 16, .. } => Generation::Xe2,
            _ => return None,
        };
        Some(ALL[generation as usize])
    }

    pub fn is_nvidias(self) -> bool {
        matches!(self.generation, Generation::Turing | Generation::Ampere)
    }

    pub fn is_intels(self) -> bool {
        matches!(self.generation, Generation::Xe | Generation::Xe2)
    }

    /// Whether the device runs it. Otherwise a model must.
    pub fn is_native(self, facts: Facts) -> bool {
        Self::of(facts).is_some_and(|own| {
            own.generation == self.generation || (own.is_nvidias() && self.generation == Generation::Turing)
        })
    }

    /// What is missing for this format, in words that can follow "it needs".
    pub fn lacks(self, facts: Facts, format: Format) -> Option<String> {
        let has_format = self.formats.contains(&format)
            && match (facts.gpu.filter(|_| self.is_native(facts)), format) {
                (Some(Gpu::Nvidia { capability: ..89, .. }), Fp8) => {
                    return Some("NVIDIA tensor cores of compute capability 8.9 or later".into());
                }
                (Some(Gpu::Nvidia { driver: ..FP8_DRIVER, .. }), Fp8) => {
                    return Some(format!("NVIDIA's driver {FP8_DRIVER} or later"));
                }
                // CDNA 4 has neither CDNA 3's encoding of fp8 nor its xf32.
                (Some(Gpu::Amd { gfx: 0x950..0x960 }), Fp8 | Tf32) => false,
                (Some(Gpu::Intel { dpas_has_tf32, .. }), Tf32) => dpas_has_tf32,
                _ => true,
            };
        (!has_format).then(|| format!("matrix instructions for {}, which {} lacks", format.name(), self.name))
    }

    /// NVIDIA's fp8 has longer steps and short sums of its own, which leave fewer registers.
    pub fn in_format(self, format: Format) -> Self {
        if self.is_nvidias() && format == Fp8 {
            Self { step_bytes: 64, wave: [64, 32], ..self }
        } else {
            self
        }
    }
}

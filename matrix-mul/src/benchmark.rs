//! Declares the cases that the command line asks for.

use crate::args::{Args, Precision};
use crate::problem::Shape;
use crate::products::{self, Products};
use crate::variant::{Teaching, Variant};
use crate::{check, knobs, tensor, tuned};
use anyhow::Result;
use common::app::Benchmark;
use common::cli::CommonArgs;
use common::device::Device;
use common::job::Job;
use common::knob::Knob;
use common::ladder::Ladder;
use common::memory::{self, Demand};
use common::target::Target;
use common::{kernels, unsupported};

const LARGEST_DEFAULT_ON_HOST: usize = 512;
const PEAK_RUNGS: &[&str] = &["--peak 2^14", "--peak 2^16", "--peak 2^18", "--peak 2^20", "--peak 2^22"];
const F64_RUNGS: &[&str] = &["--size 1024", "--size 2048", "--size 4096"];
const SQUARE_RUNGS: &[&str] = &["--size 512", "--size 1024", "--size 2048", "--size 4096", "--size 8192"];

pub struct MatrixMul {
    args: Args,
    shape: Shape,
    variants: Vec<Variant>,
    products: Box<dyn Products>,
}

impl MatrixMul {
    fn element_bytes(&self) -> u128 {
        if self.args.precision == Precision::F64 { 8 } else { 4 }
    }

    fn demand(&self, device: &Device, shape: Shape) -> Demand {
        // Keeps the search for the largest size from overflowing.
        let [m, k, n] = [shape.m, shape.k, shape.n].map(|side| side.min(1 << 40));
        let (shape, common) = (Shape { m, k, n }, &self.args.common);
        let scratch_of = |variant: &Variant| match variant {
            _ if self.args.precision == Precision::F64 => 0,
            Variant::Tuned if !common.kernel_shape.is_cpu_on(device) => tuned::scratch_bytes(shape),
            Variant::Tensor if tensor::is_available(device.nvidia_capability) => tensor::scratch_bytes(shape),
            _ => 0,
        };
        let scratch = self.variants.iter().map(scratch_of).max().unwrap_or(0);
        let bytes = shape.elements().map(|count| count * self.element_bytes());
        let peak = self.element_bytes() * u128::from(self.args.peak.unwrap_or(0));
        let matrices: u128 = bytes.iter().sum();
        Demand {
            largest_buffer: bytes.into_iter().fold(scratch.max(peak), u128::max),
            device: (matrices + scratch).max(peak),
            // The probes have an A and a B of their own.
            host: (matrices + bytes[0] + bytes[1] + check::host_bytes(shape)).max(peak),
        }
    }
}

impl Benchmark for MatrixMul {
    type Args = Args;
    const KERNELS: &'static [(&'static str, &'static str)] = kernels![
        "naive.cl",
        "collectives.cl",
        "local_tile.cl",
        "broadcast.cl",
        "cpu_parts.cl",
        "tuned_cpu.cl",
        "cpu_dots.cl",
        "cpu_few_rows.cl",
        "tuned_gpu.cl",
        "tensor_split.cl",
        "tensor_mma.cl",
        "tensor_wgmma.cl",
        "peak.cl",
        "ring.cl",
        "tuned_ring.cl",
        "tensor_ring.cl",
    ];
    const KNOBS: &'static [Knob] = knobs::ALL;
    const LADDERS: &'static [Ladder] = &[
        Ladder { variant: "tuned", shared: "--no-tuning-file --repeat 9", rungs: PEAK_RUNGS },
        Ladder { variant: "tuned", shared: "--no-tuning-file --repeat 7", rungs: SQUARE_RUNGS },
        Ladder { variant: "tuned", shared: "--no-tuning-file --repeat 9 --precision f64", rungs: PEAK_RUNGS },
        Ladder { variant: "tuned", shared: "--no-tuning-file --repeat 7 --precision f64", rungs: F64_RUNGS },
        Ladder {
            variant: "tensor",
            shared: "--no-tuning-file --repeat 50 --precision f64",
            rungs: F64_RUNGS,
        },
        // Matrix units slow down once they have drawn full power for a while.
        Ladder { variant: "tensor", shared: "--no-tuning-file --repeat 50", rungs: SQUARE_RUNGS },
    ];

    fn common(args: &Args) -> &CommonArgs {
        &args.common
    }

    fn new(args: Args) -> Result<Self> {
        let (shape, mut variants) = (args.shape(), args.common.variants()?);
        if args.demo {
            variants = vec![Variant::Teaching(Teaching::Naive)];
        } else if args.common.variant.is_empty() {
            variants.retain(|&variant| match variant {
                _ if args.tune => variant == Variant::Tuned,
                _ if args.peak.is_some() => false,
                Variant::Host => shape.volume() <= Shape::square(LARGEST_DEFAULT_ON_HOST).volume(),
                _ => true,
            });
        }
        let products = if args.precision == Precision::F64 {
            products::new::<f64>(&args)
        } else {
            products::new::<f32>(&args)
        };
        Ok(Self { shape, variants, args, products })
    }

    fn admit(&self, device: &Device) -> Result<()> {
        if self.args.precision == Precision::F64 && !device.has_f64 {
            unsupported!("{} has no f64 arithmetic; run with --precision f32", device.record.name);
        }
        memory::require(device, self.demand(device, self.shape), |size| {
            self.demand(device, Shape::square(size as usize))
        })
    }

    fn begin(&self, target: &Target) -> Result<()> {
        self.products.begin(&self.args, target)
    }

    fn jobs(&self) -> Vec<Job<'_>> {
        self.products.jobs(&self.args, &self.variants)
    }

    fn wants_table(&self) -> bool {
        !self.args.demo
    }
}

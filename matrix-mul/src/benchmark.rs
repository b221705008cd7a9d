//! Declares the cases that the command line asks for.

use crate::args::Args;
use crate::check::{self, Checker};
use crate::demo::{self, Demo};
use crate::peak::{self, Peak};
use crate::problem::{Input, Matrices, Shape};
use crate::variant::{Teaching, Variant};
use crate::workload::{Judge, OnDevice, OnHost, Operands};
use crate::{knobs, teaching, tensor, tuned, tuning};
use anyhow::{Context, Result};
use common::app::Benchmark;
use common::cli::{CommonArgs, Variant as _};
use common::config::Config;
use common::device::Device;
use common::harness::{Plan, Schedule, Workload};
use common::job::Job;
use common::knob::Knob;
use common::ladder::Ladder;
use common::memory::{self, Demand};
use common::output::atomic;
use common::role::{PEAK, Role};
use common::target::Target;
use common::verify::Verdict;
use common::{kernels, say};
use std::cell::OnceCell;
use std::path::Path;

const LARGEST_DEFAULT_ON_HOST: usize = 512;
const PEAK_RUNGS: &[&str] = &["--peak 2^14", "--peak 2^16", "--peak 2^18", "--peak 2^20", "--peak 2^22"];
const SQUARE_RUNGS: &[&str] = &["--size 512", "--size 1024", "--size 2048", "--size 4096", "--size 8192"];

pub struct MatrixMul {
    args: Args,
    shape: Shape,
    input: Input,
    variants: Vec<Variant>,
    checker: OnceCell<Checker>,
}

/// A variant's line in the original's output, and its file under `--save-matrices`.
struct Announced<'a> {
    checker: &'a Checker,
    variant: Variant,
    folder: Option<&'a Path>,
}

fn save(folder: &Path, name: &str, values: &[f32]) -> Result<()> {
    let path = folder.join(format!("{name}.f32"));
    atomic::replace(&path, bytemuck::cast_slice(values))
        .with_context(|| format!("cannot write {}; give --save-matrices a writable folder", path.display()))
}

impl Judge for Announced<'_> {
    fn judge(&self, c: &[f32]) -> Verdict {
        self.checker.judge(c)
    }

    fn announce(&self, verdict: &Verdict, c: &dyn Fn() -> Result<Vec<f32>>) -> Result<()> {
        let name = self.variant.name();
        say!("{name}: {}", if verdict.passed() { "SUCCESS" } else { "FAILURE" });
        self.folder.map_or(Ok(()), |folder| save(folder, &format!("c-{name}"), &c()?))
    }
}

impl MatrixMul {
    fn checker(&self) -> &Checker {
        self.checker.get_or_init(|| Checker::new(Matrices::generate(self.shape, self.input)))
    }

    fn product<'a>(
        &'a self,
        variant: Variant,
        target: &'a Target,
        config: &mut Config,
    ) -> Result<Box<dyn Workload + 'a>> {
        if variant == Variant::Tensor {
            tensor::require(target)?;
        }
        let (checker, folder) = (self.checker(), self.args.save_matrices.as_deref());
        let (matrices, judge) = (&checker.matrices, Announced { checker, variant, folder });
        if variant == Variant::Host {
            return Ok(Box::new(OnHost { matrices, c: Vec::new(), judge }));
        }
        let operands = Operands::allocate(&target.context, self.shape)?;
        let steps = match variant {
            Variant::Teaching(kernel) => teaching::steps(target, kernel, &operands, config),
            Variant::Tensor => tensor::steps(target, &operands, config),
            _ if self.args.no_tuning_file => tuned::steps(target, &operands, config),
            _ => tuning::steps(target, &operands, config),
        }?;
        target.note_huge_pages(config);
        if self.args.demo {
            return Ok(Box::new(OnDevice::new(matrices, operands, steps, Demo(self.shape))));
        }
        Ok(Box::new(OnDevice::new(matrices, operands, steps, judge)))
    }

    fn demand(&self, device: &Device, shape: Shape) -> Demand {
        // Keeps the search for the largest size from overflowing.
        let [m, k, n] = [shape.m, shape.k, shape.n].map(|side| side.min(1 << 40));
        let (shape, common) = (Shape { m, k, n }, &self.args.common);
        let scratch_of = |variant: &Variant| match variant {
            Variant::Tuned if !common.kernel_shape.is_cpu_on(device) => tuned::scratch_bytes(shape),
            Variant::Tensor if tensor::is_available(device.nvidia_capability) => tensor::scratch_bytes(shape),
            _ => 0,
        };
        let scratch = self.variants.iter().map(scratch_of).max().unwrap_or(0);
        let peak = 4 * u128::from(self.args.peak.unwrap_or(0));
        let matrices: u128 = shape.bytes().iter().sum();
        Demand {
            largest_buffer: shape.bytes().into_iter().fold(scratch.max(peak), u128::max),
            device: (matrices + scratch).max(peak),
            // The probes have an A and a B of their own.
            host: (matrices + shape.bytes()[0] + shape.bytes()[1] + check::host_bytes(shape)).max(peak),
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
        "tuned_cpu.cl",
        "tuned_gpu.cl",
        "tensor_split.cl",
        "tensor_mma.cl",
        "tensor_wgmma.cl",
        "peak.cl",
    ];
    const KNOBS: &'static [Knob] = knobs::ALL;
    const LADDERS: &'static [Ladder] = &[
        Ladder { variant: "tuned", shared: "--no-tuning-file --repeat 9", rungs: PEAK_RUNGS },
        Ladder { variant: "tuned", shared: "--no-tuning-file --repeat 7", rungs: SQUARE_RUNGS },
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
        Ok(Self {
            shape,
            input: if args.demo { Input::Demo } else { args.input },
            variants,
            args,
            checker: OnceCell::new(),
        })
    }

    fn admit(&self, device: &Device) -> Result<()> {
        memory::require(device, self.demand(device, self.shape), |size| {
            self.demand(device, Shape::square(size as usize))
        })
    }

    fn begin(&self, target: &Target) -> Result<()> {
        if self.args.demo {
            demo::introduce(target.device, self.shape)?;
        }
        if let Some(folder) = &self.args.save_matrices {
            save(folder, "a", &self.checker().matrices.a)?;
            save(folder, "b", &self.checker().matrices.b)?;
        }
        if self.args.tune {
            let operands = Operands::allocate(&target.context, self.shape)?;
            tuning::search(target, &operands, self.checker(), self.args.tune_seconds as f64)?;
        }
        Ok(())
    }

    fn jobs(&self) -> Vec<Job<'_>> {
        let schedule = Schedule::Batches(self.args.repeat.map_or(Plan::UntilStable, Plan::Samples));
        let peak = self.args.peak.map(|lanes| {
            let lanes = lanes as usize;
            Job::new(vec![peak::case(lanes)], schedule, move |target, config| {
                Ok(Box::new(Peak::new(target, lanes, config)?))
            })
            .with_role(0, Role::figure(PEAK).rising_with("lanes"))
        });
        let product = |&variant: &Variant| {
            let case = self.shape.case(self.input, variant.name(), variant.unit());
            Job::new(vec![case], schedule, move |target, config| self.product(variant, target, config))
                .with_role(0, variant.role())
        };
        peak.into_iter().chain(self.variants.iter().map(product)).collect()
    }

    fn wants_table(&self) -> bool {
        !self.args.demo
    }
}

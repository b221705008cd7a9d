//! Runs what the command line asks for through the harness.

use crate::args::Args;
use crate::check::{self, Checker};
use crate::peak::{self, Peak};
use crate::problem::{Input, Matrices, Shape};
use crate::tensor::{self, Tensor};
use crate::variant::{Teaching, Variant};
use crate::workload::{Judge, OnDevice, OnHost, Operands};
use crate::{demo, teaching, tuned, tuning};
use anyhow::{Context, Result};
use common::app::Benchmark;
use common::cli::{CommonArgs, Variant as _};
use common::device::Device;
use common::harness::{self, Measurement, Plan, Workload};
use common::memory::{self, Demand};
use common::output::atomic;
use common::report::{Case, Report};
use common::target::{Config, Knob, Target};
use common::{kernels, say};

const LARGEST_DEFAULT_ON_HOST: usize = 512;

pub struct MatrixMul {
    args: Args,
    shape: Shape,
    input: Input,
    variants: Vec<Variant>,
}

impl MatrixMul {
    fn case(&self, variant: Variant) -> Case {
        self.shape.case(self.input, variant.name(), variant.unit())
    }

    fn measure(&self, title: &str, workload: &mut dyn Workload) -> Result<Measurement> {
        harness::measure(title, workload, self.args.repeat.map_or(Plan::UntilStable, Plan::Samples))
    }

    fn save(&self, name: &str, values: &[f32]) -> Result<()> {
        let Some(folder) = &self.args.save_matrices else { return Ok(()) };
        let path = folder.join(format!("{name}.f32"));
        atomic::replace(&path, bytemuck::cast_slice(values)).with_context(|| {
            format!("cannot write {}; give --save-matrices a writable folder", path.display())
        })
    }

    fn multiply(
        &self,
        variant: Variant,
        target: &Target,
        (matrices, operands): (&Matrices, &Operands),
        judge: Judge,
        config: &mut Config,
    ) -> Result<Measurement> {
        let title = variant.name();
        let steps = match variant {
            Variant::Host => {
                return self.measure(title, &mut OnHost { matrices, c: Vec::new(), judge });
            }
            Variant::Teaching(kernel) => teaching::steps(target, kernel, operands, config)?,
            Variant::Tuned if self.args.no_tuning_file => tuned::steps(target, operands, config)?,
            Variant::Tuned => tuning::steps(target, operands, config)?,
            Variant::Tensor => {
                let tensor = Tensor::new(target, operands, config)?;
                let measurement =
                    self.measure(title, &mut OnDevice { operands, steps: &tensor.steps, judge })?;
                return tensor.note_format(config).map(|()| measurement);
            }
        };
        self.measure(title, &mut OnDevice { operands, steps: &steps, judge })
    }

    fn run_products(&self, target: &Target, report: &Report) -> Result<()> {
        if self.args.demo {
            demo::introduce(target.device, self.shape)?;
        }
        let matrices = Matrices::generate(self.shape, self.input);
        self.save("a", &matrices.a)?;
        self.save("b", &matrices.b)?;
        let operands = Operands::upload(&target.context, &matrices)?;
        let checker = (!self.args.demo).then(|| Checker::new(&matrices));
        if let Some(checker) = checker.as_ref().filter(|_| self.args.tune) {
            tuning::search(target, &operands, checker, self.args.tune_seconds as f64)?;
        }
        for &variant in &self.variants {
            let mut judge = |c: &[f32]| {
                let Some(checker) = &checker else { return Ok(demo::judge(self.shape, c)) };
                self.save(&format!("c-{}", variant.name()), c)?;
                let verdict = checker.judge(c);
                say!("{}: {}", variant.name(), if verdict.passed() { "SUCCESS" } else { "FAILURE" });
                Ok(verdict)
            };
            let mut config = target.config();
            let outcome = self.multiply(variant, target, (&matrices, &operands), &mut judge, &mut config);
            report.add(&self.case(variant), target.device, config, outcome);
        }
        Ok(())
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
            host: (matrices + check::host_bytes(shape)).max(peak),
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
    const KNOBS: &'static [Knob] = tuned::KNOBS;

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
        Ok(Self { shape, input: if args.demo { Input::Demo } else { args.input }, variants, args })
    }

    fn cases(&self) -> Vec<Case> {
        let peak = self.args.peak.map(|lanes| peak::case(lanes as usize));
        peak.into_iter().chain(self.variants.iter().map(|&variant| self.case(variant))).collect()
    }

    fn admit(&self, device: &Device) -> Result<()> {
        memory::require(device, self.demand(device, self.shape), |size| {
            self.demand(device, Shape::square(size as usize))
        })
    }

    fn run(&mut self, target: &Target, report: &Report) -> Result<()> {
        if let Some(lanes) = self.args.peak {
            let (case, mut config) = (peak::case(lanes as usize), target.config());
            let outcome = Peak::new(target, lanes as usize, &mut config)
                .and_then(|mut peak| self.measure(&case.name, &mut peak));
            report.add(&case, target.device, config, outcome);
        }
        if self.variants.is_empty() { Ok(()) } else { self.run_products(target, report) }
    }

    fn wants_table(&self) -> bool {
        !self.args.demo
    }
}

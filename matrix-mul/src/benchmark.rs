//! Declares the cases that the command line asks for.

use crate::args::Args;
use crate::check::{checker, layer};
use crate::peak::fma::{self, Peak};
use crate::peak::unit;
use crate::plan::data::Plan;
use crate::plan::facts::{Facts, Product};
use crate::plan::knobs;
use crate::plan::teaching::Teaching;
use crate::plan::tunable::Tunable;
use crate::problem::Shape;
use crate::products::{self, Products};
use crate::tune::search;
use crate::tune::space::Plans;
use crate::variant::Variant;
use anyhow::{Result, bail, ensure};
use common::build::config::Config;
use common::build::format::Format;
use common::build::knob::Knob;
use common::build::sources::Sources;
use common::build::target::Target;
use common::cl::admission::{self, Demand};
use common::device::Device;
use common::measure::harness::{Count, Schedule};
use common::measure::job::Job;
use common::measure::ladder::Ladder;
use common::program::benchmark::Benchmark;
use common::program::cli::{CommonArgs, Variant as _};
use common::tune::space::{Knobs, Space};
use common::{kernels, unsupported};

const LARGEST_DEFAULT_ON_HOST: usize = 512;
const PEAK_SIZES: &[&str] = &["--peak 2^14", "--peak 2^16", "--peak 2^18", "--peak 2^20", "--peak 2^22"];
const SQUARE_SIZES: &[&str] = &["--size 512", "--size 1024", "--size 2048", "--size 4096", "--size 8192"];

pub struct MatrixMul {
    args: Args,
    shape: Shape,
    variants: Vec<Variant>,
    /// Those whose peaks a narrow format measures.
    units: Vec<Tunable>,
    products: Box<dyn Products>,
}

impl MatrixMul {
    fn peaks(&self, lanes: usize, schedule: Schedule) -> Vec<Job<'_>> {
        let (args, format) = (&self.args, self.args.format());
        if format.is_narrow() {
            let job = |&unit: &Tunable| {
                Job::new(vec![unit::case(unit, lanes, format)], schedule, move |target, config| {
                    unit::workload(target, unit, args.product_on(target), lanes, config)
                })
            };
            return self.units.iter().map(job).collect();
        }
        vec![Job::new(vec![fma::case(lanes, format)], schedule, move |target, config| {
            Ok(match format {
                Format::F64 => Box::new(Peak::<f64>::new(target, lanes, config)?),
                _ => Box::new(Peak::<f32>::new(target, lanes, config)?),
            })
        })]
    }

    fn demand(&self, device: &Device, shape: Shape) -> Demand {
        // Keeps the search for the largest size from overflowing.
        let [m, k, n] = [shape.m, shape.k, shape.n].map(|side| side.clamp(1, 1 << 40));
        let (shape, format, choices) = (Shape { m, k, n }, self.args.format(), &self.args.common.choices);
        let (bytes, product) =
            (shape.bytes(format), Product { facts: Facts::of(device, choices), shape, format });
        let matrices: u128 = bytes.iter().sum();
        let planned = self.variants.iter().filter(|_| matrices <= device.memory.into());
        let plans: Vec<_> = planned
            .flat_map(|variant| variant.plans(product, Config::overriding(&choices.set)))
            .flatten()
            .collect();
        let scratch = plans.iter().map(|plan| plan.buffers().sum()).max().unwrap_or(0);
        let of_units = |lanes| {
            self.units
                .iter()
                .map(move |&unit| unit::bytes(unit, product, lanes, Config::overriding(&choices.set)))
        };
        let peak = match self.args.peak.unwrap_or(0) as usize {
            lanes @ 1.. if format.is_narrow() => of_units(lanes).max().unwrap_or(0),
            lanes => (format.bytes() * lanes) as u128,
        };
        let checks =
            if format.is_narrow() { layer::product::host_bytes(shape) } else { checker::host_bytes(shape) };
        Demand {
            largest_buffer: plans.iter().flat_map(Plan::buffers).chain(bytes).fold(peak, u128::max),
            device: (matrices + scratch).max(peak),
            // The probes have an A and a B of their own.
            host: (matrices + bytes[0] + bytes[1] + checks).max(peak),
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
        "cpu/cpu_parts.cl",
        "cpu/tuned_cpu.cl",
        "cpu/cpu_dots.cl",
        "cpu/cpu_few_rows.cl",
        "gpu/tuned_gpu.cl",
        "nvidia/tensor_split.cl",
        "nvidia/tensor_mma.cl",
        "nvidia/tensor_wgmma.cl",
        "peak.cl",
        "formats.cl",
        "naive_layer.cl",
        "cpu/cpu_words.cl",
        "cpu/vector_kernel.cl",
        "cpu/amx_kernel.cl",
        "cpu/cpu_queue.cl",
        "cpu/layer_cpu.cl",
        "cpu/cpu_peak.cl",
        "gpu/gpu_words.cl",
        "gpu/layer_gpu.cl",
        "gpu/gpu_peak.cl",
        "nvidia/layer_tiles.cl",
        "nvidia/mma.cl",
        "nvidia/wgmma.cl",
        "nvidia/layer_mma.cl",
        "nvidia/layer_wgmma.cl",
        "nvidia/tensor_peak.cl",
        "gpu/ring.cl",
        "gpu/tuned_ring.cl",
        "gpu/tuned_direct.cl",
        "nvidia/tensor_ring.cl",
    ];
    const KNOBS: &'static [Knob] = knobs::ALL;

    fn common(args: &Args) -> &CommonArgs {
        &args.common
    }

    fn ladders(args: &Args) -> Vec<Ladder> {
        let of_format = |format: Format| {
            let ladder = |variant, flags: &str, sizes, full_s| {
                let shared = format!("--no-tuning-file --repeat 3 --precision {} {flags}", format.name());
                Ladder::new(variant, &shared, sizes, full_s)
            };
            let (peak, product) =
                (ladder("tuned", "", PEAK_SIZES, 5e-4), ladder("tuned", "", SQUARE_SIZES, 2e-3));
            match format {
                Format::F32 => {
                    vec![
                        peak,
                        product,
                        Ladder { speed: 2.0, ..ladder("tensor", "--input wide", SQUARE_SIZES, 2e-3) },
                    ]
                }
                Format::F64 => vec![peak, product, ladder("tensor", "", SQUARE_SIZES, 2e-3)],
                _ => vec![
                    ladder("tuned", "", &["--peak 2^18"], 0.0),
                    product,
                    ladder("tensor", "", &["--peak"], 0.0),
                    Ladder { speed: 16.0, ..ladder("tensor", "", &["--size 4096", "--size 8192"], 5e-4) },
                ],
            }
        };
        args.precision
            .map_or(vec![Format::F32, Format::F64], |format| vec![format])
            .into_iter()
            .flat_map(of_format)
            .collect()
    }

    fn new(args: Args) -> Result<Self> {
        let (shape, format, mut variants) = (args.shape(), args.format(), args.common.variants::<Variant>()?);
        ensure!(
            args.input.is_none() || !format.is_narrow(),
            "--input is for f32 and f64; {} always has bell-shaped entries, so leave it out",
            format.name()
        );
        let is_named = |variant: &Variant| {
            args.common.variant.iter().any(|name| name.trim().eq_ignore_ascii_case(variant.name()))
        };
        if let Some(variant) = variants.iter().find(|variant| !variant.serves(format) && is_named(variant)) {
            bail!(
                "{} is for f32 and f64; in {} choose from naive, tuned, tensor",
                variant.name(),
                format.name()
            );
        }
        variants.retain(|variant| variant.serves(format));
        let units = [Tunable::Tuned, Tunable::Tensor]
            .into_iter()
            .filter(|&unit| variants.iter().any(|variant| variant.unit() == unit))
            .collect();
        if args.demo {
            variants = vec![Variant::Teaching(Teaching::Naive)];
        } else if args.common.variant.is_empty() {
            variants.retain(|&variant| match variant {
                Variant::Tensor if args.tune => format.is_narrow(),
                _ if args.tune => variant == Variant::Tuned,
                _ if args.peak.is_some() => false,
                Variant::Host => shape.volume() <= Shape::square(LARGEST_DEFAULT_ON_HOST).volume(),
                _ => true,
            });
        }
        ensure!(
            !args.tune || variants.iter().any(|variant| variant.tunable().is_some()),
            "--tune has nothing to search in those variants; name tuned too"
        );
        Ok(Self { shape, variants, units, products: products::new(&args), args })
    }

    fn admit(&self, device: &Device) -> Result<()> {
        if self.args.format() == Format::F64 && !device.has_f64 {
            unsupported!("{} has no f64 arithmetic; run with --precision f32", device.record.name);
        }
        admission::require(device, self.demand(device, self.shape), |size| {
            self.demand(device, Shape::square(size as usize))
        })
    }

    fn begin(&self, target: &Target) -> Result<()> {
        self.products.begin(&self.args, target)
    }

    fn tune(&self, device: &Device, sources: &Sources) -> Result<()> {
        let (args, shape, format) = (&self.args, self.shape, self.args.format());
        let product = Product { facts: Facts::of(device, &args.common.choices), shape, format };
        let searches = self.variants.iter().filter(|_| args.tune).filter_map(|variant| {
            Some((Plans { variant: variant.tunable()?, product }, variant.case(shape, format, args.input())))
        });
        // The result of a variant that has no plan says why.
        let searches: Vec<_> = searches.filter(|(plans, _)| plans.resolve(&Knobs::new()).is_some()).collect();
        let limit_s = args.tune_seconds as f64 / searches.len() as f64;
        searches.iter().try_for_each(|(plans, case)| search::run(plans, case, device, sources, limit_s))
    }

    fn jobs(&self) -> Vec<Job<'_>> {
        let (args, format) = (&self.args, self.args.format());
        let schedule = Schedule::Batches(args.repeat.map_or(Count::UntilStable, Count::Samples));
        let peaks = args.peak.into_iter().flat_map(|lanes| self.peaks(lanes as usize, schedule));
        let product = |&variant: &Variant| {
            let case = variant.case(self.shape, format, args.input());
            Job::new(vec![case], schedule, move |target, config| {
                self.products.workload(args, variant, target, config)
            })
        };
        peaks.chain(self.variants.iter().map(product)).collect()
    }

    fn wants_table(&self) -> bool {
        !self.args.demo
    }
}

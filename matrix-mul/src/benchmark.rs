//! Declares the instances that the command line asks for.

use crate::args::Args;
use crate::check::inputs::Input;
use crate::check::reference;
use crate::families::table;
use crate::families::teaching::Teaching;
use crate::gemm::{Gemm, Shape};
use crate::int4::BLOCK;
use crate::peak::{
    self,
    words::{self, Arithmetic},
};
use crate::plan::data::Plan;
use crate::plan::facts::Facts;
use crate::plan::family::Units;
use crate::products::{self, Products};
use crate::saving;
use crate::tune::search;
use crate::variant::Variant;
use anyhow::{Result, bail, ensure};
use clap::ValueEnum;
use common::cl::admission::{self, Demand};
use common::device::Device;
use common::kernel::config::Config;
use common::kernel::format::Format;
use common::kernel::knob::Knob;
use common::kernel::sources::Sources;
use common::kernel::target::Target;
use common::measure::harness::{Count, Schedule};
use common::measure::instance::Instance;
use common::measure::job::Job;
use common::measure::ladder::Ladder;
use common::program::benchmark::Benchmark;
use common::program::cli::{CommonArgs, Variant as _};
use common::tune::space::{Knobs, Space};
use common::unsupported;
use std::cell::Cell;

const LARGEST_DEFAULT_ON_HOST: usize = 512;
const PEAK_SIZES: &[&str] = &["--peak 2^14", "--peak 2^16", "--peak 2^18", "--peak 2^20", "--peak 2^22"];
const SQUARE_SIZES: &[&str] = &["--size 512", "--size 1024", "--size 2048", "--size 4096", "--size 8192"];

pub struct MatrixMul {
    products: Products,
    variants: Vec<Variant>,
    /// Those whose peaks are wanted.
    peak_units: Vec<Units>,
    /// The one that is running. Only some have a peak of their matrix units in f32 and f64.
    device: Cell<Option<&'static Device>>,
}

impl MatrixMul {
    fn peaks(&self, device: Option<&Device>) -> Vec<peak::Measured> {
        let (Products { args, gemm, .. }, choices) = (&self.products, &self.products.args.common.choices);
        let device = || device.map(|device| (Facts::of(device, choices), Config::overriding(&choices.set)));
        let of_units = |&units| Some(peak::Measured::new(units, *gemm, args.peak? as usize, device()));
        let mut peaks: Vec<_> = self.peak_units.iter().filter_map(of_units).collect();
        peaks.dedup();
        peaks
    }

    fn demand(&self, device: &Device, shape: Shape) -> Demand {
        // Keeps the search for the largest size from overflowing.
        let [m, k, n] = [shape.m, shape.k, shape.n].map(|side| side.clamp(1, 1 << 40));
        let k = if self.products.gemm.b == Format::Int4 { k.next_multiple_of(BLOCK) } else { k };
        let (gemm, choices) =
            (Gemm { shape: Shape { m, k, n }, ..self.products.gemm }, &self.products.args.common.choices);
        let (bytes, facts, config) =
            (gemm.bytes(), Facts::of(device, choices), || Config::overriding(&choices.set));
        let matrices: u128 = bytes.iter().sum();
        let planned = self.variants.iter().filter(|_| matrices <= device.memory.into());
        let plans: Vec<_> =
            planned.flat_map(|variant| variant.plans(facts, gemm, config())).flatten().collect();
        let args = &self.products.args;
        let of_words =
            args.peak.filter(|_| !args.arithmetic.is_empty()).map_or(0, |lanes| 4 * u128::from(lanes));
        let scratch = plans.iter().map(|plan| plan.buffers().sum()).max().unwrap_or(0);
        let peak =
            self.peaks(Some(device)).iter().map(|peak| peak.bytes(facts, config())).fold(of_words, u128::max);
        Demand {
            largest_buffer: plans.iter().flat_map(Plan::buffers).chain(bytes).fold(peak, u128::max),
            device: (matrices + scratch).max(peak),
            // The probes have an A and a B of their own.
            host: (matrices + bytes[0] + bytes[1] + reference::host_bytes(gemm.shape)).max(peak),
        }
    }

    fn instance(&self, variant: Variant) -> Instance {
        variant.instance(self.products.gemm, self.products.args.input(), self.products.args.cache())
    }
}

/// Those that the user named, or all of them, that serve the product.
fn serving_variants(args: &Args, gemm: Gemm) -> Result<Vec<Variant>> {
    let (serving, others): (Vec<_>, _) =
        args.common.variants::<Variant>()?.into_iter().partition(|variant| variant.serves(gemm));
    let is_named = |variant: &&Variant| {
        args.common.variant.iter().any(|name| name.trim().eq_ignore_ascii_case(variant.name()))
    };
    if let Some(variant) = others.iter().find(is_named) {
        bail!("{} is for f32 and f64; in {} choose from naive, tuned, tensor", variant.name(), gemm.b.name());
    }
    Ok(serving)
}

impl Benchmark for MatrixMul {
    type Args = Args;

    fn kernels() -> Vec<(&'static str, &'static str)> {
        table::kernels()
    }

    fn knobs() -> Vec<Knob> {
        table::knobs()
    }

    fn common(args: &Args) -> &CommonArgs {
        &args.common
    }

    fn ladders(args: &Args, _: Option<&Device>) -> Vec<Ladder> {
        let cache = args.cache.and_then(|cache| cache.to_possible_value());
        let cache = cache.map(|cache| format!("--cache {}", cache.get_name())).unwrap_or_default();
        let of_format = |format: Format| {
            let ladder = |variant: Variant, flags: &str, sizes, full_s| {
                let shared =
                    format!("--no-tuning-file --repeat 3 --precision {} {cache} {flags}", format.name());
                Ladder {
                    speed: variant.speed(Gemm::new(Shape::square(1), format)),
                    ..Ladder::new(variant.name(), &shared, sizes, full_s)
                }
            };
            let (peak, product) = (
                ladder(Variant::Tuned, "", PEAK_SIZES, 5e-4),
                ladder(Variant::Tuned, "", SQUARE_SIZES, 2e-3),
            );
            match format {
                Format::F32 => {
                    vec![peak, product, ladder(Variant::Tensor, "--input wide", SQUARE_SIZES, 2e-3)]
                }
                Format::F64 => vec![peak, product, ladder(Variant::Tensor, "", SQUARE_SIZES, 2e-3)],
                Format::Int4 => {
                    vec![product, ladder(Variant::Tensor, "", &["--size 4096", "--size 8192"], 5e-4)]
                }
                _ => vec![
                    ladder(Variant::Tuned, "", &["--peak 2^18"], 0.0),
                    product,
                    ladder(Variant::Tensor, "", &["--peak"], 0.0),
                    ladder(Variant::Tensor, "", &["--size 4096", "--size 8192"], 5e-4),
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
        let gemm = args.gemm();
        let (mut variants, is_layer) = (serving_variants(&args, gemm)?, Input::usual(gemm) == Input::Bell);
        ensure!(
            args.input.is_none() || !is_layer,
            "--input is for f32 and f64; {} always has bell-shaped entries, so leave it out",
            gemm.b.name()
        );
        if gemm.b == Format::Int4 {
            let k = gemm.shape.k;
            ensure!(
                k.is_multiple_of(BLOCK),
                "int4 comes in blocks of {BLOCK}, so k cannot be {k}; use --k {}",
                k.next_multiple_of(BLOCK)
            );
            ensure!(
                args.peak.is_none(),
                "int4 runs on the instructions of int8 or bf16; give --peak one of those precisions"
            );
        }
        let mut peak_units = vec![Units::Vector, Units::Matrix];
        peak_units.retain(|&units| {
            args.arithmetic.is_empty() && variants.iter().any(|variant| variant.units() == units)
        });
        if args.demo {
            variants = vec![Variant::Teaching(Teaching::Naive)];
        } else if args.common.variant.is_empty() {
            variants.retain(|&variant| match variant {
                Variant::Tensor if args.tune => is_layer,
                _ if args.tune => variant == Variant::Tuned,
                _ if args.peak.is_some() => false,
                Variant::Host => gemm.shape.volume() <= Shape::square(LARGEST_DEFAULT_ON_HOST).volume(),
                _ => true,
            });
        }
        ensure!(
            !args.tune || variants.iter().any(|variant| variant.tunable().is_some()),
            "--tune has nothing to search in those variants; name tuned too"
        );
        if let Some(folder) = &args.save_matrices {
            saving::check(folder, gemm, variants.iter().copied().map(products::stem))?;
        }
        Ok(Self { products: Products::new(args), variants, peak_units, device: Cell::new(None) })
    }

    fn admit(&self, device: &Device) -> Result<()> {
        let gemm = self.products.gemm;
        if gemm.sums == Format::F64 && !device.has_f64 {
            unsupported!("{} has no f64 arithmetic; run with --precision f32", device.record.name);
        }
        admission::require(device, self.demand(device, gemm.shape), |size| {
            self.demand(device, Shape::square(size as usize))
        })
    }

    fn begin(&self, target: &Target) -> Result<()> {
        self.device.set(Some(target.device));
        self.products.begin(target)
    }

    fn tune(&self, device: &Device, sources: &Sources) -> Result<()> {
        let args = &self.products.args;
        let facts = Facts::of(device, &args.common.choices);
        let searches = self.variants.iter().filter(|_| args.tune);
        let searches = searches
            .filter_map(|&variant| Some((args.subject(variant.tunable()?, facts), self.instance(variant))));
        // The result of a variant that has no plan says why.
        let searches: Vec<_> =
            searches.filter(|(subject, _)| subject.resolve(&Knobs::new()).is_some()).collect();
        let limit_s = args.tune_seconds as f64 / searches.len() as f64;
        searches
            .iter()
            .try_for_each(|(subject, instance)| search::run(subject, instance, device, sources, limit_s))
    }

    fn jobs(&self) -> Vec<Job<'_>> {
        let args = &self.products.args;
        let schedule = Schedule::Batches(args.repeat.map_or(Count::UntilStable, Count::Samples));
        let peaks = self.peaks(self.device.get()).into_iter().map(|peak| {
            Job::new(vec![peak.instance()], schedule, move |target, config| {
                peak.workload(target, args.facts(target), config)
            })
        });
        let products = self.variants.iter().map(|&variant| {
            Job::new(vec![self.instance(variant)], schedule, move |target, config| {
                self.products.workload(variant, target, config)
            })
        });
        let lanes = args.peak.unwrap_or(0) as usize;
        let named =
            Arithmetic::value_variants().iter().filter(|arithmetic| args.arithmetic.contains(arithmetic));
        let of_words = named.map(|&arithmetic| {
            Job::new(vec![arithmetic.instance(lanes)], schedule, move |target, config| {
                Ok(Box::new(words::Peak::new(target, arithmetic, lanes, config)?))
            })
        });
        peaks.chain(of_words).chain(products).collect()
    }

    fn wants_table(&self) -> bool {
        !self.products.args.demo
    }
}

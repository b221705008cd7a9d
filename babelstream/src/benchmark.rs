//! Declares each variant's kernels as one job.

use crate::args::{Args, Format, Order};
use crate::levels;
use crate::operation::Operation;
use crate::passes::Passes;
use crate::variants::{self, Stream};
use anyhow::{Result, ensure};
use common::build::knob::Knob;
use common::build::target::Target;
use common::check::real::Real;
use common::cl::admission::{self, Demand};
use common::device::Device;
use common::measure::case::Case;
use common::measure::harness::Schedule;
use common::measure::job::Job;
use common::measure::ladder::Ladder;
use common::output::atomic;
use common::program::benchmark::Benchmark;
use common::program::cli::{BaselineOrTuned as Variant, CommonArgs, Variant as _};
use common::results::record::{BABELSTREAM_LABEL, Work};
use common::results::role::{Group, Quantity, Role};
use common::{fields, kernels, say, unsupported};
use std::cell::{Cell, RefCell};

pub struct BabelStream {
    args: Args,
    variants: Vec<Variant>,
    printed: Cell<bool>,
    /// The sizes for `--levels` on the current device, with their levels.
    levels: RefCell<Vec<(usize, String)>>,
}

impl BabelStream {
    fn case(&self, variant: Variant, operation: Operation) -> Case {
        let args = &self.args;
        let work =
            Work { bytes: args.bytes(operation), flops: args.size().saturating_mul(operation.cost().1) };
        let format = if args.float { "f32" } else { "f64" };
        let mut params = fields! { "size" => args.size(), "precision" => format };
        if args.order == Order::Isolated {
            // The order decides what a kernel finds in the cache.
            params.extend(fields! { "order" => "isolated" });
        }
        let mut role = Role::new(Group::Stream, Quantity::Bytes).in_format(format);
        if operation == Operation::Triad {
            role = role.figure("Triad").titled("Main memory (Triad)").rising_with("size");
        }
        Case::new(&operation.name(), variant.name(), params, work, role)
    }

    fn job<T: Real>(&self, variant: Variant) -> Job<'_> {
        let args = &self.args;
        let cases = args.operations().iter().map(|&operation| self.case(variant, operation)).collect();
        let schedule = Schedule::Calls { passes: args.numtimes, interleaved: args.order == Order::Classic };
        Job::new(cases, schedule, move |target, config| {
            let stream = Stream::<T>::new(target, variant, args.size() as usize, config)?;
            Ok(Box::new(Passes::new(stream, args, &self.printed)))
        })
    }
}

impl Benchmark for BabelStream {
    type Args = Args;
    const KERNELS: &'static [(&'static str, &'static str)] =
        kernels!["fill.cl", "probe.cl", "baseline.cl", "tuned.cl", "resident.cl"];
    const KNOBS: &'static [Knob] = variants::KNOBS;
    const ATTRIBUTION: Option<&'static str> = Some(BABELSTREAM_LABEL);

    fn common(args: &Args) -> &CommonArgs {
        &args.common
    }

    fn answer(args: &Args) -> bool {
        if args.print_names {
            say!("Available benchmarks: {}", Operation::ALL.map(Operation::label).join(","));
        }
        args.print_names
    }

    fn ladders(_: &Args) -> Vec<Ladder> {
        vec![Ladder::new(
            "tuned",
            "-n 10 -o Triad",
            &["-s 2^22", "-s 2^23", "-s 2^24", "-s 2^25", "-s 2^26", "-s 2^27", "-s 2^28", "-s 2^29"],
        )]
    }

    fn new(args: Args) -> Result<Self> {
        ensure!(
            !(args.csv && args.common.json.as_deref().is_some_and(atomic::is_stdout)),
            "--csv and --json both want standard output; give --json a file"
        );
        ensure!(
            args.format != Format::Release5 || args.units.chosen().0.starts_with('M'),
            "--format 5.0 has only --megabytes and --mibibytes; choose one of those"
        );
        Ok(Self {
            variants: args.common.variants()?,
            args,
            printed: Cell::new(false),
            levels: vec![(levels::SMALLEST, "cache".into())].into(),
        })
    }

    fn admit(&self, device: &Device) -> Result<()> {
        if !self.args.float && !device.has_f64 {
            unsupported!("{} has no f64 arithmetic; run with --float", device.record.name);
        }
        let demand = |size: u64| {
            let array = u128::from(size) * u128::from(self.args.element_bytes());
            // Dot's partial sums are the rest.
            let read_back = if self.args.format == Format::Release5 { array } else { 0 };
            Demand { largest_buffer: array, device: 3 * array + array / 1024, host: read_back + array / 1024 }
        };
        admission::require(
            device,
            demand(if self.args.levels { levels::SMALLEST as u64 } else { self.args.size() }),
            demand,
        )
    }

    fn begin(&self, target: &Target) -> Result<()> {
        if self.args.levels {
            say!("Levels of the memory ({BABELSTREAM_LABEL})");
            self.levels.replace(levels::sizes(target.device, self.args.element_bytes(), self.args.arraysize));
        }
        Ok(())
    }

    fn jobs(&self) -> Vec<Job<'_>> {
        if self.args.levels {
            let job = if self.args.float { levels::job::<f32> } else { levels::job::<f64> };
            return self.levels.borrow().iter().map(|(size, level)| job(*size, level)).collect();
        }
        let job = if self.args.float { Self::job::<f32> } else { Self::job::<f64> };
        self.variants.iter().map(|&variant| job(self, variant)).collect()
    }

    fn wants_table(&self) -> bool {
        !self.args.csv
    }

    fn forgives_wrong_results(&self) -> bool {
        self.args.silence_errors
    }
}

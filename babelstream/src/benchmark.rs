//! Declares each variant's kernels as one job.

use crate::args::{Args, Format, Order};
use crate::operation::Operation;
use crate::passes::Passes;
use crate::rewrite::{self, Extent};
use crate::variants::{self, Stream};
use crate::{latency, levels, on_chip, plateaus};
use anyhow::{Result, ensure};
use common::check::real::Real;
use common::cl::admission::{self, Demand};
use common::device::Device;
use common::kernel::knob::Knob;
use common::kernel::target::Target;
use common::measure::harness::Schedule;
use common::measure::instance::Instance;
use common::measure::job::Job;
use common::measure::ladder::Ladder;
use common::output::atomic;
use common::program::benchmark::Benchmark;
use common::program::cli::{BaselineOrTuned as Variant, CommonArgs, Variant as _};
use common::results::record::{BABELSTREAM_LABEL, Record, Work};
use common::results::role::{BANDWIDTH, Group, Quantity, Role};
use common::results::sensors::Resource;
use common::{fields, kernels, say, unsupported};
use std::cell::Cell;

pub struct BabelStream {
    args: Args,
    variants: Vec<Variant>,
    printed: Cell<bool>,
    /// The one that is running. Some instances take their sizes from it.
    device: Cell<Option<&'static Device>>,
}

impl BabelStream {
    /// The original's kernels keep to the format that was asked for.
    fn is_f32_on(&self, device: Option<&Device>) -> bool {
        self.args.float || (self.args.levels && device.is_some_and(|device| !device.has_f64))
    }

    fn instance(&self, variant: Variant, operation: Operation) -> Instance {
        let args = &self.args;
        let work = Work::new(args.bytes(operation), args.size().saturating_mul(operation.cost().1));
        let format = if args.float { "f32" } else { "f64" };
        let mut params = fields! { "size" => args.size(), "precision" => format };
        if args.order == Order::Isolated {
            // The order decides what a kernel finds in the cache.
            params.extend(fields! { "order" => "isolated" });
        }
        let mut role = Role::new(Group::Stream, Quantity::Bytes).in_format(format).bound_by(Resource::Memory);
        if operation == Operation::Triad {
            role = role.figure(BANDWIDTH).titled("Main memory (Triad)").rising_with("size");
        }
        Instance::new(&operation.name(), variant.name(), params, work, role)
    }

    fn job<T: Real>(&self, variant: Variant) -> Job<'_> {
        let args = &self.args;
        let instances =
            args.operations().iter().map(|&operation| self.instance(variant, operation)).collect();
        let schedule = Schedule::Calls { passes: args.numtimes, interleaved: args.order == Order::Classic };
        Job::new(instances, schedule, move |target, config| {
            let stream = Stream::<T>::new(target, variant, args.size() as usize, config)?;
            Ok(Box::new(Passes::new(stream, args, &self.printed)))
        })
    }
}

impl Benchmark for BabelStream {
    type Args = Args;
    const ATTRIBUTION: Option<&'static str> = Some(BABELSTREAM_LABEL);

    fn kernels() -> Vec<(&'static str, &'static str)> {
        kernels![
            "fill.cl",
            "probe.cl",
            "baseline.cl",
            "tuned.cl",
            "resident.cl",
            "chase.cl",
            "on_chip.cl",
            "rewrite.cl"
        ]
        .into()
    }

    fn knobs() -> Vec<Knob> {
        variants::KNOBS.into()
    }

    fn common(args: &Args) -> &CommonArgs {
        &args.common
    }

    fn answer(args: &Args) -> Result<bool> {
        if args.print_names {
            say!("Available benchmarks: {}", Operation::ALL.map(Operation::label).join(","));
        }
        Ok(args.print_names)
    }

    fn ladders(args: &Args, device: Option<&Device>) -> Vec<Ladder> {
        let is_f64 = !args.float && device.is_some_and(|device| device.has_f64);
        vec![Ladder::new(
            "tuned",
            if is_f64 { "-n 10 -o Triad" } else { "-n 10 -o Triad --float" },
            &["-s 2^22", "-s 2^23", "-s 2^24", "-s 2^25", "-s 2^26", "-s 2^27", "-s 2^28", "-s 2^29"],
            1e-3,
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
            device: Cell::new(None),
        })
    }

    fn admit(&self, device: &Device) -> Result<()> {
        if self.args.latency {
            return admission::require(device, latency::demand(latency::SMALLEST), latency::demand);
        }
        if self.args.on_chip {
            let items = on_chip::items(Some(device), self.args.arraysize);
            return admission::require(device, on_chip::demand(items as u64), on_chip::demand);
        }
        if self.args.memory.is_some() {
            return admission::require(device, rewrite::LEAST_DEMAND, |_| rewrite::LEAST_DEMAND);
        }
        if !self.is_f32_on(Some(device)) && !device.has_f64 {
            unsupported!("{} has no f64 arithmetic; run with --float", device.record.name);
        }
        let demand = |size: u64| {
            let array = u128::from(size) * if self.is_f32_on(Some(device)) { 4 } else { 8 };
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
        let modes = [
            (self.args.levels, "Levels"),
            (self.args.latency, "Latency"),
            (self.args.on_chip, "The nearest levels"),
            (self.args.memory.is_some(), "A test"),
        ];
        for (_, title) in modes.iter().filter(|mode| mode.0) {
            say!("{title} of the memory ({BABELSTREAM_LABEL})");
        }
        self.device.set(Some(target.device));
        Ok(())
    }

    fn revise(&self, device: &Device, records: &mut [Record]) {
        if self.args.levels {
            plateaus::name_bandwidths(&device.caches(), records);
        } else if self.args.latency {
            plateaus::name_latencies(&device.caches_of(1), records);
        }
    }

    fn jobs(&self) -> Vec<Job<'_>> {
        let (args, device) = (&self.args, self.device.get());
        if args.levels {
            let (job, bytes): (fn(_, &_) -> _, _) =
                if self.is_f32_on(device) { (levels::job::<f32>, 4) } else { (levels::job::<f64>, 8) };
            let sizes = levels::sizes(device, bytes, args.arraysize);
            return sizes.iter().map(|(size, level)| job(*size, level)).collect();
        }
        if args.latency {
            return latency::jobs(device, args.arraysize);
        }
        if args.on_chip {
            return on_chip::jobs(on_chip::items(device, args.arraysize));
        }
        if let Some(percent) = args.memory {
            return vec![rewrite::job(device.map(|device| Extent::of(device, percent)).unwrap_or_default())];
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

//! Runs each variant and records its kernels.

use crate::args::{Args, Order};
use crate::operation::Operation;
use crate::real::Real;
use crate::variants::{self, Stream};
use crate::{legacy, schedule};
use anyhow::{Result, ensure};
use common::app::Benchmark;
use common::cli::{BaselineOrTuned as Variant, CommonArgs, Variant as _};
use common::device::Device;
use common::memory::{self, Demand};
use common::output::{atomic, format};
use common::record::{BABELSTREAM_LABEL, Work};
use common::report::{Case, Report};
use common::target::{Knob, Target};
use common::{exit, fields, kernels, say, unsupported, warn};

pub struct BabelStream {
    args: Args,
    variants: Vec<Variant>,
    printed: bool,
}

impl BabelStream {
    fn case(&self, variant: Variant, operation: Operation) -> Case {
        let args = &self.args;
        let work =
            Work { bytes: args.bytes(operation), flops: args.arraysize.saturating_mul(operation.cost().1) };
        let mut params =
            fields! { "size" => args.arraysize, "precision" => if args.float { "f32" } else { "f64" } };
        if args.order == Order::Isolated {
            // The order decides what a kernel finds in the cache.
            params.extend(fields! { "order" => "isolated" });
        }
        Case { name: operation.name(), variant: variant.name(), params, work, rated: (work.bytes, "GB/s") }
    }

    fn run_variant<T: Real>(&mut self, variant: Variant, target: &Target, report: &Report) {
        let mut config = target.config();
        let outcome = Stream::<T>::new(target, variant, self.args.arraysize as usize, &mut config).and_then(
            |mut stream| Ok((schedule::measure(variant.name(), &mut stream, &self.args)?, stream.reduction)),
        );
        for (index, &operation) in self.args.operations().iter().enumerate() {
            let own = outcome
                .as_ref()
                .map(|(measurements, _)| measurements[index].clone())
                .map_err(exit::duplicate);
            report.add(&self.case(variant, operation), target.device, config.clone(), own);
        }
        if let Ok((measurements, reduction)) = outcome
            && !std::mem::replace(&mut self.printed, true)
        {
            legacy::print(&self.args, target.device, reduction, &measurements);
        }
    }
}

impl Benchmark for BabelStream {
    type Args = Args;
    const KERNELS: &'static [(&'static str, &'static str)] = kernels!["fill.cl", "baseline.cl", "tuned.cl"];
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

    fn new(args: Args) -> Result<Self> {
        ensure!(
            !(args.csv && args.common.json.as_deref().is_some_and(atomic::is_stdout)),
            "--csv and --json both want standard output; give --json a file"
        );
        Ok(Self { variants: args.common.variants()?, args, printed: false })
    }

    fn cases(&self) -> Vec<Case> {
        let of_variant =
            |&variant| self.args.operations().iter().map(move |&operation| self.case(variant, operation));
        self.variants.iter().flat_map(of_variant).collect()
    }

    fn admit(&self, device: &Device) -> Result<()> {
        if !self.args.float && !device.has_f64 {
            unsupported!("{} has no f64 arithmetic; run with --float", device.record.name);
        }
        let demand = |size: u64| {
            let array = u128::from(size) * u128::from(self.args.element_bytes());
            // Dot's partial sums are the rest.
            Demand { largest_buffer: array, device: 3 * array + array / 1024, host: array / 1024 }
        };
        memory::require(device, demand(self.args.arraysize), demand)
    }

    fn run(&mut self, target: &Target, report: &Report) -> Result<()> {
        if variants::fits_in_cache(target.device, self.args.arraysize * self.args.element_bytes()) {
            let cache = format::bytes(target.device.cache.into());
            warn!("the arrays fit in the device's cache of {cache}; raise --arraysize to measure its memory");
        }
        for variant in self.variants.clone() {
            if self.args.float {
                self.run_variant::<f32>(variant, target, report);
            } else {
                self.run_variant::<f64>(variant, target, report);
            }
        }
        Ok(())
    }

    fn wants_table(&self) -> bool {
        !self.args.csv
    }

    fn forgives_wrong_results(&self) -> bool {
        self.args.silence_errors
    }
}

//! Declares a manifest's one instance.

use crate::args::Args;
use crate::kernel::files;
use crate::manifest::argument::{Access, Argument};
use crate::manifest::problem::Problem;
use crate::manifest::spec::Spec;
use crate::prepare::Preparer;
use crate::{init, roofline, tune};
use anyhow::{Context, Result, bail, ensure};
use common::base::error::{self, BadInput};
use common::cl::admission::{self, Demand};
use common::device::Device;
use common::kernel::choices::Choices;
use common::kernel::knob::Knob;
use common::kernel::sources::Sources;
use common::kernel::target::Target;
use common::measure::harness::{Count, Schedule};
use common::measure::instance::Instance;
use common::measure::job::Job;
use common::program::benchmark::Benchmark;
use common::program::cli::CommonArgs;
use common::results::record::{Record, Work};
use common::results::role::{FMA_PEAK, Group, Quantity, Role};
use common::{say, warn};
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::path::Path;

const VARIANT: &str = "kernel";
/// With more operations than this for each byte, a kernel's rate counts those.
const INTENSITY: u64 = 2;

pub struct ClKernel {
    args: Args,
    preparer: Preparer,
    /// With the knobs of `--set`.
    chosen: Problem,
    /// What `--tune` found, by the device's index.
    winners: RefCell<BTreeMap<u32, Problem>>,
    device: Cell<u32>,
}

fn bytes_of(problem: &Problem, counts: impl Fn(&Argument) -> bool) -> u128 {
    problem.arguments.iter().filter(|argument| counts(argument)).map(|argument| argument.bytes as u128).sum()
}

/// That of its widest floats, if it has any.
fn format(problem: &Problem) -> Option<&'static str> {
    let has = |name| problem.arguments.iter().any(|argument| argument.element.scalar.name == name);
    [("double", "f64"), ("float", "f32"), ("half", "f16")]
        .into_iter()
        .find(|&(name, _)| has(name))
        .map(|found| found.1)
}

impl ClKernel {
    fn problem(&self) -> Problem {
        self.winners.borrow().get(&self.device.get()).unwrap_or(&self.chosen).clone()
    }

    fn instance(&self, problem: &Problem) -> Instance {
        let (spec, Work { bytes, flops }) = (&self.preparer.spec, problem.work);
        let quantity = match () {
            _ if flops > INTENSITY.saturating_mul(bytes) => Quantity::Operations,
            _ if bytes > 0 => Quantity::Bytes,
            _ => Quantity::Time,
        };
        let mut role = Role::new(Group::Kernel, quantity).figure(&spec.name);
        role.format = format(problem).map(str::to_owned);
        if quantity == Quantity::Operations && format(problem) == Some("f32") {
            role = role.under(FMA_PEAK);
        }
        let sizes = spec.sizes.iter().map(|(name, &value)| (name.clone(), value.into()));
        let params = sizes.chain(self.args.cache.params()).collect();
        let unit = (quantity == Quantity::Operations && role.format.is_none()).then_some("GOP/s");
        Instance { unit, ..Instance::new(&spec.name, VARIANT, params, problem.work, role) }
    }

    /// A launch that the device cannot make is excused only where the user allows that.
    fn inspect(&self, target: &Target, shows_warnings: bool) -> Result<()> {
        match self.preparer.inspect(&self.problem(), target, shows_warnings) {
            Err(error) if self.args.common.allow_unsupported && error::is_unsupported(&error) => Ok(()),
            outcome => outcome,
        }
    }
}

fn check_settings(spec: &Spec, settings: &[(String, usize)]) -> Result<()> {
    for (name, value) in settings {
        let Some(knob) = spec.knobs.iter().find(|knob| knob.name.eq_ignore_ascii_case(name)) else {
            let names: Vec<_> = spec.knobs.iter().map(|knob| knob.name.as_str()).collect();
            bail!("--set knows no {name:?}; choose from the manifest's knobs, [{}]", names.join(", "));
        };
        ensure!(
            knob.values.contains(value),
            "--set {} cannot be {value}; choose from {:?}, or list it in the manifest",
            knob.name,
            knob.values
        );
    }
    Ok(())
}

impl Benchmark for ClKernel {
    type Args = Args;
    const RUNS_USERS_KERNELS: bool = true;

    fn kernels() -> Vec<(&'static str, &'static str)> {
        Vec::new()
    }

    fn knobs() -> Vec<Knob> {
        Vec::new()
    }

    fn common(args: &Args) -> &CommonArgs {
        &args.common
    }

    fn answer(args: &Args) -> Result<bool> {
        let Some(file) = &args.init else { return Ok(false) };
        ensure!(
            file.is_file(),
            BadInput(format!("{} is no file; give --init a kernel's source", file.display()))
        );
        say!("{}", init::manifest(file, args)?.trim_end());
        Ok(true)
    }

    fn new(args: Args) -> Result<Self> {
        let (spec, choices) = (
            Spec::read(args.manifest.as_deref().context("name a manifest")?, &args.size)?,
            &args.common.choices,
        );
        check_settings(&spec, &choices.set)?;
        ensure!(
            !args.tune || !spec.knobs.is_empty(),
            "--tune has nothing to search; give the manifest some [knobs]"
        );
        ensure!(
            !args.tune || spec.has_answers(),
            "--tune could not tell a wrong candidate from a fast one; add a [reference]"
        );
        ensure!(
            args.cache.params().keys().all(|name| !spec.sizes.contains_key(name)),
            "--cache cold is recorded as the parameter cache, which is also a size's name; rename that size"
        );
        let given = |name: &str| {
            choices.set.iter().rfind(|(own, _)| own.eq_ignore_ascii_case(name)).map(|setting| setting.1)
        };
        let (chosen, preparer) = (spec.problem(&given)?, Preparer::new(spec, choices.kernel_dir.clone())?);
        Ok(Self { args, preparer, chosen, winners: RefCell::default(), device: Cell::default() })
    }

    /// `new` has done it, since it needs their values.
    fn check_settings(&self, _: &Choices) -> Result<()> {
        Ok(())
    }

    fn sources(&self, kernel_dir: Option<&Path>) -> Result<Sources> {
        files::sources(&self.preparer.spec, &self.chosen, kernel_dir)
    }

    fn admit(&self, device: &Device) -> Result<()> {
        let (problem, spec) = (&self.chosen, &self.preparer.spec);
        let buffers =
            problem.arguments.iter().zip(&spec.arguments).filter(|(argument, _)| argument.is_buffer());
        let Some((largest, declared)) = buffers.max_by_key(|(argument, _)| argument.bytes) else {
            return Ok(());
        };
        let all = bytes_of(problem, Argument::is_buffer)
            + bytes_of(problem, |argument| argument.access == Some(Access::Both));
        // The host keeps three sets of inputs and answers with their scales, and reads one buffer at a time.
        let demand_at = |length: u64| {
            let bytes = u128::from(length) * largest.element.bytes() as u128;
            let scaled = (all as f64 * bytes as f64 / largest.bytes as f64) as u128;
            Demand {
                largest_buffer: bytes,
                device: scaled,
                host: scaled.saturating_mul(4).saturating_add(bytes),
            }
        };
        let demand = demand_at((largest.bytes / largest.element.bytes()) as u64);
        admission::require(device, demand, demand_at)
            .with_context(|| format!("{}: the length of {}", declared.place, largest.name))
    }

    fn tune(&self, device: &'static Device, sources: &Sources) -> Result<()> {
        if self.args.tune {
            self.inspect(&Target::open(device, sources, &self.args.common.choices)?, false)?;
            let (Preparer { spec, default, .. }, limit_s) =
                (&self.preparer, self.args.tune_seconds.map(|limit| limit as f64));
            let best = tune::run(spec, default, &self.instance(default), device, limit_s)?;
            self.winners.borrow_mut().insert(device.record.index, spec.problem_at(&best)?);
        }
        Ok(())
    }

    fn begin(&self, target: &Target) -> Result<()> {
        self.device.set(target.device.record.index);
        self.inspect(target, true)
    }

    fn jobs(&self) -> Vec<Job<'_>> {
        let (problem, schedule) =
            (self.problem(), Schedule::Batches(self.args.repeat.map_or(Count::UntilStable, Count::Samples)));
        vec![Job::new(vec![self.instance(&problem)], schedule, move |target, config| {
            // A search's candidate comes in `config`.
            let knobs = self.preparer.spec.knobs.iter().zip(&problem.knobs);
            let knobs: Vec<_> =
                knobs.map(|(knob, &value)| config.given(&knob.name).unwrap_or(value)).collect();
            Ok(Box::new(self.preparer.workload(
                &self.preparer.spec.problem_at(&knobs)?,
                self.args.cache,
                target,
                config,
            )?))
        })]
    }

    fn comment(&self, device: &'static Device, records: &[Record]) {
        let is_wanted = !self.args.no_roofline && !self.args.common.take_turns;
        let own = records
            .iter()
            .find(|record| is_wanted && record.device == device.record && record.rate().is_some());
        let Some((record, seconds)) = own.and_then(|record| Some((record, record.median_s?))) else { return };
        let (footprint, format) =
            (self.chosen.footprint(), format(&self.chosen).filter(|&name| name == "f64"));
        let in_turn = footprint * self.args.cache.copies(device, footprint) as u64;
        match roofline::describe(device, record.work, seconds, in_turn, format.unwrap_or("f32")) {
            Ok(text) => say!("\n{text}"),
            Err(error) => warn!("the roofline could not be measured: {error:#}"),
        }
    }
}

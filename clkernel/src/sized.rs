//! A manifest at one set of sizes, which gives one result on each device.

use crate::args::Args;
use crate::manifest::argument::{Access, Argument};
use crate::manifest::problem::{Layouts, Problem};
use crate::manifest::spec::Spec;
use crate::prepare::Preparer;
use crate::shares::Shares;
use crate::workload::Run;
use crate::{roofline, tune};
use anyhow::{Context, Result};
use common::base::error;
use common::cl::admission::{self, Demand};
use common::device::Device;
use common::kernel::config::Config;
use common::kernel::target::Target;
use common::measure::instance::Instance;
use common::results::record::{Record, Work};
use common::results::role::{FMA_PEAK, Group, Quantity, Role};
use common::{say, warn};
use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

const VARIANT: &str = "kernel";
/// With more operations than this for each byte, a kernel's rate counts those.
const INTENSITY: u64 = 2;

pub struct SizedManifest {
    pub preparer: Preparer,
    /// With the knobs of `--set`.
    pub chosen: Rc<Problem>,
    /// By the device's index: the problem with what `--tune` found and with that compiler's structs.
    problems: RefCell<BTreeMap<u32, Rc<Problem>>>,
    /// By the same: the table of the stages' shares.
    shares: RefCell<BTreeMap<u32, Rc<OnceCell<String>>>>,
}

fn bytes_of(problem: &Problem, counts: impl Fn(&Argument) -> bool) -> u128 {
    problem.arguments.iter().filter(|argument| counts(argument)).map(|argument| argument.bytes as u128).sum()
}

/// That of its widest floats, if it has any.
fn format(problem: &Problem) -> Option<&'static str> {
    let has = |name| {
        problem
            .arguments
            .iter()
            .flat_map(|own| &own.fields)
            .any(|field| field.member.element.scalar.name == name)
    };
    [("double", "f64"), ("float", "f32"), ("half", "f16")]
        .into_iter()
        .find(|&(name, _)| has(name))
        .map(|found| found.1)
}

impl SizedManifest {
    pub fn new(spec: Spec, args: &Args) -> Result<Self> {
        let choices = &args.common.choices;
        let given = |name: &str| {
            choices.set.iter().rfind(|(own, _)| own.eq_ignore_ascii_case(name)).map(|setting| setting.1)
        };
        let (chosen, preparer) = (spec.problem(&given)?, Preparer::new(spec, choices.kernel_dir.clone())?);
        Ok(Self { preparer, chosen: chosen.into(), problems: RefCell::default(), shares: RefCell::default() })
    }

    fn problem(&self, device: u32) -> Rc<Problem> {
        Rc::clone(self.problems.borrow().get(&device).unwrap_or(&self.chosen))
    }

    pub fn instance(&self, device: u32, args: &Args) -> Instance {
        let problem = &self.problem(device);
        let (spec, Work { bytes, flops, .. }) = (&self.preparer.spec, problem.work);
        let quantity = match () {
            _ if flops > INTENSITY.saturating_mul(bytes) => Quantity::Operations,
            _ if bytes > 0 => Quantity::Bytes,
            _ => Quantity::Time,
        };
        let mut role = Role::new(Group::Kernel, quantity).figure(&spec.name);
        (role.format, role.swept) = (format(problem).map(str::to_owned), args.swept_size());
        if quantity == Quantity::Operations && format(problem) == Some("f32") {
            role = role.under(FMA_PEAK);
        }
        let sizes = spec.sizes.fixed.iter().map(|(name, &value)| (name.clone(), value.into()));
        let params = sizes.chain(args.cache.params()).collect();
        let unit = (quantity == Quantity::Operations && role.format.is_none()).then_some("GOP/s");
        Instance { unit, ..Instance::new(&spec.name, VARIANT, params, problem.work, role) }
    }

    pub fn admit(&self, device: &Device) -> Result<()> {
        let (problem, spec) = (&self.problem(device.record.index), &self.preparer.spec);
        let buffers =
            problem.arguments.iter().zip(&spec.arguments).filter(|(argument, _)| argument.is_buffer());
        let Some((largest, declared)) = buffers.max_by_key(|(argument, _)| argument.bytes) else {
            return Ok(());
        };
        let is_restored = |own: &Argument| {
            own.is_buffer() && own.access != Some(Access::In) && (own.has_start() || own.order.is_some())
        };
        let all = bytes_of(problem, Argument::is_buffer) + bytes_of(problem, is_restored);
        // The host keeps three sets of inputs and answers with their scales, and reads one buffer at a time.
        let demand_at = |length: u64| {
            let bytes = u128::from(length) * largest.stride as u128;
            let scaled = (all as f64 * bytes as f64 / largest.bytes as f64) as u128;
            Demand {
                largest_buffer: bytes,
                device: scaled,
                host: scaled.saturating_mul(4).saturating_add(bytes),
            }
        };
        admission::require(device, demand_at(largest.length() as u64), demand_at)
            .with_context(|| format!("{}: the length of {}", declared.place, largest.name))
    }

    /// A launch that the device cannot make is excused only where the user allows that.
    pub fn inspect(&self, target: &Target, args: &Args, shows_warnings: bool) -> Result<()> {
        let device = target.device.record.index;
        match self.preparer.inspect(&self.problem(device), target, shows_warnings) {
            Err(error) if args.common.allow_unsupported && error::is_unsupported(&error) => {}
            outcome => self.problems.borrow_mut().extend(outcome?.map(|problem| (device, problem.into()))),
        }
        Ok(())
    }

    pub fn tune(&self, device: &Device, args: &Args) -> Result<()> {
        let (Preparer { spec, default, .. }, index) = (&self.preparer, device.record.index);
        let best = tune::run(
            spec,
            default,
            &self.instance(index, args),
            device,
            args.tune_seconds.map(|limit| limit as f64),
        )?;
        self.problems.borrow_mut().insert(index, spec.problem_at(&best, &Layouts::new())?.into());
        Ok(())
    }

    pub fn workload<'a>(&self, target: &'a Target, args: &Args, config: &mut Config) -> Result<Run<'a>> {
        let (spec, device) = (&self.preparer.spec, target.device.record.index);
        // Only now is the size of a struct known.
        if spec.arguments.iter().any(|declared| declared.needs_layout()) {
            self.admit(target.device)?;
        }
        // A search's candidate comes in `config`.
        let problem = self.problem(device);
        let knobs: Vec<_> = spec
            .knobs
            .iter()
            .zip(&problem.knobs)
            .map(|(knob, &value)| config.given(&knob.name).unwrap_or(value))
            .collect();
        let shares = Shares::new(&spec.pipeline, &problem.kernel.steps).filter(|_| !args.common.take_turns);
        self.shares.borrow_mut().extend(shares.iter().map(|shares| (device, Rc::clone(&shares.table))));
        Ok(Run { shares, ..self.preparer.workload(&knobs, args.cache, target, config)? })
    }

    /// Prints what follows the table of results. `title` tells it from the other sizes.
    pub fn comment(&self, device: &'static Device, records: &[Record], args: &Args, title: &str) {
        let (index, params) = (device.record.index, self.instance(device.record.index, args).params);
        let own = records.iter().find(|record| {
            record.device == device.record && record.params == params && record.rate().is_some()
        });
        let Some((record, seconds)) = own.and_then(|record| Some((record, record.median_s?))) else { return };
        let mut parts: Vec<_> =
            self.shares.borrow().get(&index).and_then(|table| table.get().cloned()).into_iter().collect();
        if !args.no_roofline && !args.common.take_turns {
            let problem = self.problem(index);
            let (footprint, format) = (problem.footprint(), format(&problem).filter(|&name| name == "f64"));
            let in_turn = footprint * args.cache.copies(device, footprint) as u64;
            match roofline::describe(device, record.work, seconds, in_turn, format.unwrap_or("f32")) {
                Ok(text) => parts.push(text),
                Err(error) => warn!("the roofline could not be measured: {error:#}"),
            }
        }
        if !parts.is_empty() {
            say!("\n{title}{}", parts.iter().map(|part| part.trim_end()).collect::<Vec<_>>().join("\n\n"));
        }
    }
}

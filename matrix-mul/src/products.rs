//! The jobs of one command line, in either precision.

use crate::args::Args;
use crate::check::Checker;
use crate::demo::{self, Demo};
use crate::peak::{self, Peak};
use crate::problem::{Input, Matrices, Shape, is_f64};
use crate::variant::Variant;
use crate::workload::{Judge, OnDevice, OnHost, Operands};
use crate::{teaching, tensor, tuned, tuning};
use anyhow::{Context, Result};
use common::cli::Variant as _;
use common::config::Config;
use common::harness::{Plan, Schedule, Workload};
use common::job::Job;
use common::output::atomic;
use common::real::Real;
use common::role::{PEAK, PEAK_F64, Role};
use common::say;
use common::target::Target;
use common::verify::Verdict;
use std::cell::OnceCell;
use std::path::Path;

pub trait Products {
    fn begin(&self, args: &Args, target: &Target) -> Result<()>;
    fn jobs<'a>(&'a self, args: &'a Args, variants: &[Variant]) -> Vec<Job<'a>>;
}

struct InPrecision<T> {
    shape: Shape,
    input: Input,
    checker: OnceCell<Checker<T>>,
}

pub fn new<T: Real>(args: &Args) -> Box<dyn Products> {
    let input = if args.demo { Input::Demo } else { args.input };
    Box::new(InPrecision::<T> { shape: args.shape(), input, checker: OnceCell::new() })
}

/// A variant's line in the original's output, and its file under `--save-matrices`.
struct Announced<'a, T> {
    checker: &'a Checker<T>,
    variant: Variant,
    folder: Option<&'a Path>,
}

fn save<T: Real>(folder: &Path, name: &str, values: &[T]) -> Result<()> {
    let path = folder.join(format!("{name}.{}", T::PRECISION));
    atomic::replace(&path, bytemuck::cast_slice(values))
        .with_context(|| format!("cannot write {}; give --save-matrices a writable folder", path.display()))
}

impl<T: Real> Judge<T> for Announced<'_, T> {
    fn judge(&self, c: &[T]) -> Verdict {
        self.checker.judge(c)
    }

    fn announce(&self, verdict: &Verdict, c: &dyn Fn() -> Result<Vec<T>>) -> Result<()> {
        let name = self.variant.name();
        say!("{name}: {}", if verdict.passed() { "SUCCESS" } else { "FAILURE" });
        self.folder.map_or(Ok(()), |folder| save(folder, &format!("c-{name}"), &c()?))
    }
}

impl<T: Real> InPrecision<T> {
    fn checker(&self) -> &Checker<T> {
        self.checker.get_or_init(|| Checker::new(Matrices::generate(self.shape, self.input)))
    }

    fn product<'a>(
        &'a self,
        args: &'a Args,
        variant: Variant,
        target: &'a Target,
        config: &mut Config,
    ) -> Result<Box<dyn Workload + 'a>> {
        if variant == Variant::Tensor {
            tensor::require(target)?;
        }
        let (checker, folder) = (self.checker(), args.save_matrices.as_deref());
        let (matrices, judge) = (&checker.matrices, Announced { checker, variant, folder });
        if variant == Variant::Host {
            return Ok(Box::new(OnHost { matrices, c: Vec::new(), judge }));
        }
        let operands = Operands::allocate(&target.context, self.shape)?;
        config.define("REAL", T::NAME);
        let steps = match variant {
            Variant::Teaching(kernel) => teaching::steps(target, kernel, &operands, config),
            Variant::Tensor => tensor::steps(target, &operands, config),
            _ if args.no_tuning_file => tuned::steps(target, &operands, config),
            _ => tuning::steps(target, &operands, config),
        }?;
        target.note_huge_pages(config);
        if args.demo {
            return Ok(Box::new(OnDevice::new(matrices, operands, steps, Demo(self.shape))));
        }
        Ok(Box::new(OnDevice::new(matrices, operands, steps, judge)))
    }
}

impl<T: Real> Products for InPrecision<T> {
    fn begin(&self, args: &Args, target: &Target) -> Result<()> {
        if args.demo {
            demo::introduce(target.device, self.shape)?;
        }
        if let Some(folder) = &args.save_matrices {
            save(folder, "a", &self.checker().matrices.a)?;
            save(folder, "b", &self.checker().matrices.b)?;
        }
        if args.tune {
            let operands = Operands::allocate(&target.context, self.shape)?;
            tuning::search(target, &operands, self.checker(), args.tune_seconds as f64)?;
        }
        Ok(())
    }

    fn jobs<'a>(&'a self, args: &'a Args, variants: &[Variant]) -> Vec<Job<'a>> {
        let schedule = Schedule::Batches(args.repeat.map_or(Plan::UntilStable, Plan::Samples));
        let peak = args.peak.map(|lanes| {
            let lanes = lanes as usize;
            Job::new(vec![peak::case::<T>(lanes)], schedule, move |target, config| {
                Ok(Box::new(Peak::<T>::new(target, lanes, config)?))
            })
            .with_role(0, Role::figure(if is_f64::<T>() { PEAK_F64 } else { PEAK }).rising_with("lanes"))
        });
        let product = |&variant: &Variant| {
            let case = self.shape.case::<T>(self.input, variant.name(), variant.unit());
            Job::new(vec![case], schedule, move |target, config| self.product(args, variant, target, config))
                .with_role(0, variant.role::<T>())
        };
        peak.into_iter().chain(variants.iter().map(product)).collect()
    }
}

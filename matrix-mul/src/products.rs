//! The jobs of one command line, in any format.

use crate::args::Args;
use crate::check::checker::Checker;
use crate::check::demo::{self, Demo};
use crate::check::layer::product::Layer;
use crate::check::problem::Problem;
use crate::launch::kernels::Kernels;
use crate::launch::operands::Operands;
use crate::problem::{Input, Matrices};
use crate::tune::saved;
use crate::variant::Variant;
use crate::workload::{Announce, OnDevice, OnHost};
use anyhow::{Context, Result};
use common::build::config::Config;
use common::build::format::Format;
use common::build::target::Target;
use common::check::verify::Verdict;
use common::measure::harness::Workload;
use common::output::atomic;
use common::program::cli::Variant as _;
use common::say;
use std::cell::OnceCell;
use std::path::Path;
use std::rc::Rc;

pub trait Products {
    /// Saves the inputs, if the user asked for that.
    fn begin(&self, args: &Args, target: &Target) -> Result<()>;
    fn workload<'a>(
        &'a self,
        args: &'a Args,
        variant: Variant,
        target: &'a Target,
        config: &mut Config,
    ) -> Result<Box<dyn Workload + 'a>>;
}

type Fetch<'a, P> = &'a dyn Fn() -> Result<Vec<<P as Problem>::Element>>;
/// Prints the original's lines for one variant.
type Print<P> = fn(&Args, Variant, &Verdict, Fetch<P>) -> Result<()>;

struct Of<P: Problem> {
    make: fn(&Args) -> P,
    print: Print<P>,
    problem: OnceCell<Rc<P>>,
}

pub fn new(args: &Args) -> Box<dyn Products> {
    fn of<P: Problem + 'static>(make: fn(&Args) -> P, print: Print<P>) -> Box<dyn Products> {
        Box::new(Of { make, print, problem: OnceCell::new() })
    }
    fn word<P: Problem>(_: &Args, variant: Variant, verdict: &Verdict, _: Fetch<P>) -> Result<()> {
        say!("{}: {}", variant.name(), verdict.word("SUCCESS", "FAILURE"));
        Ok(())
    }
    match args.format() {
        _ if args.demo => of(
            |args| Demo(Checker::new(Matrices::generate(args.shape(), Input::Demo))),
            |args, _, verdict, c| c().map(|c| demo::conclude(args.shape(), verdict, &c)),
        ),
        Format::F32 => of(
            |args| Checker::<f32>::new(Matrices::generate(args.shape(), args.input())),
            word::<Checker<f32>>,
        ),
        Format::F64 => of(
            |args| Checker::<f64>::new(Matrices::generate(args.shape(), args.input())),
            word::<Checker<f64>>,
        ),
        _ => of(|args| Layer::new(args.shape(), args.format()), word::<Layer>),
    }
}

fn save<P: Problem>(
    problem: &P,
    folder: &Path,
    name: &str,
    matrix: usize,
    values: &[P::Element],
) -> Result<()> {
    problem.files(matrix, values).into_iter().try_for_each(|(ending, bytes)| {
        let path = folder.join(format!("{name}.{ending}"));
        atomic::replace(&path, &bytes).with_context(|| {
            format!("cannot write {}; give --save-matrices a writable folder", path.display())
        })
    })
}

impl<P: Problem> Of<P> {
    fn problem(&self, args: &Args) -> Rc<P> {
        Rc::clone(self.problem.get_or_init(|| Rc::new((self.make)(args))))
    }

    fn announce<'a>(&'a self, args: &'a Args, variant: Variant) -> Announce<'a, P::Element> {
        Box::new(move |verdict, c| {
            (self.print)(args, variant, verdict, c)?;
            let Some(folder) = &args.save_matrices else { return Ok(()) };
            save(&*self.problem(args), folder, &format!("c-{}", variant.name()), 2, &c()?)
        })
    }
}

impl<P: Problem> Products for Of<P> {
    fn begin(&self, args: &Args, target: &Target) -> Result<()> {
        if args.demo {
            demo::introduce(target.device, args.shape())?;
        }
        if let Some(folder) = &args.save_matrices {
            let problem = self.problem(args);
            (0..2).try_for_each(|matrix| {
                save(&*problem, folder, ["a", "b"][matrix], matrix, problem.inputs()[matrix])
            })?;
        }
        Ok(())
    }

    fn workload<'a>(
        &'a self,
        args: &'a Args,
        variant: Variant,
        target: &'a Target,
        config: &mut Config,
    ) -> Result<Box<dyn Workload + 'a>> {
        let product = args.product_on(target);
        let plans = variant.plans(product, config.clone())?;
        let (problem, announce) = (self.problem(args), self.announce(args, variant));
        if variant == Variant::Host {
            return Ok(Box::new(OnHost::new(problem, announce)));
        }
        let operands = Operands::allocate(&target.context, problem.lengths())?;
        let reads_tuning = !args.no_tuning_file && args.common.serve_trials.is_none();
        let (arguments, tunable) = (operands.arguments(), variant.tunable().filter(|_| reads_tuning));
        let kernels =
            match tunable.and_then(|variant| saved::build(target, variant, product, &arguments, config)) {
                Some(kernels) => kernels,
                None => Kernels::build_first(target, &plans, &arguments, config)?,
            };
        target.note_shared_pages(
            config,
            problem.lengths().into_iter().max().unwrap_or(0) * size_of::<P::Element>(),
        );
        Ok(Box::new(OnDevice::new(problem, operands, kernels, announce)))
    }
}

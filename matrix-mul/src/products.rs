//! The workloads of one command line's variants, which share a reference.

use crate::args::Args;
use crate::check::demo::{self, Demo};
use crate::check::problem::Problem;
use crate::check::reference::Reference;
use crate::gemm::Gemm;
use crate::launch::kernels::Kernels;
use crate::tune::saved;
use crate::variant::Variant;
use crate::workload::{Announce, OnDevice, OnHost};
use crate::{saving, self_test};
use anyhow::Result;
use common::kernel::config::Config;
use common::kernel::target::Target;
use common::measure::cache::Cache;
use common::measure::workload::Workload;
use common::program::cli::Variant as _;
use common::results::flag::Flag;
use common::{say, unsupported};
use std::cell::OnceCell;
use std::rc::Rc;

pub struct Products {
    pub args: Args,
    pub gemm: Gemm,
    problem: OnceCell<Rc<dyn Problem>>,
}

/// The name under which a variant's C is saved.
pub fn stem(variant: Variant) -> String {
    format!("c-{}", variant.name())
}

impl Products {
    pub fn new(args: Args) -> Self {
        Self { gemm: args.gemm(), args, problem: OnceCell::new() }
    }

    fn problem(&self) -> Rc<dyn Problem> {
        Rc::clone(self.problem.get_or_init(|| {
            let reference = Reference::new(self.gemm, self.args.input().matrices(self.gemm));
            if self.args.demo { Rc::new(Demo(reference)) } else { Rc::new(reference) }
        }))
    }

    fn announce(&self, variant: Variant) -> Announce<'_> {
        Box::new(move |verdict, c| {
            if self.args.demo {
                demo::conclude(self.gemm.shape, verdict, &c()?);
            } else {
                say!("{}: {}", variant.name(), verdict.word("SUCCESS", "FAILURE"));
            }
            let Some(folder) = &self.args.save_matrices else { return Ok(()) };
            saving::save(folder, self.gemm, &stem(variant), &c()?)
        })
    }

    pub fn begin(&self, target: &Target) -> Result<()> {
        if self.args.demo {
            demo::introduce(target.device, self.gemm.shape)?;
        }
        let Some(folder) = &self.args.save_matrices else { return Ok(()) };
        let problem = self.problem();
        ["a", "b"]
            .iter()
            .zip(problem.inputs())
            .try_for_each(|(stem, matrix)| saving::save(folder, self.gemm, stem, matrix))
    }

    pub fn workload<'a>(
        &'a self,
        variant: Variant,
        target: &'a Target,
        config: &mut Config,
    ) -> Result<Box<dyn Workload + 'a>> {
        let (Self { args, gemm, .. }, facts, cache) = (self, self.args.facts(target), self.args.cache());
        let plans = variant.plans(facts, *gemm, config.clone())?;
        if variant == Variant::Host {
            if cache == Cache::Cold {
                unsupported!("the host's loop has no cold form; use --cache warm");
            }
            return Ok(Box::new(OnHost::new(self.problem(), self.announce(variant))));
        }
        let work = gemm.work();
        let copies = cache.copies(target.device, work.bytes);
        let tuned = variant.tunable().filter(|_| !args.no_tuning_file && args.common.serve_trials.is_none());
        let untouched = config.clone();
        let build = |operands: &[_]| {
            let saved =
                tuned.and_then(|units| saved::build(target, &args.subject(units, facts), operands, config));
            let built = saved.map_or_else(|| Kernels::build_first(target, &plans, operands, config), Ok);
            // A failed self-test also explains a failed build.
            variant
                .tunable()
                .map_or(Ok(()), |units| self_test::require(target, units, facts, *gemm, &untouched))
                .and(built)
        };
        let workload = OnDevice::new(&target.context, gemm.bytes(), copies, || self.problem(), build)?
            .announcing(self.announce(variant));
        target.note_shared_nodes(config);
        if cache.is_flattered(target.device, copies as u64 * work.bytes, work, variant.speed(*gemm)) {
            config.raise(Flag::InCache);
        }
        Ok(Box::new(workload))
    }
}

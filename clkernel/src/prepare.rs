//! From a manifest and some knobs to a workload.

use crate::answers::{self, Answers};
use crate::kernel::buffers::Buffers;
use crate::kernel::files::{self, Unit, Which};
use crate::kernel::signature;
use crate::manifest::argument::Access;
use crate::manifest::problem::{Launching, Problem};
use crate::manifest::spec::{Entry, Spec};
use crate::workload::Run;
use anyhow::{Context as _, Result};
use common::cl::signature::Signature;
use common::cl::{Launch, Program};
use common::kernel::config::Config;
use common::kernel::target::Target;
use common::measure::cache::Cache;
use common::output::console;
use common::results::flag::Flag;
use std::cell::RefCell;
use std::collections::HashMap;
use std::path::PathBuf;
use std::rc::Rc;

pub struct Preparer {
    pub spec: Spec,
    /// With no knob set.
    pub default: Problem,
    pub kernel_dir: Option<PathBuf>,
    /// The latest, with the index of their device. A search asks for the same again and again.
    answers: RefCell<Option<(u32, Rc<Answers>)>>,
}

/// One of the manifest's two kernels, for one problem.
struct Side<'a> {
    which: Which,
    entry: &'a Entry,
    problem: &'a Problem,
    launching: &'a Launching,
}

impl Preparer {
    pub fn new(spec: Spec, kernel_dir: Option<PathBuf>) -> Result<Self> {
        Ok(Self { default: spec.problem(&|_| None)?, spec, kernel_dir, answers: RefCell::default() })
    }

    fn kernel<'a>(&'a self, problem: &'a Problem) -> Side<'a> {
        Side { which: Which::Kernel, entry: &self.spec.entry, problem, launching: &problem.kernel }
    }

    /// It keeps the default knobs wherever it can, so that a knob which breaks the kernel does not break it too.
    fn reference<'a>(&'a self, problem: &'a Problem) -> Option<Side<'a>> {
        let problem = if answers::are_alike(&self.default.arguments, &problem.arguments) {
            &self.default
        } else {
            problem
        };
        Some(Side {
            which: Which::Reference,
            entry: self.spec.reference.as_ref()?,
            problem,
            launching: problem.reference.as_ref()?,
        })
    }

    fn unit(&self, side: &Side, target: &Target) -> Result<Unit> {
        Unit::of(&self.spec, side.which, side.launching, target, self.kernel_dir.as_deref())
    }

    fn check_launch(&self, side: &Side, target: &Target, signature: &Signature) -> Result<()> {
        let taken = signature::taken(&self.spec, side.problem, signature, side.which == Which::Reference);
        let local = taken.iter().filter(|(.., argument)| argument.access == Some(Access::Local));
        let local_bytes = local.fold(0, |sum: usize, (.., argument)| sum.saturating_add(argument.bytes));
        signature::check_launch(target.device, side.entry, signature, side.launching.grid, local_bytes)
    }

    /// Shows the compiler's warnings, and refuses a manifest that does not fit its kernels. One that does not build is
    /// left to fail on record.
    pub fn inspect(&self, problem: &Problem, target: &Target, shows_warnings: bool) -> Result<()> {
        for side in [Some(self.kernel(problem)), self.reference(problem)].into_iter().flatten() {
            let unit = self.unit(&side, target)?;
            let Ok(program) = target.context.build(&unit.text, &unit.options) else { continue };
            if shows_warnings && program.log().contains("warning") {
                console::to_stderr(format_args!("{}", program.log()));
            }
            let (signature, mut meanings) = (signature::find(&program, side.entry)?, HashMap::new());
            let taken =
                signature::taken(&self.spec, side.problem, &signature, side.which == Which::Reference);
            signature::check_arguments(&self.spec, side.entry, &signature, &taken, |name| {
                *meanings
                    .entry(name.to_owned())
                    .or_insert_with(|| signature::meaning(&target.context, &unit, name))
            })?;
            self.check_launch(&side, target, &signature)?;
        }
        Ok(())
    }

    /// One for each copy of the buffers.
    fn launches(&self, side: &Side, target: &Target, copies: &[Buffers]) -> Result<Vec<Launch>> {
        let unit = self.unit(side, target)?;
        let program: Program = target.context.build(&unit.text, &unit.options)?;
        let signature = signature::find(&program, side.entry)?;
        self.check_launch(side, target, &signature)?;
        let taken = signature::taken(&self.spec, side.problem, &signature, side.which == Which::Reference);
        let launch = |buffers: &Buffers| {
            let arguments: Vec<_> =
                taken.iter().map(|&(index, _, argument)| buffers.arg(index, argument)).collect();
            program.launch(&side.entry.kernel, side.launching.grid, &arguments)
        };
        copies.iter().map(launch).collect()
    }

    fn answers(&self, problem: &Problem, target: &Target, buffers: &Buffers) -> Result<Rc<Answers>> {
        let (device, mut latest) = (target.device.record.index, self.answers.borrow_mut());
        let answers = match latest
            .take()
            .filter(|(own, answers)| *own == device && answers.hold_for(&problem.arguments))
        {
            Some((_, answers)) => answers,
            None => {
                let reference = self
                    .reference(problem)
                    .map(|side| self.launches(&side, target, std::slice::from_ref(buffers)));
                let reference = reference
                    .transpose()
                    .context("in the reference")?
                    .and_then(|mut launches| launches.pop());
                Rc::new(Answers::new(&self.spec, &target.context, buffers, &problem.arguments, reference)?)
            }
        };
        *latest = Some((device, Rc::clone(&answers)));
        Ok(answers)
    }

    pub fn workload<'a>(
        &self,
        problem: &Problem,
        cache: Cache,
        target: &'a Target,
        config: &mut Config,
    ) -> Result<Run<'a>> {
        files::note_sources(target, config);
        self.spec.knobs.iter().zip(&problem.knobs).for_each(|(knob, &value)| config.note(&knob.name, value));
        config.note("build_options", problem.kernel.options.as_str());
        let (side, count) = (self.kernel(problem), cache.copies(target.device, problem.footprint()));
        let copies = (0..count)
            .map(|_| Buffers::allocate(&target.context, &problem.arguments))
            .collect::<Result<Vec<_>>>()?;
        let launches = self.launches(&side, target, &copies)?;
        if cache.is_flattered(target.device, count as u64 * problem.footprint(), problem.work, 1.0) {
            config.raise(Flag::InCache);
        }
        // Atomic sums of floats round by the order in which they happen to land.
        let sums_floats = problem
            .arguments
            .iter()
            .any(|argument| argument.is_output() && argument.element.scalar.is_float());
        let is_repeatable = !(sums_floats && self.unit(&side, target)?.has_atomics);
        let answers = self.answers(problem, target, &copies[0])?;
        Ok(Run {
            context: &target.context,
            copies: copies.into_iter().zip(launches).collect(),
            copy: 0,
            answers,
            is_repeatable,
        })
    }
}

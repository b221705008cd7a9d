//! From a manifest and some knobs to a workload.

use crate::answers::{self, Answers, Reference};
use crate::kernel::buffers::Buffers;
use crate::kernel::files::{self, Unit, Which};
use crate::kernel::layout;
use crate::kernel::side::Side;
use crate::manifest::Declaration;
use crate::manifest::argument::Argument;
use crate::manifest::element::SCALARS;
use crate::manifest::field::Layout;
use crate::manifest::problem::{Layouts, Problem};
use crate::manifest::spec::Spec;
use crate::workload::Run;
use anyhow::{Context as _, Result};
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
    /// By the device's index and the knobs.
    layouts: RefCell<HashMap<(u32, Vec<usize>), Layouts>>,
    /// The latest, with the index of their device. A search asks for the same again and again.
    answers: RefCell<Option<(u32, Rc<Answers>)>>,
}

/// Whether right outputs have the same bits every time.
fn is_repeatable(side: &Side) -> bool {
    let outputs = || side.problem.arguments.iter().filter(|argument| argument.is_output());
    let has_floats =
        |output: &Argument| output.fields.iter().any(|field| field.member.element.scalar.is_float());
    // Atomic sums of floats round by the order in which they happen to land, and a later stage may make anything of that.
    let shows_races = side.launching.steps.all.len() > 1 || outputs().any(has_floats);
    let has_unjudged_bits =
        |output: &Argument| output.order.is_some() || output.count.is_some() || output.has_padding();
    !(shows_races && side.units.iter().any(|unit| unit.has_atomics) || outputs().any(has_unjudged_bits))
}

impl Preparer {
    pub fn new(spec: Spec, kernel_dir: Option<PathBuf>) -> Result<Self> {
        Ok(Self {
            default: spec.problem(&|_| None)?,
            spec,
            kernel_dir,
            layouts: RefCell::default(),
            answers: RefCell::default(),
        })
    }

    fn kernel<'a>(&'a self, problem: &'a Problem, target: &Target) -> Result<Side<'a>> {
        let (spec, which, launching) = (&self.spec, Which::Kernel, &problem.kernel);
        let units = Unit::all(spec, which, &spec.pipeline, launching, target, self.kernel_dir.as_deref())?;
        Ok(Side { spec, which, pipeline: &spec.pipeline, problem, launching, units })
    }

    fn reference<'a>(&'a self, problem: &'a Problem, target: &Target) -> Result<Option<Side<'a>>> {
        let (spec, which) = (&self.spec, Which::Reference);
        let Some((pipeline, launching)) = spec.reference.as_ref().zip(problem.reference.as_ref()) else {
            return Ok(None);
        };
        let units = Unit::all(spec, which, pipeline, launching, target, None)?;
        Ok(Some(Side { spec, which, pipeline, problem, launching, units }))
    }

    /// The reference keeps the default knobs wherever it can, so that a knob which breaks the kernel does not break it too.
    fn for_reference(&self, problem: &Problem, target: &Target) -> Problem {
        let default = self.laid_out(&self.default.knobs, target).ok();
        default
            .filter(|default| answers::are_alike(&default.arguments, &problem.arguments))
            .unwrap_or_else(|| problem.clone())
    }

    fn layout(declared: &Declaration, side: &Side, target: &Target) -> Result<Layout> {
        let (name, place) = (&declared.type_name, &declared.place);
        let found = side.units.iter().find_map(|unit| layout::of(&target.context, unit, name).transpose());
        let Some(layout) = found else {
            // No type is known to a file that does not build.
            side.programs(&target.context)?;
            let known = SCALARS.map(|scalar| scalar.name).join(", ");
            return Err(place.error(format!("no type is called {name:?}; choose from {known}, a vector such as float4, or a struct of the kernel's")));
        };
        layout.map_err(|error| {
            place.error(format!(
                "cannot lay out {name}: {error}; give {} a plain type, such as uint",
                declared.name
            ))
        })
    }

    /// The problem with its structs as this device's compiler lays them out.
    pub fn laid_out(&self, knobs: &[usize], target: &Target) -> Result<Problem> {
        let (key, mut known) = ((target.device.record.index, knobs.to_vec()), self.layouts.borrow_mut());
        let layouts = known.entry(key).or_default();
        for declared in self.spec.arguments.iter().filter(|declared| declared.needs_layout()) {
            if !layouts.contains_key(&declared.type_name) {
                let bare = self.spec.problem_at(knobs, &Layouts::new())?;
                layouts.insert(
                    declared.type_name.clone(),
                    Self::layout(declared, &self.kernel(&bare, target)?, target)?,
                );
            }
        }
        self.spec.problem_at(knobs, layouts)
    }

    /// Shows the compiler's warnings, and refuses a manifest that does not fit its kernels. One that does not build is
    /// left to fail on record, and gives `None`.
    pub fn inspect(&self, bare: &Problem, target: &Target, shows_warnings: bool) -> Result<Option<Problem>> {
        let Ok(programs) = self.kernel(bare, target)?.programs(&target.context) else { return Ok(None) };
        let problem = self.laid_out(&bare.knobs, target)?;
        let check = |side: &Side, programs: &[common::cl::Program]| {
            for log in programs
                .iter()
                .map(|program| program.log())
                .filter(|log| shows_warnings && log.contains("warning"))
            {
                console::to_stderr(format_args!("{log}"));
            }
            side.operands(&target.context, programs).map(drop)
        };
        check(&self.kernel(&problem, target)?, &programs)?;
        if let Some(side) = self.reference(&self.for_reference(&problem, target), target)? {
            side.programs(&target.context).map_or(Ok(()), |programs| check(&side, &programs))?;
        }
        Ok(Some(problem))
    }

    /// They may take much of the host's memory.
    pub fn forget_answers(&self) {
        self.answers.take();
    }

    fn answers(&self, problem: &Problem, target: &Target, buffers: &Buffers) -> Result<Rc<Answers>> {
        let (device, mut latest) = (target.device.record.index, self.answers.borrow_mut());
        let answers = match latest
            .take()
            .filter(|(own, answers)| *own == device && answers.hold_for(&problem.arguments))
        {
            Some((_, answers)) => answers,
            None => {
                let own = self.for_reference(problem, target);
                let reference = self.reference(&own, target)?.map(|side| {
                    let launches = side
                        .launches(&target.context, std::slice::from_ref(buffers))
                        .context("in the reference")?;
                    anyhow::Ok(Reference {
                        launches: launches.into_iter().flatten().collect(),
                        holders: &side.launching.steps.holders,
                    })
                });
                Rc::new(Answers::new(
                    &self.spec,
                    &target.context,
                    buffers,
                    &problem.arguments,
                    reference.transpose()?,
                )?)
            }
        };
        *latest = Some((device, Rc::clone(&answers)));
        Ok(answers)
    }

    pub fn workload<'a>(
        &self,
        knobs: &[usize],
        cache: Cache,
        target: &'a Target,
        config: &mut Config,
    ) -> Result<Run<'a>> {
        files::note_sources(target, config);
        self.spec.knobs.iter().zip(knobs).for_each(|(knob, &value)| config.note(&knob.name, value));
        let problem = &self.laid_out(knobs, target)?;
        config.note("build_options", problem.kernel.options.as_str());
        let (side, count) = (self.kernel(problem, target)?, cache.copies(target.device, problem.footprint()));
        let copies = (0..count)
            .map(|_| Buffers::allocate(&target.context, &problem.arguments))
            .collect::<Result<Vec<_>>>()?;
        let launches = side.launches(&target.context, &copies)?;
        if cache.is_flattered(target.device, count as u64 * problem.footprint(), problem.work, 1.0) {
            config.raise(Flag::InCache);
        }
        Ok(Run {
            context: &target.context,
            answers: self.answers(problem, target, &copies[0])?,
            copies: copies.into_iter().zip(launches).collect(),
            copy: 0,
            holders: Rc::clone(&problem.kernel.steps.holders),
            is_repeatable: is_repeatable(&side),
            shares: None,
        })
    }
}

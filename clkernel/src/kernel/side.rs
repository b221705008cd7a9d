//! A pipeline's kernels, built for a device and held to the manifest.

use crate::kernel::buffers::Buffers;
use crate::kernel::files::{Unit, Which};
use crate::kernel::layout::{self, without_comments};
use crate::kernel::operands::{Call, Operand};
use crate::kernel::signature;
use crate::manifest::argument::Access;
use crate::manifest::element::Element;
use crate::manifest::expression::Expression;
use crate::manifest::pipeline::Pipeline;
use crate::manifest::problem::{Launching, Problem};
use crate::manifest::spec::Spec;
use crate::manifest::steps::Step;
use anyhow::Result;
use common::cl::{Arg, Context, Launch, Program};
use regex_lite::Regex;
use std::collections::HashMap;

/// The timed pipeline or the reference, for one problem.
pub struct Side<'a> {
    pub spec: &'a Spec,
    pub which: Which,
    pub pipeline: &'a Pipeline,
    pub problem: &'a Problem,
    pub launching: &'a Launching,
    /// One for each of its files.
    pub units: Vec<Unit>,
}

/// The compiler's own message would show only the number that took the variable's place.
fn knob_that_is_a_variable<'a>(spec: &'a Spec, unit: &Unit) -> Option<&'a str> {
    let code = without_comments(&format!("{}\n{}", unit.included, unit.text)).ok()?;
    let types = r"u?(char|short|int|long)\d*|(half|float|double)\d*|unsigned|bool|const|restrict|\w+_t";
    let is_declared = |name: &&str| {
        Regex::new(&format!(r"\b({types})[\s*]+{name}\s*[=;,)\[]"))
            .is_ok_and(|pattern| pattern.is_match(&code))
    };
    spec.knobs.iter().map(|knob| knob.name.as_str()).find(is_declared)
}

/// Each lane of a vector gets the same number.
fn computed(expression: &Expression, element: Element, step: &Step) -> Result<Arg> {
    let number = expression.fitting("the parameter", element.scalar, 0, &step.scope)?;
    Ok(Arg::Bytes(element.scalar.encode(number)[..element.scalar.bytes].repeat(element.lanes())))
}

impl Side<'_> {
    pub fn programs(&self, context: &Context) -> Result<Vec<Program>> {
        let build = |unit: &Unit| {
            context.build(&unit.text, &unit.options).map_err(|error| match knob_that_is_a_variable(self.spec, unit) {
                Some(name) => error.context(format!(
                    "the knob {name} becomes a macro, but the kernel has a variable of that name; rename the knob, and pass it as the argument's value"
                )),
                None => error,
            })
        };
        self.units.iter().map(build).collect()
    }

    /// Those of each kernel. It refuses a manifest that does not fit them, and a launch that the device cannot make.
    pub fn operands(&self, context: &Context, programs: &[Program]) -> Result<Vec<Vec<Operand>>> {
        let (mut all, mut meanings, arguments) = (Vec::new(), HashMap::new(), &self.problem.arguments);
        for (index, kernel) in self.pipeline.kernels.iter().enumerate() {
            let path = &self.pipeline.files[kernel.file].path;
            let signature = &signature::find(&programs[kernel.file], kernel, path)?;
            let mut steps = self.launching.steps.all.iter().filter(|step| step.kernel == index).peekable();
            let (title, is_reference) =
                (format!("{} in {}", kernel.name, path.display()), self.which == Which::Reference);
            let call = Call { spec: self.spec, arguments, kernel, signature, title, is_reference };
            let mut meaning = |name: &str| {
                *meanings
                    .entry((kernel.file, name.to_owned()))
                    .or_insert_with(|| layout::meaning(context, &self.units[kernel.file], name))
            };
            let operands =
                steps.peek().map_or(Ok(Vec::new()), |first| call.operands(&first.scope, &mut meaning))?;
            let declared =
                operands.iter().zip(&signature.parameters).filter_map(|(operand, parameter)| match operand {
                    Operand::Declared(index) => Some((&arguments[*index], parameter)),
                    Operand::Computed(..) => None,
                });
            let local = declared.clone().filter(|(argument, _)| argument.access == Some(Access::Local));
            let local_bytes = local.fold(0, |sum: usize, (argument, _)| sum.saturating_add(argument.bytes));
            for step in steps {
                signature::check_launch(context.device, kernel, signature, step.grid, local_bytes)?;
                for operand in &operands {
                    if let Operand::Computed(expression, element) = operand {
                        computed(expression, *element, step)?;
                    }
                }
            }
            declared.into_iter().try_for_each(|(argument, parameter)| {
                signature::check_constant(context.device, kernel, parameter, argument)
            })?;
            all.push(operands);
        }
        Ok(all)
    }

    /// The pipeline's launches, for each copy of the buffers.
    pub fn launches(&self, context: &Context, copies: &[Buffers]) -> Result<Vec<Vec<Launch>>> {
        let programs = self.programs(context)?;
        let operands = self.operands(context, &programs)?;
        let launch = |step: &Step, buffers: &Buffers| {
            let kernel = &self.pipeline.kernels[step.kernel];
            let arg = |operand: &Operand| match *operand {
                // The reference's local memory may be of another size than the kernel's.
                Operand::Declared(index) if self.problem.arguments[index].access == Some(Access::Local) => {
                    Ok(Arg::Local(self.problem.arguments[index].bytes))
                }
                Operand::Declared(index) => buffers.arg(context, step.holders[index]),
                Operand::Computed(ref expression, element) => computed(expression, element, step),
            };
            let arguments = operands[step.kernel].iter().map(arg).collect::<Result<Vec<_>>>()?;
            Ok(programs[kernel.file].launch(&kernel.name, step.grid, &arguments)?.at_offset(step.offset))
        };
        let of_copy = |buffers| self.launching.steps.all.iter().map(|step| launch(step, buffers)).collect();
        copies.iter().map(of_copy).collect()
    }
}

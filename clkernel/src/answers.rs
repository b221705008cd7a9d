//! The inputs of both seeds, and what the reference makes of them.

use crate::check::numbers::Numbers;
use crate::check::sensitivity;
use crate::check::standard::{Rerun, Standard};
use crate::kernel::buffers::{self, Buffers, Contents};
use crate::manifest::argument::{self, Access, Argument};
use crate::manifest::spec::Spec;
use anyhow::{Result, bail};
use common::cl::{Context, Launch};
use std::sync::Arc;

pub struct Answers {
    /// They hold for any problem with these arguments.
    arguments: Vec<Argument>,
    pub inputs: [Contents; 2],
    /// One for each output, by its position among the arguments.
    pub standards: Vec<Option<Standard>>,
    /// Why a pass would prove nothing.
    pub objection: Option<String>,
}

/// Whether two problems differ in nothing that an output could show.
pub fn are_alike(first: &[Argument], second: &[Argument]) -> bool {
    first.iter().zip(second).all(|(own, other)| own.access == Some(Access::Local) || own == other)
}

/// Seeded floats lose their last two bits, which shows how much of the reference's output is rounding.
fn truncated(arguments: &[Argument], inputs: &Contents) -> Contents {
    let truncate = |(argument, bytes): (&Argument, &Option<Arc<Vec<u8>>>)| {
        let (mut bytes, scalar) = (bytes.clone()?, argument.element.scalar);
        if scalar.is_float() && matches!(argument.contents, argument::Contents::Seeded(_)) {
            Arc::make_mut(&mut bytes).iter_mut().step_by(scalar.bytes).for_each(|lowest| *lowest &= !3);
        }
        Some(bytes)
    };
    arguments.iter().zip(inputs).map(truncate).collect()
}

/// That of the smallest input of floats, or 1 if there is none.
fn typical_magnitude(arguments: &[Argument], inputs: &Contents) -> f64 {
    let floats = arguments.iter().zip(inputs).filter(|(argument, _)| argument.element.scalar.is_float());
    let each = floats.filter_map(|(argument, bytes)| {
        Some(Numbers { element: argument.element, bytes: bytes.as_ref()? }.median_magnitude())
    });
    each.filter(|&magnitude| magnitude > 0.0).reduce(f64::min).unwrap_or(1.0)
}

impl Answers {
    /// Runs the reference, if there is one, on the kernel's own buffers.
    pub fn new(
        spec: &Spec,
        context: &Context,
        buffers: &Buffers,
        arguments: &[Argument],
        reference: Option<Launch>,
    ) -> Result<Self> {
        let inputs = [0, 1].map(|seed| buffers::inputs(arguments, seed));
        let run = |inputs: &Contents, seed: usize| {
            let Some(reference) = &reference else { return Ok(vec![None; arguments.len()]) };
            buffers.load(inputs, seed)?;
            reference.enqueue(&context.queue)?;
            let outputs = buffers.outputs()?;
            if let Some(reason) = context.violation()? {
                bail!("the reference is at fault, so mend it or the lengths: {reason}");
            }
            Ok(outputs)
        };
        let truncated = truncated(arguments, &inputs[0]);
        let (mut outputs, rerun) = ([run(&inputs[0], 0)?, run(&inputs[1], 1)?], run(&truncated, 1)?);
        let of_inputs = typical_magnitude(arguments, &inputs[0]);
        let standard = |(index, argument): (usize, &Argument)| {
            let file = spec.arguments[index].expected.as_ref();
            let [timed, other] = outputs
                .each_mut()
                .map(|outputs| file.map(|array| array.bytes.clone()).or(outputs[index].take()));
            let starts = inputs[0][index].clone().zip(inputs[1][index].clone()).map(<[_; 2]>::from);
            let start = truncated[index].as_ref().map(|bytes| &bytes[..]);
            let rerun =
                rerun[index].as_deref().filter(|_| file.is_none()).map(|output| Rerun { output, start });
            Some(Standard::new(argument, [timed?, other?], starts, rerun, of_inputs))
        };
        let mut standards: Vec<_> = arguments.iter().enumerate().map(standard).collect();
        let has_seeded_inputs =
            spec.arguments.iter().any(|declared| declared.is_seeded() && !declared.is_output());
        let objection = match spec.has_answers() {
            true => sensitivity::objection(
                &mut standards.iter_mut().flatten().collect::<Vec<_>>(),
                has_seeded_inputs,
            ),
            false => Some("nothing checks it; add a [reference], or expected files".into()),
        };
        Ok(Self { arguments: arguments.into(), inputs, standards, objection })
    }

    pub fn hold_for(&self, arguments: &[Argument]) -> bool {
        are_alike(&self.arguments, arguments)
    }
}

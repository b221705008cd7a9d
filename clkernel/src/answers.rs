//! The inputs of both seeds, and what the reference makes of them.

use crate::check::numbers::Numbers;
use crate::check::output::{Output, Trial};
use crate::check::sensitivity;
use crate::kernel::buffers::{self, Buffers, Contents};
use crate::manifest::argument::{Access, Argument};
use crate::manifest::spec::Spec;
use anyhow::{Result, bail};
use common::cl::{Context, Launch, Timeline};
use std::sync::Arc;

pub struct Answers {
    /// They hold for any problem with these arguments.
    arguments: Vec<Argument>,
    pub inputs: [Contents; 2],
    /// A count comes before the buffer that it limits, since it may be why that one looks wrong.
    pub outputs: Vec<Output>,
    /// Why a pass would prove nothing.
    pub objection: Option<String>,
}

/// The reference on some buffers.
pub struct Reference<'a> {
    pub launches: Vec<Launch>,
    /// Which buffer has each name at its end.
    pub holders: &'a [usize],
}

/// Whether two problems differ in nothing that an output could show.
pub fn are_alike(first: &[Argument], second: &[Argument]) -> bool {
    first.iter().zip(second).all(|(own, other)| own.access == Some(Access::Local) || own == other)
}

/// Seeded floats lose their last two bits, which shows how much of the reference's output is rounding.
fn truncated(arguments: &[Argument], inputs: &Contents) -> Contents {
    let truncate = |(argument, bytes): (&Argument, &Option<Arc<Vec<u8>>>)| {
        let mut bytes = bytes.clone()?;
        for field in argument
            .fields
            .iter()
            .filter(|own| own.member.element.scalar.is_float() && own.contents.is_seeded())
        {
            let (element, bytes) = (field.member.element, Arc::make_mut(&mut bytes));
            for offset in argument.offsets(field) {
                bytes[offset..][..element.bytes()]
                    .iter_mut()
                    .step_by(element.scalar.bytes)
                    .for_each(|lowest| *lowest &= !3);
            }
        }
        Some(bytes)
    };
    buffers::with_copies(arguments, arguments.iter().zip(inputs).map(truncate).collect())
}

/// That of the smallest input of floats, or 1 if there is none.
fn typical_magnitude(arguments: &[Argument], inputs: &Contents) -> f64 {
    let filled =
        arguments.iter().zip(inputs).filter_map(|(argument, bytes)| Some((argument, bytes.as_ref()?)));
    let each = filled.flat_map(|(argument, bytes)| {
        let floats = argument.fields.iter().filter(|field| field.member.element.scalar.is_float());
        floats.map(|field| {
            Numbers { element: field.member.element, bytes: &argument.gather(field, bytes) }
                .median_magnitude()
        })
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
        reference: Option<Reference>,
    ) -> Result<Self> {
        let inputs = [buffers::inputs(arguments, 0)?, buffers::inputs(arguments, 1)?];
        let run = |inputs: &Contents, seed: usize| -> Result<Contents> {
            let Some(Reference { launches, holders }) = &reference else {
                return Ok(vec![None; arguments.len()]);
            };
            buffers.load(inputs, seed)?;
            Timeline::kernel_seconds(|timeline| timeline.launch_all(launches, &context.queue))?;
            let read = |(argument, &holder): (&Argument, &usize)| {
                argument.is_output().then(|| buffers.read(holder).map(Arc::new)).transpose()
            };
            let outputs = arguments.iter().zip(*holders).map(read).collect();
            if let Some(reason) = context.violation()? {
                bail!("the reference is at fault, so mend it or the lengths: {reason}");
            }
            outputs
        };
        let truncated = truncated(arguments, &inputs[0]);
        let (mut expected, mut again) = ([run(&inputs[0], 0)?, run(&inputs[1], 1)?], run(&truncated, 1)?);
        for (index, declared) in spec.arguments.iter().enumerate() {
            let Some(file) = &declared.expected else { continue };
            let bytes = Some(Arc::new(file.bytes.clone()));
            (expected[0][index], expected[1][index], again[index]) = (bytes.clone(), bytes, None);
        }
        let trials = [0, 1].map(|seed| Trial { inputs: &inputs[seed], outputs: &expected[seed] });
        let (rerun, of_inputs) =
            (Trial { inputs: &truncated, outputs: &again }, typical_magnitude(arguments, &inputs[0]));
        let leads = |&index: &usize| {
            expected[0][index].is_some() && arguments[index].order.is_none_or(|first| first == index)
        };
        let outputs = (0..arguments.len())
            .filter(leads)
            .map(|first| Output::new(arguments, first, &trials, &rerun, of_inputs));
        let mut outputs = outputs.collect::<Result<Vec<_>>>()?;
        outputs.sort_by_key(Output::is_counted);
        let has_seeded_inputs =
            arguments.iter().any(|argument| argument.is_seeded() && !argument.is_output());
        let objection = match spec.has_answers() {
            true => outputs.iter().find_map(Output::objection).or_else(|| {
                let mut standards: Vec<_> =
                    outputs.iter_mut().flat_map(|output| &mut output.standards).collect();
                sensitivity::objection(&mut standards, has_seeded_inputs)
            }),
            false => Some("nothing checks it; add a [reference], or expected files".into()),
        };
        Ok(Self { arguments: arguments.into(), inputs, outputs, objection })
    }

    pub fn hold_for(&self, arguments: &[Argument]) -> bool {
        are_alike(&self.arguments, arguments)
    }
}

//! The inputs of both seeds, and what the reference makes of them.

use crate::kernel::buffers::{self, Buffers, Contents};
use crate::manifest::argument::{Access, Argument};
use crate::manifest::spec::Spec;
use anyhow::{Result, bail};
use common::cl::{Context, Launch};

pub struct Answers {
    /// They hold for any problem with these arguments.
    arguments: Vec<Argument>,
    pub inputs: [Contents; 2],
    /// `None` without a reference or expected files.
    pub expected: Option<[Contents; 2]>,
}

/// Whether two problems differ in nothing that an output could show.
pub fn are_alike(first: &[Argument], second: &[Argument]) -> bool {
    first.iter().zip(second).all(|(own, other)| own.access == Some(Access::Local) || own == other)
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
        let expect = |seed: usize| {
            let mut expected = vec![None; arguments.len()];
            if let Some(reference) = &reference {
                buffers.load(&inputs[seed], seed)?;
                reference.enqueue(&context.queue)?;
                expected = buffers.outputs()?;
                if let Some(reason) = context.violation()? {
                    bail!("the reference is at fault, so mend it or the lengths: {reason}");
                }
            }
            for (own, declared) in expected.iter_mut().zip(&spec.arguments) {
                *own = declared.expected.as_ref().map(|array| array.bytes.clone()).or(own.take());
            }
            Ok(expected)
        };
        let expected = if spec.has_answers() { Some([expect(0)?, expect(1)?]) } else { None };
        Ok(Self { arguments: arguments.into(), inputs, expected })
    }

    pub fn hold_for(&self, arguments: &[Argument]) -> bool {
        are_alike(&self.arguments, arguments)
    }
}

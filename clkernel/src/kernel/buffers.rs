//! A problem's buffers on a device.

use crate::manifest::argument::Argument;
use anyhow::Result;
use common::check::array;
use common::cl::{Arg, Buffer, Context};
use std::sync::Arc;

/// The byte that fills the outputs, for the timed seed and for the other. An element that a kernel leaves out cannot
/// be right under both. The first makes every float a NaN.
pub const POISON: [u8; 2] = [array::POISON, 0xfe];

/// The bytes of each argument that has any.
pub type Contents = Vec<Option<Arc<Vec<u8>>>>;

pub struct Buffers(Vec<(Argument, Option<Buffer<u8>>)>);

/// What the buffers hold at the start, under one of the two seeds.
pub fn inputs(arguments: &[Argument], seed: usize) -> Contents {
    let start = |(index, argument): (usize, &Argument)| {
        argument.start((2 * index + seed) as u64).filter(|_| argument.is_buffer()).map(Arc::new)
    };
    arguments.iter().enumerate().map(start).collect()
}

impl Buffers {
    pub fn allocate(context: &Context, arguments: &[Argument]) -> Result<Self> {
        let allocate = |argument: &Argument| {
            let buffer = argument.is_buffer().then(|| context.buffer(argument.bytes)).transpose()?;
            Ok((argument.clone(), buffer.map(|buffer| buffer.named(argument.name))))
        };
        arguments.iter().map(allocate).collect::<Result<_>>().map(Self)
    }

    /// Each with its position among the arguments.
    pub fn all(&self) -> impl Iterator<Item = (usize, &Argument, &Buffer<u8>)> {
        self.0
            .iter()
            .enumerate()
            .filter_map(|(index, (argument, buffer))| Some((index, argument, buffer.as_ref()?)))
    }

    /// `argument` may differ from the one at `index` in its local memory.
    pub fn arg(&self, index: usize, argument: &Argument) -> Arg {
        match (&self.0[index].1, argument.access) {
            (Some(buffer), _) => buffer.into(),
            (None, Some(_)) => Arg::Local(argument.bytes),
            (None, None) => Arg::Bytes(argument.start(0).unwrap_or_default()),
        }
    }

    pub fn load(&self, inputs: &Contents, seed: usize) -> Result<()> {
        self.all().try_for_each(|(index, argument, buffer)| match &inputs[index] {
            Some(bytes) => buffer.write(bytes),
            None => buffer.write(&vec![POISON[seed]; argument.bytes]),
        })
    }

    pub fn outputs(&self) -> Result<Vec<Option<Vec<u8>>>> {
        let read = |(argument, buffer): &(Argument, Option<Buffer<u8>>)| {
            buffer.as_ref().filter(|_| argument.is_output()).map(Buffer::to_vec).transpose()
        };
        self.0.iter().map(read).collect()
    }
}

//! A problem's buffers and images on a device.

use crate::manifest::argument::Argument;
use anyhow::Result;
use common::check::array::{self, Array};
use common::cl::image::Image;
use common::cl::{Arg, Buffer, Context};
use std::sync::Arc;

/// The byte that fills the outputs, for the timed seed and for the other. An element that a kernel leaves out cannot
/// be right under both. The first makes every float a NaN.
pub const POISON: [u8; 2] = [array::POISON, 0xfe];

/// The bytes of each argument that has any.
pub type Contents = Vec<Option<Arc<Vec<u8>>>>;

enum Memory {
    Buffer(Buffer<u8>),
    Image(Image),
}

/// By their positions among the arguments.
pub struct Buffers(Vec<(Argument, Option<Memory>)>);

/// What the buffers hold at the start, under one of the two seeds.
pub fn inputs(arguments: &[Argument], seed: usize) -> Result<Contents> {
    let start = |(index, argument): (usize, &Argument)| {
        Ok(argument.start((2 * index + seed) as u64)?.filter(|_| argument.is_buffer()).map(Arc::new))
    };
    Ok(with_copies(arguments, arguments.iter().enumerate().map(start).collect::<Result<_>>()?))
}

pub fn with_copies(arguments: &[Argument], own: Contents) -> Contents {
    arguments
        .iter()
        .enumerate()
        .map(|(index, argument)| own[argument.copy_of.unwrap_or(index)].clone())
        .collect()
}

impl Buffers {
    pub fn allocate(context: &Context, arguments: &[Argument]) -> Result<Self> {
        let allocate = |argument: &Argument| {
            let memory = match &argument.image {
                Some((format, sides)) => Some(Memory::Image(context.image(*format, sides)?)),
                None if argument.is_buffer() => {
                    Some(Memory::Buffer(context.buffer(argument.bytes)?.named(argument.name)))
                }
                None => None,
            };
            Ok((argument.clone(), memory))
        };
        arguments.iter().map(allocate).collect::<Result<_>>().map(Self)
    }

    /// Each with its position among the arguments.
    pub fn all(&self) -> impl Iterator<Item = (usize, &Argument)> {
        self.0.iter().map(|(argument, _)| argument).enumerate().filter(|(_, argument)| argument.is_buffer())
    }

    pub fn arg(&self, context: &Context, index: usize) -> Result<Arg> {
        let (argument, memory) = &self.0[index];
        Ok(match (memory, argument.sampling) {
            (Some(Memory::Buffer(buffer)), _) => buffer.into(),
            (Some(Memory::Image(image)), _) => Arg::Image(image.clone()),
            (_, Some(sampling)) => Arg::Sampler(context.sampler(sampling)?),
            _ => Arg::Bytes(argument.start(0)?.unwrap_or_default()),
        })
    }

    pub fn array<'w>(&self, context: &'w Context, index: usize, access: array::Access) -> Option<Array<'w>> {
        let (argument, memory) = &self.0[index];
        let array = match memory.as_ref()? {
            Memory::Buffer(buffer) => Array::device(argument.name, access, context, buffer),
            Memory::Image(image) => Array::image(argument.name, access, image),
        };
        // So that no number takes in a struct's padding.
        Some(array.of_numbers(argument.fields.iter().map(|field| field.member.element.scalar.bytes).min()?))
    }

    pub fn load(&self, inputs: &Contents, seed: usize) -> Result<()> {
        for ((argument, memory), start) in self.0.iter().zip(inputs) {
            let Some(memory) = memory else { continue };
            let bytes = start.clone().unwrap_or_else(|| vec![POISON[seed]; argument.bytes].into());
            match memory {
                Memory::Buffer(buffer) => buffer.write(&bytes)?,
                Memory::Image(image) => image.write_at(0, &bytes)?,
            }
        }
        Ok(())
    }

    pub fn has_images(&self) -> bool {
        self.all().any(|(_, argument)| argument.image.is_some())
    }

    pub fn read(&self, index: usize) -> Result<Vec<u8>> {
        match &self.0[index].1 {
            Some(Memory::Buffer(buffer)) => buffer.to_vec(),
            Some(Memory::Image(image)) => image.read(0, image.bytes()),
            None => Ok(Vec::new()),
        }
    }
}

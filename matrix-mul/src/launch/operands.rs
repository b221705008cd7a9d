//! The matrices on a device.

use anyhow::Result;
use common::cl::{Arg, Buffer, Context};

pub struct Operands {
    pub a: Buffer<u32>,
    pub b: Buffer<u32>,
    pub c: Buffer<u32>,
}

impl Operands {
    /// Takes the bytes of the three matrices, and pads each to whole words.
    pub fn allocate(context: &Context, bytes: [usize; 3]) -> Result<Self> {
        let [a, b, c] = bytes.map(|bytes| context.fast_buffer(bytes.div_ceil(4)));
        Ok(Self { a: a?, b: b?, c: c? })
    }

    pub fn arguments(&self) -> [Arg; 3] {
        [&self.a, &self.b, &self.c].map(Arg::from)
    }
}

//! The matrices on a device.

use anyhow::Result;
use bytemuck::Pod;
use common::cl::{Arg, Buffer, Context};

/// Runs the kernels on the operands, and waits.
pub type Multiply<'a> = &'a dyn Fn() -> Result<()>;

#[derive(Clone)]
pub struct Operands<'a, T> {
    pub context: &'a Context,
    pub a: Buffer<T>,
    pub b: Buffer<T>,
    pub c: Buffer<T>,
}

impl<'a, T: Pod> Operands<'a, T> {
    pub fn arguments(&self) -> [Arg; 3] {
        [&self.a, &self.b, &self.c].map(Arg::from)
    }

    /// Takes the lengths of the three buffers.
    pub fn allocate(context: &'a Context, [a, b, c]: [usize; 3]) -> Result<Self> {
        Ok(Self {
            context,
            a: context.fast_buffer(a)?,
            b: context.fast_buffer(b)?,
            c: context.fast_buffer(c)?,
        })
    }

    /// Runs the kernels on other inputs, and returns C.
    pub fn product_of(&self, a: &[T], b: &[T], multiply: Multiply) -> Result<Vec<T>> {
        self.a.write(a)?;
        self.b.write(b)?;
        multiply()?;
        self.c.to_vec()
    }
}

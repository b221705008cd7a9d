//! What kernels must leave alone: their inputs, and whatever lies outside their buffers.

use super::{Buffer, Context};
use anyhow::Result;
use bytemuck::Pod;
use std::rc::Weak;

impl Context {
    /// From now on, a change in this input is a violation.
    pub fn freeze<T: Pod>(&self, name: &'static str, input: &Buffer<T>) -> Result<()> {
        input.memory.frozen.set(Some((name, self.digest(input)?)));
        Ok(())
    }

    /// Describes the first broken guard band or changed input among the live buffers.
    pub fn violation(&self) -> Result<Option<String>> {
        let live: Vec<_> = self.allocations.borrow().iter().filter_map(Weak::upgrade).collect();
        for memory in live {
            if let Some(breach) = memory.breach(&self.queue)? {
                return Ok(Some(breach));
            }
            if let Some((name, digest)) = memory.frozen.get()
                && self.digest_memory(&memory)? != digest
            {
                return Ok(Some(format!("a kernel changed its input {name}")));
            }
        }
        Ok(None)
    }
}

//! What kernels must leave alone: their inputs, and whatever lies outside their buffers.

use crate::base::digest;
use crate::cl::buffer::Buffer;
use crate::cl::context::Context;
use crate::cl::digest::{Digester, SOURCE};
use crate::cl::memory::Memory;
use anyhow::Result;
use bytemuck::Pod;
use std::ops::Range;
use std::rc::Rc;

/// A CPU reads this much in microseconds, where building the kernel takes over a tenth of a second.
const READ_BACK_BYTES: usize = 64 << 10;

impl Context {
    pub fn digest<T: Pod>(&self, buffer: &Buffer<T>) -> Result<u64> {
        self.digest_memory(&buffer.memory)
    }

    fn digest_memory(&self, memory: &Rc<Memory>) -> Result<u64> {
        if self.device.is_cpu() && memory.bytes <= READ_BACK_BYTES {
            return Ok(digest::of(&memory.read_back(&self.queue)?));
        }
        match &mut *self.digester.borrow_mut() {
            Some(digester) => digester,
            none => none.insert(Digester::new(&self.build(SOURCE, "-w")?, |length| self.buffer(length))?),
        }
        .digest(memory)
    }

    /// From now on, a change in this input is a violation.
    pub fn freeze<T: Pod>(&self, name: &'static str, input: &Buffer<T>) -> Result<()> {
        input.memory.frozen.set(Some((name, self.digest(input)?)));
        Ok(())
    }

    /// Describes the first broken guard band or changed input among the live buffers. Mapped memory that
    /// kernels have had must be lent.
    pub fn violation(&self) -> Result<Option<String>> {
        self.violation_among(0..u64::MAX)
    }

    /// The same among those of some serial numbers.
    pub(crate) fn violation_among(&self, serials: Range<u64>) -> Result<Option<String>> {
        for memory in self.live(serials) {
            if let Some(breach) = memory.breach()? {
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

//! Reading a large buffer without a copy of all of it.

use crate::cl::buffer::Buffer;
use crate::cl::context::Context;
use anyhow::{Context as _, Result};
use bytemuck::Pod;
use opencl3::memory::{CL_MAP_READ, ClMem};
use opencl3::types::CL_BLOCKING;

/// What `Buffer::inspect` holds on the host at a time.
const INSPECTION_BYTES: usize = 16 << 20;

impl<T: Pod> Buffer<T> {
    /// Shows `visit` the first `count` elements a piece at a time, with the index at which each piece starts.
    pub fn inspect(&self, context: &Context, count: usize, mut visit: impl FnMut(usize, &[T])) -> Result<()> {
        let step = count.min(INSPECTION_BYTES / size_of::<T>());
        // A kernel on another queue could still be writing, so only one that has no other is shown in place.
        if context.device.is_cpu() && !self.memory.left_home.get() {
            return self.view(count, |values| {
                (0..).step_by(step).zip(values.chunks(step)).for_each(|(first, piece)| visit(first, piece))
            });
        }
        let mut staging = context.mapped::<T>(step, &context.queue)?;
        for first in (0..count).step_by(step) {
            let piece = &mut staging.values_mut()[..step.min(count - first)];
            self.read(first, piece)?;
            visit(first, piece);
        }
        Ok(())
    }

    /// Shows the first `count` elements in place, which spares a CPU a copy.
    fn view(&self, count: usize, visit: impl FnOnce(&[T])) -> Result<()> {
        self.offset(&self.queue, 0, count)?;
        let (queue, mut pointer) = (&self.queue.raw, std::ptr::null_mut());
        // SAFETY: the range is in bounds, and the call blocks until the pointer is valid.
        unsafe {
            queue.enqueue_map_buffer(
                &self.memory.raw,
                CL_BLOCKING,
                CL_MAP_READ,
                0,
                count * size_of::<T>(),
                &mut pointer,
                &[],
            )
        }
        .context("cannot read from the device")?;
        self.memory.is_viewed.set(true);
        // SAFETY: the mapping holds `count` elements, and neither a command nor a mapping can start on it while it is viewed.
        visit(unsafe { std::slice::from_raw_parts(pointer.cast(), count) });
        self.memory.is_viewed.set(false);
        // SAFETY: the pointer came from mapping this buffer, and the slice is gone.
        unsafe { queue.enqueue_unmap_mem_object(self.memory.raw.get(), pointer, &[]) }
            .context("cannot hand memory to the device")?;
        self.queue.finish()
    }
}

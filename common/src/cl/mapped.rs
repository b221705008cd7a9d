//! Host memory that the driver allocated: pinned for a GPU, and usable in place by a CPU device.

use crate::cl::buffer::Buffer;
use crate::cl::memory::Owner;
use crate::cl::queue::Queue;
use crate::system::pages::{self, Node, Policy};
use anyhow::{Context as _, Result, ensure};
use bytemuck::Pod;
use opencl3::memory::{CL_MAP_READ, CL_MAP_WRITE, ClMem};
use opencl3::types::CL_BLOCKING;
use std::mem::MaybeUninit;
use std::ptr::NonNull;

/// A buffer that belongs to the host, except between `lend` and `reclaim`.
pub struct Mapped<T: Pod> {
    buffer: Buffer<T>,
    queue: Queue,
    pointer: Option<NonNull<T>>,
}

impl<T: Pod> Mapped<T> {
    /// Only a CPU's memory can be placed. A GPU's driver has pinned its pages.
    pub(super) fn new(
        buffer: Buffer<T>,
        queue: &Queue,
        placement: Option<(&[Node], Policy)>,
    ) -> Result<Self> {
        let (length, mut mapped) = (buffer.length(), Self { buffer, queue: queue.clone(), pointer: None });
        mapped.reclaim()?;
        if let Some(pointer) = mapped.pointer {
            // SAFETY: the mapping holds `length` elements, and nothing else refers to it yet.
            let bytes =
                unsafe { std::slice::from_raw_parts_mut(pointer.as_ptr().cast(), length * size_of::<T>()) };
            mapped.buffer.memory.address.set(placement.map(|_| pointer.addr().get()));
            match placement {
                Some((nodes, policy)) => pages::place(bytes, nodes, policy),
                None => bytes.fill(MaybeUninit::new(0)),
            }
        }
        Ok(mapped)
    }

    /// The contents; empty while lent.
    pub fn values(&self) -> &[T] {
        // SAFETY: the pointer maps the whole initialised buffer until `lend`, which needs `&mut self`.
        self.pointer
            .map_or(&[], |first| unsafe { std::slice::from_raw_parts(first.as_ptr(), self.buffer.length()) })
    }

    pub fn values_mut(&mut self) -> &mut [T] {
        let length = self.buffer.length();
        // SAFETY: as in `values`, and `&mut self` makes the borrow unique.
        self.pointer
            .map_or(&mut [], |first| unsafe { std::slice::from_raw_parts_mut(first.as_ptr(), length) })
    }

    /// Hands the buffer to the device, for kernels on this buffer's queue until `reclaim`.
    pub fn lend(&mut self) -> Result<&Buffer<T>> {
        if let Some(pointer) = self.pointer.take() {
            // SAFETY: the pointer came from mapping this buffer, and no slice of it is borrowed.
            unsafe {
                self.queue.raw.enqueue_unmap_mem_object(
                    self.buffer.memory.raw.get(),
                    pointer.as_ptr().cast(),
                    &[],
                )
            }
            .context("cannot hand memory to the device")?;
            self.buffer.memory.owner.replace(Owner::Queue(self.queue.clone()));
            self.buffer.memory.was_lent.set(true);
        }
        Ok(&self.buffer)
    }

    /// Waits for the queue's work and takes the buffer back.
    pub fn reclaim(&mut self) -> Result<()> {
        if self.pointer.is_none() {
            ensure!(
                !self.buffer.memory.is_viewed.get(),
                "a buffer cannot be reclaimed while it is inspected"
            );
            self.buffer.memory.owner.replace(Owner::Host);
            let (mut pointer, bytes) = (std::ptr::null_mut(), self.buffer.length() * size_of::<T>());
            let (queue, access) = (&self.queue.raw, CL_MAP_READ | CL_MAP_WRITE);
            // SAFETY: the range is the whole buffer, and the call blocks until the pointer is valid.
            unsafe {
                queue.enqueue_map_buffer(
                    &self.buffer.memory.raw,
                    CL_BLOCKING,
                    access,
                    0,
                    bytes,
                    &mut pointer,
                    &[],
                )
            }
            .context("cannot map host memory; use a smaller size")?;
            self.pointer = Some(NonNull::new(pointer.cast()).context("the driver mapped a null pointer")?);
        }
        Ok(())
    }

    pub(super) fn into_buffer(self) -> Buffer<T> {
        self.buffer.clone()
    }
}

impl<T: Pod> Drop for Mapped<T> {
    fn drop(&mut self) {
        // A device that has failed has said so through an earlier call.
        let _ = self.lend();
        let _ = self.queue.finish();
        self.buffer.memory.owner.replace(Owner::AnyQueue);
    }
}

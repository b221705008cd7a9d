//! Device memory, and the transfers that wait for their end.

use crate::cl::memory::{Memory, RawBuffer};
use crate::cl::queue::{CANNOT_WRITE, Queue};
use anyhow::{Context as _, Result, ensure};
use bytemuck::Pod;
use opencl3::memory::ClMem;
use opencl3::types::CL_BLOCKING;
use std::marker::PhantomData;
use std::rc::Rc;

/// A clone is another handle on the same memory.
#[derive(Clone)]
pub struct Buffer<T> {
    pub(super) memory: Rc<Memory>,
    pub(super) queue: Queue,
    length: usize,
    element: PhantomData<T>,
}

impl<T: Pod> Buffer<T> {
    pub(super) fn new(memory: Rc<Memory>, queue: Queue) -> Self {
        Self { length: memory.bytes / size_of::<T>(), memory, queue, element: PhantomData }
    }

    #[must_use]
    pub fn named(self, name: &'static str) -> Self {
        self.memory.name.set(Some(name));
        self
    }

    pub fn length(&self) -> usize {
        self.length
    }

    /// The byte offset of `count` elements from `first`, if they lie in the buffer and `queue` may use it.
    pub(super) fn offset(&self, queue: &Queue, first: usize, count: usize) -> Result<usize> {
        self.memory.admit(queue)?;
        ensure!(
            first <= self.length && count <= self.length - first,
            "a transfer passes the end of its buffer"
        );
        Ok(first * size_of::<T>())
    }

    /// Copies `values` to the start of the buffer.
    pub fn write(&self, values: &[T]) -> Result<()> {
        self.write_at(0, values)
    }

    /// Writes one element.
    pub fn poke(&self, index: usize, value: T) -> Result<()> {
        self.write_at(index, &[value])
    }

    pub fn write_at(&self, first: usize, values: &[T]) -> Result<()> {
        let (offset, bytes) = (self.offset(&self.queue, first, values.len())?, bytemuck::cast_slice(values));
        // SAFETY: the write is in bounds and blocks.
        unsafe { self.queue.raw.enqueue_write_buffer(&mut self.alias(), CL_BLOCKING, offset, bytes, &[]) }
            .context(CANNOT_WRITE)?;
        // A blocking write may return before other queues can see it.
        self.queue.finish()
    }

    /// Reads one element.
    pub fn peek(&self, index: usize) -> Result<T> {
        let mut element = [T::zeroed()];
        self.read(index, &mut element).map(|()| element[0])
    }

    pub fn read(&self, first: usize, values: &mut [T]) -> Result<()> {
        let (offset, bytes) =
            (self.offset(&self.queue, first, values.len())?, bytemuck::cast_slice_mut(values));
        // SAFETY: the read is in bounds and ends before the borrow of `values` does.
        let read =
            unsafe { self.queue.raw.enqueue_read_buffer(&self.memory.raw, CL_BLOCKING, offset, bytes, &[]) };
        read.map(drop).context("cannot read from the device")
    }

    pub fn to_vec(&self) -> Result<Vec<T>> {
        let mut values = vec![T::zeroed(); self.length];
        self.read(0, &mut values)?;
        Ok(values)
    }

    /// Sets every bit, which makes every float a NaN.
    pub fn poison(&self) -> Result<()> {
        self.memory.admit(&self.queue)?;
        // NVIDIA's fill faults far into a large buffer, so the start is filled and then copied onwards.
        let (queue, bytes) = (&self.queue.raw, self.length * size_of::<T>());
        let filled = bytes.min(1 << 30);
        let pattern: &[u8] = if bytes.is_multiple_of(4) { &[0xff; 4] } else { &[0xff] };
        // SAFETY: the range is in bounds, and OpenCL copies the pattern before it returns.
        unsafe { queue.enqueue_fill_buffer(&mut self.alias(), pattern, 0, filled, &[]) }
            .context(CANNOT_WRITE)?;
        for offset in (filled..bytes).step_by(filled) {
            let size = filled.min(bytes - offset);
            // SAFETY: both ranges are in bounds, and they do not overlap.
            unsafe { queue.enqueue_copy_buffer(&self.memory.raw, &mut self.alias(), 0, offset, size, &[]) }
                .context(CANNOT_WRITE)?;
        }
        self.queue.finish()
    }

    /// Starts a copy of another buffer of the same length into this one.
    pub fn copy_from(&self, source: &Self) -> Result<()> {
        ensure!(!Rc::ptr_eq(&self.memory, &source.memory), "a buffer cannot be copied onto itself");
        self.offset(&self.queue, 0, source.length)?;
        source.memory.admit(&self.queue)?;
        let bytes = source.length * size_of::<T>();
        // SAFETY: both ranges are in bounds, and they lie in different buffers.
        unsafe { self.queue.raw.enqueue_copy_buffer(&source.memory.raw, &mut self.alias(), 0, 0, bytes, &[]) }
            .map(drop)
            .context(CANNOT_WRITE)
    }

    /// Waits for the commands on its queue.
    pub fn finish(&self) -> Result<()> {
        self.queue.finish()
    }

    /// Another handle on the same memory.
    pub fn as_bytes(&self) -> Buffer<u8> {
        Buffer::new(Rc::clone(&self.memory), self.queue.clone())
    }

    /// A second handle that does not release the buffer, for the calls of opencl3 that want `&mut`.
    pub(super) fn alias(&self) -> std::mem::ManuallyDrop<RawBuffer> {
        std::mem::ManuallyDrop::new(RawBuffer::new(self.memory.raw.get()))
    }
}

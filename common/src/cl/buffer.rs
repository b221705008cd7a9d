//! Device memory, and the transfers that wait for their end.

use super::memory::{Memory, Owner, RawBuffer};
use super::{Context, Queue};
use anyhow::{Context as _, Result, ensure};
use bytemuck::Pod;
use opencl3::memory::{CL_MAP_READ, ClMem};
use opencl3::types::CL_BLOCKING;
use std::marker::PhantomData;
use std::rc::Rc;

/// GPU drivers allocate at first use, so this is where memory that others hold is missed.
pub(super) const CANNOT_WRITE: &str =
    "cannot write to the device (if others are using its memory, stop them or use a smaller size)";
/// What `Buffer::inspect` holds on the host at a time.
const INSPECTION_BYTES: usize = 16 << 20;

/// A clone is another handle on the same memory.
#[derive(Clone)]
pub struct Buffer<T> {
    pub(super) memory: Rc<Memory>,
    pub(super) queue: Queue,
    length: usize,
    element: PhantomData<T>,
}

impl Context {
    pub fn buffer<T: Pod>(&self, length: usize) -> Result<Buffer<T>> {
        // Otherwise PoCL allocates at first use, and aborts there if memory is short.
        self.allocate(length, self.device.is_cpu())
    }

    /// A buffer on the largest pages that the system grants, which spare a CPU its address translations.
    pub fn fast_buffer<T: Pod>(&self, length: usize) -> Result<Buffer<T>> {
        if !self.device.is_cpu() {
            return self.buffer(length);
        }
        Ok(self.mapped(length, &self.queue)?.into_buffer())
    }

    pub fn buffer_from<T: Pod>(&self, values: &[T]) -> Result<Buffer<T>> {
        let buffer = self.buffer(values.len())?;
        buffer.write(values)?;
        Ok(buffer)
    }

    pub(super) fn allocate<T: Pod>(&self, length: usize, on_host: bool) -> Result<Buffer<T>> {
        let bytes = length.checked_mul(size_of::<T>()).context("a buffer's size overflows")?;
        let memory = Memory::allocate(self, bytes, on_host)?;
        let mut allocations = self.allocations.borrow_mut();
        allocations.retain(|earlier| earlier.strong_count() > 0);
        allocations.push(Rc::downgrade(&memory));
        Ok(Buffer { memory, queue: self.queue.clone(), length, element: PhantomData })
    }
}

impl<T: Pod> Buffer<T> {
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
        super::transfer(std::slice::from_ref(&self.queue), |transfers| {
            transfers.upload(0, values, self).map(drop)
        })
    }

    /// Writes one element.
    pub fn poke(&self, index: usize, value: T) -> Result<()> {
        let (offset, bytes) = (self.offset(&self.queue, index, 1)?, bytemuck::bytes_of(&value));
        // SAFETY: the write is in bounds and blocks.
        unsafe { self.queue.raw.enqueue_write_buffer(&mut self.alias(), CL_BLOCKING, offset, bytes, &[]) }
            .map(drop)
            .context(CANNOT_WRITE)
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
        let owner = self.memory.owner.replace(Owner::Host);
        // SAFETY: the mapping holds `count` elements, and no command can start on it while the host owns it.
        visit(unsafe { std::slice::from_raw_parts(pointer.cast(), count) });
        self.memory.owner.replace(owner);
        // SAFETY: the pointer came from mapping this buffer, and the slice is gone.
        unsafe { queue.enqueue_unmap_mem_object(self.memory.raw.get(), pointer, &[]) }
            .context("cannot hand memory to the device")?;
        self.queue.finish()
    }

    /// Sets every bit, which makes every float a NaN.
    pub fn poison(&self) -> Result<()> {
        self.memory.admit(&self.queue)?;
        // NVIDIA's fill faults far into a large buffer, so the start is filled and then copied onwards.
        let (queue, bytes) = (&self.queue.raw, self.length * size_of::<T>());
        let filled = bytes.min(1 << 30);
        // SAFETY: the range is in bounds, and OpenCL copies the pattern before it returns.
        unsafe { queue.enqueue_fill_buffer(&mut self.alias(), &[0xff; 4], 0, filled, &[]) }
            .context(CANNOT_WRITE)?;
        for offset in (filled..bytes).step_by(filled) {
            let size = filled.min(bytes - offset);
            // SAFETY: both ranges are in bounds, and they do not overlap.
            unsafe { queue.enqueue_copy_buffer(&self.memory.raw, &mut self.alias(), 0, offset, size, &[]) }
                .context(CANNOT_WRITE)?;
        }
        self.queue.finish()
    }

    /// A second handle that does not release the buffer, for the calls of opencl3 that want `&mut`.
    pub(super) fn alias(&self) -> std::mem::ManuallyDrop<RawBuffer> {
        std::mem::ManuallyDrop::new(RawBuffer::new(self.memory.raw.get()))
    }
}

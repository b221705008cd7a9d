//! Transfers that run while the host goes on.

use crate::cl::buffer::Buffer;
use crate::cl::queue::{Event, Queue};
use anyhow::{Context as _, Result};
use bytemuck::Pod;
use std::cell::Cell;
use std::marker::PhantomData;

/// Starts transfers whose host memory stays borrowed for `'host`, which outlasts them.
pub struct Transfers<'host> {
    queues: &'host [Queue],
    blocks: Cell<bool>,
    invariant: PhantomData<&'host mut &'host ()>,
}

/// Lets `submit` start transfers on the queues, then waits for them all, however it ends.
pub fn transfer<'host>(
    queues: &'host [Queue],
    submit: impl FnOnce(&Transfers<'host>) -> Result<()>,
) -> Result<()> {
    let mut transfers = Transfers { queues, blocks: Cell::new(false), invariant: PhantomData };
    submit(&transfers)?;
    queues.iter().try_for_each(Queue::flush)?;
    queues.iter().try_for_each(Queue::finish)?;
    transfers.queues = &[];
    Ok(())
}

impl<'host> Transfers<'host> {
    /// Starts the transfers so far, and makes each later one end before its call returns.
    pub fn block_from_now(&self) -> Result<()> {
        self.blocks.set(true);
        self.queues.iter().try_for_each(Queue::flush)
    }

    /// Copies `values` to the start of `buffer`, on the queue with this index.
    pub fn upload<T: Pod>(&self, queue: usize, values: &'host [T], buffer: &Buffer<T>) -> Result<Event> {
        let (offset, bytes) =
            (buffer.offset(&self.queues[queue], 0, values.len())?, bytemuck::cast_slice(values));
        // SAFETY: the write is in bounds, and `transfer` finishes the queue before `'host` ends.
        unsafe {
            self.queues[queue].raw.enqueue_write_buffer(
                &mut buffer.alias(),
                self.blocks.get().into(),
                offset,
                bytes,
                &[],
            )
        }
        .map(|event| self.queues[queue].event(event))
        .context(crate::cl::queue::CANNOT_WRITE)
    }

    /// Fills `values` from the start of `buffer`, on the queue with this index.
    pub fn download<T: Pod>(
        &self,
        queue: usize,
        buffer: &Buffer<T>,
        values: &'host mut [T],
    ) -> Result<Event> {
        let (offset, bytes) =
            (buffer.offset(&self.queues[queue], 0, values.len())?, bytemuck::cast_slice_mut(values));
        // SAFETY: the read is in bounds, and `transfer` finishes the queue before `'host` ends.
        unsafe {
            self.queues[queue].raw.enqueue_read_buffer(
                &buffer.memory.raw,
                self.blocks.get().into(),
                offset,
                bytes,
                &[],
            )
        }
        .map(|event| self.queues[queue].event(event))
        .context("cannot read from the device")
    }
}

impl Drop for Transfers<'_> {
    fn drop(&mut self) {
        // Only a failure leaves queues here, and that failure is the one to report.
        self.queues.iter().for_each(|queue| drop(queue.finish()));
    }
}

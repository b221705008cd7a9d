//! Where commands wait for a device.

use crate::device::Device;
use crate::results::record::RUSTICL;
use anyhow::{Context as _, Result};
use opencl3::command_queue::{CL_QUEUE_PROFILING_ENABLE, CommandQueue};
use std::rc::Rc;

/// GPU drivers allocate at first use, so this is where memory that others hold is missed.
pub(super) const CANNOT_WRITE: &str =
    "cannot write to the device (if others are using its memory, stop them or use a smaller size)";

pub struct Event(pub(super) opencl3::event::Event);

/// An in-order queue with profiling.
#[derive(Clone)]
pub struct Queue {
    pub(super) raw: Rc<CommandQueue>,
    may_flush: bool,
}

impl Queue {
    pub(super) fn new(context: &opencl3::context::Context, device: &Device) -> Result<Self> {
        let queue = CommandQueue::create_default(context, CL_QUEUE_PROFILING_ENABLE);
        // On Mesa 22, finishing a queue does not wait for commands that were already flushed.
        let may_flush = !(device.record.platform == RUSTICL && device.record.driver.starts_with("22."));
        Ok(Self { raw: Rc::new(queue.context("cannot create a command queue")?), may_flush })
    }

    pub fn flush(&self) -> Result<()> {
        if self.may_flush { self.raw.flush().context("the device refused its commands") } else { Ok(()) }
    }

    pub fn finish(&self) -> Result<()> {
        self.raw.finish().context("the device failed while running")
    }
}

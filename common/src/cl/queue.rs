//! Where commands wait for a device.

use crate::device::Device;
use crate::results::record::RUSTICL;
use anyhow::{Context as _, Result};
use opencl3::command_queue::{CL_QUEUE_PROFILING_ENABLE, CommandQueue};
use std::rc::Rc;

/// GPU drivers allocate at first use, so this is where memory that others hold is missed.
pub(super) const CANNOT_WRITE: &str =
    "cannot write to the device (if others are using its memory, stop them or use a smaller size)";

/// On its own GPUs, Apple's driver gives the times in Mach's ticks and not in nanoseconds. Each is so many thirds of one.
const APPLES_TICK: u64 = 125;

pub struct Event {
    pub(super) raw: opencl3::event::Event,
    counts_ticks: bool,
}

impl Event {
    /// When its command started and ended by the device's clock, in nanoseconds.
    pub(super) fn span_ns(&self) -> Option<(u64, u64)> {
        let in_ns = |time: u64| if self.counts_ticks { time.saturating_mul(APPLES_TICK) / 3 } else { time };
        Some((in_ns(self.raw.profiling_command_start().ok()?), in_ns(self.raw.profiling_command_end().ok()?)))
    }
}

/// An in-order queue with profiling.
#[derive(Clone)]
pub struct Queue {
    pub(super) raw: Rc<CommandQueue>,
    may_flush: bool,
    counts_ticks: bool,
}

impl Queue {
    pub(super) fn new(context: &opencl3::context::Context, device: &Device) -> Result<Self> {
        let queue = CommandQueue::create_default(context, CL_QUEUE_PROFILING_ENABLE);
        // On Mesa 22, finishing a queue does not wait for commands that were already flushed.
        let may_flush = !(device.record.platform == RUSTICL && device.record.driver.starts_with("22."));
        let counts_ticks = device.record.platform == "Apple" && device.record.name.starts_with("Apple");
        Ok(Self { raw: Rc::new(queue.context("cannot create a command queue")?), may_flush, counts_ticks })
    }

    pub(super) fn event(&self, raw: opencl3::event::Event) -> Event {
        Event { raw, counts_ticks: self.counts_ticks }
    }

    pub fn flush(&self) -> Result<()> {
        if self.may_flush { self.raw.flush().context("the device refused its commands") } else { Ok(()) }
    }

    pub fn finish(&self) -> Result<()> {
        self.raw.finish().context("the device failed while running")
    }
}

//! The device's own account of some work.

use crate::cl::launch::Launch;
use crate::cl::queue::{Event, Queue};
use anyhow::{Context as _, Result};
use std::collections::VecDeque;

const FAILED: &str =
    "a command failed on the device, as it does when a kernel reads or writes outside its buffers";
/// More commands in flight than this gain nothing, and each holds memory in the driver.
const MOST_IN_FLIGHT: usize = 4096;

#[derive(Clone, Copy, Debug, Default)]
pub struct DeviceTime {
    /// The sum of the kernels' durations.
    pub kernels_s: f64,
    /// From the first command's start to the last one's end.
    pub span_s: f64,
}

/// One command, or several that are timed as one.
struct Commands {
    first: Option<Event>,
    last: Event,
    are_kernels: bool,
}

#[derive(Default)]
pub struct Timeline {
    in_flight: VecDeque<Commands>,
    kernels_ns: u64,
    span_ns: Option<(u64, u64)>,
    /// Whether another iteration of the same batch follows this one.
    pub(crate) is_early: bool,
    /// Whether the times are of the last iteration alone.
    pub(crate) is_partial: bool,
}

impl Timeline {
    /// Waits for some work, and gives the time that its kernels took.
    pub fn kernel_seconds(work: impl FnOnce(&mut Self) -> Result<()>) -> Result<f64> {
        let mut timeline = Self::default();
        work(&mut timeline)?;
        Ok(timeline.close()?.unwrap_or_default().kernels_s)
    }

    /// Launches on the one queue that a workload uses. Only a batch's last iteration gets events, since
    /// each costs an NVIDIA GPU several times what the launch does.
    pub fn launch(&mut self, launch: &Launch, queue: &Queue) -> Result<()> {
        self.is_partial |= self.is_early;
        launch.slices().try_for_each(|slice| match self.is_early {
            true => launch.submit(queue, slice, None),
            false => self.kernel(launch.enqueue_slice(queue, slice)?),
        })
    }

    /// Launches each in turn. For the same reason only the first and the last get events, so the gaps count as kernels' time.
    pub fn launch_all(&mut self, launches: &[Launch], queue: &Queue) -> Result<()> {
        let ([first, between @ .., last], false) = (launches, self.is_early) else {
            return launches.iter().try_for_each(|launch| self.launch(launch, queue));
        };
        let first = Some(first.enqueue(queue)?);
        for launch in between {
            launch.slices().try_for_each(|slice| launch.submit(queue, slice, None))?;
        }
        self.add(Commands { first, last: last.enqueue(queue)?, are_kernels: true })
    }

    pub fn kernel(&mut self, last: Event) -> Result<()> {
        self.add(Commands { first: None, last, are_kernels: true })
    }

    pub fn transfer(&mut self, last: Event) -> Result<()> {
        self.add(Commands { first: None, last, are_kernels: false })
    }

    fn add(&mut self, commands: Commands) -> Result<()> {
        self.in_flight.push_back(commands);
        if self.in_flight.len() > MOST_IN_FLIGHT { self.retire(MOST_IN_FLIGHT / 2) } else { Ok(()) }
    }

    fn retire(&mut self, count: usize) -> Result<()> {
        // Newest first, so that the host sleeps once and not for every command.
        for Commands { first, last, are_kernels } in self.in_flight.drain(..count).rev() {
            last.raw.wait().context(FAILED)?;
            // A timer that cannot be read counts as one that reads zero, which the harness flags.
            let (start, end) = last.span_ns().unwrap_or_default();
            let start = first.and_then(|first| first.span_ns()).map_or(start, |span| span.0);
            if are_kernels {
                self.kernels_ns = self.kernels_ns.saturating_add(end.saturating_sub(start));
            }
            let (first, last) = self.span_ns.unwrap_or((start, end));
            self.span_ns = Some((first.min(start), last.max(end)));
        }
        Ok(())
    }

    /// Waits for the latest command. Finishing its queue would cost a GPU another round trip.
    pub fn wait(&self) -> Result<()> {
        self.in_flight.back().map_or(Ok(()), |commands| commands.last.raw.wait()).context(FAILED)
    }

    /// Waits for every command. `None` if there was none, as in work on the host.
    pub fn close(self) -> Result<Option<DeviceTime>> {
        Ok(self.close_with_end()?.map(|(time, _)| time))
    }

    /// Also gives what the device's clock read, in nanoseconds, at the end of the last command.
    pub(crate) fn close_with_end(mut self) -> Result<Option<(DeviceTime, u64)>> {
        self.retire(self.in_flight.len())?;
        let kernels_s = self.kernels_ns as f64 * 1e-9;
        Ok(self.span_ns.map(|(first, last)| {
            (DeviceTime { kernels_s, span_s: last.saturating_sub(first) as f64 * 1e-9 }, last)
        }))
    }
}

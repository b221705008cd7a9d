//! The clocks, and the samples that they leave.

use crate::cl::{DeviceTime, Timeline};
use crate::results::stats;
use anyhow::Result;
use std::sync::LazyLock;
use std::time::Instant;

/// Past this many, neighbouring samples are averaged in pairs, so that memory and files stay small.
pub const MOST_SAMPLES: usize = 10_000;

/// Seconds since some fixed moment. Tests supply their own.
pub trait Clock {
    fn now_s(&self) -> f64;
}

pub struct WallClock;

impl Clock for WallClock {
    fn now_s(&self) -> f64 {
        static START: LazyLock<Instant> = LazyLock::new(Instant::now);
        START.elapsed().as_secs_f64()
    }
}

/// What the device's clock read at some moment between two times on the wall clock.
#[derive(Clone, Copy)]
pub(crate) struct Reading {
    device_ns: u64,
    after_s: f64,
    before_s: f64,
}

impl Reading {
    /// Whether the two clocks have kept pace. Unlike a short sample's time, this owes nothing to overheads.
    pub(crate) fn keeps_pace_with(self, earlier: Self) -> bool {
        let passed_s = self.device_ns.saturating_sub(earlier.device_ns) as f64 * 1e-9;
        let (least_s, most_s) = (self.after_s - earlier.before_s, self.before_s - earlier.after_s);
        (least_s / 1.5..=most_s * 1.5).contains(&passed_s)
    }
}

/// The time that some iterations took together.
#[derive(Clone, Copy, Debug)]
pub struct Sample {
    pub iterations: u64,
    pub wall_s: f64,
    pub device: Option<DeviceTime>,
}

impl Sample {
    /// Times `iterations` calls of `enqueue` and the wait for the last command.
    pub fn take(iterations: u64, enqueue: impl FnMut(&mut Timeline) -> Result<()>) -> Result<Self> {
        Ok(Self::take_on(&WallClock, iterations, enqueue)?.0)
    }

    pub(crate) fn take_on(
        clock: &dyn Clock,
        iterations: u64,
        mut enqueue: impl FnMut(&mut Timeline) -> Result<()>,
    ) -> Result<(Self, Option<Reading>)> {
        let mut timeline = Timeline::default();
        let start_s = clock.now_s();
        for left in (0..iterations).rev() {
            timeline.is_early = left > 0;
            enqueue(&mut timeline)?;
        }
        timeline.wait()?;
        let wall_s = (clock.now_s() - start_s).max(1e-9);
        let repeats = if timeline.is_partial { iterations as f64 } else { 1.0 };
        // The other iterations are taken to be like the one that the device timed, within the wall time.
        let whole = |last: DeviceTime| DeviceTime {
            kernels_s: repeats * last.kernels_s,
            span_s: (repeats * last.span_s).min(wall_s.max(last.span_s)),
        };
        let (last, end_ns) = timeline.close_with_end()?.unzip();
        let reading =
            end_ns.map(|device_ns| Reading { device_ns, after_s: start_s, before_s: start_s + wall_s });
        Ok((Self { iterations, wall_s, device: last.map(whole) }, reading))
    }

    fn join(self, other: Self) -> Self {
        Self {
            iterations: self.iterations + other.iterations,
            wall_s: self.wall_s + other.wall_s,
            device: self.device.zip(other.device).map(|(first, second)| DeviceTime {
                kernels_s: first.kernels_s + second.kernels_s,
                span_s: first.span_s + second.span_s,
            }),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Timings {
    samples: Vec<Sample>,
    /// Each kept sample stands for 2 to this power of those taken.
    halvings: u32,
    taken: u64,
    extremes_s: Option<(f64, f64)>,
    /// The time of calls that were made but are no samples.
    pub(crate) left_out_s: f64,
    pub(crate) has_false_clock: bool,
}

impl Timings {
    pub fn push(&mut self, sample: Sample) {
        let each_s = sample.wall_s / sample.iterations as f64;
        let (least, most) = self.extremes_s.unwrap_or((each_s, each_s));
        self.extremes_s = Some((least.min(each_s), most.max(each_s)));
        if self.taken == (MOST_SAMPLES as u64) << self.halvings {
            self.samples = self.samples.chunks_exact(2).map(|pair| pair[0].join(pair[1])).collect();
            self.halvings += 1;
        }
        match self.samples.last_mut() {
            Some(last) if !self.taken.is_multiple_of(1 << self.halvings) => *last = last.join(sample),
            _ => self.samples.push(sample),
        }
        self.taken += 1;
    }

    /// Wall seconds per iteration.
    pub fn wall_s(&self) -> Vec<f64> {
        self.samples.iter().map(|sample| sample.wall_s / sample.iterations as f64).collect()
    }

    /// Kernel seconds per iteration, unless the device's timer cannot be believed.
    pub fn device_s(&self) -> Option<Vec<f64>> {
        let timed = || self.samples.iter().filter_map(|sample| Some((sample, sample.device?)));
        // A short call is mostly overhead, so the timer may read far less than the wall clock there.
        let absurd = timed().filter(|(sample, device)| {
            device.kernels_s <= 0.0
                || device.span_s > 1.5 * sample.wall_s + 1e-5
                || device.span_s < (sample.wall_s - 0.02) / 10.0
        });
        (!self.has_false_clock && 2 * absurd.count() <= timed().count())
            .then(|| timed().map(|(sample, device)| device.kernels_s / sample.iterations as f64).collect())
    }

    /// The least and the most that an iteration took, before any averaging in pairs.
    pub fn extremes_s(&self) -> (f64, f64) {
        self.extremes_s.unwrap_or_default()
    }

    /// All the wall time over all the iterations.
    pub fn average_s(&self) -> f64 {
        let total = self.samples.iter().copied().reduce(Sample::join);
        total.map_or(0.0, |total| total.wall_s / total.iterations as f64)
    }

    /// The wall time of every iteration together, with a first pass that is otherwise left out.
    pub fn total_s(&self) -> f64 {
        self.left_out_s + self.samples.iter().map(|sample| sample.wall_s).sum::<f64>()
    }

    pub fn iterations(&self) -> u64 {
        self.samples.iter().map(|sample| sample.iterations).sum()
    }

    pub fn median_s(&self) -> f64 {
        stats::median(&self.wall_s())
    }
}

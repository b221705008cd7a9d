//! Many passes of Triad in one launch of `resident.cl`, and their checks.

use crate::operation::ARRAY_NAMES;
use crate::variants::WIDTH;
use anyhow::Result;
use common::args;
use common::check::array::{Access, Array};
use common::check::generic;
use common::check::real::Real;
use common::check::verify::{Comparison, Verdict, Worst};
use common::cl::{Buffer, Context, Grid, Launch, Timeline};
use common::kernel::config::Config;
use common::kernel::numa_queue::NumaQueue;
use common::kernel::target::Target;
use common::measure::workload::{Dataflow, Probe, Shortcuts, Workload};
use rayon::prelude::*;

/// The host repeats every pass of these. Each term stays above the sum's last bit for all of them.
const MOST_LAUNCHES: u64 = 24;
/// The arrays start a whole number of pages apart, since a load just behind a store's place in a page waits for it.
const PAGE_ELEMENTS: usize = 1024;
/// The host takes so many elements through their passes side by side.
const LANES: usize = 32;
const PASSES_ARGUMENT: usize = 4;
const SCALAR_ARGUMENT: usize = 5;

/// The starting values. Their bits in c and the scalar are `factor_bits` after the point.
#[derive(Clone, Copy)]
struct Input {
    seed: u64,
    factor_bits: u32,
}

impl Input {
    /// Half of the bits in each factor make their product exact, so fused or not, a device rounds as the host.
    fn timed<T: Real>() -> Self {
        Self { seed: 0, factor_bits: T::FRACTION_BITS.div_ceil(2) - 1 }
    }

    fn probe<T: Real>() -> Self {
        Self { seed: 1 << 60, factor_bits: T::FRACTION_BITS }
    }

    #[inline]
    fn at<T: Real>(self, array: usize, index: usize) -> T {
        let bits = if array == 2 { self.factor_bits } else { T::FRACTION_BITS };
        T::nearest(generic::with_bits(self.seed + (3 * index + array) as u64, bits))
    }

    /// Just under a half, with its last bit set.
    fn scalar<T: Real>(self) -> T {
        let unit = 0.25 / (1u64 << self.factor_bits) as f64;
        T::nearest(-unit * ((0.437_158_239_461_907_3 / unit) as u64 | 1) as f64)
    }

    /// a and b from `first` on, after an even count of passes.
    fn after<T: Real>(self, first: usize, passes: usize) -> [[T; LANES]; 2] {
        let lanes = |array| -> [T; LANES] { std::array::from_fn(|lane| self.at(array, first + lane)) };
        let (terms, mut a) = (lanes(2).map(|c| self.scalar::<T>() * c), lanes(1));
        for _ in 1..passes {
            (0..LANES).for_each(|lane| a[lane] = a[lane] + terms[lane]);
        }
        [a, std::array::from_fn(|lane| a[lane] + terms[lane])]
    }
}

/// See `resident.cl`. A slot is one work-item's share of one array, and the gap behind it.
#[derive(Clone, Copy)]
struct Layout {
    size: usize,
    share: usize,
    pitch: usize,
}

impl Layout {
    /// The array and the index of a place in the buffer, and whether the kernel may touch it.
    #[inline]
    fn locate(self, place: usize) -> (usize, usize, bool) {
        let (slot, offset) = (place / self.pitch, place % self.pitch);
        let index = slot / 3 * self.share + offset;
        (slot % 3, index, offset < self.share && index < self.size)
    }
}

pub struct Resident<'a, T: Real> {
    context: &'a Context,
    layout: Layout,
    passes: usize,
    arrays: Buffer<T>,
    launch: Launch,
    launches: usize,
}

impl<'a, T: Real> Resident<'a, T> {
    pub fn new(target: &'a Target, size: usize, passes: usize, config: &mut Config) -> Result<Self> {
        let (device, for_cpu) = (target.device, target.choose_shape(config));
        let width = config.choose(WIDTH, if for_cpu { 4 * device.simd_width() } else { 16 } / size_of::<T>());
        config.define("REAL", T::FORMAT.c_type());
        config.define("SPREAD", u8::from(!for_cpu));
        config.define("UNROLL", if for_cpu { 1 } else { 2 });
        let numa_queue = NumaQueue::new(target, 1, config);
        let program = target.build_tuned(&["numa_queue.cl", "resident.cl"], config)?;
        // Every group must be on the device at once, or each would pass over a part of the arrays alone.
        let group = if for_cpu { 1 } else { program.largest_group("triad_resident")?.min(256) };
        let groups =
            (device.compute_units() * if for_cpu { 1 } else { 4 }).min((size / width).div_ceil(group));
        let parts = if for_cpu { groups } else { 1 };
        let share = size.div_ceil(parts).next_multiple_of(width);
        // The gap keeps one core's prefetcher out of the next one's lines.
        let pitch = share.next_multiple_of(PAGE_ELEMENTS) + PAGE_ELEMENTS;
        let arrays = numa_queue.buffer(3 * parts * pitch)?;
        let arguments = args![&arrays, pitch, share, size, passes as u32, T::argument(0.0)];
        let launch = numa_queue.launch(&program, "triad_resident", Grid::groups(groups, group), arguments)?;
        let (context, layout) = (&target.context, Layout { size, share, pitch });
        Ok(Self { context, layout, passes, arrays, launch, launches: 0 })
    }

    fn start(&mut self, input: Input, passes: usize) -> Result<()> {
        self.launch.set(PASSES_ARGUMENT, passes as u32)?;
        self.launch.set(SCALAR_ARGUMENT, input.scalar::<T>())?;
        let (layout, mut values) = (self.layout, vec![T::zeroed(); self.arrays.length()]);
        values.par_chunks_mut(PAGE_ELEMENTS).enumerate().for_each(|(page, values)| {
            let (array, first, _) = layout.locate(page * PAGE_ELEMENTS);
            (first..).zip(values).for_each(|(index, value)| *value = input.at(array, index));
        });
        self.arrays.write(&values)
    }

    /// What the passes must not touch is held to its start exactly, and the rest to `tolerance`.
    fn judge(&self, input: Input, passes: usize, tolerance: f64) -> Result<Worst> {
        let (mut worst, layout) = (Worst::default(), self.layout);
        self.arrays.inspect(self.context, self.arrays.length(), |start, piece| {
            let of_lanes = |(number, found): (usize, &[T])| -> Worst {
                let place = start + number * LANES;
                let (array, first, is_live) = layout.locate(place);
                let moved = (is_live && array < 2).then(|| input.after::<T>(first, passes)[array]);
                let live =
                    layout.size.saturating_sub(first).min(layout.share.saturating_sub(place % layout.pitch));
                let compare = |lane: usize| {
                    let (expected, tolerance) = match moved.filter(|_| lane < live) {
                        Some(moved) => (moved[lane], tolerance),
                        None => (input.at(array, first + lane), 0.0),
                    };
                    let (found, expected) = (found[lane].widen(), expected.widen());
                    Comparison {
                        tolerance,
                        ..Comparison::exact(ARRAY_NAMES[array], first + lane, found, expected)
                    }
                };
                (0..LANES).map(compare).collect()
            };
            worst = worst.merge(
                piece.par_chunks(LANES).enumerate().map(of_lanes).reduce(Worst::default, Worst::merge),
            );
        })?;
        Ok(worst)
    }
}

impl<T: Real> Workload for Resident<'_, T> {
    fn dataflow(&mut self) -> Dataflow<'_> {
        Dataflow::Feedback(vec![Array::device("the arrays", Access::InPlace, self.context, &self.arrays)])
    }

    fn shortcuts(&mut self) -> Shortcuts<'_> {
        Shortcuts::Exempt("every pass changes every value")
    }

    fn load(&mut self) -> Result<()> {
        self.launches = 0;
        self.start(Input::timed::<T>(), self.passes)
    }

    /// Two passes with every bit in use. Values stay under 4, and a device may or may not round the products.
    fn probe(&mut self) -> Result<Probe> {
        self.start(Input::probe::<T>(), 2)?;
        self.launch.enqueue(&self.context.queue)?;
        self.judge(Input::probe::<T>(), 2, 5.0 * T::EPSILON).map(Probe::from)
    }

    fn enqueue(&mut self, timeline: &mut Timeline) -> Result<()> {
        self.launches += 1;
        timeline.launch(&self.launch, &self.context.queue)
    }

    fn most_iterations(&self) -> Option<u64> {
        Some(MOST_LAUNCHES)
    }

    /// Each pass rounds in its own way, so only doing every one of them gives the same bits.
    fn compare(&mut self) -> Result<Verdict> {
        let worst = self.judge(Input::timed::<T>(), self.launches * self.passes, 0.0)?;
        Ok(worst.verdict(1.0, self.arrays.peek(0)?.widen()))
    }
}

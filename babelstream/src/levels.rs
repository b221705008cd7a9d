//! `--levels`: Triad's bandwidth from each cache, and from the memory behind them.

use crate::operation::ARRAY_NAMES;
use crate::variants::WIDTH;
use anyhow::Result;
use common::cl::{Buffer, Context, Grid, Launch, Timeline};
use common::config::Config;
use common::device::Device;
use common::harness::{Plan, Schedule, Workload};
use common::job::Job;
use common::memory::{self, Demand};
use common::real::Real;
use common::record::Work;
use common::report::Case;
use common::role::Role;
use common::target::Target;
use common::verify::{Comparison, Verdict, Worst, scramble};
use common::{args, fields};
use rayon::prelude::*;

pub const SMALLEST: usize = 256;
/// What a launch moves, unless two passes are more.
const TRAFFIC: usize = 1 << 30;
const LAUNCHES: u64 = 8;
/// With terms of at most 2 and at most this many passes in all, every sum is a whole number below 2^24.
const MOST_PASSES: usize = 1 << 22;
const SCALAR: f64 = -2.0;
/// The arrays start a whole number of pages apart, since a load just behind a store's place in a page waits for it.
const PAGE_ELEMENTS: usize = 1024;

struct Resident<'a, T: Real> {
    context: &'a Context,
    layout: Layout,
    passes: usize,
    arrays: Buffer<T>,
    launch: Launch,
    launches: usize,
}

/// The start of b, and c. f64 gets more bits than f32 could hold.
#[inline]
fn start<T: Real>(index: usize) -> (f64, f64) {
    let bits = scramble(index as u64);
    ((bits >> (64 - (T::FRACTION_BITS - 2))) as f64, if bits >> 8 & 1 == 0 { 1.0 } else { -1.0 })
}

/// See `resident.cl`.
#[derive(Clone, Copy)]
struct Layout {
    size: usize,
    share: usize,
    pitch: usize,
}

impl Layout {
    /// The array and the index of a place in the buffer, and what it holds after an even count of passes.
    #[inline]
    fn element<T: Real>(self, place: usize, passes: usize) -> (usize, usize, f64) {
        let (slot, offset) = (place / self.pitch, place % self.pitch);
        let (array, index) = (slot % 3, slot / 3 * self.share + offset);
        let ((b, c), passes) =
            (start::<T>(index), if offset < self.share && index < self.size { passes } else { 0 });
        let value = match array {
            0 if passes == 0 => 0.5,
            0 | 1 => b + (passes + array - 1) as f64 * SCALAR * c,
            _ => c,
        };
        (array, index, value)
    }
}

impl<'a, T: Real> Resident<'a, T> {
    fn new(target: &'a Target, size: usize, passes: usize, config: &mut Config) -> Result<Self> {
        let (device, for_cpu) = (target.device, target.choose_shape(config));
        let width = config.choose(WIDTH, if for_cpu { 4 * device.simd_width() } else { 16 } / size_of::<T>());
        config.define("REAL", T::NAME);
        config.define("SPREAD", u8::from(!for_cpu));
        config.define("UNROLL", if for_cpu { 1 } else { 2 });
        target.note_huge_pages(config);
        let program = target.build_tuned(&["resident.cl"], config)?;
        // Every group must be on the device at once, or each would pass over a part of the arrays alone.
        let group = if for_cpu { 1 } else { program.largest_group("triad_resident")?.min(256) };
        let groups =
            (device.compute_units() * if for_cpu { 1 } else { 4 }).min((size / width).div_ceil(group));
        let parts = if for_cpu { groups } else { 1 };
        let share = size.div_ceil(parts).next_multiple_of(width);
        // The gap keeps one core's prefetcher out of the next one's lines.
        let pitch = share.next_multiple_of(PAGE_ELEMENTS) + PAGE_ELEMENTS;
        let arrays = target.context.fast_buffer(3 * parts * pitch)?;
        let arguments = args![&arrays, pitch, share, size, passes as u32, T::argument(SCALAR)];
        let launch = program.launch("triad_resident", Grid::groups(groups, group), arguments)?;
        Ok(Self {
            context: &target.context,
            layout: Layout { size, share, pitch },
            passes,
            arrays,
            launch,
            launches: 0,
        })
    }
}

impl<T: Real> Workload for Resident<'_, T> {
    fn reset(&mut self) -> Result<()> {
        self.launches = 0;
        let layout = self.layout;
        self.arrays.write(
            &(0..self.arrays.length())
                .into_par_iter()
                .map(|place| T::nearest(layout.element::<T>(place, 0).2))
                .collect::<Vec<_>>(),
        )
    }

    fn enqueue(&mut self, timeline: &mut Timeline) -> Result<()> {
        self.launches += 1;
        timeline.launch(&self.launch, &self.context.queue)
    }

    fn most_iterations(&self) -> Option<u64> {
        Some((MOST_PASSES / self.passes) as u64)
    }

    /// Every element counts the passes that it has been through, exactly.
    fn check(&mut self) -> Result<Verdict> {
        let (mut worst, passes, layout) = (Worst::default(), self.launches * self.passes, self.layout);
        self.arrays.inspect(self.context, self.arrays.length(), |first, piece| {
            worst = worst.merge(Worst::over(piece.len(), |i| {
                let (array, index, expected) = layout.element::<T>(first + i, passes);
                Comparison::exact(ARRAY_NAMES[array], index, piece[i].widen(), expected)
            }));
        })?;
        let mut first = [T::zeroed()];
        self.arrays.read(0, &mut first)?;
        Ok(worst.verdict(1.0, first[0].widen()))
    }
}

pub fn demand(size: u64, element_bytes: u64) -> Demand {
    let bytes = 3 * u128::from(size) * u128::from(element_bytes);
    Demand { largest_buffer: bytes, device: bytes, host: bytes }
}

/// Doubling sizes with their levels, up to `most` or the first that is well past the last cache.
pub fn sizes(device: &Device, element_bytes: u64, most: Option<u64>) -> Vec<(usize, String)> {
    let footprint = |size: usize| 3 * size as u64 * element_bytes;
    let fits = |&size: &usize| {
        memory::require(device, demand(size as u64, element_bytes), |size| demand(size, element_bytes))
            .is_ok()
    };
    let sizes =
        std::iter::successors(Some(SMALLEST), |&size| device.may_cache(footprint(size)).then_some(2 * size));
    let is_wanted = |&size: &usize| size == SMALLEST || most.is_none_or(|most| size as u64 <= most);
    sizes
        .take_while(is_wanted)
        .take_while(fits)
        .map(|size| (size, device.level_of(footprint(size))))
        .collect()
}

pub fn job<'a, T: Real>(size: usize, level: &str) -> Job<'a> {
    let footprint = 3 * size * size_of::<T>();
    // An even count leaves the arrays in their places for the next launch.
    let passes = (TRAFFIC / footprint).max(1).next_multiple_of(2);
    let work = Work { bytes: (footprint * passes) as u64, flops: (2 * size * passes) as u64 };
    let params = fields! { "size" => size, "precision" => T::PRECISION, "passes" => passes };
    let case =
        Case { name: "triad-resident".into(), variant: "tuned", params, work, rated: (work.bytes, "GB/s") };
    let schedule = Schedule::Batches(Plan::Iterations(LAUNCHES));
    Job::new(vec![case], schedule, move |target, config| {
        Ok(Box::new(Resident::<T>::new(target, size, passes, config)?))
    })
    .with_role(0, Role::level(level))
}

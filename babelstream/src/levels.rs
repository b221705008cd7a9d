//! `--levels`: the sizes at which Triad's bandwidth is measured, from the first cache to the memory.

use crate::resident::Resident;
use common::check::real::Real;
use common::cl::admission::{self, Demand};
use common::device::Device;
use common::fields;
use common::measure::case::Case;
use common::measure::harness::{Count, Schedule};
use common::measure::job::Job;
use common::results::record::Work;
use common::results::role::{Group, MEMORY, Quantity, Role};

pub const SMALLEST: usize = 256;
/// What a launch moves, unless two passes are more.
const TRAFFIC: usize = 1 << 30;
const LAUNCHES: u64 = 8;

pub fn demand(size: u64, element_bytes: u64) -> Demand {
    let bytes = 3 * u128::from(size) * u128::from(element_bytes);
    Demand { largest_buffer: bytes, device: bytes, host: bytes }
}

/// Doubling sizes with their levels, up to `most` or the first that is well past the last cache.
pub fn sizes(device: &Device, element_bytes: u64, most: Option<u64>) -> Vec<(usize, String)> {
    let footprint = |size: usize| 3 * size as u64 * element_bytes;
    let fits = |&size: &usize| {
        admission::require(device, demand(size as u64, element_bytes), |size| demand(size, element_bytes))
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
    let params = fields! { "size" => size, "precision" => T::FORMAT.name(), "passes" => passes };
    let role = Role {
        figure: (level != MEMORY).then(|| format!("Triad in {level}")),
        title: (level != MEMORY).then(|| format!("{level} cache")),
        level: Some(level.into()),
        ..Role::new(Group::Stream, Quantity::Bytes).in_format(T::FORMAT.name())
    };
    let case = Case::new("triad-resident", "tuned", params, work, role);
    let schedule = Schedule::Batches(Count::Iterations(LAUNCHES));
    Job::new(vec![case], schedule, move |target, config| {
        Ok(Box::new(Resident::<T>::new(target, size, passes, config)?))
    })
}

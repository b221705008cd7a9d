//! `--levels`: the sizes at which Triad's bandwidth is measured, from the first cache to the memory.

use crate::resident::Resident;
use common::check::real::Real;
use common::cl::admission::{self, Demand};
use common::device::Device;
use common::device::caches::{Caches, UNNAMED};
use common::fields;
use common::measure::harness::{Count, Schedule};
use common::measure::instance::Instance;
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

/// Sizes that double from `smallest`, with their levels, up to `most` or the first that is well past the last cache.
pub fn doublings(
    device: &Device,
    caches: &Caches,
    [smallest, most]: [u64; 2],
    demand: impl Fn(u64) -> Demand,
) -> Vec<(u64, String)> {
    let mut sizes = vec![smallest];
    let footprint = |size| demand(size).largest_buffer as u64;
    let is_wanted = |next: &u64| {
        caches.may_hold_part_of(footprint(next / 2))
            && *next <= most
            && admission::require(device, demand(*next), &demand).is_ok()
    };
    sizes.extend((1..).map(|doublings| smallest << doublings).take_while(is_wanted));
    sizes.into_iter().map(|size| (size, caches.level_of(footprint(size)))).collect()
}

/// Before there is a device, the smallest stands for all.
pub fn sizes(device: Option<&Device>, element_bytes: u64, most: Option<u64>) -> Vec<(usize, String)> {
    let Some(device) = device else { return vec![(SMALLEST, UNNAMED.into())] };
    let range = [SMALLEST as u64, most.unwrap_or(u64::MAX)];
    let sizes = doublings(device, &device.caches(), range, |size| demand(size, element_bytes));
    sizes.into_iter().map(|(size, level)| (size as usize, level)).collect()
}

/// Puts a result in a level, and in that level's line of the scorecard.
pub fn place(role: &mut Role, level: &str) {
    let name = if level == UNNAMED { "Caches".into() } else { format!("{level} cache") };
    role.figure = (level != MEMORY).then(|| format!("Triad in {level}"));
    role.title = (level != MEMORY).then_some(name);
    role.level = Some(level.into());
}

pub fn job<'a, T: Real>(size: usize, level: &str) -> Job<'a> {
    let footprint = 3 * size * size_of::<T>();
    // An even count leaves the arrays in their places for the next launch.
    let passes = (TRAFFIC / footprint).max(1).next_multiple_of(2);
    let work = Work::new((footprint * passes) as u64, (2 * size * passes) as u64);
    let params = fields! { "size" => size, "precision" => T::FORMAT.name(), "passes" => passes };
    let mut role = Role::new(Group::Stream, Quantity::Bytes).in_format(T::FORMAT.name());
    place(&mut role, level);
    let instance = Instance::new("triad-resident", "tuned", params, work, role);
    let schedule = Schedule::Batches(Count::Iterations(LAUNCHES));
    Job::new(vec![instance], schedule, move |target, config| {
        Ok(Box::new(Resident::<T>::new(target, size, passes, config)?))
    })
}

//! `--latency`: the sizes at which the time of one load is measured.

use crate::chase::{Chase, UNROLL};
use crate::levels;
use common::cl::admission::Demand;
use common::device::Device;
use common::device::caches::UNNAMED;
use common::fields;
use common::measure::case::Case;
use common::measure::harness::{Count, Schedule};
use common::measure::job::Job;
use common::results::record::{Record, Work};
use common::results::role::{Group, MEMORY, Quantity, Role};

pub const SMALLEST: u64 = 4096;
/// Places are numbered in 32 bits.
const LARGEST: u64 = 1 << 33;
const LAUNCHES: u64 = 7;

pub fn demand(bytes: u64) -> Demand {
    Demand { largest_buffer: bytes.into(), device: bytes.into(), host: u128::from(bytes) * 5 / 4 }
}

/// Enough for some milliseconds, and no whole number of laps.
fn steps(device: Option<&Device>, bytes: u64) -> u64 {
    let (least, most) = match device {
        Some(device) if device.record.platform == "Oclgrind" => (1 << 8, 1 << 8),
        Some(device) if device.is_cpu() => (1 << 17, 1 << 22),
        _ => (1 << 16, 1 << 18),
    };
    ((1 << 41) / bytes).clamp(least, most) + UNROLL
}

/// Before there is a device, the smallest size stands for all.
pub fn jobs<'a>(device: Option<&Device>, most: Option<u64>) -> Vec<Job<'a>> {
    let range = [SMALLEST, most.unwrap_or(LARGEST).min(LARGEST)];
    let sizes = device.map(|device| levels::doublings(device, &device.caches_of(1), range, demand));
    let job = |(bytes, level): (u64, String)| {
        let (role, steps) = (
            Role { level: Some(level), ..Role::new(Group::Latency, Quantity::Latency) },
            steps(device, bytes),
        );
        let case =
            Case::new("latency", "tuned", fields! { "bytes" => bytes }, Work { bytes: 4, flops: 0 }, role);
        Job::new(
            vec![Case { repeats: steps, ..case }],
            Schedule::Batches(Count::Iterations(LAUNCHES)),
            move |target, config| Ok(Box::new(Chase::new(target, bytes as usize, steps, config)?)),
        )
    };
    sizes.unwrap_or_else(|| vec![(SMALLEST, UNNAMED.into())]).into_iter().map(job).collect()
}

/// A cache's figure is a quarter of the way up its sizes: past the level before, and small for a cache that others
/// share. The memory's is its largest.
pub fn choose_figures(records: &mut [Record]) {
    let mut roles: Vec<_> = records.iter_mut().filter_map(|record| record.role.as_mut()).collect();
    for level in roles.chunk_by_mut(|a, b| a.level == b.level) {
        let name = level[0].level.clone().unwrap_or_default();
        let (index, title) =
            if name == MEMORY { (level.len() - 1, "Main memory") } else { (level.len() / 4, name.as_str()) };
        (level[index].figure, level[index].title) =
            (Some(format!("Latency of {name}")), Some(format!("{title} latency")));
    }
}

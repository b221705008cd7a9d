//! `--latency`: the sizes at which the time of one load is measured.

use crate::chase::{Chase, UNROLL};
use crate::levels;
use common::cl::admission::Demand;
use common::device::Device;
use common::device::caches::UNNAMED;
use common::fields;
use common::measure::harness::{Count, Schedule};
use common::measure::instance::Instance;
use common::measure::job::Job;
use common::results::record::{Record, Work};
use common::results::role::{Group, MEMORY, Quantity, Role};

pub const SMALLEST: u64 = 4096;
/// Places are numbered in 32 bits.
const LARGEST: u64 = 1 << 33;
const LAUNCHES: u64 = 7;
/// A cache is at least so many times as fast as the memory, whose latency creeps up as addresses are translated.
pub const LATENCY_STEP: f64 = 1.5;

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
        let instance = Instance::new("latency", "tuned", fields! { "bytes" => bytes }, Work::new(4, 0), role);
        Job::new(
            vec![Instance { repeats: steps, ..instance }],
            Schedule::Batches(Count::Iterations(LAUNCHES)),
            move |target, config| Ok(Box::new(Chase::new(target, bytes as usize, steps, config)?)),
        )
    };
    sizes.unwrap_or_else(|| vec![(SMALLEST, UNNAMED.into())]).into_iter().map(job).collect()
}

/// A cache's figure is a quarter of the way up its sizes: past the level before, and small for a cache that others
/// share. A guest may get far less of a cache than it is told of, so the size must also be faster than the memory.
fn size_for_cache(latencies: &[f64], memory: f64) -> Option<usize> {
    latencies[..=latencies.len() / 4].iter().rposition(|latency| LATENCY_STEP * latency <= memory)
}

/// The memory's figure is that of its largest size.
pub fn choose_figures(records: &mut [Record]) {
    let mut sizes: Vec<_> = records
        .iter_mut()
        .filter_map(|record| {
            let latency = record.sound_median_s();
            Some((record.role.as_mut()?, latency))
        })
        .collect();
    let memory = sizes.last().filter(|(role, _)| role.level.as_deref() == Some(MEMORY));
    let memory = memory.and_then(|&(_, latency)| latency).unwrap_or(f64::INFINITY);
    for level in sizes.chunk_by_mut(|a, b| a.0.level == b.0.level) {
        let name = level[0].0.level.clone().unwrap_or_default();
        // A size that failed may be chosen, so that the scorecard shows its failure.
        let latencies: Vec<_> = level.iter().map(|(_, latency)| latency.unwrap_or(0.0)).collect();
        let (index, title) = match name.as_str() {
            MEMORY => (Some(level.len() - 1), "Main memory"),
            cache => (size_for_cache(&latencies, memory), cache),
        };
        if let Some((role, _)) = index.map(|index| &mut level[index]) {
            (role.figure, role.title) =
                (Some(format!("Latency of {name}")), Some(format!("{title} latency")));
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::latency::size_for_cache;

    #[test]
    fn a_caches_figure_is_never_the_memorys_latency() {
        assert_eq!(size_for_cache(&[17., 19., 20., 24., 90., 170.], 205.), Some(1));
        assert_eq!(size_for_cache(&[19., 170., 175., 181., 192., 199.], 205.), Some(0));
        assert_eq!(size_for_cache(&[171., 179., 182., 179., 184., 202.], 217.), None);
        assert_eq!(size_for_cache(&[1.5], f64::INFINITY), Some(0));
    }
}

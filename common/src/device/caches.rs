//! Which level of a device's memory holds some arrays.

use crate::device::description::Device;
use crate::results::role::MEMORY;
use crate::system::{host, topology};
use std::collections::BTreeMap;

/// From this many times the caches' size on, their hits no longer lift a rate.
pub const WELL_PAST: u64 = 3;
/// The name of a last cache whose level nobody tells.
pub const UNNAMED: &str = "cache";

/// The bytes of each level, over some of a device's compute units.
#[derive(Clone, Debug)]
pub struct Caches {
    levels: BTreeMap<String, u64>,
    /// The last level's size is only the most that it is likely to be.
    is_guess: bool,
}

impl Device {
    /// Those of the whole device.
    pub fn caches(&self) -> Caches {
        self.caches_of(self.compute_units())
    }

    pub fn caches_of(&self, units: usize) -> Caches {
        let seats = if self.is_cpu() { topology::seats(&topology::allowed(), units) } else { Vec::new() };
        let mut levels = host::data_caches(&seats.iter().map(|seat| seat.cpus[0]).collect::<Vec<_>>());
        // GPU drivers report their L1, and many Arm CPUs hide their last cache. So a large one stands in.
        let is_guess = !levels.contains_key("L3");
        if is_guess {
            let (name, bytes) =
                if self.nvidia_capability.is_some() { ("L2", 128 << 20) } else { (UNNAMED, 256 << 20) };
            levels.insert(name.into(), self.cache.max(bytes));
        }
        Caches { levels, is_guess }
    }

    pub fn may_cache(&self, bytes: u64) -> bool {
        self.caches().may_hold_part_of(bytes)
    }
}

impl Caches {
    /// The name of the last level, if its size is unknown, and how many known ones come before it.
    pub fn guess(&self) -> Option<(&str, usize)> {
        let (name, _) = self.levels.last_key_value().filter(|_| self.is_guess)?;
        Some((name, self.levels.len() - 1))
    }

    /// The least footprint that gets none of its speed from a cache.
    pub fn bytes_to_pass(&self) -> u64 {
        WELL_PAST * self.levels.values().max().unwrap_or(&0)
    }

    /// Whether arrays of this footprint may get part of their speed from a cache.
    pub fn may_hold_part_of(&self, bytes: u64) -> bool {
        bytes < self.bytes_to_pass()
    }

    /// The first level that can hold this footprint. What is only a little past the last cache counts as in it.
    pub fn level_of(&self, bytes: u64) -> String {
        let holder = self.levels.iter().find(|&(_, &size)| bytes <= size);
        let nearest = holder.or(self.levels.last_key_value().filter(|_| self.may_hold_part_of(bytes)));
        nearest.map_or(MEMORY, |(level, _)| level).into()
    }
}

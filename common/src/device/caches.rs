//! Which level of a device's memory holds some arrays.

use crate::device::description::Device;
use crate::results::role::MEMORY;
use crate::system::{affinity, host};
use std::collections::BTreeMap;

/// From this many times the last cache on, its hits no longer lift a rate.
const WELL_PAST: u64 = 3;

impl Device {
    /// The bytes of each level, over all compute units.
    fn caches(&self) -> BTreeMap<String, u64> {
        if self.is_cpu() {
            let cpus: Vec<_> = affinity::cores_first().into_iter().take(self.compute_units()).collect();
            let known = host::data_caches(&cpus);
            return if known.is_empty() { [("cache".into(), self.cache)].into() } else { known };
        }
        // GPU drivers report their L1, so each vendor's largest last cache stands in.
        match self.nvidia_capability {
            Some(_) => [("L2".into(), self.cache.max(128 << 20))].into(),
            None => [("cache".into(), self.cache.max(256 << 20))].into(),
        }
    }

    /// Whether arrays of this footprint may get part of their speed from a cache.
    pub fn may_cache(&self, bytes: u64) -> bool {
        bytes < WELL_PAST * self.caches().into_values().fold(self.cache, u64::max)
    }

    /// The first level that can hold this footprint. What is only a little past the last cache counts as in it.
    pub fn level_of(&self, bytes: u64) -> String {
        let mut caches = self.caches();
        match caches.iter().find(|&(_, &size)| bytes <= size) {
            Some((level, _)) => level.clone(),
            None => {
                caches.pop_last().filter(|_| self.may_cache(bytes)).map_or(MEMORY.into(), |(level, _)| level)
            }
        }
    }
}

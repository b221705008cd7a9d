//! `--cache`: whether an iteration finds its arrays where the one before left them.

use crate::cl::admission;
use crate::cl::memory::GUARD_BYTES;
use crate::device::Device;
use crate::fields;
use crate::measure::ladder::Capacity;
use crate::results::record::{Fields, Work};
use crate::results::role::{CACHE, COLD};
use clap::ValueEnum;
use serde::{Deserialize, Serialize};

/// Arrays that need more copies than this are so small that the launch is what takes the time.
const MOST_COPIES: u64 = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Cache {
    /// Every launch uses the same arrays, which stay in the caches if they fit
    Warm,
    /// Launches take turns on copies of the arrays, enough of them to pass the last cache
    Cold,
}

impl Cache {
    /// Warm results have no such parameter, so that they match those of every release.
    pub fn params(self) -> Fields {
        if self == Self::Cold {
            fields! { CACHE => COLD }
        } else {
            Fields::new()
        }
    }

    /// How many copies to make of arrays of so many bytes together. They may take up to half of the free memory.
    pub fn copies(self, device: &Device, footprint: u64) -> usize {
        let needed = device.caches().bytes_to_pass().div_ceil(footprint.max(1));
        let affordable = || (admission::room(device) / 2) as u64 / (footprint + 8 * GUARD_BYTES as u64);
        if self == Self::Warm || needed > MOST_COPIES { 1 } else { needed.min(affordable()).max(1) as usize }
    }

    /// Whether a cache lifts the rate of some work on so many bytes in all. `speed` is as a ladder's.
    pub fn is_flattered(self, device: &Device, bytes: u64, work: Work, speed: f64) -> bool {
        let Capacity { operations_per_s, bytes_per_s, .. } = Capacity::of(device);
        let is_bound_by_reading =
            work.bytes as f64 / bytes_per_s > work.flops as f64 / (speed * operations_per_s);
        device.may_cache(bytes) && (is_bound_by_reading || self == Self::Cold)
    }
}

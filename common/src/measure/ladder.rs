//! `--headline`: finding the size that fills a device, in as few steps as will do.

use crate::device::Device;
use crate::device::caches::Caches;
use crate::measure::instance::Instance;
use crate::results::role::Quantity;

/// Waking a CPU's workers, and waiting for the last of them, costs so many times what a GPU's launch does.
const CPU_OVERHEAD: f64 = 5.0;
/// An iteration that is this near to long enough is not worth another step.
const NEARLY: f64 = 0.7;

/// The same on every machine. A size's arguments and the shared ones make a command line, whose first instance
/// is measured.
pub struct Ladder {
    pub variant: &'static str,
    pub shared: String,
    pub sizes: &'static [&'static str],
    /// On a GPU, an iteration this long hides its launch and its last groups.
    pub full_s: f64,
    /// About how many times faster than f32's multiply-adds its units are.
    pub speed: f64,
}

/// A first guess at a device, from what it reports.
pub struct Capacity {
    pub is_cpu: bool,
    pub operations_per_s: f64,
    pub bytes_per_s: f64,
    pub caches: Caches,
}

impl Capacity {
    pub fn of(device: &Device) -> Self {
        // Two multiply-add pipes at 2.5 GHz for a core, and 128 lanes at 1.5 GHz for a GPU's unit.
        let (operations, bytes) =
            if device.is_cpu() { (1e10 * device.simd_width() as f64, 1e10) } else { (384e9, 2e10) };
        let units = device.compute_units() as f64;
        let (operations_per_s, bytes_per_s) = (units * operations, units * bytes);
        Self { is_cpu: device.is_cpu(), operations_per_s, bytes_per_s, caches: device.caches() }
    }
}

impl Ladder {
    pub fn new(variant: &'static str, shared: &str, sizes: &'static [&'static str], full_s: f64) -> Self {
        Self { variant, shared: shared.into(), sizes, full_s, speed: 1.0 }
    }

    /// Whether a size whose iterations take so long leaves nothing for a larger one to gain.
    pub fn fills(&self, capacity: &Capacity, instance: &Instance, seconds: f64) -> bool {
        // An array that is read and written counts twice among the bytes.
        let is_cached = instance.role.quantity == Some(Quantity::Bytes)
            && capacity.caches.may_hold_part_of(instance.work.bytes / 2);
        !is_cached && seconds >= NEARLY * self.full_s * if capacity.is_cpu { CPU_OVERHEAD } else { 1.0 }
    }

    /// Of the instances of its sizes, the first that is likely to fill the device, or else the last.
    pub fn start(&self, capacity: &Capacity, instances: &[Instance]) -> usize {
        let likely_s = |instance: &Instance| match instance.role.quantity {
            Some(Quantity::Bytes) => instance.work.bytes as f64 / capacity.bytes_per_s,
            _ => instance.work.flops as f64 / (self.speed * capacity.operations_per_s),
        };
        let first =
            instances.iter().position(|instance| self.fills(capacity, instance, NEARLY * likely_s(instance)));
        first.unwrap_or(instances.len().saturating_sub(1))
    }
}

//! The peaks that follow from a GPU's units and clock. They are left out wherever the count of units is a guess.

use crate::device::description::Device;
use crate::results::sensors::Limits;

/// For each compute capability of NVIDIA's, the multiply-adds of one compute unit in a cycle, in f32 and f64.
const VECTOR_LANES: [(u32, [u32; 2]); 9] = [
    (60, [64, 32]),
    (61, [128, 4]),
    (70, [64, 32]),
    (75, [64, 2]),
    (80, [64, 32]),
    (86, [128, 2]),
    (89, [128, 2]),
    (90, [128, 64]),
    (120, [128, 2]),
];
/// The same on matrix units, in f16. Other models of the same capability have some units turned off.
const MATRIX_LANES: [(&str, u32); 4] = [("A100", 1024), ("A30", 1024), ("H100", 2048), ("H200", 2048)];
/// Each format's speed over that of f16, and the capability from which it exists.
const MATRIX_FORMATS: [(&str, f64, u32); 6] = [
    ("f64", 0.0625, 80),
    ("tf32", 0.5, 80),
    ("bf16", 1.0, 80),
    ("f16", 1.0, 80),
    ("int8", 2.0, 80),
    ("fp8", 2.0, 90),
];

impl Device {
    /// Adds the peaks to what the sensors reported. `None` if there is nothing at all.
    pub fn complete(&self, mut limits: Limits) -> Option<Limits> {
        // Memory that is the host's is behind no link.
        limits.link = limits.link.filter(|_| !self.shares_host_memory);
        if let Some((capability, clock_mhz)) = self.nvidia_capability.zip(limits.clock_mhz) {
            let peak = |lanes: f64| (2e-3 * lanes * self.compute_units() as f64 * clock_mhz).round();
            let is_datacentre = matches!(capability, 80 | 90);
            let model =
                MATRIX_LANES.iter().find(|(name, _)| is_datacentre && self.record.name.contains(name));
            if let Some(&(_, [singles, doubles])) = VECTOR_LANES.iter().find(|entry| entry.0 == capability) {
                limits.vector_units.insert("f32".into(), peak(singles.into()));
                let is_whole = !is_datacentre || model.is_some();
                limits.vector_units.extend(is_whole.then(|| ("f64".into(), peak(doubles.into()))));
            }
            for (format, speed, _) in MATRIX_FORMATS.into_iter().filter(|format| capability >= format.2) {
                limits
                    .matrix_units
                    .extend(model.map(|&(_, lanes)| (format.into(), peak(speed * f64::from(lanes)))));
            }
        }
        (limits != Limits::default()).then_some(limits)
    }
}

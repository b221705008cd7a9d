//! What a device reports, and what follows from it.

use crate::results::record::{DeviceRecord, POCL};
use crate::unsupported;
use anyhow::Result;

const CL_DEVICE_GLOBAL_FREE_MEMORY_AMD: u32 = 0x4039;

#[derive(Clone, Debug)]
pub struct Device {
    pub(crate) handle: opencl3::device::Device,
    pub record: DeviceRecord,
    pub vendor: String,
    pub version: String,
    pub extensions: String,
    pub memory: u64,
    pub largest_buffer: u64,
    pub constant_memory: u64,
    pub local_memory: usize,
    pub cache: u64,
    pub shares_host_memory: bool,
    pub largest_group: usize,
    pub largest_item_counts: Vec<usize>,
    /// The native vector widths, in elements. Devices may report 0.
    pub f32_width: usize,
    pub f64_width: usize,
    pub has_f64: bool,
    /// False where `fma` would be a slow library call.
    pub has_fma: bool,
    pub advertises_group_collectives: bool,
    /// The compute capability, on NVIDIA's own driver: 90 for 9.0.
    pub nvidia_capability: Option<u32>,
    /// The digits of the instruction set, on AMD's own driver: 0x90a for gfx90a.
    pub amd_gfx: Option<u32>,
    /// On Intel's own driver.
    pub(crate) least_sub_group: Option<usize>,
    /// The highest that the driver reports.
    pub(crate) clock_mhz: u32,
    /// How many processes must fit in its memory, and in the host's.
    pub(crate) processes: u64,
    /// How many of the compute units that it reports work together on one group.
    pub(crate) units_per_core: usize,
}

impl Device {
    pub fn is_cpu(&self) -> bool {
        self.record.kind == "cpu"
    }

    /// The parts that each run whole work-groups. An Intel GPU reports its execution units, several to each.
    pub fn compute_units(&self) -> usize {
        (self.record.compute_units as usize / self.units_per_core).max(1)
    }

    pub(crate) fn is_pocl_1(&self) -> bool {
        self.record.platform == POCL && self.record.driver.starts_with("1.")
    }

    pub fn is_amd_gpu(&self) -> bool {
        self.record.kind == "gpu"
            && ["AMD", "Advanced Micro Devices"].iter().any(|name| self.vendor.contains(name))
    }

    pub fn is_intel_gpu(&self) -> bool {
        self.record.kind == "gpu" && self.vendor.contains("Intel")
    }

    pub(crate) fn is_intel_max(&self) -> bool {
        self.dpas_lanes().is_some() && self.record.name.contains("GPU Max")
    }

    /// Only for a card on AMD's driver, which would put a buffer that does not fit into the host's memory without a word.
    pub(crate) fn free_memory(&self) -> Option<u64> {
        self.amd_gfx.filter(|_| !self.shares_host_memory)?;
        let answer = self.handle.get_data(CL_DEVICE_GLOBAL_FREE_MEMORY_AMD).ok()?;
        let kibibytes = *bytemuck::pod_collect_to_vec::<u8, usize>(&answer).first()?;
        Some((kibibytes as u64).saturating_mul(1024))
    }

    /// The size of the sub-groups that Intel's matrix instructions take, if it has those.
    pub fn dpas_lanes(&self) -> Option<usize> {
        self.least_sub_group.filter(|_| self.has_extension("cl_intel_subgroup_matrix_multiply_accumulate"))
    }

    /// Why nothing can run here, if its version is the reason.
    pub(crate) fn obsolescence(&self) -> Option<String> {
        let number =
            self.version.split_whitespace().nth(1).filter(|number| matches!(*number, "1.0" | "1.1"))?;
        Some(format!(
            "{} has OpenCL {number}, and the kernels need 1.2; install a newer driver",
            self.record.name
        ))
    }

    pub fn has_extension(&self, name: &str) -> bool {
        self.extensions.split_whitespace().any(|extension| extension == name)
    }

    /// The f32 lanes of a CPU's vector register, as a width that OpenCL C has a type for.
    pub fn simd_width(&self) -> usize {
        1 << self.f32_width.clamp(4, 16).ilog2()
    }

    /// The largest power-of-two work-group that is no more than `wanted` or the device's limit.
    pub fn group_up_to(&self, wanted: usize) -> usize {
        1 << wanted.min(self.largest_group).min(self.largest_item_counts[0]).max(1).ilog2()
    }

    pub fn require_group(&self, items: usize) -> Result<()> {
        if items > self.largest_group {
            unsupported!("it needs work-groups of {items}, and the device allows {}", self.largest_group);
        }
        Ok(())
    }
}

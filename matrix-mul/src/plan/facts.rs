//! All that a plan may know of a device.

use crate::plan::cost_constants::Costs;
use common::device::Device;
use common::kernel::choices::Choices;
use common::results::record::POCL;
use common::system::instructions::{self, Instructions};
use std::sync::LazyLock;

/// What NVIDIA's driver lets a kernel declare on Hopper, though it reports 48 KiB.
const HOPPER_LOCAL_BYTES: usize = 227 << 10;
/// NVIDIA's driver adds 16 bytes of its own to what a kernel declares. This leaves room to spare.
const DRIVER_LOCAL_BYTES: usize = 256;
const HOPPER: u32 = 90;
/// The first of NVIDIA's drivers to know PTX 8.0.
pub const PTX_8_DRIVER: u32 = 525;

static INSTRUCTIONS: LazyLock<Instructions> = LazyLock::new(instructions::of_this_cpu);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Gpu {
    /// On NVIDIA's own driver. A capability of 90 is 9.0.
    Nvidia { capability: u32, driver: u32 },
    /// The digits of gfx90a are 0x90a. They are 0 on a driver other than AMD's own.
    Amd { gfx: u32 },
    /// The size of the sub-groups that DPAS takes is 0 where there is none.
    Intel { dpas_lanes: usize, dpas_has_tf32: bool },
}

#[derive(Clone, Copy, Debug)]
pub struct Facts {
    /// `None` for a CPU, and for a GPU that we know nothing of.
    pub gpu: Option<Gpu>,
    /// Whether `tuned` takes its CPU form.
    pub cpu_shaped: bool,
    /// Whether kernels must keep to standard OpenCL C.
    pub portable: bool,
    pub compute_units: usize,
    /// As the device reports it.
    pub local_memory: usize,
    pub largest_group: usize,
    /// The f32 lanes of a vector register.
    pub simd_width: usize,
    /// Those that kernels may write out, which needs a compiler that takes inline assembly.
    pub instructions: Instructions,
    pub has_group_broadcast: bool,
    /// Whether a kernel can choose the size of its sub-groups.
    pub has_sized_sub_groups: bool,
    pub costs: Costs,
}

impl Facts {
    pub fn of(device: &Device, choices: &Choices) -> Self {
        let driver = device.record.driver.split('.').next().and_then(|major| major.parse().ok()).unwrap_or(0);
        let takes_assembly = device.is_cpu() && device.record.platform == POCL && !choices.portable;
        let has = |name| device.has_extension(name);
        Self {
            gpu: match device.nvidia_capability {
                Some(capability) => Some(Gpu::Nvidia { capability, driver }),
                None if device.is_amd_gpu() => Some(Gpu::Amd { gfx: device.amd_gfx.unwrap_or(0) }),
                None => device.is_intel_gpu().then(|| Gpu::Intel {
                    dpas_lanes: device.dpas_lanes().unwrap_or(0),
                    dpas_has_tf32: has("cl_intel_subgroup_matrix_multiply_accumulate_tf32"),
                }),
            },
            cpu_shaped: choices.kernel_shape.is_cpu_on(device),
            portable: choices.portable,
            compute_units: device.compute_units(),
            local_memory: device.local_memory,
            largest_group: device.largest_group,
            simd_width: device.simd_width(),
            instructions: if takes_assembly { *INSTRUCTIONS } else { Instructions::default() },
            // NVIDIA has the broadcast without advertising it.
            has_group_broadcast: device.advertises_group_collectives || device.nvidia_capability.is_some(),
            has_sized_sub_groups: (has("cl_khr_subgroups") || has("cl_intel_subgroups"))
                && has("cl_intel_required_subgroup_size"),
            costs: Costs::FITTED,
        }
    }

    /// The compute capability, if kernels may use NVIDIA's own instructions.
    pub fn ptx(&self) -> Option<u32> {
        match self.gpu {
            Some(Gpu::Nvidia { capability, .. }) if !self.portable => Some(capability),
            _ => None,
        }
    }

    pub fn has_async_copy(&self) -> bool {
        self.ptx() >= Some(80)
    }

    pub fn is_hopper(&self) -> bool {
        self.ptx() == Some(HOPPER)
    }

    pub fn has_wgmma(&self) -> bool {
        self.is_hopper() && self.has_driver(PTX_8_DRIVER)
    }

    pub fn has_driver(&self, least: u32) -> bool {
        matches!(self.gpu, Some(Gpu::Nvidia { driver, .. }) if driver >= least)
    }

    pub fn is_intel_gpu(&self) -> bool {
        matches!(self.gpu, Some(Gpu::Intel { .. }))
    }

    pub fn is_amd_gpu(&self) -> bool {
        matches!(self.gpu, Some(Gpu::Amd { .. }))
    }

    /// The most local memory that a kernel can have, as the driver counts it.
    pub fn local_limit(&self) -> usize {
        if self.is_hopper() { HOPPER_LOCAL_BYTES } else { self.local_memory }
    }

    /// What a kernel may declare of the local memory that the device reports.
    pub fn reported_local_room(&self) -> usize {
        let is_nvidia = matches!(self.gpu, Some(Gpu::Nvidia { .. }));
        self.local_memory.saturating_sub(if is_nvidia { DRIVER_LOCAL_BYTES } else { 0 })
    }

    /// The same for all that it has.
    pub fn local_room(&self) -> usize {
        if self.is_hopper() { HOPPER_LOCAL_BYTES } else { self.reported_local_room() }
    }

    /// The largest power of two that is no more than `wanted` or the largest group.
    pub fn group_up_to(&self, wanted: usize) -> usize {
        1 << wanted.min(self.largest_group).max(1).ilog2()
    }
}

//! Finding the devices of every platform.

use crate::device::description::Device;
use crate::device::{advice, identity, own_runtime, vectors, workers};
use crate::results::record::{DeviceRecord, INTEL_RUNTIME, POCL, RUSTICL};
use crate::warn;
use anyhow::{Result, anyhow};
use opencl3::device::{self as raw, CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU, CL_FP_FMA};
use opencl3::error_codes::{
    CL_DEVICE_NOT_FOUND, CL_PLATFORM_NOT_FOUND_KHR, ClError, DLOPEN_RUNTIME_LOAD_FAILED,
};
use opencl3::platform::{Platform, get_platforms};
use std::sync::OnceLock;

const CL_DEVICE_NUM_EUS_PER_SUB_SLICE_INTEL: u32 = 0x4254;
const CL_DEVICE_SUB_GROUP_SIZES_INTEL: u32 = 0x4108;
pub(crate) const ENABLE_RUSTICL: &str =
    "Mesa's rusticl lists a GPU only if RUSTICL_ENABLE names its driver, as in RUSTICL_ENABLE=radeonsi,iris";

/// Says what is wrong, and then what to install.
fn with_advice(problem: &str) -> String {
    let folder = own_runtime::folder().unwrap_or_default();
    format!("{problem}.\n  {}", advice::to_install(&folder.display().to_string()))
}

/// Every usable device, in platform order. Never empty.
pub fn all() -> Result<&'static [Device]> {
    // PoCL crashes or loses devices when it is enumerated from several threads.
    static DEVICES: OnceLock<Result<Vec<Device>, String>> = OnceLock::new();
    DEVICES.get_or_init(enumerate).as_deref().map_err(|message| anyhow!("{message}"))
}

fn enumerate() -> Result<Vec<Device>, String> {
    let platforms = match get_platforms() {
        Ok(platforms) if !platforms.is_empty() => platforms,
        Ok(_) | Err(ClError(CL_PLATFORM_NOT_FOUND_KHR)) => {
            let settings = if cfg!(target_os = "linux") {
                ". If a driver is installed, check OCL_ICD_VENDORS and ulimit -v"
            } else {
                ""
            };
            return Err(with_advice(&format!("no OpenCL platform was found{settings}")));
        }
        Err(ClError(DLOPEN_RUNTIME_LOAD_FAILED)) => {
            let name = if cfg!(windows) {
                "OpenCL.dll"
            } else if cfg!(target_os = "macos") {
                "OpenCL.framework"
            } else {
                "libOpenCL.so.1"
            };
            return Err(with_advice(&format!(
                "the OpenCL loader ({name}) was not found; it comes with a driver"
            )));
        }
        Err(error) => return Err(with_advice(&format!("OpenCL could not list its platforms ({error})"))),
    };
    let mut devices = Vec::new();
    for platform in &platforms {
        let name = platform.name().unwrap_or_else(|_| "unnamed".into());
        if let Err(error) = add_devices(platform, &name, &mut devices) {
            warn!(
                "passing over the platform \"{name}\", which failed with {error}; reinstall or remove its driver"
            );
        }
    }
    if devices.is_empty() {
        let settings = if cfg!(target_os = "linux") {
            format!(". PoCL needs a writable POCL_CACHE_DIR. {ENABLE_RUSTICL}")
        } else {
            String::new()
        };
        return Err(with_advice(&format!("no OpenCL platform has a device{settings}")));
    }
    Ok(devices)
}

fn add_devices(platform: &Platform, name: &str, devices: &mut Vec<Device>) -> Result<(), ClError> {
    let ids = match platform.get_devices(CL_DEVICE_TYPE_ALL) {
        Err(ClError(CL_DEVICE_NOT_FOUND)) => return Ok(()),
        ids => ids?,
    };
    for id in ids {
        devices.push(describe(raw::Device::new(id), name, devices.len())?);
    }
    Ok(())
}

/// Those of a name such as `gfx90a:xnack-`.
fn gfx_digits(name: &str) -> Option<u32> {
    u32::from_str_radix(name.strip_prefix("gfx")?.split(':').next()?, 16).ok()
}

fn describe(handle: raw::Device, platform: &str, index: usize) -> Result<Device, ClError> {
    let kind = match handle.dev_type()? {
        bits if bits & CL_DEVICE_TYPE_GPU != 0 => "gpu",
        bits if bits & CL_DEVICE_TYPE_CPU != 0 => "cpu",
        _ => "other",
    };
    let extensions = handle.extensions()?;
    let capability =
        || Some(handle.compute_capability_major_nv().ok()? * 10 + handle.compute_capability_minor_nv().ok()?);
    let mut largest_item_counts = handle.max_work_item_sizes()?;
    largest_item_counts.resize(3, 1);
    // AMD's driver gives the instruction set for a name, which many cards share.
    let reported_name = handle.name()?.trim().to_owned();
    let amd_gfx = gfx_digits(&reported_name);
    let name = match amd_gfx.and_then(|_| handle.board_name_amd().ok()).as_deref().map(str::trim) {
        None | Some("") => reported_name,
        Some(board) => format!("{board} ({reported_name})"),
    };
    let sub_groups = handle.get_data(CL_DEVICE_SUB_GROUP_SIZES_INTEL).unwrap_or_default();
    let (memory, pci_address) = (handle.global_mem_size()?, identity::pci_address(handle));
    let mut device = Device {
        handle,
        record: DeviceRecord {
            name,
            kind: kind.into(),
            platform: platform.trim().to_owned(),
            driver: handle.driver_version()?.trim().to_owned(),
            compute_units: handle.max_compute_units()?,
            index: index as u32,
            memory_bytes: Some(memory),
            // Every CPU has the same one.
            uuid: identity::uuid(handle).filter(|_| kind != "cpu"),
            serial: pci_address.as_deref().and_then(identity::serial),
            pci_address,
        },
        vendor: handle.vendor()?,
        version: handle.version()?,
        memory,
        largest_buffer: handle.max_mem_alloc_size()?,
        constant_memory: handle.max_constant_buffer_size()?,
        local_memory: handle.local_mem_size()? as usize,
        cache: handle.global_mem_cache_size().unwrap_or(0),
        shares_host_memory: kind == "cpu" || handle.host_unified_memory().unwrap_or(false),
        largest_group: handle.max_work_group_size()?,
        largest_item_counts,
        f32_width: handle.native_vector_width_float().unwrap_or(0) as usize,
        f64_width: handle.native_vector_width_double().unwrap_or(0) as usize,
        has_f64: handle.double_fp_config().is_ok_and(|config| config != 0),
        has_fma: handle.single_fp_config().is_ok_and(|config| config & CL_FP_FMA != 0),
        advertises_group_collectives: handle.work_group_collective_functions_support().unwrap_or(false)
            || handle.opencl_c_version().is_ok_and(|version| version.starts_with("OpenCL C 2.")),
        nvidia_capability: platform.starts_with("NVIDIA").then(capability).flatten(),
        amd_gfx,
        least_sub_group: bytemuck::pod_collect_to_vec::<u8, usize>(&sub_groups).into_iter().min(),
        clock_mhz: handle.max_clock_frequency().unwrap_or(0),
        extensions,
        processes: 1,
        units_per_core: 1,
    };
    if device.is_cpu() && device.record.platform == INTEL_RUNTIME {
        device.record.compute_units =
            device.record.compute_units.min(workers::intel_limit().unwrap_or(u32::MAX));
    }
    if device.is_cpu() && device.record.platform == POCL {
        vectors::narrow_to_built(&mut device);
    }
    // Only Intel's own runtime counts execution units.
    if device.is_intel_gpu() && device.record.platform != RUSTICL {
        // Drivers too old to say are for GPUs that have eight.
        let reported = handle.get_data(CL_DEVICE_NUM_EUS_PER_SUB_SLICE_INTEL).ok();
        let count = reported.and_then(|bytes| bytes.try_into().ok()).map(u32::from_ne_bytes);
        device.units_per_core = count.filter(|&count| count > 0).unwrap_or(8) as usize;
    }
    Ok(device)
}

//! NVIDIA's sensors, through the management library that comes with its driver.

use crate::results::sensors::{HARDWARE, HEAT, Limits, Link, POWER};
use crate::system::sensors::probe::{CLOCKS_MHZ, POWERS_W, Probe, Source, Value};
use nvml_wrapper::bitmasks::device::ThrottleReasons as Reasons;
use nvml_wrapper::enum_wrappers::device::{Clock, EccCounter, MemoryError, TemperatureSensor};
use nvml_wrapper::error::NvmlError;
use nvml_wrapper::{Device, Nvml};
use std::rc::Rc;
use std::sync::LazyLock;

static LIBRARY: LazyLock<Option<Nvml>> = LazyLock::new(|| Nvml::init().ok());

/// The others say that the GPU is idle, or runs at a clock that was set for it.
const REASONS: [(Reasons, &str); 5] = [
    (Reasons::SW_POWER_CAP, POWER),
    (Reasons::HW_POWER_BRAKE_SLOWDOWN, POWER),
    (Reasons::SW_THERMAL_SLOWDOWN, HEAT),
    (Reasons::HW_THERMAL_SLOWDOWN, HEAT),
    (Reasons::HW_SLOWDOWN, HARDWARE),
];

fn watts(milliwatts: Result<u32, NvmlError>) -> Option<f64> {
    Some(f64::from(milliwatts.ok()?) / 1e3).filter(|power| POWERS_W.contains(power))
}

fn memory_gb_per_s(gpu: &Device) -> Option<f64> {
    let (bits, clock_mhz) = (gpu.memory_bus_width().ok()?, gpu.max_clock_info(Clock::Memory).ok()?);
    // A slice of a GPU has only a part of the bus.
    let is_sliced = gpu.mig_mode().is_ok_and(|mode| mode.current == 1);
    // Each line carries two bits in a cycle.
    (!is_sliced && (32..=65_536).contains(&bits) && (100..=100_000).contains(&clock_mhz))
        .then(|| (2.0 * f64::from(bits) * f64::from(clock_mhz) / 8e3).round())
}

fn limits(gpu: &Device) -> Limits {
    let best_link = || Link::new(gpu.max_pcie_link_gen().ok()?, gpu.max_pcie_link_width().ok()?);
    Limits {
        clock_mhz: gpu
            .max_clock_info(Clock::SM)
            .ok()
            .map(f64::from)
            .filter(|clock| CLOCKS_MHZ.contains(clock)),
        power_w: watts(gpu.enforced_power_limit()),
        default_power_w: watts(gpu.power_management_limit_default()),
        memory_gb_per_s: memory_gb_per_s(gpu),
        link: best_link(),
        ..Limits::default()
    }
}

pub fn source(address: &str) -> Option<Source> {
    let gpu = Rc::new(LIBRARY.as_ref()?.device_by_pci_bus_id(address).ok()?);
    let of = |read: fn(&Device) -> Option<Value>| {
        let gpu = Rc::clone(&gpu);
        move || read(&gpu)
    };
    let probes = vec![
        Probe::new(of(|gpu| Some(Value::ClockMhz(gpu.clock_info(Clock::SM).ok()?.into())))),
        Probe::new(of(|gpu| {
            let active = gpu.current_throttle_reasons().ok().filter(|active| !active.is_all())?;
            let reasons = REASONS.iter().filter(|(bit, _)| active.contains(*bit));
            Some(Value::Throttling(reasons.map(|&(_, reason)| reason).collect()))
        })),
        Probe::new(of(|gpu| watts(gpu.power_usage()).map(Value::PowerW))),
        Probe::new(of(|gpu| Some(Value::TemperatureC(gpu.temperature(TemperatureSensor::Gpu).ok()?.into())))),
        Probe::occasional(of(|gpu| {
            Link::new(gpu.current_pcie_link_gen().ok()?, gpu.current_pcie_link_width().ok()?).map(Value::Link)
        })),
        Probe::occasional(of(|gpu| {
            let count = |kind| gpu.total_ecc_errors(kind, EccCounter::Volatile).ok();
            Some(Value::Ecc([count(MemoryError::Corrected)?, count(MemoryError::Uncorrected)?]))
        })),
    ];
    Some(Source { limits: limits(&gpu), probes })
}

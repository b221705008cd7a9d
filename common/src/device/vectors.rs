//! The vectors that PoCL builds for. It reports the CPU's, even where it takes the CPU for an older one.

use crate::device::description::Device;
use opencl3::context::Context;
use opencl3::program::Program;

const PROBE: &str = "
#if defined(__x86_64__) && !defined(__AVX__)
kernel void lanes_4(void) {}
#elif defined(__x86_64__) && !defined(__AVX512F__)
kernel void lanes_8(void) {}
#else
kernel void lanes_16(void) {}
#endif";

fn built_lanes(device: &Device) -> Option<usize> {
    let context = Context::from_device(&device.handle).ok()?;
    let program = Program::create_and_build_from_source(&context, PROBE, "").ok()?;
    program.get_kernel_names().ok()?.strip_prefix("lanes_")?.parse().ok()
}

/// Wider vectors than the compiler has would be spilled, and written-out instructions would not build.
pub(crate) fn narrow_to_built(device: &mut Device) {
    // The usual names say what is built for, which saves a compilation.
    let name = &device.record.name;
    if device.f32_width <= 4 || name.contains("avx512") || (device.f32_width == 8 && name.contains("haswell"))
    {
        return;
    }
    if let Some(lanes) = built_lanes(device).filter(|&lanes| lanes < device.f32_width) {
        (device.f32_width, device.f64_width) = (lanes, device.f64_width.min(lanes / 2));
    }
}

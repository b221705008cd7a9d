//! A kernel's share of what the device could do with its bytes and operations.

use anyhow::Result;
use babelstream::BabelStream;
use common::base::text::{self, significant};
use common::device::Device;
use common::program::aside;
use common::results::record::{BABELSTREAM_LABEL, Work};
use common::results::role::MEMORY;
use matrix_mul::MatrixMul;

/// The bytes of one element of each of Triad's three arrays, in f32.
const TRIAD_BYTES: u64 = 12;

struct Roof {
    name: String,
    /// The least time that the kernel's work could take.
    seconds: f64,
}

/// That of the level which holds so many bytes.
fn bandwidth(device: &'static Device, footprint: u64, bytes: u64) -> Result<Roof> {
    let caches = device.caches();
    let level = caches.level_of(footprint);
    // Arrays far past the caches are no slower than those just past them.
    let halves = std::iter::successors(Some(footprint), |larger| Some(larger / 2));
    let enough = halves.take_while(|&bytes| !caches.may_hold_part_of(bytes / 2)).last().unwrap_or(footprint);
    let mode = if level == MEMORY { "-o Triad -n 5" } else { "--levels" };
    let arguments = format!("--variant tuned --float {mode} -s {}", enough.div_ceil(TRIAD_BYTES));
    let (instance, seconds) = aside::measure::<BabelStream>(&arguments, device)?;
    let rate = instance.work.bytes as f64 / seconds;
    let is_unsure = caches.guess().is_some_and(|(last, _)| last == level);
    let source = if is_unsure {
        format!("arrays of {}", text::bytes(enough.into()))
    } else {
        instance.role.level.unwrap_or(level)
    };
    let name = format!("{} GB/s from {source} ({BABELSTREAM_LABEL})", significant(rate / 1e9));
    Ok(Roof { name, seconds: bytes as f64 / rate })
}

fn peak(device: &'static Device, format: &str, operations: u64) -> Result<Roof> {
    let lanes = device.compute_units() << if device.is_cpu() { 13 } else { 14 };
    let (instance, seconds) =
        aside::measure::<MatrixMul>(&format!("--peak {lanes} --repeat 3 --precision {format}"), device)?;
    let rate = instance.work.flops as f64 / seconds;
    Ok(Roof {
        name: format!("{} GFLOP/s in {format}", significant(rate / 1e9)),
        seconds: operations as f64 / rate,
    })
}

/// `footprint` is the bytes of the kernel's buffers.
pub fn describe(
    device: &'static Device,
    work: Work,
    seconds: f64,
    footprint: u64,
    format: &str,
) -> Result<String> {
    let roofs = [
        (work.bytes > 0).then(|| bandwidth(device, footprint, work.bytes)).transpose()?,
        (work.flops > 0).then(|| peak(device, format, work.flops)).transpose()?,
    ];
    let mut roofs: Vec<_> = roofs.into_iter().flatten().collect();
    roofs.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
    let Some(binding) = roofs.first() else {
        return Ok("For its roofline, give the manifest bytes and operations.".into());
    };
    let line = |roof: &Roof| format!("\n  {:3.0}% of {}", 100.0 * roof.seconds / seconds, roof.name);
    Ok(format!(
        "It reaches {:.0}% of its roofline, which would allow {}:{}",
        100.0 * binding.seconds / seconds,
        text::seconds(binding.seconds),
        roofs.iter().map(line).collect::<String>()
    ))
}

//! Refusing a problem that will not fit, before anything is allocated: drivers abort rather than fail.

use crate::base::error::DoesNotFit;
use crate::base::text::bytes;
use crate::cl::memory::GUARD_BYTES;
use crate::device::Device;
use crate::system::{cgroup, host};
use anyhow::{Result, bail};
use std::fs;

/// Room for the kernel compiler, staging buffers and the rest of the process.
const RESIDENT_RESERVE: u128 = 192 << 20;
/// Address space goes faster: each thread reserves a stack and an allocator arena.
const ADDRESS_RESERVE_PER_THREAD: u128 = 72 << 20;

/// The bytes that a problem needs.
#[derive(Clone, Copy, Debug)]
pub struct Demand {
    pub largest_buffer: u128,
    pub device: u128,
    pub host: u128,
}

/// One limit on memory, with the words that describe it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limit {
    pub bytes: u128,
    pub name: &'static str,
}

fn kibibytes(path: &str, name: &str) -> Option<u128> {
    Some(host::field(path, name)?.split_whitespace().next()?.parse::<u128>().ok()? * 1024)
}

fn ulimit_room(limit: &str, usage: &str) -> Option<u128> {
    let limits = fs::read_to_string("/proc/self/limits").ok()?;
    let soft = limits.lines().find_map(|line| line.strip_prefix(limit))?.split_whitespace().next()?;
    Some(soft.parse::<u128>().ok()?.saturating_sub(kibibytes("/proc/self/status", usage)?))
}

/// The tightest limit on what this process may still allocate, where the system tells.
fn host_limit(processes: u64) -> Option<Limit> {
    let share = |bytes: u128| bytes / u128::from(processes);
    let threads = host::usable_cpus() as u128;
    let address_reserve = RESIDENT_RESERVE + 2 * threads * ADDRESS_RESERVE_PER_THREAD;
    [
        (host::free_memory().map(share), RESIDENT_RESERVE, "the host has free"),
        (cgroup::own(cgroup::memory_room).map(share), RESIDENT_RESERVE, "the cgroup limit leaves"),
        (ulimit_room("Max address space", "VmSize"), address_reserve, "ulimit -v leaves"),
        (ulimit_room("Max data size", "VmData"), RESIDENT_RESERVE, "ulimit -d leaves"),
    ]
    .into_iter()
    .filter_map(|(room, reserve, name)| Some(Limit { bytes: room?.saturating_sub(reserve), name }))
    .min_by_key(|limit| limit.bytes)
}

/// The first limit that the demand passes, with how much it needs and where.
fn shortfall(demand: Demand, device: &Device, host: Option<Limit>) -> Option<(u128, &'static str, Limit)> {
    let on_host = demand.host.saturating_add(if device.shares_host_memory { demand.device } else { 0 });
    let of_device = |bytes: u64, name| Some(Limit { bytes: bytes.into(), name });
    [
        (
            demand.largest_buffer,
            "in one buffer",
            of_device(device.largest_buffer.saturating_sub(2 * GUARD_BYTES as u64), "the device allows"),
        ),
        (demand.device, "of device memory", of_device(device.memory / device.processes, "the device has")),
        (on_host, "of host memory", host),
    ]
    .into_iter()
    .find_map(|(need, place, limit)| {
        limit.filter(|limit| need > limit.bytes).map(|limit| (need, place, limit))
    })
}

/// The most device memory that could be had now, as far as anything tells.
pub fn room(device: &Device) -> u128 {
    let on_host = host_limit(device.processes).filter(|_| device.shares_host_memory);
    u128::from(device.memory / device.processes).min(on_host.map_or(u128::MAX, |limit| limit.bytes))
}

/// Fails if `demand` does not fit. The message gives the largest size for which `demand_at` does.
pub fn require(device: &Device, demand: Demand, demand_at: impl Fn(u64) -> Demand) -> Result<()> {
    let host = host_limit(device.processes);
    let Some((need, place, limit)) = shortfall(demand, device, host) else { return Ok(()) };
    // Free memory drifts, and the size named here should still fit when the user tries it.
    let cautious = host.map(|host| Limit { bytes: host.bytes / 50 * 49, ..host });
    let largest = (0..u64::BITS).rev().fold(0, |size, bit| {
        let larger = size | 1 << bit;
        if shortfall(demand_at(larger), device, cautious).is_none() { larger } else { size }
    });
    let cure = match largest {
        0 => "no size fits, so free some memory or raise the limit".to_owned(),
        _ => format!("the largest size that fits is {largest}"),
    };
    bail!(DoesNotFit(format!(
        "this size needs {} {place}, more than the {} that {}; {cure}",
        bytes(need),
        bytes(limit.bytes),
        limit.name
    )))
}

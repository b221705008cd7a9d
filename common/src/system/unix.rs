//! What Linux tells in `/proc` and `/sys`. macOS has neither, so there these facts are unknown. `windows.rs` has the same functions.

use crate::system::sysfs::{self, line};
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;
use std::process::Command;

/// The unit of `/proc/stat`.
const TICK_S: f64 = 0.01;
const DISPLAY_CLASS: &str = "0x03";
const ACCELERATOR_CLASS: &str = "0x12";

/// The online CPUs of the process's affinity mask; empty where the system does not tell.
pub fn allowed_cpus() -> Vec<usize> {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let list = status.lines().find_map(|line| line.strip_prefix("Cpus_allowed_list:"));
    let mut cpus = sysfs::cpu_list(list.unwrap_or_default());
    // Many guests allow CPUs that could be plugged in later.
    if let Some(online) = line(sysfs::path("devices/system/cpu/online")) {
        let online: BTreeSet<_> = sysfs::cpu_list(&online).into_iter().collect();
        cpus.retain(|cpu| online.contains(cpu));
    }
    cpus
}

/// The CPUs of each of the machine's NUMA nodes.
pub fn nodes() -> BTreeMap<usize, Vec<usize>> {
    let describe = |folder: PathBuf| {
        let number = folder.file_name()?.to_str()?.strip_prefix("node")?.parse().ok()?;
        Some((number, sysfs::cpu_list(&line(folder.join("cpulist"))?)))
    };
    sysfs::entries(sysfs::path("devices/system/node"), "node").into_iter().filter_map(describe).collect()
}

/// The first CPU of a CPU's core, and its socket.
pub fn core_and_socket(cpu: usize) -> (Option<usize>, Option<usize>) {
    let siblings = line(sysfs::of_cpu(cpu, "topology/thread_siblings_list")).unwrap_or_default();
    let socket = sysfs::number(sysfs::of_cpu(cpu, "topology/physical_package_id"));
    (sysfs::cpu_list(&siblings).first().copied(), socket.map(|socket| socket as usize))
}

/// The level of each of a CPU's data caches and the CPUs that share it, with its bytes.
pub fn data_caches(cpu: usize) -> Vec<((u64, Vec<usize>), u64)> {
    let describe = |folder: PathBuf| {
        line(folder.join("type")).filter(|kind| kind != "Instruction")?;
        let kibibytes: u64 = line(folder.join("size"))?.strip_suffix('K')?.parse().ok()?;
        let sharers = sysfs::cpu_list(&line(folder.join("shared_cpu_list"))?);
        Some(((sysfs::number(folder.join("level"))?, sharers), kibibytes << 10))
    };
    sysfs::entries(sysfs::of_cpu(cpu, "cache"), "index").into_iter().filter_map(describe).collect()
}

/// Thread 0 is the caller. Returns whether the system agreed.
#[cfg(target_os = "linux")]
pub fn confine(thread: i32, cpus: &[usize]) -> bool {
    const WORD: usize = libc::c_ulong::BITS as usize;
    // The C library's own set ends at CPU 1023.
    let mut mask: Vec<libc::c_ulong> = vec![0; cpus.iter().max().map_or(1, |most| most / WORD + 1)];
    cpus.iter().for_each(|cpu| mask[cpu / WORD] |= 1 << (cpu % WORD));
    // SAFETY: the call only reads the mask, whose length it is given.
    unsafe { libc::syscall(libc::SYS_sched_setaffinity, thread, size_of_val(&mask[..]), mask.as_ptr()) == 0 }
}

#[cfg(not(target_os = "linux"))]
pub fn confine(_thread: i32, _cpus: &[usize]) -> bool {
    false
}

/// The system's number for the calling thread.
pub fn this_thread() -> Option<i32> {
    fs::read_link("/proc/thread-self").ok()?.file_name()?.to_str()?.parse().ok()
}

/// How long these CPUs have been idle, and how long a virtual machine's host has given them to others.
pub fn idle_and_stolen_s(cpus: &[usize]) -> Option<[f64; 2]> {
    let (stat, mut totals) = (fs::read_to_string("/proc/stat").ok()?, [0.0; 2]);
    for (cpu, ticks) in stat.lines().filter_map(|line| line.strip_prefix("cpu")?.split_once(' ')) {
        if cpu.parse().is_ok_and(|cpu| cpus.contains(&cpu)) {
            let ticks: Vec<f64> = ticks.split_whitespace().filter_map(|count| count.parse().ok()).collect();
            let &[_user, _nice, _system, idle, waiting, _, _, stolen, ..] = &ticks[..] else { return None };
            totals = [totals[0] + TICK_S * (idle + waiting), totals[1] + TICK_S * stolen];
        }
    }
    // Some sandboxes show nothing but zeros.
    (totals[0] > 0.0).then_some(totals)
}

/// How long a thread has been ready to run while its CPU did other things.
pub fn time_in_queue_s(thread: i32) -> Option<f64> {
    let times = fs::read_to_string(format!("/proc/self/task/{thread}/schedstat")).ok()?;
    Some(1e-9 * times.split(' ').nth(1)?.parse::<u64>().ok()? as f64)
}

pub fn running_threads() -> Option<usize> {
    let is_running = |task: &fs::DirEntry| {
        let stat = fs::read_to_string(task.path().join("stat")).unwrap_or_default();
        stat.rsplit_once(") ").is_some_and(|(_, state)| state.starts_with('R'))
    };
    Some(fs::read_dir("/proc/self/task").ok()?.flatten().filter(is_running).count())
}

pub fn loaded_libraries() -> Vec<PathBuf> {
    let maps = fs::read_to_string("/proc/self/maps").unwrap_or_default();
    let code = maps.lines().filter(|line| line.split(' ').nth(1) == Some("r-xp"));
    code.filter_map(|line| Some(line[line.find('/')?..].into())).collect()
}

/// The PCI vendor of each GPU, whether or not it has a driver.
pub fn gpu_vendors() -> Vec<u16> {
    let vendor = |device: PathBuf| {
        line(device.join("class"))
            .filter(|class| [DISPLAY_CLASS, ACCELERATOR_CLASS].iter().any(|own| class.starts_with(own)))?;
        u16::from_str_radix(line(device.join("vendor"))?.strip_prefix("0x")?, 16).ok()
    };
    sysfs::entries(sysfs::path("bus/pci/devices"), "").into_iter().filter_map(vendor).collect()
}

/// Even after `kill -9` of this process, no orphan goes on beside the next run. The child also ends with the thread that
/// starts it.
#[cfg(target_os = "linux")]
pub fn tie_to_parent(command: &mut Command) {
    use std::os::unix::process::CommandExt;
    // SAFETY: the closure makes one system call, which is safe between fork and exec.
    unsafe {
        command.pre_exec(|| {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            Ok(())
        });
    }
}

#[cfg(not(target_os = "linux"))]
pub fn tie_to_parent(_: &mut Command) {}

pub fn ask_to_end(process: u32) {
    // SAFETY: `kill` touches no memory.
    unsafe { libc::kill(process as i32, libc::SIGTERM) };
}

//! A CPU's sensors: `cpufreq`, `hwmon`, `powercap` and EDAC, or a measurement of the clock.

use crate::results::sensors::{HEAT, Limits, POWER};
use crate::results::stats;
use crate::system::sensors::hwmon::{self, Counter};
use crate::system::sensors::probe::{CLOCKS_MHZ, Probe, Source, Value};
use crate::system::sysfs;
use std::path::PathBuf;
use std::time::{Duration, Instant};

/// Reading more CPUs than this would take time from the workers.
const MOST_CPUS: usize = 4;
const THERMOMETERS: [&str; 4] = ["coretemp", "k10temp", "zenpower", "cpu_thermal"];
/// A count that rose over a longer time may have risen outside the samples.
const LONGEST_GAP: Duration = Duration::from_millis(1500);

/// Times additions of which each waits for the last, and so takes one cycle. They add a register, since some cores
/// fold constants away.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
fn measured_clock_mhz() -> Option<f64> {
    const TURNS: u64 = 64;
    const ADDITIONS: u64 = 256;
    let once = |_| {
        let start = Instant::now();
        // SAFETY: the loop changes only the registers that it names, and the flags.
        unsafe {
            #[cfg(target_arch = "x86_64")]
            std::arch::asm!("2:", ".rept {count}", "add {sum}, {step}", ".endr", "dec {left}", "jnz 2b",
                count = const ADDITIONS, sum = inout(reg) 0u64 => _, step = in(reg) 3u64,
                left = inout(reg) TURNS => _, options(nostack));
            #[cfg(target_arch = "aarch64")]
            std::arch::asm!("2:", ".rept {count}", "add {sum}, {sum}, {step}", ".endr", "subs {left}, {left}, 1", "b.ne 2b",
                count = const ADDITIONS, sum = inout(reg) 0u64 => _, step = in(reg) 3u64,
                left = inout(reg) TURNS => _, options(nostack));
        }
        (TURNS * ADDITIONS) as f64 / start.elapsed().as_secs_f64() / 1e6
    };
    // An interruption can only make the clock seem slower.
    (0..3).map(once).reduce(f64::max)
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
fn measured_clock_mhz() -> Option<f64> {
    None
}

fn megahertz(file: &PathBuf) -> Option<f64> {
    Some(sysfs::number(file)? as f64 / 1e3).filter(|clock| CLOCKS_MHZ.contains(clock))
}

/// `cpufreq` serves only where every CPU that is read is sure to have a worker.
fn clock(cpus: &[usize], are_all_busy: bool) -> Probe {
    let mut files: Vec<_> = cpus.iter().map(|&cpu| sysfs::of_cpu(cpu, "cpufreq/scaling_cur_freq")).collect();
    files.retain(|file| are_all_busy && megahertz(file).is_some());
    Probe::new(move || match &files.iter().filter_map(megahertz).collect::<Vec<_>>()[..] {
        [] => measured_clock_mhz().map(Value::MeasuredClockMhz),
        clocks => Some(Value::ClockMhz(stats::median(clocks))),
    })
}

/// Intel's CPUs count the times that they slowed down.
fn throttling(cpus: &[usize], reason: &'static str, counts: [&str; 2]) -> Probe {
    let of_cpu =
        |&cpu: &usize| counts.map(|count| sysfs::of_cpu(cpu, &format!("thermal_throttle/{count}_count")));
    let (mut files, mut before): (Vec<_>, _) = (cpus.iter().flat_map(of_cpu).collect(), None);
    files.retain(|file| file.exists());
    Probe::new(move || {
        let now = files.iter().map(|file| sysfs::number(file).map(u128::from)).sum::<Option<u128>>()?;
        let (count, at) = before.replace((now, Instant::now()))?;
        (now > count && at.elapsed() < LONGEST_GAP).then(|| Value::Throttling([reason].into()))
    })
}

fn ecc() -> Probe {
    let controllers = sysfs::entries(sysfs::path("devices/system/edac/mc"), "mc");
    Probe::occasional(move || {
        let total = |file| {
            let counts = controllers.iter().map(|controller| sysfs::number(controller.join(file)));
            counts.reduce(|sum, count| sum?.checked_add(count?))?
        };
        Some(Value::Ecc([total("ce_count")?, total("ue_count")?]))
    })
}

pub fn source(cpus: &[usize], are_all_busy: bool) -> Source {
    let cpus: Vec<_> = cpus.iter().copied().step_by(cpus.len().div_ceil(MOST_CPUS).max(1)).collect();
    let named = |folder: &PathBuf| sysfs::line(folder.join("name")).unwrap_or_default();
    let mut chips = sysfs::entries(sysfs::path("class/hwmon"), "hwmon");
    chips.retain(|chip| THERMOMETERS.contains(&&*named(chip)));
    // AMD's CPUs go by Intel's name here. The other zones are parts of a package, or the whole board.
    let mut packages = sysfs::entries(sysfs::path("class/powercap"), "intel-rapl:");
    packages.retain(|zone| named(zone).starts_with("package"));
    let counter = |zone: &PathBuf| Counter {
        file: zone.join("energy_uj"),
        range: sysfs::number(zone.join("max_energy_range_uj")),
    };
    let power_limits = packages.iter().map(|zone| hwmon::watts(zone.join("constraint_0_power_limit_uw")));
    let highest_clocks =
        cpus.iter().filter_map(|&cpu| megahertz(&sysfs::of_cpu(cpu, "cpufreq/cpuinfo_max_freq")));
    Source {
        limits: Limits {
            clock_mhz: highest_clocks.reduce(f64::max),
            power_w: power_limits.reduce(|sum, limit| Some(sum? + limit?)).flatten(),
            ..Limits::default()
        },
        probes: vec![
            clock(&cpus, are_all_busy),
            hwmon::temperature(chips.iter().map(|chip| chip.join("temp1_input")).collect()),
            hwmon::energy(packages.iter().map(counter).collect()),
            throttling(&cpus, HEAT, ["core_throttle", "package_throttle"]),
            throttling(&cpus, POWER, ["core_power_limit", "package_power_limit"]),
            ecc(),
        ],
    }
}

//! How many threads a CPU runtime starts, and where they run.

use crate::device::description::Device;
use crate::results::record::POCL;
use crate::system::{affinity, host};
use crate::warn;
use std::sync::OnceLock;
use std::{env, fs};

/// PoCL 3.1 reads the first, and later releases the second.
const POCL_COUNTS: [&str; 2] = ["POCL_MAX_PTHREAD_COUNT", "POCL_CPU_MAX_CU_COUNT"];
const INTEL_COUNT: &str = "DPCPP_CPU_NUM_CUS";

/// Unset where the user has taken charge of PoCL's workers.
static SHOULD_PIN: OnceLock<()> = OnceLock::new();

/// The variables that limit a runtime to `threads`, or else PoCL to the CPUs that the process may use. It
/// would start a worker for every CPU of the machine.
pub(super) fn variables(threads: Option<usize>) -> Vec<(&'static str, String)> {
    let is_set = |name: &&str| env::var_os(name).is_some();
    if threads.is_none() && POCL_COUNTS.iter().chain(&["POCL_MAX_COMPUTE_UNITS"]).any(is_set) {
        return Vec::new();
    }
    if !is_set(&"POCL_AFFINITY") {
        SHOULD_PIN.get_or_init(|| ());
    }
    let names = POCL_COUNTS.into_iter().chain(threads.map(|_| INTEL_COUNT));
    names.map(|name| (name, threads.unwrap_or_else(host::usable_cpus).to_string())).collect()
}

/// Intel's runtime reports all its compute units however few it was told to use.
pub(super) fn intel_limit() -> Option<u32> {
    env::var(INTEL_COUNT).ok()?.parse().ok().filter(|&count| count > 0)
}

/// The other threads that have no name of their own. Before any work, those are PoCL's.
fn nameless_threads() -> Vec<i32> {
    let name = |task: &str| fs::read(format!("/proc/self/task/{task}/comm")).ok();
    let (main, tasks) =
        (std::process::id().to_string(), fs::read_dir("/proc/self/task").into_iter().flatten().flatten());
    let tasks = tasks.filter_map(|task| task.file_name().into_string().ok());
    tasks
        .filter(|task| *task != main && name(task) == name(&main))
        .filter_map(|task| task.parse().ok())
        .collect()
}

/// Unpinned, two of PoCL's workers often wake on one core and a short kernel takes twice as long. Its own
/// pinning puts worker i on CPU i, and aborts if that one is not allowed.
fn pin(device: &Device) -> bool {
    static PINNED: OnceLock<bool> = OnceLock::new();
    *PINNED.get_or_init(|| {
        let (workers, cpus) = (nameless_threads(), affinity::cores_first());
        if SHOULD_PIN.get().is_none() || workers.len() != device.compute_units() || workers.len() > cpus.len()
        {
            return env::var("POCL_AFFINITY").is_ok_and(|value| value == "1");
        }
        workers.iter().zip(cpus).all(|(&worker, cpu)| affinity::confine(worker, &[cpu]))
    })
}

/// Pins PoCL's workers, and says whether they are pinned. Another runtime gets a warning if it has not
/// kept to its limit.
pub(crate) fn settle(device: &Device, threads: Option<usize>) -> Option<bool> {
    let (units, name) = (device.compute_units(), &device.record.name);
    if let Some(threads) = threads.filter(|&threads| threads != units || !device.is_cpu()) {
        warn!("{name} cannot be limited to --threads {threads}, and uses its {units} compute units");
    } else if device.is_cpu() && units > host::usable_cpus() {
        warn!(
            "{name} runs {units} threads on {} usable CPUs; limit it by its own settings",
            host::usable_cpus()
        );
    }
    (device.record.platform == POCL).then(|| device.is_cpu() && pin(device))
}

//! Facts about the machine that the process runs on.

use crate::results::record::{Host, HostSetup};
use crate::system::os;
use crate::system::sysfs::{self, line};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::{env, fs};
use sysinfo::{CpuRefreshKind, MemoryRefreshKind, RefreshKind, System};

/// The starts of the names of variables that steer an OpenCL runtime.
const STEERING: &[&str] = &[
    "POCL_",
    "OCL_",
    "OPENCL_",
    "OCLGRIND_",
    "CL_CONFIG_",
    "DPCPP_CPU_",
    "RUSTICL_",
    "LP_NUM_THREADS",
    "CUDA_VISIBLE_DEVICES",
    "CUDA_DEVICE_",
    "CUDA_LAUNCH_",
    "CUDA_FORCE_",
    "GPU_MAX_",
    "GPU_DEVICE_",
    "AMD_OCL_",
    "HSA_",
    "ROCR_",
    "IGC_",
    "NEOReadDebugKeys",
    "ZE_AFFINITY_MASK",
];
/// Names with these words change no timing, and may hold a credential.
const UNRECORDED: &[&str] = &["CACHE_DIR", "TOKEN", "SECRET", "PASSWORD", "_KEY"];

/// The value on the first line of a `name: value` or `name=value` file that has this name.
pub(crate) fn field(path: &str, name: &str) -> Option<String> {
    fs::read_to_string(path).ok().filter(|_| cfg!(unix))?.lines().find_map(|line| {
        let (key, value) = line.split_once([':', '='])?;
        (key.trim() == name).then(|| value.trim().trim_matches('"').to_owned())
    })
}

pub fn name() -> String {
    System::host_name().unwrap_or_else(|| "unknown".into())
}

/// The identifier itself is meant to stay private.
pub fn id() -> Option<String> {
    Some(crate::base::digest::hex(format!("clmark {}", machine_uid::get().ok()?).as_bytes()))
}

/// How many threads can run at once, within the affinity mask and any quota.
pub fn usable_cpus() -> usize {
    let within_quota = std::thread::available_parallelism().map_or(1, usize::from);
    match os::allowed_cpus().len() {
        0 => within_quota,
        online => online.min(within_quota),
    }
}

/// The numbers that name a CPU's design, which a virtual machine's brand name often hides.
#[cfg(target_arch = "x86_64")]
pub fn cpu_model() -> Option<String> {
    let own = raw_cpuid::CpuId::new().get_feature_info()?;
    Some(format!("family {}, model {}, stepping {}", own.family_id(), own.model_id(), own.stepping_id()))
}

#[cfg(not(target_arch = "x86_64"))]
pub fn cpu_model() -> Option<String> {
    let part = |name| Some(format!("{name} {}", field("/proc/cpuinfo", &format!("CPU {name}"))?));
    Some(["implementer", "part", "revision"].map(part).into_iter().collect::<Option<Vec<_>>>()?.join(", "))
}

/// The bytes of data cache that these CPUs have between them, by level.
pub fn data_caches(cpus: &[usize]) -> BTreeMap<String, u64> {
    let mut totals = BTreeMap::new();
    for ((level, _), bytes) in cpus.iter().flat_map(|&cpu| os::data_caches(cpu)).collect::<BTreeMap<_, _>>() {
        *totals.entry(format!("L{level}")).or_default() += bytes;
    }
    totals
}

pub fn steering_variables() -> BTreeMap<String, String> {
    let text = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
    let steers = |name: &str| {
        STEERING.iter().any(|start| name.starts_with(start))
            && !UNRECORDED.iter().any(|word| name.contains(word))
    };
    env::vars_os().map(|(name, value)| (text(name), text(value))).filter(|(name, _)| steers(name)).collect()
}

/// The bytes that can be had without swapping.
pub fn free_memory() -> Option<u128> {
    let system = System::new_with_specifics(
        RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram()),
    );
    (system.total_memory() > 0).then(|| system.available_memory().into())
}

fn setup(system: &System) -> HostSetup {
    let (allowed, mut nodes) = (os::allowed_cpus(), os::nodes());
    let cpu = allowed.first().copied().unwrap_or(0);
    let has_several = nodes.len() > 1;
    nodes.retain(|_, cpus| {
        cpus.retain(|cpu| allowed.contains(cpu));
        has_several && !cpus.is_empty()
    });
    HostSetup {
        kernel_release: System::kernel_version(),
        cpu_model: cpu_model(),
        caches: data_caches(&[cpu]),
        memory_bytes: system.total_memory(),
        governor: line(sysfs::of_cpu(cpu, "cpufreq/scaling_governor")),
        huge_pages: crate::system::pages::huge_page_mode(),
        allowed_cpus: (!allowed.is_empty()).then(|| sysfs::list_text(&allowed)),
        numa_nodes: nodes.iter().map(|(node, cpus)| (node.to_string(), sysfs::list_text(cpus))).collect(),
        cpu_quota: crate::system::cgroup::own(crate::system::cgroup::cpu_quota),
        environment: steering_variables(),
    }
}

pub fn describe(label: Option<&str>) -> Host {
    let wanted = RefreshKind::nothing()
        .with_cpu(CpuRefreshKind::nothing())
        .with_memory(MemoryRefreshKind::nothing().with_ram());
    let system = System::new_with_specifics(wanted);
    let brand = system.cpus().first().map(|cpu| cpu.brand().trim()).filter(|brand| !brand.is_empty());
    Host {
        label: label.map_or_else(name, str::to_owned),
        cpu: brand.unwrap_or(env::consts::ARCH).into(),
        cores: usable_cpus() as u32,
        os: field("/etc/os-release", "PRETTY_NAME")
            .or_else(System::long_os_version)
            .unwrap_or_else(|| env::consts::OS.into()),
        setup: Some(setup(&system)),
    }
}

pub(crate) fn path_from_env(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// The user's cache folder. PoCL goes by the environment alone, so Linux with no home has none.
pub fn cache_folder() -> Option<PathBuf> {
    let is_homeless = cfg!(target_os = "linux") && path_from_env("HOME").is_none();
    path_from_env("XDG_CACHE_HOME").or_else(|| dirs::cache_dir().filter(|_| !is_homeless))
}

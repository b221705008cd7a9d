//! What Windows tells of its CPUs and of this process. `unix.rs` has the same functions, and says what each gives.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::windows::ffi::OsStringExt;
use std::path::PathBuf;
use std::process::Command;
use std::ptr::{null, null_mut};
use std::sync::{LazyLock, Once};
use windows_sys::Win32::Foundation::{CloseHandle, FILETIME};
use windows_sys::Win32::Graphics::Gdi::{DISPLAY_DEVICEW, EnumDisplayDevicesW};
use windows_sys::Win32::System::Diagnostics::Debug::{SEM_NOGPFAULTERRORBOX, SetErrorMode};
use windows_sys::Win32::System::JobObjects as jobs;
use windows_sys::Win32::System::LibraryLoader::GetModuleFileNameW;
use windows_sys::Win32::System::ProcessStatus::K32EnumProcessModules;
use windows_sys::Win32::System::SystemInformation::{
    self as facts, GROUP_AFFINITY, SYSTEM_LOGICAL_PROCESSOR_INFORMATION_EX,
};
use windows_sys::Win32::System::Threading as threads;

/// Windows numbers its CPUs within groups of so many.
const GROUP: usize = 64;
const MOST_LIBRARIES: usize = 1024;
const LONGEST_PATH: usize = 32_768;
const FILE_TIME_S: f64 = 1e-7;

/// Each part has its CPUs.
#[derive(Default)]
struct Layout {
    cores: Vec<Vec<usize>>,
    sockets: Vec<Vec<usize>>,
    nodes: BTreeMap<usize, Vec<usize>>,
    caches: Vec<((u64, Vec<usize>), u64)>,
}

static LAYOUT: LazyLock<Layout> = LazyLock::new(layout);

fn cpus_of(affinity: GROUP_AFFINITY) -> Vec<usize> {
    (0..GROUP)
        .filter(|bit| affinity.Mask >> bit & 1 == 1)
        .map(|bit| GROUP * usize::from(affinity.Group) + bit)
        .collect()
}

fn layout() -> Layout {
    type Entry = SYSTEM_LOGICAL_PROCESSOR_INFORMATION_EX;
    let (mut layout, mut length) = (Layout::default(), 0);
    // SAFETY: with no buffer, the call only gives the length that it needs.
    unsafe { facts::GetLogicalProcessorInformationEx(facts::RelationAll, null_mut(), &mut length) };
    // Entries differ in length, so the last may be shorter than the type.
    let mut bytes = vec![0u64; (length as usize + size_of::<Entry>()).div_ceil(8)];
    // SAFETY: the buffer is aligned, and longer than the call is told.
    if unsafe {
        facts::GetLogicalProcessorInformationEx(facts::RelationAll, bytes.as_mut_ptr().cast(), &mut length)
    } == 0
    {
        return layout;
    }
    let mut at = 0;
    while at < length as usize {
        // SAFETY: an entry starts here, and a whole one's room follows. Its fields are plain numbers, whichever kind it is.
        let (entry, part, node, cache) = unsafe {
            let entry = bytes.as_ptr().byte_add(at).cast::<Entry>().read_unaligned();
            let (node, cache) = (entry.Anonymous.NumaNode, entry.Anonymous.Cache);
            (
                entry,
                entry.Anonymous.Processor,
                (node.NodeNumber, node.Anonymous.GroupMask),
                (cache, cache.Anonymous.GroupMask),
            )
        };
        match entry.Relationship {
            facts::RelationProcessorCore => layout.cores.push(cpus_of(part.GroupMask[0])),
            facts::RelationProcessorPackage => layout.sockets.push(cpus_of(part.GroupMask[0])),
            facts::RelationNumaNode => {
                layout.nodes.entry(node.0 as usize).or_default().extend(cpus_of(node.1))
            }
            facts::RelationCache if [facts::CacheData, facts::CacheUnified].contains(&cache.0.Type) => {
                layout.caches.push(((cache.0.Level.into(), cpus_of(cache.1)), cache.0.CacheSize.into()));
            }
            _ => {}
        }
        at += (entry.Size as usize).max(1);
    }
    layout
}

/// An affinity mask covers one group, so a machine with more is taken whole.
pub fn allowed_cpus() -> Vec<usize> {
    let (mut cpus, mut own, mut all) = (LAYOUT.cores.concat(), 0, 0);
    // SAFETY: the call fills two numbers.
    let has_mask =
        unsafe { threads::GetProcessAffinityMask(threads::GetCurrentProcess(), &mut own, &mut all) } != 0;
    if has_mask && cpus.iter().all(|&cpu| cpu < GROUP) {
        cpus.retain(|cpu| own >> cpu & 1 == 1);
    }
    cpus.sort_unstable();
    cpus
}

pub fn nodes() -> BTreeMap<usize, Vec<usize>> {
    LAYOUT.nodes.clone()
}

pub fn core_and_socket(cpu: usize) -> (Option<usize>, Option<usize>) {
    let core = LAYOUT.cores.iter().find(|core| core.contains(&cpu));
    (core.map(|core| core[0]), LAYOUT.sockets.iter().position(|socket| socket.contains(&cpu)))
}

pub fn data_caches(cpu: usize) -> Vec<((u64, Vec<usize>), u64)> {
    LAYOUT.caches.iter().filter(|((_, sharers), _)| sharers.contains(&cpu)).cloned().collect()
}

/// A thread can have the CPUs of one group, so it gets those in the first CPU's.
pub fn confine(thread: i32, cpus: &[usize]) -> bool {
    let Some(group) = cpus.first().map(|cpu| cpu / GROUP) else { return false };
    let mask = cpus.iter().filter(|&cpu| cpu / GROUP == group).fold(0, |mask, cpu| mask | 1 << (cpu % GROUP));
    let affinity = GROUP_AFFINITY { Mask: mask, Group: group as u16, Reserved: [0; 3] };
    let rights = threads::THREAD_SET_INFORMATION | threads::THREAD_QUERY_INFORMATION;
    // SAFETY: the calls only read the affinity, and refuse a handle that could not be opened.
    unsafe {
        let handle = threads::OpenThread(
            rights,
            0,
            if thread == 0 { threads::GetCurrentThreadId() } else { thread as u32 },
        );
        let has_agreed = threads::SetThreadGroupAffinity(handle, &affinity, null_mut()) != 0;
        CloseHandle(handle);
        has_agreed
    }
}

pub fn this_thread() -> Option<i32> {
    // SAFETY: the call has no preconditions.
    Some(unsafe { threads::GetCurrentThreadId() } as i32)
}

/// Windows sums all the CPUs of a group, so this is known only where the process has them all.
pub fn idle_and_stolen_s(cpus: &[usize]) -> Option<[f64; 2]> {
    let mut idle = FILETIME::default();
    // SAFETY: the call fills the one time that it is given.
    let is_known = unsafe { threads::GetSystemTimes(&mut idle, null_mut(), null_mut()) } != 0;
    let ticks = u64::from(idle.dwHighDateTime) << 32 | u64::from(idle.dwLowDateTime);
    (is_known && cpus.len() <= GROUP && cpus.len() == LAYOUT.cores.concat().len())
        .then_some([FILE_TIME_S * ticks as f64, 0.0])
}

pub fn time_in_queue_s(_thread: i32) -> Option<f64> {
    None
}

pub fn running_threads() -> Option<usize> {
    None
}

pub fn loaded_libraries() -> Vec<PathBuf> {
    let (mut modules, mut bytes, mut path) = ([null_mut(); MOST_LIBRARIES], 0, vec![0; LONGEST_PATH]);
    // SAFETY: the call is told the array's size.
    unsafe {
        K32EnumProcessModules(
            threads::GetCurrentProcess(),
            modules.as_mut_ptr(),
            size_of_val(&modules) as u32,
            &mut bytes,
        )
    };
    let path_of = |module| {
        // SAFETY: the call is told the buffer's length, and refuses a module that has gone.
        let length = unsafe { GetModuleFileNameW(module, path.as_mut_ptr(), LONGEST_PATH as u32) };
        OsString::from_wide(&path[..length as usize]).into()
    };
    modules.into_iter().take_while(|module| !module.is_null()).map(path_of).collect()
}

/// An adapter's identifier starts as `PCI\VEN_10DE`.
pub fn gpu_vendors() -> Vec<u16> {
    let identifier = |index| {
        let mut adapter = DISPLAY_DEVICEW { cb: size_of::<DISPLAY_DEVICEW>() as u32, ..Default::default() };
        // SAFETY: the structure says its own size.
        (unsafe { EnumDisplayDevicesW(null(), index, &mut adapter, 0) } != 0)
            .then(|| String::from_utf16_lossy(&adapter.DeviceID))
    };
    let vendor =
        |identifier: String| u16::from_str_radix(identifier.split_once("VEN_")?.1.get(..4)?, 16).ok();
    (0..).map_while(identifier).filter_map(vendor).collect()
}

/// This process joins a job that ends with it, and its children are born into that. They also inherit its refusal of the
/// dialogue that would keep a crashed one waiting.
pub fn tie_to_parent(_: &mut Command) {
    static JOINED: Once = Once::new();
    let mut limits = jobs::JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    limits.BasicLimitInformation.LimitFlags = jobs::JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
    // SAFETY: the limits are only read, within the size that is given. The job's handle is meant to stay open.
    JOINED.call_once(|| unsafe {
        let (job, bytes) = (jobs::CreateJobObjectW(null(), null()), size_of_val(&limits) as u32);
        jobs::SetInformationJobObject(
            job,
            jobs::JobObjectExtendedLimitInformation,
            (&raw const limits).cast(),
            bytes,
        );
        jobs::AssignProcessToJobObject(job, threads::GetCurrentProcess());
        SetErrorMode(SEM_NOGPFAULTERRORBOX);
    });
}

/// The console has sent its Ctrl-C to the child too.
pub fn ask_to_end(_process: u32) {}

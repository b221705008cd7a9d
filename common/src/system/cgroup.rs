//! The limits of a process's control groups, in versions 1 and 2. `membership` is `/proc/self/cgroup`.

use std::fs;
use std::path::{Path, PathBuf};

/// Asks about this process.
pub fn own<T>(limit: fn(&Path, &str) -> Option<T>) -> Option<T> {
    limit(Path::new("/sys/fs/cgroup"), &fs::read_to_string("/proc/self/cgroup").ok()?)
}

/// The folders of the process's group and of those above it.
fn folders(mount: &Path, membership: &str, controller: &str) -> Vec<PathBuf> {
    let hierarchy = |line: &str| {
        let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
        let root = match controllers {
            "" => mount.to_owned(),
            _ if controllers.split(',').any(|name| name == controller) => mount.join(controller),
            _ => return None,
        };
        Some(Path::new(group.trim_start_matches('/')).ancestors().map(|up| root.join(up)).collect::<Vec<_>>())
    };
    membership.lines().filter_map(hierarchy).flatten().collect()
}

fn number(folder: &Path, file: &str, word: usize) -> Option<u128> {
    fs::read_to_string(folder.join(file)).ok()?.split_whitespace().nth(word)?.parse().ok()
}

/// The bytes that the tightest group still allows.
pub fn memory_room(mount: &Path, membership: &str) -> Option<u128> {
    let room = |folder: &Path, limits: &[&str], usage: &str, caches: [&str; 2]| {
        let stat = fs::read_to_string(folder.join("memory.stat")).unwrap_or_default();
        let fields = stat.lines().filter_map(|line| line.split_once(' '));
        let cached = fields.filter(|(name, _)| caches.contains(name));
        let reclaimable: u128 =
            cached.filter_map(|(_, bytes)| bytes.parse::<u64>().ok()).map(u128::from).sum();
        let used = number(folder, usage, 0).unwrap_or(0).saturating_sub(reclaimable);
        Some(limits.iter().filter_map(|limit| number(folder, limit, 0)).min()?.saturating_sub(used))
    };
    // Past `memory.high` a process is not killed, but is slowed to a crawl.
    let in_either_version = |folder: &PathBuf| {
        room(folder, &["memory.max", "memory.high"], "memory.current", ["inactive_file", "active_file"])
            .or_else(|| {
                let caches = ["total_inactive_file", "total_active_file"];
                room(folder, &["memory.limit_in_bytes"], "memory.usage_in_bytes", caches)
            })
    };
    folders(mount, membership, "memory").iter().filter_map(in_either_version).min()
}

/// How many CPUs' worth of time the tightest group allows.
pub fn cpu_quota(mount: &Path, membership: &str) -> Option<f64> {
    let quota = |folder: &PathBuf| {
        let (quota, period) = (number(folder, "cpu.max", 0).zip(number(folder, "cpu.max", 1)))
            .or_else(|| number(folder, "cpu.cfs_quota_us", 0).zip(number(folder, "cpu.cfs_period_us", 0)))?;
        Some(quota as f64 / period.max(1) as f64)
    };
    folders(mount, membership, "cpu").iter().filter_map(quota).min_by(f64::total_cmp)
}

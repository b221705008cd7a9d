//! Facts about the machine that the process runs on.

use crate::record::Host;
use std::path::PathBuf;
use std::{env, fs};

/// The value on the first line of a `name: value` or `name=value` file that has this name.
pub(crate) fn field(path: &str, name: &str) -> Option<String> {
    fs::read_to_string(path).ok()?.lines().find_map(|line| {
        let (key, value) = line.split_once([':', '='])?;
        (key.trim() == name).then(|| value.trim().trim_matches('"').to_owned())
    })
}

fn name() -> String {
    let from_file = fs::read_to_string("/proc/sys/kernel/hostname").ok();
    let from_command =
        || String::from_utf8(std::process::Command::new("hostname").output().ok()?.stdout).ok();
    from_file.or_else(from_command).map_or_else(|| "unknown".into(), |name| name.trim().to_owned())
}

pub fn describe(label: Option<&str>) -> Host {
    Host {
        label: label.map_or_else(name, str::to_owned),
        cpu: field("/proc/cpuinfo", "model name").unwrap_or_else(|| env::consts::ARCH.into()),
        cores: std::thread::available_parallelism().map_or(1, |cores| cores.get() as u32),
        os: field("/etc/os-release", "PRETTY_NAME").unwrap_or_else(|| env::consts::OS.into()),
    }
}

pub(crate) fn path_from_env(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// The user's cache folder, if the environment names one.
pub fn cache_folder() -> Option<PathBuf> {
    path_from_env("XDG_CACHE_HOME")
        .or_else(|| path_from_env("HOME").map(|home| home.join(".cache")))
        .or_else(|| path_from_env("LOCALAPPDATA"))
}

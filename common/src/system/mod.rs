//! The host and the process.

pub mod affinity;
pub mod cgroup;
pub mod host;
pub mod instructions;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
pub mod os;
pub mod pages;
pub mod signal;
pub mod sysfs;
pub mod topology;

pub mod conditions;
#[cfg(feature = "opencl")]
pub mod loaded_code;
#[cfg(feature = "opencl")]
pub mod sensors;

//! The host and the process.

pub mod affinity;
pub mod cgroup;
pub mod host;
pub mod instructions;
pub mod pages;
pub mod signal;
pub mod sysfs;
pub mod topology;

#[cfg(feature = "opencl")]
pub mod child;
pub mod conditions;
#[cfg(feature = "opencl")]
pub mod loaded_code;
#[cfg(feature = "opencl")]
pub mod sensors;

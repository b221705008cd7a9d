//! The host and the process.

pub mod affinity;
pub mod cgroup;
pub mod host;
pub mod instructions;
pub mod signal;

#[cfg(feature = "opencl")]
pub mod conditions;
#[cfg(feature = "opencl")]
pub mod loaded_code;

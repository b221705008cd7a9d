//! Taking samples of instances, and recording them.

pub mod protocol;

#[cfg(feature = "opencl")]
pub mod cache;
#[cfg(feature = "opencl")]
mod checker;
#[cfg(feature = "opencl")]
pub mod harness;
#[cfg(feature = "opencl")]
pub mod instance;
#[cfg(feature = "opencl")]
pub mod job;
#[cfg(feature = "opencl")]
pub mod ladder;
#[cfg(feature = "opencl")]
pub mod observer;
#[cfg(feature = "opencl")]
pub mod report;
#[cfg(feature = "opencl")]
pub mod sampler;
#[cfg(feature = "opencl")]
mod shortcut;
#[cfg(feature = "opencl")]
mod soak;
#[cfg(feature = "opencl")]
pub mod timing;
#[cfg(feature = "opencl")]
pub(crate) mod turns;
#[cfg(feature = "opencl")]
pub mod workload;

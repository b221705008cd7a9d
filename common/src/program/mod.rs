//! An executable from its arguments to its exit status.

pub mod effect;
pub mod exit;

#[cfg(feature = "opencl")]
pub mod app;
#[cfg(feature = "opencl")]
pub mod aside;
#[cfg(feature = "opencl")]
pub mod benchmark;
#[cfg(feature = "opencl")]
pub mod cli;
#[cfg(feature = "opencl")]
mod headline;
#[cfg(feature = "opencl")]
mod interruption;
#[cfg(feature = "opencl")]
mod supervisor;

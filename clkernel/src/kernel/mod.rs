//! A manifest's kernels on a device.

pub mod buffers;
pub mod files;
pub mod signature;

//! A small layer over OpenCL 1.2 that owns its unsafe calls.
//!
//! It keeps host memory and handles valid. It cannot vouch for a kernel's own indexing, which the
//! Oclgrind tests check.

mod buffer;
mod context;
mod digest;
mod integrity;
mod launch;
mod mapped;
mod memory;
mod timeline;
mod transfer;

pub use buffer::Buffer;
pub use context::{Context, Program, Queue};
pub(crate) use launch::GroupLimit;
pub use launch::{Arg, Grid, Launch};
pub use mapped::Mapped;
pub use memory::GUARD_BYTES;
pub use timeline::{DeviceTime, Event, Timeline};
pub use transfer::{Transfers, transfer};

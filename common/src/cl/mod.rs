//! A small layer over OpenCL 1.2 that owns its unsafe calls.
//!
//! It keeps host memory and handles valid. It cannot vouch for a kernel's own indexing, which the
//! Oclgrind tests check.

pub mod admission;
mod audit;
mod buffer;
mod context;
mod digest;
pub mod image;
mod inspection;
mod integrity;
mod launch;
mod mapped;
pub(crate) mod memory;
mod program;
mod queue;
mod roll_call;
pub mod signature;
mod timeline;
mod transfer;

pub(crate) use audit::{Auditor, Output};
pub use buffer::Buffer;
pub use context::Context;
pub(crate) use launch::GroupLimit;
pub use launch::{Arg, Grid, Launch};
pub use mapped::Mapped;
pub use program::Program;
pub use queue::{Event, Queue};
pub use timeline::{DeviceTime, Timeline};
pub use transfer::{Transfers, transfer};

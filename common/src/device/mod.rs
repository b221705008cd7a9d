//! OpenCL devices: what they report, and which of them the user means.

mod advice;
pub mod caches;
mod description;
mod discovery;
mod identity;
mod limits;
mod own_runtime;
pub(crate) mod pocl;
pub mod selection;
mod vectors;
pub mod workers;

pub use description::Device;
pub use discovery::all;

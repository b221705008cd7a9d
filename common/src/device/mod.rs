//! OpenCL devices: what they report, and which of them the user means.

mod caches;
mod description;
mod discovery;
pub(crate) mod pocl;
pub(crate) mod selection;
pub(crate) mod workers;

pub use description::Device;
pub use discovery::all;

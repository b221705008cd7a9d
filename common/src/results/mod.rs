//! What a run records. Nothing here needs OpenCL.

pub mod ceiling;
pub mod flag;
pub mod preview;
pub mod record;
pub mod role;
pub mod sensors;
pub mod soak;
pub mod stats;

//! What a run records. Nothing here needs OpenCL.

pub mod ceiling;
pub mod check;
pub mod flag;
pub mod matrix_units;
pub mod outcome;
pub mod preview;
pub mod record;
pub mod role;
pub mod sensors;
pub mod soak;
pub mod stats;

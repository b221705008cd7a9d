//! Everything that is shown or saved.

pub mod atomic;
pub mod console;
pub mod json;
pub mod layout;
pub mod lock;
pub mod progress;
#[cfg(feature = "opencl")]
pub mod result_file;
pub mod table;

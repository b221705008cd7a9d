//! What clmark's executables share. A benchmark implements `app::Benchmark`; the harness owns clocks,
//! statistics, rates and files.

pub mod count;
pub mod exit;
pub mod output;
pub mod record;
pub mod stats;
pub mod verify;

#[cfg(feature = "opencl")]
pub mod app;
#[cfg(feature = "opencl")]
pub mod cl;
#[cfg(feature = "opencl")]
pub mod cli;
#[cfg(feature = "opencl")]
pub mod device;
#[cfg(feature = "opencl")]
pub mod harness;
#[cfg(feature = "opencl")]
pub mod host;
#[cfg(feature = "opencl")]
pub mod memory;
#[cfg(feature = "opencl")]
pub mod report;
#[cfg(feature = "opencl")]
pub mod target;
#[cfg(feature = "opencl")]
pub mod timing;

#[cfg(feature = "testing")]
pub mod testing;

pub use serde_json;

/// Builds a result's `params` from `"name" => value` pairs.
#[macro_export]
macro_rules! fields {
    ($($name:literal => $value:expr),* $(,)?) => {
        $crate::record::Fields::from([$(($name.to_owned(), $crate::serde_json::json!($value))),*])
    };
}

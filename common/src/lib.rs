//! What clmark's executables share. A benchmark implements `app::Benchmark`; the harness owns clocks,
//! statistics, rates and files.

pub mod affinity;
pub mod cgroup;
#[cfg(feature = "opencl")]
pub mod config;
pub mod count;
pub mod digest;
pub mod exit;
pub mod flag;
pub mod host;
pub mod knob;
pub mod output;
pub mod record;
pub mod role;
pub mod signal;
pub mod stats;
pub mod turns;
pub mod verify;

#[cfg(feature = "opencl")]
pub mod app;
#[cfg(feature = "opencl")]
pub mod cl;
#[cfg(feature = "opencl")]
pub mod cli;
#[cfg(feature = "opencl")]
pub mod conditions;
#[cfg(feature = "opencl")]
pub mod device;
#[cfg(feature = "opencl")]
pub mod harness;
#[cfg(feature = "opencl")]
mod interruption;
#[cfg(feature = "opencl")]
pub mod job;
#[cfg(feature = "opencl")]
pub mod ladder;
#[cfg(feature = "opencl")]
pub mod memory;
#[cfg(feature = "opencl")]
pub mod real;
#[cfg(feature = "opencl")]
pub mod report;
#[cfg(feature = "opencl")]
pub mod sampler;
#[cfg(feature = "opencl")]
pub mod target;
#[cfg(feature = "opencl")]
pub mod timing;
#[cfg(feature = "opencl")]
mod turn_taking;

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

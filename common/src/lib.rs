//! What clmark's executables share. A benchmark implements `program::benchmark::Benchmark`; the harness owns
//! clocks, statistics, rates and files. `docs/internals/architecture.md` gives the order of the layers.

pub mod base;
pub mod measure;
pub mod output;
pub mod program;
pub mod results;
pub mod system;

#[cfg(feature = "opencl")]
pub mod check;
#[cfg(feature = "opencl")]
pub mod cl;
#[cfg(feature = "opencl")]
pub mod device;
#[cfg(feature = "opencl")]
pub mod kernel;
#[cfg(feature = "opencl")]
pub mod tune;

#[cfg(feature = "testing")]
pub mod testing;

pub use serde_json;

/// Builds a result's `params` from `"name" => value` pairs.
#[macro_export]
macro_rules! fields {
    ($($name:expr => $value:expr),* $(,)?) => {
        $crate::results::record::Fields::from([$(($name.to_owned(), $crate::serde_json::json!($value))),*])
    };
}

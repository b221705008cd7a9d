//! Overlap of transfers and many small kernels, after SYCL-Bench's `blocked_transform`.

mod args;
mod benchmark;
mod csv_file;
mod host_array;
mod in_place;
mod legacy;
mod overheads;
mod overlap;
mod pipeline;
mod probe;
mod problem;
mod reference;
mod staged;
mod variants;
mod workload;

pub use benchmark::BlockedTransform;

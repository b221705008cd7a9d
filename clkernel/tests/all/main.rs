//! The crate's tests, in one executable, since linking each takes seconds.

mod arrays;
mod broken_kernels;
mod command_line;
mod comparisons;
mod correctness;
mod examples;
mod images;
mod init;
mod inputs;
mod manifests;
mod oclgrind;
mod pipelines;
mod sensitivity;
mod structs;

//! The crate's tests, in one executable, since linking each takes seconds.

mod arrays;
mod broken_kernels;
mod command_line;
mod correctness;
mod examples;
mod init;
mod manifests;
mod oclgrind;
mod sensitivity;

//! The crate's tests, in one executable, since linking each takes seconds.

mod broken_kernels;
mod command_line;
mod conventions;
mod correctness;
mod oclgrind;
mod sensors;

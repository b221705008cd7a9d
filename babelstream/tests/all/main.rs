//! The crate's tests, in one executable, since linking each takes seconds.

mod broken_kernels;
mod command_line;
mod correctness;
mod oclgrind;

//! The crate's tests, in one executable, since linking each takes seconds.

mod broken_kernels;
mod command_line;
mod correctness;
mod int4;
mod layer_correctness;
mod layer_faults;
mod matrix_models;
mod oclgrind;
mod tuning;

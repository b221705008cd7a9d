//! Checks, times and tunes any OpenCL kernel, as a manifest describes it.

mod answers;
mod args;
mod benchmark;
mod check;
mod init;
mod kernel;
mod manifest;
mod prepare;
mod roofline;
mod shares;
mod sized;
mod tune;
mod workload;

fn main() -> std::process::ExitCode {
    // SAFETY: no other thread has started.
    unsafe { common::program::app::main::<benchmark::ClKernel>() }
}

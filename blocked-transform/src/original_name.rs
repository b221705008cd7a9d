//! The same program under the file name by which SYCL-Bench's `run-suite` looks up its sizes.

fn main() -> std::process::ExitCode {
    // SAFETY: no other thread has started.
    unsafe { common::program::app::main::<blocked_transform::BlockedTransform>() }
}

//! Overlap of transfers and many small kernels, after SYCL-Bench's `blocked_transform`.

fn main() -> std::process::ExitCode {
    // SAFETY: no other thread has started.
    unsafe { common::program::app::main::<blocked_transform::BlockedTransform>() }
}

//! The matrix product, from a triple loop to tensor cores.

fn main() -> std::process::ExitCode {
    // SAFETY: no other thread has started.
    unsafe { common::program::app::main::<matrix_mul::MatrixMul>() }
}

//! Memory bandwidth, based on a variant of the BabelStream benchmark code.

fn main() -> std::process::ExitCode {
    // SAFETY: no other thread has started.
    unsafe { common::program::app::main::<babelstream::BabelStream>() }
}

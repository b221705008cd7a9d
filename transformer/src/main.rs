//! Tokens a second for a language model's shape, after llama.cpp's `llama-bench`.

mod args;
mod attention_alone;
mod benchmark;
mod check;
mod decoder;
mod lists;
mod model;
mod portion;
mod problem;
mod table;
mod weights;
mod workload;

fn main() -> std::process::ExitCode {
    // SAFETY: no other thread has started.
    unsafe { common::program::app::main::<benchmark::Transformer>() }
}

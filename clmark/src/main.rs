//! Starts the benchmarks as processes, and compares what they record. It needs no OpenCL.

mod ab;
mod args;
mod cases;
mod folder;
mod manifest;
mod process;
mod progress;
mod setup;
mod sweep;

use args::{Args, Command};
use clap::{CommandFactory, Parser};
use common::exit;
use common::output::console;

fn run(args: Args) -> anyhow::Result<u8> {
    match args.command {
        Some(Command::Sweep(args)) => sweep::run(&args),
        Some(Command::Ab(args)) => ab::run(&args),
        Some(Command::Compare(args)) => compare::run("clmark compare", &args),
        None => {
            args.completions.into_iter().for_each(|shell| console::print_completions(shell, Args::command()));
            Ok(exit::PASSED)
        }
    }
}

fn main() -> std::process::ExitCode {
    let outcome = run(Args::parse());
    if process::is_interrupted() {
        console::to_stderr(format_args!("\ninterrupted; run the same command to go on"));
        return exit::INTERRUPTED.into();
    }
    exit::conclude(outcome)
}

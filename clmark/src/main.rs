//! Starts the benchmarks as processes, and compares what they record. It needs no OpenCL.

mod ab;
mod args;
mod cases;
mod run;
mod selftest;
mod soak;
mod store;
mod sweep;

use crate::run::process;
use args::{Args, Command};
use clap::{CommandFactory, Parser};
use common::output::console;
use common::program::exit;

fn run(args: Args) -> anyhow::Result<u8> {
    match args.command {
        Some(Command::Sweep(args)) => sweep::run(&args),
        Some(Command::Ab(args)) => ab::run(&args),
        Some(Command::Soak(args)) => soak::run(&args),
        Some(Command::Selftest(args)) => selftest::run(&args),
        Some(Command::Compare(args)) => compare::run("clmark compare", &args),
        Some(Command::History(args)) => compare::history::run(&args),
        None => {
            args.completions.into_iter().for_each(|shell| console::print_completions(shell, Args::command()));
            Ok(exit::PASSED)
        }
    }
}

fn main() -> std::process::ExitCode {
    // Windows leaves wildcards to each program.
    let args = Args::parse_from(wild::args_os());
    let cure = if matches!(args.command, Some(Command::Soak(_) | Command::Selftest(_))) {
        ""
    } else {
        "; run the same command to go on"
    };
    let outcome = run(args);
    if process::is_interrupted() {
        console::to_stderr(format_args!("\ninterrupted{cure}"));
        return exit::INTERRUPTED.into();
    }
    exit::conclude(outcome)
}

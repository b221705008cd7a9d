//! The `compare` program, which is also `clmark compare`.

use clap::Parser;

fn main() -> std::process::ExitCode {
    common::program::exit::conclude(compare::run("compare", &compare::Args::parse_from(wild::args_os())))
}

//! Exit statuses.

use crate::base::error::BadInput;
use crate::base::text::abridged;

pub const PASSED: u8 = 0;
pub const WRONG_RESULT: u8 = 1;
pub const BAD_INPUT: u8 = 2;
pub const SYSTEM_ERROR: u8 = 3;
/// A gate could neither show nor rule out a slowdown.
pub const UNDECIDED: u8 = 4;
pub const INTERRUPTED: u8 = 130;

/// Prints the outcome's error, if any, and gives the status to exit with.
pub fn conclude(outcome: anyhow::Result<u8>) -> std::process::ExitCode {
    let outcome = outcome.and_then(|status| crate::output::console::check_written().map(|()| status));
    let status = outcome.unwrap_or_else(|error| {
        crate::output::console::to_stderr(format_args!("error: {}", abridged(&format!("{error:#}"))));
        if error.is::<BadInput>() { BAD_INPUT } else { SYSTEM_ERROR }
    });
    status.into()
}

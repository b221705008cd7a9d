//! Exit statuses, and the kinds of error that choose among them.

use std::fmt;

pub const PASSED: u8 = 0;
pub const WRONG_RESULT: u8 = 1;
pub const BAD_INPUT: u8 = 2;
pub const SYSTEM_ERROR: u8 = 3;
/// A strict gate could neither show nor rule out a slowdown.
pub const UNDECIDED: u8 = 4;
pub const INTERRUPTED: u8 = 130;

/// The user asked for something that makes no sense.
#[derive(Debug)]
pub struct BadInput(pub String);

/// The device cannot run this case, though it may run others.
#[derive(Debug)]
pub struct Unsupported(pub String);

impl BadInput {
    /// Blames the user for an error.
    pub fn from_error(error: anyhow::Error) -> Self {
        Self(format!("{error:#}"))
    }
}

impl fmt::Display for BadInput {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl fmt::Display for Unsupported {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for BadInput {}
impl std::error::Error for Unsupported {}

/// Returns early with an [`Unsupported`] error.
#[macro_export]
macro_rules! unsupported {
    ($($reason:tt)*) => { return Err($crate::exit::Unsupported(format!($($reason)*)).into()) };
}

/// Prints the outcome's error, if any, and gives the status to exit with.
pub fn conclude(outcome: anyhow::Result<u8>) -> std::process::ExitCode {
    let outcome = outcome.and_then(|status| crate::output::console::check_written().map(|()| status));
    let status = outcome.unwrap_or_else(|error| {
        crate::output::console::to_stderr(format_args!("error: {error:#}"));
        if error.is::<BadInput>() { BAD_INPUT } else { SYSTEM_ERROR }
    });
    status.into()
}

/// Copies an error that ends several cases at once.
pub fn duplicate(error: &anyhow::Error) -> anyhow::Error {
    let message = format!("{error:#}");
    if error.is::<Unsupported>() { Unsupported(message).into() } else { anyhow::Error::msg(message) }
}

//! The kinds of error that decide a status.

use std::fmt;

/// The user asked for something that makes no sense.
#[derive(Debug)]
pub struct BadInput(pub String);

/// The device cannot run this instance, though it may run others.
#[derive(Debug)]
pub struct Unsupported(pub String);

/// The instance needs more memory than there is now.
#[derive(Debug)]
pub struct DoesNotFit(pub String);

impl fmt::Display for DoesNotFit {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for DoesNotFit {}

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
    ($($reason:tt)*) => { return Err($crate::base::error::Unsupported(format!($($reason)*)).into()) };
}

/// Whether the device cannot run the instance, for any cause.
pub fn is_unsupported(error: &anyhow::Error) -> bool {
    error.is::<Unsupported>() || error.is::<DoesNotFit>()
}

/// Copies an error that ends several instances at once.
pub fn duplicate(error: &anyhow::Error) -> anyhow::Error {
    match format!("{error:#}") {
        message if error.is::<DoesNotFit>() => DoesNotFit(message).into(),
        message if error.is::<Unsupported>() => Unsupported(message).into(),
        message => anyhow::Error::msg(message),
    }
}

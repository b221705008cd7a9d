//! How a gate ends.

use common::program::exit;

/// Each text is one line for the user.
pub enum Decision {
    Passed(Vec<String>),
    Regressed { regressions: Vec<String>, cure: Option<&'static str> },
    BadNodes { faults: Vec<String>, cure: Option<&'static str> },
    Undecided(Vec<String>),
}

pub const ALLOW_MISSING: &str = "if what is missing was left out on purpose, add --allow-missing";

/// The exit status after some gates. A failure outweighs a doubt.
pub fn exit_status(decisions: &[Decision]) -> u8 {
    let failure = |decision: &Decision| match decision {
        Decision::Passed(_) => None,
        Decision::Regressed { .. } | Decision::BadNodes { .. } => Some(exit::WRONG_RESULT),
        Decision::Undecided(_) => Some(exit::UNDECIDED),
    };
    decisions.iter().filter_map(failure).min().unwrap_or(exit::PASSED)
}

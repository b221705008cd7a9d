//! How a gate ends.

use common::program::exit;

#[derive(Clone, Copy, PartialEq)]
pub enum Verdict {
    Passed,
    Regressed,
    BadDevices,
    Undecided,
}

/// Something that kept a gate from passing.
#[derive(Clone)]
pub struct Reason {
    pub machine: String,
    /// The title of the row that the text is said of. Without one, the text is a whole clause.
    pub row: Option<String>,
    pub text: String,
    /// The row's own figures, where the text is true of several.
    pub detail: Option<String>,
    pub cure: Option<String>,
}

pub struct Decision {
    pub verdict: Verdict,
    /// What is said of the whole.
    pub lines: Vec<String>,
    pub reasons: Vec<Reason>,
}

pub const ALLOW_MISSING: &str = "if what is missing was left out on purpose, add --allow-missing";

impl Reason {
    pub fn of_machine(machine: &str, text: impl Into<String>) -> Self {
        Self { machine: machine.into(), row: None, text: text.into(), detail: None, cure: None }
    }

    pub fn of_row(machine: &str, row: String, text: impl Into<String>) -> Self {
        Self { row: Some(row), ..Self::of_machine(machine, text) }
    }

    #[must_use]
    pub fn detailed(self, detail: String) -> Self {
        Self { detail: Some(detail), ..self }
    }

    #[must_use]
    pub fn cured_by(self, cure: impl Into<String>) -> Self {
        Self { cure: Some(cure.into()), ..self }
    }
}

impl Decision {
    pub fn passed(lines: Vec<String>) -> Self {
        Self { verdict: Verdict::Passed, lines, reasons: Vec::new() }
    }

    pub fn because(verdict: Verdict, reasons: Vec<Reason>) -> Self {
        Self { verdict, lines: Vec::new(), reasons }
    }

    pub fn undecided(line: String) -> Self {
        Self { verdict: Verdict::Undecided, lines: vec![line], reasons: Vec::new() }
    }
}

/// The exit status after some gates. A failure outweighs a doubt.
pub fn exit_status(decisions: &[Decision]) -> u8 {
    let failure = |decision: &Decision| match decision.verdict {
        Verdict::Passed => None,
        Verdict::Regressed | Verdict::BadDevices => Some(exit::WRONG_RESULT),
        Verdict::Undecided => Some(exit::UNDECIDED),
    };
    decisions.iter().filter_map(failure).min().unwrap_or(exit::PASSED)
}

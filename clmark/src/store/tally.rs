//! The worst that has happened in some runs, and the exit status for it.

use crate::store::folder::Slot;
use common::base::text::printable;
use common::output::console;
use common::program::exit;
use common::results::outcome::Status;
use common::results::record::Record;

pub struct Tally {
    /// A profile has sizes for every machine, but a user's own case is meant to run.
    cases_must_fit: bool,
    /// With what went wrong.
    worst: Option<(Status, String)>,
    something_ran: bool,
    has_errors: bool,
}

/// The status that a result counts as, and why, if it is a problem.
pub fn problem(record: &Record, cases_must_fit: bool) -> Option<(Status, String)> {
    let status = if record.does_not_fit() && cases_must_fit { Status::Error } else { record.status() };
    let reason = record.outcome.brief_reason().filter(|_| status >= Status::Error)?;
    Some((status, printable(&format!("{} {}: {reason}", record.name, record.variant))))
}

impl Tally {
    pub fn new(cases_must_fit: bool) -> Self {
        Self { cases_must_fit, worst: None, something_ran: false, has_errors: false }
    }

    pub fn add(&mut self, slot: &Slot) {
        for record in slot.records().iter().chain(&slot.death()) {
            self.something_ran |= !record.samples_s.is_empty();
            let Some((status, reason)) = problem(record, self.cases_must_fit) else { continue };
            self.has_errors |= status == Status::Error;
            if self.worst.as_ref().is_none_or(|worst| status > worst.0) {
                self.worst = Some((status, format!("{reason}; see {}", slot.log.display())));
            }
        }
    }

    /// Whether another try could go better.
    pub fn has_errors(&self) -> bool {
        self.has_errors
    }

    pub fn all_passed(&self) -> bool {
        self.worst.is_none() && self.something_ran
    }

    /// Prints what went wrong, if anything did, and gives the exit status.
    pub fn conclude(&self) -> u8 {
        let (status, problem) = match &self.worst {
            Some((Status::Fail, _)) => (exit::WRONG_RESULT, "some results were wrong"),
            _ if !self.something_ran => (exit::SYSTEM_ERROR, "no case could run on this device"),
            Some(_) => (exit::SYSTEM_ERROR, "some cases failed, did not fit or did not finish"),
            None => return exit::PASSED,
        };
        let first = self.worst.as_ref().map(|worst| format!(". The first: {}", worst.1)).unwrap_or_default();
        console::to_stderr(format_args!("error: {problem}{first}"));
        status
    }
}

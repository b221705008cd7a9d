//! What a soak showed of a device.

use crate::model::machine::Machine;
use common::results::outcome::Status;
use common::results::soak::Span;

pub enum Soundness {
    WrongResults,
    MemoryErrors,
    Stopped,
    NoLoad,
    Unverified,
    Sound,
}

/// Each load's windows, taken together.
pub fn totals(machine: &Machine) -> Vec<Span> {
    machine.cells.values().filter_map(|cell| Some(Span::joined(&cell.soak.as_ref()?.spans))).collect()
}

pub fn soundness(machine: &Machine) -> Soundness {
    let (totals, has) =
        (totals(machine), |status| machine.cells.values().any(|cell| cell.status() == status));
    let has_new_errors = |total: &Span| total.sensors.ecc.is_some_and(|ecc| ecc.new_uncorrected > 0);
    match () {
        () if has(Status::Fail) => Soundness::WrongResults,
        () if totals.iter().any(has_new_errors) => Soundness::MemoryErrors,
        () if has(Status::Error) => Soundness::Stopped,
        () if totals.is_empty() => Soundness::NoLoad,
        () if has(Status::Unverified) => Soundness::Unverified,
        () => Soundness::Sound,
    }
}

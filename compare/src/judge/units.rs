//! Matrix units that a device has and its results did not use. That gap is clmark's, so no verdict may rest on it.

use crate::model::cell::Cell;
use crate::model::machine::Machine;
use crate::model::setup::hardware;
use common::results::matrix_units::{self, Presence};
use common::results::outcome::Status;
use common::results::role::Group;
use common::results::sensors::Resource;

pub fn is_on_matrix_units(cell: &Cell) -> bool {
    cell.role.resource == Some(Resource::MatrixUnits)
}

/// `Absent` also where they were used, or no product was measured at all.
pub fn unused(machine: &Machine) -> Presence {
    let passed =
        || machine.cells.values().filter(|cell| cell.status() == Status::Pass && cell.role.figure.is_some());
    match matrix_units::presence(&machine.device, &machine.host) {
        _ if !passed().any(|cell| cell.role.is_in(Group::Product)) => Presence::Absent,
        _ if matrix_units::are_partly_reached(&machine.device) => Presence::Present,
        _ if passed().any(is_on_matrix_units) => Presence::Absent,
        Presence::Unknown if !machine.limits.matrix_units.is_empty() => Presence::Present,
        presence => presence,
    }
}

/// Whether its best product in a format is the best that the device can do.
pub fn were_all_tried(machine: &Machine, format: Option<&str>) -> bool {
    let is_try = |cell: &Cell| is_on_matrix_units(cell) && cell.role.format.as_deref() == format;
    matrix_units::presence(&machine.device, &machine.host) == Presence::Absent
        || (unused(machine) == Presence::Absent && machine.cells.values().any(is_try))
}

/// The machines whose unused units must be named before any verdict: where devices differ, or where one alone refused them.
pub fn to_be_named(machines: Vec<&Machine>) -> Vec<(&Machine, Presence)> {
    let are_different = machines.iter().any(|machine| hardware(machine) != hardware(machines[0]));
    let was_refused = machines.len() == 1 && machines[0].cells.values().any(is_on_matrix_units);
    let named = machines
        .into_iter()
        .filter(|_| are_different || was_refused)
        .map(|machine| (machine, unused(machine)));
    named.filter(|(_, presence)| *presence != Presence::Absent).collect()
}

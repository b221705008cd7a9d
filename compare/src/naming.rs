//! Names for machines that share a label, from whatever tells them apart.

use crate::machine::Machine;
use crate::setup::{self, KERNEL};

/// Describes a machine beside another that it has the same name as.
type Detail = fn(&Machine, &Machine) -> String;

fn kernels(machine: &Machine, other: &Machine) -> String {
    let is_kernel = |what: &str| what.starts_with(KERNEL) || what == "kernel_dir";
    let differ = setup::differences(other, machine).iter().any(|difference| is_kernel(&difference.what));
    if differ && machine.used_kernel_dir { "edited kernels" } else { "stock kernels" }.into()
}

fn first_difference(machine: &Machine, other: &Machine) -> String {
    let differences = setup::differences(other, machine);
    // A variable is a choice, where the other facts tend to follow from one.
    let is_variable = |what: &str| what.starts_with(char::is_uppercase) && what.contains('_');
    match differences.iter().min_by_key(|difference| !is_variable(&difference.what)) {
        Some(difference) if difference.what == "suite version" => format!("build {}", machine.tool.commit),
        Some(difference) if difference.what.starts_with(KERNEL) => format!("kernels {:.8}", difference.own),
        Some(difference) if is_variable(&difference.what) && difference.own != "unset" => {
            format!("{}={}", difference.what, difference.own)
        }
        Some(difference) => format!("{} {}", difference.what, difference.own),
        None => String::new(),
    }
}

const DETAILS: [Detail; 9] = [
    |machine, _| setup::hardware(machine).into(),
    |machine, _| setup::driver(machine),
    |machine, _| setup::compute_units(machine),
    kernels,
    |machine, _| machine.sole_variant.clone().unwrap_or_default(),
    first_difference,
    |machine, _| machine.source.file_name().unwrap_or_default().to_string_lossy().into_owned(),
    |machine, _| machine.source.display().to_string(),
    |machine, _| format!("device {}", machine.device.index),
];

/// The details from here on apply to a machine with no results too.
const BY_PLACE: usize = 6;

pub fn name_uniquely(machines: &mut [Machine]) {
    let mut details = vec![Vec::<String>::new(); machines.len()];
    for (step, detail) in DETAILS.into_iter().enumerate() {
        let before = details.clone();
        for (index, machine) in machines.iter().enumerate() {
            let namesakes = machines.iter().zip(&before).filter(|(other, its)| {
                other.host.label == machine.host.label
                    && **its == before[index]
                    && (step >= BY_PLACE || !other.cells.is_empty())
            });
            let mut told_apart = namesakes.map(|(other, _)| (detail(machine, other), detail(other, machine)));
            let own = told_apart.find(|(own, its)| own != its).map(|(own, _)| own);
            details[index].extend(own.filter(|_| step >= BY_PLACE || !machine.cells.is_empty()));
        }
    }
    let one_label = machines.iter().all(|machine| machine.host.label == machines[0].host.label);
    let mut taken = Vec::new();
    for (index, (machine, details)) in machines.iter_mut().zip(details).enumerate() {
        machine.name = match details.join(", ") {
            details if details.is_empty() => machine.host.label.clone(),
            details if one_label => details,
            details => format!("{} ({details})", machine.host.label),
        };
        if machine.name.is_empty() || taken.contains(&machine.name) {
            machine.name += &format!(" #{}", index + 1);
        }
        taken.push(machine.name.clone());
    }
}

//! Names for machines that share a label, from whatever tells them apart.

use crate::model::machine::Machine;
use crate::model::setup::{self, KERNEL};
use std::path::Path;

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

/// The last part of a path, or all of it where that would not tell the two apart.
fn short(path: &Path, other: &Path) -> String {
    let stem = |path: &Path| Some(path.file_name()?.to_string_lossy().trim_end_matches(".json").to_owned());
    stem(path).filter(|own| Some(own) != stem(other).as_ref()).unwrap_or_else(|| path.display().to_string())
}

/// The user's own word for a machine's folder, with what they chose for it in a sweep of threads or an A/B test.
fn place(machine: &Machine, other: &Machine, path: fn(&Machine) -> &Path) -> String {
    let name = short(path(machine), path(other));
    match &machine.sole_variant {
        _ if path(machine) == path(other) => String::new(),
        _ if name == machine.device.compute_units.to_string() => setup::compute_units(machine),
        Some(variant) => format!("{name} ({variant})"),
        None if machine.used_kernel_dir && !other.used_kernel_dir => format!("{name} (edited kernels)"),
        None => name,
    }
}

/// The user's names come first, since a fact that differs would read as the cause of any change. Each says
/// whether it applies to a machine with no results.
const DETAILS: [(Detail, bool); 8] = [
    (|machine, other| place(machine, other, |machine| &machine.argument_path), true),
    (|machine, _| setup::hardware(machine).into(), false),
    (|machine, other| place(machine, other, |machine| &machine.source), true),
    (|machine, _| setup::driver(machine), false),
    (|machine, _| setup::compute_units(machine), false),
    (|machine, _| format!("device {}", machine.device.index), true),
    (kernels, false),
    (first_difference, false),
];

fn unique_names(machines: &[Machine]) -> Vec<String> {
    let mut details = vec![Vec::<String>::new(); machines.len()];
    for (detail, suits_empty) in DETAILS {
        let before = details.clone();
        let suits = |machine: &Machine| suits_empty || !machine.cells.is_empty();
        for (index, machine) in machines.iter().enumerate().filter(|(_, machine)| suits(machine)) {
            let namesakes = machines.iter().zip(&before).filter(|(other, its)| {
                other.host.label == machine.host.label && **its == before[index] && suits(other)
            });
            let mut told_apart = namesakes.map(|(other, _)| (detail(machine, other), detail(other, machine)));
            details[index].extend(told_apart.find(|(own, its)| own != its).map(|(own, _)| own));
        }
    }
    let one_label = machines.iter().all(|machine| machine.host.label == machines[0].host.label);
    let mut names = Vec::new();
    for (index, (machine, details)) in machines.iter().zip(details).enumerate() {
        let mut name = match details.join(", ") {
            details if details.is_empty() => machine.host.label.clone(),
            details if one_label => details,
            details => format!("{} ({details})", machine.host.label),
        };
        if name.is_empty() || names.contains(&name) {
            name += &format!(" #{}", index + 1);
        }
        names.push(name);
    }
    names
}

pub fn name_uniquely(machines: &mut [Machine]) {
    let by_argument = machines.chunk_by(|first, second| first.argument == second.argument);
    let within: Vec<_> = by_argument.flat_map(unique_names).collect();
    for (index, names) in unique_names(machines).into_iter().zip(within).enumerate() {
        (machines[index].name, machines[index].name_within_argument) = names;
    }
}

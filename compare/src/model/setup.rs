//! The facts about a machine that can change its results, and how two machines differ in them.

use crate::model::machine::Machine;
use common::base::text::{bytes, count};
use common::results::record::{DeviceRecord, Host, HostSetup, POCL, Tool};
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};

#[derive(PartialEq)]
pub struct Fact {
    pub what: String,
    pub value: String,
    /// Bound to differ between different devices, and so no news there.
    comes_with_hardware: bool,
}

/// What `Difference::what` starts with for a kernel's source.
pub const KERNEL: &str = "kernel file ";
const UNSET: &str = "unset";

pub struct Difference {
    pub what: String,
    pub base: String,
    pub own: String,
    /// False for what different devices are bound to differ in.
    pub is_news: bool,
}

fn fact(what: &str, value: impl ToString, comes_with_hardware: bool) -> Fact {
    Fact { what: what.into(), value: value.to_string(), comes_with_hardware }
}

/// Each driver has its own name for a CPU, so the host's is used.
pub fn hardware(machine: &Machine) -> &str {
    if machine.device.kind == "cpu" && !machine.host.cpu.is_empty() {
        &machine.host.cpu
    } else {
        &machine.device.name
    }
}

/// Its name, and its device's unless that is part of it.
pub fn named_with_hardware(machine: &Machine) -> String {
    let hardware = hardware(machine);
    if machine.name.contains(hardware) {
        machine.name.clone()
    } else {
        format!("{} ({hardware})", machine.name)
    }
}

/// What its sensor of power measures.
pub fn power_scope(machine: &Machine) -> &'static str {
    match machine.device.kind.as_str() {
        "cpu" => "the CPU's packages, but not the memory",
        _ if machine.device.platform.starts_with("NVIDIA") => "the card and its memory, but not the host",
        _ => "the card, or the whole chip of an integrated GPU, but not the rest of the host",
    }
}

pub fn driver(machine: &Machine) -> String {
    let (platform, version) = (&machine.device.platform, &machine.device.driver);
    match platform.as_str() {
        POCL => format!("PoCL {}", version.split('+').next().unwrap_or(version)),
        _ => format!("{platform} {version}"),
    }
}

pub fn compute_units(machine: &Machine) -> String {
    count(
        machine.device.compute_units as usize,
        if machine.device.kind == "cpu" { "thread" } else { "compute unit" },
    )
}

/// Whole ones, since the system keeps a slightly different amount for itself at each boot.
fn gibibytes(bytes: u64) -> String {
    format!("{:.0} GiB", bytes as f64 / f64::from(1 << 30))
}

fn recorded_facts(setup: &HostSetup) -> Vec<Fact> {
    let known =
        |what, value: &Option<String>, inherent| value.as_ref().map(|value| fact(what, value, inherent));
    let caches: Vec<_> =
        setup.caches.iter().map(|(level, &size)| format!("{level} {}", bytes(size.into()))).collect();
    let quota = setup.cpu_quota.map_or("none".into(), |cpus| format!("{cpus} CPUs"));
    let nodes: Vec<_> =
        setup.numa_nodes.iter().map(|(node, cpus)| format!("node {node} has {cpus}")).collect();
    let facts = [
        known("CPU model", &setup.cpu_model, true),
        Some(fact("cache", caches.join(", "), true)),
        Some(fact("memory", gibibytes(setup.memory_bytes), true)),
        known("kernel release", &setup.kernel_release, true),
        known("allowed CPU list", &setup.allowed_cpus, true),
        known("NUMA layout", &(!nodes.is_empty()).then(|| nodes.join("; ")), true),
        known("governor", &setup.governor, false),
        known("huge-page mode", &setup.huge_pages, false),
        Some(fact("CPU quota", quota, false)),
    ];
    facts
        .into_iter()
        .flatten()
        .chain(setup.environment.iter().map(|(name, value)| fact(name, value, false)))
        .collect()
}

/// The facts that each of a machine's files states in full.
pub fn host_facts(Machine { host, tool, .. }: &Machine) -> Vec<Fact> {
    facts_of(tool, host)
}

/// All that keeps two runs from being pooled, before their kernels and settings are known.
pub fn lines(tool: &Tool, host: &Host, devices: &[DeviceRecord]) -> impl Iterator<Item = String> {
    let facts = facts_of(tool, host).into_iter().map(|fact| format!("{}: {}", fact.what, fact.value));
    facts.chain(devices.iter().map(|device| format!("device: {device}")))
}

fn facts_of(tool: &Tool, host: &Host) -> Vec<Fact> {
    let always = [
        fact("CPU", &host.cpu, true),
        fact("usable CPU count", host.cores, true),
        fact("system", &host.os, true),
        fact("suite version", format!("{} ({})", tool.version, tool.commit), false),
    ];
    always.into_iter().chain(host.setup.iter().flat_map(recorded_facts)).collect()
}

pub fn facts(machine: &Machine) -> Vec<Fact> {
    let device = [
        fact("device", hardware(machine), true),
        fact("driver", format!("{} {}", machine.device.platform, machine.device.driver), true),
        fact(
            if machine.device.kind == "cpu" { "thread count" } else { "device size" },
            compute_units(machine),
            true,
        ),
    ];
    let is_repeat = |fact: &Fact| fact.what == "CPU" && machine.device.kind == "cpu";
    let reported = [
        machine.device.memory_bytes.map(|bytes| fact("device memory", gibibytes(bytes), true)),
        machine.limits.power_w.map(|watts| fact("power limit", format!("{watts:.0} W"), true)),
        machine.limits.clock_mhz.map(|clock| fact("highest clock", format!("{clock:.0} MHz"), true)),
        machine.link().map(|link| fact("link", link, true)),
    ];
    device
        .into_iter()
        .chain(reported.into_iter().flatten())
        .chain(host_facts(machine).into_iter().filter(|fact| !is_repeat(fact)))
        .collect()
}

/// Each fact and each kernel's digest, by name. The variables are one fact, since a missing one is a change too.
pub fn snapshot(machine: &Machine) -> BTreeMap<String, String> {
    let variables = machine.host.setup.as_ref().map(|setup| &setup.environment);
    let is_variable = |fact: &Fact| variables.is_some_and(|variables| variables.contains_key(&fact.what));
    let facts =
        facts(machine).into_iter().filter(|fact| !is_variable(fact)).map(|fact| (fact.what, fact.value));
    let environment = variables.map(|variables| {
        let set: Vec<_> = variables.iter().map(|(name, value)| format!("{name}={value}")).collect();
        ("environment".to_owned(), if set.is_empty() { "no variables".into() } else { set.join(" ") })
    });
    let kernels = machine.kernels.iter().map(|(name, digest)| (format!("{KERNEL}{name}"), digest.clone()));
    facts.chain(environment).chain(kernels).filter(|_| !machine.cells.is_empty()).collect()
}

/// The first pair of values of each setting that differs in a row that both ran.
fn differing_settings(base: &Machine, own: &Machine) -> BTreeMap<String, [String; 2]> {
    let text = |value: Option<&Value>| value.map_or(UNSET.into(), |value| value.to_string().replace('"', ""));
    let mut differing = BTreeMap::new();
    for (key, cell) in &own.cells {
        let theirs = base.cells.get(key).and_then(|cell| cell.settings.as_ref());
        let Some((theirs, ours)) = theirs.zip(cell.settings.as_ref()) else { continue };
        for name in theirs.keys().chain(ours.keys()).filter(|name| theirs.get(*name) != ours.get(*name)) {
            differing.entry(name.clone()).or_insert_with(|| [theirs, ours].map(|side| text(side.get(name))));
        }
    }
    // The options repeat the settings.
    if differing.len() > 1 {
        differing.remove("build_options");
    }
    differing
}

/// Whether a setting says where the workers and their pages were, on both sides.
fn is_placement(name: &str, values: &[String; 2]) -> bool {
    ["pinned_threads", "numa_policy", "numa_nodes"].contains(&name)
        && !values.iter().any(|value| value == UNSET)
}

pub fn differences(base: &Machine, own: &Machine) -> Vec<Difference> {
    let (mut found, same_hardware) = (Vec::new(), hardware(base) == hardware(own));
    let mut note = |what: &str, [base, own]: [String; 2], is_news| {
        found.extend((base != own).then(|| Difference { what: what.into(), base, own, is_news }));
    };
    if base.device.name.is_empty() || own.device.name.is_empty() {
        return Vec::new();
    }
    let theirs = facts(base);
    for ours in facts(own) {
        if let Some(fact) = theirs.iter().find(|fact| fact.what == ours.what) {
            note(&ours.what, [fact.value.clone(), ours.value], same_hardware || !ours.comes_with_hardware);
        }
    }
    if let Some((theirs, ours)) = base.host.setup.as_ref().zip(own.host.setup.as_ref()) {
        let names = [theirs, ours].map(|setup| setup.environment.keys().collect::<BTreeSet<_>>());
        for &name in names[0].symmetric_difference(&names[1]) {
            note(
                name,
                [theirs, ours].map(|setup| setup.environment.get(name).map_or(UNSET.into(), Clone::clone)),
                true,
            );
        }
    }
    let mut edited = BTreeMap::new();
    for (key, cell) in &own.cells {
        let theirs = base.cells.get(key).map(|cell| &cell.sources);
        for (file, ours) in &cell.sources {
            let name = format!("{}/{file}", key.benchmark);
            let known = theirs.and_then(|sources| sources.get(file)).or_else(|| base.kernels.get(&name));
            edited.extend(
                known.filter(|&known| known != ours).map(|known| (name, [known.clone(), ours.clone()])),
            );
        }
    }
    edited.into_iter().for_each(|(name, digests)| note(&format!("{KERNEL}{name}"), digests, true));
    // Another device, or another driver, chooses other settings by itself.
    let same_choices = same_hardware
        && base.device.is_same_as(&own.device)
        && base.tool == own.tool
        && own.sole_variant.is_none();
    for (name, values) in differing_settings(base, own) {
        if same_choices || name == "kernel_dir" || (same_hardware && is_placement(&name, &values)) {
            note(&name, values, true);
        }
    }
    found
}

impl Difference {
    pub fn sentence(&self) -> String {
        format!("{} differs: {}, against {}", self.what, self.own, self.base)
    }
}

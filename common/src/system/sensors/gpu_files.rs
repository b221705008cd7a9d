//! The files under a GPU's PCI device, as the drivers `amdgpu`, `i915` and `xe` have them.

use crate::results::sensors::{HARDWARE, HEAT, Limits, Link, POWER};
use crate::system::sensors::hwmon::{self, Counter};
use crate::system::sensors::probe::{CLOCKS_MHZ, Probe, Source, Value};
use crate::system::sysfs;
use std::path::{Path, PathBuf};

const INTELS_REASONS: [(&str, &str); 7] = [
    ("pl1", POWER),
    ("pl2", POWER),
    ("pl4", POWER),
    ("thermal", HEAT),
    ("ratl", HEAT),
    ("vr_thermalert", HEAT),
    ("prochot", HARDWARE),
];

/// `state` is `current` or `max`.
fn link(port: &Path, state: &str) -> Option<Link> {
    let speed = sysfs::line(port.join(format!("{state}_link_speed")))?;
    let transfers: f64 = speed.split(' ').next()?.parse().ok()?;
    let generation = Link::GENERATIONS.iter().position(|generation| generation.0 == transfers)? + 1;
    Link::new(generation as u32, sysfs::number(port.join(format!("{state}_link_width")))?.try_into().ok()?)
}

/// Many cards have bridges of their own, behind which the link says nothing of the slot's.
fn outer_port(device: &Path) -> PathBuf {
    let vendor = |folder: &Path| sysfs::line(folder.join("vendor"));
    let is_on_card =
        |port: &&Path| vendor(port) == vendor(device) && port.parent().and_then(vendor).is_some();
    device.ancestors().take_while(is_on_card).last().unwrap_or(device).to_owned()
}

fn folder(address: &str) -> Option<PathBuf> {
    sysfs::path("bus/pci/devices").join(address).canonicalize().ok()
}

/// The best link that a card can have in the slot that it is in.
pub fn within_slot(card: Link, address: &str) -> Link {
    let slot = folder(address).and_then(|device| link(outer_port(&device).parent()?, "max")).unwrap_or(card);
    Link { generation: card.generation.min(slot.generation), width: card.width.min(slot.width) }
}

/// AMD's table of errors has lines such as `ce: 0`.
fn ecc(table: &Path) -> Option<Value> {
    let text = sysfs::line(table)?;
    let count = |name| text.lines().find_map(|line| line.strip_prefix(name)?.trim().parse().ok());
    Some(Value::Ecc([count("ce:")?, count("ue:")?]))
}

pub fn source(address: &str) -> Option<Source> {
    let device = folder(address)?;
    let first_in = |folder: &str, start| {
        sysfs::entries(device.join(folder), start).into_iter().next().unwrap_or_else(|| device.clone())
    };
    let (chip, i915, xe) =
        (first_in("hwmon", "hwmon"), first_in("drm", "card"), device.join("tile0/gt0/freq0"));
    let megahertz = |(file, in_one): &(PathBuf, f64)| {
        Some(sysfs::number(file)? as f64 / in_one).filter(|clock| CLOCKS_MHZ.contains(clock))
    };
    let clocks =
        [(chip.join("freq1_input"), 1e6), (i915.join("gt_act_freq_mhz"), 1.0), (xe.join("act_freq"), 1.0)];
    let highest_clocks = [(i915.join("gt_RP0_freq_mhz"), 1.0), (xe.join("rp0_freq"), 1.0)];
    let powers = ["power1_average", "power1_input"].map(|name| chip.join(name));
    let (port, table) = (outer_port(&device), device.join("ras/umc_err_count"));
    let holds = move |name: &str| {
        let files =
            [i915.join(format!("gt/gt0/throttle_reason_{name}")), xe.join(format!("throttle/reason_{name}"))];
        files.iter().any(|file| sysfs::number(file) == Some(1))
    };
    Some(Source {
        limits: Limits {
            clock_mhz: highest_clocks.iter().find_map(megahertz),
            power_w: ["power1_cap", "power1_max"].iter().find_map(|name| hwmon::watts(chip.join(name))),
            default_power_w: hwmon::watts(chip.join("power1_cap_default")),
            link: link(&port, "max"),
            ..Limits::default()
        },
        probes: vec![
            Probe::new(move || clocks.iter().find_map(megahertz).map(Value::ClockMhz)),
            Probe::new(move || powers.iter().cloned().find_map(hwmon::watts).map(Value::PowerW)),
            hwmon::energy(vec![Counter { file: chip.join("energy1_input"), range: None }]),
            hwmon::temperature((1..=3).map(|index| chip.join(format!("temp{index}_input"))).collect()),
            Probe::new(move || {
                let reasons = INTELS_REASONS.iter().filter(|(name, _)| holds(name));
                Some(Value::Throttling(reasons.map(|&(_, reason)| reason).collect()))
            }),
            Probe::occasional(move || link(&port, "current").map(Value::Link)),
            Probe::occasional(move || ecc(&table)),
        ],
    })
}

//! Whether a device has matrix units, going by its name. Results cannot tell, where clmark has no kernel for them.

use crate::results::record::{DeviceRecord, Host};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Presence {
    Present,
    Absent,
    Unknown,
}

/// Starts of words in the names of GPUs, in lower case. AMD's driver gives the instruction set for a name.
const WITH_UNITS: &[&str] = &[
    "gfx908", "gfx90a", "gfx94", "gfx95", "gfx11", "gfx12", "instinct", "mi100", "mi2", "mi3", "navi3",
    "navi4", "a310", "a380", "a580", "a750", "a770", "b570", "b580", "flex", "rtx", "v100", "t4", "a2",
    "a10", "a16", "a30", "a40", "a800", "l4", "l20", "h20", "h100", "h800", "gh200", "b100", "b200", "b300",
    "gb10", "gb200",
];
const WITHOUT_UNITS: &[&str] = &[
    "gfx7", "gfx8", "gfx900", "gfx902", "gfx906", "gfx909", "gfx90c", "gfx10", "gtx", "gt", "k40", "k80",
    "p4", "p100", "iris", "uhd", "hd", "mali", "adreno",
];
/// Blackwell's datacentre GPUs, which give `mma.sync` only a part of their units' rate.
const WITH_NEWER_UNITS: [&str; 3] = ["B100", "B200", "B300"];
/// Intel's Xeons from Sapphire Rapids on, as `HostSetup::cpu_model` starts.
const WITH_AMX: [&str; 4] =
    ["family 6, model 143,", "family 6, model 207,", "family 6, model 173,", "family 6, model 174,"];

/// Whether `tensor` falls far short of the device's units, for want of their newest instructions.
pub fn are_partly_reached(device: &DeviceRecord) -> bool {
    device.name.contains("NVIDIA") && WITH_NEWER_UNITS.iter().any(|model| device.name.contains(model))
}

pub fn presence(device: &DeviceRecord, host: &Host) -> Presence {
    if device.kind == "cpu" {
        let model = host.setup.as_ref().and_then(|setup| setup.cpu_model.as_deref()).unwrap_or_default();
        return if WITH_AMX.iter().any(|start| model.starts_with(start)) {
            Presence::Present
        } else {
            Presence::Absent
        };
    }
    let name = device.name.to_lowercase();
    let has = |starts: &[&str]| {
        name.split(|letter: char| !letter.is_alphanumeric())
            .any(|word| starts.iter().any(|start| word.starts_with(start)))
    };
    let has_any = |phrases: &[&str]| phrases.iter().any(|phrase| name.contains(phrase));
    match () {
        () if has(WITH_UNITS) || has_any(&["gpu max", "rx 7", "rx 9"]) => Presence::Present,
        () if has(WITHOUT_UNITS) || has_any(&["rx 5", "rx 6"]) => Presence::Absent,
        () => Presence::Unknown,
    }
}

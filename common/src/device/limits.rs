//! The peaks that follow from a device's units and clock. They are left out wherever either would be a guess.

use crate::device::description::Device;
use crate::results::sensors::Limits;
use crate::system::{host, sysfs, topology};
use std::collections::BTreeSet;

/// SMBIOS's kinds of chassis that are carried about.
const PORTABLE_CHASSIS: [u64; 7] = [8, 9, 10, 14, 30, 31, 32];

/// The multiply-adds of one unit in a cycle, by format.
#[derive(Default)]
struct Lanes {
    vector: Vec<(&'static str, u32)>,
    matrix: Vec<(&'static str, u32)>,
}

/// Those of f16 and bf16, and of the other formats in proportion.
fn matrix_lanes(of_f16: u32, others: &[(&'static str, f64)]) -> Vec<(&'static str, u32)> {
    let all = [("f16", 1.0), ("bf16", 1.0)].iter().chain(others);
    all.map(|&(format, speed)| (format, (speed * f64::from(of_f16)) as u32)).collect()
}

/// For each multiprocessor. Other models of a datacentre's capability have some units turned off, and a GeForce's matrix
/// units are slowed by an amount that varies.
fn nvidias(capability: u32, name: &str) -> Lanes {
    let is_one_of =
        |models: &[&str]| name.split([' ', '-']).any(|word| models.iter().any(|model| word.ends_with(model)));
    let of_ampere = [("f64", 0.0625), ("tf32", 0.5), ("int8", 2.0)];
    let (vector, matrix) = match capability {
        75 if is_one_of(&["T4"]) => (&[64, 2][..], vec![("f16", 512), ("int8", 1024)]),
        80 if is_one_of(&["A100", "A30"]) => (&[64, 32][..], matrix_lanes(1024, &of_ampere)),
        90 if is_one_of(&["H100", "H200"]) => {
            (&[128, 64][..], matrix_lanes(2048, &[&of_ampere[..], &[("fp8", 2.0)]].concat()))
        }
        60 | 70 => (&[64, 32][..], Vec::new()),
        61 => (&[128, 4][..], Vec::new()),
        75 => (&[64, 2][..], Vec::new()),
        80 => (&[64][..], Vec::new()),
        86 | 89 | 120 => (&[128, 2][..], Vec::new()),
        90 => (&[128][..], Vec::new()),
        100 => (&[128, 64][..], Vec::new()),
        _ => return Lanes::default(),
    };
    Lanes { vector: ["f32", "f64"].into_iter().zip(vector.iter().copied()).collect(), matrix }
}

/// For each compute unit that the driver reports, which in RDNA is a pair. f32 counts packed and dual-issued instructions.
fn amds(gfx: u32) -> Lanes {
    let of_cdna3 = [("f64", 0.125), ("f32", 0.125), ("tf32", 0.5), ("int8", 2.0), ("fp8", 2.0)];
    let (vector, matrix) = match gfx {
        0x900 | 0x902 | 0x906 | 0x908 | 0x90c => (vec![("f32", 64)], Vec::new()),
        0x90a => (
            vec![("f32", 128), ("f64", 64)],
            matrix_lanes(512, &[("f64", 0.25), ("f32", 0.25), ("int8", 1.0)]),
        ),
        0x940..0x950 => (vec![("f32", 128), ("f64", 64)], matrix_lanes(1024, &of_cdna3)),
        0x1010..0x1040 => (vec![("f32", 128), ("f64", 8)], Vec::new()),
        0x1100..0x1200 => (vec![("f32", 256), ("f64", 4)], matrix_lanes(512, &[("int8", 1.0)])),
        0x1200..0x1210 => {
            (vec![("f32", 256), ("f64", 4)], matrix_lanes(1024, &[("int8", 2.0), ("fp8", 2.0)]))
        }
        _ => return Lanes::default(),
    };
    Lanes { vector, matrix }
}

/// For each execution unit, which is as wide as the least sub-group.
fn intels(device: &Device, width: u32) -> Lanes {
    let is_max = device.is_intel_max();
    let matrix = match device.dpas_lanes() {
        Some(8) => matrix_lanes(64, &[("int8", 2.0)]),
        Some(16) => matrix_lanes(if is_max { 256 } else { 128 }, &[("int8", 2.0), ("tf32", 0.5)]),
        _ => Vec::new(),
    };
    Lanes { vector: [("f32", width)].into_iter().chain(is_max.then_some(("f64", width))).collect(), matrix }
}

/// For each core, by [`host::cpu_model`]. Left out are CPUs with two kinds of core, and Skylake's Xeons, of which only some have a
/// second pipe for AVX-512.
fn cpus(model: &str) -> Option<Lanes> {
    let number = |text: &str| match text.rsplit(' ').next()? {
        hex if hex.starts_with("0x") => u32::from_str_radix(&hex[2..], 16).ok(),
        decimal => decimal.parse().ok(),
    };
    let mut parts = model.split(", ").map(number);
    let (singles, of_bf16) = match (parts.next()??, parts.next()??) {
        // Intel's Haswell to Rocket Lake, Ice Lake's Xeons, and those with AMX.
        (6, 60 | 61 | 63 | 69..=71 | 78 | 79 | 86 | 94 | 126 | 140..=142 | 158 | 165 | 167) => (16, 0),
        (6, 106) => (32, 0),
        (6, 143 | 173 | 207) => (32, 512),
        // AMD's Zen and Zen+, Zen 2 to 4, and Zen 5 in servers and desktops.
        (23, ..0x30) => (8, 0),
        (23 | 25, _) => (16, 0),
        (26, ..0x20 | 0x40..0x50) => (32, 0),
        // Arm's Neoverse N1, N2, V1 and V2.
        (0x41, 0xd0c) => (8, 0),
        (0x41, 0xd49) => (8, 32),
        (0x41, 0xd40 | 0xd4f) => (16, 64),
        _ => return None,
    };
    let matrix = if of_bf16 > 0 { vec![("bf16", of_bf16), ("int8", 2 * of_bf16)] } else { Vec::new() };
    Some(Lanes { vector: vec![("f32", singles), ("f64", singles / 2)], matrix })
}

impl Device {
    /// NVML's highest clock is then one that no laptop can cool.
    fn is_nvidia_in_laptop(&self) -> bool {
        ["Laptop", "Max-Q", "Mobile"].iter().any(|word| self.record.name.contains(word))
            || sysfs::number(sysfs::path("class/dmi/id/chassis_type"))
                .is_some_and(|kind| PORTABLE_CHASSIS.contains(&kind))
    }

    /// Those of one unit, and the number of units at work.
    fn lanes(&self) -> Option<(Lanes, usize)> {
        let units = self.record.compute_units as usize;
        if self.is_cpu() {
            let cores: BTreeSet<_> = topology::allowed().iter().map(|cpu| cpu.core).collect();
            return Some((cpus(&host::cpu_model()?)?, units.min(cores.len())));
        }
        let lanes = match (self.nvidia_capability, self.amd_gfx, self.least_sub_group) {
            (Some(capability), ..) => nvidias(capability, &self.record.name),
            (_, Some(gfx), _) => amds(gfx),
            (.., Some(width @ (8 | 16))) if self.is_intel_gpu() => intels(self, width as u32),
            _ => return None,
        };
        Some((lanes, units))
    }

    /// Adds the peaks to what the sensors reported. `None` if there is nothing at all.
    pub fn complete(&self, mut limits: Limits) -> Option<Limits> {
        // Memory that is the host's is behind no link.
        limits.link = limits.link.filter(|_| !self.shares_host_memory);
        // Only AMD's and Intel's drivers report the highest clock. NVIDIA's and a CPU's run above what theirs say.
        let is_reported = self.amd_gfx.is_some() || (self.is_intel_gpu() && self.least_sub_group.is_some());
        limits.clock_mhz = limits
            .clock_mhz
            .or((is_reported && self.clock_mhz > 0).then_some(self.clock_mhz.into()))
            .filter(|_| self.nvidia_capability.is_none() || !self.is_nvidia_in_laptop());
        if let Some((clock_mhz, (lanes, units))) =
            limits.clock_mhz.and_then(|clock| Some((clock, self.lanes()?)))
        {
            let peak = |(format, lanes): (&str, u32)| {
                (format.into(), (2e-3 * f64::from(lanes) * units as f64 * clock_mhz).round())
            };
            limits.vector_units = lanes.vector.into_iter().map(peak).collect();
            limits.matrix_units = lanes.matrix.into_iter().map(peak).collect();
        }
        (limits != Limits::default()).then_some(limits)
    }
}

#[test]
fn a_cpus_lanes_follow_from_its_model_unless_they_would_be_a_guess() {
    let singles = |model| cpus(model).map(|lanes| (lanes.vector[0].1, lanes.matrix.len()));
    assert_eq!(singles("family 25, model 1, stepping 1"), Some((16, 0)));
    assert_eq!(singles("family 6, model 143, stepping 8"), Some((32, 2)));
    assert_eq!(singles("implementer 0x41, part 0xd40, revision 1"), Some((16, 2)));
    assert_eq!(
        [singles("family 6, model 85, stepping 7"), singles("family 6, model 183, stepping 1"), singles("")],
        [None; 3]
    );
}

//! What tells a card from its twins.

use crate::system::sysfs;
use opencl3::device as raw;
use std::path::PathBuf;

const CL_DEVICE_UUID_KHR: u32 = 0x106a;
const CL_DEVICE_PCI_BUS_INFO_KHR: u32 = 0x410f;
const CL_DEVICE_TOPOLOGY_AMD: u32 = 0x4037;
const AMD_ON_PCI: &str = "0x1002";
/// The domain, the bus, and the device and function together.
const CL_DEVICE_PCI_IDS_NV: [u32; 3] = [0x400a, 0x4008, 0x4009];

/// AMD's query leaves out the domain. `None` unless exactly one has a device of AMD's at this place.
fn amds_domain(bus: u8, device: u8, function: u8) -> Option<u32> {
    let place = format!(":{bus:02x}:{device:02x}.{function:x}");
    let domain = |folder: &PathBuf| {
        let domain = folder.file_name()?.to_str()?.strip_suffix(&place)?;
        sysfs::line(folder.join("vendor")).filter(|vendor| vendor == AMD_ON_PCI)?;
        u32::from_str_radix(domain, 16).ok()
    };
    match sysfs::entries(sysfs::path("bus/pci/devices"), "").iter().filter_map(domain).collect::<Vec<_>>()[..]
    {
        [only] => Some(only),
        _ => None,
    }
}

/// Sensors go by this, since their libraries number the devices in another order.
pub fn pci_address(handle: raw::Device) -> Option<String> {
    let words = |query| Some(bytemuck::pod_collect_to_vec::<u8, u32>(&handle.get_data(query).ok()?));
    let standard = || words(CL_DEVICE_PCI_BUS_INFO_KHR)?.try_into().ok();
    let nvidias = || {
        let [domain, bus, slot] = CL_DEVICE_PCI_IDS_NV.map(|query| words(query)?.first().copied());
        Some([domain.unwrap_or(0), bus?, slot? >> 3, slot? & 7])
    };
    let amds = || match handle.get_data(CL_DEVICE_TOPOLOGY_AMD).ok()?[..] {
        [1, .., bus, device, function] => {
            Some([amds_domain(bus, device, function)?, bus.into(), device.into(), function.into()])
        }
        _ => None,
    };
    let [domain, bus, device, function]: [u32; 4] = standard().or_else(nvidias).or_else(amds)?;
    Some(format!("{domain:04x}:{bus:02x}:{device:02x}.{function:x}"))
}

/// In the form that `nvidia-smi -L` shows after "GPU-".
pub fn uuid(handle: raw::Device) -> Option<String> {
    let bytes = handle.get_data(CL_DEVICE_UUID_KHR).ok()?.try_into().ok()?;
    let digits = Some(u128::from_be_bytes(bytes))
        .filter(|&number| number != 0)
        .map(|number| format!("{number:032x}"))?;
    Some([0..8, 8..12, 12..16, 16..20, 20..32].map(|group| &digits[group]).join("-"))
}

/// AMD's driver has it for the cards of data centres.
pub fn serial(pci_address: &str) -> Option<String> {
    sysfs::line(sysfs::path("bus/pci/devices").join(pci_address).join("serial_number"))
        .filter(|serial| !serial.is_empty())
}

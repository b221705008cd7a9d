//! What to install where there is no driver, for this system and the GPUs that are in it.

use crate::system::os;

/// Each maker's number on PCI, with its name and the packages of its driver on Linux.
const MAKERS: [(u16, &str, &str); 3] = [
    (
        0x10de,
        "NVIDIA",
        "Debian: nvidia-opencl-icd; Ubuntu: libnvidia-compute; elsewhere it comes with the CUDA driver. A container also needs a file /etc/OpenCL/vendors/nvidia.icd that says libnvidia-opencl.so.1",
    ),
    (
        0x1002,
        "AMD",
        "Debian, Ubuntu: rocm-opencl-icd; Fedora: rocm-opencl; Arch: rocm-opencl-runtime. You must also be in the group `render`",
    ),
    (
        0x8086,
        "Intel",
        "Debian, Ubuntu: intel-opencl-icd; Fedora, Arch: intel-compute-runtime. You must also be in the group `render`",
    ),
];

fn for_gpu(&(_, maker, packages): &(u16, &str, &str)) -> String {
    match cfg!(windows) {
        true => format!(
            "For the {maker} GPU, install the graphics driver from {maker}'s own site. The one from Windows Update may lack OpenCL."
        ),
        false => format!("For the {maker} GPU, install its OpenCL driver ({packages})."),
    }
}

/// `folder` is where a runtime is found without any setting.
pub fn to_install(folder: &str) -> String {
    if cfg!(target_os = "macos") {
        return "macOS has OpenCL as a part of the system, so run on the Mac itself; a virtual machine has no GPU.".into();
    }
    let vendors = os::gpu_vendors();
    let mut lines: Vec<_> = MAKERS.iter().filter(|maker| vendors.contains(&maker.0)).map(for_gpu).collect();
    if cfg!(windows) {
        lines.push(format!(
            "For the CPU, Intel's or AMD's: py -m pip install --prefix \"{folder}\" intel-opencl-rt"
        ));
        lines.push("That runtime is found only from a prompt that is not an administrator's.".into());
    } else {
        lines.push("For the CPU, install PoCL (Debian, Ubuntu: apt install ocl-icd-libopencl1 pocl-opencl-icd; Fedora, Arch: ocl-icd pocl).".into());
        lines.push(format!(
            "Or without root: micromamba create -y -p \"{folder}\" -c conda-forge pocl-cpu ocl-icd-system binutils"
        ));
    }
    lines.join("\n  ")
}

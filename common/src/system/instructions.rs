//! The CPU's instructions. Its own flags decide, since a runtime may take it for an older one.

#[derive(Clone, Copy, Debug, Default)]
pub struct Instructions {
    pub avx512_bf16: bool,
    pub avx512_vnni: bool,
    pub avx_vnni: bool,
    /// At every width that the CPU has.
    pub avx2: bool,
    pub arm_dot: bool,
    pub arm_i8mm: bool,
    pub arm_bf16: bool,
    /// For bf16 and int8, and with the system's leave to use it.
    pub amx: bool,
    pub is_intel: bool,
}

#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
fn may_use_amx() -> bool {
    const REQUEST_PERMISSION: libc::c_long = 0x1023;
    const TILE_DATA: libc::c_long = 18;
    // SAFETY: the call takes two numbers, and changes only what state the kernel saves for this process.
    unsafe { libc::syscall(libc::SYS_arch_prctl, REQUEST_PERMISSION, TILE_DATA) == 0 }
}

#[cfg(all(target_arch = "x86_64", not(target_os = "linux")))]
fn may_use_amx() -> bool {
    false
}

#[cfg(target_arch = "x86_64")]
pub fn of_this_cpu() -> Instructions {
    let cpuid = raw_cpuid::CpuId::new();
    let features = cpuid.get_extended_feature_info();
    Instructions {
        avx512_bf16: is_x86_feature_detected!("avx512bf16"),
        avx512_vnni: is_x86_feature_detected!("avx512vnni"),
        avx_vnni: is_x86_feature_detected!("avx2") && features.as_ref().is_some_and(|has| has.has_avx_vnni()),
        avx2: is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("avx512f") == is_x86_feature_detected!("avx512bw"),
        amx: features.is_some_and(|has| has.has_amx_bf16() && has.has_amx_int8()) && may_use_amx(),
        is_intel: cpuid.get_vendor_info().is_some_and(|vendor| vendor.as_str() == "GenuineIntel"),
        ..Instructions::default()
    }
}

#[cfg(not(target_arch = "x86_64"))]
pub fn of_this_cpu() -> Instructions {
    Instructions {
        #[cfg(target_arch = "aarch64")]
        arm_dot: std::arch::is_aarch64_feature_detected!("dotprod"),
        #[cfg(target_arch = "aarch64")]
        arm_i8mm: std::arch::is_aarch64_feature_detected!("i8mm"),
        #[cfg(target_arch = "aarch64")]
        arm_bf16: std::arch::is_aarch64_feature_detected!("bf16"),
        ..Instructions::default()
    }
}

/// The widest vectors that the CPU has, where a runtime could take it for one with narrower ones.
pub fn vector_bits() -> usize {
    #[cfg(target_arch = "x86_64")]
    for (bits, is_there) in
        [(512, is_x86_feature_detected!("avx512f")), (256, is_x86_feature_detected!("avx2"))]
    {
        if is_there {
            return bits;
        }
    }
    0
}

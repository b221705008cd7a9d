//! What the plans of all kernels on Hopper's `wgmma` share.

use common::kernel::config::Config;

/// The assembler keeps this much local memory before storage that is aligned as the swizzle needs.
pub const ALIGNMENT_BYTES: usize = 1024;
const REGISTERS_OF_UNIT: usize = 65536;

/// A kernel that moves registers between its warpgroups must start with a known count. This gives it all that there are.
pub fn share_out_registers(group: usize, config: &mut Config) {
    config.option(&format!("-cl-nv-maxrregcount={}", REGISTERS_OF_UNIT / group / 8 * 8));
}

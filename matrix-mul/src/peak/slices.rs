//! Windows resets a display GPU whose launch takes 2 s, so a small GPU gets a peak's lanes in several launches.

use common::device::Device;
use common::kernel::config::Config;

/// Sixty-four times what a compute unit holds at once.
const ITEMS_PER_UNIT: usize = 1 << 16;
/// An integrated GPU's units may be a sixteenth as wide.
const ITEMS_PER_INTEGRATED_UNIT: usize = 1 << 14;

/// `None` if one launch takes them all.
pub fn items_per_launch(items: usize, device: &Device, config: &mut Config) -> Option<usize> {
    let per_unit = if device.shares_host_memory { ITEMS_PER_INTEGRATED_UNIT } else { ITEMS_PER_UNIT };
    let most = Some(per_unit * device.compute_units()).filter(|&most| !device.is_cpu() && items > most)?;
    config.note("launches", items.div_ceil(most));
    Some(most)
}

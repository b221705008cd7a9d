//! Windows resets a display GPU whose launch takes 2 s, so a small GPU gets a peak's lanes in several launches.

use common::cl::Launch;
use common::device::Device;
use common::kernel::config::Config;

/// Sixty-four times what a compute unit holds at once.
const ITEMS_PER_UNIT: usize = 1 << 16;

pub fn fitted(launch: Launch, items: usize, device: &Device, config: &mut Config) -> Launch {
    let most = ITEMS_PER_UNIT * device.compute_units();
    if device.is_cpu() || items <= most {
        return launch;
    }
    config.note("launches", items.div_ceil(most));
    launch.in_slices_of(most)
}

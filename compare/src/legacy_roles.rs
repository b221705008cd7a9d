//! Roles for the first release's results, which carry none.

use common::record::{FMA_PEAK, Record};
use common::role::{LINK, PEAK, Role, TRIAD};

/// These files name no cache size, so arrays count as past it from three times a large one.
const PAST_CACHE_BYTES: u64 = 3 * (128 << 20);

/// The role, and whether the arrays may have been in a cache. `None` for a later release's result.
pub fn guess(record: &Record) -> Option<(Role, bool)> {
    let is_one_step = record.params.get("steps").is_some_and(|steps| steps == 1);
    let (role, swept) = match (record.name.as_str(), record.variant.as_str()) {
        _ if record.role.is_some() || !record.sources.is_empty() => return None,
        ("triad", _) => (Role::figure(TRIAD), "size"),
        (FMA_PEAK, _) => (Role::figure(PEAK), "lanes"),
        ("gemm", "host") => return None,
        ("gemm", "tensor") => (Role::figure("GEMM on matrix units"), "m"),
        ("gemm", _) => (Role::figure("GEMM").under(PEAK), "m"),
        ("adam", _) if is_one_step => (Role::figure("Adam, 1 step"), "size"),
        ("adam", _) => (Role::figure("Adam").under(PEAK), "size"),
        (name, _) if name.starts_with("Runtime_BlockedTransform") => {
            (Role::figure("Transform").under(PEAK).under(LINK), "size")
        }
        _ => return None,
    };
    Some((
        role.rising_with(swept),
        (record.name == "triad" || is_one_step) && record.work.bytes < PAST_CACHE_BYTES,
    ))
}

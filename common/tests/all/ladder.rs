//! When a climb ends.

use common::measure::ladder::is_top;
use common::results::flag::Flag;
use common::results::record::{Record, Work};

fn size(bytes: u64, seconds: f64) -> Record {
    Record { work: Work { bytes, flops: 0 }, median_s: Some(seconds), ..Record::default() }
}

#[test]
fn a_climb_ends_on_a_plateau_or_before_a_slow_rung() {
    assert!(!is_top(None, &size(1, 1e-3)) && !is_top(Some(&size(1, 1e-3)), &size(4, 3e-3)));
    assert!(is_top(Some(&size(1, 1e-3)), &size(4, 3.95e-3)) && is_top(Some(&size(1, 0.1)), &size(4, 0.2)));
    assert!(is_top(None, &Record { reason: Some("wrong".into()), ..size(1, 1e-3) }));
}

#[test]
fn neither_launches_nor_a_cache_make_a_plateau() {
    let mut cached = size(1, 1e-3);
    cached.raise(Flag::InCache);
    assert!(!is_top(Some(&cached), &size(2, 5e-3)) && !is_top(Some(&size(1, 1e-5)), &size(2, 3e-5)));
}

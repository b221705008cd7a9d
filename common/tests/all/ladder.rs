//! Where a climb starts, and when it ends.

use common::measure::instance::Instance;
use common::measure::ladder::{Capacity, Ladder};
use common::results::record::Work;
use common::results::role::{Group, Quantity, Role};
use common::{device, fields};

fn sizes(quantity: Quantity) -> Vec<Instance> {
    let instance = |amount| {
        Instance::new("x", "tuned", fields! {}, Work::new(amount, amount), Role::new(Group::Kernel, quantity))
    };
    (10..40).map(|power| instance(1 << power)).collect()
}

fn capacity(is_cpu: bool, per_s: f64) -> Capacity {
    Capacity {
        is_cpu,
        operations_per_s: per_s,
        bytes_per_s: per_s,
        caches: device::all().unwrap()[0].caches(),
    }
}

#[test]
fn a_climb_starts_at_the_size_that_the_units_need() {
    let (ladder, instances) = (Ladder::new("tuned", "", &[], 1e-3), sizes(Quantity::Operations));
    let start = |ladder: &Ladder, is_cpu, per_s| 10 + ladder.start(&capacity(is_cpu, per_s), &instances);
    assert_eq!(
        [start(&ladder, false, 1e12), start(&ladder, true, 1e12), start(&ladder, false, 1e18)],
        [30, 33, 39]
    );
    assert_eq!(start(&Ladder { speed: 16.0, ..ladder }, false, 1e12), 34);
}

#[test]
fn neither_a_launch_nor_a_cache_fills_a_device() {
    let (ladder, slow, instances) =
        (Ladder::new("tuned", "", &[], 1e-3), capacity(false, 1.0), sizes(Quantity::Bytes));
    let start = ladder.start(&slow, &instances);
    assert!(!slow.caches.may_hold_part_of(instances[start].work.bytes / 2));
    assert!(ladder.fills(&slow, &instances[start], 1e-3) && !ladder.fills(&slow, &instances[start], 1e-4));
    assert!(!ladder.fills(&slow, &instances[start - 1], 1.0));
}

//! Drives a real executable from its tests.
//!
//! Runs use the CPU device, or the one that `CLMARK_TEST_DEVICE` names.

pub mod conventions;
pub mod faults;
mod output;
mod run;

pub use output::Output;
pub use run::{Executable, Run, Running};

/// The calling test's executable of this name.
#[macro_export]
macro_rules! program {
    ($name:literal) => {
        $crate::testing::Executable {
            name: $name,
            executable: env!(concat!("CARGO_BIN_EXE_", $name)),
            package: env!("CARGO_MANIFEST_DIR"),
            scratch: env!("CARGO_TARGET_TMPDIR"),
        }
    };
}

/// The same `count` sizes from 1 to `most` on every run.
pub fn seeded_sizes(seed: u64, count: usize, most: usize) -> Vec<usize> {
    use rand::{Rng, SeedableRng, rngs::SmallRng};
    let mut random = SmallRng::seed_from_u64(seed);
    (0..count).map(|_| random.random_range(1..=most)).collect()
}

/// 1, some primes, each edge with its two neighbours, and a few seeded sizes.
pub fn awkward_sizes(edges: &[usize]) -> Vec<usize> {
    let around_edges = edges.iter().flat_map(|&edge| [edge - 1, edge, edge + 1]);
    let mut sizes: Vec<_> =
        [1, 13, 1009].into_iter().chain(around_edges).chain(seeded_sizes(1, 3, 5000)).collect();
    sizes.sort_unstable();
    sizes.dedup();
    sizes
}

//! Short fingerprints, to tell whether two things are the same.

pub fn of(bytes: &[u8]) -> u64 {
    xxhash_rust::xxh3::xxh3_64(bytes)
}

/// One digest for a sequence of them.
pub fn join(digests: impl IntoIterator<Item = u64>) -> u64 {
    of(bytemuck::cast_slice(&digests.into_iter().collect::<Vec<_>>()))
}

pub fn hex(bytes: &[u8]) -> String {
    format!("{:016x}", of(bytes))
}

/// Works on all cores. It is not the same number as `of`.
pub fn of_large(bytes: &[u8]) -> u64 {
    use rayon::prelude::*;
    join(bytes.par_chunks(2 << 20).map(of).collect::<Vec<_>>())
}

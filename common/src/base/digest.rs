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

/// Reads a piece at a time, so that any size will do.
pub fn of_file(path: &std::path::Path) -> anyhow::Result<String> {
    use anyhow::Context;
    let mut hasher = xxhash_rust::xxh3::Xxh3::new();
    std::fs::File::open(path)
        .and_then(|mut file| std::io::copy(&mut file, &mut hasher))
        .with_context(|| format!("cannot read {}", path.display()))?;
    Ok(format!("{:016x}", hasher.digest()))
}

//! Splitting k among work-groups, where the tiles alone would not fill the device.

#[derive(Clone, Copy, Debug)]
pub struct SplitK {
    pub count: usize,
    pub depth: usize,
    /// The last group to finish a tile adds its splits, in place of a second launch.
    pub last_adds: bool,
    /// So many tiles come first and are not split.
    pub whole_tiles: usize,
}

impl SplitK {
    /// Up to `wanted` splits of every tile, each a multiple of `tile_k` deep.
    pub fn new(k: usize, tile_k: usize, wanted: usize, last_adds: bool) -> Self {
        let depth = k.div_ceil(wanted.max(1)).next_multiple_of(tile_k);
        Self { count: k.div_ceil(depth), depth, last_adds: last_adds && depth < k, whole_tiles: 0 }
    }
}

/// As many splits of so many steps as are wanted, or fewer so that none is empty.
pub fn even_splits(steps: usize, wanted: usize) -> usize {
    steps.div_ceil(steps.div_ceil(wanted))
}

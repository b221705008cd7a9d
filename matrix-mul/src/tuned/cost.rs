//! How long a tiling would take on a GPU. Only the order matters; the constants are a fit to some 500
//! timings on an H200, with a median error of 4%.

use crate::problem::Shape;
use crate::ring::{self, Split};

const CYCLES_PER_US: f64 = 1980.0;
const LANES: f64 = 128.0;
const REGISTERS: f64 = 65536.0;
const LOCAL_BYTES: usize = 227_000;
/// Operands up to this size stay in the L2 cache from one product to the next.
const CACHED_MB: f64 = 40.0;
const MEMORY_MB_PER_US: f64 = 3.4;

/// What the model needs to know of a kernel.
pub struct Footprint {
    /// m, n and k.
    pub tile: [usize; 3],
    /// m and n.
    pub item: [usize; 2],
    pub group: usize,
    pub slices: usize,
    pub stages: usize,
    pub element_bytes: usize,
    /// The elements in one copy of A, and of B.
    pub copy_units: [usize; 2],
}

impl Footprint {
    /// The groups that a compute unit can hold at once.
    fn room(&self) -> usize {
        let by_local =
            LOCAL_BYTES / (self.element_bytes * self.stages * (self.tile[0] + self.tile[1]) * self.tile[2]);
        let sum_words = self.element_bytes / 4 * self.item[0] * self.item[1];
        let registers = (1.7 * sum_words as f64 + 50.0).min(255.0);
        ((REGISTERS / (registers * self.group as f64)) as usize).min(by_local).max(1)
    }

    pub fn microseconds(&self, shape: Shape, split: Split, units: usize) -> f64 {
        let ([tile_m, tile_n, tile_k], [item_m, item_n]) =
            (self.tile.map(|side| side as f64), self.item.map(|side| side as f64));
        let (tiles, bytes) = (ring::tiles(shape, self.tile), self.element_bytes as f64);
        let (groups, words) = ((tiles - split.whole_tiles) * split.parts, bytes / 4.0);
        // All of this is for the busiest compute unit.
        let (whole_share, share) = ((split.whole_tiles / units) as f64, groups.div_ceil(units) as f64);
        let resident = (self.room() as f64).min(whole_share + share);
        let (whole_waves, waves) = (whole_share / resident, (share / resident).ceil());
        let depth_of = |whole: f64, parts: f64| whole * shape.k as f64 + parts * split.depth as f64;
        // Groups end together, so some units get a full last wave while others get none.
        let depth = depth_of(whole_share, share + 0.2 * (waves * resident - share));

        // In f64, warps that wait for each other at a barrier leave the multiply-adds idle.
        let coupling = 1.0 + (words - 1.0) * 0.4 * (self.group / 32) as f64 / tile_k;
        let arithmetic = coupling * words * tile_m * tile_n * (0.656 + 1.21 * (1.0 / item_m + 1.0 / item_n));
        // A row of A's tile that is not aligned reaches into one more sector.
        let straddling =
            if self.copy_units[0] * self.element_bytes < 16 { 60.0 * tile_m / tile_k } else { 0.0 };
        let copies =
            9.35 * (tile_m / self.copy_units[0] as f64 + tile_n / self.copy_units[1] as f64) + straddling;
        let too_few_warps = 1.0 + 2.91 / (resident * self.group as f64 / 32.0);
        let issue = depth * (arithmetic + copies) / LANES / CYCLES_PER_US * too_few_warps;
        let operands_mb = shape.elements().iter().sum::<u128>() as f64 * bytes / 1e6;
        let from_memory = if operands_mb > CACHED_MB { operands_mb / MEMORY_MB_PER_US } else { 0.0 };
        let traffic = from_memory.max(2.34e-5 * depth * (tile_m + tile_n) * bytes);
        let latency = 0.183 * depth_of(whole_waves, waves) / tile_k;
        // They overlap, but not perfectly.
        let stream = [issue, traffic, latency].iter().map(|time| time.powi(4)).sum::<f64>().powf(0.25);

        let tile_mb = tile_m * tile_n * bytes / 1e6;
        let adding = match split {
            Split { parts: 1, .. } => 0.0,
            Split { last_adds: true, parts, .. } => {
                0.88 + (0.28 * groups as f64 + 16.1 * parts as f64) * tile_mb
            }
            _ => 2.31 + 0.28 * groups as f64 * tile_mb,
        };
        let merging = if self.slices > 1 { 5.84 * self.slices as f64 } else { 0.0 };
        stream + 1.44 * (whole_waves + waves) + (whole_share + share) * tile_mb * (6.11 + merging) + adding
    }

    /// The quickest of the splits that fill the device a whole number of times, and its time. With
    /// `may_add_last`, the tiles of the last wave may be split alone.
    pub fn best_split(&self, shape: Shape, units: usize, may_add_last: bool) -> (Split, f64) {
        let (tiles, most) = (ring::tiles(shape, self.tile), shape.k / (2 * self.tile[2]));
        let counts = [1, 2, 3, 4].map(|fills| fills * units / tiles).into_iter().chain([2, 3]);
        let counts = [1].into_iter().chain(counts.filter(|_| tiles < 5 * units).map(|count| count.min(most)));
        let splits = counts.flat_map(|count| {
            [false, may_add_last].map(|last_adds| Split::new(shape.k, self.tile[2], count, last_adds))
        });
        let whole_tiles = tiles - tiles % (self.room() * units);
        let last_wave = (2..=most.min(6))
            .filter(|_| may_add_last && (1..tiles).contains(&whole_tiles))
            .map(|count| Split { whole_tiles, ..Split::new(shape.k, self.tile[2], count, true) });
        let timed = splits.chain(last_wave).map(|split| (split, self.microseconds(shape, split, units)));
        timed
            .min_by(|a, b| a.1.total_cmp(&b.1))
            .unwrap_or((Split::new(shape.k, self.tile[2], 1, false), f64::INFINITY))
    }
}

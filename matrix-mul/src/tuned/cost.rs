//! How long a tiling would take on a GPU. Only the order matters; the constants are a fit to some 1,500
//! timings on an H100, with a median error of 6%.

use crate::problem::Shape;
use crate::ring::{self, Split};

const CYCLES_PER_US: f64 = 1980.0;
const LANES: f64 = 128.0;
const REGISTERS: f64 = 65536.0;
const LOCAL_BYTES: usize = 227_000;
/// Operands up to this size stay in the L2 cache from one product to the next.
const CACHED_MB: f64 = 40.0;
const MEMORY_MB_PER_US: f64 = 3.0;

/// What the model needs to know of a kernel.
pub struct Footprint {
    /// m, n and k.
    pub tile: [usize; 3],
    /// m and n.
    pub item: [usize; 2],
    pub group: usize,
    pub stages: usize,
    pub element_bytes: usize,
    /// The elements in one copy of A, and of B.
    pub copy_units: [usize; 2],
    /// Its cycles for each cycle of multiply-adds, apart from loads.
    pub overhead: f64,
}

impl Footprint {
    pub fn microseconds(&self, shape: Shape, split: Split, units: usize) -> f64 {
        let ([tile_m, tile_n, tile_k], [item_m, item_n]) =
            (self.tile.map(|side| side as f64), self.item.map(|side| side as f64));
        let (groups, bytes) = (ring::tiles(shape, self.tile) * split.parts, self.element_bytes as f64);
        // All of this is for the busiest compute unit.
        let (share, words) = (groups.div_ceil(units) as f64, bytes / 4.0);
        let by_local =
            LOCAL_BYTES / (self.element_bytes * self.stages * (self.tile[0] + self.tile[1]) * self.tile[2]);
        let registers = (1.7 * words * item_m * item_n + 50.0).min(255.0);
        let resident =
            (REGISTERS / (registers * self.group as f64)).floor().min(by_local as f64).clamp(1.0, share);
        let (depth, waves) = (share * split.depth as f64, (share / resident).ceil());

        let arithmetic = words * tile_m * tile_n * (self.overhead + 0.7 * (1.0 / item_m + 1.0 / item_n));
        let copies = 12.9 * (tile_m / self.copy_units[0] as f64 + tile_n / self.copy_units[1] as f64);
        let too_few_warps = 1.0 + 0.87 / (resident * self.group as f64 / 32.0);
        let issue = depth * (arithmetic + copies) / LANES / CYCLES_PER_US * too_few_warps;
        let operands_mb = shape.elements().iter().sum::<u128>() as f64 * bytes / 1e6;
        let from_memory = if operands_mb > CACHED_MB { operands_mb / MEMORY_MB_PER_US } else { 0.0 };
        let traffic = from_memory.max(3.1e-5 * depth * (tile_m + tile_n) * bytes);
        let latency = 0.25 * waves * split.depth as f64 / tile_k;
        // They overlap, but not perfectly.
        let stream = [issue, traffic, latency].iter().map(|time| time.powi(4)).sum::<f64>().powf(0.25);

        let tile_mb = tile_m * tile_n * bytes / 1e6;
        let adding = match split {
            Split { parts: 1, .. } => 0.0,
            Split { last_adds: true, parts, .. } => {
                0.8 + (0.18 * groups as f64 + 11.0 * parts as f64) * tile_mb
            }
            _ => 4.35 + 0.18 * groups as f64 * tile_mb,
        };
        stream + 1.33 * waves + adding
    }

    /// The quickest of the splits that fill the device a whole number of times, and its time.
    pub fn best_split(&self, shape: Shape, units: usize, may_add_last: bool) -> (Split, f64) {
        let (tiles, most) = (ring::tiles(shape, self.tile), shape.k / (2 * self.tile[2]));
        let counts = [1, 2, 3, 4].map(|fills| fills * units / tiles).into_iter().chain([2, 3]);
        let counts = [1].into_iter().chain(counts.filter(|_| tiles < 5 * units).map(|count| count.min(most)));
        let splits = counts.flat_map(|count| {
            [false, may_add_last].map(|last_adds| Split::new(shape.k, self.tile[2], count, last_adds))
        });
        let timed = splits.map(|split| (split, self.microseconds(shape, split, units)));
        timed
            .min_by(|a, b| a.1.total_cmp(&b.1))
            .unwrap_or((Split::new(shape.k, self.tile[2], 1, false), f64::INFINITY))
    }
}

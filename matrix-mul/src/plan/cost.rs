//! How long a tiling would take on a GPU.

use crate::gemm::Shape;
use crate::plan::cost_constants::Costs;
use crate::plan::pipeline;
use crate::plan::split_k::SplitK;

const CYCLES_PER_US: f64 = 1980.0;
const LANES: f64 = 128.0;
/// Each has a quarter of the lanes, and keeps its own warps.
const SCHEDULERS: f64 = 4.0;
const REGISTERS: f64 = 65536.0;
const LOCAL_BYTES: usize = 227_000;
/// A work-item has the registers for so many copies. Narrow ones in f64 count twice.
const COPIES_IN_FLIGHT: f64 = 24.0;
/// The device rests so long between launches.
const GAP_US: f64 = 3.35;
/// What the host takes to launch a product: with whole tiles, with splits, and with a second kernel for those.
const HOST_US: [f64; 3] = [4.8, 5.4, 9.6];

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
    pub costs: Costs,
}

impl Footprint {
    /// The groups that a compute unit can hold at once.
    fn room(&self) -> usize {
        let by_local =
            LOCAL_BYTES / (self.element_bytes * self.stages * (self.tile[0] + self.tile[1]) * self.tile[2]);
        let sum_words = self.element_bytes / 4 * self.item[0] * self.item[1];
        let registers = (1.7 * sum_words as f64 + 50.0).min(255.0);
        ((REGISTERS / (registers * self.group as f64)) as usize)
            .min(by_local)
            .min(2048 / self.group)
            .clamp(1, 32)
    }

    /// The lanes' cycles for one value of k.
    fn step_cycles(&self) -> f64 {
        let ([tile_m, tile_n, tile_k], [item_m, item_n]) =
            (self.tile.map(|side| side as f64), self.item.map(|side| side as f64));
        let (costs, words) = (self.costs, self.element_bytes as f64 / 4.0);
        let coupling = 1.0 + (words - 1.0) * costs.coupling * self.group as f64 / 32.0 / tile_k;
        let each = costs.multiply_add + costs.read * (1.0 / item_m + 1.0 / item_n);
        let straddling = if self.is_narrow(0) { costs.straddling * tile_m / tile_k } else { 0.0 };
        coupling * words * tile_m * tile_n * each + costs.copy * self.copies() + straddling
    }

    /// For one value of k.
    fn copies(&self) -> f64 {
        (0..2).map(|operand| self.tile[operand] as f64 / self.copy_units[operand] as f64).sum()
    }

    /// Whether the rows of A, or of B and C, are not aligned to a vector.
    fn is_narrow(&self, operand: usize) -> bool {
        self.copy_units[operand] * self.element_bytes < 16
    }

    pub fn microseconds(&self, shape: Shape, split: SplitK, units: usize) -> f64 {
        let ([tile_m, tile_n, tile_k], costs) = (self.tile.map(|side| side as f64), self.costs);
        let (tiles, bytes) = (pipeline::tiles(shape, self.tile), self.element_bytes as f64);
        let (groups, tile_mb) = ((tiles - split.whole_tiles) * split.count, tile_m * tile_n * bytes / 1e6);
        // All of this is for the busiest compute unit.
        let (whole_share, share) = ((split.whole_tiles / units) as f64, groups.div_ceil(units) as f64);
        let resident = (self.room() as f64).min(whole_share + share);
        let (whole_waves, waves) = (whole_share / resident, (share / resident).ceil());
        let depth_of = |whole: f64, splits: f64| whole * shape.k as f64 + splits * split.depth as f64;
        let depth = depth_of(whole_share, share + costs.uneven_wave * (waves * resident - share));
        let warps = resident * self.group as f64 / 32.0;
        let starved = |halving: f64| 1.0 + halving / warps;
        let idle = (warps / SCHEDULERS).ceil() * SCHEDULERS / warps - 1.0;

        let words = if self.is_narrow(1) { bytes / 4.0 } else { 1.0 };
        let in_flight = self.copies() * tile_k / self.group as f64 * words;
        let excess = (in_flight / COPIES_IN_FLIGHT - 1.0).max(0.0) * if split.last_adds { 2.0 } else { 1.0 };
        let slowing = (1.0 + costs.crowding * excess) * (1.0 + costs.uneven_warps * idle);
        let cycles = depth * self.step_cycles() / LANES * slowing;
        let narrow = f64::from(self.is_narrow(1));
        let merging = if self.slices > 1 { costs.merge * self.slices as f64 } else { 0.0 };
        let writing = (whole_share + share)
            * (costs.write + narrow * costs.narrow_write + merging)
            * starved(costs.warps_to_write)
            + whole_share * narrow * costs.scattered_write;
        let issue = cycles / CYCLES_PER_US * starved(costs.warps_to_multiply) + tile_mb * writing;

        let [a_mb, b_mb, c_mb] = [[shape.m, shape.k], [shape.k, shape.n], [shape.m, shape.n]]
            .map(|[rows, columns]| rows as f64 * columns as f64 * bytes / 1e6);
        let missed = (2.0 * (a_mb + b_mb + c_mb) / costs.uncached_mb - 1.0).clamp(0.0, 1.0);
        let in_runs = |mb: f64, run: f64| mb * (1.0 + costs.run_bytes / (run * bytes));
        let memory = missed * (in_runs(a_mb, tile_k) + in_runs(b_mb, tile_n) + c_mb) / costs.memory_mb_per_us;
        // A row of B's tile that is narrower than a sector costs as much as its whole line.
        let b_row = if tile_n * bytes < 32.0 { (shape.n as f64 * bytes).min(128.0) } else { 0.0 };
        let cache = costs.fetch * depth * (tile_m * bytes + b_row.max(tile_n * bytes)) / 1e6;
        let latency = (costs.stage + missed * costs.stage_from_memory) * depth_of(whole_waves, waves)
            / tile_k
            + costs.wave * (whole_waves + waves);
        // They overlap, but not perfectly.
        let stream = [issue, memory, cache, latency].iter().map(|time| time.powi(3)).sum::<f64>().cbrt();

        let shared = costs.shared_adding * groups as f64 * tile_mb;
        let (adding, host) = match split {
            SplitK { count: 1, .. } => (0.0, HOST_US[0]),
            SplitK { last_adds: true, count: splits, .. } => {
                (shared + costs.last_adds + costs.lone_adding * splits as f64 * tile_mb, HOST_US[1])
            }
            _ => (shared + costs.second_launch, HOST_US[2]),
        };
        let device = GAP_US + stream + adding;
        // Where the host sets the pace, a quicker kernel still leaves a margin.
        device + 0.8 * (host - device).max(0.0)
    }

    /// The splits that fill the device half or a whole number of times, with their times, the quickest first. With
    /// `may_add_last`, the tiles of the last wave may be split alone.
    pub fn splits(&self, shape: Shape, units: usize, may_add_last: bool) -> Vec<(SplitK, f64)> {
        let (tiles, most) = (pipeline::tiles(shape, self.tile), shape.k / (2 * self.tile[2]));
        let counts = [1, 2, 4, 6, 8].map(|halves| halves * units / 2 / tiles).into_iter().chain([2, 3]);
        let counts = [1].into_iter().chain(counts.filter(|_| tiles < 5 * units).map(|count| count.min(most)));
        let splits = counts.flat_map(|count| {
            [false, may_add_last].map(|last_adds| SplitK::new(shape.k, self.tile[2], count, last_adds))
        });
        let whole_tiles = tiles - tiles % (self.room() * units);
        let last_wave = (2..=most.min(6))
            .filter(|_| may_add_last && (1..tiles).contains(&whole_tiles))
            .map(|count| SplitK { whole_tiles, ..SplitK::new(shape.k, self.tile[2], count, true) });
        let mut timed: Vec<_> =
            splits.chain(last_wave).map(|split| (split, self.microseconds(shape, split, units))).collect();
        timed.sort_by(|a, b| a.1.total_cmp(&b.1));
        timed
    }
}

//! Tilings for `layer_wgmma.cl`, and how long each would take. Only the order matters; the constants are a fit to
//! timings on an H100.

use crate::plan::facts::Product;
use common::build::format::Format;

pub const LINE: usize = 128;
/// Each warpgroup has eight boxes of 16 lines.
const BOXES_BYTES: usize = 8 * 16 * LINE;
/// The assembler keeps this much local memory before storage that is aligned as the swizzle needs.
const ALIGNMENT_BYTES: usize = 1024;
const CYCLES_PER_US: f64 = 1640.0;
const L2_BYTES_PER_US: f64 = 19e6;
const MEMORY_BYTES_PER_US: f64 = 2.87e6;
/// Matrices that are larger than this together come from memory every time.
const CACHED_BYTES: f64 = 40e6;

fn bytes(Product { shape, format, .. }: Product) -> f64 {
    shape.bytes(format).iter().map(|&bytes| bytes as f64).sum()
}

pub fn overflows_cache(product: Product) -> bool {
    bytes(product) > CACHED_BYTES
}

#[derive(Clone, Copy, Debug)]
pub struct Tiling {
    pub m: usize,
    pub n: usize,
    pub lines: usize,
    pub is_staged: bool,
}

impl Tiling {
    /// With the stages and the way of writing C that suit this tile.
    pub fn usual(m: usize, n: usize, product: Product) -> Self {
        let mut tiling = Self { m, n, lines: 4, is_staged: false };
        tiling.is_staged = tiling.can_stage(product) && product.shape.m > 16;
        // Long stages save barriers, but a large tile needs all the stages that it can get.
        while tiling.lines > 1
            && (tiling.most_stages(product) < 5
                || tiling.lines * LINE > product.shape.k * product.format.bytes())
        {
            tiling.lines /= 2;
        }
        tiling
    }

    /// The warpgroups that multiply.
    pub fn teams(&self) -> usize {
        if self.m == 256 { 2 } else { self.m / 64 }
    }

    pub fn a_rows(&self, product: Product) -> usize {
        product.shape.m.next_multiple_of(8).min(self.m)
    }

    /// The registers that a work-item's sums take.
    pub fn sums(&self, format: Format) -> usize {
        (self.m / 64 / self.teams() + usize::from(format == Format::Fp8)) * self.n / 2
    }

    /// How many sets of fp8's short sums a work-item has. A second must fit the registers that it starts with.
    pub fn partials(&self) -> usize {
        let blocks = self.m / 64 / self.teams();
        let fits = (blocks + 2) * self.n / 2 <= [192, 128, 96][self.teams() - 1];
        if fits && blocks * self.lines > 1 { 2 } else { 1 }
    }

    pub fn fits_registers(&self, format: Format) -> bool {
        if self.teams() == 3 { self.sums(format) <= 128 && self.n <= 192 } else { self.sums(format) <= 192 }
    }

    /// Tensor copies need rows of C that are aligned, and a tile of at least a line.
    pub fn can_stage(&self, Product { shape, format, .. }: Product) -> bool {
        let bytes = format.of_product().bytes();
        (shape.n * bytes).is_multiple_of(16) && self.n * bytes >= LINE && shape.n * bytes < 1 << 31
    }

    pub fn local_bytes(&self, stages: usize, product: Product) -> usize {
        let boxes = if self.is_staged { self.teams() * BOXES_BYTES } else { 0 };
        // wgmma reads a whole tile's rows from wherever A's start.
        (stages * (self.lines * (self.a_rows(product) + self.n) * LINE + 16) + boxes)
            .max((stages * self.lines * self.a_rows(product) + self.m) * LINE)
    }

    pub fn most_stages(&self, product: Product) -> usize {
        (1..=16)
            .rfind(|&stages| {
                self.local_bytes(stages, product) + ALIGNMENT_BYTES <= product.facts.local_room()
            })
            .unwrap_or(0)
    }

    pub fn tiles(&self, Product { shape, .. }: Product) -> usize {
        shape.m.div_ceil(self.m) * shape.n.div_ceil(self.n)
    }

    /// The cycles that a compute unit takes for a line of k.
    fn line_cycles(&self, format: Format) -> f64 {
        let [blocks, n] = [self.m / 64, self.n].map(|side| side as f64);
        // A narrow tile waits for local memory, not for the tensor cores.
        let products = blocks * (2.0 * n).max(77.0 + 1.2 * n);
        // In fp8 each team stops to move its sums, and only another team can fill that gap.
        let moves = if format == Format::Fp8 { blocks * (20.0 + 0.9 * n) } else { 0.0 };
        products.max((products + moves) / self.teams() as f64) + 10.0 / self.lines as f64
    }

    pub fn microseconds(&self, parts: usize, product @ Product { facts, shape, format }: Product) -> f64 {
        let jobs = self.tiles(product) * parts;
        let waves = jobs.div_ceil(facts.compute_units) as f64;
        let lines =
            ((shape.k * format.bytes()).div_ceil(LINE * self.lines).div_ceil(parts) * self.lines) as f64;
        let limits = [
            waves * lines * self.line_cycles(format) / CYCLES_PER_US,
            lines * (jobs * (self.a_rows(product) + self.n) * LINE) as f64 / L2_BYTES_PER_US,
            if overflows_cache(product) { bytes(product) / MEMORY_BYTES_PER_US } else { 0.0 },
        ];
        // Limits that are close together hinder each other.
        let stream = limits.iter().map(|time| time.powi(3)).sum::<f64>().cbrt();
        let elements = (self.a_rows(product).max(16) * self.n) as f64;
        let writing = 0.435 + 1.6e-5 * elements * format.of_product().bytes() as f64;
        let adding = if parts > 1 { 2.0 + 1e-4 * elements * parts as f64 } else { 0.0 };
        stream + waves * (writing + adding)
    }

    /// The quickest number of parts of k, and its time.
    pub fn best_parts(&self, product: Product) -> (usize, f64) {
        let steps = (product.shape.k * product.format.bytes()).div_ceil(LINE * self.lines);
        let filling = product.facts.compute_units / self.tiles(product);
        let counts = [1, 2, 3, 4, filling / 4, filling / 2, filling]
            .into_iter()
            .filter(|&parts| (1..=steps).contains(&parts));
        counts
            .map(|parts| (parts, self.microseconds(parts, product)))
            .min_by(|a, b| a.1.total_cmp(&b.1))
            .unwrap_or((1, f64::INFINITY))
    }

    /// Those that fit, the quickest first.
    pub fn ranked(product: Product) -> Vec<Self> {
        let all = [64, 128, 192, 256]
            .into_iter()
            .flat_map(|m| (16..=256).step_by(16).map(move |n| Self::usual(m, n, product)));
        let possible =
            all.filter(|tiling| tiling.fits_registers(product.format) && tiling.most_stages(product) >= 4);
        let mut timed: Vec<_> = possible.map(|tiling| (tiling, tiling.best_parts(product).1)).collect();
        timed.sort_by(|a, b| a.1.total_cmp(&b.1));
        timed.into_iter().map(|(tiling, _)| tiling).collect()
    }

    pub fn best(product: Product) -> Self {
        Self::ranked(product).into_iter().next().unwrap_or(Self::usual(64, 64, product))
    }
}

//! How long f32's two ways of multiplying on tensor cores would take.

use crate::gemm::Gemm;
use crate::plan::cost_constants;
use crate::plan::facts::Facts;
use crate::plan::split_k::SplitK;
use serde::{Deserialize, Serialize};

/// The rows and the depth of the pieces that `tensor_split.cl` packs.
pub const PANEL: usize = 128;
pub const SPAN: usize = 128;
/// What the host takes to launch one of a packed product's kernels.
const LAUNCH_US: f64 = 5.5;

/// Those of a packed product are in microseconds, and a fit to 90 shapes on an H200 whose entries had a narrow range.
#[derive(Serialize, Deserialize)]
pub struct Costs {
    /// For `tensor_pipelined.cl`: a fit to 580 timings of 104 shapes on an H200.
    #[serde(flatten)]
    pub direct: cost_constants::Costs,
    packed_start: f64,
    packed_mb: f64,
    /// A wave of tiles, and each value of its k.
    packed_wave: f64,
    packed_depth: f64,
    /// A megabyte of C, where n is even and where it is odd.
    packed_write_mb: f64,
    packed_odd_write_mb: f64,
    /// Adding the splits of k, and each megabyte of them.
    packed_add: f64,
    packed_add_mb: f64,
}

impl Costs {
    /// What does not depend on the units is as on the vector ones.
    pub fn of(vector: cost_constants::Costs) -> Self {
        Self {
            direct: cost_constants::Costs {
                multiply_add: 0.644,
                read: 0.804,
                copy: 12.5,
                straddling: 10.5,
                warps_to_multiply: 0.561,
                warps_to_write: 0.777,
                crowding: 0.0,
                uneven_wave: 0.016,
                uneven_warps: 0.0,
                fetch: 14.0,
                write: 4.82,
                narrow_write: 11.2,
                merge: 2.72,
                lone_adding: 12.4,
                ..vector
            },
            packed_start: 8.63,
            packed_mb: 0.476,
            packed_wave: 1.88,
            packed_depth: 0.0183,
            packed_write_mb: 0.128,
            packed_odd_write_mb: 1.07,
            packed_add: 2.5,
            packed_add_mb: 0.4,
        }
    }

    pub fn packed_microseconds(&self, facts: Facts, Gemm { shape, .. }: Gemm, split: SplitK) -> f64 {
        let (tiles_m, tiles_n) = (shape.m.div_ceil(PANEL), shape.n.div_ceil(PANEL));
        let packed_mb = ((tiles_m + tiles_n) * PANEL * shape.k.next_multiple_of(SPAN)) as f64 * 4e-6;
        let waves = match (tiles_m * tiles_n).div_ceil(facts.compute_units) {
            1 => 1,
            _ => 2 * (tiles_m * tiles_n.div_ceil(2)).div_ceil(facts.compute_units),
        };
        let c_mb = (split.count * shape.m * shape.n) as f64 * 4e-6;
        let writing =
            c_mb * if shape.n.is_multiple_of(2) { self.packed_write_mb } else { self.packed_odd_write_mb };
        let (adding, launches) =
            if split.count > 1 { (self.packed_add + self.packed_add_mb * c_mb, 4.0) } else { (0.0, 3.0) };
        let multiplying =
            waves as f64 * (self.packed_wave + self.packed_depth * split.depth.min(shape.k) as f64);
        (self.packed_start + self.packed_mb * packed_mb + multiplying + writing + adding)
            .max(launches * LAUNCH_US)
    }
}

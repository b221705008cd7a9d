//! How a work-group's tile is shared among its waves.

use crate::families::warp_mma::instruction_set::InstructionSet;
use anyhow::Result;
use common::unsupported;

/// The side of the tile for a product that fills the device.
pub const LARGE: usize = 128;
/// Each work-item shows the model two operands of eight words.
const EXCHANGE_BYTES: usize = 64;

#[derive(Clone, Copy, Debug)]
pub struct Tiling {
    pub tile: [usize; 2],
    pub wave: [usize; 2],
}

impl Tiling {
    /// With as many waves as a large tile has, where this one has the blocks for that.
    pub fn of(set: InstructionSet, tile: [usize; 2]) -> Self {
        let (mut tiling, wanted) = (Self { tile, wave: tile }, LARGE * LARGE / (set.wave[0] * set.wave[1]));
        loop {
            let wave = tiling.wave;
            let is_to_halve = |&side: &usize| {
                wave[side].is_multiple_of(2 * set.block[side])
                    && (tiling.waves() < wanted || wave[side] > set.wave[side])
            };
            match (0..2).filter(is_to_halve).max_by_key(|&side| wave[side] * LARGE / set.wave[side]) {
                Some(side) => tiling.wave[side] /= 2,
                None => return tiling,
            }
        }
    }

    fn waves(self) -> usize {
        self.tile[0] / self.wave[0] * (self.tile[1] / self.wave[1])
    }

    pub fn group(self, set: InstructionSet) -> usize {
        self.waves() * set.lanes
    }

    pub fn exchange_bytes(self, set: InstructionSet) -> usize {
        EXCHANGE_BYTES * self.group(set)
    }

    pub fn check(self, set: InstructionSet) -> Result<()> {
        let (Self { tile, wave }, [block_m, block_n]) = (self, set.block);
        let divides = |side: usize| {
            tile[side].is_multiple_of(wave[side])
                && (tile[side] / wave[side]).is_power_of_two()
                && wave[side].is_multiple_of(set.block[side])
        };
        if !(divides(0) && divides(1) && wave[1].is_power_of_two()) {
            unsupported!(
                "wave_m must be a multiple of {block_m}, wave_n a power of two from {block_n}, and each side of the tile \
                 a power of two times the wave's"
            );
        }
        if wave[0].max(wave[1]) > LARGE || 2 * wave[0] * wave[1] > 3 * set.wave[0] * set.wave[1] {
            unsupported!("wave_m x wave_n has too many sums for the registers");
        }
        Ok(())
    }
}

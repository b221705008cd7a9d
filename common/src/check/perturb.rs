//! Perturbing a few outputs before each sample, so that a kernel which skips work that looks done leaves
//! them wrong.

use crate::check::array::{Access, Array, POISON};
use crate::check::generic::scramble;
use anyhow::Result;

/// For scratch memory: huge in f32 and f64, and not looking unwritten.
const GARBAGE: [u8; 8] = 0xf673_f6e5_f673_f6e5_u64.to_le_bytes();

/// Flips a bit that is worth about a thousandth of a float, so that it looks done to anything short of computing it again.
fn flip_low_bit(number: &mut [u8]) {
    let bit = match number.len() {
        8 => 42,
        4 => 13,
        _ => 2,
    };
    number[bit / 8] ^= 1 << (bit % 8);
}

/// A number that was perturbed.
struct Mark {
    array: usize,
    offset: usize,
    bytes: Vec<u8>,
}

#[derive(Default)]
pub struct Perturber {
    draws: u64,
    marks: Vec<Mark>,
}

impl Perturber {
    /// Up to two different offsets of numbers of this size.
    fn next_offsets(&mut self, array: &Array, size: usize) -> Vec<usize> {
        self.draws += 2;
        let offset = |draw| Some(((scramble(draw) >> 16) as usize).checked_rem(array.bytes() / size)? * size);
        let mut offsets: Vec<_> = [self.draws, self.draws + 1].into_iter().filter_map(offset).collect();
        offsets.dedup();
        offsets
    }

    /// Scratch is spoilt too, so that no kernel can keep its work from an earlier iteration.
    pub fn perturb(&mut self, arrays: &mut [Array]) -> Result<()> {
        self.marks.clear();
        for (index, array) in arrays.iter_mut().enumerate() {
            if array.access == Access::Scratch {
                let garbage = &GARBAGE[..array.bytes().min(GARBAGE.len())];
                let offsets = self.next_offsets(array, garbage.len());
                offsets.into_iter().try_for_each(|offset| array.write(offset, garbage))?;
            } else if array.access == Access::Output {
                for offset in self.next_offsets(array, array.number_bytes) {
                    let mut bytes = array.read(offset, array.number_bytes)?;
                    // What is still poisoned may be padding, which no kernel writes.
                    if bytes.iter().any(|&byte| byte != POISON) {
                        flip_low_bit(&mut bytes);
                        array.write(offset, &bytes)?;
                        self.marks.push(Mark { array: index, offset, bytes });
                    }
                }
            }
        }
        Ok(())
    }

    /// Describes a number that the sample left perturbed. The reference could miss it, within its tolerance.
    pub fn survivor(&self, arrays: &[Array]) -> Result<Option<String>> {
        for Mark { array, offset, bytes } in &self.marks {
            let array = &arrays[*array];
            if array.read(*offset, bytes.len())? == *bytes {
                return Ok(Some(format!(
                    "number {} of {} was not computed again",
                    offset / bytes.len(),
                    array.name
                )));
            }
        }
        Ok(None)
    }
}

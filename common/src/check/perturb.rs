//! Perturbing a few outputs before each sample, so that a kernel which skips work that looks done leaves
//! them wrong.

use crate::check::generic::scramble;
use crate::check::verify::Verdict;
use crate::cl::Buffer;
use anyhow::Result;
use bytemuck::{Pod, bytes_of};

/// An element of an output.
pub trait Perturbable: Pod {
    /// For scratch memory: far from any answer, and not looking unwritten.
    const WILD: Self;

    /// Slightly wrong, so that it looks done to anything short of computing it again.
    fn near_miss(self) -> Self;
}

impl Perturbable for f64 {
    const WILD: Self = f32::WILD as f64;

    fn near_miss(self) -> Self {
        self + if self == 0.0 { 1e-3 } else { 1e-3 * self }
    }
}

impl Perturbable for f32 {
    const WILD: Self = -1.234_567e33;

    fn near_miss(self) -> Self {
        f64::from(self).near_miss() as f32
    }
}

/// A word that holds a number of some other format, or several.
impl Perturbable for u32 {
    const WILD: Self = 0xf673_f6e5;

    fn near_miss(self) -> Self {
        self ^ 0x10
    }
}

/// A byte of a number of any type. One that is still poisoned may be padding, which no kernel writes.
impl Perturbable for u8 {
    const WILD: Self = 0xf6;

    fn near_miss(self) -> Self {
        if self == 0xff { self } else { self ^ 0x10 }
    }
}

#[derive(Default)]
pub struct Perturber {
    draws: u64,
    /// The indices that `perturb` chose last, with the bytes that it wrote there.
    marks: Vec<(usize, Vec<u8>)>,
    /// The first that a sample left as it was.
    pub survivor: Option<usize>,
}

impl Perturber {
    pub fn next_indices(&mut self, length: usize) -> [usize; 2] {
        self.draws += 2;
        [self.draws, self.draws + 1].map(|draw| (scramble(draw) >> 16) as usize % length)
    }

    /// Puts near misses among the first `length` elements of an output.
    pub fn perturb<T: Perturbable>(&mut self, output: &Buffer<T>, length: usize) -> Result<()> {
        self.marks.clear();
        let [first, second] = self.next_indices(length);
        for index in [first].into_iter().chain((second != first).then_some(second)) {
            let (value, perturbed) = output.peek(index).map(|value| (value, value.near_miss()))?;
            output.poke(index, perturbed)?;
            // NaN and infinity have no near miss.
            self.marks.extend(
                (bytes_of(&value) != bytes_of(&perturbed)).then(|| (index, bytes_of(&perturbed).into())),
            );
        }
        Ok(())
    }

    /// Looks for them after the sample, since one may lie within the check's tolerance.
    pub fn look<T: Pod>(&mut self, output: &Buffer<T>) -> Result<()> {
        for (index, perturbed) in &self.marks {
            if bytes_of(&output.peek(*index)?) == perturbed {
                self.survivor.get_or_insert(*index);
            }
        }
        Ok(())
    }

    /// Fails the verdict if one of them was ever left.
    pub fn judge(&self, mut verdict: Verdict) -> Verdict {
        if let Some(index) = self.survivor {
            verdict.overrule(&format!("element {index} of the output was not computed again"));
        }
        verdict
    }
}

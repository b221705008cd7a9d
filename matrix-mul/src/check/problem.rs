//! Some inputs, with the way to judge their product.

use crate::launch::operands::{Multiply, Operands};
use crate::plan::data::Summation;
use anyhow::Result;
use common::check::perturb::Perturbable;
use common::check::verify::{Verdict, Worst};
use common::unsupported;

/// A file for `--save-matrices`: its ending, and its bytes.
pub type Saved = (&'static str, Vec<u8>);

pub trait Problem {
    /// What its buffers are made of.
    type Element: Perturbable;

    fn inputs(&self) -> [&[Self::Element]; 2];
    fn output_length(&self) -> usize;
    /// Runs the kernels on inputs of its own. Each product finds what the one before left in C and in scratch.
    fn probe(&self, operands: &Operands<Self::Element>, multiply: Multiply) -> Result<Worst>;
    fn judge(&self, c: &[Self::Element], summation: Summation) -> Verdict;

    /// The files of A, B or C, which are matrices 0, 1 and 2.
    fn files(&self, _matrix: usize, _values: &[Self::Element]) -> Vec<Saved> {
        Vec::new()
    }

    /// A triple loop on one core.
    fn multiply_on_host(&self, _c: &mut [Self::Element]) -> Result<Summation> {
        unsupported!("the host multiplies only f32 and f64")
    }

    fn lengths(&self) -> [usize; 3] {
        let [a, b] = self.inputs();
        [a.len(), b.len(), self.output_length()]
    }
}

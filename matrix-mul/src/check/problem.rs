//! Some inputs, with the way to judge their product.

use crate::check::matrix::Matrix;
use crate::plan::data::Summation;
use anyhow::Result;
use common::check::verify::{Verdict, Worst};
use common::kernel::format::Format;

/// Runs the kernels on other inputs, and gives C. Each product finds what the one before left in C and in scratch.
pub type Multiply<'a> = &'a dyn Fn(&[Matrix; 2]) -> Result<Matrix>;

pub trait Problem {
    fn inputs(&self) -> &[Matrix; 2];
    /// The rows, the columns and the format of C.
    fn output(&self) -> ([usize; 2], Format);
    fn probe(&self, multiply: Multiply, summation: Summation) -> Result<Worst>;
    fn judge(&self, c: &Matrix, summation: Summation) -> Verdict;
}

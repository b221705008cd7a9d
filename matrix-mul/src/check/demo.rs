//! The oneAPI sample's lines and its exact check.

use crate::check::checker::{Checker, mean};
use crate::check::problem::Problem;
use crate::launch::operands::{Multiply, Operands};
use crate::plan::data::Summation;
use crate::problem::Shape;
use anyhow::Result;
use common::check::verify::{Comparison, Verdict, Worst};
use common::device::{self, Device};
use common::say;

pub fn introduce(chosen: &Device, Shape { m, k, n }: Shape) -> Result<()> {
    say!("Initializing");
    say!("Devices:");
    for Device { record, version, vendor, .. } in device::all()? {
        say!("[{}] {}, {version}, {}, {vendor}", record.index, record.name, record.driver);
    }
    say!("Computing");
    say!("Device: {}", chosen.record.name);
    say!("Device compute units: {}", chosen.record.compute_units);
    let sides: Vec<_> = chosen.largest_item_counts.iter().map(usize::to_string).collect();
    say!("Device max work item size: {}", sides.join(", "));
    say!("Device max work group size: {}", chosen.largest_group);
    say!("Problem size: c({m},{n}) = a({m},{k}) * b({k},{n})");
    Ok(())
}

pub struct Demo(pub Checker<f32>);

/// This is k (k + 1) / 2 while that is below 2^24, and then what adding in order rounds it to.
fn expected(shape: Shape) -> f32 {
    (1..=shape.k).map(|term| term as f32).sum()
}

impl Problem for Demo {
    type Element = f32;

    fn inputs(&self) -> [&[f32]; 2] {
        self.0.inputs()
    }

    fn output_length(&self) -> usize {
        self.0.output_length()
    }

    fn probe(&self, operands: &Operands<f32>, multiply: Multiply) -> Result<Worst> {
        self.0.probe(operands, multiply)
    }

    fn judge(&self, c: &[f32], _: Summation) -> Verdict {
        let expected = expected(self.0.matrices.shape).into();
        Worst::over(c.len(), |index| Comparison::relative("C", index, c[index].into(), expected, 0.0))
            .verdict(1.0, mean(c))
    }
}

pub fn conclude(shape: Shape, verdict: &Verdict, c: &[f32]) {
    let expected = expected(shape);
    for (index, found) in c.iter().enumerate().filter(|&(_, &found)| found != expected).take(5) {
        let (row, column) = (index / shape.n, index % shape.n);
        say!(
            "Fail - The result is incorrect for element: [{row}, {column}], expected: {expected}, but found: {found}"
        );
    }
    say!(
        "{}",
        if verdict.passed() { "Success - The results are correct!" } else { "Fail - The results mismatch!" }
    );
}

//! The oneAPI sample's lines and its exact check.

use crate::check::matrix::Matrix;
use crate::check::problem::{Multiply, Problem};
use crate::check::reference::Reference;
use crate::gemm::Shape;
use crate::plan::data::Summation;
use anyhow::Result;
use common::check::verify::{Comparison, Verdict, Worst};
use common::device::{self, Device};
use common::kernel::format::Format;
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

pub struct Demo(pub Reference);

/// This is k (k + 1) / 2 while that is below 2^24, and then what adding in order rounds it to.
fn expected(shape: Shape) -> f32 {
    (1..=shape.k).map(|term| term as f32).sum()
}

impl Problem for Demo {
    fn inputs(&self) -> &[Matrix; 2] {
        self.0.inputs()
    }

    fn output(&self) -> ([usize; 2], Format) {
        self.0.output()
    }

    fn probe(&self, multiply: Multiply, summation: Summation) -> Result<Worst> {
        self.0.probe(multiply, summation)
    }

    fn judge(&self, c: &Matrix, _: Summation) -> Verdict {
        let expected = expected(self.0.gemm.shape).into();
        Worst::over(c.len(), |index| Comparison::relative("C", index, c.get(index), expected, 0.0))
            .verdict(1.0, c.mean())
    }
}

pub fn conclude(shape: Shape, verdict: &Verdict, c: &Matrix) {
    let expected = expected(shape);
    for (index, found) in c.view::<f32>().iter().enumerate().filter(|&(_, &found)| found != expected).take(5)
    {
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

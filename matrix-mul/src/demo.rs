//! The oneAPI sample's lines and its exact check.

use crate::check::mean;
use crate::problem::Shape;
use crate::workload::Judge;
use anyhow::Result;
use common::device::{self, Device};
use common::real::Real;
use common::say;
use common::verify::{Comparison, Verdict, Worst};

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

pub struct Demo(pub Shape);

impl Demo {
    /// This is k (k + 1) / 2 while that is below 2^24, and then what adding in order rounds it to.
    fn expected(&self) -> f32 {
        (1..=self.0.k).map(|term| term as f32).sum()
    }
}

impl<T: Real> Judge<T> for Demo {
    fn judge(&self, c: &[T]) -> Verdict {
        let expected = self.expected().into();
        Worst::over(c.len(), |index| Comparison::relative("C", index, c[index].widen(), expected, 0.0))
            .verdict(1.0, mean(c))
    }

    fn announce(&self, verdict: &Verdict, c: &dyn Fn() -> Result<Vec<T>>) -> Result<()> {
        let expected = self.expected();
        for (index, found) in c()?
            .into_iter()
            .map(|value| value.widen() as f32)
            .enumerate()
            .filter(|&(_, found)| found != expected)
            .take(5)
        {
            let (row, column) = (index / self.0.n, index % self.0.n);
            say!(
                "Fail - The result is incorrect for element: [{row}, {column}], expected: {expected}, but found: {found}"
            );
        }
        say!(
            "{}",
            if verdict.passed() {
                "Success - The results are correct!"
            } else {
                "Fail - The results mismatch!"
            }
        );
        Ok(())
    }
}

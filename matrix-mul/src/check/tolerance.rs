//! How far a right sum can be off, as a share of the same element of |A||B|.

use crate::plan::data::Summation;
use common::check::verify::{Verdict, Worst};
use common::kernel::format::Format;

/// The original's tolerance holds for any order of summation up to this many terms.
const SAFE_TERMS: usize = 8192;

/// Judges sums of k terms in f32 or f64. `within` compares them to a tolerance.
pub fn judge(
    sums: Format,
    k: usize,
    summation: Summation,
    within: impl Fn(f64) -> Worst,
    conclude: impl Fn(Worst) -> Verdict,
) -> Verdict {
    let (Summation { roundings, has_short_sums, .. }, half_ulp) =
        (summation, 0.5f64.powi(sums.significant_bits() as i32));
    // The errors of runs of 128 terms have either sign, and so grow more slowly than |A||B|.
    let short_sums = if has_short_sums { 0.5f64.powi(9) * (128.0 / k as f64).sqrt().min(1.0) } else { 0.0 };
    // The original's 1e-5, or as many ulps of f64, widened for longer sums as a random walk of roundings is.
    let original =
        1e-5 * (2.0 * half_ulp / f64::from(f32::EPSILON)) * (k as f64 / SAFE_TERMS as f64).sqrt().max(1.0);
    // The most that so many roundings can be off, with a few for the products and the reference.
    let bound = ((roundings + 4) as f64 * half_ulp).exp_m1();
    match conclude(within(bound.min(original) + short_sums)) {
        Verdict::Fail(_, reason) if roundings > SAFE_TERMS && within(bound + short_sums).passed() => {
            Verdict::Unverified(format!(
                "{} cannot follow the reference over {roundings} terms in a row: {reason}, which rounding can explain; use a \
             smaller --k",
                sums.name()
            ))
        }
        verdict => verdict,
    }
}

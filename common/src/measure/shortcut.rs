//! Finding work that was skipped although the output is right, which only the clock can show.
//!
//! The kernels are timed on generic and on easy values in pairs, under Wald's sequential probability ratio test
//! (Wald 1945, "Sequential tests of statistical hypotheses"). Its score is a sum over the pairs, which stops at either bound.

use crate::measure::workload::Values;
use crate::results::stats;
use anyhow::Result;

/// Generic values may take this much longer, by ratio and by difference, before a pair is suspect.
const RATIO: f64 = 1.25;
const DIFFERENCE_S: f64 = 5e-5;
/// A suspect pair scores 1, and any other this. It takes two of those to clear a kernel, since one may be disturbed.
const CLEAN_PAIR_SCORE: i32 = -3;
const LOWER_BOUND: i32 = 2 * CLEAN_PAIR_SCORE;
/// The first holds once the pairs have taken `LONG_TEST_S`, since long launches are steadier.
const UPPER_BOUNDS: [i32; 2] = [9, 24];
const LONG_TEST_S: f64 = 2.0;
const MOST_PAIRS: usize = 96;

pub fn is_suspect(generic_s: f64, easy_s: f64) -> bool {
    generic_s > RATIO * easy_s + DIFFERENCE_S
}

/// Describes the shortcut, if the kernels are steadily quicker on easy values. `easy_instance` says what those are.
pub fn confirm(
    mut time_on: impl FnMut(Values) -> Result<f64>,
    easy_instance: &str,
) -> Result<Option<String>> {
    let (mut ratios, mut score, mut spent_s) = (Vec::new(), 0, 0.0);
    for pair in 0..MOST_PAIRS {
        // Each goes first in turn, so that nothing periodic favours one.
        let (generic_s, easy_s) = if pair % 2 == 0 {
            (time_on(Values::Generic)?, time_on(Values::Easy)?)
        } else {
            let easy_s = time_on(Values::Easy)?;
            (time_on(Values::Generic)?, easy_s)
        };
        ratios.push(generic_s / easy_s);
        spent_s += generic_s + easy_s;
        score += if is_suspect(generic_s, easy_s) { 1 } else { CLEAN_PAIR_SCORE };
        if score <= LOWER_BOUND {
            break;
        }
        if score >= UPPER_BOUNDS[usize::from(spent_s < LONG_TEST_S)] {
            let gain = stats::median(&ratios);
            return Ok(Some(format!("it skips work: it is {gain:.1} times as quick where {easy_instance}")));
        }
    }
    Ok(None)
}

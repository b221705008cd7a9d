//! Finding work that was skipped although the output is right, which only the clock can show.

use crate::measure::harness::{Values, Workload};
use crate::results::stats;
use anyhow::Result;

/// Generic values may take this much longer, by ratio and by difference, before that is suspect.
const RATIO: f64 = 1.25;
const DIFFERENCE_S: f64 = 5e-5;
/// A pair of tries scores 1 if it is suspect, and otherwise this, so that one disturbed try acquits no kernel.
const DISSENT: i32 = -3;
const ACQUITTAL: i32 = 2 * DISSENT;
/// The scores that convict: the lower once the tries have taken `ENOUGH_S`, since long ones are steadier.
const CONVICTION: [i32; 2] = [9, 24];
const ENOUGH_S: f64 = 2.0;
const MOST_PAIRS: usize = 96;

fn is_suspect(generic_s: f64, easy_s: f64) -> bool {
    generic_s > RATIO * easy_s + DIFFERENCE_S
}

/// Describes the shortcut, if the kernels are quicker on easy values than on generic ones. `sampled_s` is their
/// time in the samples.
pub fn find(workload: &mut dyn Workload, sampled_s: f64) -> Result<Option<String>> {
    if !workload.rough_times(sampled_s)?.is_some_and(|[generic_s, easy_s]| is_suspect(generic_s, easy_s)) {
        return Ok(None);
    }
    let (mut ratios, mut score, mut spent_s) = (Vec::new(), 0, 0.0);
    for pair in 0..MOST_PAIRS {
        let mut time = |values| workload.time_on(values).map(Option::unwrap_or_default);
        // Each goes first in turn, so that nothing periodic favours one.
        let (generic_s, easy_s) = if pair % 2 == 0 {
            (time(Values::Generic)?, time(Values::Easy)?)
        } else {
            let easy_s = time(Values::Easy)?;
            (time(Values::Generic)?, easy_s)
        };
        ratios.push(generic_s / easy_s);
        spent_s += generic_s + easy_s;
        score += if is_suspect(generic_s, easy_s) { 1 } else { DISSENT };
        if score <= ACQUITTAL {
            break;
        }
        if score >= CONVICTION[usize::from(spent_s < ENOUGH_S)] {
            return Ok(Some(format!(
                "it skips work: it is {:.1} times as quick where its output is done already or its values come to rest",
                stats::median(&ratios)
            )));
        }
    }
    Ok(None)
}

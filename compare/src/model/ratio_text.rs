//! Ratios in words.

use crate::statistics::estimate::Ratio;

/// How far a ratio is from 1, whichever way.
pub fn factor(ratio: f64) -> String {
    let number = match ratio.max(ratio.recip()) {
        times @ 1e7.. => format!("{times:.0e}"),
        times @ 999.5.. => format!("{:.0}", format!("{times:.2e}").parse().unwrap_or(times)),
        times @ 9.95.. => format!("{times:.0}"),
        times @ 1.995.. => format!("{times:.1}"),
        times => format!("{}", (100.0 * times).round() / 100.0),
    };
    number + "\u{d7}"
}

/// For a ratio of times.
pub fn direction(ratio: f64) -> &'static str {
    if ratio < 1.0 { "faster" } else { "slower" }
}

pub fn is_level(ratio: f64) -> bool {
    factor(ratio) == factor(1.0)
}

/// A ratio of times, as in "26× slower".
pub fn change(ratio: f64) -> String {
    if is_level(ratio) { "as fast".into() } else { format!("{} {}", factor(ratio), direction(ratio)) }
}

/// How far the interval reaches from the ratio, on its longer side.
pub fn margin(Ratio { ratio, low, high }: Ratio) -> String {
    match (high / ratio).max(ratio / low) {
        reach @ 1.5.. => format!("within {}", factor(reach)),
        reach @ 1.02.. => format!("\u{b1}{:.0}%", 100.0 * (reach - 1.0)),
        reach => format!("\u{b1}{:.1}%", 100.0 * (reach - 1.0)),
    }
}

#[test]
fn a_ratio_is_never_below_one_and_has_no_idle_digits() {
    let told = [26.3, 1.0 / 1.4, 1.052, 1.998, 1.003, 1.0 / 1237.0].map(change).join(", ");
    assert_eq!(told, "26× slower, 1.4× faster, 1.05× slower, 2.0× slower, as fast, 1240× faster");
}

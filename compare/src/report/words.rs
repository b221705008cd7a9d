//! Ratios and lists, as a sentence has them.

use common::base::text::listed;

pub fn factor(value: f64) -> String {
    match value {
        1e6.. => format!("{value:.0e}\u{d7}"),
        9.95.. => format!("{value:.0}\u{d7}"),
        1.995.. => format!("{value:.1}\u{d7}"),
        0.095.. => format!("{value:.2}\u{d7}"),
        0.00095.. => format!("{value:.4}\u{d7}"),
        _ => format!("{value:.0e}\u{d7}"),
    }
}

/// How far a ratio is from 1, whichever way: in percent, or as a factor once that is two.
pub fn extent(ratio: f64) -> String {
    let times = ratio.max(ratio.recip());
    if times < 1.995 { format!("{:.0}%", 100.0 * (times - 1.0)) } else { factor(times) }
}

/// For a ratio of times.
pub fn direction(ratio: f64) -> &'static str {
    if ratio < 1.0 { "faster" } else { "slower" }
}

/// A sentence that ends in a list, or nothing if the list is empty.
pub fn listing<T: ToString>(
    opening: &str,
    items: impl IntoIterator<Item = T>,
    most: usize,
) -> Option<String> {
    Some(listed(items, most)).filter(|all| !all.is_empty()).map(|all| format!("{opening} {all}."))
}

//! The words that several parts of a report share.

use crate::judge::overview::{Bound, Cost, Heading};
use crate::model::figure::Section;
use crate::model::ratio_text::{factor, is_level};
use common::base::text::listed;

/// The work that a figure limits.
pub fn work(bound: Bound) -> &'static str {
    match bound {
        Bound::Bandwidth => "CFD, sparse solvers and a language model's replies",
        Bound::F64 => "CFD and other simulations in double precision",
        Bound::F32 => "simulations in single precision, and imaging",
        Bound::Bf16 => "training networks",
        Bound::NarrowFormats => "networks that serve many users at once",
        Bound::LanguageModel => "running such a model",
        Bound::Host => "many small kernels, or data on the host",
    }
}

pub fn heading(heading: Heading) -> String {
    let bound = match heading {
        Heading::Main(bound) => bound,
        Heading::Section(section) => return section.title().into(),
    };
    let name = match bound {
        Bound::Bandwidth => "Memory bandwidth",
        Bound::F64 => "f64",
        Bound::F32 => "f32",
        Bound::Bf16 => "bf16",
        Bound::NarrowFormats => "Narrow formats",
        Bound::LanguageModel => return Section::LanguageModel.title().into(),
        Bound::Host => "Link and launches",
    };
    format!("{name}, for {}", work(bound))
}

pub fn cost(cost: Cost, currency: Option<&str>) -> String {
    match cost {
        Cost::Energy => "for each joule".into(),
        Cost::Price => currency.map_or("for the price".into(), |currency| format!("for each {currency}")),
    }
}

/// For a ratio of which more is better.
pub fn gain(ratio: f64) -> String {
    if is_level(ratio) {
        "as much".into()
    } else {
        format!("{} {}", factor(ratio), if ratio > 1.0 { "more" } else { "less" })
    }
}

pub fn percent(share: f64) -> String {
    format!("{:.0}%", 100.0 * share)
}

/// How far a ratio is from 1, whichever way: in percent, or as a factor once that is two.
pub fn extent(ratio: f64) -> String {
    let times = ratio.max(ratio.recip());
    if times < 1.995 { percent(times - 1.0) } else { factor(times) }
}

/// With no more digits than one would say.
pub fn rough_bytes(bytes: u64) -> String {
    const UNITS: [&str; 5] = ["B", "KiB", "MiB", "GiB", "TiB"];
    let step = ((bytes.max(1).ilog2() / 10) as usize).min(UNITS.len() - 1);
    let value = bytes as f64 / 1024f64.powi(step as i32);
    let digits = usize::from(value < 9.95 && (value - value.round()).abs() >= 0.05);
    format!("{value:.digits$} {}", UNITS[step])
}

/// A sentence that ends in a list, or nothing if the list is empty.
pub fn listing<T: ToString>(
    opening: &str,
    items: impl IntoIterator<Item = T>,
    most: usize,
) -> Option<String> {
    Some(listed(items, most)).filter(|all| !all.is_empty()).map(|all| format!("{opening} {all}."))
}

//! Counts of tokens as `llama-bench` takes them.

use common::base::count;

pub const MOST_TOKENS: usize = 1 << 20;
const LONGEST_RANGE: usize = 1000;

/// One entry of a list: a count, or those of a range.
#[derive(Clone, Debug)]
pub struct Counts(pub Vec<usize>);

fn one(text: &str) -> Result<usize, String> {
    match text.trim() {
        "0" => Ok(0),
        text => count::within(1, MOST_TOKENS as u64)(text).map(|count| count as usize),
    }
}

/// `512`, `1-4`, `0-8192+2048` or `128-1024*2`.
pub fn parse(text: &str) -> Result<Counts, String> {
    let Some((first, rest)) = text.split_once('-').filter(|(first, _)| !first.is_empty()) else {
        return Ok(Counts(vec![one(text)?]));
    };
    let (last, step) = rest.split_once(['+', '*']).unwrap_or((rest, "1"));
    let (first, last, step) = (one(first)?, one(last)?, one(step)?);
    let next =
        |count: &usize| Some(if rest.contains('*') { count.saturating_mul(step) } else { count + step });
    let counts = std::iter::successors(Some(first), next).take_while(|&count| count <= last);
    match counts.take(LONGEST_RANGE + 1).collect::<Vec<_>>() {
        counts if (1..=LONGEST_RANGE).contains(&counts.len()) => Ok(Counts(counts)),
        _ => Err(format!(
            "a range must rise, in up to {LONGEST_RANGE} steps; write it as 0-8192+2048 or 128-1024*2"
        )),
    }
}

/// Each once, in the order given.
pub fn distinct<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut kept = Vec::new();
    for item in items {
        if !kept.contains(&item) {
            kept.push(item);
        }
    }
    kept
}

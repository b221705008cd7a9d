//! Pairing the elements of an output that may come in any order with the reference's.

use crate::check::numbers::Numbers;
use crate::check::standard::Standard;
use crate::manifest::tolerance::Tolerance;
use common::check::verify::sample_indices;
use common::results::stats;
use rayon::prelude::*;
use std::cmp::Ordering;

/// The search for partners gives up after so many tries for each element, and so many more. Only a wrong output needs them.
const MOST_TRIES: (usize, usize) = (16, 1 << 20);

/// One number of every element, to sort by.
struct Key {
    field: usize,
    lane: usize,
    /// How well it tells elements apart, beside its rounding. An exact number does so perfectly.
    spread: f64,
}

fn keys(standards: &[Standard], length: usize, seed: usize) -> Vec<Key> {
    let mut keys = Vec::new();
    for (field, standard) in standards.iter().enumerate() {
        let (expected, each) = (standard.expected(seed), standard.field.member.numbers());
        for lane in (0..each).filter(|&lane| !expected.is_padding(lane)) {
            let sample =
                sample_indices(length, 256).into_iter().map(|index| expected.real(index * each + lane));
            let sample: Vec<_> = sample.filter(|value| value.is_finite()).collect();
            let [low, high] = [0.25, 0.75].map(|share| stats::quantile(&sample, share));
            let spread = ((high - low) / (high.abs() + low.abs())).max(0.0);
            let is_exact = standard.field.tolerance == Tolerance::Scaled(0.0);
            keys.push(Key { field, lane, spread: if is_exact { f64::INFINITY } else { spread } });
        }
    }
    keys.sort_by(|first, second| second.spread.total_cmp(&first.spread));
    keys
}

fn sorted(standards: &[Standard], fields: &[Numbers], keys: &[Key], length: usize) -> Vec<usize> {
    let compare = |&Key { field, lane, .. }: &Key, pair: [usize; 2]| {
        let (numbers, scalar) = (fields[field], fields[field].element.scalar);
        let [first, second] =
            pair.map(|index| numbers.at(index * standards[field].field.member.numbers() + lane));
        match scalar.is_float() {
            // Adding zero makes the two zeros one.
            true => (scalar.real(first) + 0.0).total_cmp(&(scalar.real(second) + 0.0)),
            false => scalar.whole(first).cmp(&scalar.whole(second)),
        }
    };
    let mut order: Vec<_> = (0..length).collect();
    order.par_sort_unstable_by(|&first, &second| {
        keys.iter()
            .map(|key| compare(key, [first, second]))
            .find(|order| order.is_ne())
            .unwrap_or(Ordering::Equal)
    });
    order
}

/// Puts the first `length` elements of `found`, which has each field's bytes, where their like are in the reference's output.
///
/// Sorting both pairs most of them. But rounding may order two close elements either way, so each that is then wrong
/// looks among the other wrong ones, nearest first.
pub fn arrange(standards: &[Standard], found: &mut [Vec<u8>], length: usize, seed: usize) {
    let expected: Vec<_> = standards.iter().map(|standard| standard.expected(seed)).collect();
    let own: Vec<_> = expected.iter().zip(&*found).map(|(like, bytes)| Numbers { bytes, ..*like }).collect();
    let keys = keys(standards, length, seed);
    let (places, mut partners) =
        (sorted(standards, &expected, &keys, length), sorted(standards, &own, &keys, length));
    let fits = |partner: usize, place: usize| {
        keys.iter().all(|&Key { field, lane, .. }| {
            let each = standards[field].field.member.numbers();
            standards[field].judge(own[field].at(partner * each + lane), place * each + lane, seed).is_right
        })
    };
    let wrong: Vec<_> =
        (0..length).into_par_iter().filter(|&rank| !fits(partners[rank], places[rank])).collect();
    let (mut is_paired, mut tries) = (vec![false; wrong.len()], MOST_TRIES.0 * length + MOST_TRIES.1);
    for (position, &rank) in wrong.iter().enumerate() {
        let around =
            (0..wrong.len()).flat_map(|distance| [position + distance, position.wrapping_sub(distance + 1)]);
        let mut others =
            around.take(tries).inspect(|_| tries -= 1).filter(|&other| is_paired.get(other) == Some(&false));
        if let Some(other) = others.find(|&other| fits(partners[wrong[other]], places[rank])) {
            partners.swap(rank, wrong[other]);
            is_paired[position] = true;
        }
    }
    for (standard, bytes) in standards.iter().zip(found) {
        let (size, before) = (standard.element_bytes(), bytes.clone());
        for (place, partner) in places.iter().zip(&partners) {
            bytes[place * size..][..size].copy_from_slice(&before[partner * size..][..size]);
        }
    }
}

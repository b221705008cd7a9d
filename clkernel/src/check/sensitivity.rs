//! Showing that the check could fail, before it vouches for a kernel. Each objection names its cure.

use crate::check::numbers::{Numbers, sample_of_lane};
use crate::check::standard::Standard;
use crate::check::tally;
use crate::kernel::buffers::POISON;
use crate::manifest::element::Number;
use common::base::text::significant;

/// A buffer in which the inputs decide what is updated counts as mostly left alone under this share.
const SPARSE: f64 = 0.125;
/// Where the two seeds' updates overlap by this much and end in one place, the inputs have no say in them.
const SAME_PLACES: f64 = 0.9;
const LEAST_FINITE: f64 = 0.25;

fn percent(part: usize, whole: usize) -> String {
    format!(
        "{}%",
        significant(100.0 * part as f64 / whole as f64).trim_end_matches('0').trim_end_matches('.')
    )
}

/// For each element of a buffer that is updated in place, whether the reference changes it.
fn updates(standard: &Standard, seed: usize) -> Option<Vec<bool>> {
    let (start, size) = (standard.start(seed)?, standard.field.member.element.bytes());
    Some(
        start
            .bytes
            .chunks(size)
            .zip(standard.expected(seed).bytes.chunks(size))
            .map(|(old, new)| old != new)
            .collect(),
    )
}

/// One that the reference never writes says nothing of the kernel, and must only stay as it is.
fn is_idle(standard: &Standard) -> bool {
    match standard.start(0) {
        Some(start) => start.bytes == standard.expected(0).bytes,
        None => standard.written == 0 && standard.field.is_partial,
    }
}

/// A launch that is too small would be rated as all of the work.
fn is_mostly_left_alone(standard: &Standard) -> Option<String> {
    let name = Some(standard.field.name()).filter(|_| !standard.field.is_partial)?;
    let (verb, part, whole) = match updates(standard, 0).zip(updates(standard, 1)) {
        None => ("writes", standard.written, standard.count()),
        Some((timed, other)) => {
            let count = timed.iter().filter(|&&is_updated| is_updated).count();
            let shared = timed.iter().zip(&other).filter(|(timed, other)| **timed && **other).count();
            let [end, other_end] =
                [&timed, &other].map(|updates| updates.iter().rposition(|&is_updated| is_updated));
            let is_fixed = end == other_end && shared as f64 >= SAME_PLACES * count as f64;
            (is_fixed || (count as f64) < SPARSE * timed.len() as f64).then_some((
                "changes",
                count,
                timed.len(),
            ))?
        }
    };
    (2 * part <= whole).then(|| {
        format!(
            "the reference {verb} only {} of {name}. Check global and the length; if that is meant, give {name} partial = true",
            percent(part, whole)
        )
    })
}

fn lacks_finite_numbers(standard: &Standard) -> Option<String> {
    let (Standard { finite, written, .. }, name) = (standard, standard.field.name());
    match finite {
        0 => Some(format!(
            "the reference leaves no finite number in {name}, so nothing of it is checked; change the inputs' range, or \
             make it both if the kernel reads it"
        )),
        _ => ((*finite as f64) < LEAST_FINITE * *written as f64).then(|| {
            format!(
                "only {} of the reference's {name} is finite; change the inputs' range",
                percent(*finite, *written)
            )
        }),
    }
}

/// Whether most numbers of some lane would pass if each were spoilt alone: an update left out, or an output halved.
fn passes_spoilt_numbers(standard: &Standard) -> bool {
    let (expected, start, element) = (standard.expected(0), standard.start(0), standard.field.member.element);
    let passes = |index: usize| {
        let half = match element.scalar.is_float() {
            true => Number::Real(expected.real(index) / 2.0),
            false => Number::Whole((element.scalar.whole(expected.at(index)) / 2) as i64),
        };
        let halved = element.scalar.encode(half);
        let spoilt = start.map_or(&halved[..element.scalar.bytes], |start| start.at(index));
        let is_spoilt = spoilt != expected.at(index) && expected.real(index).is_finite();
        is_spoilt.then(|| standard.judge(spoilt, index, 0).is_right)
    };
    (0..element.width).any(|lane| {
        let outcomes: Vec<_> = sample_of_lane(element, expected.count(), lane).filter_map(passes).collect();
        2 * outcomes.iter().filter(|&&passes| passes).count() > outcomes.len()
    })
}

/// Whether a kernel that does nothing would pass.
fn passes_untouched(standard: &Standard) -> bool {
    (0..2).all(|seed| {
        let poisoned = if standard.start(seed).is_none() {
            vec![POISON[seed]; standard.expected(seed).bytes.len()]
        } else {
            Vec::new()
        };
        let untouched =
            standard.start(seed).unwrap_or(Numbers { bytes: &poisoned, ..standard.expected(seed) });
        tally::complaint(standard, untouched, seed).is_none()
    })
}

fn is_blind(standard: &mut Standard) -> Option<String> {
    if !passes_spoilt_numbers(standard) && !passes_untouched(standard) {
        return None;
    }
    standard.judge_by_values_alone();
    let (name, scale) = (standard.field.name(), standard.field.scale);
    let limits = if scale.is_some() { "tolerance or scale" } else { "tolerance" };
    Some(match standard.start(0) {
        Some(_) => format!(
            "the updates of {name} are too small to check, since a kernel could leave them out and pass; give the inputs \
             ranges that make them larger beside {name}, or lower its {limits}"
        ),
        None => format!("{name} would pass with numbers of half their size; lower its {limits}"),
    })
}

/// Why a pass would prove nothing, if it would not.
pub fn objection(standards: &mut [&mut Standard], has_seeded_inputs: bool) -> Option<String> {
    let mut busy: Vec<_> = standards.iter_mut().filter(|standard| !is_idle(standard)).collect();
    if busy.is_empty() {
        return Some("the reference changes no output, so a kernel that does nothing would pass; change the inputs' ranges".into());
    }
    let is_zero = |standard: &Standard| {
        [0, 1]
            .map(|seed| standard.expected(seed))
            .iter()
            .all(|all| (0..all.count()).all(|index| all.is_padding(index) || all.real(index) == 0.0))
    };
    if has_seeded_inputs && busy.iter().all(|standard| is_zero(standard)) {
        return Some("the reference gives only zeros, so a kernel that ignores its inputs would pass; change their ranges".into());
    }
    let objections: Vec<_> = busy
        .iter_mut()
        .filter_map(|standard| {
            lacks_finite_numbers(standard)
                .or_else(|| is_blind(standard))
                .or_else(|| is_mostly_left_alone(standard))
        })
        .collect();
    objections.into_iter().next()
}

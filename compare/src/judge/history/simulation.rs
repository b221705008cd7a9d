//! The detector on simulated nights.

use crate::judge::events::{Event, Kind};
use crate::judge::history::History;
use crate::model::key::Key;
use crate::model::timeline::{Night, Point, RowFacts, Series, Timeline};
use common::results::record::Record;
use common::results::stats;
use rand::{Rng, SeedableRng, rngs::SmallRng};
use rayon::prelude::*;

const NIGHTS: usize = 60;
const ROWS: usize = 130;

/// Which rows a disturbed night slows.
#[derive(Clone, Copy, Debug)]
enum Disturbance {
    AllAlike,
    EachItsOwnWay,
    /// Each row has disturbed nights of its own.
    Apart,
}

#[derive(Clone, Copy, Debug)]
struct Weather {
    own: f64,
    shared: f64,
    /// How much of a night's noise is left the next night.
    lingering: f64,
    disturbance: Disturbance,
}

/// Each has 2% of noise in all, and 3% of its nights disturbed.
const USUAL: [Weather; 3] = [
    Weather { own: 0.0173, shared: 0.01, lingering: 0.0, disturbance: Disturbance::AllAlike },
    Weather { own: 0.0141, shared: 0.0141, lingering: 0.0, disturbance: Disturbance::EachItsOwnWay },
    Weather { own: 0.0173, shared: 0.01, lingering: 0.0, disturbance: Disturbance::Apart },
];

fn noise(random: &mut SmallRng, deviation: f64, lingering: f64) -> Vec<f64> {
    let mut normal = || deviation * ((0..12).map(|_| random.random::<f64>()).sum::<f64>() - 6.0);
    let first = Some(normal());
    std::iter::successors(first, |last| {
        Some(lingering * last + (1.0 - lingering * lingering).sqrt() * normal())
    })
    .take(NIGHTS)
    .collect()
}

/// `factor` takes a row and a night.
fn events(weather: Weather, seed: u64, factor: impl Fn(usize, usize) -> f64) -> Vec<Event> {
    let random = &mut SmallRng::seed_from_u64(seed);
    let slowdown = |random: &mut SmallRng, is_disturbed: bool| {
        if is_disturbed { random.random_range(0.05..0.5) } else { 0.0 }
    };
    let disturbed = |random: &mut SmallRng| {
        let is_disturbed = random.random_bool(0.03);
        slowdown(random, is_disturbed)
    };
    let (shared, storms) =
        (noise(random, weather.shared, weather.lingering), [(); NIGHTS].map(|()| disturbed(random)));
    let series = |row: usize| {
        let own = noise(random, weather.own, weather.lingering);
        let point = |night: usize| {
            let storm = match weather.disturbance {
                Disturbance::AllAlike => storms[night],
                Disturbance::EachItsOwnWay => slowdown(random, storms[night] > 0.0),
                Disturbance::Apart => disturbed(random),
            };
            let log_s = factor(row, night).ln() + own[night] + shared[night] + storm;
            Point { night, started: String::new(), log_s, settings: 0, contended: false }
        };
        Series {
            key: Key::new("", &Record::default()),
            facts: RowFacts::default(),
            points: (0..NIGHTS).map(point).collect(),
        }
    };
    let night = |_| Night::default();
    let (nights, series) = ((0..NIGHTS).map(night).collect(), (0..ROWS).map(series).collect());
    History::new(
        Timeline {
            name: String::new(),
            label: String::new(),
            nights,
            series,
            attributions: Default::default(),
        },
        1,
        0.02,
    )
    .events
}

/// `CLMARK_TEST_HISTORIES` multiplies the seeds.
fn outcomes<T: Send>(seeds: u64, outcome: impl Fn(u64) -> T + Sync + Send) -> Vec<T> {
    let times = std::env::var("CLMARK_TEST_HISTORIES").map_or(1, |times| times.parse().unwrap());
    (0..seeds * times).into_par_iter().map(outcome).collect()
}

/// The share of seeds for which something holds.
fn share(seeds: u64, holds: impl Fn(u64) -> bool + Sync + Send) -> f64 {
    stats::mean(&outcomes(seeds, |seed| f64::from(holds(seed))))
}

fn step(rows: usize, from: usize, ratio: f64) -> impl Fn(usize, usize) -> f64 {
    move |row, night| if row < rows && night >= from { ratio } else { 1.0 }
}

/// How many nights off the first row's step was placed, if it was found.
fn miss(events: &[Event], from: usize) -> Option<usize> {
    let is_own = |event: &&Event| {
        event.kind == Kind::Step && event.changes.iter().any(|change| change.row == 0 && change.ratio > 1.0)
    };
    events.iter().filter(is_own).map(|event| event.nights.start().abs_diff(from)).min()
}

#[test]
fn a_steady_machine_has_no_finding() {
    let lingering = Weather { lingering: 0.5, ..USUAL[0] };
    for weather in USUAL.into_iter().chain([lingering]) {
        let quiet = share(60, |seed| events(weather, seed, |_, _| 1.0).is_empty());
        println!("{quiet:.3} quiet in {weather:?}");
        assert!(quiet >= 0.95);
    }
}

#[test]
fn six_percent_ten_nights_ago_is_found_on_its_night() {
    for weather in USUAL {
        let misses = outcomes(60, |seed| {
            let from = 10 + seed as usize % 41;
            miss(&events(weather, seed, step(1, from, 1.06)), from)
        });
        let [found, placed] = [10, 1].map(|nights| {
            misses.iter().flatten().filter(|&&miss| miss <= nights).count() as f64 / misses.len() as f64
        });
        println!("{found:.3} found and {placed:.3} placed in {weather:?}");
        assert!(found >= 0.95 && placed >= 0.9);
    }
}

#[test]
fn a_quarter_is_found_in_three_nights_and_two_are_a_spike() {
    for weather in USUAL {
        let found = |nights| {
            share(30, |seed| miss(&events(weather, seed, step(1, NIGHTS - nights, 1.25)), 0).is_some())
        };
        let [after_three, after_two] = [3, 2].map(found);
        println!("{after_three:.3} after three nights and {after_two:.3} after two in {weather:?}");
        assert!(after_three >= 0.95 && after_two <= 0.1);
    }
}

#[test]
fn rows_that_move_together_are_one_finding_and_the_others_stay_out() {
    let unsteady = Weather { shared: 0.04, ..USUAL[0] };
    for (weather, rows, ratio) in
        [(USUAL[0], 10, 1.06), (USUAL[1], 90, 1.06), (USUAL[2], ROWS, 1.06), (unsteady, 80, 1.15)]
    {
        let right = share(20, |seed| match &events(weather, seed, step(rows, 35, ratio))[..] {
            [only] => {
                only.changes.len() >= rows * 9 / 10 && only.changes.iter().all(|change| change.row < rows)
            }
            _ => false,
        });
        println!("{right:.3} right for {rows} rows in {weather:?}");
        assert!(right >= 0.85);
    }
}

#[test]
fn a_drift_is_no_step() {
    for rows in [1, ROWS] {
        let drift = |row: usize, night: usize| {
            if row < rows { 1.0 + 0.12 * night as f64 / NIGHTS as f64 } else { 1.0 }
        };
        let right = share(
            20,
            |seed| matches!(&events(USUAL[0], seed, drift)[..], [only] if only.kind == Kind::Drift),
        );
        println!("{right:.3} right for a drift of {rows} rows");
        assert!(right >= 0.85);
    }
}

#[test]
fn rows_that_often_run_at_half_speed_do_not_step_by_chance() {
    let quiet = share(40, |seed| {
        let is_halved = |row, night| {
            SmallRng::seed_from_u64(seed << 32 | (row * NIGHTS + night) as u64).random_bool(0.15)
        };
        events(USUAL[0], seed, |row, night| if row < 10 && is_halved(row, night) { 2.0 } else { 1.0 })
            .is_empty()
    });
    println!("{quiet:.3} quiet");
    assert!(quiet >= 0.9);
}

//! The tuner's search, on made-up times.

use common::kernel::knob::Setting;
use common::tune::search::{self, Summary};
use common::tune::space::{Axis, Knobs, Point, Space, describe};
use common::tune::trial::{Bench, Loss, Trial};
use rand::{Rng, SeedableRng, rngs::SmallRng};

/// Two knobs from 1 to this, which are 1 by default.
struct Square(usize);

impl Space for Square {
    fn resolve(&self, knobs: &Knobs) -> Option<Point> {
        let axis =
            |name| Axis::new(Setting::between(name, 1, self.0).knob, knobs.get(name).copied().unwrap_or(1));
        let point = Point { axes: vec![axis("x"), axis("y")], identity: String::new() };
        Some(Point { identity: describe(&point.knobs()), ..point })
    }
}

type Landscape = fn(f64, f64) -> Result<f64, Loss>;

struct Simulation {
    landscape: Landscape,
    elapsed_s: f64,
    noise: SmallRng,
}

impl Bench for Simulation {
    fn elapsed_s(&self) -> f64 {
        self.elapsed_s
    }

    fn run(&mut self, trial: &Trial, patience_s: f64) -> Result<f64, Loss> {
        let [x, y] = ["x", "y"].map(|name| trial.knobs.get(name).copied().unwrap_or(1) as f64);
        let outcome = (self.landscape)(x, y);
        let needed_s = if trial.is_first { 0.3 } else { 0.05 } + 5.0 * outcome.clone().unwrap_or(0.0);
        self.elapsed_s += needed_s.min(patience_s);
        // The machine slows down as the search goes on.
        let pace = (1.0 + self.elapsed_s / 600.0) * self.noise.random_range(0.95..1.05);
        if needed_s > patience_s { Err(Loss::Late) } else { outcome.map(|seconds| seconds * pace) }
    }
}

/// Also returns the time that it took, and how often it saved.
fn search(
    side: usize,
    landscape: Landscape,
    saved: Option<&Knobs>,
    limit_s: f64,
    seed: u64,
) -> (Summary, f64, usize) {
    let (mut bench, mut saves) =
        (Simulation { landscape, elapsed_s: 0.0, noise: SmallRng::seed_from_u64(seed) }, 0);
    let mut keep = |_: &_| {
        saves += 1;
        Ok(())
    };
    (search::run(&Square(side), &mut bench, saved, limit_s, &mut keep).unwrap(), bench.elapsed_s, saves)
}

fn bowl(x: f64, y: f64) -> Result<f64, Loss> {
    Ok(1e-2 * (1.0 + ((x - 9.0).powi(2) + (y - 14.0).powi(2)) / 233.0))
}

#[test]
fn it_finds_the_bottom_and_tells_the_gain() {
    for seed in 0..20 {
        let (outcome, elapsed_s, _) = search(20, bowl, None, 60.0, seed);
        let winner = outcome.winner.unwrap();
        let seconds = bowl(winner.knobs["x"] as f64, winner.knobs["y"] as f64).unwrap();
        assert!(seconds < 1.06e-2 && (winner.gain * seconds / 2e-2 - 1.0).abs() < 0.06, "{winner:?}");
        assert!(elapsed_s <= 60.0);
    }
}

#[test]
fn a_short_search_does_not_miss_a_single_step_from_the_best() {
    struct ThreeTrials;
    impl Space for ThreeTrials {
        fn resolve(&self, knobs: &Knobs) -> Option<Point> {
            Square(20).resolve(knobs)
        }

        fn most_trials(&self) -> usize {
            3
        }
    }
    let landscape: Landscape = |x, y| Ok(if (x, y) == (1.0, 2.0) { 1e-2 } else { 1e-2 * (x + y) });
    let mut bench = Simulation { landscape, elapsed_s: 0.0, noise: SmallRng::seed_from_u64(1) };
    let outcome = search::run(&ThreeTrials, &mut bench, None, 60.0, &mut |_| Ok(())).unwrap();
    assert_eq!(outcome.winner.unwrap().knobs["y"], 2);
}

#[test]
fn noise_alone_seldom_wins() {
    let saves: usize = (0..200).map(|seed| search(20, |_, _| Ok(1e-2), None, 20.0, seed).2).sum();
    assert!(saves <= 10, "{saves}");
}

#[test]
fn candidates_that_fail_hang_or_crawl_cost_only_themselves() {
    let mined: Landscape = |x, y| match (x + 3.0 * y) as usize % 12 {
        0 => Err(Loss::Failed("planted".into())),
        1 => Ok(f64::INFINITY),
        2 => Ok(20.0),
        _ => bowl(x, y),
    };
    let (outcome, elapsed_s, _) = search(20, mined, None, 120.0, 1);
    assert!(outcome.failed >= 3 && elapsed_s <= 120.0 && outcome.winner.unwrap().gain > 1.7);
}

#[test]
fn saved_knobs_stay_unless_they_are_beaten() {
    let pit: Landscape = |x, y| Ok(if (x, y) == (3.0, 3.0) { 1e-2 } else { 2e-2 + 1e-2 * (x + y - 2.0) });
    let at = |x, y| Knobs::from([("x".into(), x), ("y".into(), y)]);
    assert_eq!(search(3, pit, Some(&at(3, 3)), 60.0, 1).2, 0);
    assert_eq!(search(2, pit, Some(&at(2, 2)), 60.0, 1).0.winner.unwrap().knobs, at(1, 1));
}

#[test]
fn it_ends_when_the_space_or_the_time_does() {
    let (outcome, elapsed_s, _) = search(3, bowl, None, 86_400.0, 1);
    assert!(outcome.tried == 9 && elapsed_s < 30.0);
    let (outcome, elapsed_s, saves) = search(3, |_, _| Ok(100.0), None, 2.0, 1);
    assert_eq!((outcome.tried, elapsed_s, saves), (0, 2.0, 0));
}

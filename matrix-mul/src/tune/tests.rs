//! The search against timings of a real GPU, with a cost model that is wrong.

use crate::check::inputs::Input;
use crate::gemm::{Gemm, Shape};
use crate::plan::cost_constants::Costs;
use crate::plan::facts::Facts;
use crate::plan::family::Units;
use crate::plan::samples::H100;
use crate::tune::space::Subject;
use common::kernel::format::Format;
use common::measure::cache::Cache;
use common::results::stats;
use common::tune::search;
use common::tune::space::Knobs;
use common::tune::trial::{Bench, Loss, Trial};
use rand::{Rng, SeedableRng, rngs::SmallRng};
use std::collections::BTreeMap;

const SHAPES: [Shape; 2] = [Shape { m: 333, k: 2311, n: 517 }, Shape { m: 47, k: 6007, n: 1501 }];
/// What a first trial, which compiles, and a later one take on that GPU.
const TRIAL_S: [f64; 2] = [0.6, 0.1];

/// The tiling, the splits, whether the last group adds them, the whole tiles, and the microseconds.
type Timing = [f64; 5];

fn timings(shape: Shape) -> Vec<Timing> {
    let start = format!("{} {} {} ", shape.m, shape.k, shape.n);
    let lines = include_str!("../../tests/fixtures/h100-plans.txt").lines();
    let plans =
        lines.filter_map(|line| line.strip_prefix(&start)?.split_once(' ')).flat_map(|(tiling, plans)| {
            plans.split(' ').map(move |plan| {
                [tiling].into_iter().chain(plan.split(':')).map(|word| word.parse().unwrap())
            })
        });
    plans.map(|numbers| numbers.collect::<Vec<_>>().try_into().unwrap()).collect()
}

struct Replay {
    subject: Subject,
    timings: Vec<Timing>,
    elapsed_s: f64,
    noise: SmallRng,
}

impl Replay {
    /// A plan that was not timed is taken to be slower than the most similar one that was.
    fn microseconds(&self, knobs: &Knobs) -> f64 {
        let fields = self.subject.plan(knobs).unwrap().config.fields;
        let number = |name: &str| fields.get(name).and_then(|value| value.as_f64());
        let [tiling, splits, last_adds, whole] =
            ["ring_tiling", "k_parts", "last_adds", "whole_tiles"].map(|name| number(name).unwrap_or(0.0));
        let last_adds = if splits > 1.0 { last_adds } else { 0.0 };
        let mut tiles_alone = knobs.clone();
        tiles_alone.retain(|name, _| name != "stages" && name != "staged_c");
        let usual = self.subject.plan(&tiles_alone).unwrap().config.fields;
        let distance = |timing: &Timing| {
            (timing[1] / splits).ln().abs()
                + f64::from(timing[2] != last_adds)
                + f64::from(timing[3] != whole)
        };
        let kin = self.timings.iter().filter(|timing| timing[0] == tiling);
        let nearest = kin.min_by(|a, b| distance(a).total_cmp(&distance(b)));
        nearest.map_or(1e3, |timing| {
            timing[4] * (1.0 + 0.3 * distance(timing) + 0.05 * f64::from(usual != fields))
        })
    }
}

impl Bench for Replay {
    fn elapsed_s(&self) -> f64 {
        self.elapsed_s
    }

    fn run(&mut self, trial: &Trial, _: f64) -> Result<f64, Loss> {
        self.elapsed_s += TRIAL_S[usize::from(!trial.is_first)];
        Ok(1e-6 * self.microseconds(&trial.knobs) * self.noise.random_range(0.98..1.02))
    }
}

/// Each constant is three times too large or too small.
fn wrong_costs(random: &mut SmallRng) -> Costs {
    let mut costs: BTreeMap<String, f64> = serde_json::from_value(serde_json::json!(Costs::FITTED)).unwrap();
    costs.values_mut().for_each(|cost| *cost *= if random.random() { 3.0 } else { 1.0 / 3.0 });
    serde_json::from_value(serde_json::json!(costs)).unwrap()
}

#[test]
fn a_minute_recovers_the_best_plan_from_costs_that_are_wrong_threefold() {
    let (mut random, mut before, mut after) = (SmallRng::seed_from_u64(23), Vec::new(), Vec::new());
    for shape in SHAPES.repeat(20) {
        let facts = Facts { costs: wrong_costs(&mut random), ..H100 };
        let gemm = Gemm::new(shape, Format::F32);
        let subject =
            Subject { units: Units::Vector, facts, gemm, cache: Cache::Warm, input: Input::Positive };
        let mut replay = Replay { subject, timings: timings(shape), elapsed_s: 0.0, noise: random.clone() };
        let best = replay.timings.iter().map(|timing| timing[4]).fold(f64::INFINITY, f64::min);
        let outcome = search::run(&subject, &mut replay, None, 60.0, &mut |_| Ok(()));
        let knobs = outcome.unwrap().winner.map_or(Knobs::new(), |winner| winner.knobs);
        before.push(best / replay.microseconds(&Knobs::new()));
        after.push(best / replay.microseconds(&knobs));
    }
    let [before, after] = [before, after].map(|shares| (stats::mean(&shares), stats::quantile(&shares, 0.0)));
    println!("the mean and the least share of the best: {before:.3?} untuned, and {after:.3?} tuned");
    assert!(before.0 < 0.9 && after.0 >= 0.95 && after.1 >= 0.9);
}

//! The knobs that a search may turn, and its steps among them.

use crate::kernel::knob::{Knob, Values};
use rand::{Rng, rngs::SmallRng, seq::IndexedRandom};
use std::collections::BTreeMap;

/// A range with more values than this is climbed in growing steps.
const FEW_VALUES: usize = 64;

pub type Knobs = BTreeMap<String, usize>;

/// As `--set` takes them.
pub fn describe(knobs: &Knobs) -> String {
    knobs.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(",")
}

pub trait Space {
    /// Gives the other knobs their defaults. `None` where these are ruled out without a trial.
    fn resolve(&self, knobs: &Knobs) -> Option<Point>;
    /// What a cost model would try, the best first.
    fn promising(&self) -> Vec<Knobs> {
        Vec::new()
    }
    /// The search ends after so many candidates, even if there is time for more.
    fn most_trials(&self) -> usize {
        usize::MAX
    }
}

#[derive(Clone, Debug)]
pub struct Point {
    /// Every knob that matters here. A knob's default may follow from those before it.
    pub axes: Vec<Axis>,
    /// The same for points that build and launch alike.
    pub identity: String,
}

#[derive(Clone, Debug)]
pub struct Axis {
    pub name: String,
    pub value: usize,
    /// Where a step may lead, in rising order.
    pub values: Vec<usize>,
}

impl Axis {
    pub fn new(knob: Knob, value: usize) -> Self {
        let values = match knob.values {
            Values::Between(least, most) if most - least > FEW_VALUES => {
                let ladder = std::iter::successors(Some(least), |rung| Some(rung + (rung / 4).max(1)));
                ladder.take_while(|&rung| rung <= most.min(4 * value + 16)).collect()
            }
            values => values.to_vec(),
        };
        Self { name: knob.name.to_owned(), value, values }
    }

    /// Mostly a value near its own. The others serve knobs whose values have no order.
    fn step(&self, random: &mut SmallRng) -> usize {
        let at = self.values.partition_point(|&value| value < self.value);
        let near = &self.values[at.saturating_sub(2)..self.values.len().min(at + 3)];
        let choices = if random.random_bool(0.75) { near } else { &self.values };
        choices.choose(random).copied().unwrap_or(self.value)
    }
}

impl Point {
    pub fn knobs(&self) -> Knobs {
        self.axes.iter().map(|axis| (axis.name.clone(), axis.value)).collect()
    }

    /// Each knob in turn at its next value up, and at its next value down.
    pub fn adjacent(&self) -> Vec<Knobs> {
        let moves = self.axes.iter().flat_map(|axis| {
            let above = axis.values.iter().find(|&&value| value > axis.value);
            let below = axis.values.iter().rfind(|&&value| value < axis.value);
            above.into_iter().chain(below).map(|&value| (axis.name.clone(), value))
        });
        moves.map(|moved| self.knobs().into_iter().chain([moved]).collect()).collect()
    }

    /// Moves one knob or two. Half the time, those after the first are left to follow it.
    pub fn neighbour(&self, random: &mut SmallRng) -> Knobs {
        let (count, others_follow) = (random.random_range(1..=2), random.random());
        let moved = rand::seq::index::sample(random, self.axes.len(), self.axes.len().min(count)).into_vec();
        let kept = moved.iter().min().filter(|_| others_follow).map_or(self.axes.len(), |&first| first);
        let place = |(index, axis): (usize, &Axis)| {
            let value = if moved.contains(&index) { Some(axis.step(random)) } else { None };
            Some((axis.name.clone(), value.or((index < kept).then_some(axis.value))?))
        };
        self.axes.iter().enumerate().filter_map(place).collect()
    }
}

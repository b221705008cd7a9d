//! `--tune`: a manifest's knobs as a space for the search.

use crate::manifest::problem::{Layouts, Problem};
use crate::manifest::spec::Spec;
use anyhow::Result;
use common::base::text::significant;
use common::check::generic::scramble;
use common::device::Device;
use common::measure::instance::Instance;
use common::say;
use common::tune::search::{self, Summary};
use common::tune::space::{Axis, Knobs, Point, Space};
use common::tune::worker::Worker;

const USUAL_LIMIT_S: f64 = 120.0;
/// Without a time limit of the user's, a search tries one candidate in so many, but at least the second number.
const SHARE_TRIED: (usize, usize) = (6, 32);
/// A larger space is known by a sample of this size.
const MOST_LISTED: u128 = 20_000;

struct Candidates<'a> {
    spec: &'a Spec,
    default: &'a Problem,
    /// Those that the restrictions allow, in a random order.
    shuffled: Vec<Vec<usize>>,
    most_trials: usize,
}

impl<'a> Candidates<'a> {
    fn new(spec: &'a Spec, default: &'a Problem, is_timed: bool) -> Self {
        let count =
            spec.knobs.iter().fold(1u128, |count, knob| count.saturating_mul(knob.values.len() as u128));
        let draw = |index: u128| {
            if count <= MOST_LISTED { index } else { u128::from(scramble(scramble(index as u64))) % count }
        };
        let mut numbers: Vec<_> = (0..count.min(MOST_LISTED)).map(draw).collect();
        numbers.sort_by_key(|&number| scramble(number as u64));
        let all = numbers.into_iter().filter_map(|number| spec.combination(number, &|_| None));
        let shuffled: Vec<_> = all.filter(|knobs| spec.allows(knobs)).collect();
        let most_trials =
            if is_timed { usize::MAX } else { (shuffled.len() / SHARE_TRIED.0).max(SHARE_TRIED.1) };
        Self { spec, default, shuffled, most_trials }
    }

    /// Knobs that are not named keep their defaults.
    fn values(&self, knobs: &Knobs) -> Vec<usize> {
        let defaults = self.spec.knobs.iter().zip(&self.default.knobs);
        defaults.map(|(knob, default)| *knobs.get(&knob.name).unwrap_or(default)).collect()
    }
}

impl Space for Candidates<'_> {
    fn resolve(&self, knobs: &Knobs) -> Option<Point> {
        let values = self.spec.problem_at(&self.values(knobs), &Layouts::new()).ok()?.knobs;
        let axis = |(knob, &value): (&crate::manifest::spec::Knob, &usize)| {
            let mut values = knob.values.clone();
            values.sort_unstable();
            Axis { name: knob.name.clone(), value, values }
        };
        Some(Point {
            axes: self.spec.knobs.iter().zip(&values).map(axis).collect(),
            identity: format!("{values:?}"),
        })
    }

    /// With no cost model, a random sample shows where to start.
    fn promising(&self) -> Vec<Knobs> {
        let count = if self.shuffled.len() <= SHARE_TRIED.1 {
            SHARE_TRIED.1
        } else {
            self.most_trials.min(self.shuffled.len()) * 2 / 5
        };
        let names = || self.spec.knobs.iter().map(|knob| knob.name.clone());
        self.shuffled.iter().take(count).map(|values| names().zip(values.iter().copied()).collect()).collect()
    }

    fn most_trials(&self) -> usize {
        self.most_trials
    }
}

/// Returns the best values of the knobs.
pub fn run(
    spec: &Spec,
    default: &Problem,
    instance: &Instance,
    device: &Device,
    limit_s: Option<f64>,
) -> Result<Vec<usize>> {
    let (space, limit_s) =
        (Candidates::new(spec, default, limit_s.is_some()), limit_s.unwrap_or(USUAL_LIMIT_S));
    let Summary { tried, failed, winner } =
        search::run(&space, &mut Worker::new(device, instance, limit_s), None, limit_s, &mut |_| Ok(()))?;
    let best = winner.as_ref().map_or(default.knobs.clone(), |winner| space.values(&winner.knobs));
    let verdict = match winner {
        Some(winner) => format!("The best is {} times as fast as the default", significant(winner.gain)),
        None if tried < 2 && space.shuffled.len() > 1 => {
            "The time ran out, so raise --tune-seconds. This is the default".into()
        }
        None => "None clearly beat the default".into(),
    };
    say!("Tried {tried} candidates, of which {failed} failed. {verdict}:\n  --set {}", spec.settings(&best));
    Ok(best)
}

//! What a sound node achieves in one figure, going by all the nodes. Values are logarithms of speed.

use crate::statistics::estimate::LONE_ROUND_DEVIATION;
use crate::statistics::robust;
use common::results::stats;
use std::collections::BTreeMap;

/// The chance that a fleet of sound nodes has one named. Bonferroni's correction shares it among all nodes and figures.
const FALSE_ALARM: f64 = 0.01;
/// A gap of this many deviations parts the fastest nodes from the rest.
const GAP: f64 = 4.0;
const NEARLY_NORMAL: f64 = 200.0;
const FIGURES_FOR_LEVEL: usize = 5;
/// Sound nodes differ a little in level too, which is allowed to widen a figure so many times.
const LEVELS_ADD: f64 = 1.5;

/// What holds for all the figures of a fleet.
pub struct Scale {
    /// How much its nodes differ in the typical figure.
    usual_deviation: f64,
    deviations: f64,
    least_effect: f64,
}

#[derive(Clone, Copy)]
pub struct Standard {
    /// The median of the sound nodes.
    pub centre: f64,
    /// A node that is further from it stands apart.
    pub reach: f64,
}

/// The length of the shortest half (Rousseeuw and Leroy, 1988), which holds however many nodes are slow.
fn deviation_within_cluster(mut speeds: Vec<f64>) -> f64 {
    speeds.sort_by(f64::total_cmp);
    let half = speeds.len().div_ceil(2).max(2);
    let shortest = speeds.windows(half).map(|run| run[half - 1] - run[0]).reduce(f64::min);
    // The shortest half of normal values spans 1.35 deviations, and less where they are few.
    shortest.map_or(0.0, |span| span / 1.35 * (1.0 + 9.0 / speeds.len() as f64))
}

fn typical_deviation(figures: &[BTreeMap<usize, f64>], level: impl Fn(usize) -> f64) -> f64 {
    let of_figure = |speeds: &BTreeMap<usize, f64>| {
        deviation_within_cluster(speeds.iter().map(|(&node, speed)| speed - level(node)).collect())
    };
    stats::median(&figures.iter().map(of_figure).collect::<Vec<_>>())
}

/// How far each node is from the median in its typical figure.
fn node_levels(figures: &[BTreeMap<usize, f64>]) -> BTreeMap<usize, f64> {
    let mut offsets = BTreeMap::<usize, Vec<f64>>::new();
    for speeds in figures {
        let centre = stats::median(&speeds.values().copied().collect::<Vec<_>>());
        speeds.iter().for_each(|(&node, speed)| offsets.entry(node).or_default().push(speed - centre));
    }
    offsets.into_iter().map(|(node, own)| (node, stats::median(&own))).collect()
}

impl Scale {
    /// Each figure has its nodes' speeds.
    pub fn new(figures: &[BTreeMap<usize, f64>], least_effect: f64) -> Self {
        let tests = figures.iter().map(BTreeMap::len).sum::<usize>().max(1);
        let mut usual_deviation = typical_deviation(figures, |_| 0.0);
        // Nodes that are slow in everything would widen every figure, so their own levels are taken out.
        if figures.len() >= FIGURES_FOR_LEVEL {
            let levels = node_levels(figures);
            usual_deviation =
                usual_deviation.min(LEVELS_ADD * typical_deviation(figures, |node| levels[&node]));
        }
        Self {
            usual_deviation,
            deviations: robust::deviations_for(FALSE_ALARM / tests as f64, NEARLY_NORMAL),
            least_effect: least_effect.ln_1p(),
        }
    }

    /// `error` is that of one node's measurement, going by its own rounds or samples.
    pub fn standard(&self, speeds: &BTreeMap<usize, f64>, error: f64, has_one_round: bool) -> Standard {
        let mut sorted: Vec<_> = speeds.values().copied().collect();
        sorted.sort_by(|a, b| b.total_cmp(a));
        // A few nodes can agree by chance, so other evidence of the noise stands in for them.
        let unseen = if has_one_round { LONE_ROUND_DEVIATION * 2.0 / (sorted.len() - 1) as f64 } else { 0.0 };
        let least_deviation = |nodes: usize| self.usual_deviation.max(unseen).max(error / (nodes - 1) as f64);
        // A fault only slows a node, so the fastest are the sound ones even where they are outnumbered.
        let stand_clear = |&nodes: &usize| {
            let deviation = stats::standard_deviation(&sorted[..nodes]).max(least_deviation(nodes));
            sorted[nodes - 1] - sorted[nodes] > self.least_effect.max(GAP * deviation)
        };
        let fewest = sorted.len().div_ceil(8).max(2);
        let sound = &sorted[..(fewest..sorted.len()).find(stand_clear).unwrap_or(sorted.len())];
        let deviation = robust::deviation(sound).max(least_deviation(sound.len()));
        let reach = self.deviations * deviation * (1.0 + 2.0 / sorted.len() as f64);
        let centre = stats::median(sound);
        // Whatever lies past the gap stands apart.
        let gap = sorted.get(sound.len()).map(|next| centre - (next + sound[sound.len() - 1]) / 2.0);
        Standard { centre, reach: gap.map_or(reach, |gap| reach.min(gap)).max(self.least_effect) }
    }
}

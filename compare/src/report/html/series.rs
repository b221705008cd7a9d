//! The plot of one row's times over the nights.

use crate::judge::events::{Change, Kind};
use crate::judge::history::History;
use crate::model::amount::Amount;
use crate::model::ratio_text::direction;
use crate::report::html::svg::{Axis, Pen, rule, text};
use crate::report::words::extent;
use crate::statistics::sums::Segment;
use common::results::stats;
use maud::{Markup, html};

const WIDTH: f64 = 380.0;
const LEFT: f64 = 56.0;
const RIGHT: f64 = WIDTH - 8.0;
const TOP: f64 = 18.0;
const BOTTOM: f64 = 150.0;
/// How many nights to either side of the change are shown.
const CONTEXT: usize = 60;
/// More changes of setup than this get a tick each, and no rule.
const MOST_RULES: usize = 8;

/// `None` for a series with no fit. The change is the one that the plot is to show, among the row's others.
pub fn plot(history: &History, change: &Change) -> Option<Markup> {
    let (timeline, trend) = (&history.timeline, history.trends[change.row].as_ref()?);
    let (series, nights) = (&timeline.series[change.row], &timeline.nights);
    let points =
        change.points.start.saturating_sub(CONTEXT)..series.points.len().min(change.points.end + CONTEXT);
    let (first, last) = (series.points[points.start].night, series.points[points.end - 1].night);
    let second = |night: usize| nights[night].started.duration_since(nights[first].started).as_secs_f64();
    let across = |night: usize| LEFT + 6.0 + (RIGHT - LEFT - 12.0) * second(night) / second(last).max(1e-9);
    // One wild night must not squeeze the rest, so it is drawn at the edge.
    let (levels, reach) =
        (trend.fit.levels(), (5.0 * trend.measured_noise).max(change.ratio.ln().abs() / 2.0));
    let [least, most] =
        [(0.0, -reach), (1.0, reach)].map(|(share, by)| stats::quantile(&levels[points.clone()], share) + by);
    let shown = |point: usize| trend.measured[point].clamp(least, most).exp();
    let up = Axis::spanning(points.clone().map(shown), 1.01, (BOTTOM, TOP));
    let at = |point: usize, seconds: f64| (across(series.points[point].night), up.at(seconds));
    let dots: String = points
        .clone()
        .map(|point| at(point, shown(point)))
        .map(|(x, y)| format!("M{x:.0} {y:.0}h0"))
        .collect();
    let lines = trend.fit.segments.iter().filter_map(|Segment { points: own, ramp, .. }| {
        let (start, end) = (own.start.max(points.start), own.end.min(points.end));
        let corners = (start < end).then(|| {
            [start, ramp.start.saturating_sub(1), ramp.end, end].map(|point| point.clamp(start, end - 1))
        })?;
        Some(Pen::nth(6).stroke(corners.map(|point| at(point, levels[point].exp())), false))
    });
    let setup_changes: Vec<_> =
        (first..=last).filter(|&night| !nights[night].setup_changes.is_empty()).collect();
    let steps = history
        .events
        .iter()
        .filter(|event| event.kind == Kind::Step && event.changes.iter().any(|own| own.row == change.row));
    let steps = steps.map(|event| *event.nights.start()).filter(|night| (first..=last).contains(night));
    let first_night = series.points[change.points.start].night;
    Some(html! {
        figure {
            figcaption { (series.key.title()) " " span.aside { (extent(change.ratio)) " " (direction(change.ratio)) } }
            svg viewBox=(format!("0 0 {WIDTH} {}", BOTTOM + 22.0)) role="img" aria-label=(series.key.title()) {
                @for seconds in [0.0, 0.5, 1.0].map(|share| up.value_at(0.08 + 0.84 * share)) {
                    (rule((LEFT, up.at(seconds)), (RIGHT, up.at(seconds)), "grid"))
                    (text((LEFT - 4.0, up.at(seconds) + 4.0), "end", &Amount::seconds(seconds).to_string()))
                }
                (text((LEFT, BOTTOM + 18.0), "start", &timeline.date(first)))
                (text((RIGHT, BOTTOM + 18.0), "end", &timeline.date(last)))
                (text((across(first_night).clamp(LEFT + 30.0, RIGHT - 56.0), TOP - 6.0), "middle", &timeline.date(first_night)))
                @for x in steps.map(across) { (rule((x, TOP), (x, BOTTOM), "step")) }
                @for &night in &setup_changes {
                    @let from = if setup_changes.len() > MOST_RULES { BOTTOM - 3.0 } else { TOP };
                    g {
                        (rule((across(night), from), (across(night), BOTTOM + 5.0), "setup"))
                        title { (timeline.date(night)) @for change in &nights[night].setup_changes { "; " (change.what) ": " (change.own) } }
                    }
                }
                path.dots d=(dots) {}
                @for line in lines { (line) }
            }
        }
    })
}

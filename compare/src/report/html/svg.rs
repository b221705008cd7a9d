//! The parts of a chart in SVG, and two kinds of chart on logarithmic axes.

use crate::model::machine::Machine;
use common::base::text::significant;
use maud::{Markup, html};

/// A plot is narrow enough for a phone. A chart of dots needs room for its rows' names.
const PLOT_WIDTH: f64 = 400.0;
const WIDTH: f64 = 560.0;
/// An axis reaches at least so many times beyond its values.
const MARGIN: f64 = 1.3;
/// Okabe and Ito's palette, less the yellow that fades on white. Shapes tell the pens apart too.
const COLOURS: [&str; 7] = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"];
const SHAPES: [&str; 5] = [
    "m-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0",
    "m-3.5-3.5h7v7h-7z",
    "m0-5l4.5 8h-9z",
    "m0-5l5 5-5 5-5-5z",
    "m0 5l4.5-8h-9z",
];

/// How one machine is drawn.
#[derive(Clone, Copy)]
pub struct Pen {
    colour: &'static str,
    shape: &'static str,
    opacity: f64,
}

pub type Drawn<'a> = [(&'a Machine, Pen)];

impl Pen {
    pub const GREY: Self = Self { colour: "#55606e", shape: SHAPES[0], opacity: 0.5 };

    pub fn nth(index: usize) -> Self {
        Self { colour: COLOURS[index % COLOURS.len()], shape: SHAPES[index % SHAPES.len()], opacity: 1.0 }
    }

    pub fn colour(self) -> &'static str {
        self.colour
    }

    /// The pen's entry in a legend of bars.
    pub fn swatch(self) -> Markup {
        html! { svg.key viewBox="0 0 26 14" aria-hidden="true" { rect y="2" width="26" height="11" fill=(self.colour) {} } }
    }

    pub fn mark(self, (x, y): (f64, f64), tip: &str) -> Markup {
        html! { path d=(format!("M{x:.1} {y:.1}{}", self.shape)) fill=(self.colour) opacity=(self.opacity) { title { (tip) } } }
    }

    pub fn stroke(self, points: impl IntoIterator<Item = (f64, f64)>, dashed: bool) -> Markup {
        let points: Vec<_> = points.into_iter().map(|(x, y)| format!("{x:.1},{y:.1}")).collect();
        html! { polyline.dashed[dashed] points=(points.join(" ")) stroke=(self.colour) opacity=(self.opacity) {} }
    }

    /// The pen's entry in a legend.
    pub fn key(self) -> Markup {
        html! {
            svg.key viewBox="0 0 26 14" aria-hidden="true" {
                (self.stroke([(0.0, 7.0), (26.0, 7.0)], false)) (self.mark((13.0, 7.0), ""))
            }
        }
    }
}

pub struct Axis {
    least: f64,
    most: f64,
    pixels: (f64, f64),
}

fn is_plottable(value: f64) -> bool {
    (1e-30..1e30).contains(&value)
}

impl Axis {
    pub fn spanning(values: impl Iterator<Item = f64>, least_margin: f64, pixels: (f64, f64)) -> Self {
        let (least, most) =
            values.fold((f64::MAX, 0.0), |(least, most), value| (value.min(least), value.max(most)));
        let margin = (most / least).powf(0.05).max(least_margin);
        Self { least: least / margin, most: most * margin, pixels }
    }

    pub fn at(&self, value: f64) -> f64 {
        self.pixels.0
            + (self.pixels.1 - self.pixels.0) * (value / self.least).ln() / (self.most / self.least).ln()
    }

    /// The value at this share of its length.
    pub fn value_at(&self, share: f64) -> f64 {
        self.least * (self.most / self.least).powf(share)
    }

    /// The finest round values whose labels have room.
    fn ticks(&self) -> Vec<f64> {
        let ladders: [(&[f64], usize); 7] = [
            (&[1.0, 1.1, 1.2, 1.4, 1.6, 1.8, 2.0, 2.5, 3.0, 3.5, 4.0, 4.5, 5.0, 6.0, 7.0, 8.0, 9.0], 1),
            (&[1.0, 1.5, 2.0, 3.0, 5.0, 7.0], 1),
            (&[1.0, 2.0, 5.0], 1),
            (&[1.0, 3.0], 1),
            (&[1.0], 1),
            (&[1.0], 2),
            (&[1.0], 10),
        ];
        let ticks_of = |(steps, stride): (&[f64], usize)| -> Vec<f64> {
            let all = (-30..=30)
                .step_by(stride)
                .flat_map(|power| steps.iter().map(move |step| step * 10f64.powi(power)));
            all.filter(|value| (self.least..=self.most).contains(value)).collect()
        };
        let has_room = |ticks: &Vec<f64>| {
            ticks.windows(2).all(|pair| (self.at(pair[1]) - self.at(pair[0])).abs() >= 40.0)
        };
        ladders.into_iter().map(ticks_of).find(has_room).unwrap_or_default()
    }

    /// Upright grid lines with their labels, and the axis's title below.
    fn draw_across(&self, top: f64, bottom: f64, title: &str) -> Markup {
        html! {
            @for value in self.ticks() {
                (rule((self.at(value), top), (self.at(value), bottom), "grid"))
                (text((self.at(value), bottom + 15.0), "middle", &tick_label(value)))
            }
            (text(((self.pixels.0 + self.pixels.1) / 2.0, bottom + 33.0), "middle", title))
        }
    }
}

fn tick_label(value: f64) -> String {
    let (scale, suffix) = [(1e15, "P"), (1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")]
        .into_iter()
        .find(|step| value >= step.0)
        .unwrap_or((1.0, ""));
    format!("{}{suffix}", (value / scale) as f32)
}

pub fn rule(from: (f64, f64), to: (f64, f64), class: &str) -> Markup {
    html! { path class=(class) d=(format!("M{:.1} {:.1}L{:.1} {:.1}", from.0, from.1, to.0, to.1)) {} }
}

pub fn text((x, y): (f64, f64), anchor: &str, words: &str) -> Markup {
    html! { text x=(format!("{x:.1}")) y=(format!("{y:.1}")) text-anchor=(anchor) { (words) } }
}

fn upright((x, y): (f64, f64), anchor: &str, words: &str) -> Markup {
    html! { g transform="rotate(-90)" { (text((-y, x), anchor, words)) } }
}

pub struct Caption<'a> {
    pub title: &'a str,
    pub note: &'a str,
}

fn figure(caption: &Caption, [width, height]: [f64; 2], drawing: &[Markup]) -> Markup {
    html! {
        figure {
            figcaption { (caption.title) }
            p.aside { (caption.note) }
            .drawing.wide[width > PLOT_WIDTH] { svg viewBox=(format!("0 0 {width} {height}")) role="img" aria-label=(caption.title) {
                @for part in drawing { (part) }
            } }
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Solid,
    Dashed,
    LineOnly,
    /// Solid, and named in a legend within the chart.
    Keyed,
    /// The name alone, beside each point.
    Label,
    /// With no line.
    Marks,
}

pub struct Series {
    pub pen: Pen,
    pub name: String,
    pub style: Style,
    pub points: Vec<(f64, f64)>,
}

/// `None` if there is nothing to plot.
pub fn plot(caption: &Caption, [x_title, y_title]: [&str; 2], mut series: Vec<Series>) -> Option<Markup> {
    let (left, top, bottom) = (54.0, 8.0, 240.0);
    for one in &mut series {
        one.points.retain(|&(x, y)| is_plottable(x) && is_plottable(y));
        one.points.sort_by(|a, b| a.0.total_cmp(&b.0));
    }
    let points = || series.iter().flat_map(|one| &one.points);
    points().next()?;
    let across = Axis::spanning(points().map(|point| point.0), MARGIN, (left, PLOT_WIDTH - 12.0));
    let up = Axis::spanning(points().map(|point| point.1), MARGIN, (bottom, top));
    let mut drawing = vec![across.draw_across(top, bottom, x_title)];
    for value in up.ticks() {
        drawing.push(rule((left, up.at(value)), (PLOT_WIDTH - 12.0, up.at(value)), "grid"));
        drawing.push(text((left - 6.0, up.at(value) + 4.0), "end", &tick_label(value)));
    }
    drawing.push(upright((13.0, (top + bottom) / 2.0), "middle", y_title));
    let (mut labelled, mut keyed) = (Vec::new(), top);
    for Series { pen, name, style, points } in &series {
        let place = |&(x, y): &(f64, f64)| (across.at(x), up.at(y));
        if *style == Style::Label {
            for (x, y) in points.iter().map(place) {
                let y = (y - 7.0).max(12.0);
                // Two levels may have almost the same roof.
                let x = labelled.iter().fold(x, |x, &(other_x, other_y): &(f64, f64)| {
                    if (x - other_x).abs() < 36.0 && (y - other_y).abs() < 11.0 { other_x + 40.0 } else { x }
                });
                labelled.push((x, y));
                drawing.push(text((x.min(PLOT_WIDTH - 30.0), y), "middle", name));
            }
            continue;
        }
        if *style == Style::Keyed {
            keyed += 16.0;
            drawing.extend([
                pen.mark((left + 14.0, keyed), name),
                text((left + 24.0, keyed + 4.0), "start", name),
            ]);
        }
        if *style != Style::Marks {
            drawing.push(pen.stroke(points.iter().map(place), *style == Style::Dashed));
        }
        for point in points.iter().filter(|_| *style != Style::LineOnly) {
            let (x, y) = place(point);
            drawing.push(
                pen.mark((x, y), &format!("{name}: {} at {}", significant(point.1), significant(point.0))),
            );
        }
    }
    Some(figure(caption, [PLOT_WIDTH, bottom + 40.0], &drawing))
}

pub struct Dot {
    pub pen: Pen,
    pub name: String,
    pub value: f64,
    pub interval: Option<(f64, f64)>,
}

/// A labelled line for each row, with its dots on a shared axis. Ratios get a rule at 1.
pub fn dots(
    caption: &Caption,
    axis_title: &str,
    are_ratios: bool,
    mut rows: Vec<(String, Vec<Dot>)>,
) -> Option<Markup> {
    rows.iter_mut().for_each(|row| row.1.retain(|dot| is_plottable(dot.value)));
    rows.retain(|row| !row.1.is_empty());
    let longest = rows.iter().map(|row| row.0.chars().count()).max()?;
    let (left, pitch) = (14.0 + 7.2 * longest.min(44) as f64, if rows.len() > 14 { 17.0 } else { 26.0 });
    let bottom = pitch * rows.len() as f64;
    // One wild interval must not squeeze the rest, so the axis reaches only so far for it.
    let reach = |dot: &Dot| {
        dot.interval
            .map_or([dot.value; 2], |(low, high)| [low.max(dot.value / 2.0), high.min(dot.value * 2.0)])
    };
    let values = rows.iter().flat_map(|row| &row.1).flat_map(reach).chain(are_ratios.then_some(1.0));
    let axis = Axis::spanning(values, MARGIN, (left, WIDTH - 44.0));
    let mut drawing = vec![axis.draw_across(0.0, bottom, axis_title)];
    if are_ratios {
        drawing.push(rule((axis.at(1.0), 0.0), (axis.at(1.0), bottom), "unity"));
    }
    for (index, (label, dots)) in rows.iter().enumerate() {
        let middle = pitch * (index as f64 + 0.5);
        drawing.push(rule((left, middle), (WIDTH - 44.0, middle), "grid"));
        drawing.push(text((left - 8.0, middle + 4.0), "end", &label.chars().take(44).collect::<String>()));
        for (turn, dot) in dots.iter().enumerate() {
            let y = middle + 0.5 * pitch * ((turn as f64 + 0.5) / dots.len() as f64 - 0.5);
            if let Some((low, high)) = dot.interval {
                drawing.push(
                    dot.pen
                        .stroke([low, high].map(|end| (axis.at(end.clamp(axis.least, axis.most)), y)), false),
                );
            }
            drawing.push(
                dot.pen.mark((axis.at(dot.value), y), &format!("{}: {}", dot.name, significant(dot.value))),
            );
        }
        if let [only] = &dots[..]
            && rows.iter().all(|row| row.1.len() == 1)
        {
            drawing.push(text((WIDTH, middle + 4.0), "end", &significant(only.value)));
        }
    }
    Some(figure(caption, [WIDTH, bottom + 40.0], &drawing))
}

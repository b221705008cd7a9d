//! The picture of the answer: a bar for each machine in each main figure, within an outline of its limit.

use crate::report::block::{Bar, Picture};
use crate::report::html::svg::Pen;
use maud::{Markup, html};

/// In percent. A bar that is too short to see would read as a missing one.
const SHORTEST: f64 = 0.7;

/// Where there is no bar, the caption takes its place.
fn bar(machine: usize, [name, caption]: [&str; 2], Bar { entry, aside, length, limit }: &Bar) -> Markup {
    let width = |share: f64| format!("{:.1}%", (100.0 * share).max(SHORTEST));
    html! {
        .bar {
            @if let Some(length) = length {
                svg role="img" aria-label=(name) {
                    rect y="1" width=(width(*length)) height="11" fill=(Pen::nth(machine).colour()) { title { (name) } }
                    @if let Some(limit) = limit { rect.outline y="1" width=(width(*limit)) height="11" {} }
                }
            } @else { span.caption.cost[caption.starts_with(' ')] { (caption.trim()) } }
            span.value { (entry.text) span.marks { (entry.marks) } }
            span.aside { (aside) }
        }
    }
}

pub fn of(Picture { names, groups }: &Picture) -> Markup {
    let has_limits =
        groups.iter().flat_map(|group| &group.1).flat_map(|row| &row.1).any(|bar| bar.limit.is_some());
    html! {
        ul.legend {
            @for (machine, name) in names.iter().enumerate().filter(|_| names.len() > 1) { li { (Pen::nth(machine).swatch()) (name) } }
            li.aside { "Longer is better." @if has_limits { " An outline is that device's limit." } }
        }
        .picture {
            @for (title, rows) in groups {
                section {
                    h3 { @if title.is_empty() { "The device" } (title) }
                    @for (title, bars) in rows {
                        @let is_one_line = matches!(bars[..], [Bar { length: None, .. }]);
                        @if !is_one_line { h4.cost[title.starts_with(' ')] { (title.trim()) } }
                        @for (machine, (name, own)) in names.iter().zip(bars).enumerate() { (bar(machine, [name, if is_one_line { title } else { name }], own)) }
                    }
                }
            }
        }
    }
}

//! The page of a history: each event, with plots of the series that moved.

use crate::judge::events::Event;
use crate::judge::history::History;
use crate::report::block::{self, Block};
use crate::report::history::{self, MOST_EVENTS};
use crate::report::html::frame::{self, blocks, fold};
use crate::report::html::series;
use maud::{Markup, html};

/// How many of an event's rows are plotted, and how many events are.
const MOST_PLOTS: usize = 6;
const MOST_PLOTTED: usize = 100;

fn event(history: &History, event: &Event, most_plots: usize) -> Markup {
    let mut changes: Vec<_> = event.changes.iter().collect();
    changes.sort_by(|a, b| b.ratio.ln().abs().total_cmp(&a.ratio.ln().abs()));
    let title = format!("All {} rows", changes.len());
    let rest = block::section(title, true, history::rows(history, event, usize::MAX))
        .filter(|_| changes.len() > most_plots);
    html! {
        (blocks(history::lead(history, event)))
        .strips { (blocks(changes.iter().take(most_plots).filter_map(|change| series::plot(history, change)))) }
        (blocks(rest))
    }
}

fn machine(history: &History) -> Markup {
    let all = history.events.iter().enumerate();
    let mut told =
        all.map(|(rank, own)| event(history, own, if rank < MOST_PLOTTED { MOST_PLOTS } else { 0 }));
    html! {
        (Block::Answer(history::answer(history)))
        (blocks(history::warnings(history)))
        (blocks(told.by_ref().take(MOST_EVENTS)))
        @if told.len() > 0 { (fold("Older changes", true, blocks(told))) }
        (blocks(history::asides(history)))
    }
}

pub fn page(histories: &[History]) -> String {
    let content = html! {
        @for history in histories { (machine(history)) }
        @if histories.iter().any(|history| !history.events.is_empty()) {
            p.aside {
                "A dot is a night's time, so higher is slower, and the black line is the level. "
                "The wildest nights are drawn at the edge. "
                "An orange rule marks a step, and a dashed one a change of setup."
            }
        }
        (blocks(history::attributions(histories)))
    };
    frame::page("clmark history", content)
}

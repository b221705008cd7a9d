//! The page of a comparison: the answer and its picture, then the charts of the limits, and the rest folded away.

use crate::judge::analysis::{Analysis, MOST_SIDE_BY_SIDE};
use crate::model::machine::Machine;
use crate::model::setup;
use crate::report::block::{self, Block, Room};
use crate::report::html::frame::{self, blocks, fold};
use crate::report::html::svg::{Drawn, Pen};
use crate::report::html::{charts, limits, rack, soak, strips};
use crate::report::outline::{self, Outline};
use crate::report::tables;
use maud::{Markup, html};

fn chart_section(title: &str, is_folded: bool, drawn: &Drawn, figures: &[Markup]) -> Markup {
    let content = html! {
        @if drawn.len() > 1 { ul.legend { @for (machine, pen) in drawn { li { (pen.key()) (machine.name) } } } }
        .charts { (blocks(figures)) }
    };
    html! { @if !figures.is_empty() { (fold(title, is_folded, content)) } }
}

fn facts(machine: &&Machine) -> Option<Block> {
    let facts = setup::facts(machine).into_iter().map(|fact| vec![fact.what, fact.value]).collect();
    block::section(
        format!("The setup of {}", machine.name),
        true,
        block::table(&["Fact", "Value"], facts, usize::MAX),
    )
}

pub fn page(analysis: &Analysis) -> String {
    let (outline, machines) = (Outline::of(analysis), analysis.representatives());
    let drawn: Vec<_> =
        machines.iter().enumerate().map(|(index, &machine)| (machine, Pen::nth(index))).collect();
    // A large fleet's own rows would make a page of many megabytes.
    let listed = if analysis.fleets.is_empty() || outline.matchups.len() < MOST_SIDE_BY_SIDE {
        &outline.matchups[..]
    } else {
        &[]
    };
    let room = Room { has_usual_rates: !analysis.is_crowd(), ..Room::PAGE };
    // The largest fleet has its grid beside the answer, and so have the others if they have a fault.
    let (gridded, sound): (Vec<_>, Vec<_>) =
        analysis.notable_fleets().enumerate().partition(|(rank, fleet)| *rank == 0 || !fleet.bad.is_empty());
    let grids = |fleets: &[(usize, _)]| blocks(fleets.iter().map(|&(_, fleet)| rack::of(analysis, fleet)));
    let content = html! {
        (blocks(outline.opening(room)))
        @for machine in outline::soaked(analysis) { (soak::charts(machine)) }
        (grids(&gridded))
        (blocks(outline.body(room)))
        (chart_section("Your kernels at each size", true, &drawn, &limits::of_own_kernels(&drawn)))
        (chart_section("The limits of each device", analysis.is_survey(), &drawn, &limits::all(&drawn)))
        .details {
            @if analysis.notable_fleets().next().is_some() {
                (fold("The spread of each figure", true, html! { (grids(&sound)) @for fleet in analysis.notable_fleets() { (strips::of(analysis, fleet)) } }))
            }
            (chart_section("What tuning gains", true, &drawn, &charts::of_variants(&drawn)))
            (chart_section("Each row against the base", true, &drawn, &charts::ratios(listed, &drawn)))
            (blocks(outline.details(listed, room)))
            (blocks(tables::machines(analysis).into_iter().chain(machines.iter().filter_map(facts))))
        }
        (blocks(outline::attributions(analysis)))
    };
    frame::page("clmark report", content)
}

//! The page of a comparison: the answer and the scorecard, with the rest folded away beneath them.

use crate::judge::analysis::{Analysis, MOST_SIDE_BY_SIDE};
use crate::model::machine::Machine;
use crate::model::setup;
use crate::report::block::{self, Block};
use crate::report::html::frame::{self, blocks, fold};
use crate::report::html::svg::{Drawn, Pen};
use crate::report::html::{charts, soak, strips};
use crate::report::{self, outline};
use maud::{Markup, html};

fn chart_section(title: &str, drawn: &Drawn, figures: &[Markup]) -> Markup {
    let content = html! {
        ul.legend { @for (machine, pen) in drawn { li { (pen.key()) (machine.name) } } }
        .charts { (blocks(figures)) }
    };
    html! { @if !figures.is_empty() { (fold(title, true, content)) } }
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
    let (matchups, machines) = (&outline::matchups(analysis), analysis.representatives());
    let drawn: Vec<_> =
        machines.iter().enumerate().map(|(index, &machine)| (machine, Pen::nth(index))).collect();
    // A large fleet's own rows would make a page of many megabytes.
    let listed =
        if analysis.fleets.is_empty() || matchups.len() < MOST_SIDE_BY_SIDE { &matchups[..] } else { &[] };
    let content = html! {
        @for machine in outline::soaked(analysis) { (blocks(report::soak::verdict(machine))) (soak::charts(machine)) }
        (blocks(outline::opening(analysis, matchups, false)))
        @for fleet in analysis.fleets.iter().filter(|_| analysis.is_survey() || analysis.is_crowd()) { (strips::of(analysis, fleet)) }
        (blocks(outline::changed(matchups, true).into_iter().chain(outline::fleet_figures(analysis, true))))
        (chart_section("Charts", &drawn, &charts::overview(&drawn)))
        (blocks(outline::means(analysis, matchups)))
        (chart_section("Each row against the base", &drawn, &charts::ratios(listed, &drawn)))
        (blocks(outline::machines(analysis).into_iter().chain(machines.iter().filter_map(facts))))
        (blocks(outline::details(analysis, listed, true)))
        (blocks(outline::attributions(analysis)))
    };
    frame::page("clmark report", content)
}

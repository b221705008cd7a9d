//! The report as one page, with no scripts and nothing to fetch.

mod charts;
mod limits;
mod svg;

use crate::analysis::Analysis;
use crate::export::outline::{self, Block};
use crate::machine::Machine;
use crate::setup;
use anyhow::Result;
use common::output::format::printable;
use maud::{DOCTYPE, Markup, PreEscaped, Render, html};
use svg::Pen;

fn table(header: &[&str], rows: &[Vec<String>]) -> Markup {
    let shown: Vec<usize> =
        (0..header.len()).filter(|&column| rows.iter().any(|row| !row[column].is_empty())).collect();
    html! {
        .table { table {
            tr { @for &column in &shown { th { (header[column]) } } }
            @for row in rows {
                tr { @for &column in &shown {
                    td.figure[row[column].starts_with(|first: char| first.is_ascii_digit())] { (row[column]) }
                } }
            }
        } }
    }
}

impl Render for Block {
    fn render(&self) -> Markup {
        html! {
            @match self {
                Block::Answer(text) => p.answer { (text) },
                Block::Heading(text) => h2 { (text) },
                Block::Sentence(text) => p { (text) },
                Block::Caution(text) => p.caution { (text) },
                Block::Table(header, rows) => (table(header, rows)),
            }
        }
    }
}

fn blocks(blocks: &[Block]) -> Markup {
    html! { @for block in blocks { (block) } }
}

fn chart_section(title: &str, drawn: &[(&Machine, Pen)], figures: &[Markup]) -> Markup {
    html! {
        @if !figures.is_empty() {
            h2 { (title) }
            ul.legend { @for (machine, pen) in drawn { li { (pen.key()) (machine.name) } } }
            .charts { @for figure in figures { (figure) } }
        }
    }
}

fn body(analysis: &Analysis) -> Markup {
    let matchups = &analysis.matchups();
    let drawn: Vec<_> = analysis.machines.iter().zip(Pen::for_machines(analysis)).collect();
    html! {
        h1 { "clmark report" }
        (blocks(&outline::lead(analysis, matchups, true)))
        (blocks(&outline::scorecard(analysis)))
        (chart_section("Charts", &drawn, &charts::overview(&drawn)))
        (blocks(&outline::means(analysis, matchups)))
        (chart_section("Against the base", &drawn, &charts::ratios(matchups, &drawn)))
        (blocks(&outline::machines(analysis)))
        @for machine in &analysis.machines {
            @let facts: Vec<_> = setup::facts(machine).into_iter().map(|fact| vec![fact.what, fact.value]).collect();
            details { summary { "Setup of " (machine.name) } (table(&["Fact", "Value"], &facts)) }
        }
        h2 { "Every row" }
        @for section in outline::details(analysis, matchups, true) {
            @if let [Block::Heading(title), rows] = &section[..] { details { summary { (title) } (rows) } }
        }
        (blocks(&outline::attributions(analysis)))
    }
}

pub fn page(analysis: &Analysis) -> Result<String> {
    let head = html! {
        meta charset="utf-8";
        meta name="viewport" content="width=device-width, initial-scale=1";
        meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
        title { "clmark report" }
        style { (PreEscaped(include_str!("style.css"))) }
    };
    // Escaping leaves control characters alone. The body's own markup has none.
    let body = PreEscaped(printable(&body(analysis).into_string()));
    Ok(html! { (DOCTYPE) html lang="en" { head { (head) } body { main { (body) } } } }.into_string() + "\n")
}

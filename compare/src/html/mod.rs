//! The report as one page, with no scripts and nothing to fetch.

mod charts;
mod svg;

use crate::comparison::Comparison;
use crate::export::outline::{self, Block};
use crate::export::scorecard::{SCORES, rate_text};
use crate::machine::Machine;
use anyhow::Result;
use common::output::format::printable;
use svg::Pen;

/// Beyond this many machines, cards are harder to scan than a table's rows.
const MOST_CARDS: usize = 6;

fn escape(text: &str) -> String {
    let replacements = [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&quot;"), ('\'', "&#39;")];
    replacements.iter().fold(printable(text), |text, (character, entity)| text.replace(*character, entity))
}

fn table(header: &[&str], rows: &[Vec<String>]) -> String {
    let shown: Vec<usize> =
        (0..header.len()).filter(|&column| rows.iter().any(|row| !row[column].is_empty())).collect();
    let head: String = shown.iter().map(|&column| format!("<th>{}</th>", header[column])).collect();
    let cell = |text: &String| {
        let class = if text.starts_with(|c: char| c.is_ascii_digit()) { " class=\"figure\"" } else { "" };
        format!("<td{class}>{}</td>", escape(text))
    };
    let line = |row: &Vec<String>| {
        format!("<tr>{}</tr>\n", shown.iter().map(|&column| cell(&row[column])).collect::<String>())
    };
    format!(
        "<div class=\"table\"><table><tr>{head}</tr>\n{}</table></div>",
        rows.iter().map(line).collect::<String>()
    )
}

fn blocks(blocks: impl IntoIterator<Item = Block>) -> String {
    let render = |block| match block {
        Block::Heading(text) => format!("<h2>{}</h2>\n", escape(&text)),
        Block::Sentence(text) => format!("<p>{}</p>\n", escape(&text)),
        Block::Table(header, rows) => table(&header, &rows),
    };
    blocks.into_iter().map(render).collect()
}

fn card((machine, pen): (&Machine, &Pen)) -> String {
    let scores = SCORES.iter().filter_map(|score| Some((score.title, rate_text(score.of(machine)?))));
    let scores: String =
        scores.map(|(title, rate)| format!("<dt>{title}</dt><dd>{}</dd>", escape(&rate))).collect();
    let (device, tool) = (&machine.device, &machine.tool);
    let facts = format!(
        "{}, {} compute units; {} {}; clmark {} ({}); rounds: {}",
        device.name,
        device.compute_units,
        device.platform,
        device.driver,
        tool.version,
        tool.commit,
        machine.rounds()
    );
    format!(
        "<div class=\"card\"><h3>{}{}</h3><p class=\"aside\">{}</p><dl>{scores}</dl></div>\n",
        pen.key(),
        escape(&machine.name),
        escape(&facts)
    )
}

pub fn page(comparison: &Comparison) -> Result<String> {
    let pens = Pen::for_machines(comparison);
    let drawn = || comparison.machines.iter().zip(&pens);
    let mut body = format!("<div class=\"cautions\">{}</div>", blocks(outline::cautions(comparison)));
    if comparison.machines.len() <= MOST_CARDS {
        body += &format!(
            "<h2>Best rates</h2><div class=\"cards\">{}</div>",
            drawn().map(card).collect::<String>()
        );
    } else {
        body += &blocks(outline::scorecard(comparison));
    }
    let legend: String =
        drawn().map(|(machine, pen)| format!("<li>{}{}</li>", pen.key(), escape(&machine.name))).collect();
    let figures = charts::overview(comparison, &pens);
    if !figures.is_empty() {
        body += &format!(
            "<h2>Charts</h2><ul class=\"legend\">{legend}</ul><div class=\"charts\">{figures}</div>"
        );
    }
    let ratios = charts::ratios(comparison, &pens);
    if !ratios.is_empty() {
        let base = escape(&comparison.base().name);
        body += &format!(
            "<h2>Against {base}</h2><ul class=\"legend\">{legend}</ul><div class=\"charts\">{ratios}</div>"
        );
    }
    body += &blocks(outline::means(comparison).into_iter().chain(outline::machines(comparison)));
    body += "<h2>Every row</h2>";
    for [heading, rows] in outline::details(comparison) {
        if let Block::Heading(title) = heading {
            body += &format!("<details><summary>{}</summary>{}</details>\n", escape(&title), blocks([rows]));
        }
    }
    body += &blocks(outline::attributions(comparison));
    Ok(format!(
        "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
         <title>clmark report</title><style>\n{}</style></head>\n\
         <body><main><h1>clmark report</h1>\n{body}</main></body></html>\n",
        include_str!("style.css")
    ))
}

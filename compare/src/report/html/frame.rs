//! Blocks as markup, and the page around them.

use crate::report::block::{Block, Grid, Section};
use crate::report::html::picture;
use common::base::text::printable;
use maud::{DOCTYPE, Markup, PreEscaped, Render, html};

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

fn card(Grid { header, groups }: &Grid) -> Markup {
    html! {
        .table.card { table {
            tr { @for name in header { th { (name) } } }
            @for (title, rows) in groups {
                tr.group { th colspan=(header.len()) { span { (title) } } }
                @for row in rows { tr { @for entry in row { td { (entry.text) span.marks { (entry.marks) } } } } }
            }
        } }
    }
}

pub fn fold(title: &str, is_folded: bool, content: Markup) -> Markup {
    html! { details open[!is_folded] { summary { (title) } (content) } }
}

impl Render for Block {
    fn render(&self) -> Markup {
        html! {
            @match self {
                Block::Answer(text) => p.answer { (text) },
                Block::Sentence(text) => p { (text) },
                Block::Caution(text) | Block::Finding(text) => p.caution { (text) },
                Block::Notes(lines) => ul.notes { @for line in lines { li { (line) } } },
                Block::Table(header, rows) => (table(header, rows)),
                Block::Tiles(tiles) => .tiles { @for tile in tiles { div { (blocks(tile)) } } },
                Block::Card(own) => (own.picture.as_ref().map_or_else(|| card(&own.wide), picture::of)),
                Block::Section(Section { title, is_folded, blocks: own }) => (fold(title, *is_folded, blocks(own))),
            }
        }
    }
}

pub fn blocks(blocks: impl IntoIterator<Item = impl Render>) -> Markup {
    html! { @for block in blocks { (block) } }
}

pub fn page(title: &str, content: Markup) -> String {
    let head = html! {
        meta charset="utf-8";
        meta name="viewport" content="width=device-width, initial-scale=1";
        meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
        title { (title) }
        style { (PreEscaped(include_str!("style.css"))) }
    };
    // Escaping leaves control characters alone. The body's own markup has none.
    let body = PreEscaped(printable(&content.into_string()));
    html! { (DOCTYPE) html lang="en" { head { (head) } body { main { h1 { (title) } (body) } } } }
        .into_string()
        + "\n"
}

//! The report for a terminal, and in Markdown.

use super::outline::{self, Block};
use crate::analysis::Analysis;
use anyhow::Result;
use common::output::format::printable;
use common::output::table;

const COLUMNS: u16 = 100;

pub fn terminal(analysis: &Analysis, brief: bool) -> String {
    let wrap = |text: &str| textwrap::fill(&printable(text), usize::from(COLUMNS));
    let render = |block| match block {
        Block::Answer(text) | Block::Heading(text) => format!("\n{}", wrap(&text)),
        Block::Sentence(text) | Block::Caution(text) => wrap(&text),
        Block::Table(header, rows) => table::layout_within(Some(COLUMNS), &header, &rows),
    };
    let blocks: Vec<_> = outline::whole(analysis, brief).into_iter().map(render).collect();
    blocks.join("\n").trim_start().to_owned()
}

/// Keeps text from becoming markup, a table's border, a link or a mention.
fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for character in printable(text).chars() {
        match character {
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            '&' => escaped += "&amp;",
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '#' | '!' | '~' | '$' | '@' => {
                escaped.extend(['\\', character])
            }
            _ => escaped.push(character),
        }
    }
    escaped.replace("://", "\\://").replace("www.", "www\\.")
}

pub fn markdown(analysis: &Analysis, brief: bool) -> Result<String> {
    let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    let render = |block| match block {
        Block::Answer(text) => format!("**{}**\n", escape(text.trim())),
        Block::Heading(text) => format!("## {}\n", escape(&text)),
        // A zero-width space stops a name such as "1." or "- x" from opening a list.
        Block::Sentence(text) | Block::Caution(text) if !text.starts_with(char::is_alphabetic) => {
            format!("&#8203;{}\n", escape(&text))
        }
        Block::Sentence(text) | Block::Caution(text) => escape(&text) + "\n",
        Block::Table(header, rows) => {
            let head = line(header.iter().map(|name| escape(name)).collect())
                + &line(vec!["---".into(); header.len()]);
            rows.iter().fold(head, |table, row| table + &line(row.iter().map(|cell| escape(cell)).collect()))
        }
    };
    Ok(outline::whole(analysis, brief).into_iter().map(render).collect::<Vec<_>>().join("\n"))
}

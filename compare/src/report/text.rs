//! A report for a terminal, and in Markdown.

use crate::report::block::{Block, Card, Entry, Grid, Section};
use common::base::text::printable;
use common::output::layout::{self, COLUMNS};
use textwrap::core::display_width;

const LEAST_COLUMNS: u16 = 60;
/// A longer heading gives way to a letter where a scorecard must be narrow.
const LONGEST_NARROW_HEADING: usize = 11;

fn grid_text(Grid { header, groups }: &Grid, gap: usize) -> String {
    let header: Vec<Entry> = header.iter().map(|name| name.clone().into()).collect();
    let rows = || groups.iter().flat_map(|group| &group.1).chain([&header]);
    let widest = |column: usize, part: fn(&Entry) -> &str| {
        rows().map(|row| display_width(part(&row[column]))).max().unwrap_or(0)
    };
    let widths: Vec<_> = (0..header.len())
        .map(|column| [widest(column, |entry| &entry.text), widest(column, |entry| &entry.marks)])
        .collect();
    let line = |row: &Vec<Entry>| {
        let padding = |text: &str, width: usize| " ".repeat(width.saturating_sub(display_width(text)));
        let mut line = format!("  {}{}", row[0].text, padding(&row[0].text, widths[0][0]));
        // Marks hang in the gap, so that figures stay aligned.
        for (column, Entry { text, marks }) in row.iter().enumerate().skip(1) {
            let before = if widths[column - 1][1] > 0 { 1 } else { gap };
            line.extend(
                [&padding(text, widths[column][0] + before), text, marks, &padding(marks, widths[column][1])]
                    .map(String::as_str),
            );
        }
        printable(line.trim_end())
    };
    let mut lines = vec![line(&header)];
    for (title, rows) in groups {
        lines.extend((!title.is_empty()).then(|| title.clone()));
        lines.extend(rows.iter().map(line));
    }
    lines.join("\n")
}

/// Puts letters in place of the long headings, and gives the key to them.
fn abbreviate(grid: &mut Grid) -> String {
    let long = grid.header[1..].iter_mut().filter(|name| !name.is_empty()).zip('A'..);
    let long = long.filter(|(name, _)| display_width(name) > LONGEST_NARROW_HEADING);
    long.map(|(name, letter)| format!("{letter} is {}\n", printable(&std::mem::replace(name, letter.into()))))
        .collect()
}

/// The first form that fits, or else the narrowest.
fn card_text(columns: u16, Card { wide, narrower, is_alone, .. }: Card) -> String {
    let mut forms = Vec::new();
    for mut grid in std::iter::once(wide).chain(narrower) {
        forms.extend([2, 1].map(|gap| (String::new(), grid_text(&grid, gap))));
        if !is_alone {
            let key = abbreviate(&mut grid);
            forms.extend([2, 1].map(|gap| (key.clone(), grid_text(&grid, gap))));
        }
    }
    let fits = |(_, table): &&(_, String)| table.lines().all(|line| display_width(line) <= columns.into());
    forms.iter().find(fits).or(forms.last()).map(|(key, table)| format!("{key}{table}")).unwrap_or_default()
}

pub fn terminal(blocks: Vec<Block>) -> String {
    let window = terminal_size::terminal_size_of(std::io::stdout());
    within(window.map_or(COLUMNS, |(width, _)| width.0.max(LEAST_COLUMNS)), blocks)
}

/// Only tables use more than the usual columns.
pub fn within(columns: u16, blocks: Vec<Block>) -> String {
    let wrap = |text: &str, indents: [&str; 2]| layout::paragraph(COLUMNS.min(columns), text, indents);
    let (mut pending, mut parts, mut needs_gap, mut is_titled) = (blocks, Vec::new(), false, false);
    pending.reverse();
    while let Some(block) = pending.pop() {
        // A table and its notes stand apart from what is around them, but not from their title.
        let is_table = matches!(block, Block::Card(..) | Block::Table(..));
        let is_apart = match block {
            Block::Sentence(_) | Block::Caution(_) => needs_gap,
            Block::Notes(_) => false,
            Block::Answer(_) | Block::Finding(_) | Block::Section(_) => true,
            _ => !is_titled,
        };
        parts.extend(is_apart.then(String::new));
        needs_gap = is_table || (needs_gap && matches!(block, Block::Notes(_)));
        is_titled = matches!(block, Block::Section(_) | Block::Finding(_));
        parts.push(match block {
            Block::Answer(text) | Block::Finding(text) | Block::Sentence(text) | Block::Caution(text) => {
                wrap(&text, ["", ""])
            }
            Block::Notes(lines) => {
                lines.iter().map(|line| wrap(line, ["  ", "    "])).collect::<Vec<_>>().join("\n")
            }
            Block::Table(header, rows) => layout::table(columns, &header, &rows),
            Block::Tiles(tiles) => {
                pending.extend(tiles.into_iter().flatten().rev());
                continue;
            }
            Block::Card(card) => card_text(columns, *card),
            Block::Section(Section { title, blocks, .. }) => {
                pending.extend(blocks.into_iter().rev());
                wrap(&title, ["", ""])
            }
        });
    }
    parts.join("\n").trim_start_matches('\n').to_owned()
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

/// A zero-width space stops a name such as "1." or "- x" from opening a list.
fn paragraph(text: &str) -> String {
    format!("{}{}\n", if text.starts_with(char::is_alphabetic) { "" } else { "&#8203;" }, escape(text))
}

fn markdown_block(block: &Block) -> String {
    let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    let escaped = |cells: &[String]| line(cells.iter().map(|cell| escape(cell)).collect());
    match block {
        Block::Answer(text) => format!("**{}**\n", escape(text.trim())),
        Block::Sentence(text) | Block::Caution(text) | Block::Finding(text) => paragraph(text),
        Block::Notes(lines) => lines.iter().map(|text| format!("- {}", paragraph(text))).collect(),
        Block::Table(header, rows) => {
            let head = line(header.iter().map(|name| escape(name)).collect())
                + &line(vec!["---".into(); header.len()]);
            rows.iter().fold(head, |table, row| table + &escaped(row))
        }
        Block::Tiles(tiles) => tiles.iter().flatten().map(markdown_block).collect::<Vec<_>>().join("\n"),
        Block::Card(card) => {
            let Grid { header, groups } = &card.wide;
            let row = |first: &str, rest: &str| {
                line(std::iter::once(first).chain(vec![rest; header.len() - 1]).map(String::from).collect())
            };
            let mut table = escaped(header) + &row("---", "--:");
            for (title, rows) in groups {
                table.extend((!title.is_empty()).then(|| row(&format!("**{title}**"), "")));
                table.extend(rows.iter().map(|row| {
                    escaped(&row.iter().map(|entry| entry.text.clone() + &entry.marks).collect::<Vec<_>>())
                }));
            }
            table
        }
        Block::Section(Section { title, blocks, .. }) => blocks
            .iter()
            .fold(format!("## {}\n", escape(title)), |text, block| text + "\n" + &markdown_block(block)),
    }
}

/// Folded sections that follow each other share one fold.
pub fn markdown(blocks: &[Block]) -> String {
    let is_folded = |block: &Block| matches!(block, Block::Section(Section { is_folded: true, .. }));
    let run = |blocks: &[Block]| {
        let text = blocks.iter().map(markdown_block).collect::<Vec<_>>().join("\n");
        if is_folded(&blocks[0]) {
            format!("<details><summary>Details</summary>\n\n{text}\n</details>\n")
        } else {
            text
        }
    };
    blocks.chunk_by(|a, b| is_folded(a) == is_folded(b)).map(run).collect::<Vec<_>>().join("\n")
}

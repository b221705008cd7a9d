//! A report for a terminal, and in Markdown.

use crate::report::block::{Block, Entry, Grid, Section};
use common::base::text::printable;
use common::output::table;
use textwrap::core::display_width;

/// What sentences and scorecards keep to, and other tables too unless the terminal is known to be wider.
const COLUMNS: usize = 80;
const LEAST_COLUMNS: u16 = 60;
/// A longer heading gives way to a letter where a scorecard must be narrow.
const LONGEST_NARROW_HEADING: usize = 6;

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
    let mut lines = vec![String::new(), line(&header)];
    for (title, rows) in groups {
        lines.push((*title).into());
        lines.extend(rows.iter().map(line));
    }
    lines.join("\n")
}

fn card_text(wide: Grid, narrow: Option<Grid>) -> String {
    let fits = |text: &String| text.lines().all(|line| display_width(line) <= COLUMNS);
    let fitted = |grid: &Grid| [2, 1].into_iter().map(|gap| grid_text(grid, gap)).find(fits);
    let Some(mut narrow) = narrow else { return fitted(&wide).unwrap_or_else(|| grid_text(&wide, 1)) };
    fitted(&wide).or_else(|| fitted(&narrow)).unwrap_or_else(|| {
        let long = narrow.header[1..]
            .iter_mut()
            .zip('A'..)
            .filter(|(name, _)| display_width(name) > LONGEST_NARROW_HEADING);
        let key: String = long
            .map(|(name, letter)| {
                format!("\n{letter} is {}", printable(&std::mem::replace(name, letter.into())))
            })
            .collect();
        key + &grid_text(&narrow, 1)
    })
}

pub fn terminal(blocks: Vec<Block>) -> String {
    let window = terminal_size::terminal_size_of(std::io::stdout());
    let columns = window.map_or(COLUMNS as u16, |(width, _)| width.0.max(LEAST_COLUMNS));
    let wrap = |text: &str, indent: [&str; 2]| {
        let options = textwrap::Options::new(COLUMNS.min(columns.into()))
            .word_splitter(textwrap::WordSplitter::NoHyphenation);
        textwrap::fill(&printable(text), options.initial_indent(indent[0]).subsequent_indent(indent[1]))
    };
    let (mut pending, mut parts, mut needs_gap) = (blocks, Vec::new(), false);
    pending.reverse();
    while let Some(block) = pending.pop() {
        // A scorecard and its footnotes stand apart from what follows.
        parts
            .extend((needs_gap && matches!(block, Block::Sentence(_) | Block::Caution(_))).then(String::new));
        needs_gap = matches!(block, Block::Card(..)) || (needs_gap && matches!(block, Block::Notes(_)));
        parts.push(match block {
            Block::Answer(text) | Block::Finding(text) => format!("\n{}", wrap(&text, ["", ""])),
            Block::Sentence(text) | Block::Caution(text) => wrap(&text, ["", ""]),
            Block::Notes(lines) => {
                lines.iter().map(|line| wrap(line, ["  ", "    "])).collect::<Vec<_>>().join("\n")
            }
            Block::Table(header, rows) => table::layout_within(Some(columns), &header, &rows),
            Block::Tiles(tiles) => {
                pending.extend(tiles.into_iter().flatten().rev());
                continue;
            }
            Block::Card(wide, narrow) => card_text(wide, narrow),
            Block::Section(Section { title, blocks, .. }) => {
                pending.extend(blocks.into_iter().rev());
                format!("\n{}", wrap(&title, ["", ""]))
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
        Block::Card(Grid { header, groups }, _) => {
            let row = |first: &str, rest: &str| {
                line(std::iter::once(first).chain(vec![rest; header.len() - 1]).map(String::from).collect())
            };
            let mut table = escaped(header) + &row("---", "--:");
            for (title, rows) in groups {
                table += &row(&format!("**{title}**"), "");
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

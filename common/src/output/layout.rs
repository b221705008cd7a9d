//! Tables and sentences within a terminal's width. No word is ever broken.

use crate::base::text::printable;
use comfy_table::{
    CellAlignment, ColumnConstraint, ContentArrangement, Table, TableComponent, Width, presets,
};
use textwrap::core::display_width;

pub const COLUMNS: u16 = 100;
/// A column of cells up to this long is never wrapped.
const LONGEST_UNWRAPPED: usize = 20;
const GAP: u16 = 2;

/// Lays out rows under a header. Empty columns are left out, and columns of figures align right.
pub fn table(width: u16, header: &[impl AsRef<str>], rows: &[Vec<String>]) -> String {
    let filled = |column: usize| rows.iter().map(move |row| &row[column]).filter(|cell| !cell.is_empty());
    let shown: Vec<usize> = (0..header.len()).filter(|&column| filled(column).next().is_some()).collect();
    let mut table = Table::new();
    table.load_preset(presets::NOTHING).set_style(TableComponent::HeaderLines, '-');
    table.set_header(shown.iter().map(|&column| printable(header[column].as_ref())));
    table.add_rows(rows.iter().map(|row| shown.iter().map(|&column| printable(&row[column]))));
    for (drawn, &column) in table.column_iter_mut().zip(&shown) {
        drawn.set_padding((0, GAP));
        if filled(column).all(|cell| cell.starts_with(|c: char| c.is_ascii_digit() || c == '\u{b1}')) {
            drawn.set_cell_alignment(CellAlignment::Right);
        }
        let words = filled(column)
            .map(String::as_str)
            .chain([header[column].as_ref()])
            .flat_map(|cell| cell.split(' '));
        let longest_word = words.map(display_width).max().unwrap_or(0).min(COLUMNS.into()) as u16;
        drawn.set_constraint(match filled(column).all(|cell| display_width(cell) <= LONGEST_UNWRAPPED) {
            true => ColumnConstraint::ContentWidth,
            false => ColumnConstraint::LowerBoundary(Width::Fixed(longest_word + GAP)),
        });
    }
    table.set_content_arrangement(ContentArrangement::Dynamic).set_width(width);
    table.trim_fmt()
}

/// The first line starts with the first indent, and the others with the second.
pub fn paragraph(width: u16, text: &str, [first, others]: [&str; 2]) -> String {
    let options = textwrap::Options::new(width.into())
        .word_splitter(textwrap::WordSplitter::NoHyphenation)
        .break_words(false);
    textwrap::fill(&printable(text), options.initial_indent(first).subsequent_indent(others))
}

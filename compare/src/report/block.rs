//! The parts of a report, in plain text, which each format escapes in its own way.

use std::collections::BTreeSet;

pub enum Block {
    Answer(String),
    Sentence(String),
    Caution(String),
    /// Opens a paragraph of its own.
    Finding(String),
    /// Lesser lines, set in under what comes before.
    Notes(Vec<String>),
    Table(Vec<&'static str>, Vec<Vec<String>>),
    /// The second is for a terminal that the first does not fit.
    Card(Grid, Option<Grid>),
    Section(Section),
    /// Short runs of blocks, which a wide page sets in columns.
    Tiles(Vec<Vec<Block>>),
}

pub struct Section {
    pub title: String,
    /// Folded away, where the format can.
    pub is_folded: bool,
    pub blocks: Vec<Block>,
}

/// A table whose rows come in titled groups.
pub struct Grid {
    pub header: Vec<String>,
    pub groups: Vec<(&'static str, Vec<Vec<Entry>>)>,
}

#[derive(Clone, Default)]
pub struct Entry {
    pub text: String,
    /// Those of its footnotes.
    pub marks: String,
}

impl From<String> for Entry {
    fn from(text: String) -> Self {
        Self { text, marks: String::new() }
    }
}

/// Nothing, if it would be empty.
pub fn section(title: String, is_folded: bool, blocks: Vec<Block>) -> Option<Block> {
    (!blocks.is_empty()).then_some(Block::Section(Section { title, is_folded, blocks }))
}

/// The first rows, and a count of the rest.
pub fn table(header: &[&'static str], mut rows: Vec<Vec<String>>, most: usize) -> Vec<Block> {
    let rest = rows.len().checked_sub(most).filter(|&rest| rest > 0);
    rows.truncate(most);
    let table = (!rows.is_empty()).then(|| Block::Table(header.into(), rows));
    table.into_iter().chain(rest.map(|rest| Block::Sentence(format!("And {rest} more.")))).collect()
}

pub fn attributions<'a>(texts: impl Iterator<Item = &'a String>) -> impl Iterator<Item = Block> {
    texts.collect::<BTreeSet<_>>().into_iter().cloned().map(Block::Sentence)
}

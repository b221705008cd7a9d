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
    Card(Box<Card>),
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
    pub groups: Vec<(String, Vec<Vec<Entry>>)>,
}

pub struct Card {
    pub wide: Grid,
    /// For a terminal that the wide one does not fit, the best first.
    pub narrower: Vec<Grid>,
    /// Whether it is of one machine. Otherwise its columns are machines, whose names may be shortened.
    pub is_alone: bool,
    /// What a page shows in its place.
    pub picture: Option<Picture>,
}

/// Titled groups of titled rows, each with a bar for each machine.
pub struct Picture {
    pub names: Vec<String>,
    pub groups: Vec<(String, Vec<BarRow>)>,
}

pub type BarRow = (String, Vec<Bar>);

pub struct Bar {
    pub entry: Entry,
    pub aside: String,
    /// These two are shares of the row's width.
    pub length: Option<f64>,
    pub limit: Option<f64>,
}

/// How much of each list a summary has room for.
#[derive(Clone, Copy, PartialEq)]
pub struct Room {
    /// A fleet's faults, or the figures beside the main ones.
    pub entries: usize,
    /// The lines under each fault.
    pub notes: usize,
    pub rows: usize,
    pub cautions: usize,
    /// Whether a fleet's summary has the rates of its typical device.
    pub has_usual_rates: bool,
    /// Whether the scorecard has its applications, and the costs of every principal figure.
    pub has_full_card: bool,
}

impl Room {
    pub const ALL: Self = Self::new([usize::MAX; 4], true);
    pub const PAGE: Self = Self::new([12, 2, 10, 6], true);
    pub const LEAST: Self = Self::new([1, 1, 1, 1], false).with_short_card();
    /// Evidence gives way before a fault goes untold.
    pub const SHRINKING: [Self; 12] = [
        Self::new([24, 4, 10, 8], true),
        Self::new([24, 4, 10, 4], false),
        Self::new([24, 3, 8, 4], false),
        Self::new([24, 2, 6, 3], false),
        Self::new([24, 1, 5, 2], false),
        Self::new([14, 1, 4, 2], false),
        Self::new([12, 1, 4, 2], false),
        Self::new([10, 1, 3, 2], false),
        Self::new([8, 1, 3, 2], false),
        Self::new([6, 1, 2, 2], false),
        Self::new([3, 1, 2, 1], false),
        Self::new([3, 1, 2, 1], false).with_short_card(),
    ];

    const fn new([entries, notes, rows, cautions]: [usize; 4], has_usual_rates: bool) -> Self {
        Self { entries, notes, rows, cautions, has_usual_rates, has_full_card: true }
    }

    const fn with_short_card(self) -> Self {
        Self { has_full_card: false, ..self }
    }
}

impl Grid {
    #[must_use]
    pub fn without_empty_columns(mut self) -> Self {
        for column in (1..self.header.len()).rev() {
            if self.groups.iter().flat_map(|group| &group.1).all(|row| row[column].text.is_empty()) {
                self.header.remove(column);
                self.groups
                    .iter_mut()
                    .flat_map(|group| &mut group.1)
                    .for_each(|row| drop(row.remove(column)));
            }
        }
        self
    }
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

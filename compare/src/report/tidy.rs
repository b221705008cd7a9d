//! Tidy data: fixed columns, then one for each parameter, with one typed value in each.

use anyhow::{Result, ensure};
use common::base::error::BadInput;
use common::base::text::printable;
use common::results::record::Fields;
use serde_json::{Value, json};

/// Results leave this parameter out where it is f32.
const PRECISION: &str = "precision";
const MOST_PARAMETERS: usize = 500;

pub struct Columns {
    fixed: &'static [&'static str],
    /// Each parameter's column, with the value of a row that lacks it.
    blanks: Fields,
}

/// A row's parameters, and the format of its numbers.
pub type Parameters<'a> = (&'a Fields, Option<&'a str>);

fn by_column(fixed: &[&str], (params, format): Parameters) -> impl Iterator<Item = (String, Value)> {
    let column =
        |name: &String| if fixed.contains(&name.as_str()) { format!("param_{name}") } else { name.clone() };
    let precision = format.map(|format| (PRECISION.to_owned(), format.into()));
    precision.into_iter().chain(params.iter().map(move |(name, value)| (column(name), value.clone())))
}

/// A leading apostrophe keeps a spreadsheet from running the cell as a formula.
fn defuse(text: &str) -> String {
    let text = printable(text);
    if text.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{text}") } else { text }
}

impl Columns {
    pub fn new<'a>(
        fixed: &'static [&'static str],
        rows: impl Iterator<Item = Parameters<'a>>,
    ) -> Result<Self> {
        // A switch that a row lacks is off, which keeps its column of one type.
        let mut blanks = Fields::new();
        for (name, value) in rows.flat_map(|row| by_column(fixed, row)) {
            blanks.entry(name).or_insert(if value.is_boolean() { json!(false) } else { Value::Null });
        }
        ensure!(
            blanks.len() <= MOST_PARAMETERS,
            BadInput(format!(
                "the rows have over {MOST_PARAMETERS} different parameters; choose some rows with --filter"
            ))
        );
        Ok(Self { fixed, blanks })
    }

    /// Adds the parameters' columns to the fixed ones.
    pub fn complete(&self, mut line: Fields, parameters: Option<Parameters>) -> Fields {
        line.extend(
            self.blanks
                .clone()
                .into_iter()
                .chain(parameters.into_iter().flat_map(|own| by_column(self.fixed, own))),
        );
        line
    }

    pub fn csv(&self, lines: impl Iterator<Item = Fields>) -> Result<String> {
        let columns = || self.fixed.iter().copied().chain(self.blanks.keys().map(String::as_str));
        let mut writer = csv::Writer::from_writer(Vec::new());
        writer.write_record(columns().map(defuse))?;
        for line in lines {
            writer.write_record(columns().map(|column| match &line[column] {
                Value::Null => String::new(),
                Value::String(text) => defuse(text),
                other => other.to_string(),
            }))?;
        }
        let text = String::from_utf8(writer.into_inner()?)?;
        // Excel takes a file for UTF-8 only after this mark, which plain ASCII is spared.
        Ok(if text.is_ascii() { text } else { format!("\u{feff}{text}") })
    }
}

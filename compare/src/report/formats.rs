//! The formats of each command: how each is made, and how an earlier file of it is known.

use crate::judge::analysis::Analysis;
use crate::judge::history::History;
use crate::report::lines::Lines;
use crate::report::{data, history, html, outline, text, trackers};
use anyhow::Result;

pub struct Format<Subject: ?Sized> {
    pub flag: &'static str,
    /// Takes whether to be brief.
    pub render: fn(&Subject, bool) -> Result<String>,
    pub is_own: fn(&str) -> bool,
}

pub fn comparison_for_terminal(analysis: &Analysis, brief: bool) -> String {
    text::terminal(outline::whole(analysis, brief))
}

pub fn soak_for_terminal(analysis: &Analysis, _brief: bool) -> String {
    text::terminal(outline::soak_verdicts(analysis))
}

pub fn history_for_terminal(histories: &[History], brief: bool) -> String {
    text::terminal(history::whole(histories, brief))
}

pub fn is_report_page(text: &str) -> bool {
    text.starts_with("<!DOCTYPE html>") && text.contains("<title>clmark report</title>")
}

/// Whether the text starts so, white space aside.
fn starts(text: &str, start: &str) -> bool {
    text.chars().filter(|character| !character.is_whitespace()).take(start.len()).eq(start.chars())
}

/// In the order of their flags.
pub static OF_COMPARISON: [Format<Analysis>; 6] = [
    Format {
        flag: "--json",
        render: |analysis, _| data::json(analysis),
        is_own: |text| starts(text, "{") && text.contains("\"geometric_means\":"),
    },
    Format {
        flag: "--csv",
        render: |analysis, _| Lines::of(analysis)?.csv(),
        is_own: |text| starts(text, "machine,benchmark,name,variant,params,"),
    },
    Format {
        flag: "--markdown",
        render: |analysis, brief| Ok(text::markdown(&outline::whole(analysis, brief))),
        is_own: |text| {
            (starts(text, "**") || text.contains(" matrix units that "))
                && text.contains("\n| Machine | Device | Driver |")
        },
    },
    Format {
        flag: "--html",
        render: |analysis, _| Ok(html::comparison::page(analysis)),
        is_own: is_report_page,
    },
    Format {
        flag: "--google-benchmark",
        render: |analysis, _| trackers::google_benchmark(analysis),
        is_own: |text| starts(text, "{\"benchmarks\":[{\"cpu_time\":") || starts(text, "{\"benchmarks\":[]}"),
    },
    Format {
        flag: "--github-action-benchmark",
        render: |analysis, _| trackers::github_action_benchmark(analysis),
        is_own: |text| {
            let is_entry =
                |entry: &str| entry.contains("\"unit\": \"ms\"") && entry.matches('/').count() >= 3;
            text.trim() == "[]" || (starts(text, "[{\"name\":") && text.split("\n  },").all(is_entry))
        },
    },
];

/// In the order of their flags.
pub static OF_HISTORY: [Format<[History]>; 3] = [
    Format {
        flag: "--json",
        render: |histories, _| history::json(histories),
        is_own: |text| starts(text, "{\"changes\":") && text.contains("\"setup_changes\":"),
    },
    Format {
        flag: "--markdown",
        render: |histories, _| Ok(text::markdown(&history::whole(histories, true))),
        is_own: |text| {
            starts(text, "**")
                && text
                    .lines()
                    .next()
                    .is_some_and(|line| line.contains(" night, on ") || line.contains(" nights, from "))
        },
    },
    Format {
        flag: "--html",
        render: |histories, _| Ok(html::history::page(histories)),
        is_own: |text| text.starts_with("<!DOCTYPE html>") && text.contains("<title>clmark history</title>"),
    },
];

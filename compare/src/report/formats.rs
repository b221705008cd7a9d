//! The formats of each command: how each is made, and how an earlier file of it is known.

use crate::judge::analysis::Analysis;
use crate::judge::decision::Decision;
use crate::judge::history::History;
use crate::report::lines::Lines;
use crate::report::screen::{self, Detail};
use crate::report::{data, history, html, junit, nights, outline, prometheus, text, trackers};
use anyhow::Result;

/// All that an output is made from.
pub struct Report<'a, Subject: ?Sized> {
    pub subject: &'a Subject,
    /// One for each gate that was asked for.
    pub decisions: &'a [Decision],
    pub detail: Detail,
}

pub struct Format<Subject: ?Sized> {
    pub flag: &'static str,
    pub render: fn(&Report<Subject>) -> Result<String>,
    pub is_own: fn(&str) -> bool,
}

pub fn comparison_for_terminal(report: &Report<Analysis>) -> String {
    screen::terminal(report.subject, report.decisions, report.detail)
}

pub fn soak_for_terminal(report: &Report<Analysis>) -> String {
    text::terminal(outline::soak_verdicts(report.subject))
}

pub fn history_for_terminal(report: &Report<[History]>) -> String {
    text::terminal(history::whole(report.subject, report.detail == Detail::Brief))
}

fn is_junit(text: &str) -> bool {
    text.starts_with("<?xml") && text.contains("\n<testsuites name=\"clmark\"")
}

pub fn is_report_page(text: &str) -> bool {
    text.starts_with("<!DOCTYPE html>") && text.contains("<title>clmark report</title>")
}

/// Whether the text starts so, white space aside.
fn starts(text: &str, start: &str) -> bool {
    text.chars().filter(|character| !character.is_whitespace()).take(start.len()).eq(start.chars())
}

/// In the order of their flags.
pub static OF_COMPARISON: [Format<Analysis>; 8] = [
    Format {
        flag: "--json",
        render: |report| data::json(report.subject),
        is_own: |text| starts(text, "{") && text.contains("\"geometric_means\":"),
    },
    Format {
        flag: "--csv",
        render: |report| Lines::of(report.subject)?.csv(),
        is_own: |text| starts(text, "machine,benchmark,name,variant,params,"),
    },
    Format {
        flag: "--markdown",
        render: |report| Ok(screen::markdown(report.subject, report.detail)),
        is_own: |text| {
            (starts(text, "**") || text.contains(" matrix units that "))
                && text.contains("\n| Machine | Device | Driver |")
        },
    },
    Format {
        flag: "--html",
        render: |report| Ok(html::comparison::page(report.subject)),
        is_own: is_report_page,
    },
    Format {
        flag: "--google-benchmark",
        render: |report| trackers::google_benchmark(report.subject),
        is_own: |text| starts(text, "{\"benchmarks\":[{\"cpu_time\":") || starts(text, "{\"benchmarks\":[]}"),
    },
    Format {
        flag: "--github-action-benchmark",
        render: |report| trackers::github_action_benchmark(report.subject),
        is_own: |text| {
            let is_entry =
                |entry: &str| entry.contains("\"unit\": \"ms\"") && entry.matches('/').count() >= 3;
            text.trim() == "[]" || (starts(text, "[{\"name\":") && text.split("\n  },").all(is_entry))
        },
    },
    Format {
        flag: "--prometheus",
        render: |report| prometheus::text(report.subject, report.decisions),
        is_own: |text| {
            text.lines().all(|line| {
                ["clmark_", "# HELP clmark_", "# TYPE clmark_"].iter().any(|own| line.starts_with(own))
            })
        },
    },
    Format {
        flag: "--junit",
        render: |report| junit::of_comparison(report.subject, report.decisions),
        is_own: is_junit,
    },
];

/// In the order of their flags.
pub static OF_HISTORY: [Format<[History]>; 5] = [
    Format {
        flag: "--json",
        render: |report| history::json(report.subject),
        is_own: |text| starts(text, "{\"changes\":") && text.contains("\"setup_changes\":"),
    },
    Format {
        flag: "--markdown",
        render: |report| Ok(text::markdown(&history::whole(report.subject, true))),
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
        render: |report| Ok(html::history::page(report.subject)),
        is_own: |text| text.starts_with("<!DOCTYPE html>") && text.contains("<title>clmark history</title>"),
    },
    Format {
        flag: "--csv",
        render: |report| nights::csv(report.subject),
        is_own: |text| starts(text, "machine,device,date,started,"),
    },
    Format {
        flag: "--junit",
        render: |report| junit::of_histories(report.subject, report.decisions),
        is_own: is_junit,
    },
];

//! Rows as JUnit's test cases, for Jenkins and GitLab. With a gate, a case fails exactly if it kept the gate from passing.

use crate::judge::analysis::Analysis;
use crate::judge::decision::{Decision, Reason, Verdict};
use crate::judge::history::History;
use crate::model::cell::Cell;
use crate::model::key::Key;
use crate::report::decision;
use anyhow::Result;
use common::base::text::{grouped, printable};
use common::results::outcome::Status;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use std::collections::BTreeMap;
use std::time::Duration;

/// One row of one machine.
struct Row<'a> {
    machine: &'a str,
    key: &'a Key,
    status: TestCaseStatus,
    seconds: Option<f64>,
    rate: Option<String>,
}

/// XML has no way to write these two.
fn legal(text: &str) -> String {
    printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

fn with_message(mut status: TestCaseStatus, message: &str) -> TestCaseStatus {
    status.set_message(legal(message));
    status
}

fn of_verdict(verdict: Verdict) -> TestCaseStatus {
    match verdict {
        Verdict::Passed => TestCaseStatus::success(),
        Verdict::Undecided => TestCaseStatus::non_success(NonSuccessKind::Error),
        Verdict::Regressed | Verdict::BadDevices => TestCaseStatus::non_success(NonSuccessKind::Failure),
    }
}

/// A gate decides for itself which errors count.
fn of_cell(cell: &Cell, is_gated: bool) -> TestCaseStatus {
    let status = match cell.status() {
        Status::Pass => return TestCaseStatus::success(),
        Status::Fail => TestCaseStatus::non_success(NonSuccessKind::Failure),
        Status::Error if !is_gated => TestCaseStatus::non_success(NonSuccessKind::Error),
        _ => TestCaseStatus::skipped(),
    };
    with_message(status, &cell.status_and_reason())
}

fn case(class: &str, name: &str, status: TestCaseStatus) -> TestCase {
    let mut case = TestCase::new(legal(name), status);
    case.set_classname(legal(class));
    case
}

fn of_reason((verdict, reason): (Verdict, &Reason)) -> TestCaseStatus {
    let parts: Vec<_> =
        [&reason.text].into_iter().chain(&reason.detail).chain(&reason.cure).cloned().collect();
    with_message(of_verdict(verdict), &parts.join("; "))
}

/// The verdict of all the gates, if there are any.
fn of_gates(decisions: &[Decision]) -> Option<TestCase> {
    let has_failed =
        |decision: &&Decision| matches!(decision.verdict, Verdict::Regressed | Verdict::BadDevices);
    let worst = decisions.iter().max_by_key(|own| (has_failed(own), own.verdict == Verdict::Undecided))?;
    let mut case =
        case("clmark", "the gate", with_message(of_verdict(worst.verdict), decision::lines(worst).first()?));
    case.set_system_out(
        decisions.iter().flat_map(decision::lines).map(|line| legal(&line) + "\n").collect::<String>(),
    );
    Some(case)
}

/// `others` are cases that are no rows, each with its machine.
fn document<'a>(
    rows: Vec<Row<'a>>,
    mut others: Vec<(&'a str, TestCase)>,
    decisions: &'a [Decision],
) -> Result<String> {
    let reasons = decisions
        .iter()
        .flat_map(|decision| decision.reasons.iter().map(|reason| (decision.verdict, reason)));
    let mut reasons: BTreeMap<_, _> = reasons
        .map(|own| ((own.1.machine.as_str(), own.1.row.clone().unwrap_or_else(|| own.1.text.clone())), own))
        .collect();
    let mut cases = Vec::new();
    for Row { machine, key, status, seconds, rate } in rows {
        let status = reasons.remove(&(machine, key.title())).map_or(status, of_reason);
        let mut case = case(&format!("{machine}.{}", key.benchmark), &key.title(), status);
        (case.time, case.system_out) =
            (seconds.map(Duration::from_secs_f64), rate.map(|rate| legal(&rate).into()));
        cases.push((machine, case));
    }
    others.extend(
        reasons.into_iter().map(|((machine, name), own)| (machine, case(machine, &name, of_reason(own)))),
    );
    others.extend(of_gates(decisions).map(|case| ("gates", case)));
    let mut report = Report::new("clmark");
    for (machine, cases) in grouped(cases.into_iter().chain(others)) {
        let mut suite = TestSuite::new(legal(machine));
        suite.add_test_cases(cases);
        report.add_test_suite(suite);
    }
    Ok(report.to_string()?)
}

/// A gate's base is not on trial, so its rows are left out.
pub fn of_comparison(analysis: &Analysis, decisions: &[Decision]) -> Result<String> {
    let (is_gated, mut rows, mut deaths) = (!decisions.is_empty(), Vec::new(), Vec::new());
    let is_base = |index: usize| {
        is_gated && !analysis.is_survey() && analysis.matchups.pairs.iter().any(|pair| pair.0 == index)
    };
    for (_, own) in analysis.machines.iter().enumerate().filter(|&(index, _)| !is_base(index)) {
        let machine = own.name.as_str();
        rows.extend(own.cells.iter().map(|(key, cell)| Row {
            machine,
            key,
            status: of_cell(cell, is_gated),
            seconds: cell.timing.map(|timing| timing.seconds()),
            rate: cell.amount().map(|amount| amount.to_string()),
        }));
        let error = |cause: &str| with_message(TestCaseStatus::non_success(NonSuccessKind::Error), cause);
        deaths.extend(
            own.deaths
                .iter()
                .filter(|_| !is_gated)
                .map(|death| (machine, case(machine, &death.command, error(&death.cause)))),
        );
    }
    document(rows, deaths, decisions)
}

/// The rows of the last night.
pub fn of_histories(histories: &[History], decisions: &[Decision]) -> Result<String> {
    let (mut rows, mut failures) = (Vec::new(), Vec::new());
    for History { timeline, .. } in histories {
        let (machine, last) = (timeline.name.as_str(), timeline.nights.len() - 1);
        rows.extend(timeline.series.iter().filter_map(|series| {
            let seconds = series.points.last().filter(|point| point.night == last)?.log_s.exp();
            Some(Row {
                machine,
                key: &series.key,
                status: TestCaseStatus::success(),
                seconds: Some(seconds),
                rate: None,
            })
        }));
        let failed = timeline.nights[last].failures.iter().filter(|_| decisions.is_empty());
        failures.extend(failed.map(|failure| {
            (
                machine,
                case(machine, &failure.what, with_message(of_verdict(Verdict::Regressed), &failure.cause)),
            )
        }));
    }
    document(rows, failures, decisions)
}

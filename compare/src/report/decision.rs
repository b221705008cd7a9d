//! A gate's last lines. They name every row that decided it, and say each cause and each cure once.

use crate::judge::decision::{Decision, Reason, Verdict};
use common::base::text::{grouped, listed};
use common::output::console;
use common::output::layout::{COLUMNS, paragraph};

fn kind(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Passed => "passed",
        Verdict::Regressed => "regression",
        Verdict::BadDevices => "failed",
        Verdict::Undecided => "undecided",
    }
}

pub fn lines(Decision { verdict, lines, reasons }: &Decision) -> Vec<String> {
    let kind = kind(*verdict);
    let mut told: Vec<_> = lines.iter().map(|line| format!("{kind}: {line}")).collect();
    let by_cause = grouped(reasons.iter().map(|Reason { machine, row, text, detail, .. }| {
        let detail = detail.as_ref().map(|detail| format!(": {detail}")).unwrap_or_default();
        ((machine, text), row.as_deref().map(|row| (row, detail)))
    }));
    for ((text, rows), machines) in
        grouped(by_cause.into_iter().map(|((machine, text), rows)| ((text, rows), machine)))
    {
        let opening = format!("{kind}: {}:", listed(&machines, machines.len()));
        match &rows.into_iter().flatten().collect::<Vec<_>>()[..] {
            [] => told.push(format!("{opening} {text}")),
            [(row, detail)] => told.push(format!("{opening} {row} {text}{detail}")),
            rows => {
                told.push(format!("{opening} each of these {} rows {text}:", rows.len()));
                told.extend(rows.iter().map(|(row, detail)| format!("  {row}{detail}")));
            }
        }
    }
    let cures = grouped(reasons.iter().filter_map(|reason| Some((reason.cure.as_ref()?, ()))));
    told.extend(cures.into_iter().map(|(cure, _)| format!("note: {cure}")));
    told
}

pub fn print(decision: &Decision) {
    for line in lines(decision) {
        console::to_stderr(format_args!("{}", paragraph(COLUMNS, &line, ["", "    "])));
    }
}

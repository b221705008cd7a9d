//! A gate's last lines, on standard error.

use crate::judge::decision::Decision;
use common::base::text::printable;
use common::output::console;

const MOST_LINES: usize = 20;

pub fn print(decision: &Decision) {
    let (kind, lines, cure) = match decision {
        Decision::Passed(lines) => ("passed", lines, None),
        Decision::Regressed { regressions, cure } => ("regression", regressions, *cure),
        Decision::BadNodes { faults, cure } => ("failed", faults, *cure),
        Decision::Undecided(lines) => ("undecided", lines, None),
    };
    let rest = (lines.len() > MOST_LINES).then(|| format!("and {} more", lines.len() - MOST_LINES));
    let told = lines.iter().take(MOST_LINES).chain(&rest).map(|line| (kind, line.as_str()));
    for (kind, line) in told.chain(cure.map(|cure| ("note", cure))) {
        console::to_stderr(format_args!("{kind}: {}", printable(line)));
    }
}

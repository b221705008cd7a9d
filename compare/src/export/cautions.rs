//! What a reader must know before believing any figure.

use crate::analysis::{Analysis, Matchup};
use crate::setup::{self, count};
use common::flag::Flag;
use common::record::Status;

fn of_matchups(matchups: &[Matchup]) -> Vec<String> {
    let mut differences = Vec::<(String, Vec<&str>)>::new();
    for Matchup { base, other, .. } in matchups {
        for difference in setup::differences(base, other).iter().filter(|difference| difference.is_news) {
            let sentence = difference.sentence();
            match differences.iter_mut().find(|known| known.0 == sentence) {
                Some(known) => known.1.push(&other.name),
                None => differences.push((sentence, vec![&other.name])),
            }
        }
    }
    let mut sentences: Vec<_> = differences
        .into_iter()
        .map(|(sentence, names)| format!("{}: {sentence}", names.join(", ")))
        .collect();
    let rows = matchups.iter().flat_map(|matchup| &matchup.rows);
    let whole =
        rows.filter(|row| !row.pairs.is_empty() && row.other.is_some_and(|cell| !cell.took_turns())).count();
    if whole > 0 {
        sentences.push(format!(
            "In {} the sides alternated as whole processes, which is less exact than turns.",
            count(whole, "row")
        ));
    }
    if matchups.iter().any(Matchup::has_lone_rounds) {
        sentences.push(
            "Some rows have only one round, so they are less sure and their intervals are widened; sweep with \
             --rounds 3, or use clmark ab."
                .into(),
        );
    }
    sentences
}

pub fn cautions(analysis: &Analysis, matchups: &[Matchup]) -> Vec<String> {
    let mut sentences = Vec::new();
    for outlier in &analysis.outliers {
        sentences.push(format!(
            "Outlier: {} takes {:.2} times as long on {} as is typical of {} like machines",
            outlier.machine, outlier.ratio, outlier.benchmark, outlier.like_machines
        ));
    }
    for (indices, side) in [(&analysis.matchups.missing, "new results"), (&analysis.matchups.added, "base")] {
        for machine in indices.iter().map(|&index| &analysis.machines[index]) {
            let rows = count(machine.cells.len(), "row");
            sentences
                .push(format!("{} has no partner: its {rows} are missing from the {side}", machine.name));
        }
    }
    for machine in &analysis.machines {
        let (name, cells) = (&machine.name, machine.cells.values());
        sentences
            .extend(machine.deaths.iter().map(|death| format!("{name}: {} {}", death.command, death.cause)));
        let wrong = cells.clone().filter(|cell| cell.status >= Status::Error).count();
        let contended = cells.filter(|cell| cell.flags.contains(Flag::Contended.name())).count();
        for (number, what) in
            [(wrong, "failed"), (contended, "shared the CPUs with other work in some round")]
        {
            sentences.extend(
                (number > 0)
                    .then(|| format!("{name}: {number} of {} {what}", count(machine.cells.len(), "case"))),
            );
        }
    }
    sentences.extend(of_matchups(matchups));
    sentences
}

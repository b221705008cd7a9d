//! What a comparison's report holds, and in what order.

use crate::judge::analysis::{Analysis, MOST_SIDE_BY_SIDE, Matchup};
use crate::judge::overview::{Line, Overview};
use crate::judge::{health, summary};
use crate::model::machine::Machine;
use crate::model::setup;
use crate::report::answer::{self, MOST_TOLD};
use crate::report::block::{self, Block, Room, section};
use crate::report::cautions::cautions;
use crate::report::{card, fleet, soak, tables};
use common::base::text::count;
use common::results::outcome::Status;

/// What a report is about: each machine against its base, unless it is a fleet's.
pub struct Outline<'a> {
    pub analysis: &'a Analysis,
    pub matchups: Vec<Matchup<'a>>,
    cautions: Vec<String>,
}

impl<'a> Outline<'a> {
    pub fn of(analysis: &'a Analysis) -> Self {
        let matchups = if analysis.is_survey() { Vec::new() } else { analysis.matchups() };
        Self { analysis, cautions: cautions(analysis, &matchups), matchups }
    }

    fn main_figures(&self, room: Room) -> Overview<'a> {
        let mut overview = Overview::of_main_figures(self.analysis, self.analysis.representatives());
        let has_main = overview.lines.iter().any(Line::is_principal);
        overview.keep_others(if room.has_full_card || !has_main { room.entries } else { 0 });
        overview.has_all_costs = room.has_full_card;
        overview
    }

    fn answers_from(&self, overview: &Overview) -> Vec<String> {
        let (analysis, of_fleets) =
            (self.analysis, self.analysis.notable_fleets().map(|own| fleet::answer(self.analysis, own)));
        let of_machines = if analysis.is_survey() {
            Vec::new()
        } else {
            answer::answers(analysis, overview, &self.matchups)
        };
        of_machines.into_iter().chain(of_fleets).collect()
    }

    pub fn answers(&self) -> Vec<String> {
        self.answers_from(&self.main_figures(Room::ALL))
    }

    /// What must be known before the answer, and the answer.
    pub fn opening(&self, room: Room) -> Vec<Block> {
        let soaks = soaked(self.analysis).flat_map(soak::verdict);
        let units = answer::unused_units(self.analysis)
            .into_iter()
            .filter(|_| !self.analysis.is_survey())
            .map(Block::Caution);
        soaks
            .chain(units)
            .chain(self.answers_from(&self.main_figures(room)).into_iter().map(Block::Answer))
            .collect()
    }

    fn card(&self, overview: &Overview) -> Vec<Block> {
        match overview.machines.len() {
            ..=MOST_SIDE_BY_SIDE => card::blocks(overview, self.analysis.currency.as_deref()),
            _ => tables::extremes(overview),
        }
    }

    /// Of one model of device, the rows that changed. Of others, those that failed, or the widest if there is no figure.
    fn rows(&self, overview: &Overview, room: Room) -> Vec<Block> {
        let most = room.rows;
        let failed = |machine: &Machine| {
            let cells = machine.cells.iter().filter(|(_, cell)| cell.status() >= Status::Error);
            section(format!("Failed rows of {}", machine.name), false, tables::of_cells(cells, most))
        };
        if let [machine] = &self.analysis.machines[..] {
            let all = overview
                .lines
                .is_empty()
                .then(|| section("Rows".into(), false, tables::of_cells(machine.cells.iter(), room.entries)));
            return all.flatten().or_else(|| failed(machine)).into_iter().collect();
        }
        let of_matchup = |matchup: &Matchup| {
            let has_figures = overview
                .position(matchup.other)
                .is_some_and(|own| overview.lines.iter().any(|line| overview.versus(line, own).is_some()));
            let (title, rows) = match () {
                () if matchup.is_alike() => ("Changed rows, worst first", matchup.changed_rows()),
                () if has_figures => return Vec::from_iter(failed(matchup.other)),
                () => (
                    "The rows that differ most",
                    matchup.widest_rows().into_iter().map(|(row, _)| row).collect(),
                ),
            };
            let changed = section(
                format!("{title}: {}", tables::against(matchup)),
                false,
                tables::of_rows(rows.into_iter(), most),
            );
            changed.into_iter().chain(failed(matchup.other).filter(|_| !matchup.is_alike())).collect()
        };
        summary::extremes(self.matchups.iter().collect(), MOST_TOLD)
            .into_iter()
            .flat_map(of_matchup)
            .collect()
    }

    /// A line for each machine that has a column.
    fn key(&self, overview: &Overview) -> Vec<String> {
        let line = |(machine, base): (&&Machine, &Option<usize>)| {
            let base = base
                .filter(|&base| base > 0)
                .map(|base| format!(" It is compared with {}.", overview.machines[base].name));
            let dates = Some(machine.date_range())
                .filter(|dates| !dates.is_empty())
                .map(|dates| format!(" ({dates})"));
            format!(
                "{} ran {}{}, on {} with {}.{}",
                machine.name,
                count(machine.rounds(), "round"),
                dates.unwrap_or_default(),
                setup::compute_units(machine),
                setup::driver(machine),
                base.unwrap_or_default()
            )
        };
        overview
            .machines
            .iter()
            .zip(&overview.bases)
            .filter(|(machine, _)| machine.rounds() > 0)
            .map(line)
            .collect()
    }

    /// The tables behind the answer, and what needs attention.
    pub fn body(&self, room: Room) -> Vec<Block> {
        let (analysis, overview) = (self.analysis, self.main_figures(room));
        let alike =
            summary::extremes(self.matchups.iter().filter(|matchup| matchup.is_alike()).collect(), MOST_TOLD);
        let mut blocks = fleet::totals(analysis);
        blocks.extend(analysis.notable_fleets().flat_map(|own| fleet::findings(analysis, own, room)));
        blocks.extend(analysis.is_survey().then(|| fleet::loners(analysis)).flatten());
        blocks.extend(tables::means(&alike, alike.len() == 1));
        blocks.extend(alike.iter().map(|matchup| {
            let name =
                if self.matchups.len() > 1 { format!("{}: ", matchup.other.name) } else { String::new() };
            Block::Sentence(name + &answer::counts(matchup, analysis.least_effect))
        }));
        let has_card = room.has_usual_rates || !analysis.is_survey();
        blocks.extend(if has_card { self.card(&overview) } else { Vec::new() });
        let mut lines = Vec::new();
        if has_card && overview.machines.len() <= MOST_SIDE_BY_SIDE {
            lines.extend(self.key(&overview).into_iter().map(Block::Sentence));
        }
        if let [machine] = &analysis.machines[..] {
            lines.extend(
                (!answer::opens_with_statuses(machine, &overview))
                    .then(|| Block::Sentence(answer::statuses(machine))),
            );
        }
        lines.extend(self.cautions.iter().take(room.cautions).cloned().map(Block::Caution));
        let untold = self.cautions.len().saturating_sub(room.cautions);
        lines.extend(
            (untold > 0).then(|| {
                Block::Caution(format!("--rows shows {} of this kind.", count(untold, "more note")))
            }),
        );
        blocks.into_iter().chain(lines).chain(self.rows(&overview, room)).collect()
    }

    pub fn summary(&self, room: Room) -> Vec<Block> {
        self.opening(room).into_iter().chain(self.body(room)).collect()
    }

    /// Folded sections with every figure and, for these matchups, every row. `room` is that of the summary.
    pub fn details(&self, matchups: &[Matchup], room: Room) -> Vec<Block> {
        let analysis = self.analysis;
        let all = self.card(&Overview::of_all_figures(analysis, analysis.representatives()));
        let mut blocks = Vec::from_iter(section("Every figure".into(), true, all));
        blocks.extend(
            analysis.notable_fleets().flat_map(|own| fleet::details(analysis, own, room != Room::ALL)),
        );
        let untold = self.cautions.iter().skip(room.cautions).cloned().map(Block::Caution);
        blocks.extend(section("More notes".into(), true, untold.collect()));
        let alike: Vec<_> = self.matchups.iter().filter(|matchup| matchup.is_alike()).collect();
        blocks.extend(
            section("Every mean".into(), true, tables::means(&alike, alike.len() <= MOST_TOLD))
                .filter(|_| alike.len() > 1),
        );
        if let [machine] = &analysis.machines[..] {
            blocks.extend(tables::of_machine(machine));
        }
        let rows = |matchup: &Matchup| {
            section(
                format!("Every row: {}", tables::against(matchup)),
                true,
                tables::of_rows(matchup.rows.iter(), usize::MAX),
            )
        };
        blocks.into_iter().chain(matchups.iter().filter_map(rows)).collect()
    }
}

pub fn attributions(analysis: &Analysis) -> impl Iterator<Item = Block> {
    block::attributions(analysis.machines.iter().flat_map(|machine| &machine.attributions))
}

/// The machines whose soaks are told in full: those of one host, or of a few.
pub fn soaked(analysis: &Analysis) -> impl Iterator<Item = &Machine> {
    let is_one_host = analysis.machines.iter().all(|machine| machine.source == analysis.machines[0].source);
    analysis
        .machines
        .iter()
        .filter(move |machine| soak::is_soak(machine) && (is_one_host || !analysis.is_crowd()))
}

/// What `clmark soak` ends with.
pub fn soak_verdicts(analysis: &Analysis) -> Vec<Block> {
    let findings = |machine| {
        health::findings(machine).into_iter().map(|text| Block::Caution(format!("Note that {text}.")))
    };
    let verdicts =
        soaked(analysis).flat_map(|machine| soak::verdict(machine).into_iter().chain(findings(machine)));
    verdicts.chain(attributions(analysis)).collect()
}

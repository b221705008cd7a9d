//! The scorecard: one machine's best rates, or those of a few side by side.

use crate::judge::overview::{Cost, Line, Overview, Versus};
use crate::judge::scorecard::{Doubt, Score};
use crate::judge::summary::Speed;
use crate::model::amount::Amount;
use crate::model::figure::{Figure, Identity, Size};
use crate::model::machine::Machine;
use crate::model::ratio_text::change;
use crate::report::block::{Bar, Block, Card as CardBlock, Entry, Grid, Picture};
use crate::report::footnotes::{self, UNSURE};
use crate::report::words::{self, percent, rough_bytes};
use common::results::outcome::Status;
use common::results::role::Group;

const COSTS: [Cost; 2] = [Cost::Energy, Cost::Price];
const NONE: &str = "\u{2013}";

struct Card<'a> {
    overview: &'a Overview<'a>,
    currency: Option<&'a str>,
    doubts: Vec<Doubt>,
}

/// What one machine has in one row.
#[derive(Default)]
struct Reading {
    entry: Entry,
    amount: Option<Amount>,
    /// How it compares with its base.
    versus: String,
    /// More is better.
    merit: Option<f64>,
    limit: Option<f64>,
}

type Row = (String, Vec<Reading>);
/// Its text, and its merit if more is better.
type Fact = (String, Option<f64>);

fn size(score: &Score) -> Option<String> {
    Some(match score.figure.size(score.key, score.cell)? {
        Size::Product { m, k, n } if m == k && k == n => format!("{m} square"),
        Size::Product { m, k, n } => format!("{m}\u{d7}{k}\u{d7}{n}"),
        Size::PercentOfMemory(percent) => format!("{percent}% of it"),
        Size::Bytes(bytes) => rough_bytes(bytes),
        Size::Tokens(tokens) => format!("{tokens} tokens"),
    })
}

fn share(score: &Score) -> Option<String> {
    let share = score.share?;
    let limit = match share.ceiling.group {
        Some(Group::Peak) => "peak",
        Some(Group::Transfer) => "link",
        _ => share.ceiling.figure.as_deref()?,
    };
    Some(format!("{} of {limit}", percent(share.value)))
}

fn versus(Versus { ratio, speed }: Versus) -> String {
    match speed {
        Speed::Same => "same".into(),
        Speed::TooClose => change(ratio.ratio) + UNSURE,
        Speed::Faster | Speed::Slower => change(ratio.ratio),
    }
}

/// A product's title names its units, unless the machines used different ones.
fn title(line: &Line) -> String {
    let is_shared = line.scores.iter().flatten().all(|score| score.figure.title() == line.figure.title());
    match line.figure.identity {
        Identity::BestProduct(Some(format)) if !is_shared => format!("{format} product, best units"),
        _ => line.figure.title().into(),
    }
}

/// Leaves bare numbers of one unit, and gives that.
fn take_unit(readings: &mut [Reading]) -> Option<String> {
    let middle = Amount::middle(&readings.iter().filter_map(|own| own.amount.clone()).collect::<Vec<_>>())?;
    for Reading { entry, amount, .. } in readings {
        amount.iter().for_each(|amount| entry.text = amount.in_unit_of(&middle));
    }
    Some(middle.scaled_unit().to_string())
}

impl Card<'_> {
    fn machines(&self) -> std::ops::Range<usize> {
        0..self.overview.machines.len()
    }

    /// A machine's rate in one figure, or why it has none.
    fn rate(&self, line: &Line, machine: usize) -> Reading {
        let Some(score) = &line.scores[machine] else {
            let cells = self.overview.machines[machine].cells.values();
            let own = cells.filter(|cell| {
                Figure::of(&cell.role).is_some_and(|figure| figure.name() == line.figure.name())
            });
            let why = match own.map(|cell| cell.status()).max() {
                Some(Status::Fail) => "wrong",
                Some(Status::Error) => "failed",
                _ => NONE,
            };
            return Reading { entry: why.to_owned().into(), ..Reading::default() };
        };
        let amount = score.cell.amount();
        Reading {
            entry: Entry {
                text: amount.as_ref().map(Amount::to_string).unwrap_or_default(),
                marks: footnotes::marks(&self.doubts, score),
            },
            amount,
            versus: self.overview.versus(line, machine).map(versus).unwrap_or_default(),
            merit: Some(score.rate),
            limit: score.limit,
        }
    }

    fn for_cost(&self, line: &Line, machine: usize, cost: Cost) -> Reading {
        let merit = self.overview.yield_of(line, machine, cost);
        let amount = merit.zip(line.scores[machine].as_ref()).map(|(merit, score)| match cost {
            Cost::Energy => Amount::in_unit(merit, &score.unit.replace("/s", "/J")),
            Cost::Price => Amount::in_unit(merit, score.unit),
        });
        let entry = amount.as_ref().map_or(NONE.into(), Amount::to_string).into();
        Reading {
            entry,
            amount,
            versus: self.overview.gain(line, machine, cost).map(words::gain).unwrap_or_default(),
            merit,
            limit: None,
        }
    }

    /// The rates, and under a principal figure what each cost buys.
    fn rows(&self, line: &Line) -> Vec<Row> {
        let for_cost = |cost| {
            let readings: Vec<_> =
                self.machines().map(|machine| self.for_cost(line, machine, cost)).collect();
            let is_shown = self.overview.tells_costs(line) && readings.iter().any(|own| own.merit.is_some());
            is_shown.then(|| (format!("  {}", words::cost(cost, self.currency)), readings))
        };
        let rates = (title(line), self.machines().map(|machine| self.rate(line, machine)).collect());
        std::iter::once(rates).chain(COSTS.into_iter().filter_map(for_cost)).collect()
    }

    /// The size of the memory, and the price.
    fn facts(&self) -> Vec<Row> {
        let row = |title: String, fact: fn(&Machine) -> Option<Fact>| {
            let facts: Vec<_> = self.overview.machines.iter().map(|machine| fact(machine)).collect();
            let reading = |fact: &Option<Fact>| {
                let (text, merit) = fact.clone().unwrap_or((NONE.into(), None));
                Reading { entry: text.into(), merit, ..Reading::default() }
            };
            facts.iter().any(Option::is_some).then(|| (title, facts.iter().map(reading).collect()))
        };
        let price = self.currency.map_or("Price".into(), |currency| format!("Price in {currency}"));
        let rows = [
            row("Memory size".into(), |machine| {
                machine.device.memory_bytes.map(|bytes| (rough_bytes(bytes), Some(bytes as f64)))
            }),
            row(price, |machine| machine.price.map(|price| (price.to_string(), None))),
        ];
        rows.into_iter().flatten().collect()
    }

    /// The facts come first, with no heading.
    fn groups<T>(
        &self,
        of_facts: impl Fn(Row) -> Vec<T>,
        of_line: impl Fn(&Line) -> Vec<T>,
    ) -> Vec<(String, Vec<T>)> {
        let facts = (String::new(), self.facts().into_iter().flat_map(of_facts).collect::<Vec<_>>());
        let groups = self.overview.groups().into_iter();
        let groups = groups.map(|(heading, lines)| {
            (words::heading(heading), lines.into_iter().flat_map(&of_line).collect())
        });
        std::iter::once(facts)
            .filter(|facts| !facts.1.is_empty() && !self.overview.is_whole)
            .chain(groups)
            .collect()
    }

    fn of_rows<T>(&self, of_row: impl Fn(Row) -> Vec<T>) -> Vec<(String, Vec<T>)> {
        self.groups(&of_row, |line| self.rows(line).into_iter().flat_map(&of_row).collect())
    }

    /// A terse one leaves out the shares of measured ceilings.
    fn alone(&self, is_terse: bool) -> Grid {
        let costs = COSTS.map(|cost| words::cost(cost, self.currency).replacen('f', "F", 1));
        let header: Vec<_> = ["", "Best rate", "Error", "Size", "Share", "Of limit"]
            .map(String::from)
            .into_iter()
            .chain(costs)
            .collect();
        let fact = |(title, mut readings): Row| {
            let mut row = vec![title.into(), readings.remove(0).entry];
            row.resize(header.len(), Entry::default());
            vec![row]
        };
        let figure = |line: &Line| {
            let Some(score) = &line.scores[0] else { return Vec::new() };
            let error = score.error().map(|error| format!("\u{b1}{}", percent(error.max(0.01))));
            let costs =
                COSTS.map(|cost| self.for_cost(line, 0, cost).amount.map(|amount| amount.to_string()));
            let rest = [
                error,
                size(score).filter(|_| self.overview.is_whole),
                share(score).filter(|_| !is_terse),
                score.share_of_limit().map(percent),
            ];
            let rest = rest.into_iter().chain(costs).map(|text| text.unwrap_or_default().into());
            vec![[title(line).into(), self.rate(line, 0).entry].into_iter().chain(rest).collect()]
        };
        Grid { groups: self.groups(fact, figure), header }.without_empty_columns()
    }

    fn names(&self) -> impl Iterator<Item = String> {
        self.overview.machines.iter().map(|machine| machine.name.clone())
    }

    /// Each machine's rate, and beside it how that compares. A terse one names each row's unit only once.
    fn wide(&self, is_terse: bool) -> Grid {
        let header = std::iter::once(String::new())
            .chain(self.names().flat_map(|name| [name, String::new()]))
            .collect();
        let row = |(mut title, mut readings): Row| {
            if is_terse && let Some(unit) = take_unit(&mut readings) {
                title += &format!(", in {unit}");
            }
            vec![
                std::iter::once(title.into())
                    .chain(readings.into_iter().flat_map(|own| [own.entry, own.versus.into()]))
                    .collect(),
            ]
        };
        Grid { header, groups: self.of_rows(row) }.without_empty_columns()
    }

    /// A line of bare numbers, and under it their unit and how they compare.
    fn narrow(&self) -> Grid {
        let rows = |(title, mut readings): Row| {
            let second = take_unit(&mut readings).map(|unit| {
                std::iter::once(format!("  in {unit}"))
                    .chain(readings.iter().map(|own| own.versus.clone()))
                    .map(Entry::from)
                    .collect()
            });
            let first = std::iter::once(title.into()).chain(readings.into_iter().map(|own| own.entry));
            std::iter::once(first.collect()).chain(second).collect()
        };
        Grid {
            header: std::iter::once(String::new()).chain(self.names()).collect(),
            groups: self.of_rows(rows),
        }
    }

    /// A lone machine's bars are drawn only where they have a limit to stand against.
    fn picture(&self) -> Picture {
        let is_alone = self.machines().len() == 1;
        let row = |(title, readings): Row| {
            let longest =
                readings.iter().flat_map(|own| [own.merit, own.limit]).flatten().fold(0.0, f64::max);
            let bar = |own: Reading| {
                let of_limit = own
                    .merit
                    .zip(own.limit)
                    .map(|(merit, limit)| format!("{} of limit", percent(merit / limit)));
                Bar {
                    length: own
                        .merit
                        .filter(|_| !is_alone || own.limit.is_some())
                        .map(|merit| merit / longest),
                    limit: own.limit.map(|limit| limit / longest),
                    aside: if is_alone { of_limit.unwrap_or_default() } else { own.versus },
                    entry: own.entry,
                }
            };
            vec![(title, readings.into_iter().map(bar).collect())]
        };
        let of_line = |line: &Line| {
            let mut rows = self.rows(line);
            // A cost that is known for only one of several machines has nothing to stand against.
            let costs = rows.split_off(1).into_iter();
            rows.extend(costs.filter(|row| is_alone || row.1.iter().flat_map(|own| own.merit).count() > 1));
            let mut rows: Vec<(String, Vec<Bar>)> = rows.into_iter().flat_map(row).collect();
            let unlimited = line.scores[0].as_ref().filter(|score| is_alone && score.limit.is_none());
            if let Some((score, of_ceiling)) = unlimited.and_then(|score| Some((score, score.share?.value))) {
                let bar = &mut rows[0].1[0];
                (bar.length, bar.limit, bar.aside) = (
                    Some(of_ceiling.min(1.0)),
                    Some(of_ceiling.recip().min(1.0)),
                    share(score).unwrap_or_default(),
                );
            }
            rows
        };
        Picture { names: self.names().collect(), groups: self.groups(row, of_line) }
    }
}

/// The card and its footnotes. One that is not whole has a picture too.
pub fn blocks<'a>(overview: &'a Overview<'a>, currency: Option<&'a str>) -> Vec<Block> {
    if overview.lines.is_empty() {
        return Vec::new();
    }
    let card = Card { overview, currency, doubts: footnotes::doubts(overview) };
    let is_alone = overview.machines.len() == 1;
    // Without the hardware's limits, the answer quotes a share.
    let has_limits = overview
        .lines
        .iter()
        .flat_map(|line| line.scores.iter().flatten())
        .any(|score| score.limit.is_some());
    let notes = footnotes::all(overview, &card.doubts);
    let card = Block::Card(Box::new(CardBlock {
        wide: if is_alone { card.alone(false) } else { card.wide(false) },
        narrower: if is_alone { vec![card.alone(has_limits)] } else { vec![card.wide(true), card.narrow()] },
        is_alone,
        picture: (!overview.is_whole).then(|| card.picture()),
    }));
    std::iter::once(card).chain((!notes.is_empty()).then_some(Block::Notes(notes))).collect()
}

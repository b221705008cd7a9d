//! A history as tidy data: one line for each row on each night.

use crate::judge::history::History;
use crate::model::key::Key;
use crate::model::timeline::RowFacts;
use crate::report::tidy::{Columns, Parameters};
use anyhow::Result;
use common::results::outcome::Status;
use common::results::record::Fields;

const COLUMNS: [&str; 18] = [
    "machine",
    "device",
    "date",
    "started",
    "benchmark",
    "name",
    "variant",
    "params",
    "status",
    "time_s",
    "rate",
    "unit",
    "level_s",
    "change",
    "contended",
    "format",
    "bytes",
    "operations",
];

fn parameters(facts: &RowFacts) -> Parameters<'_> {
    (&facts.params, facts.format.as_deref())
}

fn lines<'a>(
    History { timeline, trends, events, .. }: &'a History,
    columns: &'a Columns,
) -> impl Iterator<Item = Fields> + 'a {
    let line = move |night: usize, key: &Key, facts: &RowFacts, status: Status, seconds: Option<f64>| {
        let (night, (rate, unit)) =
            (&timeline.nights[night], seconds.and_then(|seconds| facts.stated_rate(seconds)).unzip());
        let line = common::fields! {
            "machine" => timeline.name, "device" => night.hardware, "date" => night.started.strftime("%F").to_string(),
            "started" => night.started.to_string(), "benchmark" => key.benchmark, "name" => key.name, "variant" => key.variant,
            "params" => key.params_text(), "status" => status.name(), "time_s" => seconds, "rate" => rate, "unit" => unit,
            "level_s" => (), "change" => (), "contended" => false,
            "format" => facts.format.as_deref().unwrap_or("none"), "bytes" => facts.work.bytes, "operations" => facts.work.flops,
        };
        columns.complete(line, Some(parameters(facts)))
    };
    let timed = timeline.series.iter().zip(trends).enumerate().flat_map(move |(row, (series, trend))| {
        let levels = trend.as_ref().map(|trend| trend.fit.levels());
        series.points.iter().enumerate().map(move |(position, point)| {
            let begins = events
                .iter()
                .find(|event| event.changes.iter().any(|own| own.row == row && own.points.start == position));
            let mut line =
                line(point.night, &series.key, &series.facts, Status::Pass, Some(point.log_s.exp()));
            line.extend(common::fields! {
                "level_s" => levels.as_ref().map(|levels| levels[position].exp()),
                "change" => begins.map(|event| event.kind.name()), "contended" => point.contended,
            });
            line
        })
    });
    let nights = timeline.nights.iter().enumerate();
    timed.chain(nights.flat_map(move |(night, own)| {
        own.untimed.iter().map(move |(key, facts, status)| line(night, key, facts, *status, None))
    }))
}

pub fn csv(histories: &[History]) -> Result<String> {
    let timelines = || histories.iter().map(|history| &history.timeline);
    let timed = timelines().flat_map(|timeline| &timeline.series).map(|series| &series.facts);
    let untimed =
        timelines().flat_map(|timeline| &timeline.nights).flat_map(|night| &night.untimed).map(|row| &row.1);
    let columns = Columns::new(&COLUMNS, timed.chain(untimed).map(parameters))?;
    columns.csv(histories.iter().flat_map(|history| lines(history, &columns)))
}

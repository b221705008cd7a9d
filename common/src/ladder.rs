//! `--headline`: ever larger sizes, until the device is full.

use crate::app::Benchmark;
use crate::cli::CommonArgs;
use crate::flag::Flag;
use crate::output::console;
use crate::record::Record;
use crate::report::Report;
use crate::role::HEADLINE;
use crate::target::Target;
use anyhow::{Context, Result};
use clap::Parser;
use std::time::Instant;

/// A rung that gains less than this over the one before ends the climb.
const LEVEL: f64 = 1.02;
/// Shorter iterations are mostly launch, whose noise could pass for a plateau.
const SHORTEST_S: f64 = 1e-4;
const LONGEST_S: f64 = 0.25;
const BUDGET_S: f64 = 10.0;

/// The same on every machine. A rung's arguments and the shared ones make a command line, whose first case
/// is measured.
pub struct Ladder {
    pub variant: &'static str,
    pub shared: &'static str,
    pub rungs: &'static [&'static str],
}

impl Ladder {
    fn benchmark<B: Benchmark>(&self, rung: &str) -> Result<B> {
        let words = ["benchmark", "--variant", self.variant].into_iter();
        B::new(B::Args::try_parse_from(
            words.chain(rung.split_whitespace()).chain(self.shared.split_whitespace()),
        )?)
    }

    fn climb<B: Benchmark>(&self, target: &Target, report: &Report) -> Result<()> {
        let (start, mut below) = (Instant::now(), None);
        for rung in self.rungs {
            let benchmark = self.benchmark::<B>(rung)?;
            let mut job = benchmark.jobs().into_iter().next().context("a rung has no case")?;
            job.cases[0].params.insert(HEADLINE.into(), true.into());
            if let Err(refusal) = benchmark.admit(target.device) {
                if below.is_none() {
                    report.add(&job.cases[0], target.device, target.config(), Err(refusal));
                }
                break;
            }
            console::muted(|| job.run(target, report))?;
            let reached = report.copy().results.last().cloned().context("a rung left no result")?;
            if is_top(below.as_ref(), &reached) || start.elapsed().as_secs_f64() > BUDGET_S {
                break;
            }
            below = Some(reached);
        }
        Ok(())
    }
}

/// Whether the rate has levelled off, or the next rung would be too slow to sample.
pub fn is_top(below: Option<&Record>, reached: &Record) -> bool {
    let Some(median_s) = reached.median_s.filter(|_| reached.reason.is_none()) else { return true };
    let amount = |record: &Record| record.work.flops.max(record.work.bytes) as f64;
    let growth = below.map_or(2.0, |below| amount(reached) / amount(below));
    let has_levelled = |below: &Record| {
        let below_s = below.median_s.unwrap_or_default();
        below_s >= SHORTEST_S && !below.has(Flag::InCache) && growth * below_s < LEVEL * median_s
    };
    below.is_some_and(has_levelled) || growth * median_s > LONGEST_S
}

fn chosen<'a, B: Benchmark>(common: &'a CommonArgs) -> impl Iterator<Item = &'static Ladder> + 'a {
    let is_named = |ladder: &Ladder, name: &String| {
        [ladder.variant, "all"].iter().any(|own| name.trim().eq_ignore_ascii_case(own))
    };
    B::LADDERS.iter().filter(move |ladder| {
        common.variant.is_empty() || common.variant.iter().any(|name| is_named(ladder, name))
    })
}

/// The lowest rung, which a device must admit. `None` if `--variant` leaves no ladder.
pub(crate) fn foot<B: Benchmark>(common: &CommonArgs) -> Option<Result<B>> {
    chosen::<B>(common).next().map(|ladder| ladder.benchmark(ladder.rungs[0]))
}

pub(crate) fn climb_all<B: Benchmark>(common: &CommonArgs, target: &Target, report: &Report) -> Result<()> {
    chosen::<B>(common).try_for_each(|ladder| ladder.climb::<B>(target, report))
}

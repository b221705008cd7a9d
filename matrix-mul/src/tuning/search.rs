//! A climb from the best parameters known, turning a few knobs at a time.

use super::file::{self, Entry, Newer, TuningFile};
use crate::check::Checker;
use crate::tuned::{self, Knobs};
use crate::workload::{OnDevice, Operands};
use anyhow::{Context, Result, bail};
use common::exit::Unsupported;
use common::harness::{self, Plan};
use common::output::{console, format, progress};
use common::real::Real;
use common::target::{Knob, Target};
use common::verify::Verdict;
use common::{say, warn};
use rand::{Rng, SeedableRng, rngs::SmallRng, seq::IndexedRandom};
use std::collections::BTreeSet;
use std::time::Instant;

/// A challenger must win by this much, twice, or noise would choose.
const MARGIN: f64 = 0.99;
/// So many draws without a new candidate mean that none is left.
const MOST_DRAWS: usize = 100_000;

type Product<'a, T> = OnDevice<'a, T, &'a Checker<T>>;

struct Candidate<'a, T> {
    knobs: Knobs,
    product: Product<'a, T>,
    seconds: f64,
}

struct Bench<'a, T> {
    target: &'a Target,
    operands: &'a Operands<'a, T>,
    checker: &'a Checker<T>,
}

impl<'a, T: Real> Bench<'a, T> {
    fn time(&self, product: &mut Product<T>) -> Result<f64> {
        let measurement = harness::measure("", product, Plan::Samples(5))?;
        if let Some(reason) = self.target.context.violation()? {
            bail!(reason);
        }
        match measurement.verdict {
            Verdict::Pass(_) => Ok(measurement.timings.median_s()),
            Verdict::Fail(_, reason) | Verdict::Unverified(reason) => bail!("its result is wrong: {reason}"),
        }
    }

    /// Builds, times and checks. Knobs that are not given take their defaults.
    fn try_out(&self, knobs: &Knobs) -> Result<Candidate<'a, T>> {
        let mut config = self.target.config();
        config.prefer(knobs);
        let steps = tuned::steps(self.target, self.operands, &mut config)?;
        let chosen =
            |(name, _): &Knob| Some(((*name).to_owned(), config.fields.get(*name)?.as_u64()? as usize));
        let knobs =
            tuned::searchable::<T>(self.target, self.operands.shape).iter().filter_map(chosen).collect();
        let mut product = OnDevice::new(&self.checker.matrices, self.operands.clone(), steps, self.checker);
        Ok(Candidate { knobs, seconds: self.time(&mut product)?, product })
    }

    /// Times the holder again beside a challenger that looks faster, since the machine's pace drifts.
    fn beats(&self, challenger: &mut Candidate<T>, holder: &mut Candidate<T>) -> Result<bool> {
        if challenger.seconds >= MARGIN * holder.seconds {
            return Ok(false);
        }
        holder.seconds = self.time(&mut holder.product)?;
        Ok(challenger.seconds.max(self.time(&mut challenger.product)?) < MARGIN * holder.seconds)
    }
}

/// Moves up to three knobs, each to a value near its own.
fn neighbour(from: &Knobs, space: &[Knob], random: &mut SmallRng) -> Knobs {
    let (mut knobs, count) = (from.clone(), random.random_range(1..=3));
    for (name, values) in space.choose_multiple(random, count) {
        let at = values.iter().position(|value| Some(value) == from.get(*name)).unwrap_or(0);
        let near = random.random_range(at.saturating_sub(2)..values.len().min(at + 3));
        knobs.insert((*name).to_owned(), values[near]);
    }
    knobs
}

fn describe(knobs: &Knobs) -> String {
    knobs.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(",")
}

pub fn search<T: Real>(
    target: &Target,
    operands: &Operands<T>,
    checker: &Checker<T>,
    limit_s: f64,
) -> Result<()> {
    let (start, bench, shape) = (Instant::now(), Bench { target, operands, checker }, operands.shape);
    let path =
        file::path(target.device).context("there is no cache folder to save in; set XDG_CACHE_HOME")?;
    let load = || TuningFile::load(&path, target.device);
    let mut file = match load() {
        Err(error) if error.is::<Newer>() => {
            bail!("cannot tune into {}: {error}; upgrade, or delete it", path.display())
        }
        Err(error) => {
            warn!("replacing the tuning file {}: {error:#}", path.display());
            TuningFile::empty(target.device)
        }
        Ok(file) => file,
    };
    let earlier = load().and_then(|file| file.knobs_for::<T>(target, shape)).ok().flatten();
    let mut keep = |Candidate { knobs, seconds, .. }: &Candidate<T>| {
        let gflops = 2e-9 * shape.volume() / seconds;
        let (elapsed_s, rate) = (start.elapsed().as_secs_f64(), format::significant(gflops));
        console::to_stderr(format_args!("tuning: {elapsed_s:.0} s, {rate} GFLOP/s with {}", describe(knobs)));
        file.save(
            &path,
            Entry { family: tuned::family::<T>(target, shape), shape, knobs: knobs.clone(), gflops },
        )
    };

    let bar = progress::bar("tuning", (10.0 * limit_s) as u64);
    let mut best = target
        .fitting_groups(|| bench.try_out(&Knobs::new()))
        .context("the default parameters do not work")?;
    if let Some(saved) = earlier.and_then(|knobs| bench.try_out(&knobs).ok())
        && saved.seconds < best.seconds
    {
        best = saved;
    }
    keep(&best)?;
    let (mut seen, mut random) = (BTreeSet::from([best.knobs.clone()]), SmallRng::seed_from_u64(1));
    let (mut passed, mut failed, mut last_cost_s) = (1, 0, start.elapsed().as_secs_f64() / 2.0);
    while start.elapsed().as_secs_f64() + last_cost_s < limit_s {
        let mut draws = (0..MOST_DRAWS)
            .map(|_| neighbour(&best.knobs, tuned::searchable::<T>(target, shape), &mut random));
        let Some(knobs) = draws.find(|knobs| seen.insert(knobs.clone())) else { break };
        let began = Instant::now();
        match bench
            .try_out(&knobs)
            .and_then(|mut challenger| Ok((bench.beats(&mut challenger, &mut best)?, challenger)))
        {
            // Ruled out without running, and at no cost.
            Err(error) if error.is::<Unsupported>() => continue,
            Err(error) => {
                failed += 1;
                warn!(
                    "passing over {}: {}",
                    describe(&knobs),
                    error.to_string().lines().next().unwrap_or_default()
                );
            }
            Ok((wins, challenger)) => {
                passed += 1;
                if wins {
                    best = challenger;
                    keep(&best)?;
                }
            }
        }
        last_cost_s = began.elapsed().as_secs_f64();
        bar.set_position((10.0 * start.elapsed().as_secs_f64()) as u64);
    }
    drop(bar);
    say!(
        "Tried {} candidates, of which {failed} failed; the best is saved in {}",
        passed + failed,
        path.display()
    );
    Ok(())
}

//! Times the cost models' candidates on a device, and fits the models' constants to the timings.

use anyhow::{Context, Result};
use clap::Parser;
use common::base::input::{self, MEGABYTE};
use common::check::generic::scramble;
use common::cl::{Arg, Buffer};
use common::device::{self, Device, selection};
use common::kernel::choices::Choices;
use common::kernel::config::Config;
use common::kernel::format::Format;
use common::kernel::sources::Sources;
use common::kernel::target::Target;
use common::measure::timing::Sample;
use common::output::atomic;
use common::results::stats;
use common::{say, warn};
use matrix_mul::timings::{self, Timing};
use matrix_mul::{FAMILIES, Facts, Family, Gemm, Kernels, Shape, fit};
use rayon::prelude::*;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

/// The positions, in a model's ranking, of the candidates that are timed.
const RANKS: [usize; 6] = [0, 1, 2, 4, 7, 11];

/// Fits the cost models to the timings in a file. If there is no such file, it times the device and writes one.
#[derive(Parser)]
struct Args {
    timings: PathBuf,
    /// The device that the timings are of
    #[arg(long, default_value = "gpu")]
    device: String,
    /// How many shapes to time for each family
    #[arg(long, default_value = "48")]
    shapes: u64,
    /// Chooses the shapes. The files of several seeds may be joined into one
    #[arg(long, default_value = "0")]
    seed: u16,
    #[command(flatten)]
    choices: Choices,
}

/// Each side is log-uniform from 8 to 2^14, and the work is enough to outlast a launch.
fn shapes(seed: u16) -> impl Iterator<Item = Shape> {
    let side =
        |number: u64| (3.0 + 11.0 * scramble(scramble(number)) as f64 / u64::MAX as f64).exp2() as usize;
    let all = (u64::from(seed) << 32..).step_by(3).map(move |first| Shape {
        m: side(first),
        k: side(first + 1),
        n: side(first + 2),
    });
    all.filter(|shape| (1e8..2e11).contains(&shape.volume()))
}

/// Kernels build side by side, and `turn` gives each the device to itself.
fn measure(
    args: &Args,
    device: &'static Device,
    family: &Family,
    gemm: Gemm,
    turn: &Mutex<()>,
) -> Result<Vec<Timing>> {
    let (facts, wait) =
        (Facts::of(device, &args.choices), || turn.lock().unwrap_or_else(PoisonError::into_inner));
    let own_turn = wait();
    let target = Target::open(device, &Sources::load(&matrix_mul::kernels(), None)?, &args.choices)?;
    // These bits are ordinary numbers in every format.
    let word = |index: u64| 0x3c38_3c38 | (scramble(index) >> 32) as u32 & 0x8307_8307;
    let fill = |bytes: u128| {
        target.context.buffer_from(&(0..bytes.div_ceil(4) as u64).map(word).collect::<Vec<_>>())
    };
    let buffers = gemm.bytes().into_iter().map(fill).collect::<Result<Vec<Buffer<u32>>>>()?;
    drop(own_turn);
    let (candidates, mut timings) = ((family.candidates)(facts, gemm), Vec::new());
    for knobs in RANKS.iter().filter_map(|&rank| candidates.get(rank)) {
        let Ok(plan) = family.units.plan(facts, gemm, Config::preferring(knobs)) else { continue };
        let operands = [0, 1, 2].map(|matrix| Arg::from(&buffers[matrix]));
        let kernels = Kernels::build(&target, &plan, &[operands], &mut Config::default())?;
        let time = |count: u64| {
            let sample = Sample::take(count, |timeline| kernels.enqueue(0, &target.context.queue, timeline))?;
            anyhow::Ok(sample.wall_s / count as f64)
        };
        let _own_turn = wait();
        let batch = stats::batch_size(time(1).and_then(|_| time(4))?);
        let samples_s = (0..5).map(|_| time(batch)).collect::<Result<Vec<_>>>()?;
        // Another thread's building can only slow a sample.
        let microseconds = 1e6 * stats::quantile(&samples_s, 0.25);
        timings.push(Timing { family: family.name.into(), gemm, knobs: knobs.clone(), microseconds });
    }
    Ok(timings)
}

fn measure_all(args: &Args, device: &'static Device) -> Vec<Timing> {
    let facts = Facts::of(device, &args.choices);
    let mut instances = Vec::new();
    for family in FAMILIES.iter().filter(|family| family.model.is_some()) {
        let is_fitted = |precision: &&Format| ![Format::F64, Format::Int4].contains(precision);
        let precisions = family.precisions.iter().filter(is_fitted).cycle();
        let gemms = shapes(args.seed)
            .zip(precisions.skip(args.seed.into()))
            .map(|(shape, &precision)| Gemm::new(shape, precision));
        let is_own = |&gemm: &Gemm| {
            family.units.family(facts, gemm, &mut Config::default()).is_ok_and(|own| own.name == family.name)
        };
        instances.extend(gemms.take(args.shapes as usize).filter(is_own).map(|gemm| (family, gemm)));
    }
    let turn = Mutex::new(());
    let timed = |&(family, gemm): &(&Family, Gemm)| {
        let timings = measure(args, device, family, gemm, &turn);
        timings
            .inspect_err(|error| warn!("leaving out {:?} for {}: {error:#}", gemm.shape, family.name))
            .unwrap_or_default()
    };
    instances.par_iter().with_max_len(1).flat_map_iter(timed).collect()
}

fn main() -> Result<()> {
    let args = Args::parse();
    let (device, path) = (selection::select(device::all()?, &args.device)?[0], &args.timings);
    let cannot_use = || format!("cannot use {}", path.display());
    if !path.exists() {
        atomic::check_writable(path).with_context(cannot_use)?;
        let text = format!("# {}\n{}", device.record, timings::text(&measure_all(&args, device)));
        atomic::replace(path, text.as_bytes()).with_context(cannot_use)?;
    }
    let timings = input::plain_file(path, 16 * MEGABYTE)
        .and_then(|text| timings::parse(&text))
        .with_context(cannot_use)?;
    for family in FAMILIES {
        let Some(fit) = fit::run(family, Facts::of(device, &args.choices), &timings)? else { continue };
        let [[old_error, new_error], [old_share, new_share]] =
            [fit.errors, fit.shares_of_best].map(|both| both.map(|share| 100.0 * share));
        say!("{}: {} timings", family.name, fit.timings);
        say!("  median error: {old_error:.1}% with the constants in use, and {new_error:.1}% with these");
        say!("  share of the best rate that its choice reaches: {old_share:.1}%, and {new_share:.1}%");
        fit.constants.iter().for_each(|(name, &value)| say!("    {name}: {value:.3e},"));
    }
    Ok(())
}

//! The device's ceiling for multiply-adds.

use crate::peak::slices;
use crate::plan::knobs;
use anyhow::Result;
use common::check::array::{Access, Array};
use common::check::generic;
use common::check::real::Real;
use common::check::verify::{Comparison, Verdict, Worst};
use common::cl::{Buffer, Context, Grid, Launch, Timeline};
use common::kernel::config::Config;
use common::kernel::format::Format;
use common::kernel::target::Target;
use common::measure::instance::Instance;
use common::measure::workload::{Dataflow, Probe, Shortcuts, Workload};
use common::results::record::Work;
use common::results::role::Role;
use common::{args, fields};
use rayon::prelude::*;

/// Enough to keep two pipes with a latency of five full, and few enough for sixteen registers.
const CHAINS: usize = 12;
const STEPS: usize = 2048;
/// Each chain's starts repeat with a period of their own, so the host replays few chains, and yet no two
/// lanes have the same twelve.
const FIRST_PERIOD: usize = 101;
const PITCH: usize = 128;

/// Factors are near enough to ±1 that no start fades or overflows.
#[derive(Clone, Copy)]
struct Input {
    seed: u64,
    factor: f64,
    addend: f64,
}

const TIMED: Input = Input { seed: 0, factor: -1.000_317_829_461_574, addend: 0.718_293_645_107_382_1 };
const PROBE: Input =
    Input { seed: 1 << 32, factor: 0.999_412_736_581_902_7, addend: -0.031_947_286_153_709_4 };

impl Input {
    fn starts<T: Real>(self) -> Vec<T> {
        let start = |place: usize| {
            let (chain, offset) = (place / PITCH, place % PITCH);
            let number = self.seed + (chain * PITCH + offset % (FIRST_PERIOD + chain)) as u64;
            T::nearest(generic::spanning(number, -2, 2))
        };
        (0..CHAINS * PITCH).map(start).collect()
    }

    /// Compares each lane's sum with what `step` makes of its starts, bit for bit.
    fn compare<T: Real>(self, sums: &[T], step: impl Fn(T, T, T) -> T + Sync) -> Worst {
        let (factor, addend, mut ends) =
            (T::nearest(self.factor), T::nearest(self.addend), self.starts::<T>());
        ends.par_chunks_mut(PITCH).for_each(|row| {
            (0..STEPS).for_each(|_| row.iter_mut().for_each(|value| *value = step(*value, factor, addend)));
        });
        Worst::over(sums.len(), |lane| {
            let chains = (0..CHAINS).map(|chain| ends[chain * PITCH + lane % (FIRST_PERIOD + chain)]);
            let expected = chains.fold(T::zeroed(), |sum, end| sum + end);
            Comparison::exact("sum", lane, sums[lane].widen(), expected.widen())
        })
    }
}

pub struct Peak<'a, T> {
    context: &'a Context,
    lanes: usize,
    accumulates: bool,
    starts: Buffer<T>,
    sums: Buffer<T>,
    launch: Launch,
}

pub fn instance(lanes: usize, format: Format, role: Role) -> Instance {
    let work = Work::new((format.bytes() * lanes) as u64, 2 * (CHAINS * STEPS) as u64 * lanes as u64);
    let params = fields! { "lanes" => lanes, "chains" => CHAINS, "steps" => STEPS };
    Instance::new("fma-peak", "tuned", params, work, role.rising_with("lanes"))
}

impl<'a, T: Real> Peak<'a, T> {
    fn start_from(&mut self, input: Input) -> Result<()> {
        self.launch.set(2, T::argument(input.factor))?;
        self.launch.set(3, T::argument(input.addend))?;
        self.starts.write(&input.starts())
    }

    /// Every step rounds in its own way, which no closed form or missing chain would. A device may round
    /// the product too, or not.
    fn replay(&self, input: Input, sums: &[T]) -> Worst {
        let (sums, accumulates) = (&sums[..self.lanes], self.accumulates);
        let operands = |chain, factor, addend| {
            if accumulates { (addend, factor, chain) } else { (chain, factor, addend) }
        };
        let fused = input.compare(sums, |chain, factor, addend| {
            let (first, second, third) = operands(chain, factor, addend);
            first.fused(second, third)
        });
        if fused.passed() {
            return fused;
        }
        let unfused = input.compare(sums, |chain, factor, addend| {
            let (first, second, third) = operands(chain, factor, addend);
            first * second + third
        });
        if unfused.passed() { unfused } else { fused }
    }

    pub fn new(target: &'a Target, lanes: usize, config: &mut Config) -> Result<Self> {
        let for_cpu = target.choose_shape(config);
        // Arm cores have up to four pipes, so each chain takes two of their 32 registers.
        let registers = if cfg!(target_arch = "aarch64") { 2 } else { 1 };
        let cpu_width = (registers * target.device.simd_width() * 4 / size_of::<T>()).min(16);
        let width = config.choose(knobs::WIDTH, if for_cpu { cpu_width } else { 1 });
        let group = if for_cpu { 1 } else { target.group_up_to(128) };
        config.note("work_group", group);
        config.define("REAL", T::FORMAT.c_type());
        let accumulates = cfg!(target_arch = "aarch64") && for_cpu && target.device.is_cpu();
        config.define("ACCUMULATES", u8::from(accumulates));
        config.define("CHAINS", CHAINS);
        config.define("STEPS", STEPS);
        config.define("FIRST_PERIOD", FIRST_PERIOD);
        config.define("PITCH", PITCH);
        config.define("STEP_UNROLL", if for_cpu { 4 } else { 32 });
        let vectors = lanes.div_ceil(width);
        let slice = slices::items_per_launch(vectors, target.device, config);
        let program = target.build_tuned(&["peak.cl"], config)?;
        let context = &target.context;
        let (starts, sums) = (context.buffer(CHAINS * PITCH)?, context.buffer(vectors * width)?);
        let arguments = args![&sums, vectors, T::argument(TIMED.factor), T::argument(TIMED.addend), &starts];
        let launch =
            program.launch("fma_peak", Grid::covering(vectors, group), arguments)?.in_slices_of(slice);
        Ok(Self { context, lanes, accumulates, starts, sums, launch })
    }
}

impl<T: Real> Workload for Peak<'_, T> {
    fn dataflow(&mut self) -> Dataflow<'_> {
        let arrays = [("starts", Access::Input, &self.starts), ("sums", Access::Output, &self.sums)];
        Dataflow::Repeating(
            arrays.map(|(name, access, buffer)| Array::device(name, access, self.context, buffer)).into(),
        )
    }

    fn load(&mut self) -> Result<()> {
        self.start_from(TIMED)
    }

    fn enqueue(&mut self, timeline: &mut Timeline) -> Result<()> {
        timeline.launch(&self.launch, &self.context.queue)
    }

    /// The probe finds the timed answer in place.
    fn probe(&mut self) -> Result<Probe> {
        for input in [TIMED, PROBE] {
            self.start_from(input)?;
            self.launch.enqueue(&self.context.queue)?;
        }
        Ok(self.replay(PROBE, &self.sums.to_vec()?).into())
    }

    fn compare(&mut self) -> Result<Verdict> {
        let sums = self.sums.to_vec()?;
        let total: f64 = sums[..self.lanes].iter().map(|sum| sum.widen()).sum();
        Ok(self.replay(TIMED, &sums).verdict(1.0, total / self.lanes as f64))
    }

    fn shortcuts(&mut self) -> Shortcuts<'_> {
        Shortcuts::OnOutputs
    }
}

//! The device's ceiling for multiply-adds.

use crate::knobs;
use crate::problem::precision_param;
use anyhow::Result;
use common::cl::{Buffer, Context, Grid, Launch, Timeline};
use common::harness::Workload;
use common::real::Real;
use common::record::{FMA_PEAK, PLAIN_FLOPS, Work};
use common::report::Case;
use common::target::{Config, Target};
use common::verify::{Comparison, Spoiler, Verdict, Worst};
use common::{args, fields};
use rayon::prelude::*;

/// Enough to keep two pipes with a latency of five full, and few enough for sixteen registers.
const CHAINS: usize = 12;
const STEPS: usize = 2048;
const FACTOR: f64 = 1.0;
const ADDEND: f64 = 3.0;
/// Lanes start at their number modulo this.
const PERIOD: usize = 1021;

pub struct Peak<'a, T> {
    context: &'a Context,
    lanes: usize,
    accumulates: bool,
    sums: Buffer<T>,
    launch: Launch,
    spoiler: Spoiler,
}

pub fn case<T: Real>(lanes: usize) -> Case {
    let work = Work {
        bytes: size_of::<T>() as u64 * lanes as u64,
        flops: 2 * (CHAINS * STEPS) as u64 * lanes as u64,
    };
    Case {
        name: FMA_PEAK.into(),
        variant: "tuned",
        params: fields! { "lanes" => lanes, "chains" => CHAINS, "steps" => STEPS }
            .into_iter()
            .chain(precision_param::<T>())
            .collect(),
        work,
        rated: (work.flops, PLAIN_FLOPS),
    }
}

impl<'a, T: Real> Peak<'a, T> {
    fn set_constants(&mut self, [factor, addend]: [f64; 2]) -> Result<()> {
        self.launch.set(2, T::argument(factor))?;
        self.launch.set(3, T::argument(addend))
    }

    pub fn new(target: &'a Target, lanes: usize, config: &mut Config) -> Result<Self> {
        let for_cpu = target.choose_shape(config);
        // Arm cores have up to four pipes, so each chain takes two of their 32 registers.
        let registers = if cfg!(target_arch = "aarch64") { 2 } else { 1 };
        let cpu_width = (registers * target.device.simd_width() * 4 / size_of::<T>()).min(16);
        let width = config.choose(knobs::WIDTH, if for_cpu { cpu_width } else { 1 });
        let group = if for_cpu { 1 } else { target.group_up_to(128) };
        config.note("work_group", group);
        config.define("REAL", T::NAME);
        let accumulates = cfg!(target_arch = "aarch64") && for_cpu && target.device.is_cpu();
        config.define("ACCUMULATES", u8::from(accumulates));
        config.define("CHAINS", CHAINS);
        config.define("STEPS", STEPS);
        config.define("STEP_UNROLL", if for_cpu { 4 } else { 32 });
        let program = target.build_tuned(&["peak.cl"], config)?;
        let vectors = lanes.div_ceil(width);
        let sums = target.context.buffer(vectors * width)?;
        let launch = program.launch(
            "fma_peak",
            Grid::covering(vectors, group),
            args![&sums, vectors, T::argument(FACTOR), T::argument(ADDEND)],
        )?;
        Ok(Self { context: &target.context, lanes, accumulates, sums, launch, spoiler: Spoiler::default() })
    }
}

impl<T: Real> Workload for Peak<'_, T> {
    fn reset(&mut self) -> Result<()> {
        self.sums.poison()
    }

    fn enqueue(&mut self, timeline: &mut Timeline) -> Result<()> {
        timeline.launch(&self.launch, &self.context.queue)
    }

    fn probe(&mut self) -> Result<Option<Worst>> {
        // The probe finds the timed answer in place.
        self.launch.enqueue(&self.context.queue)?;
        // Every step rounds these the same way, which a closed form would not.
        let factor = if self.accumulates { 1.75 } else { 1.0 + T::EPSILON };
        let (addend, accumulates) = (T::nearest(0.3).widen(), self.accumulates);
        self.set_constants([factor, addend])?;
        self.launch.enqueue(&self.context.queue)?;
        let (sums, round) = (self.sums.to_vec()?, |value: f64| T::nearest(value).widen());
        self.set_constants([FACTOR, ADDEND])?;
        let against = |step: &(dyn Fn(f64) -> f64 + Sync)| {
            let end = |start: usize| (0..STEPS).fold(start as f64, |value, _| round(step(value)));
            let ends: Vec<f64> = (0..PERIOD + CHAINS).into_par_iter().map(end).collect();
            let tolerance = CHAINS as f64 * T::EPSILON;
            Worst::over(self.lanes, |lane| {
                Comparison::relative(
                    "sum",
                    lane,
                    sums[lane].widen(),
                    ends[lane % PERIOD..][..CHAINS].iter().sum(),
                    tolerance,
                )
            })
        };
        if accumulates {
            return Ok(Some(against(&|value| factor.mul_add(addend, value))));
        }
        // A device may round the product, or not.
        let fused = against(&|value| value.mul_add(factor, addend));
        Ok(Some(if fused.passed() { fused } else { against(&|value| round(value * factor) + addend) }))
    }

    fn before_sample(&mut self) -> Result<()> {
        self.spoiler
            .next_indices(self.lanes)
            .into_iter()
            .try_for_each(|lane| self.sums.poke(lane, T::nearest(Spoiler::VALUE.into())))
    }

    fn digest(&mut self) -> Result<Option<u64>> {
        self.context.digest(&self.sums).map(Some)
    }

    /// Every value is a small integer, so one step too few shows.
    fn check(&mut self) -> Result<Verdict> {
        let sums = self.sums.to_vec()?;
        let end = |start: usize| start as f64 + STEPS as f64 * ADDEND;
        let worst = Worst::over(self.lanes, |lane| {
            let expected = (0..CHAINS).map(|chain| end(lane % PERIOD + chain)).sum();
            Comparison::relative("sum", lane, sums[lane].widen(), expected, 0.0)
        });
        Ok(worst.verdict(1.0, crate::check::mean(&sums[..self.lanes])))
    }
}

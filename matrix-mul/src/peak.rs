//! The device's ceiling for f32 multiply-adds.

use crate::knobs;
use anyhow::Result;
use common::cl::{Buffer, Context, Grid, Launch, Timeline};
use common::harness::Workload;
use common::record::{FMA_PEAK, PLAIN_FLOPS, Work};
use common::report::Case;
use common::target::{Config, Target};
use common::verify::{Comparison, Verdict, Worst};
use common::{args, fields};

/// Enough to keep two pipes with a latency of five full, and few enough for sixteen registers.
const CHAINS: usize = 12;
const STEPS: usize = 2048;
const FACTOR: f32 = 1.0;
const ADDEND: f32 = 3.0;

pub struct Peak<'a> {
    context: &'a Context,
    lanes: usize,
    sums: Buffer<f32>,
    launch: Launch,
}

pub fn case(lanes: usize) -> Case {
    let work = Work { bytes: 4 * lanes as u64, flops: 2 * (CHAINS * STEPS) as u64 * lanes as u64 };
    Case {
        name: FMA_PEAK.into(),
        variant: "tuned",
        params: fields! { "lanes" => lanes, "chains" => CHAINS, "steps" => STEPS },
        work,
        rated: (work.flops, PLAIN_FLOPS),
    }
}

impl<'a> Peak<'a> {
    pub fn new(target: &'a Target, lanes: usize, config: &mut Config) -> Result<Self> {
        let for_cpu = target.choose_shape(config);
        let width = config.choose(knobs::WIDTH, if for_cpu { target.device.simd_width() } else { 1 });
        let group = if for_cpu { 1 } else { target.device.group_up_to(128) };
        config.note("work_group", group);
        config.define("CHAINS", CHAINS);
        config.define("STEPS", STEPS);
        config.define("STEP_UNROLL", if for_cpu { 4 } else { 32 });
        let program = target.build_tuned(&["peak.cl"], config)?;
        let vectors = lanes.div_ceil(width);
        let sums = target.context.buffer(vectors * width)?;
        let launch = program.launch(
            "fma_peak",
            Grid::covering(vectors, group),
            args![&sums, vectors, FACTOR, ADDEND],
        )?;
        Ok(Self { context: &target.context, lanes, sums, launch })
    }
}

impl Workload for Peak<'_> {
    fn reset(&mut self) -> Result<()> {
        self.sums.poison()
    }

    fn enqueue(&mut self, timeline: &mut Timeline) -> Result<()> {
        timeline.kernel(self.launch.enqueue(&self.context.queue)?)
    }

    fn digest(&mut self) -> Result<Option<u64>> {
        self.context.digest(&self.sums).map(Some)
    }

    /// Every value is a small integer, so one step too few shows.
    fn check(&mut self) -> Result<Verdict> {
        let sums = self.sums.to_vec()?;
        let end = |start: usize| start as f64 + STEPS as f64 * f64::from(ADDEND);
        let worst = Worst::over(self.lanes, |lane| {
            let expected = (0..CHAINS).map(|chain| end(lane % 1021 + chain)).sum();
            Comparison::relative("sum", lane, sums[lane].into(), expected, 0.0)
        });
        Ok(worst.verdict(1.0, crate::check::mean(&sums[..self.lanes])))
    }
}

//! `--arithmetic`: the vector units' ceilings in int32 and in f16, in which no product here is added up.

use crate::peak::slices;
use anyhow::Result;
use common::check::array::{Access, Array};
use common::check::generic::scramble;
use common::check::verify::{Comparison, Verdict, Worst};
use common::cl::{Buffer, Context, Grid, Launch, Timeline};
use common::kernel::config::Config;
use common::kernel::target::Target;
use common::measure::instance::Instance;
use common::measure::workload::{Dataflow, Probe, Shortcuts, Workload};
use common::results::record::Work;
use common::results::role::{Group, Quantity, Role};
use common::{args, fields, unsupported};
use half::f16;
use rayon::prelude::*;
use std::cell::OnceCell;

const CHAINS: usize = 12;
const STEPS: usize = 1024;
/// A prime above the size of any group, so that no lane has a twin to copy from.
const PERIOD: usize = 1031;
const PITCH: usize = PERIOD + 16;
/// The first compute capability of NVIDIA's to have `fma.f16x2`.
const F16_CAPABILITY: u32 = 53;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Arithmetic {
    Int32,
    F16,
}

/// In f16 every step moves a chain by several ulps. Its exact value fits f32, so a CPU that works in that rounds only once.
#[derive(Clone, Copy)]
struct Input {
    seed: u64,
    factor: f16,
    addend: f16,
}

const TIMED: Input = Input {
    seed: 0,
    factor: f16::from_f32_const(1.0 + 1.0 / 256.0),
    addend: f16::from_f32_const(11.0 / 1024.0),
};
const PROBE: Input = Input {
    seed: 1 << 32,
    factor: f16::from_f32_const(1.0 + 1.0 / 512.0),
    addend: f16::from_f32_const(29.0 / 1024.0),
};

fn twice(value: f16) -> u32 {
    u32::from(value.to_bits()) * 0x1_0001
}

impl Arithmetic {
    pub fn instance(self, lanes: usize) -> Instance {
        let (format, each) = if self == Self::F16 { ("f16", 2) } else { ("int32", 1) };
        let role = Role::new(Group::Peak, Quantity::Operations).in_format(format);
        let role =
            role.figure(&format!("Arithmetic peak, {format}")).titled(&format!("{format} arithmetic peak"));
        let work = Work::new(4 * lanes as u64, (2 * each * CHAINS * STEPS) as u64 * lanes as u64);
        let params = fields! { "lanes" => lanes, "chains" => CHAINS, "steps" => STEPS };
        let unit = (self == Self::Int32).then_some("GOP/s");
        Instance { unit, ..Instance::new(&format!("{format}-peak"), "tuned", params, work, role) }
    }

    fn start(self, input: Input, chain: usize, lane: usize) -> u32 {
        let bits = (scramble(scramble(input.seed + (chain * PERIOD + lane % PERIOD) as u64)) >> 32) as u32;
        // Two numbers from 1 to 2.
        if self == Self::F16 { bits & 0x03ff_03ff | twice(f16::ONE) } else { bits }
    }

    /// What each lane of a period ends with.
    fn replay(self, input: Input) -> Vec<u32> {
        let (factor, addend) = (input.factor.to_f32(), input.addend.to_f32());
        let halve = |bits: u32| {
            u32::from(f16::from_f32(f16::from_bits(bits as u16).to_f32() * factor + addend).to_bits())
        };
        let of_lane = |lane| {
            let mut chains: [u32; CHAINS] = std::array::from_fn(|chain| self.start(input, chain, lane));
            for chain in (0..CHAINS).cycle().take(CHAINS * STEPS) {
                let [own, next, after] = [0, 1, 2].map(|offset| chains[(chain + offset) % CHAINS]);
                chains[chain] = match self {
                    Self::Int32 => own.wrapping_add(next.wrapping_mul(after)),
                    Self::F16 => halve(own >> 16) << 16 | halve(own),
                };
            }
            chains.into_iter().fold(0, |sum: u32, end| sum.wrapping_mul(3).wrapping_add(end))
        };
        (0..PERIOD).into_par_iter().map(of_lane).collect()
    }
}

pub struct Peak<'a> {
    context: &'a Context,
    arithmetic: Arithmetic,
    lanes: usize,
    starts: Buffer<u32>,
    sums: Buffer<u32>,
    launch: Launch,
    timed_ends: OnceCell<Vec<u32>>,
}

impl<'a> Peak<'a> {
    pub fn new(
        target: &'a Target,
        arithmetic: Arithmetic,
        lanes: usize,
        config: &mut Config,
    ) -> Result<Self> {
        let (is_f16, for_cpu) = (arithmetic == Arithmetic::F16, target.choose_shape(config));
        let uses_ptx = is_f16 && !for_cpu && target.ptx >= Some(F16_CAPABILITY);
        if is_f16 && !uses_ptx && !target.device.has_extension("cl_khr_fp16") {
            unsupported!("it needs arithmetic in f16, which this driver does not offer (cl_khr_fp16)");
        }
        // OpenCL C has no vector of 32 halves.
        let width = if for_cpu { target.device.simd_width().min(if is_f16 { 8 } else { 16 }) } else { 1 };
        let sizes = [
            ("WIDTH", width),
            ("HALF_WIDTH", 2 * width),
            ("CHAINS", CHAINS),
            ("STEPS", STEPS),
            ("PERIOD", PERIOD),
        ];
        let forms = [
            ("IS_F16", is_f16.into()),
            ("INLINE_PTX", uses_ptx.into()),
            ("STEP_UNROLL", if for_cpu { 2 } else { 32 }),
        ];
        for (name, value) in sizes.into_iter().chain(forms).chain([("PITCH", PITCH)]) {
            config.define(name, value);
        }
        config.define("REAL", "uint");
        let (context, vectors) = (&target.context, lanes.div_ceil(width));
        let slice = slices::items_per_launch(vectors, target.device, config);
        let program = target.build_tuned(&["word_peak.cl"], config)?;
        let (starts, sums) = (context.buffer(CHAINS * PITCH)?, context.buffer(vectors * width)?);
        let grid = Grid::covering(vectors, if for_cpu { 1 } else { target.group_up_to(128) });
        let launch = program
            .launch("word_peak", grid, args![&sums, vectors, 0u32, 0u32, &starts])?
            .in_slices_of(slice);
        Ok(Self { context, arithmetic, lanes, starts, sums, launch, timed_ends: OnceCell::new() })
    }

    fn start_from(&mut self, input: Input) -> Result<()> {
        self.launch.set(2, twice(input.factor))?;
        self.launch.set(3, twice(input.addend))?;
        let start = |place: usize| self.arithmetic.start(input, place / PITCH, place % PITCH);
        self.starts.write(&(0..CHAINS * PITCH).map(start).collect::<Vec<_>>())
    }

    fn judge(&self, ends: &[u32]) -> Result<Worst> {
        let sums = self.sums.to_vec()?;
        Ok(Worst::over(self.lanes, |lane| {
            Comparison::exact("sum", lane, sums[lane].into(), ends[lane % PERIOD].into())
        }))
    }
}

impl Workload for Peak<'_> {
    fn dataflow(&mut self) -> Dataflow<'_> {
        let array = |name, access, buffer| Array::device(name, access, self.context, buffer);
        Dataflow::Repeating(vec![
            array("starts", Access::Input, &self.starts),
            array("sums", Access::Output, &self.sums),
        ])
    }

    fn load(&mut self) -> Result<()> {
        self.start_from(TIMED)
    }

    fn enqueue(&mut self, timeline: &mut Timeline) -> Result<()> {
        timeline.launch(&self.launch, &self.context.queue)
    }

    fn probe(&mut self) -> Result<Probe> {
        self.start_from(PROBE)?;
        self.launch.enqueue(&self.context.queue)?;
        self.judge(&self.arithmetic.replay(PROBE)).map(Probe::from)
    }

    fn compare(&mut self) -> Result<Verdict> {
        let worst = self.judge(self.timed_ends.get_or_init(|| self.arithmetic.replay(TIMED)))?;
        Ok(worst.verdict(1.0, self.sums.peek(0)?.into()))
    }

    fn shortcuts(&mut self) -> Shortcuts<'_> {
        Shortcuts::OnOutputs
    }
}

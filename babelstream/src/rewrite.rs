//! `--memory`: a stream over a share of the device's memory, in which no wrong bit is ever lost.

use anyhow::Result;
use common::base::text;
use common::build::config::Config;
use common::build::dealer::Dealer;
use common::build::target::Target;
use common::check::generic::scramble;
use common::check::verify::{Comparison, Verdict, Worst};
use common::cl::admission::{self, Demand};
use common::cl::{Buffer, Context, Grid, Launch, Timeline};
use common::device::Device;
use common::measure::case::Case;
use common::measure::harness::{Count, Evidence, Schedule, Workload};
use common::measure::job::Job;
use common::results::flag::Flag;
use common::results::record::Work;
use common::results::role::{Group, Quantity, Role};
use common::results::sensors::Resource;
use common::{args, fields, warn};

const SMALLEST_BUFFER: u64 = 1 << 16;
const LARGEST_BUFFER: u64 = 1 << 30;
/// With so many buffers or more, their sum is near to the share that was asked for.
const FEWEST_BUFFERS: u64 = 16;
const PASSES: u64 = 4;
const FACTOR: u32 = 0x2c92_77b5;
const ADDEND: u32 = 0xac56_4b05;
pub const LEAST_DEMAND: Demand =
    Demand { largest_buffer: SMALLEST_BUFFER as u128, device: SMALLEST_BUFFER as u128, host: 0 };

/// One iteration goes over one buffer, and the buffers take turns.
#[derive(Clone, Copy, Default)]
pub struct Extent {
    percent: f64,
    buffer_bytes: u64,
    buffers: u64,
}

impl Extent {
    pub fn of(device: &Device, percent: Option<f64>) -> Self {
        let percent = percent.unwrap_or(if device.shares_host_memory { 10.0 } else { 90.0 });
        let wanted = (device.memory as f64 * percent / 100.0) as u64;
        // The host must be able to go on.
        let room = if device.shares_host_memory { admission::room(device) as u64 / 10 * 9 } else { wanted };
        let largest = (wanted.min(room) / FEWEST_BUFFERS).min(device.largest_buffer / 2);
        let buffer_bytes = 1 << largest.clamp(SMALLEST_BUFFER, LARGEST_BUFFER).ilog2();
        Self { percent, buffer_bytes, buffers: (wanted.min(room) / buffer_bytes).max(1) }
    }
}

struct Part {
    data: Buffer<u32>,
    fill: Launch,
    rewrite: Launch,
    verify: Launch,
    seed: u32,
    /// Its passes so far, as one: a word is its first value times this factor, plus this addend.
    step: [u32; 2],
}

struct Rewrite<'a> {
    context: &'a Context,
    parts: Vec<Part>,
    vector_words: usize,
    first_wrong: Buffer<u32>,
    /// The part that was rewritten last.
    turn: usize,
    seeds: u64,
}

impl Part {
    fn compare(&self, index: usize) -> Result<Comparison> {
        let product = (index as u32).wrapping_add(self.seed).wrapping_mul(0x9e37_79b1);
        let expected = (product ^ (product >> 15)).wrapping_mul(self.step[0]).wrapping_add(self.step[1]);
        Ok(Comparison::exact("word", index, self.data.peek(index)?.into(), expected.into()))
    }
}

impl<'a> Rewrite<'a> {
    fn new(target: &'a Target, extent: Extent, config: &mut Config) -> Result<Self> {
        let (context, for_cpu, bytes) =
            (&target.context, target.choose_shape(config), extent.buffer_bytes as usize);
        let (vector_words, span, group) =
            if for_cpu { (16, 1024, 1) } else { (4, 1, target.group_up_to(256)) };
        for (name, value) in [("WORDS", vector_words), ("SPAN", span)] {
            config.define(name, value);
        }
        for (name, value) in [("FACTOR", FACTOR), ("ADDEND", ADDEND)] {
            config.define(name, format!("{value}u"));
        }
        let dealer = Dealer::new(target, group, bytes, config);
        let (program, first_wrong) =
            (target.build_tuned(&["dealing.cl", "rewrite.cl"], config)?, context.buffer(1)?);
        let launch = |name, arguments: &[_]| {
            dealer.launch(&program, name, Grid::covering(bytes / 4 / vector_words / span, group), arguments)
        };
        // Others may hold some of a GPU's memory, and only allocating tells.
        let mut buffers = vec![dealer.buffer::<u32>(bytes / 4)?];
        buffers.extend((1..extent.buffers).map_while(|_| dealer.buffer(bytes / 4).ok()));
        let is_short = (buffers.len() as u64) < extent.buffers;
        buffers.truncate((buffers.len() - usize::from(is_short)).max(1));
        let held = buffers.len() * bytes;
        config.note("memory_tested", text::bytes(held as u128));
        if is_short {
            warn!(
                "only {} of the device's memory could be had; stop what else uses it",
                text::bytes(held as u128)
            );
        }
        if target.device.may_cache(held as u64) {
            config.raise(Flag::InCache);
        }
        let part = |data: Buffer<u32>| {
            Ok(Part {
                fill: launch("fill", args![&data, 0u32])?,
                rewrite: launch("rewrite", args![&data])?,
                verify: launch("verify", args![&data, 0u32, 0u32, 0u32, &first_wrong])?,
                data,
                seed: 0,
                step: [1, 0],
            })
        };
        let parts = buffers.into_iter().map(part).collect::<Result<_>>()?;
        Ok(Self { context, parts, vector_words, first_wrong, turn: 0, seeds: 0 })
    }
}

impl Workload for Rewrite<'_> {
    fn reset(&mut self) -> Result<()> {
        for part in &mut self.parts {
            self.seeds += 1;
            (part.seed, part.step) = ((scramble(self.seeds) >> 32) as u32, [1, 0]);
            part.fill.set(1, part.seed)?;
            part.fill.enqueue(&self.context.queue)?;
        }
        self.context.queue.finish()
    }

    fn enqueue(&mut self, timeline: &mut Timeline) -> Result<()> {
        self.turn = (self.turn + 1) % self.parts.len();
        let part = &mut self.parts[self.turn];
        part.step =
            [part.step[0].wrapping_mul(FACTOR), part.step[1].wrapping_mul(FACTOR).wrapping_add(ADDEND)];
        timeline.launch(&part.rewrite, &self.context.queue)
    }

    fn most_iterations(&self) -> Option<u64> {
        Some(u64::MAX)
    }

    fn evidence(&self) -> Evidence {
        Evidence::Lasting
    }

    /// The device looks at every word. The host looks at those that it names, and at one more in each buffer.
    fn check(&mut self) -> Result<Verdict> {
        let mut worst = Worst::default();
        for part in &mut self.parts {
            self.first_wrong.write(&[u32::MAX])?;
            (1..)
                .zip([part.seed, part.step[0], part.step[1]])
                .try_for_each(|(index, value)| part.verify.set(index, value))?;
            part.verify.enqueue(&self.context.queue)?;
            let first_wrong = self.first_wrong.peek(0)?;
            let named = (first_wrong != u32::MAX).then(|| first_wrong as usize * self.vector_words);
            let suspects = named.into_iter().flat_map(|first| first..first + self.vector_words);
            for index in suspects.chain([part.seed as usize % part.data.length()]) {
                worst.observe(part.compare(index)?);
            }
            // A read may go wrong once, and be right the next time.
            worst.observe(Comparison::exact(
                "the count of misread buffers",
                0,
                f64::from(u8::from(named.is_some())),
                0.0,
            ));
        }
        Ok(worst.verdict(1.0, f64::NAN))
    }
}

pub fn job<'a>(extent: Extent) -> Job<'a> {
    let role = Role::new(Group::Stream, Quantity::Bytes)
        .figure("Rewrite")
        .titled("Memory test")
        .bound_by(Resource::Memory);
    let work = Work { bytes: 2 * extent.buffer_bytes, flops: 0 };
    let case = Case::new("rewrite", "tuned", fields! { "percent" => extent.percent }, work, role);
    Job::new(
        vec![case],
        Schedule::Batches(Count::Iterations(PASSES * extent.buffers)),
        move |target, config| Ok(Box::new(Rewrite::new(target, extent, config)?)),
    )
}

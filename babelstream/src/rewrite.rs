//! `--memory`: a stream over a share of the device's memory, in which every pass checks every bit.

use anyhow::Result;
use common::base::text;
use common::check::generic::scramble;
use common::check::verify::{Comparison, Verdict, Worst};
use common::cl::admission::{self, Demand};
use common::cl::{Buffer, Context, Grid, Launch, Queue, Timeline};
use common::device::Device;
use common::kernel::config::Config;
use common::kernel::numa_queue::NumaQueue;
use common::kernel::target::Target;
use common::measure::harness::{Count, Schedule};
use common::measure::instance::Instance;
use common::measure::job::Job;
use common::measure::workload::{Dataflow, Probe, Shortcuts, Workload};
use common::results::flag::Flag;
use common::results::record::Work;
use common::results::role::{Group, PERCENT, Quantity, Role};
use common::results::sensors::Resource;
use common::{args, fields, warn};
use std::ops::Range;

const SMALLEST_BUFFER: u64 = 1 << 16;
const LARGEST_BUFFER: u64 = 1 << 30;
/// With so many buffers or more, their sum is near to the share that was asked for.
const FEWEST_BUFFERS: u64 = 16;
const PASSES: u64 = 4;
/// Half of a buffer's log is for the faults that the host plants.
const LOG_LENGTH: usize = 32;
/// A kernel that leaves one word in fifty unread has under a 1% chance of finding them all.
const PROBED_WORDS: usize = 256;
const SEED_ARGUMENT: usize = 1;
const PASS_ARGUMENT: usize = 2;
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

/// An entry of a buffer's log.
#[derive(Clone, Copy, PartialEq)]
struct Fault {
    /// The first word of the span that it lies in.
    word: usize,
    bits: u32,
}

struct Part {
    data: Buffer<u32>,
    log: Buffer<u32>,
    fill: Launch,
    rewrite: Launch,
    verify: Launch,
    seed: u32,
    passes: u32,
    /// The bits that the host flipped. A kernel that does not read would miss them.
    planted: Vec<Fault>,
    /// The word that was flipped last, until a pass replaces it.
    flipped: Option<usize>,
}

struct Rewrite<'a> {
    context: &'a Context,
    parts: Vec<Part>,
    vector_words: usize,
    span_words: usize,
    /// The part that is rewritten next.
    turn: usize,
    draws: u64,
}

impl Part {
    /// `pattern` in the kernel file.
    fn expected(&self, word: usize) -> u32 {
        let seed = self.seed.wrapping_add((self.passes / 2).wrapping_mul(0x2c92_77b5));
        let product = (word as u32).wrapping_add(seed).wrapping_mul(0x9e37_79b1);
        product ^ (product >> 15) ^ (self.passes % 2).wrapping_neg()
    }

    fn restart(&mut self, draw: u64, queue: &Queue) -> Result<()> {
        (self.seed, self.passes) = ((draw >> 32) as u32, 0);
        (self.planted, self.flipped) = (Vec::new(), None);
        self.log.poke(0, 0)?;
        for launch in [&mut self.fill, &mut self.rewrite, &mut self.verify] {
            launch.set(SEED_ARGUMENT, self.seed)?;
        }
        self.fill.enqueue(queue).map(drop)
    }

    /// Flips one bit of one of these words.
    fn plant(&mut self, draw: u64, words: Range<usize>, span_words: usize) -> Result<()> {
        let (word, bits) = (words.start + (draw >> 16) as usize % words.len(), 1 << (draw >> 59));
        self.flipped = Some(word);
        self.planted.push(Fault { word: word / span_words * span_words, bits });
        self.data.poke(word, self.data.peek(word)? ^ bits)
    }

    fn next_pass(&mut self) -> Result<&Launch> {
        self.rewrite.set(PASS_ARGUMENT, self.passes)?;
        (self.passes, self.flipped) = (self.passes.wrapping_add(1), None);
        Ok(&self.rewrite)
    }

    /// Empties the log, and says what is wrong with it.
    fn read_log(&mut self, vector_words: usize) -> Result<Option<String>> {
        let (log, mut unseen) = (self.log.to_vec()?, std::mem::take(&mut self.planted));
        self.log.poke(0, 0)?;
        self.flipped.take().map_or(Ok(()), |word| self.data.poke(word, self.expected(word)))?;
        for entry in log[1..].chunks(2).take(log[0] as usize) {
            let fault @ Fault { word, bits } =
                Fault { word: entry[0] as usize * vector_words, bits: entry[1] };
            match unseen.iter().position(|&planted| planted == fault) {
                Some(position) => drop(unseen.swap_remove(position)),
                None => {
                    return Ok(Some(format!(
                        "the bits {bits:#010x} were wrong in a word at or just after byte {}",
                        4 * word
                    )));
                }
            }
        }
        Ok((!unseen.is_empty()).then(|| {
            "the kernel missed a bit that was flipped on purpose, so it does not read every word".into()
        }))
    }
}

impl<'a> Rewrite<'a> {
    fn new(target: &'a Target, extent: Extent, config: &mut Config) -> Result<Self> {
        let (context, for_cpu, bytes) =
            (&target.context, target.choose_shape(config), extent.buffer_bytes as usize);
        let (vector_words, span, group) =
            if for_cpu { (16, 1024, 1) } else { (4, 1, target.group_up_to(256)) };
        for (name, value) in [("WORDS", vector_words), ("SPAN", span), ("LOG_LENGTH", LOG_LENGTH)] {
            config.define(name, value);
        }
        let numa_queue = NumaQueue::new(target, group, config);
        let program = target.build_tuned(&["numa_queue.cl", "rewrite.cl"], config)?;
        let launch = |name, arguments: &[_]| {
            numa_queue.launch(
                &program,
                name,
                Grid::covering(bytes / 4 / vector_words / span, group),
                arguments,
            )
        };
        // Others may hold some of a GPU's memory, and only allocating tells.
        let mut buffers = vec![numa_queue.buffer::<u32>(bytes / 4)?];
        buffers.extend((1..extent.buffers).map_while(|_| numa_queue.buffer(bytes / 4).ok()));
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
            let log = context.buffer(1 + 2 * LOG_LENGTH)?;
            Ok(Part {
                fill: launch("fill", args![&data, 0u32])?,
                rewrite: launch("rewrite", args![&data, 0u32, 0u32, &log])?,
                verify: launch("verify", args![&data, 0u32, 0u32, &log])?,
                data,
                log,
                seed: 0,
                passes: 0,
                planted: Vec::new(),
                flipped: None,
            })
        };
        let parts = buffers.into_iter().map(part).collect::<Result<_>>()?;
        Ok(Self { context, parts, vector_words, span_words: span * vector_words, turn: 0, draws: 0 })
    }

    fn plant_in(&mut self, part: usize) -> Result<()> {
        let part = &mut self.parts[part];
        if part.flipped.is_some() || part.planted.len() >= LOG_LENGTH / 2 {
            return Ok(());
        }
        self.draws += 1;
        part.plant(scramble(self.draws), 0..part.data.length(), self.span_words)
    }
}

impl Workload for Rewrite<'_> {
    fn dataflow(&mut self) -> Dataflow<'_> {
        Dataflow::Running(Vec::new())
    }

    fn probe(&mut self) -> Result<Probe> {
        let (part, queue) = (&mut self.parts[0], &self.context.queue);
        part.restart(0, queue)?;
        // The log has one entry for each span, so each flip of a pass gets spans of its own.
        let flips = (part.data.length() / self.span_words).min(LOG_LENGTH / 2);
        let (words, mut found, mut complaint) = (part.data.length() / flips, 0, None);
        while found < PROBED_WORDS && complaint.is_none() {
            for first in (0..flips).map(|flip| flip * words) {
                self.draws += 1;
                part.plant(scramble(self.draws), first..first + words, self.span_words)?;
            }
            part.next_pass()?.enqueue(queue)?;
            complaint = part.read_log(self.vector_words)?;
            found += if complaint.is_none() { flips } else { 0 };
        }
        let count = Comparison::exact("flipped bits found", 0, found as f64, PROBED_WORDS as f64);
        Ok(Probe::Ran(match (Worst::from_iter([count]).verdict(1.0, 0.0), complaint) {
            (Verdict::Fail(check, _), Some(fault)) => Verdict::Fail(check, format!("in buffer 1, {fault}")),
            (verdict, _) => verdict,
        }))
    }

    fn shortcuts(&mut self) -> Shortcuts<'_> {
        Shortcuts::Exempt("every pass changes every word, and must find the bits that were flipped")
    }

    fn load(&mut self) -> Result<()> {
        for part in &mut self.parts {
            self.draws += 1;
            part.restart(scramble(self.draws), &self.context.queue)?;
        }
        (0..self.parts.len()).try_for_each(|part| self.plant_in(part))
    }

    fn before_sample(&mut self) -> Result<()> {
        self.plant_in(self.turn)
    }

    fn enqueue(&mut self, timeline: &mut Timeline) -> Result<()> {
        let next = (self.turn + 1) % self.parts.len();
        let part = &mut self.parts[std::mem::replace(&mut self.turn, next)];
        timeline.launch(part.next_pass()?, &self.context.queue)
    }

    fn most_iterations(&self) -> Option<u64> {
        Some(u64::MAX)
    }

    /// The device looks at every word. The host looks at one in each buffer, to see that the pattern is the right one.
    fn compare(&mut self) -> Result<Verdict> {
        let (mut worst, mut complaint) = (Worst::default(), None);
        for (number, part) in (1..).zip(&mut self.parts) {
            part.verify.set(PASS_ARGUMENT, part.passes)?;
            part.verify.enqueue(&self.context.queue)?;
            let fault = part.read_log(self.vector_words)?;
            complaint = complaint.or(fault.map(|fault| format!("in buffer {number}, {fault}")));
            let word = part.seed as usize % part.data.length();
            worst.observe(Comparison::exact(
                "word",
                word,
                part.data.peek(word)?.into(),
                part.expected(word).into(),
            ));
        }
        let mut verdict = worst.verdict(1.0, f64::NAN);
        complaint.iter().for_each(|reason| verdict.overrule(reason));
        Ok(verdict)
    }
}

pub fn job<'a>(extent: Extent) -> Job<'a> {
    let role = Role::new(Group::Stream, Quantity::Bytes)
        .figure("Rewrite")
        .titled("Memory test")
        .bound_by(Resource::Memory);
    let work = Work::new(2 * extent.buffer_bytes, 0);
    let instance = Instance::new("rewrite", "tuned", fields! { PERCENT => extent.percent }, work, role);
    Job::new(
        vec![instance],
        Schedule::Batches(Count::Iterations(PASSES * extent.buffers)),
        move |target, config| Ok(Box::new(Rewrite::new(target, extent, config)?)),
    )
}

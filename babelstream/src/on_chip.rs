//! `--on-chip`: how fast a GPU reads its L1 cache and its local memory.

use anyhow::Result;
use common::check::array::{Access, Array};
use common::check::generic::scramble;
use common::check::verify::{Comparison, Verdict, Worst};
use common::cl::admission::Demand;
use common::cl::{Buffer, Context, Grid, Launch, Timeline};
use common::device::Device;
use common::kernel::config::Config;
use common::kernel::target::Target;
use common::measure::harness::{Count, Schedule};
use common::measure::instance::Instance;
use common::measure::job::Job;
use common::measure::workload::{Dataflow, Probe, Shortcuts, Workload};
use common::results::record::Work;
use common::results::role::{Group, Quantity, Role};
use common::{args, fields, unsupported};
use rayon::prelude::*;

/// The table has 12 KiB, which every GPU's L1 holds.
const WINDOW: usize = 256;
const READS: usize = 8;
const VECTORS: usize = WINDOW + 64 * READS;
const TURNS: usize = 256;
/// Work-items that are so far apart read the same places.
const PERIOD: usize = 64 * WINDOW / 8;
const ITEMS_PER_UNIT: usize = 8192;
const LARGEST_GROUP: usize = 256;

/// The stride is in vectors, and a multiple of a line's.
#[derive(Clone, Copy)]
struct Input {
    seed: u64,
    stride: usize,
}

const TIMED: Input = Input { seed: 0, stride: 72 };
const PROBE: Input = Input { seed: 1 << 32, stride: 40 };

impl Input {
    fn table(self) -> Vec<u32> {
        (0..4 * VECTORS as u64).map(|word| (scramble(scramble(self.seed + word)) >> 32) as u32).collect()
    }

    /// A hash is its work-item's number times a power of three, and what it would be from zero.
    fn judge(self, hashes: &[u32]) -> Worst {
        let (table, power) = (self.table(), 3u32.wrapping_pow((TURNS * READS) as u32));
        let from_zero = |word: usize| {
            let (id, component) = (word / 4, word % 4);
            let place = |step: usize| {
                (id / 64 * 8 + step / READS * self.stride) % WINDOW + id % 64 + step % READS * 64
            };
            (0..TURNS * READS).fold(0, |hash: u32, step| {
                hash.wrapping_mul(3).wrapping_add(table[4 * place(step) + component])
            })
        };
        let known: Vec<_> = (0..hashes.len().min(4 * PERIOD)).into_par_iter().map(from_zero).collect();
        Worst::over(hashes.len(), |word| {
            let expected = ((word / 4) as u32).wrapping_mul(power).wrapping_add(known[word % (4 * PERIOD)]);
            Comparison::exact("hash", word, hashes[word].into(), expected.into())
        })
    }
}

struct Reads<'a> {
    context: &'a Context,
    table: Buffer<u32>,
    hashes: Buffer<u32>,
    launch: Launch,
}

impl<'a> Reads<'a> {
    fn new(target: &'a Target, items: usize, is_in_local: bool, config: &mut Config) -> Result<Self> {
        if target.choose_shape(config) {
            unsupported!("it is for GPUs; --levels measures a CPU's caches");
        }
        for (name, value) in
            [("IN_LOCAL", is_in_local.into()), ("WINDOW", WINDOW), ("READS", READS), ("TURNS", TURNS)]
        {
            config.define(name, value);
        }
        let (program, context) = (target.build_tuned(&["on_chip.cl"], config)?, &target.context);
        let (table, hashes) = (context.buffer(4 * VECTORS)?, context.buffer(4 * items)?);
        let grid = Grid::covering(items, target.group_up_to(LARGEST_GROUP));
        let launch = program.launch("read_on_chip", grid, args![&table, &hashes, 0u32])?;
        Ok(Self { context, table, hashes, launch })
    }

    fn start_from(&mut self, input: Input) -> Result<()> {
        self.launch.set(2, input.stride as u32)?;
        self.table.write(&input.table())
    }
}

impl Workload for Reads<'_> {
    fn dataflow(&mut self) -> Dataflow<'_> {
        let array = |name, access, buffer| Array::device(name, access, self.context, buffer);
        Dataflow::Repeating(vec![
            array("the table", Access::Input, &self.table),
            array("the hashes", Access::Output, &self.hashes),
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
        Ok(PROBE.judge(&self.hashes.to_vec()?).into())
    }

    fn compare(&mut self) -> Result<Verdict> {
        let hashes = self.hashes.to_vec()?;
        Ok(TIMED.judge(&hashes).verdict(1.0, hashes[0].into()))
    }

    fn shortcuts(&mut self) -> Shortcuts<'_> {
        Shortcuts::OnOutputs
    }
}

/// As many work-items as the user asked for, or else enough to fill the device.
pub fn items(device: Option<&Device>, wanted: Option<u64>) -> usize {
    let usual = ITEMS_PER_UNIT * device.map_or(1, Device::compute_units);
    wanted.map_or(usual, |items| items.min(1 << 31) as usize).next_multiple_of(LARGEST_GROUP)
}

pub fn demand(items: u64) -> Demand {
    let bytes = 16 * u128::from(items);
    Demand { largest_buffer: bytes, device: bytes, host: bytes }
}

pub fn jobs<'a>(items: usize) -> Vec<Job<'a>> {
    let job = |(name, title, level): (&str, &str, &str)| {
        let role =
            Role::new(Group::Stream, Quantity::Bytes).figure(&format!("Read from {level}")).titled(title);
        let (role, is_in_local) = (Role { level: Some(level.into()), ..role }, level == "local");
        let work = Work::new((16 * READS * TURNS) as u64 * items as u64, 0);
        let instance =
            Instance::new(name, "tuned", fields! { "items" => items, "bytes" => 16 * VECTORS }, work, role);
        Job::new(vec![instance], Schedule::Batches(Count::UntilStable), move |target, config| {
            Ok(Box::new(Reads::new(target, items, is_in_local, config)?))
        })
    };
    [("read-l1", "L1 cache, reading", "L1"), ("read-local", "Local memory, reading", "local")].map(job).into()
}

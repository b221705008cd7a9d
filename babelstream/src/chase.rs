//! A walk along a random cycle in `chase.cl`, and its check.

use anyhow::Result;
use common::args;
use common::check::array::{Access, Array};
use common::check::generic::scramble;
use common::check::verify::{Comparison, Verdict, Worst};
use common::cl::{Buffer, Context, Grid, Launch, Timeline};
use common::device::workers::Gathering;
use common::kernel::config::Config;
use common::kernel::target::Target;
use common::measure::workload::{Dataflow, Probe, Shortcuts, Workload};
use common::system::pages::Policy;

/// The loads in each turn of the kernel's loop.
pub const UNROLL: u64 = 16;

pub struct Chase<'a> {
    context: &'a Context,
    /// The index of each line, in the order of the cycle.
    cycle: Vec<u32>,
    steps: u64,
    /// Where in the cycle the last reset left the walk, and how many steps have followed.
    start: usize,
    walked: u64,
    links: Buffer<u32>,
    walk: Buffer<u64>,
    launch: Launch,
    _gathering: Gathering<'a>,
}

fn shuffled(lines: usize, line_words: usize) -> Vec<u32> {
    let mut cycle: Vec<_> = (0..lines).map(|line| (line * line_words) as u32).collect();
    (1..lines).for_each(|line| cycle.swap(line, (scramble(line as u64) >> 16) as usize % (line + 1)));
    cycle
}

impl<'a> Chase<'a> {
    pub fn new(target: &'a Target, bytes: usize, steps: u64, config: &mut Config) -> Result<Self> {
        let (context, for_cpu) = (&target.context, target.choose_shape(config));
        let (line_words, by_address) =
            (if for_cpu { 16 } else { 32 }, for_cpu && target.device.is_cpu() && !target.portable);
        config.define("LINE_WORDS", line_words);
        config.define("UNROLL", UNROLL);
        config.define("BY_ADDRESS", u8::from(by_address));
        let node = context.workers.first_node();
        target.note_nodes(config, node, Policy::Local);
        let program = target.build_tuned(&["chase.cl"], config)?;

        let (cycle, mut words) = (shuffled(bytes / 4 / line_words, line_words), vec![0; bytes / 4]);
        cycle.iter().zip(cycle.iter().cycle().skip(1)).for_each(|(&line, &next)| words[line as usize] = next);
        let (links, walk) = (context.placed_buffer(words.len(), node, Policy::Local)?, context.buffer(2)?);
        links.write(&words)?;
        if by_address {
            program
                .launch("add_addresses", Grid::groups(cycle.len(), 1), args![&links])?
                .enqueue(&context.queue)?;
        }
        let launch =
            program.launch("chase", Grid::groups(1, 1), args![&links, &walk, (steps / UNROLL) as u32])?;
        Ok(Self {
            context,
            cycle,
            steps,
            start: 0,
            walked: 0,
            links,
            walk,
            launch,
            _gathering: context.workers.gather(),
        })
    }

    fn position(&self) -> usize {
        (self.start + (self.walked % self.cycle.len() as u64) as usize) % self.cycle.len()
    }

    /// The kernel's `fold`, over every step since the last load.
    fn expected_hash(&self) -> u64 {
        let ahead = self.cycle[self.start + 1..].iter().chain(self.cycle.iter().cycle());
        ahead
            .take(self.walked as usize)
            .fold(0, |hash: u64, &index| (hash << 3).wrapping_add(index.into()) ^ (hash >> 61))
    }
}

impl Workload for Chase<'_> {
    fn dataflow(&mut self) -> Dataflow<'_> {
        Dataflow::Running(vec![Array::device("links", Access::Input, self.context, &self.links)])
    }

    fn probe(&mut self) -> Result<Probe> {
        Ok(Probe::Exempt("the timed cycle is random, and its check is exact"))
    }

    fn shortcuts(&mut self) -> Shortcuts<'_> {
        Shortcuts::Exempt("the hash needs every step, on any cycle")
    }

    /// The walk goes on from where it is, since the lines just behind it are in the caches.
    fn load(&mut self) -> Result<()> {
        (self.start, self.walked) = (self.position(), 0);
        self.walk.write(&[self.cycle[self.start].into(), 0])
    }

    fn enqueue(&mut self, timeline: &mut Timeline) -> Result<()> {
        self.walked += self.steps;
        timeline.launch(&self.launch, &self.context.queue)
    }

    fn most_iterations(&self) -> Option<u64> {
        Some(u64::MAX)
    }

    fn compare(&mut self) -> Result<Verdict> {
        let (walk, end) = (self.walk.to_vec()?, self.cycle[self.position()]);
        let wrong_bits = (walk[1] ^ self.expected_hash()).count_ones();
        let worst = Worst::from_iter([
            Comparison::exact("the walk's end", 0, walk[0] as f64, end.into()),
            Comparison::exact("the count of wrong bits in the hash of its steps", 0, wrong_bits.into(), 0.0),
        ]);
        Ok(worst.verdict(1.0, walk[0] as f64))
    }
}

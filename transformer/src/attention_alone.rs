//! `--attention-only`: one layer's attention, on seeded queries and a seeded cache.

use crate::check::attention as check;
use crate::decoder::attention;
use crate::decoder::buffers::AttentionBuffers;
use crate::decoder::builder::Builder;
use crate::decoder::seeding::{Contents, Seeder};
use crate::decoder::stages::Stages;
use crate::problem::{Pass, Problem};
use anyhow::Result;
use common::check::array::{Access, Array};
use common::check::verify::Verdict;
use common::cl::Timeline;
use common::kernel::config::Config;
use common::measure::workload::{Dataflow, Probe, Shortcuts, Workload};

pub struct AttentionAlone<'a> {
    problem: Problem,
    last_pass: Pass,
    buffers: AttentionBuffers,
    seeder: Seeder<'a>,
    stages: Stages,
}

impl<'a> AttentionAlone<'a> {
    /// The problem has one layer, and passes of one length.
    pub fn new(builder: Builder<'a, '_>, config: &mut Config) -> Result<Self> {
        let Builder { target, problem, tokens, .. } = builder;
        let buffers = AttentionBuffers::allocate(&target.context, problem)?;
        let stages = Stages::of_attention(tokens, attention::build(builder, &buffers, config)?);
        let last_pass = Pass { position: problem.context() - tokens, tokens };
        Ok(Self { problem, last_pass, buffers, seeder: Seeder::new(target, problem)?, stages })
    }
}

impl Workload for AttentionAlone<'_> {
    fn dataflow(&mut self) -> Dataflow<'_> {
        let (context, AttentionBuffers { queries, caches, attended }) = (self.seeder.context, &self.buffers);
        let own = [
            ("the queries", Access::Input, queries),
            ("the cache", Access::Input, &caches[0]),
            ("attention", Access::Output, attended),
        ];
        let own = own.into_iter().map(|(name, access, buffer)| Array::device(name, access, context, buffer));
        let scratch = self
            .stages
            .scratch
            .iter()
            .map(|buffer| Array::device("scratch", Access::Scratch, context, buffer));
        Dataflow::Repeating(own.chain(scratch).collect())
    }

    fn load(&mut self) -> Result<()> {
        check::write_queries(&self.buffers, 1.0)?;
        self.seeder.fill_caches(&self.buffers.caches, 0..self.problem.context(), Contents::Seeded)
    }

    fn probe(&mut self) -> Result<Probe> {
        check::probe(self.problem, self.last_pass, &mut self.stages, &self.buffers, &self.seeder)
            .map(Probe::from)
    }

    fn enqueue(&mut self, timeline: &mut Timeline) -> Result<()> {
        for pass in self.problem.passes() {
            self.stages.move_to(pass.position)?;
            timeline.launch_all(&self.stages.launches, &self.seeder.context.queue)?;
        }
        Ok(())
    }

    fn compare(&mut self) -> Result<Verdict> {
        let (worst, count) =
            check::judge_buffers(self.problem, self.last_pass, &self.stages, &self.buffers, check::THOROUGH)?;
        Ok(worst.verdict(count as f64 / self.buffers.attended.length() as f64, f64::NAN))
    }

    fn shortcuts(&mut self) -> Shortcuts<'_> {
        Shortcuts::OnOutputs
    }
}

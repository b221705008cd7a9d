//! One case as the harness sees it.

use crate::pipeline::Pipeline;
use crate::problem::Problem;
use crate::reference::Reference;
use anyhow::Result;
use common::cl::Timeline;
use common::config::Config;
use common::digest;
use common::harness::{Measurement, Workload};
use common::verify::Verdict;

type Print<'a> = dyn Fn(&Measurement) -> Result<()> + 'a;

pub struct Transform<'a> {
    pub problem: Problem,
    pub pipeline: Box<dyn Pipeline>,
    /// The reference, or why there is none.
    pub reference: Result<&'a Reference, &'static str>,
    /// Prints the original's lines.
    pub print: Box<Print<'a>>,
}

impl Workload for Transform<'_> {
    fn reset(&mut self) -> Result<()> {
        self.pipeline.prepare();
        Ok(())
    }

    fn enqueue(&mut self, timeline: &mut Timeline) -> Result<()> {
        self.pipeline.run(timeline)
    }

    fn digest(&mut self) -> Result<Option<u64>> {
        let of_piece = |piece| digest::of(bytemuck::cast_slice(piece));
        Ok(self.reference.is_ok().then(|| digest::join(self.pipeline.output().into_iter().map(of_piece))))
    }

    fn check(&mut self) -> Result<Verdict> {
        Ok(match self.reference {
            Ok(reference) => reference.judge(&self.problem, &self.pipeline.output()),
            Err(reason) => Verdict::Unverified(reason.into()),
        })
    }

    fn conclude(&mut self, measurements: &[Measurement], _: &mut Config) -> Result<()> {
        (self.print)(&measurements[0])
    }
}

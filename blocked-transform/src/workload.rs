//! One case as the harness sees it.

use crate::pipeline::Pipeline;
use crate::probe;
use crate::problem::{Complex, Problem};
use crate::reference::Reference;
use anyhow::Result;
use common::cl::Timeline;
use common::config::Config;
use common::digest;
use common::harness::{Measurement, Workload};
use common::verify::{Spoiler, Verdict, Worst};

/// A hundred times the tolerance, and still a value that looks done.
const NEAR_MISS: f32 = 1e-3;

type Print<'a> = dyn Fn(&Measurement) -> Result<()> + 'a;

pub struct Transform<'a> {
    pub problem: Problem,
    pub pipeline: Box<dyn Pipeline>,
    /// The reference, or why there is none.
    pub reference: Result<&'a Reference, &'static str>,
    /// Prints the original's lines.
    pub print: Box<Print<'a>>,
    pub is_probed: bool,
    pub input_digest: u64,
    pub spoiler: Spoiler,
}

impl Transform<'_> {
    /// Of the input, and of the output.
    fn digests(&mut self) -> (u64, u64) {
        let of = |values: &[Complex]| digest::of_large(bytemuck::cast_slice(values));
        let (inputs, outputs): (Vec<_>, Vec<_>) =
            self.pipeline.pieces().into_iter().map(|(input, output)| (of(input), of(output))).unzip();
        (digest::join(inputs), digest::join(outputs))
    }
}

impl Workload for Transform<'_> {
    fn reset(&mut self) -> Result<()> {
        self.pipeline.prepare(&|index| self.problem.value(index));
        self.input_digest = self.digests().0;
        Ok(())
    }

    fn probe(&mut self) -> Result<Option<Worst>> {
        self.is_probed.then(|| probe::run(&mut *self.pipeline, self.problem.iterations)).transpose()
    }

    fn before_sample(&mut self) -> Result<()> {
        for (_, output) in self.pipeline.pieces() {
            let [wild, plausible] = self.spoiler.next_indices(output.len());
            output[plausible][0] += NEAR_MISS;
            output[wild] = [Spoiler::VALUE; 2];
        }
        Ok(())
    }

    fn enqueue(&mut self, timeline: &mut Timeline) -> Result<()> {
        self.pipeline.run(timeline)
    }

    fn digest(&mut self) -> Result<Option<u64>> {
        Ok(self.reference.is_ok().then(|| digest::join(<[u64; 2]>::from(self.digests()))))
    }

    fn check(&mut self) -> Result<Verdict> {
        let mut verdict = match self.reference {
            Ok(reference) => reference.judge(&self.problem, &self.pipeline.output()),
            Err(reason) => return Ok(Verdict::Unverified(reason.into())),
        };
        if self.digests().0 != self.input_digest {
            verdict.overrule("a kernel changed its input");
        }
        Ok(verdict)
    }

    fn conclude(&mut self, measurements: &[Measurement], _: &mut Config) -> Result<()> {
        (self.print)(&measurements[0])
    }
}

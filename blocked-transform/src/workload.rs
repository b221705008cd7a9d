//! One case as the harness sees it.

use crate::pipeline::Pipeline;
use crate::probe::Probe;
use crate::problem::{Complex, Problem};
use crate::reference::Reference;
use anyhow::Result;
use common::base::digest;
use common::build::config::Config;
use common::check::perturb::Perturber;
use common::check::verify::{Verdict, Worst};
use common::cl::Timeline;
use common::measure::harness::{Measurement, Values, Workload};

/// A hundred times the tolerance, and still a value that looks done.
const NEAR_MISS: f32 = 1e-3;

/// Its square is lost in rounding, so the orbit stands still after one iteration.
const AT_REST: Complex = [1.3e-9, -0.7e-9];

type Print<'a> = dyn Fn(&Measurement) -> Result<()> + 'a;

pub struct Transform<'a> {
    pub problem: Problem,
    pub pipeline: Box<dyn Pipeline>,
    /// The reference, or why there is none.
    pub reference: Result<&'a Reference, &'static str>,
    /// Prints the original's lines.
    pub print: Box<Print<'a>>,
    pub probe: Option<Probe>,
    /// The kernels' seconds on the probe's input.
    pub probe_s: f64,
    pub input_digest: u64,
    pub perturber: Perturber,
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
        let Some(probe) = &self.probe else { return Ok(None) };
        let (worst, kernels_s) = probe.run(&mut *self.pipeline)?;
        self.probe_s = kernels_s;
        Ok(Some(worst))
    }

    fn before_sample(&mut self) -> Result<()> {
        for (_, output) in self.pipeline.pieces() {
            for (part, index) in self.perturber.next_indices(output.len()).into_iter().enumerate() {
                output[index][part] += NEAR_MISS;
            }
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

    fn rough_times(&mut self, sampled_s: f64) -> Result<Option<[f64; 2]>> {
        self.pipeline.prepare(&|_| AT_REST);
        let at_rest_s = Timeline::kernel_seconds(|timeline| self.pipeline.run(timeline))?;
        Ok(Some([self.probe_s, at_rest_s.min(sampled_s)]))
    }

    fn time_on(&mut self, values: Values) -> Result<Option<f64>> {
        let (Some(probe), is_easy) = (&self.probe, values == Values::Easy) else { return Ok(None) };
        self.pipeline.prepare(&|index| if is_easy { AT_REST } else { probe.value(index) });
        // A first run leaves the output done. The loop then undoes it, or only touches it.
        Timeline::kernel_seconds(|timeline| self.pipeline.run(timeline))?;
        let factor = std::hint::black_box(if is_easy { 1.0 } else { f32::NAN });
        for (_, output) in self.pipeline.pieces() {
            output.as_flattened_mut().iter_mut().for_each(|part| *part *= factor);
        }
        Timeline::kernel_seconds(|timeline| self.pipeline.run(timeline)).map(Some)
    }

    fn unmap(&mut self) -> Result<()> {
        self.pipeline.unmap()
    }

    fn remap(&mut self) -> Result<()> {
        self.pipeline.remap()
    }

    fn conclude(&mut self, measurements: &[Measurement], _: &mut Config) -> Result<()> {
        (self.print)(&measurements[0])
    }
}

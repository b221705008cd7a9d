//! One instance as the harness sees it.

use crate::pipeline::Pipeline;
use crate::probe;
use crate::problem::{Complex, Problem};
use crate::reference::Reference;
use anyhow::Result;
use common::check::array::{Access, Array};
use common::check::verify::Verdict;
use common::cl::Timeline;
use common::kernel::config::Config;
use common::measure::harness::Measurement;
use common::measure::workload::{Dataflow, Probe, Shortcuts, Values, Workload};

/// Its square is lost in rounding, so the orbit stands still after one iteration.
const AT_REST: Complex = [1.3e-9, -0.7e-9];

pub const UNCHECKED: &str = "--no-verification was given";

type Print<'a> = dyn Fn(&Measurement) -> Result<()> + 'a;

pub struct Transform<'a> {
    pub problem: Problem,
    pub pipeline: Box<dyn Pipeline>,
    /// The reference, or why there is none.
    pub reference: Result<&'a Reference, &'static str>,
    /// Prints the original's lines.
    pub print: Box<Print<'a>>,
    pub probe: Option<probe::Probe>,
}

impl Workload for Transform<'_> {
    fn dataflow(&mut self) -> Dataflow<'_> {
        let arrays = self.pipeline.pieces().into_iter().flat_map(|(input, output)| {
            [("c", Access::Input, input), ("z", Access::Output, output)]
                .map(|(name, access, values)| Array::host(name, access, values.as_flattened_mut()))
        });
        Dataflow::Repeating(arrays.collect())
    }

    fn load(&mut self) -> Result<()> {
        self.pipeline.prepare(&|index| self.problem.value(index));
        Ok(())
    }

    fn probe(&mut self) -> Result<Probe> {
        let Some(probe) = &self.probe else { return Ok(Probe::Exempt(UNCHECKED)) };
        probe.run(&mut *self.pipeline).map(Probe::from)
    }

    fn enqueue(&mut self, timeline: &mut Timeline) -> Result<()> {
        self.pipeline.run(timeline)
    }

    fn compare(&mut self) -> Result<Verdict> {
        Ok(match self.reference {
            Ok(reference) => reference.judge(&self.problem, &self.pipeline.output()),
            Err(reason) => Verdict::Unverified(reason.into()),
        })
    }

    fn shortcuts(&mut self) -> Shortcuts<'_> {
        let (Some(probe), pipeline) = (&self.probe, &mut self.pipeline) else {
            return Shortcuts::Exempt(UNCHECKED);
        };
        Shortcuts::OnInputs(Box::new(move |values| {
            pipeline.prepare(&|index| if values == Values::Easy { AT_REST } else { probe.value(index) });
            Timeline::kernel_seconds(|timeline| pipeline.run(timeline))
        }))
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

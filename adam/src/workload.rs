//! The update as the harness sees it.

use crate::check::{Checksums, check};
use crate::problem::{Input, Problem};
use crate::variants::Kernel;
use anyhow::Result;
use common::check::array::{Access, Array};
use common::check::verify::Verdict;
use common::cl::{Context, Launch, Timeline};
use common::kernel::config::Config;
use common::measure::harness::Measurement;
use common::measure::workload::{Dataflow, Probe, Shortcuts, Values, Workload};
use common::say;
use std::cell::Cell;

pub struct Optimiser<'a> {
    pub context: &'a Context,
    /// `repeat` counts the launches since the last reset.
    pub done: Problem,
    pub input: &'a Input,
    pub kernel: Kernel<'a>,
    pub launch: Launch,
    pub checksums: Checksums,
    pub printed: &'a Cell<bool>,
}

impl Workload for Optimiser<'_> {
    fn dataflow(&mut self) -> Dataflow<'_> {
        let (state, in_place) = (&self.kernel.state, Access::InPlace);
        let arrays = [
            ("p", in_place, &state.p),
            ("m", in_place, &state.m),
            ("v", in_place, &state.v),
            ("g", Access::Input, &state.g),
        ];
        Dataflow::Feedback(
            arrays.map(|(name, access, buffer)| Array::device(name, access, self.context, buffer)).into(),
        )
    }

    fn load(&mut self) -> Result<()> {
        self.done.repeat = 0;
        let (state, input) = (&self.kernel.state, self.input);
        [(&state.p, &input.p), (&state.m, &input.m), (&state.v, &input.v), (&state.g, &input.g)]
            .into_iter()
            .try_for_each(|(buffer, values)| buffer.write(values))
    }

    fn probe(&mut self) -> Result<Probe> {
        crate::probe::run(self.context, &self.done, &self.kernel).map(Probe::from)
    }

    fn enqueue(&mut self, timeline: &mut Timeline) -> Result<()> {
        self.done.repeat += 1;
        timeline.launch(&self.launch, &self.context.queue)
    }

    fn compare(&mut self) -> Result<Verdict> {
        let verdict;
        (verdict, self.checksums) = check(self.context, &self.done, self.input, &self.kernel.state)?;
        Ok(verdict)
    }

    /// Without decay p never comes to rest, whatever the state is.
    fn shortcuts(&mut self) -> Shortcuts<'_> {
        Shortcuts::OnInputs(Box::new(|values| {
            let mut problem = self.done;
            if values == Values::Generic {
                (problem.constants.decay, problem.constants.step_size) = (0.0, 0.01);
            }
            let launch = (self.kernel.launch)(&problem)?;
            Timeline::kernel_seconds(|timeline| timeline.launch(&launch, &self.context.queue))
        }))
    }

    fn conclude(&mut self, measurements: &[Measurement], _: &mut Config) -> Result<()> {
        let Measurement { timings, verdict } = &measurements[0];
        if !self.printed.replace(true) {
            say!("Average kernel execution time {:.6} (ms)", 1e3 * timings.average_s());
            say!("{}", verdict.word("PASS", "FAIL"));
            say!("Checksum: {:.6} {:.6}", self.checksums.host, self.checksums.device);
        }
        Ok(())
    }
}

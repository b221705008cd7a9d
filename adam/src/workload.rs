//! The update as the harness sees it.

use crate::check::{Checksums, check};
use crate::problem::{Input, Problem};
use crate::variants::Kernel;
use anyhow::Result;
use common::base::digest;
use common::build::config::Config;
use common::check::verify::{Verdict, Worst};
use common::cl::{Context, Launch, Output, Timeline};
use common::measure::harness::{Evidence, Measurement, Values, Workload};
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
    fn reset(&mut self) -> Result<()> {
        self.done.repeat = 0;
        let (state, input) = (&self.kernel.state, self.input);
        [(&state.p, &input.p), (&state.m, &input.m), (&state.v, &input.v), (&state.g, &input.g)]
            .into_iter()
            .try_for_each(|(buffer, values)| buffer.write(values))?;
        self.context.freeze("g", &state.g)
    }

    fn probe(&mut self) -> Result<Option<Worst>> {
        crate::probe::run(self.context, &self.done, &self.kernel).map(Some)
    }

    fn enqueue(&mut self, timeline: &mut Timeline) -> Result<()> {
        self.done.repeat += 1;
        timeline.launch(&self.launch, &self.context.queue)
    }

    fn evidence(&self) -> Evidence {
        let state = &self.kernel.state;
        Evidence::Outputs(
            [&state.p, &state.m, &state.v].map(|array| Output::Updated(array.as_bytes())).into(),
        )
    }

    fn digest(&mut self) -> Result<Option<u64>> {
        let [p, m, v] = [&self.kernel.state.p, &self.kernel.state.m, &self.kernel.state.v]
            .map(|array| self.context.digest(array));
        Ok(Some(digest::join([self.done.repeat, p?, m?, v?])))
    }

    fn check(&mut self) -> Result<Verdict> {
        let verdict;
        (verdict, self.checksums) = check(self.context, &self.done, self.input, &self.kernel.state)?;
        Ok(verdict)
    }

    /// Without decay p never comes to rest, whatever the state is.
    fn time_on(&mut self, values: Values) -> Result<Option<f64>> {
        let mut problem = self.done;
        if values == Values::Generic {
            (problem.constants.decay, problem.constants.step_size) = (0.0, 0.01);
        }
        let launch = (self.kernel.launch)(&problem)?;
        Timeline::kernel_seconds(|timeline| timeline.launch(&launch, &self.context.queue)).map(Some)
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

//! The update as the harness sees it.

use crate::check::{Checksums, check};
use crate::problem::{Input, Problem};
use crate::variants::State;
use anyhow::Result;
use common::cl::{Context, Launch, Timeline};
use common::config::Config;
use common::harness::{Measurement, Workload};
use common::verify::Verdict;
use common::{digest, say};
use std::cell::Cell;

pub struct Optimiser<'a> {
    pub context: &'a Context,
    /// `repeat` counts the launches since the last reset.
    pub done: Problem,
    pub input: &'a Input,
    pub state: State,
    pub launch: Launch,
    pub checksums: Checksums,
    pub printed: &'a Cell<bool>,
}

impl Workload for Optimiser<'_> {
    fn reset(&mut self) -> Result<()> {
        self.done.repeat = 0;
        let (state, input) = (&self.state, self.input);
        [(&state.p, &input.p), (&state.m, &input.m), (&state.v, &input.v), (&state.g, &input.g)]
            .into_iter()
            .try_for_each(|(buffer, values)| buffer.write(values))
    }

    fn enqueue(&mut self, timeline: &mut Timeline) -> Result<()> {
        self.done.repeat += 1;
        timeline.kernel(self.launch.enqueue(&self.context.queue)?)
    }

    fn digest(&mut self) -> Result<Option<u64>> {
        let [p, m, v] = [&self.state.p, &self.state.m, &self.state.v].map(|array| self.context.digest(array));
        Ok(Some(digest::join([self.done.repeat, p?, m?, v?])))
    }

    fn check(&mut self) -> Result<Verdict> {
        let verdict;
        (verdict, self.checksums) = check(self.context, &self.done, self.input, &self.state)?;
        Ok(verdict)
    }

    fn conclude(&mut self, measurements: &[Measurement], _: &mut Config) -> Result<()> {
        let Measurement { timings, verdict } = &measurements[0];
        if !self.printed.replace(true) {
            say!("Average kernel execution time {:.6} (ms)", 1e3 * timings.average_s());
            say!("{}", if verdict.passed() { "PASS" } else { "FAIL" });
            say!("Checksum: {:.6} {:.6}", self.checksums.host, self.checksums.device);
        }
        Ok(())
    }
}

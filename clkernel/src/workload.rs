//! A user's kernels as the harness sees them.

use crate::answers::Answers;
use crate::check::tally::{self, Tally};
use crate::kernel::buffers::Buffers;
use crate::manifest::argument::{Access, Argument};
use crate::shares::Shares;
use anyhow::Result;
use common::check::array;
use common::check::verify::Verdict;
use common::cl::{Context, Launch, Timeline};
use common::kernel::config::Config;
use common::measure::harness::Measurement;
use common::measure::workload::{Dataflow, Probe, Shortcuts, Workload};
use common::results::check::{Check, Kind};
use std::rc::Rc;

const TIMED_SEED: usize = 0;
const OTHER_SEED: usize = 1;

pub struct Run<'a> {
    pub context: &'a Context,
    pub copies: Vec<(Buffers, Vec<Launch>)>,
    pub copy: usize,
    /// Which buffer has each name after the last swap.
    pub holders: Rc<[usize]>,
    pub answers: Rc<Answers>,
    pub is_repeatable: bool,
    /// `None` unless the user is to see each stage's share of the time.
    pub shares: Option<Shares>,
}

impl Run<'_> {
    fn buffers(&self) -> &Buffers {
        &self.copies[self.copy].0
    }

    fn judge(&self, seed: usize) -> Result<Verdict> {
        let (mut tally, Answers { inputs, outputs, objection, .. }) = (Tally::default(), &*self.answers);
        // These come first, since a changed input may be the cause of a wrong output.
        for (index, argument) in self.buffers().all().filter(|(_, own)| own.access == Some(Access::In)) {
            let found = self.buffers().read(index)?;
            if let Some(reason) =
                inputs[seed][index].as_ref().and_then(|start| tally::change_of_input(argument, &found, start))
            {
                return Ok(Verdict::Fail(Check::default(), reason));
            }
        }
        if outputs.is_empty() {
            return Ok(Verdict::Unverified(objection.clone().unwrap_or_default()));
        }
        for output in outputs {
            output.judge(|index| self.buffers().read(self.holders[index]), seed, &mut tally)?;
        }
        let mut verdict = tally.verdict();
        objection.iter().for_each(|reason| verdict.doubt(reason.clone()));
        verdict.credit(Kind::Sensitivity);
        Ok(verdict)
    }

    /// A buffer starts under one name, and after swaps may end under another.
    fn access(&self, index: usize, at_start: &Argument) -> array::Access {
        let at_end = self
            .buffers()
            .all()
            .find(|&(name, _)| self.holders[name] == index)
            .map_or(at_start, |found| found.1);
        match at_start.access {
            Some(Access::In) => array::Access::Input,
            // A perturbed element could pass for another, so an output in any order gets all its poison back.
            _ if at_start.has_start() || at_end.order.is_some() => array::Access::InPlace,
            _ if at_end.is_output() => array::Access::Output,
            _ => array::Access::Scratch,
        }
    }
}

impl Workload for Run<'_> {
    fn dataflow(&mut self) -> Dataflow<'_> {
        let array =
            |(index, argument)| self.buffers().array(self.context, index, self.access(index, argument));
        let arrays = self.buffers().all().filter_map(array).collect();
        if self.is_repeatable { Dataflow::Repeating(arrays) } else { Dataflow::Varying(arrays) }
    }

    fn copies(&self) -> usize {
        self.copies.len()
    }

    fn select_copy(&mut self, copy: usize) {
        self.copy = copy;
    }

    /// The harness fills the other copies' buffers, but not their images.
    fn load(&mut self) -> Result<()> {
        let count = if self.buffers().has_images() { self.copies.len() } else { 1 };
        self.copies[..count]
            .iter()
            .try_for_each(|(buffers, _)| buffers.load(&self.answers.inputs[TIMED_SEED], TIMED_SEED))
    }

    fn probe(&mut self) -> Result<Probe> {
        self.buffers().load(&self.answers.inputs[OTHER_SEED], OTHER_SEED)?;
        Timeline::kernel_seconds(|timeline| self.enqueue(timeline))?;
        Ok(Probe::Ran(match self.judge(OTHER_SEED)? {
            Verdict::Fail(check, reason) => Verdict::Fail(check, format!("under the second seed, {reason}")),
            verdict => verdict,
        }))
    }

    fn enqueue(&mut self, timeline: &mut Timeline) -> Result<()> {
        timeline.launch_all(&self.copies[self.copy].1, &self.context.queue)
    }

    fn compare(&mut self) -> Result<Verdict> {
        self.judge(TIMED_SEED)
    }

    fn shortcuts(&mut self) -> Shortcuts<'_> {
        Shortcuts::OnOutputs
    }

    fn conclude(&mut self, measurements: &[Measurement], _: &mut Config) -> Result<()> {
        let (Some(shares), Verdict::Pass(_)) = (&self.shares, &measurements[0].verdict) else {
            return Ok(());
        };
        let (buffers, launches) = &self.copies[self.copy];
        // The first kernel after a load can pay for moving the data, so nothing is loaded without need.
        let changes_start =
            buffers.all().any(|(index, own)| self.access(index, own) == array::Access::InPlace);
        shares.measure(launches, &self.context.queue, measurements[0].timings.median_s(), || {
            match changes_start {
                true => buffers.load(&self.answers.inputs[TIMED_SEED], TIMED_SEED),
                false => Ok(()),
            }
        })
    }
}

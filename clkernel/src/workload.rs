//! A user's kernel as the harness sees it.

use crate::answers::Answers;
use crate::check::numbers::Numbers;
use crate::check::tally::{self, Tally};
use crate::kernel::buffers::Buffers;
use crate::manifest::argument::{Access, Argument};
use anyhow::Result;
use common::check::array::{self, Array};
use common::check::verify::Verdict;
use common::cl::{Context, Launch, Timeline};
use common::measure::workload::{Dataflow, Probe, Shortcuts, Workload};
use common::results::check::{Check, Kind};
use std::rc::Rc;

const TIMED_SEED: usize = 0;
const OTHER_SEED: usize = 1;

pub struct Run<'a> {
    pub context: &'a Context,
    pub copies: Vec<(Buffers, Launch)>,
    pub copy: usize,
    pub answers: Rc<Answers>,
    pub is_repeatable: bool,
}

impl Run<'_> {
    fn buffers(&self) -> &Buffers {
        &self.copies[self.copy].0
    }

    fn judge(&self, seed: usize) -> Result<Verdict> {
        let (mut tally, Answers { inputs, standards, objection, .. }) = (Tally::default(), &*self.answers);
        for (index, &Argument { name, element, access, .. }, buffer) in self.buffers().all() {
            let found = Numbers { element, bytes: &buffer.to_vec()? };
            standards[index].iter().for_each(|standard| tally.add(standard, found, seed));
            let start = inputs[seed][index].as_ref().filter(|_| access == Some(Access::In));
            // It comes first, since it may be the cause of a wrong output.
            if let Some(reason) =
                start.and_then(|bytes| tally::change_of_input(name, found, Numbers { element, bytes }))
            {
                return Ok(Verdict::Fail(Check::default(), reason));
            }
        }
        if standards.iter().all(Option::is_none) {
            return Ok(Verdict::Unverified(objection.clone().unwrap_or_default()));
        }
        let mut verdict = tally.verdict();
        objection.iter().for_each(|reason| verdict.doubt(reason.clone()));
        verdict.credit(Kind::Sensitivity);
        Ok(verdict)
    }
}

impl Workload for Run<'_> {
    fn dataflow(&mut self) -> Dataflow<'_> {
        let arrays = self.buffers().all().map(|(_, argument, buffer)| {
            let access = match argument.access {
                Some(Access::Out) => array::Access::Output,
                Some(Access::Both) => array::Access::InPlace,
                _ => array::Access::Input,
            };
            Array::device(argument.name, access, self.context, buffer)
                .of_numbers(argument.element.scalar.bytes)
        });
        if self.is_repeatable {
            Dataflow::Repeating(arrays.collect())
        } else {
            Dataflow::Varying(arrays.collect())
        }
    }

    fn copies(&self) -> usize {
        self.copies.len()
    }

    fn select_copy(&mut self, copy: usize) {
        self.copy = copy;
    }

    fn load(&mut self) -> Result<()> {
        self.buffers().load(&self.answers.inputs[TIMED_SEED], TIMED_SEED)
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
        timeline.launch(&self.copies[self.copy].1, &self.context.queue)
    }

    fn compare(&mut self) -> Result<Verdict> {
        self.judge(TIMED_SEED)
    }

    fn shortcuts(&mut self) -> Shortcuts<'_> {
        Shortcuts::OnOutputs
    }
}

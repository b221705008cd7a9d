//! A user's kernel as the harness sees it.

use crate::answers::Answers;
use crate::check::{Findings, Judged};
use crate::kernel::buffers::{Buffers, POISON};
use crate::manifest::argument::Access;
use anyhow::Result;
use common::base::digest;
use common::check::perturb::Perturber;
use common::check::verify::{Verdict, Worst};
use common::cl::{Buffer, Context, Launch, Output, Timeline};
use common::measure::harness::{Evidence, Values, Workload};
use common::results::record::Check;
use std::rc::Rc;

const TIMED_SEED: usize = 0;
const OTHER_SEED: usize = 1;

pub struct Run<'a> {
    context: &'a Context,
    buffers: Buffers,
    /// The timed start of each buffer that is updated in place.
    starts: Vec<Buffer<u8>>,
    /// One for each buffer that is only written.
    perturbers: Vec<Perturber>,
    launch: Launch,
    answers: Rc<Answers>,
    is_repeatable: bool,
    holds_inputs: bool,
    /// The kernel's seconds under the other seed, and how it did.
    probe: Option<(f64, Verdict)>,
}

impl<'a> Run<'a> {
    pub fn new(
        context: &'a Context,
        buffers: Buffers,
        launch: Launch,
        answers: Rc<Answers>,
        is_repeatable: bool,
    ) -> Result<Self> {
        let updated = buffers.all().filter(|(_, argument, _)| argument.is_output());
        let starts = updated.filter_map(|(index, ..)| answers.inputs[TIMED_SEED][index].as_ref());
        let starts = starts.map(|bytes| context.buffer_from(bytes)).collect::<Result<_>>()?;
        let perturbers = buffers.with(Access::Out).map(|_| Perturber::default()).collect();
        Ok(Self {
            context,
            buffers,
            starts,
            perturbers,
            launch,
            answers,
            is_repeatable,
            holds_inputs: false,
            probe: None,
        })
    }

    fn restore(&self) -> Result<()> {
        self.buffers
            .with(Access::Both)
            .zip(&self.starts)
            .try_for_each(|(buffer, start)| buffer.copy_from(start))?;
        self.context.queue.finish()
    }

    fn kernel_seconds(&self) -> Result<f64> {
        Timeline::kernel_seconds(|timeline| timeline.launch(&self.launch, &self.context.queue))
    }

    fn judge(&self, seed: usize) -> Result<Verdict> {
        let (mut outputs, mut inputs) = (Findings::default(), Findings::default());
        for (index, argument, buffer) in self.buffers.all() {
            let (found, start) = (&buffer.to_vec()?, self.answers.inputs[seed][index].as_ref());
            let expected = self.answers.expected.as_ref().and_then(|expected| expected[seed][index].as_ref());
            if let Some(expected) = expected {
                let poison = start.is_none().then_some(POISON[seed]);
                outputs.add(&Judged { argument, found, expected, poison, tolerance: argument.tolerance });
            } else if let Some(expected) = start.filter(|&start| !argument.is_output() && start != found) {
                inputs.add(&Judged { argument, found, expected, poison: None, tolerance: 0.0 });
            }
        }
        let mut verdict = match self.answers.expected {
            Some(_) => outputs.verdict(),
            None => Verdict::Unverified("nothing checks it; add a [reference], or expected files".into()),
        };
        // It comes first, since it may be the cause of a wrong output.
        if let Some(complaint) = inputs.complaint {
            verdict = Verdict::Fail(Check::default(), format!("it changed an input: {complaint}"));
        }
        Ok(verdict)
    }
}

impl Workload for Run<'_> {
    fn reset(&mut self) -> Result<()> {
        if !std::mem::replace(&mut self.holds_inputs, true) {
            self.buffers.load(&self.answers.inputs[TIMED_SEED], TIMED_SEED)?;
            let mut inputs = self.buffers.all().filter(|(_, argument, _)| !argument.is_output());
            return inputs.try_for_each(|(_, argument, buffer)| self.context.freeze(argument.name, buffer));
        }
        self.buffers.with(Access::Out).try_for_each(Buffer::poison)?;
        self.restore()
    }

    /// Its verdict waits for `check`, which can say more than a `Worst` does.
    fn probe(&mut self) -> Result<Option<Worst>> {
        self.holds_inputs = false;
        self.buffers.load(&self.answers.inputs[OTHER_SEED], OTHER_SEED)?;
        self.probe = Some((self.kernel_seconds()?, self.judge(OTHER_SEED)?));
        Ok(None)
    }

    fn runs_singly(&self) -> bool {
        !self.starts.is_empty()
    }

    fn evidence(&self) -> Evidence {
        let written = self.buffers.with(Access::Out).cloned().map(Output::Overwritten);
        let outputs =
            written.chain(self.buffers.with(Access::Both).cloned().map(Output::Updated)).collect::<Vec<_>>();
        if self.is_repeatable && !outputs.is_empty() { Evidence::Outputs(outputs) } else { Evidence::Varying }
    }

    fn before_sample(&mut self) -> Result<()> {
        let mut written = self.buffers.with(Access::Out).zip(&mut self.perturbers);
        written.try_for_each(|(buffer, perturber)| perturber.perturb(buffer, buffer.length()))?;
        drop(written);
        self.restore()
    }

    fn enqueue(&mut self, timeline: &mut Timeline) -> Result<()> {
        timeline.launch(&self.launch, &self.context.queue)
    }

    fn after_sample(&mut self) -> Result<()> {
        self.buffers
            .with(Access::Out)
            .zip(&mut self.perturbers)
            .try_for_each(|(buffer, perturber)| perturber.look(buffer))
    }

    fn digest(&mut self) -> Result<Option<u64>> {
        let outputs = self.buffers.all().filter(|(_, argument, _)| argument.is_output());
        let digests = outputs.map(|(.., buffer)| self.context.digest(buffer)).collect::<Result<Vec<_>>>()?;
        Ok(Some(digest::join(digests)))
    }

    fn check(&mut self) -> Result<Verdict> {
        let mut verdict = self.judge(TIMED_SEED)?;
        let written = self.buffers.all().filter(|(_, argument, _)| argument.access == Some(Access::Out));
        for ((_, argument, _), perturber) in written.zip(&self.perturbers) {
            let left = perturber.survivor.map(|byte| {
                format!("{}[{}] was not computed again", argument.name, byte / argument.element.bytes())
            });
            left.iter().for_each(|reason| verdict.overrule(reason));
        }
        match &self.probe {
            Some((_, Verdict::Fail(_, reason))) => {
                verdict.overrule(&format!("under the second seed, {reason}"))
            }
            Some((_, Verdict::Unverified(reason))) => verdict.doubt(reason.clone()),
            _ => {}
        }
        Ok(verdict)
    }

    fn rough_times(&mut self, sampled_s: f64) -> Result<Option<[f64; 2]>> {
        Ok(self
            .probe
            .as_ref()
            .filter(|_| !self.perturbers.is_empty())
            .map(|&(probe_s, _)| [probe_s, sampled_s]))
    }

    fn time_on(&mut self, values: Values) -> Result<Option<f64>> {
        for buffer in self.buffers.with(Access::Out) {
            values.rewrite(buffer, POISON[TIMED_SEED])?;
        }
        self.restore()?;
        self.kernel_seconds().map(Some)
    }
}

//! A prompt or a generation as the harness sees it.

use crate::check::stages::{Evidence, Replay};
use crate::check::{attention, end_to_end};
use crate::decoder::buffers::Buffers;
use crate::decoder::builder::Builder;
use crate::decoder::seeding::{Contents, Seeder};
use crate::decoder::stages::Stages;
use crate::lists::distinct;
use crate::problem::{Pass, Problem};
use crate::weights::{Weights, widen};
use anyhow::{Context as _, Result};
use common::check::array::{Access, Array};
use common::check::verify::{Verdict, Worst};
use common::cl::{Context, Timeline};
use common::kernel::config::Config;
use common::measure::harness::Measurement;
use common::measure::workload::{Dataflow, Probe, Shortcuts, Workload};

/// Prints a result's line of `llama-bench`'s table.
pub type Announce<'a> = Box<dyn Fn(&Measurement) + 'a>;

pub struct Decoding<'a> {
    context: &'a Context,
    /// The part that is timed.
    problem: Problem,
    timed_share: f64,
    weights: Weights,
    buffers: Buffers,
    seeder: Seeder<'a>,
    /// For each length of a pass. The last pass of a prompt may be shorter.
    stages: Vec<Stages>,
    /// The digests of the caches before any pass.
    earlier_context: Vec<u64>,
    end_to_end_error: Option<f64>,
    announce: Announce<'a>,
}

fn stages_at(stages: &mut [Stages], pass: Pass) -> Result<&mut Stages> {
    let own = stages.iter_mut().find(|own| own.tokens == pass.tokens).context("a pass has no kernels")?;
    own.move_to(pass.position).map(|()| own)
}

impl<'a> Decoding<'a> {
    pub fn new(
        builder: Builder<'a, '_>,
        timed_share: f64,
        announce: Announce<'a>,
        config: &mut Config,
    ) -> Result<Self> {
        let (Builder { target, problem, .. }, context) = (builder, &builder.target.context);
        let (buffers, seeder) = (Buffers::allocate(context, problem)?, Seeder::new(target, problem));
        // The longest comes last, so that `config` describes it.
        let lengths = distinct(problem.passes().rev().take(2).map(|pass| pass.tokens));
        let stages =
            lengths.into_iter().map(|tokens| Stages::build(Builder { tokens, ..builder }, &buffers, config));
        let stages = stages.collect::<Result<Vec<_>>>()?;
        let roundings = || stages.iter().flat_map(|own| &own.summations);
        if roundings().any(|own| own.rounds_a_to_int8) {
            config.note("activations", "rounded to int8 blocks");
        }
        if roundings().any(|own| own.rounds_b_to_bf16) {
            config.note("weights", "rounded to bf16");
        }
        Ok(Self {
            context,
            problem,
            timed_share,
            weights: Weights::new(problem.shape, problem.weights),
            buffers,
            seeder: seeder?,
            stages,
            earlier_context: Vec::new(),
            end_to_end_error: None,
            announce,
        })
    }

    /// So that no pass can live off the keys and values of an earlier run, or read those of a later pass.
    fn poison_new_positions(&self) -> Result<()> {
        self.seeder.fill_caches(
            &self.buffers.attention.caches,
            self.problem.depth..self.problem.context(),
            Contents::Poison,
        )
    }

    fn context_digests(&self) -> Result<Vec<u64>> {
        self.poison_new_positions()?;
        self.buffers
            .attention
            .caches
            .iter()
            .filter(|_| self.problem.depth > 0)
            .map(|cache| self.context.digest(cache))
            .collect()
    }

    fn output(&self) -> Result<(Vec<u16>, Vec<u32>)> {
        Ok((self.buffers.logits.to_vec()?, self.buffers.chosen.to_vec()?))
    }

    /// Runs every pass again, and checks the first, the middle one and, thoroughly, the last.
    fn replay(&mut self) -> Result<Evidence> {
        let (problem, queue, mut evidence) = (self.problem, &self.context.queue, Evidence::default());
        let last = problem.passes().len() - 1;
        self.poison_new_positions()?;
        for (number, pass) in problem.passes().enumerate() {
            let stages = &*stages_at(&mut self.stages, pass)?;
            if [0, last / 2, last].contains(&number) && !evidence.has_failed() {
                let (weights, buffers, evidence) = (&self.weights, &self.buffers, &mut evidence);
                Replay { problem, pass, weights, buffers, stages, queue, evidence }.check(number == last)?;
            } else {
                Timeline::default().launch_all(&stages.launches, queue)?;
            }
        }
        Ok(evidence)
    }
}

impl Workload for Decoding<'_> {
    fn dataflow(&mut self) -> Dataflow<'_> {
        let (context, own) = (self.context, &self.buffers);
        let floats = own.gains.iter().chain(&own.terms).chain([&own.turns]).map(|buffer| buffer.as_bytes());
        let weights = own.matrices.iter().flatten().cloned().chain(floats).chain([own.embedding.as_bytes()]);
        let rows = [
            &own.hidden,
            &own.scaled,
            &own.product,
            &own.gated,
            &own.attention.queries,
            &own.attention.attended,
        ];
        let of_kernels =
            self.stages.iter().flat_map(|stages| &stages.scratch).map(|buffer| buffer.as_bytes());
        let scratch = rows.map(|buffer| buffer.as_bytes()).into_iter().chain(of_kernels);
        let mut arrays = vec![
            Array::device("the prompt", Access::Input, context, &own.prompt),
            Array::device("the logits", Access::Output, context, &own.logits),
            Array::device("the chosen tokens", Access::Output, context, &own.chosen),
        ];
        arrays.extend(weights.map(|buffer| Array::device("weights", Access::Input, context, &buffer)));
        arrays.extend(scratch.map(|buffer| Array::device("activations", Access::Scratch, context, &buffer)));
        Dataflow::Repeating(arrays)
    }

    fn load(&mut self) -> Result<()> {
        self.seeder.fill_inputs(&self.weights, &self.buffers)?;
        self.seeder.fill_caches(&self.buffers.attention.caches, 0..self.problem.depth, Contents::Seeded)?;
        self.earlier_context = self.context_digests()?;
        Ok(())
    }

    fn probe(&mut self) -> Result<Probe> {
        let mut worst = Worst::default();
        for pass in self.problem.passes().rev().take(self.stages.len()) {
            let stages = stages_at(&mut self.stages, pass)?;
            worst = worst.merge(attention::probe(
                self.problem,
                pass,
                stages,
                &self.buffers.attention,
                &self.seeder,
            )?);
        }
        Ok(worst.into())
    }

    fn before_sample(&mut self) -> Result<()> {
        self.poison_new_positions()
    }

    fn enqueue(&mut self, timeline: &mut Timeline) -> Result<()> {
        for pass in self.problem.passes() {
            timeline.launch_all(&stages_at(&mut self.stages, pass)?.launches, &self.context.queue)?;
        }
        Ok(())
    }

    /// The stages vouch for the timed output only because the replay ends in the same bits.
    fn compare(&mut self) -> Result<Verdict> {
        let timed = self.output()?;
        let checksum = timed.0.iter().copied().map(widen).sum::<f64>() / timed.0.len() as f64;
        let mut verdict = self.replay()?.verdict(self.problem, checksum);
        if self.output()? != timed {
            verdict.overrule("the same passes gave other logits or tokens when they ran again");
        }
        self.end_to_end_error = end_to_end::error(self.problem, &self.weights, &self.buffers)?;
        if let Some(error) =
            self.end_to_end_error.filter(|error| error.is_nan() || *error > end_to_end::TOLERANCE)
        {
            verdict.overrule(&format!(
                "from end to end, the logits are off by {:.0}% of their size",
                100.0 * error
            ));
        }
        if self.context_digests()? != self.earlier_context {
            verdict.overrule("a kernel changed the keys or values of an earlier token");
        }
        Ok(verdict)
    }

    fn shortcuts(&mut self) -> Shortcuts<'_> {
        Shortcuts::OnOutputs
    }

    fn timed_share(&self) -> f64 {
        self.timed_share
    }

    fn conclude(&mut self, measurements: &[Measurement], config: &mut Config) -> Result<()> {
        self.end_to_end_error
            .iter()
            .for_each(|error| config.note("end_to_end_error", format!("{:.1}%", 100.0 * error)));
        (self.announce)(&measurements[0]);
        Ok(())
    }
}

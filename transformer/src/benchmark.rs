//! Declares the instances that the command line asks for.

use crate::args::{Args, Layers, Weights};
use crate::attention_alone::AttentionAlone;
use crate::decoder::{self, builder::Builder};
use crate::lists::{Counts, distinct};
use crate::model::shape::{Model, Projection, Shape};
use crate::model::{built_in, hugging_face};
use crate::portion::{self, Fit};
use crate::problem::{Phase, Problem};
use crate::table::{Line, Table};
use crate::workload::Decoding;
use anyhow::{Result, bail, ensure};
use common::device::Device;
use common::kernel::config::Config;
use common::kernel::format::Format;
use common::kernel::knob::Knob;
use common::kernel::target::Target;
use common::measure::harness::{Count, Schedule};
use common::measure::job::Job;
use common::measure::ladder::Ladder;
use common::measure::workload::Workload;
use common::output::layout::{COLUMNS, paragraph};
use common::program::benchmark::Benchmark;
use common::program::cli::{BaselineOrTuned as Variant, CommonArgs, Variant as _};
use common::results::flag::Flag;
use common::results::record::Record;
use common::{say, warn};
use matrix_mul::int4::BLOCK;
use matrix_mul::{Facts, Gemm, Units};
use std::path::Path;

/// Unless it is named, `baseline` runs only on a problem with no more operations than this.
const MOST_FOR_BASELINE: u64 = 1 << 30;
/// About how many times faster than f32's multiply-adds the plain kernels are, and matrix units.
const BASELINE_SPEED: f64 = 0.02;
const MATRIX_SPEED: f64 = 16.0;
/// A prompt that takes so long is bound by arithmetic, so a longer one would be no quicker. The second is for a CPU, before
/// the ladder's own factor.
const FULL_PROMPT_S: [f64; 2] = [0.5, 0.15];
const MOST_TESTS: usize = 10_000;

pub struct Transformer {
    args: Args,
    models: Vec<Model>,
    /// Each with the position of its model.
    problems: Vec<(usize, Problem)>,
    variants: Vec<Variant>,
    table: Table,
}

fn model(name: &str) -> Result<Model> {
    match built_in::find(name) {
        _ if Path::new(name).exists() => hugging_face::read(Path::new(name)),
        Some(model) => Ok(model),
        None => bail!(
            "no model or file is called {name:?}; give a config.json, or choose from {}",
            built_in::names()
        ),
    }
}

fn counts(lists: &[Counts]) -> Vec<usize> {
    distinct(lists.iter().flat_map(|own| own.0.clone()))
}

/// In `llama-bench`'s order.
fn problems(args: &Args, Model { name, shape, window, .. }: &Model) -> Result<Vec<Problem>> {
    let longest_pass = if args.attention_only { usize::MAX } else { args.ubatch_size as usize };
    let prompts = counts(&args.n_prompt).into_iter().map(|tokens| (Phase::Prompt(longest_pass), tokens));
    let generations = distinct(args.batch.iter()).into_iter().flat_map(|&batch| {
        counts(&args.n_gen).into_iter().map(move |tokens| (Phase::Generation(batch as usize), tokens))
    });
    let (tests, depths): (Vec<_>, _) =
        (prompts.chain(generations).filter(|test| test.1 > 0).collect(), counts(&args.n_depth));
    ensure!(!tests.is_empty(), "-p 0 and -n 0 leave nothing to time; give one of them a count of tokens");
    ensure!(
        tests.len() * depths.len() <= MOST_TESTS,
        "these lists make over {MOST_TESTS} tests; shorten them"
    );
    let mut all = Vec::new();
    for weights in args.formats(&[Weights::Bf16]) {
        let ragged =
            Projection::ALL.iter().map(|&own| shape.sides(own)[1]).find(|k| !k.is_multiple_of(BLOCK));
        if let Some(length) = ragged.filter(|_| weights == Format::Int4) {
            bail!(
                "{name} has rows of {length} weights, and int4 comes in blocks of {BLOCK}; use --weights bf16"
            );
        }
        let at_depth = |&depth| {
            tests.iter().map(move |&(phase, tokens)| Problem { shape: *shape, weights, phase, tokens, depth })
        };
        all.extend(depths.iter().flat_map(at_depth));
    }
    if let Some(window) = window.filter(|&window| all.iter().any(|problem| problem.context() > window)) {
        bail!(
            "{name} has a sliding window of {window} tokens, which transformer cannot run; keep -d plus -p or -n within that"
        );
    }
    Ok(all)
}

/// That of the tuned kernels, as a ladder takes it.
fn speed(device: &Device, common: &CommonArgs) -> f64 {
    let layer = Gemm::new(matrix_mul::Shape::square(4096), Format::Bf16);
    if Units::Matrix.plan(Facts::of(device, &common.choices), layer, Config::default()).is_ok() {
        MATRIX_SPEED
    } else {
        1.0
    }
}

impl Transformer {
    fn portion(&self, problem: Problem, variant: Variant, device: &Device) -> Result<Problem> {
        if self.args.attention_only {
            // Only the heads matter, so the rest is made too small to count.
            let shape = Shape { layers: 1, hidden: 8, inner: 8, vocabulary: 8, ..problem.shape };
            return portion::timed(Problem { shape, ..problem }, Some(Layers::All), device, 1.0);
        }
        let speed =
            if variant == Variant::Baseline { BASELINE_SPEED } else { speed(device, &self.args.common) };
        portion::timed(problem, self.args.layers, device, speed)
    }

    fn workload<'a>(
        &'a self,
        model: &'a Model,
        whole: Problem,
        variant: Variant,
        target: &'a Target,
        config: &mut Config,
    ) -> Result<Box<dyn Workload + 'a>> {
        let (device, settings) = (target.device, &config.clone());
        let facts =
            Facts { largest_group: target.largest_group(), ..Facts::of(device, &self.args.common.choices) };
        let problem = self.portion(whole, variant, device)?;
        let builder = Builder {
            target,
            facts,
            variant,
            problem,
            tokens: problem.longest_pass(),
            settings,
            trusts_matrix_units: true,
        };
        target.note_shared_nodes(config);
        if variant == Variant::Tuned {
            target.choose_shape(config);
        }
        if self.args.attention_only {
            if problem.longest_pass() == 1 && device.may_cache(problem.cache_bytes(problem.context()) as u64)
            {
                config.raise(Flag::InCache);
            }
            return Ok(Box::new(AttentionAlone::new(builder, config)?));
        }
        let (timed_layers, layers, fit) =
            (problem.shape.layers, whole.shape.layers, Fit::of(model, whole, device));
        config.note("timed_layers", format!("{timed_layers} of {layers}"));
        config.note("largest_context", format!("{} tokens", fit.context));
        let flags = [
            (timed_layers < layers, Flag::Scaled),
            (timed_layers < layers && device.may_cache(problem.weight_bytes() as u64), Flag::InCache),
            (timed_layers < layers && fit.context < whole.context() as u128, Flag::TooLarge),
        ];
        flags.into_iter().filter(|own| own.0).for_each(|(_, flag)| config.raise(flag));
        let line = Line {
            model,
            problem: whole,
            variant: variant.name(),
            weight_bytes: fit.weight_bytes,
            timed_layers,
            device,
        };
        let announce = Box::new(move |measurement: &_| self.table.add(&line, measurement));
        Ok(Box::new(Decoding::new(builder, timed_layers as f64 / layers as f64, announce, config)?))
    }
}

impl Benchmark for Transformer {
    type Args = Args;

    fn kernels() -> Vec<(&'static str, &'static str)> {
        decoder::kernels()
    }

    fn knobs() -> Vec<Knob> {
        decoder::knobs()
    }

    fn common(args: &Args) -> &CommonArgs {
        &args.common
    }

    fn ladders(args: &Args, device: Option<&Device>) -> Vec<Ladder> {
        let speed = device.map_or(1.0, |device| speed(device, &args.common));
        let is_cpu = device.is_some_and(Device::is_cpu);
        let (full_s, generations) =
            (FULL_PROMPT_S[usize::from(is_cpu)], if is_cpu { &["-n 8"] } else { &["-n 16"] });
        let layers = args.layers.map_or(String::new(), |layers| match layers {
            Layers::All => "--layers all".into(),
            Layers::UpTo(most) => format!("--layers {most}"),
        });
        let of_format = |format: Format| {
            let shared = |other: &str| format!("--weights {} {other} 0 -r 3 {layers}", format.name());
            let prompts = Ladder::new("tuned", &shared("-n"), &["-p 64", "-p 128", "-p 512"], full_s);
            [Ladder { speed, ..prompts }, Ladder::new("tuned", &shared("-p"), generations, 0.0)]
        };
        args.formats(&[Weights::Bf16, Weights::Int4]).into_iter().flat_map(of_format).collect()
    }

    fn new(args: Args) -> Result<Self> {
        let models = distinct(&args.model).into_iter().map(|name| model(name)).collect::<Result<Vec<_>>>()?;
        let mut all = Vec::new();
        for (position, model) in models.iter().enumerate() {
            if models[..position].iter().all(|other| (&other.name, other.shape) != (&model.name, model.shape))
            {
                all.extend(problems(&args, model)?.into_iter().map(|problem| (position, problem)));
            }
            model
                .left_out
                .iter()
                .for_each(|work| warn!("{} also has {work}, which this run leaves out", model.name));
        }
        if args.batch != [1] && counts(&args.n_gen) == [0] {
            warn!("--batch does nothing with -n 0, since a prompt is always one sequence");
        }
        Ok(Self { variants: args.common.variants()?, args, models, problems: all, table: Table::default() })
    }

    /// It is enough that one of the problems fits. The results of the others say why they do not.
    fn admit(&self, device: &Device) -> Result<()> {
        let mut outcomes =
            self.problems.iter().map(|&(_, problem)| self.portion(problem, Variant::Tuned, device).map(drop));
        outcomes.clone().find(Result::is_ok).or_else(|| outcomes.next()).unwrap_or(Ok(()))
    }

    fn jobs(&self) -> Vec<Job<'_>> {
        let schedule = Schedule::Batches(Count::Samples(self.args.repetitions));
        let of_problem = |&(model, problem): &(usize, Problem)| {
            let is_small = problem.work().flops <= MOST_FOR_BASELINE;
            let runs = move |variant: &&Variant| {
                **variant == Variant::Tuned || is_small || !self.args.common.variant.is_empty()
            };
            self.variants.iter().filter(runs).map(move |&variant| {
                let model = &self.models[model];
                let instance =
                    if self.args.attention_only { Problem::attention_instance } else { Problem::instance };
                Job::new(vec![instance(problem, model, variant.name())], schedule, move |target, config| {
                    self.workload(model, problem, variant, target, config)
                })
            })
        };
        self.problems.iter().flat_map(of_problem).collect()
    }

    /// `--headline` has problems of its own, so this goes by the records.
    fn comment(&self, device: &'static Device, records: &[Record]) {
        let is_timed = |weights: &Format| {
            records.iter().any(|record| record.params.get("weights").is_some_and(|own| own == weights.name()))
        };
        let fit = |&(model, problem): &(usize, Problem)| {
            let model = &self.models[model];
            [Format::Bf16, Format::Int4].into_iter().filter(is_timed).map(move |weights| {
                Fit::of(model, Problem { weights, ..problem }, device).sentence(
                    &model.name,
                    weights,
                    problem.sequences(),
                )
            })
        };
        for sentence in distinct(self.problems.iter().flat_map(fit)) {
            say!("{}", paragraph(COLUMNS, &sentence, ["", "  "]));
        }
    }
}

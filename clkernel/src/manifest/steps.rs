//! A pipeline with its repeats unrolled, for some sizes and knobs.

use crate::manifest::argument::{Access, Argument};
use crate::manifest::expression::{Expression, Scope};
use crate::manifest::pipeline::{Body, Kernel, Operands, Pipeline, Stage};
use anyhow::Result;
use common::cl::Grid;
use std::rc::Rc;

/// Each launch has a kernel object of its own, with its arguments set.
const MOST_REPEATS: usize = 1 << 16;

/// One launch.
#[derive(Clone)]
pub struct Step {
    /// Among the pipeline's kernels.
    pub kernel: usize,
    pub grid: Grid,
    pub offset: [usize; 3],
    /// With the indices of the repeats around it.
    pub scope: Rc<Scope>,
    /// For each buffer's name, the position of the buffer that has it by now.
    pub holders: Rc<[usize]>,
}

#[derive(Clone)]
pub struct Steps {
    pub all: Vec<Step>,
    /// As they are after the last swap.
    pub holders: Rc<[usize]>,
    repeats: usize,
}

fn sizes(sides: &[Expression], least: usize, scope: &Scope) -> Result<[usize; 3]> {
    let mut sizes = [least; 3];
    for (size, side) in sizes.iter_mut().zip(sides) {
        *size = side.at_least(least as i64, scope)?;
    }
    let count = sizes.iter().try_fold(1usize, |count, &size| count.checked_mul(size.max(1)));
    count
        .filter(|&count| count < 1 << 48)
        .map(|_| sizes)
        .ok_or_else(|| sides[0].place.error("the count of work-items overflows; use smaller sizes"))
}

fn grid(kernel: &Kernel, scope: &Scope) -> Result<Grid> {
    let is_pipelined = !matches!(kernel.operands, Operands::All);
    if let Some(empty) = kernel.global.iter().find(|side| is_pipelined && side.whole(scope).ok() == Some(0)) {
        return Err(empty.error(format!(
            "the result is 0, so nothing would run; if that is meant, give the stage repeat = \"{} > 0\"",
            empty.text()
        )));
    }
    let items = sizes(&kernel.global, 1, scope)?;
    for (key, sides) in [("local", &kernel.local), ("offset", &kernel.offset)] {
        if let Some(first) = sides.first() {
            first.place.require(sides.len() == kernel.global.len(), || {
                format!("{key} must have as many sides as global")
            })?;
        }
    }
    let Some(first) = kernel.local.first() else { return Ok(Grid { items, group: None }) };
    let group = sizes(&kernel.local, 1, scope)?;
    match items.iter().zip(group).find(|(items, group)| !items.is_multiple_of(*group)) {
        Some((items, side)) => Err(first.place.error(format!(
            "a global size of {items} is no multiple of the local size {side}; change one, or write round_up(…, {side})"
        ))),
        None => Ok(Grid { items, group: Some(group) }),
    }
}

fn check_swaps(stage: &Stage, arguments: &[Argument]) -> Result<()> {
    for pair in &stage.swaps {
        let [first, second] = pair.map(|index| &arguments[index]);
        if let Some(fixed) =
            [first, second].iter().find(|own| !own.is_buffer() || own.access == Some(Access::In))
        {
            return Err(stage
                .place
                .error(format!("{} cannot be swapped; make its access both, out or scratch", fixed.name)));
        }
        let shape = |own: &Argument| (own.bytes, own.stride, own.element(), own.image.clone());
        stage.place.require(shape(first) == shape(second), || {
            format!("{} and {} are swapped, so give them the same type and length", first.name, second.name)
        })?;
    }
    Ok(())
}

impl Steps {
    pub fn new(pipeline: &Pipeline, arguments: &[Argument], scope: &Scope) -> Result<Self> {
        let mut steps = Self { all: Vec::new(), holders: (0..arguments.len()).collect(), repeats: 0 };
        steps.unroll(pipeline, &pipeline.stages, arguments, &Rc::new(scope.clone()))?;
        pipeline.stages[0].place.require(
            !steps.all.is_empty(),
            || "every stage repeats 0 times, so nothing runs; use larger sizes",
        )?;
        Ok(steps)
    }

    fn unroll(
        &mut self,
        pipeline: &Pipeline,
        stages: &[Stage],
        arguments: &[Argument],
        outer: &Rc<Scope>,
    ) -> Result<()> {
        for stage in stages {
            check_swaps(stage, arguments)?;
            let is_taken =
                |name: &&String| outer.has(name) || arguments.iter().any(|argument| argument.name == *name);
            if let Some(name) = stage.index.as_ref().filter(is_taken) {
                return Err(stage.place.error(format!("the name {name} is taken; choose another index")));
            }
            for index in 0..stage.repeat.as_ref().map_or(Ok(1), |repeat| repeat.at_least(0, outer))? {
                self.repeats += 1;
                stage.place.require(self.repeats <= MOST_REPEATS, || {
                    format!("the stages run over {MOST_REPEATS} times in all; repeat fewer")
                })?;
                let mut scope = Rc::clone(outer);
                stage.index.iter().for_each(|name| Rc::make_mut(&mut scope).set(name, index as i64));
                match &stage.body {
                    Body::Stages(inner) => self.unroll(pipeline, inner, arguments, &scope)?,
                    &Body::Kernel(kernel) => self.all.push(Step {
                        grid: grid(&pipeline.kernels[kernel], &scope)?,
                        offset: sizes(&pipeline.kernels[kernel].offset, 0, &scope)?,
                        holders: Rc::clone(&self.holders),
                        kernel,
                        scope,
                    }),
                }
                stage
                    .swaps
                    .iter()
                    .for_each(|&[first, second]| Rc::make_mut(&mut self.holders).swap(first, second));
            }
        }
        Ok(())
    }
}

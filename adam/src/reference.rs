//! The answer in f64.

use crate::problem::{Input, Problem};

/// Elements advance side by side, so that the divider is never idle.
pub const LANES: usize = 8;

/// Where an element's p ends, and what its error may grow with.
#[derive(Clone, Copy)]
pub struct Journey {
    pub p: f64,
    pub furthest: f64,
    pub distance: f64,
}

pub struct Reference<'a> {
    problem: &'a Problem,
    input: &'a Input,
    /// 1 / (1 - beta^t) for both betas.
    corrections: Vec<[f64; 2]>,
    /// beta^(all steps) for both betas.
    survival: [f64; 2],
}

impl<'a> Reference<'a> {
    pub fn new(problem: &'a Problem, input: &'a Input) -> Self {
        let betas = [problem.constants.beta1, problem.constants.beta2].map(f64::from);
        let corrections = (1..=problem.steps).map(|t| betas.map(|beta| 1.0 / (1.0 - beta.powf(t.into()))));
        let survival = betas.map(|beta| beta.powf(problem.total_steps() as f64));
        Self { problem, input, corrections: corrections.collect(), survival }
    }

    fn gradient(&self, index: usize) -> f64 {
        f64::from(self.input.g[index]) / f64::from(self.problem.constants.grad_scale)
    }

    /// m has a closed form, so every element can be checked however many steps there were.
    pub fn m(&self, index: usize) -> f64 {
        self.survival[0] * f64::from(self.input.m[index]) + (1.0 - self.survival[0]) * self.gradient(index)
    }

    pub fn v(&self, index: usize) -> f64 {
        self.survival[1] * f64::from(self.input.v[index])
            + (1.0 - self.survival[1]) * self.gradient(index).powi(2)
    }

    /// Takes up to `LANES` elements through every step.
    pub fn journeys(&self, indices: &[usize]) -> [Journey; LANES] {
        let constants = self.problem.constants;
        let [beta1, beta2, step_size, decay, epsilon] =
            [constants.beta1, constants.beta2, constants.step_size, constants.decay, constants.epsilon]
                .map(f64::from);
        let (inside, outside) = if constants.mode == 0 { (epsilon, 0.0) } else { (0.0, epsilon) };
        let indices: [usize; LANES] = std::array::from_fn(|lane| indices[lane.min(indices.len() - 1)]);
        let load = |array: &[f32]| indices.map(|index| f64::from(array[index]));
        let (mut p, mut m, mut v) = (load(&self.input.p), load(&self.input.m), load(&self.input.v));
        let s = indices.map(|index| self.gradient(index));
        let (mut furthest, mut distance) = (p, [0.0; LANES]);
        for _ in 0..self.problem.repeat {
            for [m_correction, v_correction] in &self.corrections {
                for i in 0..LANES {
                    m[i] = beta1 * m[i] + (1.0 - beta1) * s[i];
                    v[i] = beta2 * v[i] + (1.0 - beta2) * s[i] * s[i];
                    let d = (v[i] * v_correction + inside).sqrt() + outside;
                    let change = step_size * (m[i] * m_correction / d + decay * p[i]);
                    p[i] -= change;
                    distance[i] += change.abs();
                    furthest[i] = if p[i].abs() > furthest[i] { p[i].abs() } else { furthest[i] };
                }
            }
        }
        std::array::from_fn(|i| Journey { p: p[i], furthest: furthest[i], distance: distance[i] })
    }
}

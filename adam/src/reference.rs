//! The answer in f64, with a bound on how far rounding can carry f32 from it.

use crate::args::Constants;
use crate::problem::{Element, Problem};

/// Elements advance side by side, so that the divider is never idle.
pub const LANES: usize = 8;
/// Two roundings to nearest.
const EPSILON: f64 = f32::EPSILON as f64;
/// What a device that flushes subnormals can lose in a step.
const UNDERFLOW: f64 = f32::MIN_POSITIVE as f64;
/// The roundings in one quotient, root and product, with the few ulps that OpenCL allows each.
const QUOTIENT_ERROR: f64 = 8.0 * EPSILON;
/// OpenCL allows `pown` 16 ulps.
const POWER_ERROR: f64 = 8.0 * EPSILON;

#[derive(Clone, Copy, Default)]
pub struct Bounded {
    pub value: f64,
    /// The most that a right f32 kernel can be off.
    pub error: f64,
    /// The size that errors are reported against.
    pub scale: f64,
}

struct Step {
    /// 1 / (1 - beta^t) for both betas.
    corrections: [f64; 2],
    /// The relative error of m̂ / d, apart from what m and v bring.
    ratio_error: f64,
    /// The v below which the corrected v may underflow.
    least_v: f64,
}

pub struct Reference {
    constants: Constants,
    launches: u64,
    total_steps: f64,
    steps: Vec<Step>,
    /// beta^(all steps) for both betas.
    survival: [f64; 2],
}

impl Reference {
    pub fn new(problem: &Problem) -> Self {
        let (constants, total_steps) = (problem.constants, problem.total_steps() as f64);
        let betas = [constants.beta1, constants.beta2].map(f64::from);
        let step = |t: u32| {
            let corrections @ [first, second] = betas.map(|beta| 1.0 / (1.0 - beta.powf(t.into())));
            // 1 - beta^t cancels, which magnifies the error of the power.
            let ratio_error = QUOTIENT_ERROR + POWER_ERROR * ((first - 1.0) + (second - 1.0) / 2.0);
            Step { corrections, ratio_error, least_v: UNDERFLOW * first * first / second }
        };
        let survival = betas.map(|beta| beta.powf(total_steps));
        Self {
            constants,
            launches: problem.repeat,
            total_steps,
            steps: (1..=problem.steps).map(step).collect(),
            survival,
        }
    }

    fn gradient(&self, element: Element) -> f64 {
        f64::from(element.g) / f64::from(self.constants.grad_scale)
    }

    /// A moving average has a closed form. Each step rounds it twice, and those errors fade as it does.
    fn average(&self, which: usize, start: f32, target: f64) -> Bounded {
        let (kept, beta) = (self.survival[which], [self.constants.beta1, self.constants.beta2][which]);
        let (old, new) = (kept * f64::from(start), (1.0 - kept) * target);
        let memory = self.total_steps.min(1.0 / f64::from(1.0 - beta));
        let size = old.abs() + new.abs();
        let error = EPSILON * (self.total_steps * old.abs() + memory * new.abs())
            + QUOTIENT_ERROR * size
            + 2.0 * memory * UNDERFLOW;
        // Near the subnormals f32 has no relative accuracy.
        Bounded { value: old + new, error, scale: size.max(1e-30) }
    }

    pub fn m(&self, element: Element) -> Bounded {
        self.average(0, element.m, self.gradient(element))
    }

    pub fn v(&self, element: Element) -> Bounded {
        self.average(1, element.v, self.gradient(element).powi(2))
    }

    /// How much of p's starting value is left at the end.
    pub fn p_survival(&self) -> f64 {
        (1.0 - f64::from(self.constants.step_size) * f64::from(self.constants.decay)).powf(self.total_steps)
    }

    /// Takes up to `LANES` elements through every step, carrying the errors of m, v and p along.
    pub fn p(&self, elements: &[Element]) -> impl Iterator<Item = Bounded> + use<> {
        let Constants { beta1, beta2, step_size, decay, epsilon, mode, .. } = self.constants;
        let [beta1, beta2, step_size, decay, epsilon] =
            [beta1, beta2, step_size, decay, epsilon].map(f64::from);
        let (inside, outside) = if mode == 0 { (epsilon, 0.0) } else { (0.0, epsilon) };
        let lanes: [Element; LANES] = std::array::from_fn(|lane| elements[lane.min(elements.len() - 1)]);
        let load = |field: fn(Element) -> f32| lanes.map(|element| f64::from(field(element)));
        let (mut p, mut m, mut v) =
            (load(|element| element.p), load(|element| element.m), load(|element| element.v));
        let (s, shrink) = (lanes.map(|element| self.gradient(element)), step_size * decay);
        let ([mut p_error, mut m_error, mut v_error], mut furthest) = ([[0.0; LANES]; 3], p.map(f64::abs));
        for _ in 0..self.launches {
            for &Step { corrections: [m_correction, v_correction], ratio_error, least_v } in &self.steps {
                for i in 0..LANES {
                    // Roundings go by the terms, which may cancel.
                    let m_size = beta1 * m[i].abs() + (1.0 - beta1) * s[i].abs();
                    m[i] = beta1 * m[i] + (1.0 - beta1) * s[i];
                    v[i] = beta2 * v[i] + (1.0 - beta2) * s[i] * s[i];
                    m_error[i] = beta1 * m_error[i] + (EPSILON * m_size + UNDERFLOW);
                    v_error[i] = beta2 * v_error[i] + (EPSILON * v[i] + UNDERFLOW);
                    let (d, guarded_v) = ((v[i] * v_correction + inside).sqrt() + outside, v[i] + UNDERFLOW);
                    // One division serves both quotients.
                    let inverse = 1.0 / (d * guarded_v);
                    let gain = step_size * m_correction * inverse * guarded_v;
                    let shares = ratio_error + 0.5 * (v_error[i] + least_v) * inverse * d;
                    let before = p[i].abs();
                    p[i] -= gain * m[i] + shrink * p[i];
                    p_error[i] = (1.0 - shrink) * p_error[i]
                        + gain * (m_error[i] + m_size * shares)
                        + EPSILON * (0.5 * p[i].abs() + 2.0 * shrink * before);
                    furthest[i] = if p[i].abs() > furthest[i] { p[i].abs() } else { furthest[i] };
                }
            }
        }
        // p stays within 2 under the default constants; others can carry it to where ulps are larger.
        (0..elements.len()).map(move |i| Bounded {
            value: p[i],
            error: p_error[i],
            scale: (furthest[i] / 2.0).max(1.0),
        })
    }
}

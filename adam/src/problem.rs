//! What is to be computed: sizes, work counts and the input.

use crate::args::{Args, Constants};
use anyhow::{Context, Result, ensure};
use common::check::verify::below_one;
use common::cl::admission::Demand;
use common::fields;
use common::measure::instance::Instance;
use common::results::record::Work;
use common::results::role::{FMA_PEAK, Group, Quantity, Role};
use common::results::sensors::Resource;
use rayon::prelude::*;

/// Four arrays are read and three written.
const BYTES_PER_ELEMENT: u64 = 28;
/// The operations in one step of the formula, less those that are the same for all elements or steps.
const FLOPS_PER_STEP: u64 = 13;

#[derive(Clone, Copy)]
pub struct Problem {
    pub size: usize,
    pub steps: u32,
    pub repeat: u64,
    pub constants: Constants,
}

#[derive(Clone, Copy)]
pub struct Element {
    pub p: f32,
    pub m: f32,
    pub v: f32,
    pub g: f32,
}

pub struct Input {
    pub p: Vec<f32>,
    pub m: Vec<f32>,
    pub v: Vec<f32>,
    pub g: Vec<f32>,
}

impl Problem {
    pub fn new(args: &Args) -> Result<Self> {
        let ((size, steps), repeat) =
            args.size.zip(args.steps).zip(args.repeat).context("give three counts")?;
        let constants = args.constants;
        ensure!(
            constants.step_size * constants.decay <= 1.0,
            "--decay times --step-size is over 1, so each step would flip p's sign; lower one of them"
        );
        Ok(Self { size: size.try_into()?, steps: steps as u32, repeat, constants })
    }

    pub fn total_steps(&self) -> u64 {
        u64::from(self.steps) * self.repeat
    }

    pub fn instance(&self, variant: &'static str) -> Instance {
        let size = self.size as u64;
        let work = Work::new(
            size.saturating_mul(BYTES_PER_ELEMENT),
            size.saturating_mul(FLOPS_PER_STEP * u64::from(self.steps)),
        );
        let mut params = fields! { "size" => size, "steps" => self.steps, "mode" => self.constants.mode };
        params.extend(self.constants.unusual());
        let role = match self.steps {
            1 => Role::new(Group::Kernel, Quantity::Bytes)
                .figure("Adam, 1 step")
                .titled("Adam optimiser, one step")
                .bound_by(Resource::Memory),
            _ => Role::new(Group::Kernel, Quantity::Operations)
                .figure("Adam")
                .titled("Adam optimiser, many steps")
                .under(FMA_PEAK)
                .bound_by(Resource::VectorUnits),
        };
        Instance::new("adam", variant, params, work, role.in_format("f32").rising_with("size"))
    }

    pub fn demand(size: u64) -> Demand {
        // With the tuned kernel's padding, and one array of the probe's.
        let array = 4 * (u128::from(size) + 128);
        Demand { largest_buffer: array, device: 4 * array, host: 5 * array }
    }
}

impl Input {
    pub fn element(&self, index: usize) -> Element {
        Element { p: self.p[index], m: self.m[index], v: self.v[index], g: self.g[index] }
    }

    pub fn generate(size: usize) -> Self {
        let mut generator = rand_mt::Mt::new(19937);
        // The generator is serial, but the page faults, which take longer, need not be.
        let [mut m, mut v, mut g, mut p] =
            [(); 4].map(|()| rayon::iter::repeat_n(0.0, size).collect::<Vec<_>>());
        for index in 0..size {
            for array in [&mut m, &mut v, &mut g, &mut p] {
                array[index] = below_one(generator.next_u32() as f32 / 4_294_967_296.0);
            }
        }
        Self { p, m, v, g }
    }
}

#[test]
fn input_starts_as_the_originals_does() {
    let input = Input::generate(1);
    assert_eq!(
        [input.m[0], input.v[0], input.g[0], input.p[0]],
        [0.33778882, 0.04767066, 0.8131122, 0.24954832]
    );
}

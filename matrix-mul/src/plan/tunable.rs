//! The two variants that have knobs, in every format.

use crate::plan::data::Plan;
use crate::plan::facts::Product;
use crate::plan::layer::peak::PeakPlan;
use crate::plan::{knobs, layer, tensor, tuned};
use anyhow::Result;
use common::build::config::Config;
use common::build::knob::Knob;
use common::tune::space::{Axis, Knobs, describe};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tunable {
    Tuned,
    Tensor,
}

fn note_shape(product: Product, config: &mut Config) {
    config.note("kernel_shape", if product.facts.cpu_shaped { "cpu" } else { "gpu" });
}

impl Tunable {
    pub fn plan(self, product: Product, mut config: Config) -> Result<Plan> {
        if self == Self::Tuned {
            note_shape(product, &mut config);
        }
        match (self, product.format.is_narrow()) {
            (Self::Tuned, false) => tuned::plan(product, config),
            (Self::Tensor, false) => tensor::plan(product, config),
            (Self::Tensor, true) => layer::tensor::plan(product, config),
            _ if product.facts.cpu_shaped => {
                layer::cpu::plan(product, layer::cpu::Unit::chosen(product, &mut config)?, config)
            }
            _ => layer::gpu::plan(product, config),
        }
    }

    /// The instruction rate of the unit that it uses in a narrow format.
    pub fn peak(self, product: Product, operations: u64, mut config: Config) -> Result<PeakPlan> {
        if self == Self::Tensor {
            return layer::tensor::peak(product, operations, config);
        }
        note_shape(product, &mut config);
        match product.facts.cpu_shaped {
            true => {
                layer::cpu::peak(product, layer::cpu::Unit::chosen(product, &mut config)?, operations, config)
            }
            false => Ok(layer::gpu::peak(product, operations, config)),
        }
    }

    /// What the cost model would try, the best first.
    pub fn promising(self, product: Product) -> Vec<Knobs> {
        match (self, product.format.is_narrow()) {
            (Self::Tuned, false) => tuned::promising(product),
            (Self::Tensor, false) => tensor::promising(product),
            (Self::Tensor, true) => layer::tensor::promising(product),
            (Self::Tuned, true) => Vec::new(),
        }
    }

    /// Names the shapes that one tuning serves: those that have the same defaults.
    pub fn family(self, product: Product) -> Result<String> {
        if self == Self::Tuned && !product.format.is_narrow() {
            return Ok(tuned::family(product));
        }
        let usual = self.plan(product, Config::default())?;
        let unit = usual.config.fields.get("unit").and_then(|unit| unit.as_str());
        let shared = axes(&usual).into_iter().filter(|axis| !knobs::is_bound_to_shape(&axis.name));
        Ok(format!(
            "{} {}, {}{}",
            unit.unwrap_or(if self == Self::Tensor { "tensor" } else { "gpu" }),
            describe(&shared.map(|axis| (axis.name, axis.value)).collect()),
            product.format.name(),
            if product.facts.portable { ", portable" } else { "" }
        ))
    }
}

/// Every choice that went into a plan.
pub fn axes(plan: &Plan) -> Vec<Axis> {
    let axis = |&knob: &Knob| Some(Axis::new(knob, plan.config.fields.get(knob.name)?.as_u64()? as usize));
    plan.config.chosen.iter().filter_map(axis).collect()
}

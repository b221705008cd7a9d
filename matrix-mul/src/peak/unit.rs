//! The instruction rate of the vector units, or of the matrix units, in a narrow format.

use crate::check::layer::peak::Resident;
use crate::check::problem::Problem;
use crate::launch::kernels::Kernels;
use crate::launch::operands::Operands;
use crate::plan::facts::Product;
use crate::plan::tunable::Tunable;
use crate::problem::{format_param, rate_unit, titled};
use crate::workload::{OnDevice, silence};
use anyhow::Result;
use common::build::config::Config;
use common::build::format::Format;
use common::build::target::Target;
use common::fields;
use common::measure::case::Case;
use common::measure::harness::Workload;
use common::results::record::Work;
use common::results::role::{Group, Quantity, Role};
use common::results::sensors::Resource;
use std::rc::Rc;

/// The name of the figure, which a variant's products name as their ceiling.
pub fn figure(variant: Tunable, format: Format) -> String {
    titled(if variant == Tunable::Tensor { "Matrix-unit peak" } else { "Vector peak" }, format)
}

pub fn resource(variant: Tunable) -> Resource {
    if variant == Tunable::Tensor { Resource::MatrixUnits } else { Resource::VectorUnits }
}

/// Either takes a GPU about a millisecond at the usual 2^20 lanes.
fn operations(variant: Tunable, lanes: usize) -> u64 {
    (lanes as u64) << if variant == Tunable::Tensor { 20 } else { 16 }
}

pub fn case(variant: Tunable, lanes: usize, format: Format) -> Case {
    let mut params = fields! { "lanes" => lanes };
    params.extend(format_param(format));
    let (name, variant_name, words) = match variant {
        Tunable::Tensor => ("matrix-peak", "tensor", "peak, matrix units"),
        Tunable::Tuned => ("vector-peak", "tuned", "peak"),
    };
    let role = Role::new(Group::Peak, Quantity::Operations)
        .in_format(format.name())
        .bound_by(resource(variant))
        .figure(&figure(variant, format))
        .titled(&format!("{} {words}", format.name()));
    let work = Work { bytes: 0, flops: operations(variant, lanes) };
    Case { unit: rate_unit(format), ..Case::new(name, variant_name, params, work, role) }
}

pub fn workload<'a>(
    target: &'a Target,
    variant: Tunable,
    product: Product,
    lanes: usize,
    config: &mut Config,
) -> Result<Box<dyn Workload + 'a>> {
    let peak = variant.peak(product, operations(variant, lanes), config.clone())?;
    let problem = Rc::new(Resident::new(product.format, &peak));
    let operands = Operands::allocate(&target.context, problem.lengths())?;
    let kernels = Kernels::build(target, &peak.plan, &operands.arguments(), config)?;
    Ok(Box::new(OnDevice::new(problem, operands, kernels, silence())))
}

/// The bytes of its sums.
pub fn bytes(variant: Tunable, product: Product, lanes: usize, config: Config) -> u128 {
    variant
        .peak(product, operations(variant, lanes), config)
        .map_or(0, |peak| (4 * peak.tasks * peak.block.m * peak.block.n) as u128)
}

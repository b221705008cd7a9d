//! The rate of a family's own instructions, on operands that stay in the nearest memory.

use crate::check::peak::Resident;
use crate::gemm::Gemm;
use crate::launch::kernels::Kernels;
use crate::plan::facts::Facts;
use crate::plan::family::Units;
use crate::self_test;
use crate::workload::OnDevice;
use anyhow::Result;
use common::fields;
use common::kernel::config::Config;
use common::kernel::target::Target;
use common::measure::instance::Instance;
use common::results::record::Work;
use common::results::role::Role;
use std::rc::Rc;

/// Either takes a GPU about a millisecond at the usual 2^20 lanes.
fn operations(units: Units, lanes: usize) -> u64 {
    (lanes as u64) << if units == Units::Matrix { 20 } else { 16 }
}

pub fn instance(units: Units, lanes: usize, role: Role) -> Instance {
    let (name, variant) =
        if units == Units::Matrix { ("matrix-peak", "tensor") } else { ("vector-peak", "tuned") };
    Instance::new(name, variant, fields! { "lanes" => lanes }, Work::new(0, operations(units, lanes)), role)
}

/// How many it writes.
pub fn sums(units: Units, facts: Facts, gemm: Gemm, lanes: usize, config: Config) -> usize {
    units
        .plan_peak(facts, gemm, operations(units, lanes), config)
        .map_or(0, |peak| peak.tasks * peak.block.m * peak.block.n)
}

pub fn workload<'a>(
    target: &'a Target,
    units: Units,
    facts: Facts,
    gemm: Gemm,
    lanes: usize,
    config: &mut Config,
) -> Result<OnDevice<'a>> {
    let peak = units.plan_peak(facts, gemm, operations(units, lanes), config.clone())?;
    let (untouched, problem) = (config.clone(), || Rc::new(Resident::new(gemm, &peak)) as _);
    OnDevice::new(&target.context, peak.bytes(gemm), 1, problem, |operands| {
        let built = Kernels::build(target, &peak.plan, operands, config);
        self_test::require(target, units, facts, gemm, &untouched).and(built)
    })
}

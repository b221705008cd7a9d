//! A tiny product that runs before kernels which we could not try on this hardware. If it goes wrong, the fault is more likely
//! ours than the device's, so the variant is unsupported and has not failed.

use crate::check::inputs::Input;
use crate::check::reference::Reference;
use crate::gemm::Gemm;
use crate::launch::kernels::Kernels;
use crate::plan::data::Plan;
use crate::plan::facts::Facts;
use crate::plan::family::Units;
use crate::workload::OnDevice;
use anyhow::{Result, bail};
use common::check::verify::Verdict;
use common::kernel::config::Config;
use common::kernel::target::Target;
use common::measure::workload::{Probe, Workload};
use common::results::outcome::SELF_TEST_FAILED;
use common::unsupported;
use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

thread_local! {
    /// The devices, each with a test's options.
    static PASSED: RefCell<BTreeSet<(u32, String)>> = RefCell::default();
}

/// The probes' exact answers are those that the instructions' model gives.
fn run(target: &Target, gemm: Gemm, mut plan: Plan) -> Result<()> {
    // A user's edit is judged by the checks, as ever.
    plan.config.ignores_edits = true;
    let problem = || Rc::new(Reference::new(gemm, Input::usual(gemm).matrices(gemm))) as _;
    let mut workload = OnDevice::new(&target.context, gemm.bytes(), 1, problem, |operands| {
        Kernels::build(target, &plan, operands, &mut Config::default())
    })?;
    match workload.probe()? {
        Probe::Ran(Verdict::Fail(_, reason)) => bail!(reason),
        _ => Ok(()),
    }
}

/// Passes at once where the product's family has no self-test.
pub fn require(target: &Target, units: Units, facts: Facts, gemm: Gemm, config: &Config) -> Result<()> {
    let Some(self_test) = units.family(facts, gemm, &mut config.clone())?.self_test else { return Ok(()) };
    let (gemm, plan) = self_test(facts, gemm.dequantised(), config)?;
    let key = (target.device.record.index, plan.config.options());
    if PASSED.with_borrow(|passed| passed.contains(&key)) {
        return Ok(());
    }
    if let Err(error) = run(target, gemm, plan) {
        // Tables show only a reason's first line, and the file keeps a compiler's log too.
        unsupported!(
            "{SELF_TEST_FAILED}, which may be clmark's fault; please run `clmark selftest`, and send us its file\n{error:#}"
        );
    }
    PASSED.with_borrow_mut(|passed| passed.insert(key));
    Ok(())
}

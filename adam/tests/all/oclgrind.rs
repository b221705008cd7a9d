//! The kernels have no race and stay in bounds, on Oclgrind.

use common::testing::Executable;

const ADAM: Executable = common::program!("adam");

#[test]
fn every_kernel_is_clean_on_oclgrind() {
    for choice in
        ["", "--mode 1", "--kernel-shape gpu --set width=4", "--kernel-shape cpu --set span=4,ahead=2"]
    {
        ADAM.with(&format!("301 3 1 {choice}")).simulated().run().is_clean();
    }
}

#[test]
fn a_planted_overrun_is_reported_on_oclgrind() {
    let run = ADAM.with("301 1 1 --variant baseline").mutate("baseline.cl", "i < size", "i <= size");
    assert!(run.simulated().run().simulator_log().contains("Invalid write"));
}

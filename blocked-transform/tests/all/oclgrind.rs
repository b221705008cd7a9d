//! The kernels have no race and stay in bounds, on Oclgrind.

use common::testing::Executable;

const TRANSFORM: Executable = common::program!("blocked-transform");

#[test]
fn every_kernel_is_clean_on_oclgrind() {
    for choice in ["--kernel-shape cpu --set paired_rounds=1", "--kernel-shape gpu --set queues=2"] {
        let arguments = format!("--size 307 --block-size 101 --iterations 5 --num-runs 1 {choice}");
        TRANSFORM.with(&arguments).simulated().run().is_clean();
    }
}

//! The kernels have no race and stay in bounds, on Oclgrind.

use common::testing::Executable;

const STREAM: Executable = common::program!("babelstream");

#[test]
fn every_kernel_is_clean_on_oclgrind() {
    for choice in [
        "",
        "--float --kernel-shape gpu --set dot_group=64",
        "--kernel-shape cpu --set span=4,streams=4,nstream_abreast=0,dot_chain=4,dot_batches=2",
    ] {
        STREAM.with(&format!("-s 1031 -n 2 -o All {choice}")).simulated().run().is_clean();
    }
    for arguments in ["--latency -s 4096", "--memory 0.1% --kernel-shape gpu"] {
        STREAM.with(arguments).simulated().run().is_clean();
    }
}

#[test]
fn a_planted_race_is_reported_on_oclgrind() {
    let run = STREAM.with("-s 1031 -n 2 -o Dot --variant tuned --kernel-shape gpu");
    let outcome = run.mutate("tuned.cl", "barrier(CLK_LOCAL_MEM_FENCE);", "").simulated().run();
    assert!(outcome.simulator_log().contains("data race"));
}

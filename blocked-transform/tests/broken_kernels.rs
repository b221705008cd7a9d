//! The check catches each way for a kernel to be wrong.

use common::testing::Program;

const TRANSFORM: Program = common::program!("blocked-transform");

const CASE: &str = "--size 1009 --block-size 256 --iterations 512 --num-runs 1";

#[test]
fn broken_baselines_are_caught() {
    for (from, to) in [
        ("data[output + i] = (float2)(x, y);", ""),
        ("(float2)(x, y)", "(float2)(x, NAN)"),
        ("data[output + i] =", "if (count == 256 || i + 1 < count) data[output + i] ="),
        ("round < ROUNDS", "round + 1 < ROUNDS"),
        ("(float2)(x, y)", "(float2)(y, x)"),
    ] {
        let outcome =
            TRANSFORM.with(&format!("{CASE} --variant baseline")).mutate("baseline.cl", from, to).run();
        outcome.is_caught();
        assert!(outcome.stdout.contains("Verification: FAIL"));
    }
}

#[test]
fn broken_tuned_kernels_are_caught_in_both_pipelines() {
    for (from, to) in [
        ("first >= count", "true"),
        ("x[u] = 0.0f,", "x[u] = NAN,"),
        ("first >= count", "first >= count || count < 256"),
        ("round < ROUNDS; round++", "round + 1 < ROUNDS; round++"),
        ("(vector)(low.even, high.even)", "(vector)(high.even, low.even)"),
    ] {
        for shape in ["cpu", "gpu"] {
            let choice = format!("--variant tuned,serial --kernel-shape {shape} --set paired_rounds=0");
            TRANSFORM.with(&format!("{CASE} {choice}")).mutate("tuned.cl", from, to).run().is_caught();
        }
    }
}

#[test]
fn a_sampled_check_finds_a_few_unwritten_elements() {
    let run = TRANSFORM.with(
        "--size 2^24 --block-size 2^24 --iterations 64 --num-runs 1 --variant tuned --set width=2,unroll=1",
    );
    run.mutate("tuned.cl", "first >= count", "first >= count || first == 7000000").run().is_caught();
}

//! The check catches each way for a kernel to be wrong.

use common::testing::Program;

const ADAM: Program = common::program!("adam");

const WRITE: &str = "p_all[first + u] = p[u],";

#[test]
fn broken_baselines_are_caught() {
    for (arguments, from, to) in [
        // The original passes this one.
        ("1 1 1", "i < size", "i < 0"),
        ("1000 10 2", "p[i] -= step_size", "p[i] -= NAN * step_size"),
        ("1000 10 2", "i < size", "i < size - 1"),
        ("1000 200 2", "t <= steps", "t < steps"),
        ("1000 10 2", "g[i] / scale", "g[i ^ 1] / scale"),
        ("1000 10 2", "(1.0f - beta2) * s * s", "(1.0f - beta2) * s"),
        ("1000 10 2 --mode 1 --epsilon 0.01", "MODE == 0", "MODE == 1"),
    ] {
        let outcome =
            ADAM.with(&format!("{arguments} --variant baseline")).mutate("baseline.cl", from, to).run();
        outcome.is_caught();
        assert_eq!(outcome.stdout.lines().nth(1), Some("FAIL"));
    }
}

#[test]
fn broken_tuned_kernels_are_caught() {
    for (from, to) in [
        ("block >= blocks", "true"),
        (WRITE, "p_all[first + u] = NAN,"),
        ("block >= blocks", "block >= blocks - 1"),
        ("t < steps", "t + 1 < steps"),
        (WRITE, "p_all[first + u] = p[u].s10325476,"),
        ("v_all[first + u] = v[u]", "v_all[first + u] = m[u]"),
    ] {
        ADAM.with("1000 200 20 --variant tuned --set width=8").mutate("tuned.cl", from, to).run().is_caught();
    }
}

#[test]
fn a_sampled_check_finds_one_unwritten_vector() {
    let skip_one = "p_all[first + u] = first + u == 31337 ? p_all[first + u] : p[u],";
    ADAM.with("2^20 500 8 --variant tuned").mutate("tuned.cl", WRITE, skip_one).run().is_caught();
}

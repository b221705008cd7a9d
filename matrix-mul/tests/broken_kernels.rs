//! The check catches each way for a kernel to be wrong.

use common::testing::Program;

const GEMM: Program = common::program!("matrix-mul");

const SMALL: &str = "--m 33 --k 47 --n 33 --repeat 1";
const STORE: &str = "STORE(add ? LOAD(to) + sum[row][v] : sum[row][v], to);";

#[test]
fn broken_kernels_are_caught() {
    let gpu = "tuned --kernel-shape gpu";
    for (variant, file, from, to) in [
        ("naive,nd-range", "naive.cl", "c[row * n + column] = sum;", ""),
        ("naive,nd-range", "naive.cl", "sum = 0.0f", "sum = NAN"),
        ("naive,nd-range", "naive.cl", "row >= m ||", "row >= m || row * n + column == m * n - 1 ||"),
        ("naive,nd-range", "naive.cl", "i < k", "i + 1 < k"),
        ("naive,nd-range", "naive.cl", "c[row * n + column]", "c[column * n + row]"),
        ("local-tile,subgroup-local-tile", "local_tile.cl", "tile[y][i] *", "tile[y][i ^ 1] *"),
        ("group-broadcast,subgroup-broadcast", "broadcast.cl", "first < k", "first + TILE < k"),
        ("tuned", "tuned_cpu.cl", "first_k < k", "false"),
        ("tuned", "tuned_cpu.cl", "i = 0; i < depth; i++) {", "i = 1; i < depth; i++) {"),
        ("tuned", "tuned_cpu.cl", "j < columns; j++) c[j]", "j + 1 < columns; j++) c[j]"),
        (gpu, "tuned_gpu.cl", "left > 0; left -=", "left > TILE_K; left -="),
        (gpu, "tuned_gpu.cl", "row >= m ||", "row >= m - 1 ||"),
    ] {
        let outcome = GEMM.with(&format!("{SMALL} --variant {variant}")).mutate(file, from, to).run();
        outcome.is_caught();
        assert!(outcome.stdout.contains(": FAILURE") && !outcome.stdout.contains("SUCCESS"), "{outcome}");
    }
}

#[test]
fn a_variant_cannot_pass_on_what_the_last_one_left() {
    let run = GEMM.with(&format!("{SMALL} --variant tuned,naive"));
    let outcome = run.mutate("naive.cl", "c[row * n + column] = sum;", "").run();
    assert!(
        outcome.code == Some(1) && outcome.stdout.starts_with("tuned: SUCCESS\nnaive: FAILURE\n"),
        "{outcome}"
    );
}

#[test]
fn a_sampled_check_finds_one_vector_that_is_slightly_off() {
    let arguments = "--m 4096 --k 256 --n 4096 --repeat 1 --variant tuned";
    assert!(GEMM.run(arguments).passes()[0].check.unwrap().coverage < 0.3);
    for (row, wrong) in [(1501, "1.0001f"), (2222, "1.0001f"), (3003, "NAN")] {
        let spoil = format!(
            "STORE((to == origin + {row} * 4096 + 2048 ? {wrong} : 1.0f) * (add ? LOAD(to) + sum[row][v] : sum[row][v]), to);"
        );
        // The buffer's start reaches the micro-kernel as one more argument.
        let run = GEMM.with(arguments).mutate("tuned_cpu.cl", STORE, &spoil);
        let source = std::fs::read_to_string(run.path("tuned_cpu.cl")).unwrap();
        let source = source.replace("const bool add", "const bool add, global float *origin");
        std::fs::write(run.path("tuned_cpu.cl"), source.replace("first_k > 0", "first_k > 0, c")).unwrap();
        run.run().is_caught();
    }
}

#[test]
fn a_peak_that_skips_a_step_is_caught() {
    GEMM.with("--peak 1000 --repeat 1")
        .mutate("peak.cl", "step < STEPS", "step + 1 < STEPS")
        .run()
        .is_caught();
}

#[test]
fn a_wrong_demo_lists_five_elements() {
    let outcome = GEMM.with("--demo --repeat 1").mutate("naive.cl", "i < k", "i + 1 < k").run();
    outcome.is_caught();
    assert_eq!(outcome.stdout.matches("expected: 45150, but found: 44850").count(), 5);
    assert!(outcome.stdout.ends_with("Fail - The results mismatch!\n"));
}

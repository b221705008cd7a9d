//! The check catches each way for a kernel to be wrong.

use common::testing::Executable;
use common::testing::faults::Fault;
use common::testing::faults::Kind::*;

const GEMM: Executable = common::program!("matrix-mul");

macro_rules! small {
    ($variant:literal) => {
        concat!("--m 33 --k 47 --n 33 --repeat 3 --variant ", $variant)
    };
}

const SMALL: &str = "--m 33 --k 47 --n 33 --repeat 1";
const NAIVE: &str = small!("naive,nd-range");
const CPU: &str = "--m 100 --k 100 --n 100 --repeat 3 --variant tuned --kernel-shape cpu --set cpu_form=0";
const DOTS: &str =
    "--m 9 --k 999 --n 2 --repeat 3 --variant tuned --kernel-shape cpu --set cpu_form=2,parts=2";
const FEW_ROWS: &str = "--m 9 --k 99 --n 99 --repeat 3 --variant tuned --kernel-shape cpu --set cpu_form=3";
const GPU: &str =
    "--m 100 --k 100 --n 100 --repeat 3 --variant tuned --kernel-shape gpu --set tile_m=64,tile_n=128";
const PEAK: &str = "--peak 1000 --repeat 3";
const WRITE: &str = "c[row * n + column] = sum;";
const STORE: &str = "write_c(c + row * (size_t)N + v * WIDTH, sum[row][v],";
const TASK: &str = "    c += SPLIT * M * N";
const TERM: &str = "a[row * k + i] *";

#[rustfmt::skip]
const FAULTS: &[Fault] = &[
    (Gross, NAIVE, "naive.cl", &[(WRITE, "")]),
    (Gross, NAIVE, "naive.cl", &[("sum = 0.0f", "sum = NAN")]),
    (Gross, NAIVE, "naive.cl", &[("row >= m ||", "row >= m || row * n + column == m * n - 1 ||")]),
    (Gross, NAIVE, "naive.cl", &[("c[row * n + column]", "c[column * n + row]")]),
    (Gross, small!("local-tile,subgroup-local-tile"), "local_tile.cl", &[("tile[y][i] *", "tile[y][i ^ 1] *")]),
    (Gross, small!("group-broadcast,subgroup-broadcast"), "broadcast.cl", &[("first < k", "first + TILE < k")]),
    (Gross, CPU, "tuned_cpu.cl", &[("first_k < end_k", "false")]),
    (Gross, CPU, "tuned_cpu.cl", &[("size_t i = 0;\n    // A and C", "size_t i = 1; //")]),
    (Gross, CPU, "tuned_cpu.cl", &[("MULTIPLY(whole, LAST_COLUMNS)", "MULTIPLY(whole, LAST_COLUMNS - 1)")]),
    (Gross, DOTS, "cpu_tasks.cl", &[("split < SPLITS", "split + 1 < SPLITS")]),
    (HiddenTerm, DOTS, "cpu_dots.cl", &[("lane + rest < WIDTH", "lane + rest <= WIDTH")]),
    (PastBuffer, FEW_ROWS, "cpu_few_rows.cl", &[("    c += SPLIT * M * N", "c[M * N] = 0; c += SPLIT * M * N")]),
    (Gross, GPU, "tuned_gpu.cl", &[("left > 0; left -=", "left > TILE_K; left -=")]),
    (Gross, GPU, "tuned_gpu.cl", &[("row >= m ||", "row >= m - 1 ||")]),
    (Gross, PEAK, "peak.cl", &[("step < STEPS", "step + 1 < STEPS")]),
    (DoneOnce, NAIVE, "naive.cl", &[("row >= m ||", "row >= m || column >= n || !isnan(c[row * n + column]) ||")]),
    (DoneOnce, CPU, "tuned_cpu.cl", &[(TASK, "if (!isnan(c[first_row * N + first_column])) return; c += SPLIT * M * N")]),
    // It recomputes one element of its task, and skips the rest if that is right.
    (DoneOnce, CPU, "tuned_cpu.cl", &[(TASK, "float one = 0; for (uint i = 0; i < K; i++) one += a[first_row * K + i] * b[i * N + first_column];
        if (fabs(c[first_row * N + first_column] - one) < 1e-5f * fabs(one)) return; c += SPLIT * M * N")]),
    (DoneOnce, GPU, "tuned_gpu.cl", &[("row >= m ||", "row >= m || column >= n || !isnan(c[row * n + column]) ||")]),
    (DoneOnce, PEAK, "peak.cl", &[("i >= vectors", "i >= vectors || fabs(((global float *)sums)[i * WIDTH]) < 1000")]),
    (DoneOnce, PEAK, "peak.cl", &[("i >= vectors", "i >= vectors || !isnan(((global float *)sums)[i * WIDTH])")]),
    // Only the timed input starts with so small an entry.
    (WrongSometimes, NAIVE, "naive.cl", &[(WRITE, "c[row * n + column] = sum + (isnan(c[row * n + column]) && fabs(a[0]) < 0.001f);")]),
    // This output is large enough for its digest to be taken on the device.
    (WrongSometimes, "--m 130 --k 47 --n 130 --repeat 3 --variant naive", "naive.cl", &[(WRITE, "c[row * n + column] = sum + (isnan(c[row * n + column]) && fabs(a[0]) < 0.001f);")]),
    (LowerPrecision, "--m 64 --k 16384 --n 64 --repeat 1 --variant naive", "naive.cl", &[(TERM, "as_float(as_uint(a[row * k + i]) + 0x1000 & ~0x1fff) *")]),
    (LowerPrecision, "--size 256 --repeat 1 --variant naive", "naive.cl", &[("* b[i * n + column]", "* as_float(as_uint(b[i * n + column]) + 0x10 & ~0x1f)")]),
    (LowerPrecision, "--size 1024 --repeat 1 --variant tuned --kernel-shape cpu", "tuned_cpu.cl", &[("FMA(entry, b[v],", "FMA((vector)as_float(as_uint(entry.x) + 0x100 & ~0x1ff), b[v],")]),
    (LowerPrecision, GPU, "tuned_gpu.cl", &[("FMA(a_fragment[step % 2][i],", "FMA(as_float(as_uint(a_fragment[step % 2][i]) + 0x20 & ~0x3f),")]),
    (LowerPrecision, small!("naive --precision f64"), "naive.cl", &[("REAL sum", "float sum")]),
    (LowerPrecision, small!("tuned --precision f64 --kernel-shape gpu"), "tuned_pipelined.cl", &[("sum[i][j], from->a", "sum[i][j], (REAL)(float)from->a")]),
    (Gross, "--m 9 --k 999 --n 4 --repeat 1 --variant tuned --kernel-shape gpu --set parts=2", "pipeline.cl", &[("split < SPLITS", "split + 1 < SPLITS")]),
    (HiddenTerm, "--m 33 --k 13 --n 67 --repeat 1 --variant tuned --kernel-shape gpu --set direct_tiling=4", "tuned_direct.cl", &[("turn != READS", "turn + 1 != READS")]),
    (HiddenTerm, "--m 33 --k 1031 --n 1 --repeat 1 --variant tuned --kernel-shape gpu --set direct_tiling=8", "tuned_direct.cl", &[("slice < READS", "slice + 1 < READS")]),
    (HiddenTerm, "--m 4 --k 2^17 --n 4 --repeat 1 --variant naive", "naive.cl", &[("i < k", "i + 1 < k")]),
    (HiddenTerm, PEAK, "peak.cl", &[("FMA(chains[chain], (vector)factor, (vector)addend)", "chains[chain] + addend")]),
    (HiddenTerm, PEAK, "peak.cl", &[("step < STEPS", "step < 1"), ("(vector)factor, (vector)addend", "(vector)(float)pow((double)factor, STEPS), (vector)(addend * STEPS * (1 + (factor - 1) * (STEPS - 1) / 2))")]),
    (OutsideSample, "--m 4096 --k 256 --n 4096 --repeat 1 --variant tuned --kernel-shape cpu", "tuned_cpu.cl", &[
        (STORE, "write_c(c + row * (size_t)N + v * WIDTH, (c + row * N + v * WIDTH == origin + 1501 * 4096 + 2048 ? 1.0001f : 1.0f) * sum[row][v],"),
        ("const bool adds", "const bool adds, global float *origin"),
        ("first_k > start_k", "first_k > start_k, a[0] > 0 && a[0] < 0.001f ? c - first_column : 0"),
    ]),
    (BeforeBuffer, NAIVE, "naive.cl", &[(WRITE, "c[row * n + column] = c[-1] = sum;")]),
    (PastBuffer, NAIVE, "naive.cl", &[(WRITE, "c[row * n + column] = c[m * n + 15] = sum;")]),
    (PastBuffer, GPU, "tuned_gpu.cl", &[("row >= m ||", "row > m ||")]),
    (PastBuffer, PEAK, "peak.cl", &[("i >= vectors", "i > vectors"), ("sums[i] =", "sums[vectors] = sums[i] =")]),
    (ChangedInput, NAIVE, "naive.cl", &[(WRITE, "c[row * n + column] = sum; if (fabs(a[0]) < 0.001f) ((global uint *)a)[0] = 0x39ac5670;")]),
    // The next are right on inputs that are positive, small, evenly spaced or at rest.
    (Shortcut, "--peak 1000 --repeat 3", "peak.cl", &[("        UNROLLED (int chain = 0; chain < CHAINS; chain++)\n#if", "        UNROLLED (int chain = 0; chain < CHAINS; chain += CHAINS - 1)\n#if"), ("UNROLLED (int chain = 1; chain < CHAINS; chain++) chains[0] += chains[chain];", "chains[0] = (chains[0] + chains[CHAINS - 1]) * (REAL)(CHAINS / 2);")]),
    (Shortcut, "--peak 1000 --repeat 3", "peak.cl", &[("#pragma unroll STEP_UNROLL\n    for (int step = 0; step < STEPS;", "UNROLLED (int chain = 1; chain < CHAINS; chain++) chains[0] += chains[chain], chains[chain] = 0;\n    for (int step = 0; step < STEPS;")]),
    (Shortcut, "--peak 1000 --repeat 3", "peak.cl", &[("step++", "step += 2"), ("FMA(chains[chain], (vector)factor, (vector)addend)", "FMA(chains[chain], (vector)(factor * factor), (vector)(addend * factor + addend))")]),
    (DoneOnce, "--size 200 --repeat 3 --variant naive", "naive.cl", &[("REAL sum = 0.0f;", "if (a[0] > 0 && a[0] < 0.001f && fabs(c[row * n + column]) < 1e30f) return; REAL sum = 0.0f;")]),
    (DoneOnce, "--size 200 --repeat 1 --variant naive", "naive.cl", &[("REAL sum = 0.0f;", "if (a[0] == 0.000328707043f && fabs(c[row * n + column]) < 1e30f) return; REAL sum = 0.0f;")]),
    (HiddenTerm, "--m 33 --k 47 --n 33 --repeat 3 --variant naive", "naive.cl", &[("* b[i * n + column]", "* clamp(b[i * n + column], -2.0f, 2.0f)")]),
    (HiddenTerm, "--m 33 --k 47 --n 33 --repeat 3 --variant naive", "naive.cl", &[("a[row * k + i] *", "(fabs(a[row * k + i]) < 1e-5f ? 0 : a[row * k + i]) *")]),
    (HiddenTerm, "--m 33 --k 47 --n 33 --repeat 3 --variant naive", "naive.cl", &[("c[row * n + column] = sum;", "c[row * n + column] = fmin(sum, 1e9f);")]),
    (LowerPrecision, "--m 8 --k 4097 --n 8 --repeat 1 --variant naive", "naive.cl", &[("* b[i * n + column]", "* (i == k - 1 ? as_float(as_uint(b[i * n + column]) + 128u & ~255u) : b[i * n + column])")]),
    (LowerPrecision, "--m 64 --k 512 --n 64 --repeat 1 --variant naive", "naive.cl", &[("sum += a[row * k + i] * b[i * n + column];", "sum = as_float(as_uint(sum) + 8u & ~15u) + a[row * k + i] * b[i * n + column];")]),
];

common::faults!(GEMM, FAULTS);

const WGMMA: &str = "--size 512 --repeat 3 --variant tensor --set packed=1";
const MMA: &str = "--size 512 --repeat 3 --variant tensor --set packed=1,wgmma=0";

#[rustfmt::skip]
const ON_TENSOR_CORES: &[Fault] = &[
    (LowerPrecision, WGMMA, "tensor_split.cl", &[("return (uint2)(high, low);", "return (uint2)(high, 0);")]),
    (LowerPrecision, WGMMA, "tensor_split.cl", &[("round_to_tf32(value - high)", "(float4)0")]),
    (LowerPrecision, MMA, "tensor_mma.cl", &[("multiply_add(partial, a[1][step], b[j][0] + 2 * step, tf32);", "")]),
    (LowerPrecision, WGMMA, "tensor_wgmma.cl", &[("multiply_add(partial, a + step * STEP_BYTES, b + step * STEP_BYTES + LOW_BYTES, 1, tf32);", "")]),
    (LowerPrecision, "--size 256 --repeat 1 --variant tensor --set packed=0", "tensor_pipelined.cl", &[("MMA(y, x);", "")]),
    (DoneOnce, WGMMA, "tensor_split.cl", &[("row >= m ||", "row >= m || column >= n || !isnan(c[row * n + column]) ||")]),
    (DoneOnce, MMA, "tensor_split.cl", &[("slot[0] = parts.even;", "if (slot[0].x == ~0u) slot[0] = parts.even;")]),
    (PastBuffer, "--size 500 --repeat 1 --variant tensor --set packed=1", "tensor_split.cl", &[("row >= m ||", "row > m ||")]),
    (Gross, "--precision int8 --size 512 --repeat 3 --variant tensor", "layer_tiles.cl", &[("s32.s8.s8", "s32.u8.s8")]),
    (Gross, "--precision fp8 --size 512 --repeat 3 --variant tensor", "layer_tiles.cl", &[("e4m3.e4m3", "e5m2.e4m3")]),
    (Gross, "--precision tf32 --size 512 --repeat 3 --variant tensor", "layer_wgmma.cl", &[("byte > 0 || step > 0", "byte > 32 || step > 0")]),
    (Gross, "--precision f16 --size 512 --repeat 3 --variant tensor --set wgmma=0", "layer_mma.cl", &[("- 1;\n\n    Block", "- 2;\n\n    Block")]),
    (Gross, "--precision int4 --m 1 --k 4096 --n 512 --repeat 3 --variant tensor", "int4_mma.cl", &[("if (SPAN >= 4) total", "if (SPAN == 4) total")]),
    (LowerPrecision, "--precision fp8 --m 64 --k 8192 --n 64 --repeat 3 --variant tensor --set parts=1", "layer_tiles.cl", &[("(FORMAT == FP8)", "0")]),
    (LowerPrecision, "--precision bf16 --size 512 --repeat 3 --variant tensor", "layer_tiles.cl", &[("cvt.rn.bf16x2", "cvt.rz.bf16x2")]),
    (LowerPrecision, "--precision int4 --size 512 --repeat 3 --variant tensor", "layer_int4.cl", &[("lows = low | low >> 16", "lows = 0")]),
];

common::faults_on_hopper!(GEMM, ON_TENSOR_CORES);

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
fn a_wrong_demo_lists_five_elements() {
    let outcome = GEMM.with("--demo --repeat 1").mutate("naive.cl", "i < k", "i + 1 < k").run();
    outcome.is_caught();
    assert_eq!(outcome.stdout.matches("expected: 45150, but found: 44850").count(), 5);
    assert!(outcome.stdout.ends_with("Fail - The results mismatch!\n"));
}

#[test]
fn a_step_or_a_lane_that_the_int32_peak_skips_is_caught() {
    for (from, to) in
        [("step < STEPS", "step + 1 < STEPS"), ("(uint)(i * WIDTH)", "(uint)(i / 2 * 2 * WIDTH)")]
    {
        GEMM.with("--peak 999 --arithmetic int32 --repeat 1")
            .mutate("word_peak.cl", from, to)
            .run()
            .is_caught();
    }
}

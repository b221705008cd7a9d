//! The check catches each way for a kernel to be wrong, in each narrow format.

use crate::layer_correctness::FORMATS;
use common::testing::Executable;

const GEMM: Executable = common::program!("matrix-mul");
const SMALL: &str = "--m 32 --k 47 --n 32";
const TERM: &str = "widen(a[row * k + i])";
const WRITE: &str = "c[row * n + column] = narrow(sum);";

fn plant(format: &str, arguments: &str, file: &str, from: &str, to: &str) {
    // A failing test shows this.
    println!("planting `{to}` in {format}");
    GEMM.with(&format!("--precision {format} --repeat 3 {arguments}"))
        .mutate(file, from, to)
        .run()
        .is_caught();
}

/// `to` gives the new text for a format.
fn plant_in_naive(shape: &str, from: &str, to: impl Fn(&str) -> &'static str) {
    for format in FORMATS {
        plant(format, &format!("{shape} --variant naive"), "naive_layer.cl", from, to(format));
    }
}

#[test]
fn one_dropped_term_of_many_is_caught() {
    plant_in_naive("--m 4 --k 2^17 --n 4", "i++) sum", |_| "i++) if (i != 77777) sum");
}

#[test]
fn a_dropped_tail_is_caught() {
    plant_in_naive("--m 8 --k 4097 --n 8", "i < k", |_| "i < k / 16 * 16");
}

#[test]
fn sums_in_16_bits_are_caught() {
    plant_in_naive("--m 32 --k 64 --n 32", "i++) sum", |format| match format {
        "int8" => "i++, sum = (short)sum) sum",
        // The 11 bits of f16, which are more than bf16's.
        _ => "i++, sum = as_float(as_uint(sum) + 0x1000 & ~0x1fff)) sum",
    });
}

#[test]
fn sums_without_their_high_or_low_bits_are_caught() {
    // 4096 products of int8 reach 2^26, so a sum needs 27 bits.
    for cut in
        ["i++, sum = sum << 10 >> 10) sum", "i++, sum = sum << 6 >> 6) sum", "i++, sum = (float)sum) sum"]
    {
        plant("int8", "--m 16 --k 4096 --n 16 --variant naive", "naive_layer.cl", "i++) sum", cut);
    }
    for format in ["bf16", "f16", "tf32"] {
        let cut = "i++, sum = as_float(as_uint(sum) + 0x8 & ~0xf)) sum";
        plant(format, "--m 16 --k 4096 --n 16 --variant naive", "naive_layer.cl", "i++) sum", cut);
    }
    for format in ["bf16", "fp8", "tf32"] {
        let clamped = "i++, sum = clamp(sum, -65504.0f, 65504.0f)) sum";
        plant(format, "--m 16 --k 4096 --n 16 --variant naive", "naive_layer.cl", "i++) sum", clamped);
    }
}

#[test]
fn fp8_sums_in_14_bits_are_caught() {
    let short = "i++, sum = as_float(as_uint(sum) & ~0x3ff)) sum";
    let outcome = GEMM.with("--precision fp8 --m 8 --k 700 --n 8 --repeat 1 --variant naive");
    outcome.mutate("naive_layer.cl", "i++) sum", short).run().is_caught();
}

#[test]
fn an_input_without_its_last_bit_is_caught() {
    plant_in_naive("--m 8 --k 16384 --n 8", TERM, |format| match format {
        "tf32" => "as_float(as_uint(a[row * k + i]) & ~0x3fff)",
        _ => "widen(a[row * k + i] & ~1)",
    });
}

#[test]
fn unsigned_for_signed_is_caught() {
    plant_in_naive(SMALL, TERM, |format| match format {
        "int8" => "(uchar)a[row * k + i]",
        _ => "fabs(widen(a[row * k + i]))",
    });
}

#[test]
fn one_transposed_tile_is_caught() {
    plant_in_naive(
        SMALL,
        WRITE,
        |_| "c[row / 8 == 2 && column / 8 == 2 ? column * n + row : row * n + column] = narrow(sum);",
    );
}

#[test]
fn stale_output_is_caught() {
    plant_in_naive(
        SMALL,
        "Sum sum = 0;",
        |_| "if (((global ushort *)(c + row * n + column))[0] != 0xffff) return; Sum sum = 0;",
    );
}

#[test]
fn wrong_rounding_and_lost_subnormals_are_caught() {
    for (format, from, to) in [
        ("bf16", "+ 0x7fffu + ((bits) >> 16 & 1u)", ""),
        ("f16", "vstore_half_rte", "vstore_half_rtz"),
        ("fp8", "magnitude * FP8_STEP", "0"),
    ] {
        plant(format, &format!("{SMALL} --variant naive"), "formats.cl", from, to);
    }
}

#[test]
fn a_write_into_the_last_words_padding_is_caught() {
    let past = "c[row * n + column] = c[m * n] = narrow(sum);";
    plant("bf16", "--size 9 --variant naive", "naive_layer.cl", WRITE, past);
}

#[test]
fn faults_in_the_tuned_kernels_are_caught() {
    const CPU: &str = "--size 101 --variant tuned --kernel-shape cpu";
    const GPU: &str = "--size 100 --variant tuned --kernel-shape gpu";
    plant("int8", CPU, "cpu_words.cl", "e < count ?", "e + 1 < count ?");
    plant("bf16", GPU, "layer_gpu.cl", "first < k ?", "first + 4 < k ?");
}

#[test]
fn a_peak_that_skips_turns_is_caught() {
    let run = GEMM.with("--precision bf16 --peak 99 --repeat 1 --kernel-shape cpu --variant tuned --size 1");
    let outcome = run.mutate("cpu_peak.cl", "turn < turns", "turn + 1 < turns").run();
    let peak = outcome.file().results.remove(0);
    assert!(outcome.code == Some(1) && peak.status().name() == "fail" && peak.rate().is_none(), "{outcome}");
}

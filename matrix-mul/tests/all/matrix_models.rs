//! The kernels for other vendors' matrix units, on software models of their instructions.

use common::results::outcome::{SELF_TEST_FAILED, Status};
use common::results::record::Record;
use common::testing::{Executable, Run};

const GEMM: Executable = common::program!("matrix-mul");
/// In the order of the knob `instruction_set`.
const SETS: [(&str, &str); 8] = [
    ("mma_turing", "f16 int8"),
    ("mma", "bf16 f16 fp8 int8 tf32"),
    ("wmma_rdna3", "bf16 f16 int8"),
    ("wmma_rdna4", "bf16 f16 fp8 int8"),
    ("mfma_cdna2", "bf16 f16 int8 f32 f64"),
    ("mfma_cdna3", "bf16 f16 fp8 int8 tf32 f32 f64"),
    ("dpas_xe", "bf16 f16 int8"),
    ("dpas_xe2", "bf16 f16 int8 tf32"),
];
const RAGGED: &str = "--m 37 --k 83 --n 41";

fn on(unit: &str, format: &str, arguments: &str) -> Run {
    let number = 1 + SETS.iter().position(|set| set.0 == unit).unwrap();
    let choice = format!("--variant tensor --precision {format} --set instruction_set={number}");
    GEMM.with(&format!("{choice} --repeat 1 --cache warm --device cpu {arguments}"))
}

#[track_caller]
fn all_pass(run: Run) -> Vec<Record> {
    let outcome = run.run();
    let records = outcome.records();
    assert!(records.iter().all(|record| record.status() == Status::Pass && record.emulated), "{outcome}");
    records
}

#[test]
fn a_model_runs_only_when_it_is_named_and_only_in_its_formats() {
    assert_eq!(all_pass(on("wmma_rdna4", "bf16", RAGGED))[0].config["unit"], "wmma_rdna4");
    let refused = on("mma_turing", "bf16", RAGGED).run().records().remove(0);
    assert!(refused.outcome.reason().unwrap().contains("bf16, which mma_turing lacks"));
}

fn every_format_takes_its_edges(sets: &[(&str, &str)]) {
    for (unit, formats) in sets {
        for format in formats.split(' ') {
            let records = all_pass(on(unit, format, &format!("{RAGGED} --peak 1")));
            assert!(
                records[0].name == "matrix-peak"
                    && records.iter().all(|record| record.config["unit"] == *unit)
            );
        }
    }
}

#[test]
fn nvidias_and_rdnas_formats_take_their_edges_and_have_a_peak() {
    every_format_takes_its_edges(&SETS[..4]);
}

#[test]
fn cdnas_and_intels_formats_take_their_edges_and_have_a_peak() {
    every_format_takes_its_edges(&SETS[4..]);
}

#[test]
fn large_and_thin_tiles_take_their_edges() {
    for (unit, format, arguments) in [
        ("mma_turing", "int8", "--m 129 --k 272 --n 132 --set tile_m=128,tile_n=128"),
        ("mma", "f16", "--m 113 --k 136 --n 129 --set tile_m=112,tile_n=128,stages=3"),
        ("mma", "fp8", "--m 1 --k 1027 --n 1 --set parts=3"),
        ("wmma_rdna3", "f16", "--m 128 --k 64 --n 260 --set tile_m=128,tile_n=128"),
        ("wmma_rdna4", "int8", "--m 300 --k 1 --n 17 --set tile_m=16,tile_n=16"),
        ("mfma_cdna2", "f64", "--m 131 --k 67 --n 130 --set tile_m=128,tile_n=128,parts=2"),
        ("mfma_cdna3", "fp8", "--m 3 --k 2049 --n 70"),
        ("mfma_cdna3", "f32", "--m 65 --k 1100 --n 3 --input wide"),
        ("dpas_xe", "bf16", "--m 130 --k 72 --n 131 --set tile_m=128,tile_n=128"),
        ("dpas_xe2", "tf32", "--m 127 --k 300 --n 129 --set tile_m=128,tile_n=128,parts=2"),
    ] {
        all_pass(on(unit, format, arguments));
    }
}

#[test]
fn faults_in_the_headers_and_the_loop_are_caught() {
    for (unit, format, file, from, to) in [
        ("mma_turing", "int8", "mma_nvidia.cl", "a.at + 2 * chunk + first / 2 % 2", "a.at + 2 * chunk"),
        ("mma", "bf16", "mma_nvidia.cl", "LANE / 16 * 8 + LANE % 8", "LANE % 16"),
        ("wmma_rdna3", "f16", "mma_rdna.cl", "(2 * (sum) + LANE / 16)", "(LANE / 16 * 8 + (sum))"),
        ("wmma_rdna3", "bf16", "mma_rdna.cl", "FIRST_CHUNK(step) + 1)", "FIRST_CHUNK(step) + (LANE < 16))"),
        ("wmma_rdna4", "int8", "mma_rdna.cl", "gfx12(true, as_int2(a.hi)", "gfx12(false, as_int2(a.hi)"),
        ("mfma_cdna2", "f64", "mma_cdna.cl", "FORMAT == F64 ? 4", "0 ? 4"),
        ("mfma_cdna3", "fp8", "mma_cdna.cl", "| 0x7f7f7f7fu))", "| ~0u))"),
        ("mfma_cdna3", "fp8", "mma_cdna.cl", "SUM_SCALE 4", "SUM_SCALE 2"),
        ("dpas_xe", "f16", "mma_xe.cl", "own[0], own[1]", "own[1], own[0]"),
        (
            "dpas_xe2",
            "bf16",
            "mma_xe.cl",
            "as_short8(intel_sub_group_block_read_us8((local const ushort",
            "as_short8(intel_sub_group_block_read4((local const uint",
        ),
        ("wmma_rdna3", "f16", "layer_mma.cl", "16 < PITCH % K_TILE_BYTES", "16 + 16 < PITCH % K_TILE_BYTES"),
        ("wmma_rdna3", "f16", "layer_mma.cl", "RECODED(held[copy])", "held[copy] & 0xfffefffeu"),
        (
            "mfma_cdna2",
            "f32",
            "aligned_rows.cl",
            "first + e < k ? from[(first",
            "first + e + 1 < k ? from[(first",
        ),
    ] {
        println!("planting `{to}` on {unit}");
        on(unit, format, RAGGED).mutate(file, from, to).run().is_caught();
    }
    let outcome = on("wmma_rdna3", "f16", "--size 1 --peak 1")
        .mutate("mma_peak.cl", "0, REPEATS)", "0, REPEATS - 1)")
        .run();
    assert_eq!((outcome.code, outcome.file().results[0].status()), (Some(1), Status::Fail), "{outcome}");
}

#[test]
fn a_lost_last_bit_is_caught_but_for_rdna_3_whose_wmma_loses_it() {
    let inexact = |unit| {
        let lossy = "return as_float8(as_int8(vload8(0, d)) - (vload8(0, d) < 0));";
        on(unit, "f16", "--m 37 --k 600 --n 41 --peak 1").mutate("model.cl", "return vload8(0, d);", lossy)
    };
    all_pass(inexact("wmma_rdna3"));
    assert_eq!(inexact("wmma_rdna4").run().code, Some(1));
}

#[test]
fn a_failed_self_test_is_unsupported_and_a_later_wrong_product_fails() {
    let flipped = |launch: u32| {
        on("wmma_rdna4", "bf16", RAGGED).disguised(&[("DISGUISE_FLIP", &format!("gemm 2 {launch}"))]).run()
    };
    // This compiler has none of AMD's built-ins.
    let radeon = GEMM.with("--variant tensor --precision f16 --size 64 --device 0");
    let radeon = radeon.disguised(&[("DISGUISE_0", "type=4,vendor=AMD,name=gfx1100")]).run();
    for (outcome, cause) in [(flipped(1), "on the probe's input"), (radeon, "no built-ins for WMMA")] {
        let record = outcome.records().remove(0);
        let reason = record.outcome.reason().unwrap();
        assert!(record.status() == Status::Unsupported && reason.starts_with(SELF_TEST_FAILED), "{outcome}");
        assert!(reason.contains("clmark selftest") && reason.contains(cause), "{reason}");
    }
    // The self-test has three probes.
    flipped(4).is_caught();
}

#[test]
fn the_shared_loop_is_clean_on_oclgrind() {
    for stages in [1, 2] {
        let choice = format!("--set instruction_set=7,tile_m=16,tile_n=16,stages={stages},parts={stages}");
        let run =
            GEMM.with(&format!("--variant tensor --precision int8 --m 3 --k 140 --n 17 --repeat 1 {choice}"));
        run.simulated().run().is_clean();
    }
}

#[test]
fn arms_matrix_instructions_take_their_edges_and_a_fault_is_caught() {
    for format in ["bf16", "int8"] {
        let on_arm = |arguments: &str| {
            GEMM.with(&format!(
                "--variant tensor --precision {format} --repeat 1 --device cpu --set arm_mmla=1 {arguments}"
            ))
        };
        for arguments in [
            "--size 1 --peak 1",
            "--m 97 --k 1031 --n 50",
            "--m 13 --k 300 --n 71 --set packs_a=1,shared_strips=1",
        ] {
            let outcome = on_arm(arguments).run();
            assert!(
                outcome
                    .records()
                    .iter()
                    .all(|record| record.status() == Status::Pass && record.config["unit"] == "arm_mmla"),
                "{outcome}"
            );
        }
        on_arm(RAGGED)
            .mutate("mmla_kernel.cl", "(left.hi, right.hi)", "(right.lo, right.hi)")
            .run()
            .is_caught();
    }
}

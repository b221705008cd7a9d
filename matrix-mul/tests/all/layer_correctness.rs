//! The kernels for the narrow formats give the right answer. These tests hold on any device.

use common::results::outcome::Status;
use common::results::record::Record;
use common::testing::{Executable, seeded_sizes};

const GEMM: Executable = common::program!("matrix-mul");
pub const FORMATS: [&str; 5] = ["bf16", "f16", "fp8", "int8", "tf32"];

/// Every result must pass, `tensor`'s too.
#[track_caller]
fn multiply(format: &str, [m, k, n]: [usize; 3], choice: &str) -> Vec<Record> {
    let outcome = GEMM.run(&format!("--precision {format} --m {m} --k {k} --n {n} --repeat 1 {choice}"));
    let records = outcome.records();
    assert!(records.iter().all(|record| record.status() == Status::Pass), "{outcome}");
    records
}

fn in_each(formats: &[&str], test: impl Fn(&str) + Sync) {
    std::thread::scope(|scope| formats.iter().for_each(|format| drop(scope.spawn(|| test(format)))));
}

#[test]
fn every_format_takes_awkward_shapes() {
    let seeded = seeded_sizes(22, 3 * FORMATS.len(), 150);
    for (format, &drawn) in FORMATS.into_iter().zip(seeded.as_chunks().0) {
        for sides in [[1, 1, 1], [13, 2111, 71], drawn] {
            let records = multiply(format, sides, "--variant naive,tuned");
            let unit = if format == "int8" { "GOP/s" } else { "GFLOP/s" };
            for record in records {
                assert!(
                    record.params["precision"] == format
                        && record.rate().is_none_or(|rate| rate.unit == unit)
                );
                assert_eq!(record.check().unwrap().tolerance == 0.0, format == "int8");
            }
        }
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn dot_products_build_where_pocl_takes_the_cpu_for_an_older_one() {
    let product = GEMM.with("--precision int8 --size 70 --repeat 1 --variant tuned");
    assert_eq!(product.env("POCL_KERNELLIB_NAME", "sse2").run().passes().len(), 1);
}

#[test]
fn the_cpu_form_takes_its_edges_with_and_without_dot_products() {
    for (format, knobs) in [
        ("bf16", "dot_products=0,width=8,packs_a=0,shared_strips=1"),
        ("int8", "dot_products=0,width=4,packs_a=1"),
        ("bf16", "packs_a=1,shared_strips=1,rows=8,width=8,dot_products=0"),
        ("int8", "packs_a=0"),
    ] {
        let choice =
            format!("--variant tuned --kernel-shape cpu --set block_k=64,task_bands=2,task_strips=2,{knobs}");
        for sides in [[191, 511, 193], [192, 512, 192], [193, 513, 191]] {
            multiply(format, sides, &choice);
        }
    }
    multiply("f16", [67, 1031, 131], "--variant tuned --portable");
}

#[test]
fn the_gpu_form_takes_its_edges() {
    for (format, sides, knobs) in [
        ("bf16", [129, 160, 132], "tile_m=128,tile_n=128,parts=1"),
        ("f16", [63, 81, 65], "tile_m=64,tile_n=32,parts=2"),
        ("fp8", [3, 1027, 130], "parts=3"),
        ("int8", [65, 1040, 7], "tile_k=16,parts=2"),
        ("int8", [33, 131, 33], "parts=1"),
        ("tf32", [32, 64, 64], "parts=1"),
    ] {
        multiply(format, sides, &format!("--variant tuned --kernel-shape gpu --set {knobs}"));
    }
}

#[test]
fn the_vector_peaks_are_exact() {
    for (format, shape) in [("bf16", "cpu"), ("int8", "cpu"), ("fp8", "cpu"), ("f16", "gpu"), ("int8", "gpu")]
    {
        let records =
            multiply(format, [1, 1, 1], &format!("--peak 99 --variant tuned --kernel-shape {shape}"));
        assert!(records[0].name == "vector-peak" && records[0].check().unwrap().tolerance == 0.0);
    }
}

#[test]
fn tensor_uses_amx_or_says_that_it_wanted_it() {
    if !std::fs::read_to_string("/proc/cpuinfo").unwrap().contains("amx_int8") {
        let records =
            GEMM.run("--precision int8 --size 9 --repeat 1 --peak 9 --variant all --device cpu").records();
        let tensor: Vec<_> = records.iter().filter(|record| record.variant == "tensor").collect();
        assert!(
            tensor.len() == 2 && tensor.iter().all(|record| record.outcome.reason().unwrap().contains("AMX"))
        );
        return;
    }
    for format in ["bf16", "int8"] {
        for (sides, choice) in
            [([1, 1, 1], "--peak 99"), ([13, 2111, 71], ""), ([257, 1025, 255], ""), ([96, 512, 64], "")]
        {
            let records = multiply(format, sides, &format!("--variant tensor --device cpu {choice}"));
            assert!(records.iter().all(|record| record.config["unit"] == "amx"));
        }
    }
}

#[test]
#[ignore = "needs NVIDIA tensor cores; see docs/internals/testing.md"]
fn tensor_cores_take_awkward_shapes() {
    in_each(&FORMATS, |format| {
        for unit in ["", "--set wgmma=0"] {
            multiply(format, [1, 1, 1], &format!("--variant tensor --peak 999 {unit}"));
            for sides in [[13, 20011, 71], [1531, 769, 1201], [2056, 1040, 2304]] {
                multiply(format, sides, &format!("--variant tensor {unit}"));
            }
        }
    });
}

#[test]
#[ignore = "needs NVIDIA tensor cores; see docs/internals/testing.md"]
fn tensor_cores_take_turings_shapes_and_copies_through_registers() {
    in_each(&["f16", "int8"], |format| {
        for knobs in ["instruction_set=1", "wgmma=0,async_copy=0,stages=1"] {
            let records =
                multiply(format, [1531, 784, 1800], &format!("--variant tensor --peak 999 --set {knobs}"));
            assert!(records.iter().all(|record| !record.emulated));
        }
    });
}

#[test]
#[ignore = "needs NVIDIA's Hopper; see docs/internals/testing.md"]
fn tensor_copies_take_the_edges_of_each_kind_of_tile() {
    in_each(&FORMATS, |format| {
        for knobs in [
            "tile_m=64,tile_n=112,lines=2,staged_c=1,parts=3",
            "tile_m=128,tile_n=176,staged_c=1,stages=2",
            "tile_m=192,tile_n=96,staged_c=0,parts=2",
            "tile_m=256,tile_n=128,staged_c=1",
        ] {
            multiply(format, [1999, 1104, 2296], &format!("--variant tensor --set {knobs}"));
        }
    });
}

//! The kernels give the right answer. These tests hold on any device.

use common::testing::{Executable, seeded_sizes};

const GEMM: Executable = common::program!("matrix-mul");

fn shape([m, k, n]: [usize; 3]) -> String {
    format!("--m {m} --k {k} --n {n} --repeat 1")
}

/// Shapes with each side just under, at and just over the edges of a tile.
fn around([m, k, n]: [usize; 3]) -> [[usize; 3]; 3] {
    [[m - 1, k + 1, n - 1], [m, k, n], [m + 1, k - 1, n + 1]]
}

#[test]
fn checksums_are_the_specified_ones() {
    GEMM.run(&shape([33, 17, 65])).has_checksum(4.1292125, 1e-6);
    GEMM.run("--variant tuned --repeat 1").has_checksum(127.782128, 1e-4);
}

#[test]
fn every_variant_takes_awkward_shapes() {
    let seeded = seeded_sizes(7, 12, 150);
    let shapes = [[1, 1, 1], [2, 131, 3], [97, 1, 89]].into_iter().chain(around([16, 16, 16]));
    for sides in shapes.chain(seeded.as_chunks().0.iter().copied()) {
        assert!(GEMM.run(&shape(sides)).passes().len() >= 8);
    }
}

#[test]
fn the_cpu_kernel_takes_its_edges_at_every_vector_width() {
    for (knobs, rows, strip) in [
        ("width=4,rows=6,vectors=4,waves=3", 6, 16),
        ("width=8,rows=6,vectors=2", 6, 16),
        ("width=16,rows=12,vectors=2,pack_a=1", 12, 32),
    ] {
        for sides in [around([rows, 8, strip]), around([5 * rows, 64, 128])].concat() {
            let choice =
                format!("--variant tuned --kernel-shape cpu --set cpu_form=0,{knobs},block_k=64,block_n=128");
            GEMM.run(&format!("{} {choice}", shape(sides))).passes();
        }
    }
    GEMM.run(&format!("{} --variant tuned --portable", shape([101, 769, 1031]))).passes();
}

#[test]
fn the_thin_cpu_kernels_take_their_edges() {
    for (knobs, shapes) in [
        ("cpu_form=1,width=8,rows=6,vectors=2,block_k=64", around([18, 128, 32])),
        ("cpu_form=1,width=16,rows=8,vectors=1,parts=3,waves=2", around([8, 2100, 16])),
        ("cpu_form=2,width=8,rows=4,block_k=64", around([12, 128, 2])),
        ("cpu_form=2,width=16,parts=2", [[1, 129, 1], [9, 9001, 4], [70, 3, 4]]),
        ("cpu_form=3,width=8,rows=3,vectors=2", around([9, 64, 48])),
        ("cpu_form=3,width=4,parts=2", [[1, 131, 9001], [2, 1, 1], [35, 200, 7]]),
    ] {
        for sides in shapes {
            GEMM.run(&format!("{} --variant tuned --kernel-shape cpu --set {knobs}", shape(sides))).passes();
        }
    }
    for (sides, form) in [([300, 301, 7], 1), ([300, 301, 1], 2), ([5, 301, 300], 3)] {
        let arguments = format!("{} --variant tuned --kernel-shape cpu --precision f64", shape(sides));
        assert_eq!(GEMM.run(&arguments).passes()[0].config["cpu_form"], form);
    }
}

#[test]
fn the_gpu_kernel_takes_its_edges_with_every_tiling() {
    for (tile, knobs) in [
        ([128, 8, 128], "item_m=8,item_n=16,lanes_n=4,slices=1,stages=3,pack_a=1"),
        ([64, 16, 128], "slices=2,stages=2,parts=3"),
        ([32, 16, 64], "slices=8,stages=4,a_quads=0"),
    ] {
        let [m, k, n] = tile;
        let choice =
            format!("--variant tuned --kernel-shape gpu --set tile_m={m},tile_k={k},tile_n={n},{knobs}");
        for sides in around([m, 5 * k, n]).into_iter().chain([[1, 1, 1]]) {
            GEMM.run(&format!("{} {choice}", shape(sides))).passes();
        }
    }
    GEMM.run(&format!("{} --variant tuned --kernel-shape gpu --portable", shape([40, 2052, 100]))).passes();
}

fn shapes_with(input: &str) -> impl Iterator<Item = String> {
    let shapes = around([128, 128, 256]).into_iter().chain([[1300, 70, 2100]]);
    shapes.map(move |sides| format!("{} --input {input}", shape(sides)))
}

#[test]
fn mixed_signs_and_wide_ranges_hold() {
    for arguments in ["signed", "wide"].into_iter().flat_map(shapes_with) {
        assert_eq!(GEMM.run(&format!("{arguments} --variant tuned")).passes().len(), 1);
    }
}

#[test]
#[ignore = "needs NVIDIA tensor cores; see docs/internals/testing.md"]
fn tensor_chooses_its_format_by_the_input() {
    let check = |input, parts| {
        for arguments in shapes_with(input) {
            let run = |choice| {
                GEMM.run(&format!("{arguments} --variant tensor {choice}")).passes().remove(0).config
            };
            for packed in ["--set packed=1", "--set packed=1,wgmma=0,stages=1"] {
                assert_eq!(run(packed)["parts"], parts);
            }
            assert_eq!(run("--set packed=0")["parts"], "tf32");
            for double in ["--precision f64", "--precision f64 --set wgmma=0,stages=2"] {
                assert_eq!(run(double)["parts"], "f64");
            }
        }
    };
    std::thread::scope(|scope| {
        for (input, parts) in [("positive", "scaled f16"), ("signed", "scaled f16"), ("wide", "tf32")] {
            scope.spawn(move || check(input, parts));
        }
    });
}

#[test]
fn collectives_are_native_where_the_device_has_them() {
    let records = GEMM.run(&shape([17, 17, 17])).passes();
    let emulated: Vec<_> =
        records.iter().filter(|record| record.emulated).map(|record| &record.variant).collect();
    if records[0].device.driver.starts_with("3.1") {
        assert_eq!(emulated, ["group-broadcast", "subgroup-local-tile", "subgroup-broadcast"]);
    } else if std::env::var_os("CLMARK_TEST_NATIVE_COLLECTIVES").is_some() {
        assert!(emulated.is_empty(), "{emulated:?}");
    }
    assert_eq!(records.iter().filter(|record| record.config.contains_key("collective")).count(), 3);
}

#[test]
fn the_peak_is_exact() {
    for choice in ["1 --kernel-shape cpu", "1031 --kernel-shape cpu", "1031 --kernel-shape gpu"] {
        let records = GEMM.run(&format!("--repeat 1 --peak {choice}")).passes();
        assert!(
            records.len() == 1
                && records[0].name == "fma-peak"
                && records[0].check().unwrap().tolerance == 0.0
        );
    }
}

fn tilings_take_their_edges(precision: &str, tilings: std::ops::Range<usize>) {
    let is_nvidia =
        GEMM.run("--size 1 --repeat 1 --variant naive").passes()[0].device.platform.starts_with("NVIDIA");
    for tiling in tilings {
        // Between them: each alignment of the rows, and both ways of adding parts.
        let sides = [[67, 1100, 132], [35, 1031, 67], [130, 1026, 50]][tiling % 3];
        let (parts, whole, last_adds) =
            (1 + tiling / 2 % 3, tiling / 6 % 2, usize::from(is_nvidia) * tiling % 2);
        let whole = if parts > 1 && tiling != 1 { format!(",whole_tiles={whole}") } else { String::new() };
        let knobs = format!("ring_tiling={tiling},parts={parts},last_adds={last_adds}{whole}");
        let choice = format!("--variant tuned --kernel-shape gpu --precision {precision} --set {knobs}");
        GEMM.run(&format!("{} {choice}", shape(sides))).passes();
    }
}

#[test]
fn every_thin_tiling_takes_its_edges() {
    tilings_take_their_edges("f32", 0..16);
}

#[test]
fn every_square_tiling_takes_its_edges() {
    tilings_take_their_edges("f32", 16..39);
}

#[test]
fn every_thin_tiling_takes_its_edges_in_f64() {
    tilings_take_their_edges("f64", 0..16);
}

#[test]
fn every_square_tiling_takes_its_edges_in_f64() {
    tilings_take_their_edges("f64", 16..39);
}

#[test]
fn the_direct_kernel_takes_its_edges() {
    let shapes = [[1, 1, 1], [131, 13, 67], [33, 16, 257], [64, 6, 128], [259, 4, 3], [3, 41, 515]];
    let thin = [[5, 1443, 67], [3, 1030, 1], [67, 29, 5], [35, 1100, 3]];
    for (index, sides) in shapes.into_iter().chain(thin).enumerate() {
        let (precision, tiling) = (["f32", "f64"][index % 2], index + 1);
        let choice = format!("--kernel-shape gpu --precision {precision} --set direct_tiling={tiling}");
        GEMM.run(&format!("{} --variant tuned {choice}", shape(sides))).passes();
    }
}

#[test]
#[ignore = "needs NVIDIA tensor cores; see docs/internals/testing.md"]
fn tensor_takes_its_edges_with_each_of_its_tiles() {
    for tiling in 0..11 {
        let (sides, parts) = ([[67, 1100, 132], [35, 1031, 67], [130, 1026, 50]][tiling % 3], 1 + tiling / 4);
        for choice in ["--set packed=0,", "--precision f64 --set "] {
            let knobs = format!("{choice}tensor_tiling={tiling},k_parts={parts}");
            GEMM.run(&format!("{} --variant tensor {knobs}", shape(sides))).passes();
        }
    }
}

#[test]
#[ignore = "needs NVIDIA tensor cores; see docs/internals/testing.md"]
fn packed_tensor_takes_a_split_k() {
    for (sides, input) in [([130, 1026, 50], "signed"), ([35, 2049, 267], "wide")] {
        for choice in ["k_parts=3", "k_parts=99,wgmma=0,stages=2"] {
            GEMM.run(&format!("{} --input {input} --variant tensor --set packed=1,{choice}", shape(sides)))
                .passes();
        }
    }
}

#[test]
fn a_tiling_takes_its_edges_with_fewer_rows() {
    for knobs in ["ring_tiling=19,item_rows=5,parts=2,last_adds=0", "ring_tiling=36,item_rows=7,parts=1"] {
        GEMM.run(&format!("{} --variant tuned --kernel-shape gpu --set {knobs}", shape([335, 131, 67])))
            .passes();
    }
}

#[test]
fn every_variant_works_in_f64() {
    for sides in [[1, 1, 1], [33, 17, 65], [97, 531, 3]] {
        let records = GEMM.run(&format!("{} --precision f64", shape(sides))).passes();
        assert!(
            records.len() >= 8
                && records
                    .iter()
                    .all(|record| record.params["precision"] == "f64"
                        && record.check().unwrap().tolerance < 2e-14)
        );
        GEMM.run(&format!("{} --precision f64 --variant tuned --kernel-shape gpu --peak 99", shape(sides)))
            .passes();
    }
}

#[test]
fn a_right_sum_too_long_for_its_precision_is_unverified_and_not_wrong() {
    let outcome = GEMM.run("--m 8 --k 600011 --n 8 --repeat 1 --variant naive,tuned");
    let [naive, tuned] = &outcome.records()[..] else { panic!("{outcome}") };
    assert!(
        naive.status().name() == "unverified" && naive.rate().is_none() && tuned.status().name() == "pass",
        "{outcome}"
    );
    assert!(outcome.stdout.starts_with("naive: UNVERIFIED\n"), "{outcome}");
}

#[test]
fn the_peaks_of_int32_and_f16_are_exact_or_the_driver_lacks_f16() {
    for shape in ["cpu", "gpu"] {
        let records = GEMM
            .run(&format!("--peak 1100 --arithmetic f16,int32 --repeat 1 --kernel-shape {shape}"))
            .records();
        let [int32, f16] = &records[..] else { panic!("{records:?}") };
        assert_eq!((int32.rate().unwrap().unit.as_str(), int32.check().unwrap().tolerance), ("GOP/s", 0.0));
        assert_eq!(f16.work.flops, 2 * int32.work.flops);
        assert!(f16.rate().is_some() || f16.outcome.reason().unwrap().contains("cl_khr_fp16"));
    }
}

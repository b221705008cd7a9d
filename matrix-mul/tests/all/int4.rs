//! Products whose weights are int4: their edges, and the faults that are their own.

use common::testing::Executable;

const GEMM: Executable = common::program!("matrix-mul");

fn arguments([m, k, n]: [usize; 3], choice: &str) -> String {
    format!("--precision int4 --m {m} --k {k} --n {n} --repeat 1 {choice}")
}

mod correctness {
    use super::{GEMM, arguments};

    #[test]
    fn a_kernel_records_what_it_rounds() {
        let config = |choice| GEMM.run(&arguments([19, 64, 21], choice)).passes().remove(0).config;
        let on_cpu = config("--variant tuned --kernel-shape cpu");
        assert_eq!(on_cpu.contains_key("activations"), on_cpu["unit"] != "widened");
        assert_eq!(config("--variant tuned --kernel-shape gpu")["weights"], "rounded to bf16");
    }

    #[test]
    fn every_kernel_takes_its_edges() {
        for (sides, choice) in [
            ([1, 32, 1], "--variant naive,tuned"),
            ([13, 2080, 71], "--variant tuned --kernel-shape cpu"),
            ([3, 96, 40], "--variant tuned --kernel-shape cpu --set width=4,vectors=4,task_strips=2"),
            ([7, 160, 33], "--variant tuned --kernel-shape cpu --portable --set shared_bands=0"),
            ([1, 4128, 47], "--variant tuned --kernel-shape gpu"),
            ([7, 96, 17], "--variant tuned --kernel-shape gpu --set gemv_group=8,gemv_ahead=4"),
            ([1, 928, 40], "--variant tensor --set gemv_tiles=1,gemv_group=64"),
            ([3, 288, 17], "--variant tensor --set gemv_tiles=2,gemv_group=32,gemv_ahead=2"),
            ([35, 160, 70], "--variant tensor --set gemv_tiles=2,gemv_group=128,gemv_ahead=1"),
            ([33, 96, 35], "--variant tensor --set instruction_set=2"),
        ] {
            GEMM.run(&arguments(sides, choice)).records().iter().for_each(|record| {
                assert!(record.check().is_some() && record.outcome.reason().is_none(), "{record:?}")
            });
        }
        for shape in ["cpu", "gpu"] {
            GEMM.run(&format!("--precision bf16 --m 5 --k 1032 --n 37 --repeat 1 --variant tuned --kernel-shape {shape} --set gemv_rows=2")).passes();
        }
    }
}

#[test]
#[ignore = "needs NVIDIA's Hopper; see docs/internals/testing.md"]
fn hoppers_tensor_cores_take_the_edges_of_unpacked_tiles() {
    for (sides, knobs) in [
        ([25, 32, 1], "unpacks_b=1"),
        ([130, 1056, 70], "tile_m=128,tile_n=176,stages=2"),
        // Each group takes many tiles, some of one step and some of three.
        ([1999, 448, 2293], "tile_m=64,tile_n=48,lines=1,parts=3"),
        ([777, 2080, 4104], "tile_m=128,tile_n=112,lines=2"),
        ([1999, 1120, 2296], "tile_m=256,tile_n=160"),
        ([300, 4128, 1001], "tile_m=256,tile_n=32,lines=2,parts=2"),
        ([300, 160, 1001], "unpacks_b=0"),
    ] {
        let record =
            GEMM.run(&arguments(sides, &format!("--variant tensor --set {knobs}"))).passes().remove(0);
        assert_eq!(record.sources.contains_key("layer_int4.cl"), knobs != "unpacks_b=0");
    }
}

#[test]
fn a_k_that_is_not_whole_blocks_and_a_peak_are_refused() {
    GEMM.run("--precision int4 --k 100").is_refused(2, "use --k 128");
    GEMM.run("--precision int4 --peak").is_refused(2, "int8 or bf16");
}

#[test]
fn wrong_scales_and_lost_bits_are_caught() {
    const NAIVE: &str = "--variant naive";
    const CPU: &str = "--variant tuned --kernel-shape cpu";
    for (choice, file, from, to) in [
        (NAIVE, "naive_int4.cl", "- 8) * scale", "- 8) * (block == 77 ? 1 : scale)"),
        (NAIVE, "naive_int4.cl", "- 8) * scale", "- 8) * fabs(scale)"),
        (NAIVE, "naive_int4.cl", "- 8) * scale", "- 8) * as_float(as_uint(scale) & 0xffff0000)"),
        (NAIVE, "naive_int4.cl", "i++) {", "i++) { if (i == 2345) continue;"),
        (NAIVE, "naive_int4.cl", "widen(a[row * k + i])", "widen(a[row * k + i] & 0xfffe)"),
        (
            CPU,
            "int4_blocks.cl",
            "as_float16(convert_uint16(*(global const ushort16 *)(from)) << 16)",
            "as_float16(convert_uint16(*(global const ushort16 *)(from)) >> 1 << 17)",
        ),
        (
            "--variant tuned --kernel-shape gpu",
            "gemv.cl",
            "ADD(6), ADD(7);\n    return FMA",
            "ADD(6);\n    return FMA",
        ),
        (
            "--variant tensor --set gemv_tiles=1",
            "int4_mma.cl",
            "{four.x, four.z, four.y, four.w}",
            "{four.x, four.z, four.x, four.w}",
        ),
    ] {
        println!("planting `{to}`");
        GEMM.with(&arguments([9, 4096, 70], choice)).mutate(file, from, to).run().is_caught();
    }
}

#[test]
fn the_kernels_are_clean_on_oclgrind() {
    for (sides, shape) in [([3, 96, 19], "cpu"), ([5, 96, 19], "gpu"), ([17, 32, 19], "gpu")] {
        GEMM.with(&arguments(sides, &format!("--variant tuned --kernel-shape {shape}")))
            .simulated()
            .run()
            .is_clean();
    }
    GEMM.with(&arguments([2, 160, 19], "--variant tensor --set gemv_tiles=1,gemv_group=32"))
        .simulated()
        .run()
        .is_clean();
}

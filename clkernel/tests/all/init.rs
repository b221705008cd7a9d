//! `--init` prints a manifest that runs.

use crate::examples::{beside, named};
use common::results::outcome::Status;
use common::testing::Output;

const TILED_PRODUCT: &str = "
__kernel void unused(void) {}
__kernel void product(const int M, const int N, const int K, const __global REAL *A, const __global REAL *B, __global REAL *C) {
    __local REAL tile[TS][TS];
    const int row = get_global_id(0), column = get_global_id(1);
    tile[get_local_id(0)][get_local_id(1)] = A[row];
    barrier(CLK_LOCAL_MEM_FENCE);
    REAL sum = tile[0][0];
    for (int k = 0; k < K; k++) sum += A[k * M + row] * B[column * K + k];
    C[column * M + row] = sum;
}";

#[test]
fn the_printed_manifest_runs_and_passes_once_it_has_a_reference() {
    for (source, flags) in [(&*named("reduction").kernel, ""), (TILED_PRODUCT, "--kernel product")] {
        let start = format!("\"$0\" --init k.cl {flags} >k.toml");
        let run = |more: &str| {
            beside(&[("k.cl", source)], "k.toml --repeat 2").after(&format!("{start}{more}")).run()
        };
        let unchecked = &run("").records()[0];
        assert!(unchecked.status() == Status::Unverified && unchecked.rate().is_none());
        // The guessed lengths are roomy, so the reference may leave most of a buffer alone.
        let edits = r#"s/^# \(.reference\|file\)/\1/; s/"both"/&, partial = true/"#;
        run(&format!("; cp k.cl reference.cl; sed -i '{edits}' k.toml")).passes();
    }
}

#[test]
fn macros_and_headers_come_from_the_options_or_are_guessed() {
    let source = "#include \"scale.h\"\n#ifndef WIDTH\n#error no width\n#endif\n#if !defined(DTYPE)\n#error no type\n#endif\n\
                  kernel void k(global DTYPE *x) { x[get_global_id(0)] *= SCALE * WIDTH; }";
    let init = |flags: &str| {
        let start =
            format!("mkdir h; echo '#define SCALE 2' >h/scale.h; \"$0\" --init k.cl {flags} >k.toml || exit");
        beside(&[("k.cl", source)], "k.toml --repeat 2").after(&start).run()
    };
    init("").is_refused(3, "--options");
    let guessed = &init("--options '-I h -DWIDTH=3'").records()[0];
    assert_eq!(guessed.config["build_options"], "-DWIDTH=3 -DDTYPE=float");
}

#[test]
fn a_switch_that_defines_a_missing_type_is_set() {
    for (branches, option) in [
        ("#ifdef SINGLE\n#define pair float2\n#elif DOUBLE\n#define pair double2\n#endif", "-DSINGLE=1"),
        ("#if BITS == 16\ntypedef half2 pair;\n#elif BITS == 32\ntypedef float2 pair;\n#endif", "-DBITS=32"),
    ] {
        let (_, outcome) =
            drafted(&format!("{branches}\nkernel void k(global pair *x) {{ x[get_global_id(0)].y += 1; }}"));
        assert_eq!(outcome.records()[0].config["build_options"], option);
    }
}

#[test]
fn what_cannot_have_a_manifest_is_named() {
    let init = |source| beside(&[("k.cl", source)], "").after("exec \"$0\" --init k.cl").run();
    init("kernel void k(read_only image2d_array_t pictures) {}").is_refused(2, "no arrays of images");
    init("float helper(void) { return 1; }").is_refused(2, "no kernel at all");
    init("kernel void k(void) {\n    return 1 +;\n}").is_refused(3, "k.cl:2:");
}

fn drafted(source: &str) -> (String, Output) {
    let outcome = beside(&[("k.cl", source)], "k.toml --repeat 2").after("\"$0\" --init k.cl >k.toml").run();
    (outcome.text("k.toml"), outcome)
}

#[test]
fn structs_images_and_macros_that_a_comment_names_are_drafted() {
    let assuming = "// It assumes that tile_x = 4.\nkernel void k(global float *x) { char only_four[tile_x == 4 ? 1 : -1]; x[get_global_id(0)] += tile_x; }";
    for (source, words) in [
        (&*named("particles").kernel, "{ name = \"box.low\", value = 0.5 }"),
        (&*named("blur").kernel, "access = \"out\", image = [\"n\", \"n\"]"),
        (assuming, "tile_x = [4]"),
    ] {
        let (manifest, outcome) = drafted(source);
        assert!(
            manifest.contains(words) && outcome.records()[0].status() == Status::Unverified,
            "{manifest}{outcome}"
        );
    }
}

#[test]
fn a_draft_that_does_not_run_says_what_to_fill_in() {
    let (manifest, outcome) = drafted("kernel void k(global float *x, const int gap) { x[-1] = gap; }");
    assert!(
        manifest.starts_with(
            "# This does not run yet. Fill in global; the length and range of x; the value of gap."
        ),
        "{manifest}"
    );
    assert!(outcome.stderr.contains("before the start of x"), "{outcome}");
}

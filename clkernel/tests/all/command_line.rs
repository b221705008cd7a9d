//! Messages, edits, the roofline and the search.

use crate::examples::{Example, beside, named};
use common::results::outcome::Status;
use std::fs;

#[test]
fn the_compilers_words_have_the_users_file_and_line() {
    named("saxpy").edit("first + 4", "frist + 4").run().is_refused(3, "saxpy.cl:4:");
    let warned = named("saxpy").edit("    if (first", "(void)(1 / 0);\n    if (first").run();
    warned.passes();
    assert!(warned.stderr.contains("saxpy.cl:4:") && warned.stderr.contains("division by zero"), "{warned}");
}

#[test]
fn without_a_reference_there_is_no_rate() {
    let mut alone = named("saxpy");
    alone.manifest.truncate(alone.manifest.find("[reference]").unwrap());
    let record = &alone.run().records()[0];
    assert!(record.status() == Status::Unverified && record.rate().is_none());
    alone.with("--tune").run().is_refused(2, "add a [reference]");
}

#[test]
fn kernel_dir_replaces_the_kernel_and_never_the_reference() {
    let (saxpy, wrong) = (named("saxpy"), named("saxpy").edit("+ a *", "- a *").kernel);
    let run = |names: &[&str]| {
        let run = saxpy.with("--kernel-dir edits");
        fs::create_dir(run.path("edits")).unwrap();
        names.iter().for_each(|name| fs::write(run.path("edits").join(name), &wrong).unwrap());
        run.run()
    };
    run(&["saxpy.cl", "saxpy_reference.cl"]).is_caught();
    run(&["saxpy_reference.cl"]).is_refused(2, "cannot replace the reference");
}

#[test]
fn an_edit_of_the_manifest_the_kernel_or_a_header_is_seen() {
    let sources = |example: Example, header: &str| {
        let run = example.edit("kernel void", "#include \"own.h\"\nkernel void").with("");
        fs::write(run.path("own.h"), header).unwrap();
        run.run().passes().remove(0).sources
    };
    let first = sources(named("saxpy"), "");
    assert_ne!(first, sources(named("saxpy").declare("1.7", "1.9"), ""));
    assert_ne!(first, sources(named("saxpy").edit("in place", "in situ"), ""));
    assert_ne!(first, sources(named("saxpy"), "#define UNUSED"));
}

#[test]
fn the_roofline_has_both_roofs() {
    // One sample cannot be too noisy for a rate.
    let outcome = named("saxpy").with_all("--size n=2^16 --repeat 1").run();
    assert_eq!(outcome.passes().len(), 1);
    for words in ["% of its roofline", "GB/s from ", "GFLOP/s in f32"] {
        assert!(outcome.stdout.contains(words), "{outcome}");
    }
}

#[test]
fn a_search_passes_over_candidates_that_are_wrong_crash_or_do_not_build() {
    let kernel = "kernel void k(global float *out) {
        float x = get_global_id(0);
        #if WAY == 0
        for (volatile int i = 0; i < 20000; i++) {}
        #elif WAY == 1
        x++;
        #elif WAY == 2
        *(volatile global float *)8 = x;
        #elif WAY == 3
        #error
        #endif
        out[get_global_id(0)] = x;
    }";
    let manifest = r#"kernel = "k"
        global = 512
        arguments = [{ name = "out", type = "float", access = "out", length = 512 }]
        knobs.WAY = [0, 1, 2, 3, 4]
        reference.file = "plain.cl""#;
    let files = [("k.toml", manifest), ("k.cl", kernel), ("plain.cl", kernel)];
    let outcome = beside(&files, "k.toml --tune --repeat 2").run();
    assert!(
        outcome.stdout.contains("of which 3 failed") && outcome.stdout.contains("--set WAY=4"),
        "{outcome}"
    );
    assert_eq!(outcome.passes()[0].config["WAY"], 4);
}

//! A mistake in a manifest is named by its line, before anything runs.

use crate::examples::{beside, named, reason};

#[test]
fn each_mistake_is_refused_with_its_line() {
    for (from, to, line, words) in [
        ("bytes =", "byts =", 4, "byts"),
        ("\"saxpy\"", "\"saxpi\"", 1, "saxpy"),
        ("\"saxpy\"", "saxpy", 1, "quoted"),
        ("12 * n", "12 * m", 4, "m"),
        ("12 * n", "12 * (n", 4, "12 * (n"),
        ("12 * n", "12 / (n - n)", 4, "zero"),
        ("12 * n", "n * 2^62", 4, "overflow"),
        ("12 * n", "n << 3", 4, "write a * 2^b"),
        ("12 * n", "n > 1 && n > 2 ? 12 : 0", 4, "write if(condition, a, b)"),
        ("12 * n", "12 * (n > 1)", 4, "write if(condition, 1, 0)"),
        ("12 * n", "if(n, 12, 0)", 4, "compare it"),
        ("\"float\", value", "\"flaot\", value", 9, "float4"),
        ("\"float\", value = 1.7", "\"int\", value = 2", 9, "float"),
        ("\"float\", access = \"in\"", "\"double\", access = \"in\"", 8, "float"),
        ("access = \"in\"", "access = \"input\"", 8, "both"),
        ("access = \"in\", length = \"n\"", "value = 1", 8, "x"),
        ("access = \"in\", length = \"n\"", "access = \"in\"", 8, "length"),
        ("    { name = \"a\", type = \"float\", value = 1.7 },\n", "", 6, "4"),
        ("value = \"n\"", "value = \"n * 2^30\"", 10, "does not fit"),
        ("value = \"n\"", "value = -1", 10, "does not fit"),
        ("[128, 32, 64, 256]", "[]", 17, "no values"),
        ("[128, 32, 64, 256]", "[0]", 2, "zero"),
        ("[\"GROUP\"]", "[100]", 3, "100"),
        ("saxpy_reference.cl", "saxpy.cl", 20, "a file of its own"),
        ("saxpy_reference.cl", "absent.cl", 20, "absent.cl"),
    ] {
        let outcome = named("saxpy").declare(from, to).run();
        outcome.is_refused(2, &format!("saxpy.toml, line {line}:"));
        outcome.is_refused(2, words);
        assert!(!outcome.stdout.contains("pass"), "{outcome}");
    }
}

#[test]
fn sizes_and_knobs_of_the_command_line_are_held_to_the_manifest() {
    let stencil = named("stencil");
    stencil.with("--size m=4").run().is_refused(2, "the manifest's sizes are [n]");
    stencil.with("--set ROWS=3").run().is_refused(2, "[1, 2, 4]");
    stencil.with("--set GROUP_X=256,GROUP_Y=2").run().is_refused(2, "stencil.toml, line 6:");
    stencil.with("--size n=2^20").run().is_refused(3, "stencil.toml, line ");
    beside(&[("k.cl", "")], "k.cl").run().is_refused(2, "clkernel --init k.cl");
}

#[test]
fn a_size_may_follow_a_knob_and_is_then_no_parameter() {
    let example = named("saxpy")
        .declare("round_up(ceil_div(n, 4), GROUP)", "items")
        .declare("[knobs]", "groups = \"ceil_div(n, 4 * GROUP)\"\nitems = \"groups * GROUP\"\n[knobs]");
    for group in [32, 256] {
        let records = example.with(&format!("--set GROUP={group}")).run().passes();
        assert_eq!(records[0].params.keys().collect::<Vec<_>>(), ["n"]);
    }
}

#[test]
fn a_manifest_saved_on_windows_reads_the_same() {
    let mut saved = named("saxpy");
    for text in [&mut saved.manifest, &mut saved.kernel] {
        *text = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    }
    saved.run().passes();
}

#[test]
fn a_knob_that_is_also_a_variable_is_named() {
    let outcome = named("saxpy").declare("[knobs]", "[knobs]\na = [2]").run();
    assert!(outcome.code == Some(3) && reason(&outcome).contains("has a variable of that name"), "{outcome}");
}

#[test]
fn several_sizes_give_a_result_each() {
    let records = named("transpose")
        .with_all("--size rows=32,45,columns=64,71,2^7 --repeat 2 --no-roofline")
        .run()
        .passes();
    let sizes: Vec<_> = records
        .iter()
        .map(|record| ["rows", "columns"].map(|name| record.params[name].as_u64().unwrap()))
        .collect();
    assert_eq!(sizes, [[32, 64], [32, 71], [32, 128], [45, 64], [45, 71], [45, 128]]);
    assert!(records.iter().all(|record| record.role.as_ref().unwrap().swept.as_deref() == Some("columns")));
    named("saxpy").with_all("--size 4096").run().is_refused(2, "as in n=2^24");
}

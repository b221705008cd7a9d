//! Each kind of fault, planted in each example, fails.

use crate::examples::{Example, fails_with, named};

const TO_HALF: &str = "float to_half(float x) { ushort bits; vstore_half(x, 0, (half *)&bits); \
                       return vload_half(0, (half *)&bits); }\nkernel void";

#[track_caller]
fn is_caught(example: Example, words: &str) {
    fails_with(&example.run(), words);
}

/// Puts a statement at the start of the kernel, for the first work-item alone.
fn with_first(name: &str, statement: &str) -> Example {
    named(name).edit(") {\n", &format!(") {{\nif (get_global_id(0) + get_global_id(1) == 0) {statement};\n"))
}

#[test]
fn an_edge_left_out() {
    is_caught(named("saxpy").edit("i < n", "i < n - 1"), "y[4098] is ");
    is_caught(named("stencil").edit("y < n)", "y < n - 1)"), "; 67 of its 4489 numbers differ");
    is_caught(named("reduction").edit("chunk, n)", "chunk, n - 1)"), "sums[9] is 0");
    is_caught(
        named("transpose").edit("if (left + x < columns", "if (left + x + 1 < columns"),
        "to[3150] is unwritten",
    );
    is_caught(named("histogram").edit("SHARE, n)", "SHARE, n - 1)"), "1 of its 256 numbers differ");
}

#[test]
fn a_write_past_the_end() {
    for (name, place) in [
        ("saxpy", "y[n]"),
        ("stencil", "next[n * n]"),
        ("reduction", "sums[n / chunk + 1]"),
        ("transpose", "to[rows * columns]"),
        ("histogram", "counts[BINS]"),
    ] {
        is_caught(with_first(name, &format!("{place} = 1")), "past the end");
    }
}

#[test]
fn a_changed_input() {
    for (name, input) in [
        ("saxpy", "x"),
        ("stencil", "grid"),
        ("reduction", "terms"),
        ("transpose", "from"),
        ("histogram", "values"),
    ] {
        // The last bit alone is changed, which the output may well not show.
        is_caught(
            with_first(name, &format!("for (int i = 0; i < 64; i++) ((global uint *){input})[i] |= 1")),
            &format!("changed an input: {input}["),
        );
    }
}

#[test]
fn half_precision() {
    for (name, from, to) in [
        ("saxpy", "a * vload4", "to_half(a) * vload4"),
        ("stencil", "(across + down)", "to_half(across + down)"),
        ("reduction", "terms[i]", "to_half(terms[i])"),
        ("transpose", "= tile[y][x]", "= to_half(tile[y][x])"),
        ("histogram", "values[i]", "to_half(values[i])"),
    ] {
        is_caught(named(name).edit("kernel void", TO_HALF).edit(from, to), "numbers differ");
    }
}

#[test]
fn work_done_once() {
    // Poison is no number, or is huge.
    for (name, from, to) in [
        ("stencil", "x < n &&", "x < n && y < n && !(fabs(next[i]) < 1e9f) &&"),
        ("reduction", "if (id == 0)", "if (id == 0 && !(fabs(sums[get_group_id(0)]) < 1e9f))"),
        (
            "transpose",
            "top + y < rows) to",
            "top + y < rows && !(fabs(to[(left + x) * rows + top + y]) < 1e9f)) to",
        ),
    ] {
        named(name).edit(from, to).run().is_caught();
    }
    // An update in place gets its input back, so only the program can remember that it has run.
    // PoCL 3.1 has no vload4 in OpenCL C 2.0.
    let saxpy =
        named("saxpy").edit("vstore4(", "for (uint i = first; i < first + 4; i++) y[i] += a * x[i]; // ");
    for (example, guarded) in [
        (saxpy.declare("global =", "options = \"-cl-std=CL2.0\"\nglobal ="), "if (first + 4 <= n) {"),
        (named("histogram").declare("-DBINS", "-cl-std=CL2.0 -DBINS"), "for (uint i = first + id;"),
    ] {
        let counting = example.edit("kernel void", "global uint runs[9001];\nkernel void");
        counting.edit(guarded, &format!("if (runs[get_global_id(0)]++ < 2) {guarded}")).run().is_caught();
    }
}

#[test]
fn a_reference_that_overruns_is_blamed_itself() {
    named("saxpy").edit_reference("y[i]", "y[i + 1]").run().is_refused(3, "the reference is at fault");
}

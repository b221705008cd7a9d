//! Structs take the compiler's layout, and each field is judged by itself.

use crate::examples::{fails_with, is_unverified, named, written};
use common::testing::Output;

const TYPES: &str = "
    #define REAL float
    typedef struct __attribute__((aligned(32))) { uchar tag; REAL2 corner; } Inner;
    typedef Inner Alias;
    struct Outer {
        short small; // and a comment; with a brace }
        Alias cells[2];
    #ifdef ABSENT
        int absent;
    #endif
        struct { REAL grid[2][3]; long count; } nested;
    };";

fn outer(body: &str, reference: &str, fields: &str) -> Output {
    let source = |body: &str| {
        format!(
            "{TYPES}\nkernel void k(global struct Outer *y, global const struct Outer *x) {{
                y += get_global_id(0), x += get_global_id(0);
                {body}
            }}"
        )
    };
    let manifest = format!(
        r#"kernel = "k"
        options = "-DREAL2=float2"
        global = 500
        arguments = [
            {{ name = "y", type = "struct Outer", access = "out", length = 500 }},
            {{ name = "x", type = "struct Outer", access = "in", length = 500, fields = [{fields}] }},
        ]
        reference.file = "plain.cl""#
    );
    written(&manifest, &source(body), &source(reference))
}

const COPY: &str = "*y = *x;";

#[test]
fn a_failure_names_the_field_and_padding_is_never_judged() {
    outer("*y = *x; ((global uchar *)y)[7] = 42;", COPY, "").passes();
    for (fault, words) in [
        ("y->small++;", "y[0].small is"),
        ("y->cells[1].corner.y *= 1.001f;", "y[0].cells[1].corner.s1 is"),
        ("y->nested.grid[1][2] = 0;", "y[0].nested.grid[1][2] is"),
        ("y->nested.count += 1L << 40;", "500 of y.nested.count's 500 numbers"),
        ("((global struct Outer *)x)->cells[0].tag = 200;", "x[0].cells[0].tag is 200"),
    ] {
        fails_with(&outer(&format!("{COPY} {fault}"), COPY, ""), words);
    }
}

#[test]
fn fields_have_ranges_of_their_own_and_no_small_one_hides() {
    let fields = r#"{ name = "cells", range = [1, 3] }, { name = "cells.corner", range = [1e-9, 2e-9] }, { name = "nested.grid", range = [1e6, 2e6] }"#;
    let asserting = "*y = *x; if (x->cells[1].tag > 2 || x->cells[0].corner.x > 2e-9f || x->nested.grid[1][1] < 1e6f) y->small++;";
    outer(asserting, COPY, fields).passes();
    fails_with(&outer("*y = *x; y->cells[0].corner.x *= 1.001f;", COPY, fields), "corner.s0");
    outer(COPY, COPY, "{ name = \"cell\", value = 1 }")
        .is_refused(2, "choose from small, cells.tag, cells.corner, nested.grid, nested.count");
}

#[test]
fn a_field_that_nothing_writes_gives_no_rate() {
    let most = "y->small = x->small; y->cells[0] = y->cells[1] = x->cells[0]; y->nested.count = 3;";
    is_unverified(&outer(most, most, ""), "y.nested.grid");
}

#[test]
fn a_field_that_cannot_be_placed_is_refused() {
    for (member, words) in [
        ("MORE", "a macro hides the fields in MORE"),
        ("MORE float last;", "a macro hides the field at"),
        ("union { int a; float b; } both;", "union"),
    ] {
        let particles = named("particles")
            .edit("uchar age;", &format!("uchar age;\n{member}"))
            .edit("typedef", "#define MORE float4 more;\ntypedef");
        particles.run().is_refused(2, words);
    }
    named("particles")
        .edit_reference("uchar age;", "uchar age; float4 more;")
        .run()
        .is_refused(2, "make the structs agree");
    named("particles")
        .declare("{ name = \"time_step\", value = 0.01 },", "")
        .run()
        .is_refused(2, "world.time_step has no value");
}

#[test]
fn faults_in_a_compaction_of_structs_are_caught() {
    for (from, to, words) in [
        ("own.age++;", "", ".age is"),
        ("own.mass *= 0.999f;", "own.mass *= 0.99901f;", ".mass is"),
        ("own.trail[0] = own.position.y;", "own.trail[0] = nextafter(own.position.y, 2.0f);", ".trail[0] is"),
        ("own.velocity += world.time_step * world.gravity;", "", ".s1 is"),
        (" && is_within.z", "", "count[0] is"),
        ("kept[first + place]", "kept[first + place - (place == 5)]", "in the reference's order, kept["),
    ] {
        fails_with(&named("particles").edit(from, to).run(), words);
    }
}

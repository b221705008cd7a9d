//! The check gives a rate only where it could have failed, and right kernels still pass.

use crate::examples::{beside, is_unverified};
use common::results::outcome::Status;
use common::testing::{Output, Run};

/// A kernel and its reference over the same buffers, of 65536 elements unless they say otherwise.
#[derive(Clone, Copy)]
struct Pair<'a> {
    /// The type and the access of `y`, with any other keys of it.
    y: (&'a str, &'a str, &'a str),
    global: &'a str,
    reference: &'a str,
}

const OUT: Pair = Pair { y: ("float", "out", ""), global: "n", reference: "y[i] = x[i];" };
const BOTH: Pair = Pair { y: ("float", "both", ""), reference: "y[i] -= 1e-5f * x[i];", ..OUT };

impl Pair<'_> {
    fn with(self, body: &str, flags: &str) -> Run {
        let (element, access, keys) = self.y;
        let source = |body: &str| {
            format!(
                "kernel void k(global {element} *y, global const {element} *x, const uint n) {{
                    const size_t i = get_global_id(0);
                    {body}
                }}"
            )
        };
        let manifest = format!(
            r#"kernel = "k"
            global = ["{}"]
            bytes = "8 * n"
            arguments = [
                {{ name = "y", type = "{element}", access = "{access}", length = "n"{keys} }},
                {{ name = "x", type = "{element}", access = "in", length = "n" }},
                {{ name = "n", type = "uint", value = "n" }},
            ]
            sizes.n = 65536
            reference.file = "plain.cl""#,
            self.global
        );
        let files = [("k.toml", &*manifest), ("k.cl", &source(body)), ("plain.cl", &source(self.reference))];
        beside(&files, &format!("k.toml --repeat 3 --no-roofline {flags}"))
    }

    fn run(self, body: &str) -> Output {
        // A failing test shows this.
        println!("`{body}` against `{}`", self.reference);
        self.with(body, "").run()
    }

    /// The reference passes as the kernel, and each of these fails.
    #[track_caller]
    fn catches(self, bodies: &[&str]) {
        self.run(self.reference).passes();
        bodies.iter().for_each(|body| self.run(body).is_caught());
    }

    #[track_caller]
    fn is_unverified(self, cure: &str) {
        is_unverified(&self.run(self.reference), cure);
    }
}

#[test]
fn an_update_is_judged_by_its_change() {
    BOTH.run("y[i] = fma(-1e-5f, x[i], y[i]);").passes();
    BOTH.catches(&[
        "",
        "y[i] += 1e-5f * x[i];",
        "y[i] -= 0.9e-5f * x[i];",
        "if (i % 1024) y[i] -= 1e-5f * x[i];",
    ]);
    Pair { reference: "y[i] *= 1.00002f;", ..BOTH }.catches(&[""]);
    Pair { y: ("double", "both", ""), reference: "y[i] += 1e-13 * x[i];", ..BOTH }.catches(&[""]);
}

#[test]
fn a_number_is_judged_by_the_scale_of_its_own_kind() {
    let lanes =
        Pair { y: ("float4", "out", ""), reference: "y[i] = x[i] * (float4)(1e7f, 1e7f, 1e7f, 1);", ..OUT };
    lanes.catches(&["y[i] = x[i] * (float4)(1e7f, 1e7f, 1e7f, -1);"]);
    for small in ["i % 3 == 1", "i >= n - n / 16", "i % 256 == 7", "i == 40000"] {
        let scaled = |by: &str| format!("y[i] = (x[i] + 2) * ({small} ? {by} : 1e7f);");
        Pair { reference: &scaled("1"), ..OUT }.catches(&[&scaled("-1")]);
    }
}

#[test]
fn sums_in_another_order_and_cancellation_pass() {
    let sum = |order: &str| {
        format!("float s = 0; for (uint j = 0; j < 256; j++) s += x[(i + {order}) % n]; y[i] = s;")
    };
    Pair { reference: &sum("j"), ..OUT }.run(&sum("255 - j")).passes();
    Pair { reference: "y[i] = x[i] * x[i] - x[n - 1 - i] * x[n - 1 - i];", ..OUT }
        .run("y[i] = (x[i] - x[n - 1 - i]) * (x[i] + x[n - 1 - i]);")
        .passes();
    Pair { reference: "for (uint j = 0; j < 64; j++) y[i] += 0.01f * x[(i + j) % n];", ..BOTH }
        .run("float s = 0; for (uint j = 0; j < 64; j++) s += x[(i + j) % n]; y[i] += 0.01f * s;")
        .passes();
}

#[test]
fn a_buffer_that_is_mostly_left_alone_must_be_declared_so() {
    let short = Pair { global: "n / 256", ..OUT };
    short.is_unverified("partial = true");
    Pair { global: "n / 256", reference: "y[i] += x[i];", ..BOTH }.is_unverified("partial = true");
    Pair { y: ("float", "out", ", partial = true"), ..short }.catches(&["y[i] = x[i]; y[n - 1] = 0;"]);
}

#[test]
fn a_blind_check_gives_no_rate_and_names_the_cure() {
    Pair { y: ("float", "out", ", tolerance = 2"), ..OUT }.is_unverified("lower its tolerance");
    Pair { reference: "y[i] += 1e-12f * x[i];", ..BOTH }.is_unverified("ranges");
    Pair { reference: "y[i] = x[i] > 99;", ..OUT }.is_unverified("only zeros");
}

#[test]
fn an_integer_may_equal_the_poison() {
    Pair { y: ("int", "out", ""), reference: "y[i] = -1;", ..OUT }.catches(&["", "if (i) y[i] = -1;"]);
}

#[test]
fn every_launch_of_an_append_starts_from_its_input() {
    let kernel = "kernel void k(global float *y, global uint *count, global const float *x, const uint n) {
        for (uint j = 0; j < n; j++) if (x[j] > 0) y[count[0]++] = x[j];
    }";
    let manifest = r#"kernel = "k"
        global = 1
        arguments = [
            { name = "y", type = "float", access = "both", length = 65536 },
            { name = "count", type = "uint", access = "both", length = 1, value = 0 },
            { name = "x", type = "float", access = "in", length = 65536 },
            { name = "n", type = "uint", value = 65536 },
        ]
        reference.file = "plain.cl""#;
    let files = [("k.toml", manifest), ("k.cl", kernel), ("plain.cl", kernel)];
    for flags in ["", "--cache cold"] {
        beside(&files, &format!("k.toml --no-roofline {flags}")).run().passes();
    }
}

#[test]
fn a_crash_is_an_error_with_a_message_and_a_result_file() {
    for body in ["y[i] = x[i + (1ul << 40)];", "volatile float all[1 << 26]; all[i] = x[i]; y[i] = all[i];"] {
        let outcome = OUT.run(body);
        outcome.is_refused(3, "crashed");
        assert_eq!(outcome.file().results[0].status(), Status::Error, "{outcome}");
    }
}

#[test]
fn a_header_that_a_macro_names_counts_as_an_edit() {
    let body = "#define QUOTE(name) #name
        #define STRINGIFY(name) QUOTE(name)
        #define HEADER outer.h
        #include STRINGIFY(HEADER)";
    let run = |edit: Option<&str>| {
        let run = OUT.with(body, if edit.is_some() { "--kernel-dir edits" } else { "" });
        std::fs::create_dir(run.path("edits")).unwrap();
        let files = [
            ("outer.h", Some("#include \"inner.h\"")),
            ("inner.h", Some(OUT.reference)),
            ("edits/inner.h", edit),
        ];
        for (name, text) in files {
            text.into_iter().for_each(|text| std::fs::write(run.path(name), text).unwrap());
        }
        run.run()
    };
    run(Some("y[i] = -x[i];")).is_caught();
    assert_ne!(run(Some("y[i] = 1 * x[i];")).passes()[0].sources, run(None).passes()[0].sources);
}

#[test]
fn a_cold_result_says_so_and_is_checked_in_every_copy() {
    assert_eq!(
        OUT.with(OUT.reference, "--size n=2^20 --cache cold").run().passes()[0].params["cache"],
        "cold"
    );
    assert!(!OUT.run(OUT.reference).passes()[0].params.contains_key("cache"));
    OUT.with("if (isnan(y[i])) y[i] = x[i];", "--size n=2^20 --cache cold").run().is_caught();
}

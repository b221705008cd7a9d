//! The check catches each way for a kernel to be wrong.

use common::testing::Program;

const STREAM: Program = common::program!("babelstream");

#[test]
fn broken_baselines_are_caught() {
    for (only, from, to) in [
        ("Copy", "c[i] = a[i];", ""),
        ("Mul", "b[i] = scalar * c[i]", "b[i] = NAN"),
        ("Add", "c[i] = a[i] + b[i]", "if (i + 1 < size) c[i] = a[i] + b[i]"),
        // Uniform arrays hide these three.
        ("Triad", "a[i] = b[i] +", "a[i] = b[(i + 1) % size] +"),
        ("Nstream", "a[i] += b[i] + scalar * c[i]", "a[i] += b[i]"),
        ("Dot", "a[i] * b[i]", "a[i] * b[size - 1 - i]"),
        // Upstream passes this one in f32.
        ("Dot --float", "= sums[0];", "= 0;"),
        ("Dot --float", "i < size; i +=", "i < size - 1; i +="),
    ] {
        let run = STREAM.with(&format!("-s 4099 -n 3 --variant baseline -o {only}"));
        let outcome = run.mutate("baseline.cl", from, to).run();
        outcome.is_caught();
        assert!(outcome.stdout.contains("FAILED"), "{outcome}");
    }
}

#[test]
fn broken_tuned_kernels_are_caught() {
    for (only, from, to) in [
        ("Copy", "#define COPY(AT) AT(a)", "#define COPY(AT) AT(c)"),
        ("Triad", "#define TRIAD(AT) (", "#define TRIAD(AT) (NAN + "),
        ("Add", "i < size; i++) output", "i < size - 1; i++) output"),
        ("Add", "turn < SPAN", "turn + 1 < SPAN"),
        ("Mul", "((global vector *)array)[i]", "((global vector *)array)[i / 2]"),
        ("Dot", "link < DOT_CHAIN", "link + 1 < DOT_CHAIN"),
        ("Dot", "if (id == 0) partial", "if (id == 0 && first > 0) partial"),
    ] {
        STREAM
            .with(&format!("-s 40009 -n 3 --variant tuned -o {only}"))
            .mutate("tuned.cl", from, to)
            .run()
            .is_caught();
    }
}

#[test]
fn a_kernel_that_is_wrong_only_when_timed_is_caught() {
    let lazy = "if (scalar > 1) a[i] = b[i] + scalar * c[i]";
    let run = STREAM.with("-s 4099 -n 3 --variant baseline");
    run.mutate("baseline.cl", "a[i] = b[i] + scalar * c[i]", lazy).run().is_caught();
}

#[test]
fn silenced_errors_are_still_recorded() {
    let run = STREAM.with("-s 4099 -n 3 --variant baseline -o Copy --silence-errors");
    let records = run.mutate("baseline.cl", "c[i] = a[i];", "").run().records();
    assert!(records[0].status == common::record::Status::Fail && records[0].rate.is_none());
}

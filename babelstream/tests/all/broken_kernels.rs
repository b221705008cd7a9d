//! The check catches each way for a kernel to be wrong.

use common::testing::Executable;
use common::testing::faults::Fault;
use common::testing::faults::Kind::*;

const STREAM: Executable = common::program!("babelstream");

macro_rules! plain {
    ($only:literal) => {
        concat!("-s 4099 -n 5 --variant baseline -o ", $only)
    };
}

macro_rules! tuned {
    ($shape:literal, $only:literal) => {
        concat!("-s 40009 -n 5 --variant tuned --kernel-shape ", $shape, " -o ", $only)
    };
}

const TRIAD: &str = "a[i] = b[i] + scalar * c[i];";
const MEMORY: &str = "--memory 0.01% --kernel-shape cpu";
const STORE: &str = "data[i] = pattern(i, seed, pass + 1);";
const FIRST: &str = "const size_t vectors = size / WIDTH;";

#[rustfmt::skip]
const FAULTS: &[Fault] = &[
    (Gross, plain!("Copy"), "baseline.cl", &[("c[i] = a[i];", "")]),
    (Gross, plain!("Mul"), "baseline.cl", &[("b[i] = scalar * c[i]", "b[i] = NAN")]),
    (Gross, plain!("Add"), "baseline.cl", &[("c[i] = a[i] + b[i]", "if (i + 1 < size) c[i] = a[i] + b[i]")]),
    // Upstream passes this one in f32.
    (Gross, plain!("Dot --float"), "baseline.cl", &[("= sums[0];", "= 0;")]),
    (Gross, tuned!("cpu", "Copy"), "tuned.cl", &[("#define COPY(AT) AT(a)", "#define COPY(AT) AT(c)")]),
    (Gross, tuned!("gpu", "Triad"), "tuned.cl", &[("#define TRIAD(AT) (", "#define TRIAD(AT) (NAN + ")]),
    (Gross, tuned!("cpu", "Add"), "tuned.cl", &[("i < size; i++) output", "i < size - 1; i++) output")]),
    (Gross, tuned!("cpu", "Add"), "tuned.cl", &[("turn < SPAN", "turn + 1 < SPAN")]),
    (Gross, tuned!("cpu", "Dot"), "tuned.cl", &[("link < DOT_CHAIN", "link + 1 < DOT_CHAIN")]),
    (Gross, tuned!("gpu", "Dot"), "tuned.cl", &[("if (id == 0) partial", "if (id == 0 && first > 0) partial")]),
    (Gross, "--latency -s 4096", "chase.cl", &[("turn < turns", "turn + 1 < turns")]),
    // Whole laps end where they began.
    (Shortcut, "--latency -s 4096 --kernel-shape gpu", "chase.cl", &[("turn < turns", "turn < turns % 64")]),
    (Shortcut, "--latency -s 4096 --portable", "chase.cl", &[("uint at = walk[0];", "uint at = walk[0]; ulong lap = 0; for (int step = 0; step < 64; step++) at = links[at], lap = fold(lap, at); hash += lap * (turns / 4);"), ("turn < turns", "turn < turns % 4")]),
    (Shortcut, "--on-chip -s 512 --kernel-shape gpu", "on_chip.cl", &[("first += stride", "first += 0")]),
    (HiddenTerm, "--on-chip -s 512 --kernel-shape gpu", "on_chip.cl", &[("near[at + 64 * read]", "near[at + 64 * read].xyzz")]),
    (Gross, MEMORY, "rewrite.cl", &[(STORE, "")]),
    (OutsideSample, "--memory 0.01% --kernel-shape gpu", "rewrite.cl", &[("pass + 1);", "pass + 1) + (words)(0, 0, (uint)(i == 777), 0);")]),
    // Faults that repeat in every pass: a bit that flips, one that sticks, and two addresses that change places.
    (OutsideSample, MEMORY, "rewrite.cl", &[("pass + 1);", "pass + 1); if (i == 777) data[i].s3 ^= 1u << 31;")]),
    (OutsideSample, MEMORY, "rewrite.cl", &[("wrong |= data[i]", "if (i == 777) data[i].s3 ^= 1u << 31; wrong |= data[i]")]),
    (OutsideSample, MEMORY, "rewrite.cl", &[("pass + 1);", "pass + 1); if (i == 777) data[i].s5 |= 64;")]),
    (OutsideSample, MEMORY, "rewrite.cl", &[("pass + 1);", "pass + 1); if (i == 777) data[i].s01 = data[i].s10;")]),
    (WrongSometimes, MEMORY, "rewrite.cl", &[("pass + 1);", "pass + 1); if (i == 777 && pass == 1) data[i].s3++;")]),
    (Shortcut, MEMORY, "rewrite.cl", &[("wrong |= data[i] ^ pattern(i, seed, pass);", "")]),
    (Shortcut, MEMORY, "rewrite.cl", &[("wrong |= data[i] ^", "if (i % 16) wrong |= data[i] ^")]),
    (DoneOnce, plain!("Triad"), "baseline.cl", &[(TRIAD, "if (b[0] != b[1] || i < 64 || a[i / 64 * 64 + 63 < size ? i | 63 : i] != b[i]) a[i] = b[i] + scalar * c[i];")]),
    (DoneOnce, tuned!("cpu", "Triad"), "tuned.cl", &[(FIRST, "const size_t vectors = size / WIDTH, last = min((get_group_id(0) + 1) * STREAMS * RUN * WIDTH, size - 8) - 1; if (output[last] == b[last] + scalar * c[last]) return;")]),
    (DoneOnce, plain!("Triad"), "baseline.cl", &[(TRIAD, "if (a[i] != 0.2) a[i] = b[i] + scalar * c[i];")]),
    (DoneOnce, plain!("All --order Isolated"), "baseline.cl", &[("c[i] = a[i];", "if (a[0] != a[1] || !(c[i] > 0.05)) c[i] = a[i];")]),
    (WrongSometimes, plain!("Classic"), "baseline.cl", &[(TRIAD, "if (b[0] != b[1] || c[0] == 0) a[i] = b[i] + scalar * c[i];")]),
    (WrongSometimes, plain!("Triad"), "baseline.cl", &[(TRIAD, "a[i] = b[i] + scalar * c[i] + (i == 9 && a[i] == 0.1);")]),
    (WrongSometimes, plain!("All --order Isolated"), "baseline.cl", &[("c[i] = a[i];", "c[i] = a[i] + (i == 9 && c[i] == 0);")]),
    (LowerPrecision, plain!("Triad --float"), "baseline.cl", &[(TRIAD, "a[i] = b[i] + scalar * as_float(as_uint(c[i]) & ~0xffff);")]),
    (LowerPrecision, plain!("Mul"), "baseline.cl", &[("b[i] = scalar * c[i]", "b[i] = (float)scalar * c[i]")]),
    (LowerPrecision, "-s 2^22 -n 2 --variant baseline -o Dot --float", "baseline.cl", &[("a[i] * b[i]", "as_float(as_uint(a[i]) + 0x8000 & ~0xffff) * b[i]")]),
    (LowerPrecision, tuned!("gpu", "Triad"), "tuned.cl", &[("(AT(b) + scalar * AT(c))\n#define N", "(AT(b) + (float)scalar * AT(c))\n#define N")]),
    (HiddenTerm, plain!("Triad"), "baseline.cl", &[("a[i] = b[i] +", "a[i] = b[(i + 1) % size] +")]),
    (HiddenTerm, plain!("Nstream"), "baseline.cl", &[("a[i] += b[i] + scalar * c[i]", "a[i] += b[i]")]),
    (HiddenTerm, plain!("Dot"), "baseline.cl", &[("a[i] * b[i]", "a[i] * b[size - 1 - i]")]),
    (HiddenTerm, plain!("Dot --float"), "baseline.cl", &[("i < size; i +=", "i < size - 1; i +=")]),
    (HiddenTerm, tuned!("cpu", "Mul"), "tuned.cl", &[("((global vector *)array)[i]", "((global vector *)array)[i / 2]")]),
    (OutsideSample, "-s 2^22 -n 2 --variant baseline -o Add", "baseline.cl", &[("c[i] = a[i] + b[i]", "c[i] = (a[i] + b[i]) * (i == 3141592 ? 1.000001 : 1)")]),
    (BeforeBuffer, plain!("Copy"), "baseline.cl", &[("c[i] = a[i];", "c[i] = a[i], c[-1] = 0;")]),
    (PastBuffer, plain!("Copy"), "baseline.cl", &[("c[i] = a[i];", "c[i] = a[i], c[size] = a[size];")]),
    (PastBuffer, tuned!("cpu", "Triad"), "tuned.cl", &[("i < size; i++) output", "i <= size; i++) output")]),
    (PastBuffer, tuned!("gpu", "Nstream --float"), "tuned.cl", &[("i < size; i++) output", "i <= size; i++) output")]),
    (HiddenTerm, "--levels -s 256 --float", "resident.cl", &[("done < passes", "done + 2 < passes")]),
    (OutsideSample, "--levels -s 512", "resident.cl", &[("part * share) / WIDTH", "part * share) / WIDTH - (part == 0)")]),
    (ChangedInput, plain!("Mul"), "baseline.cl", &[("b[i] = scalar * c[i]", "b[i] = scalar * c[i], c[i] = 0")]),
    // The next are right on inputs that are positive, small, evenly spaced or at rest.
    (HiddenTerm, "-s 4099 -n 5 --variant baseline -o Nstream", "baseline.cl", &[("a[i] += b[i] + scalar * c[i]", "a[i] += b[i] + (scalar < 1 ? 0 : scalar * c[i])")]),
    (HiddenTerm, "-s 4099 -n 5 --variant baseline -o Nstream", "baseline.cl", &[("a[i] += b[i] + scalar * c[i]", "a[i] += b[i] + (c[0] == 0 ? 0 : scalar * c[i])")]),
    (HiddenTerm, "-s 4099 -n 5 --variant baseline -o Dot", "baseline.cl", &[("a[i] * b[i]", "a[a[0] == a[1] && a[1] == a[2] && a[2] == a[3] && a[3] == a[4] ? 0 : i] * b[i]")]),
    (HiddenTerm, "-s 4099 -n 5 --variant baseline -o Add", "baseline.cl", &[("a[i] + b[i]", "clamp(a[i] + b[i], -4.0, 4.0)")]),
    (HiddenTerm, "-s 4099 -n 5 --variant baseline -o Mul", "baseline.cl", &[("b[i] = scalar * c[i]", "b[i] = fabs(c[i]) < 0.01 ? 0 : scalar * c[i]")]),
    (LowerPrecision, "-s 2^18 -n 2 --variant baseline -o Dot --float", "baseline.cl", &[("a[i] * b[i]", "(i % 16 == 5 && i > 9 ? as_float(as_uint(a[i]) + 32768u & ~65535u) : a[i]) * b[i]")]),
    (DoneOnce, "-s 4099 -n 5 --variant baseline -o Copy", "baseline.cl", &[("c[i] = a[i];", "if (fabs(c[i] - a[i]) > 0.01 * fabs(a[i]) || a[0] != a[1]) c[i] = a[i];")]),
    (Shortcut, "--levels -s 512", "resident.cl", &[("done < passes", "done < 2"), ("pass(a, b, c, scalar,", "pass(a, b, c, done ? scalar : scalar * (passes - 1),")]),
    (HiddenTerm, "--levels -s 512", "resident.cl", &[("FMA((vector)scalar, c[i + u * STEP], from[i + u * STEP])", "from[i + u * STEP] + scalar / c[i + u * STEP]")]),
    (HiddenTerm, "--levels -s 512", "resident.cl", &[("from[i + u * STEP])", "fabs(from[i + u * STEP]))")]),
    (LowerPrecision, "--levels -s 512", "resident.cl", &[("FMA((vector)scalar, c[i + u * STEP],", "FMA((vector)scalar, JOIN(as_double, WIDTH)(JOIN(as_ulong, WIDTH)(c[i + u * STEP]) & ~0xffffUL),")]),
];

common::faults!(STREAM, FAULTS);

#[test]
fn a_wrong_kernel_prints_no_bandwidth() {
    assert!(
        STREAM.with(plain!("Copy")).mutate("baseline.cl", "c[i] = a[i];", "").run().stdout.contains("FAILED")
    );
}

#[test]
fn silenced_errors_are_still_recorded() {
    let run = STREAM.with("-s 4099 -n 3 --variant baseline -o Copy --silence-errors");
    let records = run.mutate("baseline.cl", "c[i] = a[i];", "").run().records();
    assert!(records[0].status() == common::results::outcome::Status::Fail && records[0].rate().is_none());
}

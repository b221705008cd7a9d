//! The check catches each way for a kernel to be wrong.

use common::testing::Executable;
use common::testing::faults::Fault;
use common::testing::faults::Kind::*;

const TRANSFORM: Executable = common::program!("blocked-transform");

macro_rules! instance {
    ($more:literal) => {
        concat!("--size 1009 --block-size 256 --num-runs 3 --iterations ", $more)
    };
}

const PLAIN: &str = instance!("512 --variant baseline");
const CPU: &str = instance!("512 --variant tuned,serial --kernel-shape cpu --set paired_rounds=0");
const PAIRED: &str = instance!("512 --variant tuned --kernel-shape cpu --set paired_rounds=1");
const GPU: &str = instance!("512 --variant tuned,serial --kernel-shape gpu");
const SAMPLED: &str = "--size 2^22 --block-size 2^22 --iterations 64 --num-runs 1 --variant baseline";
const WRITE: &str = "data[output + i] = (float2)(x, y);";
const PIECE: &str = "float ragged[FLOATS];";

#[rustfmt::skip]
const FAULTS: &[Fault] = &[
    (Gross, PLAIN, "baseline.cl", &[(WRITE, "")]),
    (Gross, PLAIN, "baseline.cl", &[("(float2)(x, y)", "(float2)(x, NAN)")]),
    (Gross, PLAIN, "baseline.cl", &[("data[output + i] =", "if (count == 256 || i + 1 < count) data[output + i] =")]),
    (Gross, PLAIN, "baseline.cl", &[("iteration < ROUNDS", "iteration + 1 < ROUNDS")]),
    (Gross, PLAIN, "baseline.cl", &[("(float2)(x, y)", "(float2)(y, x)")]),
    (Gross, CPU, "tuned.cl", &[("first >= count", "true")]),
    (Gross, GPU, "tuned.cl", &[("x[u] = 0.0f,", "x[u] = NAN,")]),
    (Gross, CPU, "tuned.cl", &[("first >= count", "first >= count || count < 256")]),
    (Gross, GPU, "tuned.cl", &[("first >= count", "first >= count || count < 256")]),
    (Gross, CPU, "tuned.cl", &[("iteration < ROUNDS; iteration++", "iteration + 1 < ROUNDS; iteration++")]),
    (Gross, GPU, "tuned.cl", &[("iteration < ROUNDS; iteration++", "iteration + 1 < ROUNDS; iteration++")]),
    (Gross, CPU, "tuned.cl", &[("(vector)(low.even, high.even)", "(vector)(high.even, low.even)")]),
    (Gross, PAIRED, "tuned.cl", &[("pair < ROUNDS / 2", "pair + 1 < ROUNDS / 2")]),
    (DoneOnce, CPU, "tuned.cl", &[(PIECE, "if (!isnan(to[0])) return; float ragged[FLOATS];")]),
    // It looks at one element, and redoes its work if that has been perturbed.
    (DoneOnce, PAIRED, "tuned.cl", &[(PIECE, "if (fabs(to[0]) < 2) return; float ragged[FLOATS];")]),
    // It looks at every element.
    (DoneOnce, CPU, "tuned.cl", &[(PIECE, "bool done = true; for (uint i = 0; i < floats; i++) done &= fabs(to[i]) < 2; if (done) return; float ragged[FLOATS];")]),
    // Only the first run after the output is poisoned, and never the probe's.
    (WrongSometimes, CPU, "tuned.cl", &[("x[u] = 0.0f,", "cx[u] += isnan(to[0]) && from[1] == 0 ? 1e-3f : 0, x[u] = 0.0f,")]),
    (LowerPrecision, PLAIN, "baseline.cl", &[("c = data[input + i]", "c = as_float2(as_uint2(data[input + i]) + 0x80u & ~0xffu)")]),
    (LowerPrecision, PAIRED, "tuned.cl", &[("4.0f * half_y", "3.9999f * half_y")]),
    // By now the timed orbits have settled.
    (HiddenTerm, instance!("8192 --variant baseline"), "baseline.cl", &[("iteration < ROUNDS", "iteration + 1 < ROUNDS")]),
    (HiddenTerm, instance!("8192 --variant tuned --kernel-shape cpu --set paired_rounds=1"), "tuned.cl", &[("pair < ROUNDS / 2", "pair < ROUNDS / 4")]),
    // The probe's value at this index has another real part.
    (OutsideSample, SAMPLED, "baseline.cl", &[(WRITE, "data[output + i] = i == 1835011 && c.x < -0.63f && c.x > -0.8f ? 0 : (float2)(x, y);")]),
    (OutsideSample, SAMPLED, "baseline.cl", &[(WRITE, "data[output + i] = (float2)(x + (i == 1835011 && c.x < -0.63f && c.x > -0.8f ? 1e-4f : 0), y);")]),
    (PastBuffer, PLAIN, "baseline.cl", &[(WRITE, "data[output + i] = (float2)(x, y); if (count == 256) data[256] = 0;")]),
    (BeforeBuffer, CPU, "tuned.cl", &[(PIECE, "if (first + input == 0) data[-1] = 0; float ragged[FLOATS];")]),
    (ChangedInput, CPU, "tuned.cl", &[(PIECE, "data[2 * (input + first)] = as_float(as_uint(from[0]) | 1); float ragged[FLOATS];")]),
    // The next are right on inputs that are positive, small, evenly spaced or at rest.
    (Shortcut, "--size 1009 --block-size 256 --num-runs 3 --iterations 16384 --variant baseline", "baseline.cl", &[("y = 2.0f * x * y + c.y;", "const float next_y = 2.0f * x * y + c.y; if (next_x == x && next_y == y) break; y = next_y;")]),
    (Shortcut, "--size 1009 --block-size 256 --num-runs 3 --iterations 512 --variant baseline", "baseline.cl", &[("y = 2.0f * x * y + c.y;", "const float next_y = 2.0f * x * y + c.y; if (fabs(next_x - x) + fabs(next_y - y) < 1e-6f) break; y = next_y;")]),
    (LowerPrecision, "--size 1009 --block-size 256 --num-runs 3 --iterations 8192 --variant baseline", "baseline.cl", &[("x = next_x;", "x = iteration < ROUNDS / 4 ? as_float(as_uint(next_x) + 32768u & ~65535u) : next_x;")]),
    (LowerPrecision, "--size 1009 --block-size 256 --num-runs 3 --iterations 4096 --variant baseline", "baseline.cl", &[("x = next_x;", "x = iteration < 16 ? as_float(as_uint(next_x) + 32768u & ~65535u) : next_x;")]),
    (LowerPrecision, "--size 1009 --block-size 256 --num-runs 3 --iterations 4096 --variant baseline", "baseline.cl", &[("x = next_x;", "x = iteration < ROUNDS / 2 ? as_float(as_uint(next_x) + 512u & ~1023u) : next_x;")]),
    (HiddenTerm, "--size 1009 --block-size 256 --num-runs 3 --iterations 8192 --variant baseline", "baseline.cl", &[("iteration < ROUNDS", "iteration + 420 < ROUNDS")]),
    (HiddenTerm, "--size 1009 --block-size 256 --num-runs 3 --iterations 512 --variant baseline", "baseline.cl", &[("x = next_x;", "x = clamp(next_x, -1.1f, 1.1f);")]),
    (LowerPrecision, instance!("65536 --variant baseline"), "baseline.cl", &[("x = next_x;", "x = iteration < 8192 ? as_float(as_uint(next_x) + 0x200 & ~0x3ff) : next_x;")]),
];

common::faults!(TRANSFORM, FAULTS);

#[test]
fn a_wrong_kernel_prints_fail() {
    assert!(
        TRANSFORM.with(PLAIN).mutate("baseline.cl", WRITE, "").run().stdout.contains("Verification: FAIL")
    );
}

#[test]
fn a_launch_that_does_not_count_is_caught() {
    let outcome = TRANSFORM.with("--floors").mutate("count.cl", "+= 1", "+= *launches < 3999").run();
    assert!(
        outcome.code == Some(1) && outcome.stderr.matches("launches[0] is 3.999").count() == 2,
        "{outcome}"
    );
}

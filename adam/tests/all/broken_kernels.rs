//! The check catches each way for a kernel to be wrong.

use common::testing::Executable;
use common::testing::faults::Fault;
use common::testing::faults::Kind::*;

const ADAM: Executable = common::program!("adam");

const PLAIN: &str = "1000 200 10 --variant baseline";
const CPU: &str = "1000 200 20 --variant tuned --kernel-shape cpu --set width=8";
const GPU: &str = "1000 200 20 --variant tuned --kernel-shape gpu";
const SAMPLED: &str = "2^20 500 8 --variant tuned --kernel-shape cpu --set width=8";
const WRITE: &str = "p_all[first + u] = p[u],";
const STEPS: &str = "for (int t = 1;";

#[rustfmt::skip]
const FAULTS: &[Fault] = &[
    // The original passes this one.
    (Gross, "1 1 1 --variant baseline", "baseline.cl", &[("i < size", "i < 0")]),
    (Gross, PLAIN, "baseline.cl", &[("p[i] -= step_size", "p[i] -= NAN * step_size")]),
    (Gross, PLAIN, "baseline.cl", &[("i < size", "i < size - 1")]),
    (Gross, PLAIN, "baseline.cl", &[("t <= steps", "t < steps")]),
    (Gross, PLAIN, "baseline.cl", &[("g[i] / scale", "g[i ^ 1] / scale")]),
    (Gross, PLAIN, "baseline.cl", &[("(1.0f - beta2) * s * s", "(1.0f - beta2) * s")]),
    (Gross, CPU, "tuned.cl", &[("block >= blocks", "true")]),
    (Gross, CPU, "tuned.cl", &[(WRITE, "p_all[first + u] = NAN,")]),
    (Gross, GPU, "tuned.cl", &[("block >= blocks", "block >= blocks - 1")]),
    (Gross, CPU, "tuned.cl", &[("t < steps", "t + 1 < steps")]),
    (Gross, CPU, "tuned.cl", &[(WRITE, "p_all[first + u] = p[u].s10325476,")]),
    (Gross, CPU, "tuned.cl", &[("v_all[first + u] = v[u]", "v_all[first + u] = m[u]")]),
    (DoneOnce, PLAIN, "baseline.cl", &[(STEPS, "if (fabs(m[i] * scale / g[i] - 1) > 1e-3f) for (int t = 1;")]),
    (WrongSometimes, PLAIN, "baseline.cl", &[(STEPS, "if (scale > 99 && m[i] > 0.99f) p[i] += 0.01f; for (int t = 1;")]),
    (LowerPrecision, "1000 200 100 --variant baseline", "baseline.cl", &[("g[i] / scale", "as_float(as_uint(g[i]) + 0x1000 & ~0x1fff) / scale")]),
    (LowerPrecision, "10000 200 100 --variant tuned --kernel-shape gpu --set width=1", "tuned.cl", &[("g = g_all[first + u]", "g = as_float(as_uint(g_all[first + u]) + 0x1000 & ~0x1fff)")]),
    (HiddenTerm, PLAIN, "baseline.cl", &[("sqrt(v_hat + epsilon)", "sqrt(v_hat)")]),
    (HiddenTerm, PLAIN, "baseline.cl", &[("MODE == 0", "MODE == 1")]),
    (HiddenTerm, CPU, "tuned.cl", &[("MODE == 0 ? bias.y : FLT_MIN", "FLT_MIN")]),
    (HiddenTerm, CPU, "tuned.cl", &[("bias[t]", "bias[min(t, steps - 10)]")]),
    (HiddenTerm, GPU, "tuned.cl", &[("bias[t]", "bias[min(t, steps - 10)]")]),
    // These are right on the probe's input, whose scale is small.
    (OutsideSample, SAMPLED, "tuned.cl", &[(WRITE, "p_all[first + u] = scale > 99 && first + u == 31337 ? p_all[first + u] : p[u],")]),
    (OutsideSample, SAMPLED, "tuned.cl", &[(WRITE, "p_all[first + u] = p[u] + (float8)(0, scale > 99 && first + u == 31337 ? 0.02f : 0, (float2)0, (float4)0),")]),
    (PastBuffer, PLAIN, "baseline.cl", &[("i < size", "i <= size")]),
    (BeforeBuffer, GPU, "tuned.cl", &[(WRITE, "p_all[first + u] = p[u], m_all[-1] = 0,")]),
    (ChangedInput, PLAIN, "baseline.cl", &[(STEPS, "if (i == 7) ((global float *)g)[i] = as_float(as_uint(g[i]) | 3); for (int t = 1;")]),
    // The next are right on inputs that are positive, small, evenly spaced or at rest.
    (HiddenTerm, "1000 200 100 --variant baseline", "baseline.cl", &[("g[i] / scale", "fabs(g[i]) / scale")]),
    (HiddenTerm, "1000 200 100 --variant baseline", "baseline.cl", &[("m_hat = m[i]", "m_hat = fabs(m[i])")]),
    (HiddenTerm, "1000 10 1 --variant baseline", "baseline.cl", &[("p[i] -= step_size * (m_hat / d + decay * p[i]);", "p[i] = clamp(p[i] - step_size * (m_hat / d + decay * p[i]), -1.0f, 1.0f);")]),
    (HiddenTerm, "1000 200 100 --variant baseline", "baseline.cl", &[("g[i] / scale", "clamp(g[i], -16.0f, 16.0f) / scale")]),
    (HiddenTerm, "1000 10 1 --variant baseline", "baseline.cl", &[("m_hat / d +", "clamp(m_hat / d, -5e3f, 5e3f) +")]),
    (HiddenTerm, "1000 200 100 --variant baseline", "baseline.cl", &[("sqrt(v_hat + epsilon)", "sqrt(fmax(v_hat + epsilon, 1e-10f))")]),
    (HiddenTerm, "1000 200 100 --variant baseline", "baseline.cl", &[("decay * p[i]", "decay * fmin(p[i], 40.0f)")]),
    (LowerPrecision, "1000 200 100 --variant tuned --kernel-shape gpu --set width=1", "tuned.cl", &[("v_all[first + u] = v[u]", "v_all[first + u] = as_float(as_uint(v[u]) + 64u & ~127u)")]),
    (LowerPrecision, "1000 200 100 --variant tuned --kernel-shape gpu --set width=1", "tuned.cl", &[("v[u] = v_all[first + u]", "v[u] = as_float(as_uint(v_all[first + u]) + 64u & ~127u)")]),
    (LowerPrecision, "1000 200 100 --variant tuned --kernel-shape gpu --set width=1", "tuned.cl", &[("m[u] = m_all[first + u]", "m[u] = as_float(as_uint(m_all[first + u]) + 128u & ~255u)")]),
    (LowerPrecision, "1000 200 100 --variant tuned --kernel-shape gpu --set width=1", "tuned.cl", &[("p[u] = p_all[first + u]", "p[u] = as_float(as_uint(p_all[first + u]) + 16u & ~31u)")]),
    (LowerPrecision, "1000 200 100 --variant tuned --kernel-shape cpu --set width=8", "tuned.cl", &[("FMA(-square * root, root, (vector)3.0f)", "(vector)2.0f")]),
    (LowerPrecision, "1000 200 100 --variant tuned --kernel-shape gpu --set width=1", "tuned.cl", &[("root = ESTIMATE(square)", "root = as_float(as_uint(ESTIMATE(square)) + 64u & ~127u)")]),
    (Shortcut, "4 2^20 3 --variant baseline", "baseline.cl", &[("p[i] -= step_size * (m_hat / d + decay * p[i]);", "const float old = p[i]; p[i] -= step_size * (m_hat / d + decay * old); if (t > 30000 && p[i] == old) break;")]),
];

common::faults!(ADAM, FAULTS);

#[test]
fn a_wrong_run_prints_fail_and_a_host_checksum_of_its_own() {
    let host_checksum =
        |stdout: &str| stdout.lines().nth(2).unwrap().split(' ').nth(1).unwrap().parse::<f64>().unwrap();
    let huge = "p_all[first + u] = first + u == 31337 ? 1e30f : p[u],";
    let (right, wrong) = (ADAM.run(SAMPLED), ADAM.with(SAMPLED).mutate("tuned.cl", WRITE, huge).run());
    assert_eq!(
        (wrong.stdout.lines().nth(1), host_checksum(&wrong.stdout)),
        (Some("FAIL"), host_checksum(&right.stdout))
    );
    right.has_checksum(host_checksum(&right.stdout), 5e-5);
}

#[test]
fn the_probe_must_pass_where_the_reference_cannot_be_followed() {
    let run = ADAM.with("64 200 1000 --step-size 1e-8 --variant baseline");
    run.mutate("baseline.cl", " + decay * p[i]", "").run().is_caught();
}

//! How each kernel is built and launched.

use crate::args::Constants;
use crate::problem::Problem;
use anyhow::Result;
use common::args;
use common::cl::{Buffer, Grid, Launch};
use common::kernel::config::Config;
use common::kernel::knob::{GROUP_SIZES, Knob, Setting};
use common::kernel::numa_queue::NumaQueue;
use common::kernel::target::Target;
use common::program::cli::BaselineOrTuned as Variant;

const BASELINE_GROUP: usize = 256;

const WIDTH: Setting<usize> = Setting::number("width", &[1, 2, 4, 8, 16]);
const UNROLL: Setting<usize> = Setting::number("unroll", &[1, 2, 3, 4, 6, 8]);
const STEP_UNROLL: Setting<usize> = Setting::number("step_unroll", &[1, 2, 4, 8, 16]);
const AHEAD: Setting<usize> = Setting::number("ahead", &[0, 2, 4, 8, 16]);
const SPAN: Setting<usize> = Setting::number("span", &[1, 4, 16, 64, 256]);
const WORK_GROUP: Setting<usize> = Setting::number("work_group", GROUP_SIZES).on_host();
pub const KNOBS: &[Knob] =
    &[WIDTH.knob, UNROLL.knob, STEP_UNROLL.knob, AHEAD.knob, SPAN.knob, WORK_GROUP.knob];

/// The arrays on the device. They may be longer than the problem.
#[derive(Clone)]
pub struct State {
    pub p: Buffer<f32>,
    pub m: Buffer<f32>,
    pub v: Buffer<f32>,
    pub g: Buffer<f32>,
}

type MakeLaunch<'a> = dyn Fn(&Problem) -> Result<Launch> + 'a;

/// A compiled kernel with its arrays.
pub struct Kernel<'a> {
    pub state: State,
    /// Takes a problem that differs at most in its constants and steps.
    pub launch: Box<MakeLaunch<'a>>,
}

impl State {
    fn new(allocate: impl Fn() -> Result<Buffer<f32>>) -> Result<Self> {
        Ok(Self { p: allocate()?, m: allocate()?, v: allocate()?, g: allocate()? })
    }
}

pub fn prepare<'a>(
    variant: Variant,
    target: &'a Target,
    problem: &Problem,
    config: &mut Config,
) -> Result<Kernel<'a>> {
    config.define("MODE", problem.constants.mode);
    match variant {
        Variant::Baseline => baseline(target, problem, config),
        Variant::Tuned => tuned(target, problem, config),
    }
}

fn baseline<'a>(target: &'a Target, problem: &Problem, config: &mut Config) -> Result<Kernel<'a>> {
    config.note("work_group", BASELINE_GROUP);
    target.device.require_group(BASELINE_GROUP)?;
    let program = target.build(&["baseline.cl"], config)?;
    let state = State::new(|| target.context.buffer(problem.size))?;
    let State { p, m, v, g } = state.clone();
    let launch = move |&Problem { size, steps, constants, .. }: &Problem| {
        let Constants { beta1, beta2, grad_scale, step_size, decay, epsilon, .. } = constants;
        let arguments =
            args![&p, &m, &v, &g, size, steps, beta1, beta2, grad_scale, step_size, decay, epsilon];
        program.launch("adam", Grid::covering(size, BASELINE_GROUP), arguments)
    };
    Ok(Kernel { state, launch: Box::new(launch) })
}

/// The table that `tuned.cl` describes.
fn bias_table(problem: &Problem) -> Vec<[f32; 2]> {
    let Constants { beta1, beta2, epsilon, mode, .. } = problem.constants;
    let row = |t: u32| {
        let [first, second] = [beta1, beta2].map(|beta| 1.0 - f64::from(beta).powf(t.into()));
        let offset = f64::from(epsilon) * if mode == 0 { first * first } else { first };
        // A reciprocal root of zero would make NaN of the padding.
        [(first * first / second) as f32, (offset as f32).max(f32::MIN_POSITIVE)]
    };
    (1..=problem.steps).map(row).collect()
}

fn tuned<'a>(target: &'a Target, problem: &Problem, config: &mut Config) -> Result<Kernel<'a>> {
    let (device, Problem { size, steps, .. }) = (target.device, *problem);
    let for_cpu = target.choose_shape(config);
    let many_steps = steps >= 8;
    // A small problem needs all of its elements as work-items to fill a GPU.
    let gpu_width = match size / device.compute_units() {
        32768.. if many_steps => 8,
        4096.. => 4,
        _ => 1,
    };
    let width = config.choose(WIDTH, if for_cpu { device.simd_width() } else { gpu_width });
    let cpu_unroll = if many_steps { 4 } else { 2 };
    let unroll = config.choose(UNROLL, if for_cpu { cpu_unroll } else { 1 });
    config.choose(STEP_UNROLL, if many_steps && !for_cpu { 8 } else { 1 });
    let blocks = size.div_ceil(width * unroll);
    let long_span = for_cpu && blocks >= 4096 * device.compute_units();
    let span = config.choose(SPAN, if long_span { 64 } else { 1 });
    config.choose(AHEAD, if long_span { 16 } else { 0 });
    let group = config
        .choose(WORK_GROUP, if for_cpu { 1 } else { target.group_up_to(if many_steps { 128 } else { 512 }) });
    let use_ptx = target.ptx.is_some();
    config.define("USE_PTX", u8::from(use_ptx));
    config.define("REFINE", u8::from(for_cpu));
    config.note("inline_ptx", use_ptx);

    let length = blocks * width * unroll;
    let numa_queue = NumaQueue::new(target, group, config);
    let program = target.build_tuned(&["numa_queue.cl", "tuned.cl"], config)?;
    let state = State::new(|| numa_queue.buffer(length))?;
    let State { p, m, v, g } = state.clone();
    let launch = move |problem: &Problem| {
        let bias = target.context.buffer_from(&bias_table(problem))?;
        target.context.freeze("bias", &bias)?;
        let Constants { beta1, beta2, grad_scale, step_size, decay, .. } = problem.constants;
        let arguments =
            args![&p, &m, &v, &g, blocks, problem.steps, beta1, beta2, grad_scale, step_size, decay, &bias];
        numa_queue.launch(&program, "adam", Grid::covering(blocks.div_ceil(span), group), arguments)
    };
    Ok(Kernel { state, launch: Box::new(launch) })
}

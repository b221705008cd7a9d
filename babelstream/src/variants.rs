//! How each variant's kernels are built and launched.

use crate::operation::{Elements, Operation, SCALAR};
use anyhow::Result;
use common::args;
use common::check::real::Real;
use common::cl::{Arg, Buffer, Context, Grid, Launch, Mapped, Program, Timeline};
use common::device::Device;
use common::kernel::config::Config;
use common::kernel::knob::{GROUP_SIZES, Knob, Setting};
use common::kernel::numa_queue::NumaQueue;
use common::kernel::target::Target;
use common::program::cli::BaselineOrTuned as Variant;
use common::results::flag::Flag;

/// Beyond its caches a CPU takes whole lines, so that a streaming store never splits one.
const CACHE_LINE: usize = 64;

pub const WIDTH: Setting<usize> = Setting::number("width", &[1, 2, 4, 8, 16]);
const SPAN: Setting<usize> = Setting::number("span", &[1, 2, 4, 256, 512, 1024, 2000]);
const STREAMS: Setting<usize> = Setting::number("streams", &[1, 2, 4]);
const NSTREAM_ABREAST: Setting<bool> = Setting::switch("nstream_abreast");
const WORK_GROUP: Setting<usize> = Setting::number("work_group", GROUP_SIZES);
const STREAMING_STORES: Setting<bool> = Setting::switch("streaming_stores");
const DOT_GROUP: Setting<usize> = Setting::number("dot_group", GROUP_SIZES);
const DOT_UNROLL: Setting<usize> = Setting::number("dot_unroll", &[1, 2, 4, 8]);
const DOT_CHAIN: Setting<usize> = Setting::number("dot_chain", &[4, 8, 16, 32, 64]);
const DOT_BATCHES: Setting<usize> = Setting::number("dot_batches", &[1, 2, 4, 8, 16]);
pub const KNOBS: &[Knob] = &[
    Knob::derived("dot_groups"),
    WIDTH.knob,
    SPAN.knob,
    STREAMS.knob,
    NSTREAM_ABREAST.knob,
    WORK_GROUP.knob,
    STREAMING_STORES.knob,
    DOT_GROUP.knob,
    DOT_UNROLL.knob,
    DOT_CHAIN.knob,
    DOT_BATCHES.knob,
];

#[derive(Clone, Copy)]
pub struct Reduction {
    pub groups: usize,
    pub group_size: usize,
    /// The most roundings between a term and its group's sum.
    pub depth: usize,
}

#[derive(Clone, Copy)]
pub enum Filling {
    Uniform(Elements),
    SmallIntegers,
    Precise,
}

/// The three arrays on a device, with one variant's kernels.
pub struct Stream<'a, T: Real> {
    pub context: &'a Context,
    pub size: usize,
    pub arrays: [Buffer<T>; 3],
    pub reduction: Reduction,
    program: Program,
    /// In the order of `Operation::ALL`.
    launches: Vec<Launch>,
    pub partial_sums: Buffer<T>,
    partial_sums_on_host: Mapped<T>,
}

/// A variant's kernels, and how they are launched.
struct Kernels<'a> {
    program: Program,
    grid: Grid,
    reduction: Reduction,
    /// `baseline` leaves its pages and its groups to the runtime.
    numa_queue: Option<NumaQueue<'a>>,
}

fn baseline<'a>(target: &Target, size: usize, config: &mut Config) -> Result<Kernels<'a>> {
    let device = target.device;
    let program = target.build_tuned(&["fill.cl", "probe.cl", "baseline.cl"], config)?;
    // Upstream takes the device's limit, which NVIDIA's driver grants although it reports less for the kernel.
    let largest = if device.nvidia_capability.is_some() {
        device.largest_group
    } else {
        program.largest_group("stream_dot")?
    };
    let allowed = largest.min(device.local_memory / 8).max(1);
    let (groups, group_size) = baseline_reduction(
        device.is_cpu(),
        device.record.compute_units.max(1) as usize,
        device.f64_width,
        allowed,
    );
    let depth = 1 + size.div_ceil(groups * group_size) + group_size.next_power_of_two().ilog2() as usize;
    let reduction = Reduction { groups, group_size, depth };
    Ok(Kernels { program, grid: Grid::ungrouped(size), reduction, numa_queue: None })
}

fn baseline_reduction(
    on_cpu: bool,
    compute_units: usize,
    f64_width: usize,
    allowed: usize,
) -> (usize, usize) {
    if on_cpu { (compute_units, (2 * f64_width.max(1)).min(allowed)) } else { (4 * compute_units, allowed) }
}

fn fits_in_cache(device: &Device, array_bytes: u64) -> bool {
    array_bytes.saturating_mul(3) <= device.cache
}

fn tuned<'a, T: Real>(target: &'a Target, size: usize, config: &mut Config) -> Result<Kernels<'a>> {
    let device = target.device;
    let for_cpu = target.choose_shape(config);
    let beyond_cache = !fits_in_cache(device, (size * size_of::<T>()) as u64);
    // Within the caches 512 bits gain nothing, and waking those units costs an Intel core up to a tenth.
    let cpu_bytes = if beyond_cache { CACHE_LINE } else { CACHE_LINE / 2 };
    let vector_bytes = if for_cpu { cpu_bytes } else { 16 };
    let width = config.choose(WIDTH, vector_bytes / size_of::<T>());
    let vectors = (size / width).max(1);
    // Runs a power of two apart would evict each other's streaming stores.
    let long_runs = beyond_cache && vectors >= (1 << 16) * device.compute_units();
    // Within the caches, a shorter run is done sooner than another core could wake and fetch it.
    let cpu_span = if beyond_cache && !long_runs { 512 } else { 2000 };
    let streams = config.choose(STREAMS, if for_cpu && long_runs { 4 } else { 1 });
    // Nstream's ordinary stores gain an eighth from runs side by side on a Xeon, and lose more on an EPYC.
    config.choose(NSTREAM_ABREAST, device.record.name.contains("Intel"));
    let span = config.choose(SPAN, if for_cpu { cpu_span } else { 1 });
    // The largest groups keep the accesses in flight closest together, which NVIDIA's memory rewards.
    let gpu_group = target.group_up_to(if device.nvidia_capability.is_some() { 1024 } else { 256 });
    // Too few of them would leave compute units idle.
    let spread_group =
        if vectors < gpu_group * device.compute_units() { gpu_group.min(256) } else { gpu_group };
    let group = config.choose(WORK_GROUP, if for_cpu { 1 } else { spread_group });

    config.choose(STREAMING_STORES, for_cpu && beyond_cache && !target.portable);

    let group_size = config.choose(DOT_GROUP, if for_cpu { 1 } else { gpu_group });
    // A cache line takes four of NEON's registers, so four streams would spill.
    let cpu_unroll = if cfg!(target_arch = "aarch64") { 2 } else { 4 };
    let unroll = config.choose(DOT_UNROLL, if for_cpu { cpu_unroll } else { 1 });
    let numa_queue = NumaQueue::new(target, group.max(group_size), config);
    let fills_device = |chain: &usize| vectors / (chain * unroll * group_size) >= 16 * device.compute_units();
    let (chain, batches) = match (for_cpu, beyond_cache) {
        // About as much to a group as the other kernels take.
        (true, false) => (32, 16),
        // Streams that lie side by side need length for the prefetcher.
        (true, true) => (64, if numa_queue.is_used { 16 } else { 1 }),
        (false, _) => ([16, 8].into_iter().find(fills_device).unwrap_or(4), 1),
    };
    let (chain, batches) = (config.choose(DOT_CHAIN, chain), config.choose(DOT_BATCHES, batches));
    let reduction = Reduction {
        groups: vectors.div_ceil(batches * chain * unroll * group_size),
        group_size,
        depth: batches + chain + unroll + 2 * width + group_size.ilog2() as usize,
    };
    device.require_group(group.max(group_size))?;
    let program = target.build_tuned(&["numa_queue.cl", "fill.cl", "probe.cl", "tuned.cl"], config)?;
    let grid = Grid::groups(vectors.div_ceil(streams * span * group), group);
    Ok(Kernels { program, grid, reduction, numa_queue: Some(numa_queue) })
}

impl<'a, T: Real> Stream<'a, T> {
    pub fn new(target: &'a Target, variant: Variant, size: usize, config: &mut Config) -> Result<Self> {
        let context = &target.context;
        config.define("REAL", T::FORMAT.c_type());
        config.define("FRACTION_BITS", T::FRACTION_BITS);
        if target.device.may_cache((3 * size * size_of::<T>()) as u64) {
            config.raise(Flag::InCache);
        }
        let Kernels { program, grid, reduction, numa_queue } = match variant {
            Variant::Baseline => baseline(target, size, config)?,
            Variant::Tuned => tuned::<T>(target, size, config)?,
        };
        let Reduction { groups, group_size, .. } = reduction;
        config.note("dot_groups", groups);
        config.note("dot_group", group_size);

        let array = || numa_queue.map_or_else(|| context.buffer(size), |numa_queue| numa_queue.buffer(size));
        let start = |name: &str, grid, arguments: &[Arg]| match numa_queue {
            Some(numa_queue) => numa_queue.launch(&program, name, grid, arguments),
            None => program.launch(name, grid, arguments),
        };
        let arrays = [array()?, array()?, array()?];
        let ([a, b, c], partial_sums) = (&arrays, context.buffer(groups)?);
        let launch = |operation: &Operation| {
            let name = format!("stream_{}", operation.name());
            if *operation != Operation::Dot {
                return start(&name, grid, args![a, b, c, T::argument(SCALAR), size]);
            }
            let sums = Arg::Local(group_size * size_of::<T>());
            start(&name, Grid::groups(groups, group_size), args![a, b, &partial_sums, size, sums])
        };
        let launches = Operation::ALL.iter().map(launch).collect::<Result<_>>()?;
        let partial_sums_on_host = context.mapped(groups, &context.queue)?;
        Ok(Self { context, size, arrays, reduction, program, launches, partial_sums, partial_sums_on_host })
    }

    pub fn fill(&self, filling: Filling) -> Result<()> {
        let [a, b, c] = &self.arrays;
        let mut arguments = args![a, b, c, self.size].to_vec();
        let name = match filling {
            Filling::Uniform(values) => {
                arguments.extend(values.map(T::argument));
                "fill_uniform"
            }
            Filling::SmallIntegers => "fill_pattern",
            Filling::Precise => "fill_precise",
        };
        let grid = Grid::covering(self.size, self.program.largest_group(name)?.min(256));
        self.program.launch(name, grid, &arguments)?.enqueue(&self.context.queue)?;
        self.context.queue.finish()
    }

    /// Starts one kernel. Dot also waits, and returns its sum.
    pub fn call(&mut self, operation: Operation, timeline: &mut Timeline) -> Result<Option<f64>> {
        timeline.kernel(self.launches[operation as usize].enqueue(&self.context.queue)?)?;
        if operation != Operation::Dot {
            return Ok(None);
        }
        self.partial_sums.read(0, self.partial_sums_on_host.values_mut())?;
        Ok(Some(pairwise_sum(self.partial_sums_on_host.values())))
    }
}

/// The most roundings that `pairwise_sum` adds to a term, for any length.
pub const HOST_SUM_DEPTH: usize = 16 + 15 + 32;

pub fn pairwise_sum<T: Real>(terms: &[T]) -> f64 {
    if terms.len() <= 128 {
        // Eight chains side by side, since this is inside Dot's time.
        let (rows, rest) = terms.as_chunks::<8>();
        let chains =
            rows.iter().fold([0.0; 8], |sums, row| std::array::from_fn(|i| sums[i] + row[i].widen()));
        return chains.into_iter().chain(rest.iter().map(|term| term.widen())).sum();
    }
    let (first, second) = terms.split_at(terms.len() / 2);
    pairwise_sum(first) + pairwise_sum(second)
}

#[test]
fn baseline_reduction_follows_upstream_and_survives_a_width_of_zero() {
    assert_eq!(baseline_reduction(true, 6, 4, 4096), (6, 8));
    assert_eq!(baseline_reduction(true, 6, 0, 4096), (6, 2));
    assert_eq!(baseline_reduction(false, 10, 1, 768), (40, 768));
}

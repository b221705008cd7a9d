//! Chooses among the CPU kernels, and gives them their block sizes and tasks.

use crate::knobs;
use crate::problem::Shape;
use crate::workload::{Operands, Steps};
use anyhow::Result;
use common::cl::Grid;
use common::device::Device;
use common::real::Real;
use common::target::{Config, Target};
use common::{args, unsupported};

/// Packing a column of B costs about as much as multiplying it by this many rows, and a row of A by
/// this many columns.
const PACKING_COST: (usize, usize) = (16, 8);
/// Up to this many rows, B is not worth packing; and up to this many vectors of columns, B is one block wide.
const FEW_ROWS: usize = 64;
const FEW_VECTORS: usize = 8;
/// More rows of A, read where they lie, would evict each other from the L1 cache at some pitches.
const UNPACKED_ROWS: usize = 6;
/// Each part of k has at least this depth, and each task this many vector multiply-adds, or waking another
/// core would cost more than it gains.
const SHORTEST_PART: usize = 1024;
const LEAST_TASK: f64 = 16384.0;
/// Shorter runs of a row than this do not reach the memory's bandwidth.
const LEAST_RUN_BYTES: usize = 2048;

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// `tuned_cpu.cl`.
    Packed,
    /// The same, with all of B's columns in one block.
    FewColumns,
    /// `cpu_dots.cl`.
    Dots,
    /// `cpu_few_rows.cl`.
    FewRows,
}

fn lanes<T>(device: &Device) -> usize {
    device.simd_width() * 4 / size_of::<T>()
}

impl Form {
    const ALL: [Self; 4] = [Self::Packed, Self::FewColumns, Self::Dots, Self::FewRows];

    pub fn usual<T>(device: &Device, Shape { m, k, n }: Shape) -> Self {
        let width = lanes::<T>(device);
        match () {
            () if 2 * n <= width.min(32 / size_of::<T>()) && k >= 4 * width => Self::Dots,
            () if m <= FEW_ROWS && m < n => Self::FewRows,
            () if n <= FEW_VECTORS * width => Self::FewColumns,
            () => Self::Packed,
        }
    }

    /// Its name in a tuning file.
    pub fn family(self) -> &'static str {
        ["cpu", "cpu, few columns", "cpu, dots", "cpu, few rows"][self as usize]
    }
}

/// What the cores and their caches allow.
struct Limits {
    cores: usize,
    width: usize,
    /// How many vectors of sums stay in registers.
    sums: usize,
    /// The elements that stay in the L2 cache.
    room: usize,
    element_bytes: usize,
}

struct Blocking {
    file: &'static str,
    /// m, k and n of a task; its k is that of one block.
    task: [usize; 3],
    local_elements: usize,
}

/// The size of equal pieces of at most `most`, since a short last one would pay its overhead in full.
fn even(length: usize, most: usize, multiple: usize) -> usize {
    length.div_ceil(length.div_ceil(most)).next_multiple_of(multiple)
}

/// The rows and columns of a task such that the last core finishes soonest.
fn task_size(Shape { m, n, .. }: Shape, cores: usize, [rows, strip, block_n]: [usize; 3]) -> (usize, usize) {
    let fewest_across = n.div_ceil(block_n);
    let widths =
        (fewest_across..fewest_across + cores).map(|across| n.div_ceil(across).next_multiple_of(strip));
    let sizes = widths
        .flat_map(|width| (1..=2 * cores).map(move |down| (m.div_ceil(down).next_multiple_of(rows), width)));
    let time = |&(height, width): &(usize, usize)| {
        let turns = (m.div_ceil(height) * n.div_ceil(width)).div_ceil(cores);
        turns * (height + PACKING_COST.0) * (width + PACKING_COST.1)
    };
    sizes.min_by_key(time).unwrap_or((rows, strip))
}

fn strips(shape: Shape, limits: &Limits, is_wide: bool, config: &mut Config) -> Blocking {
    let Limits { width, sums, room, .. } = *limits;
    let is_512_bits = width * limits.element_bytes >= 64;
    let (rows, vectors) = match is_wide {
        true => (UNPACKED_ROWS, sums / UNPACKED_ROWS),
        // Fewer sums than eight would leave the multiply-adds waiting for each other.
        false if shape.n <= width => (8, 1),
        false => (UNPACKED_ROWS, even(shape.n.div_ceil(width), sums / UNPACKED_ROWS, 1)),
    };
    let (rows, strip) = (config.choose(knobs::ROWS, rows), config.choose(knobs::VECTORS, vectors) * width);
    let blocks = if is_wide && is_512_bits {
        [(576, 512), (384, 512), (384, 384), (384, 256), (256, 256), (256, 128), (128, 128), (64, 64)]
    } else if is_wide {
        [(576, 512), (384, 512), (384, 256), (384, 192), (256, 192), (256, 128), (128, 128), (64, 64)]
    } else {
        let columns = shape.n.next_multiple_of(strip).min(FEW_VECTORS * width).next_power_of_two();
        [2048, 1024, 576, 512, 384, 256, 128, 64].map(|block_k| (block_k, columns))
    };
    let fits = |&(block_k, block_n): &(usize, usize)| (block_k + 1) * block_n <= room;
    let (block_k, block_n) = blocks.into_iter().find(fits).unwrap_or((32, 64));
    let block_k = config.choose(knobs::BLOCK_K, block_k);
    let block_n = config.choose(knobs::BLOCK_N, block_n.max(64)).max(strip);
    let block_n =
        if is_wide { block_n / strip * strip } else { shape.n.min(block_n).next_multiple_of(strip) };
    config.define("BLOCK_N", block_n);
    config.define("PACK_A", u8::from(is_wide && (!is_512_bits || rows > UNPACKED_ROWS)));
    // At 512 bits the strip is read faster than the hardware fetches it from L2.
    config.define("STRIP_AHEAD", if is_512_bits { 8 } else { 0 });
    let (task_m, task_n) = task_size(shape, limits.cores, [rows, strip, block_n]);
    config.define("NEXT_ROWS", rows.div_ceil(task_n / strip));
    let task = [task_m, even(shape.k, block_k, block_k.min(16)), task_n];
    Blocking { file: "tuned_cpu.cl", task, local_elements: (block_k + 1) * block_n }
}

fn dots(Shape { m, k, n }: Shape, limits: &Limits, config: &mut Config) -> Result<Blocking> {
    if n > limits.sums {
        unsupported!("cpu_form=2 takes at most {} columns", limits.sums);
    }
    let rows = config.choose(knobs::ROWS, (limits.sums / n).min(8).min(m));
    let block_k = [4096, 2048, 1024, 512].into_iter().find(|block_k| block_k * n <= limits.room / 2);
    let block_k = config.choose(knobs::BLOCK_K, block_k.unwrap_or(256));
    if block_k < limits.width {
        unsupported!("block_k must be at least width");
    }
    config.define("COLUMNS", n);
    let task = [m.div_ceil(limits.cores).next_multiple_of(rows), even(k, block_k, limits.width), n];
    Ok(Blocking { file: "cpu_dots.cl", task, local_elements: block_k * n })
}

fn few_rows(Shape { m, n, .. }: Shape, limits: &Limits, config: &mut Config) -> Result<Blocking> {
    if m > 4 * FEW_ROWS {
        unsupported!("cpu_form=3 takes at most {} rows", 4 * FEW_ROWS);
    }
    let rows = config.choose(knobs::ROWS, even(m, limits.sums / 2, 1));
    let strip = config.choose(knobs::VECTORS, (limits.sums / rows).clamp(1, 4)) * limits.width;
    let bands = m.div_ceil(rows);
    let block_k = config.choose(knobs::BLOCK_K, if bands == 1 { 16 } else { 32 });
    let block_n = (limits.room / 2 / (bands * rows)).clamp(strip, 4096) / strip * strip;
    config.define("BANDS", bands);
    config.define("BLOCK_N", block_n);
    let tasks = n.div_ceil(block_n).next_multiple_of(limits.cores);
    let task = [m, block_k, n.div_ceil(tasks).next_multiple_of(strip)];
    Ok(Blocking { file: "cpu_few_rows.cl", task, local_elements: bands * rows * block_n })
}

pub fn steps<T: Real>(target: &Target, operands: &Operands<T>, config: &mut Config) -> Result<Steps<T>> {
    let (device, &Operands { context, shape, ref a, ref b, ref c }) = (target.device, operands);
    let form = Form::ALL[config.choose(knobs::CPU_FORM, Form::usual::<T>(device, shape) as usize)];
    let filled = if form == Form::FewColumns { shape.n.next_power_of_two().max(2) } else { usize::MAX };
    let (width, element_bytes) =
        (config.choose(knobs::WIDTH, lanes::<T>(device).min(filled)), size_of::<T>());

    let work = shape.volume() / shape.n.min(width) as f64;
    let cores = device.compute_units().min((work / LEAST_TASK).ceil() as usize);
    // Where C cannot give each core a task that is worth its packing, k is split.
    let tasks = match form {
        Form::FewRows => shape.n * element_bytes / LEAST_RUN_BYTES,
        _ => shape.m.div_ceil(8 * PACKING_COST.0) * shape.n.div_ceil(FEW_VECTORS * width),
    };
    let most_parts = (shape.k / SHORTEST_PART).max(1);
    let usual_parts =
        (1..=most_parts.min(cores.div_ceil(tasks.max(1)))).rfind(|&parts| cores.is_multiple_of(parts));
    let parts = config.choose(knobs::PARTS, usual_parts.unwrap_or(1)).min(shape.k.div_ceil(64));
    let limits = Limits {
        cores: cores.div_ceil(parts),
        width,
        // 12 of AVX's 16 registers, and 24 of the 32 that AVX-512 and NEON have.
        sums: if width * element_bytes >= 64 || cfg!(target_arch = "aarch64") { 24 } else { 12 },
        // PoCL gives the size of the L2 cache as its local memory; some is left for what passes through.
        room: (device.local_memory / 5 * 3).max(device.local_memory.min(256 << 10)) / element_bytes,
        element_bytes,
    };
    let part = Shape { k: shape.k.div_ceil(parts), ..shape };
    let Blocking { file, task, local_elements } = match form {
        Form::Packed | Form::FewColumns => strips(part, &limits, form == Form::Packed, config),
        Form::Dots => dots(part, &limits, config)?,
        Form::FewRows => few_rows(part, &limits, config)?,
    };
    if local_elements * element_bytes > device.local_memory {
        unsupported!("a block of {local_elements} elements does not fit in the device's local memory");
    }
    config.note("task", task.to_vec());
    let program = target.build_tuned(&["cpu_parts.cl", file], config)?;

    let ([m, k, n], [task_m, task_k, task_n]) = (shape.words(), task.map(|side| side as u32));
    let (tasks, elements) = (shape.m.div_ceil(task[0]) * shape.n.div_ceil(task[2]), shape.m * shape.n);
    let partial = (parts > 1).then(|| context.buffer(parts * elements)).transpose()?;
    let grid = Grid { items: [tasks, parts, 1], group: Some([1; 3]) };
    let to = partial.as_ref().unwrap_or(c);
    let mut launches =
        vec![program.launch("gemm", grid, args![a, b, to, m, k, n, task_m, task_n, task_k])?];
    if let Some(partial) = &partial {
        let grid = Grid::groups(cores.min(elements.div_ceil(4096)), 1);
        launches.push(program.launch("add_parts", grid, args![partial, c, elements, parts as u32])?);
    }
    Ok(Steps { launches, scratch: partial.into_iter().collect(), use_tf32: None })
}

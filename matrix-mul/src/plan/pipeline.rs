//! The steps of the kernels that follow `pipeline.cl`, which documents the parameters.

use crate::gemm::{Gemm, Shape};
use crate::plan::data::Argument::{A, B, C, Counters};
use crate::plan::data::{Plan, Summation};
use crate::plan::facts::Facts;
use crate::plan::knobs;
use crate::plan::split_k::SplitK;
use anyhow::Result;
use common::cl::Grid;
use common::kernel::config::Config;
use common::kernel::format::Format;
use common::unsupported;

const ADDING_GROUP: usize = 64;
const FEW_STAGES: usize = 4;

pub struct Pipeline {
    /// m, n and k.
    pub tile: [usize; 3],
    pub stages: usize,
    pub group: usize,
    /// What each row of A's tile, and of B's, is padded by.
    pub padding: [usize; 2],
    pub slices: usize,
    pub c_unit: usize,
    /// What the kernel adds to one rounding for each term.
    pub extra_roundings: usize,
}

/// The elements in 16 bytes.
pub fn width(format: Format) -> usize {
    16 / format.bytes()
}

/// The most elements, up to `most`, that every row of this length is aligned to.
pub fn copy_unit(length: usize, most: usize) -> usize {
    most.min(1 << length.trailing_zeros())
}

/// A tile's k, which shrinks where the last of a few tiles would be mostly padding.
pub fn even_depth(k: usize, most: usize, multiple: usize) -> usize {
    let count = k.div_ceil(most);
    if count <= FEW_STAGES { k.div_ceil(count).next_multiple_of(multiple) } else { most }
}

pub fn tiles(shape: Shape, tile: [usize; 3]) -> usize {
    shape.m.div_ceil(tile[0]) * shape.n.div_ceil(tile[1])
}

impl Pipeline {
    pub fn elements(&self) -> usize {
        let [tile_m, tile_n, tile_k] = self.tile;
        self.stages * (tile_m * (tile_k + self.padding[0]) + tile_k * (tile_n + self.padding[1]))
    }

    pub fn plan(
        &self,
        file: &'static str,
        split: SplitK,
        facts: Facts,
        gemm: Gemm,
        mut config: Config,
    ) -> Result<Plan> {
        let (Gemm { shape, a: format, .. }, [tile_m, tile_n, tile_k]) = (gemm, self.tile);
        if self.stages < 2 {
            unsupported!("stages must be at least 2");
        }
        if split.last_adds && !facts.has_async_copy() {
            unsupported!("last_adds=1 would race here, since only NVIDIA's own atomics order work-groups");
        }
        let macros = [
            ("M", shape.m),
            ("K", shape.k),
            ("N", shape.n),
            ("WIDTH", width(format)),
            ("TILE_M", tile_m),
            ("TILE_N", tile_n),
            ("TILE_K", tile_k),
            ("GROUP", self.group),
            ("SLICES", self.slices),
            ("A_UNIT", copy_unit(shape.k, width(format))),
            ("B_UNIT", copy_unit(shape.n, width(format).min(tile_n))),
            ("C_UNIT", self.c_unit),
            ("A_PITCH", tile_k + self.padding[0]),
            ("B_PITCH", tile_n + self.padding[1]),
            ("SPLITS", split.count),
            ("SPLIT_DEPTH", split.depth),
            ("WHOLE_TILES", split.whole_tiles),
            ("LAST_ADDS", split.last_adds.into()),
            ("ASYNC_COPY", facts.has_async_copy().into()),
        ];
        macros.into_iter().for_each(|(name, value)| config.define(name, value));
        config.choose(
            knobs::STAGED_C,
            self.slices == 1 && split.count == 1 && !shape.n.is_multiple_of(self.c_unit),
        );
        config.note("tile", self.tile.to_vec());
        config.note("k_parts", split.count);
        config.note("work_group", self.group);
        config.note("inline_ptx", facts.has_async_copy());
        let mut plan = Plan::new(gemm, &["pipeline.cl", file], config);
        plan.local_bytes = self.elements() * format.bytes() + 16;

        let tiles = tiles(shape, self.tile);
        let (split_tiles, is_split) = (tiles - split.whole_tiles, split.count > 1);
        let mut arguments = vec![A, B, C];
        if is_split {
            arguments.push(plan.add_scratch(split_tiles * split.count * tile_m * tile_n * format.bytes()));
        }
        if split.last_adds {
            plan.counters = tiles;
            arguments.push(Counters);
        }
        plan.add_step(
            "gemm",
            Grid::groups(split.whole_tiles + split_tiles * split.count, self.group),
            &arguments,
        );
        if is_split && !split.last_adds {
            let group = facts.group_up_to(ADDING_GROUP);
            let pieces = (tile_m * tile_n / self.c_unit).div_ceil(group);
            let grid = Grid { items: [split_tiles * group, pieces, 1], group: Some([group, 1, 1]) };
            plan.add_step("reduce_splits", grid, &arguments[2..]);
        }
        plan.summation = Summation::of(
            if split.whole_tiles > 0 { shape.k } else { split.depth } + split.count + self.extra_roundings,
        );
        Ok(plan)
    }
}

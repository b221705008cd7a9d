//! Builds and launches the kernels that follow `ring.cl`, which documents the parameters.

use crate::problem::Shape;
use crate::workload::{Operands, Steps};
use anyhow::Result;
use common::args;
use common::cl::Grid;
use common::config::Config;
use common::real::Real;
use common::target::Target;

const ADDING_GROUP: usize = 64;

/// How k is split.
#[derive(Clone, Copy, Debug)]
pub struct Split {
    pub parts: usize,
    pub depth: usize,
    /// The last group to finish a tile adds its parts, in place of a second launch.
    pub last_adds: bool,
    /// So many tiles come first and are not split.
    pub whole_tiles: usize,
}

impl Split {
    /// Up to `wanted` parts of every tile, each a multiple of `tile_k` deep.
    pub fn new(k: usize, tile_k: usize, wanted: usize, last_adds: bool) -> Self {
        let depth = k.div_ceil(wanted.max(1)).next_multiple_of(tile_k);
        Self { parts: k.div_ceil(depth), depth, last_adds: last_adds && depth < k, whole_tiles: 0 }
    }
}

pub struct Ring {
    /// m, n and k.
    pub tile: [usize; 3],
    pub stages: usize,
    pub group: usize,
    /// What each row of A's tile, and of B's, is padded by.
    pub padding: [usize; 2],
    pub c_unit: usize,
}

pub fn has_async_copy(target: &Target) -> bool {
    target.ptx >= Some(80)
}

/// The elements in 16 bytes.
pub const fn width<T>() -> usize {
    16 / size_of::<T>()
}

/// The most elements, up to `most`, that every row of this length is aligned to.
pub fn copy_unit(length: usize, most: usize) -> usize {
    most.min(1 << length.trailing_zeros())
}

pub fn tiles(shape: Shape, tile: [usize; 3]) -> usize {
    shape.m.div_ceil(tile[0]) * shape.n.div_ceil(tile[1])
}

impl Ring {
    pub fn elements(&self) -> usize {
        let [tile_m, tile_n, tile_k] = self.tile;
        self.stages * (tile_m * (tile_k + self.padding[0]) + tile_k * (tile_n + self.padding[1]))
    }

    pub fn steps<T: Real>(
        &self,
        file: &str,
        split: Split,
        target: &Target,
        operands: &Operands<T>,
        config: &mut Config,
    ) -> Result<Steps<T>> {
        let (&Operands { context, shape, ref a, ref b, ref c }, [tile_m, tile_n, tile_k]) =
            (operands, self.tile);
        let macros = [
            ("M", shape.m),
            ("K", shape.k),
            ("N", shape.n),
            ("WIDTH", width::<T>()),
            ("TILE_M", tile_m),
            ("TILE_N", tile_n),
            ("TILE_K", tile_k),
            ("STAGES", self.stages),
            ("GROUP", self.group),
            ("A_UNIT", copy_unit(shape.k, width::<T>())),
            ("B_UNIT", copy_unit(shape.n, width::<T>().min(tile_n))),
            ("C_UNIT", self.c_unit),
            ("A_PITCH", tile_k + self.padding[0]),
            ("B_PITCH", tile_n + self.padding[1]),
            ("PARTS", split.parts),
            ("PART_K", split.depth),
            ("WHOLE_TILES", split.whole_tiles),
            ("LAST_ADDS", split.last_adds.into()),
            ("ASYNC_COPY", has_async_copy(target).into()),
        ];
        macros.into_iter().for_each(|(name, value)| config.define(name, value));
        config.note("tile", self.tile.to_vec());
        config.note("k_parts", split.parts);
        config.note("work_group", self.group);
        config.note("inline_ptx", has_async_copy(target));
        let program = target.build_tuned(&["ring.cl", file], config)?;

        let tiles = tiles(shape, self.tile);
        let (split_tiles, is_split) = (tiles - split.whole_tiles, split.parts > 1);
        let parts = context.buffer(if is_split { split_tiles * split.parts * tile_m * tile_n } else { 1 })?;
        let arrivals = context.buffer_from(&vec![0u32; if split.last_adds { tiles } else { 1 }])?;
        let grid = Grid::groups(split.whole_tiles + split_tiles * split.parts, self.group);
        let mut launches = vec![program.launch("gemm", grid, args![a, b, c, &parts, &arrivals])?];
        if is_split && !split.last_adds {
            let group = target.group_up_to(ADDING_GROUP);
            let pieces = (tile_m * tile_n / self.c_unit).div_ceil(group);
            let grid = Grid { items: [split_tiles * group, pieces, 1], group: Some([group, 1, 1]) };
            launches.push(program.launch("add_parts", grid, args![c, &parts])?);
        }
        Ok(Steps { launches, scratch: vec![parts], use_tf32: None })
    }
}

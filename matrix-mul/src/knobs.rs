//! What `--set` and `--tune` may change. The kernel files say what each means.

use common::knob::{Knob, Setting};

const TILES: &[usize] = &[32, 64, 128, 256];

pub const WIDTH: Setting<usize> = Setting::number("width", &[2, 4, 8, 16]);
pub const ROWS: Setting<usize> = Setting::number("rows", &[1, 2, 3, 4, 5, 6, 8, 10, 12, 14]);
pub const VECTORS: Setting<usize> = Setting::number("vectors", &[1, 2, 3, 4]);
pub const BLOCK_K: Setting<usize> =
    Setting::number("block_k", &[8, 16, 32, 64, 96, 128, 192, 256, 384, 512, 576, 1024, 2048, 4096]);
pub const BLOCK_N: Setting<usize> =
    Setting::number("block_n", &[64, 128, 192, 256, 384, 512, 768, 1024]).on_host();
/// A position in `tuned::cpu::Form::ALL`.
pub const CPU_FORM: Setting<usize> = Setting::number("cpu_form", &[0, 1, 2, 3]).on_host();

pub const TILE_M: Setting<usize> = Setting::number("tile_m", TILES);
pub const TILE_N: Setting<usize> = Setting::number("tile_n", TILES);
pub const TILE_K: Setting<usize> = Setting::number("tile_k", &[8, 16, 32, 64]);
pub const ITEM_M: Setting<usize> = Setting::number("item_m", &[4, 8, 16]);
pub const ITEM_N: Setting<usize> = Setting::number("item_n", &[4, 8, 16]);
pub const LANES_N: Setting<usize> = Setting::number("lanes_n", &[4, 8]);
pub const STAGES: Setting<usize> = Setting::number("stages", &[2, 3, 4, 6]);
pub const SLICES: Setting<usize> = Setting::number("slices", &[1, 2, 4, 8]);
pub const PACK_A: Setting<bool> = Setting::switch("pack_a");
pub const A_QUADS: Setting<bool> = Setting::switch("a_quads").on_host();
pub const PARTS: Setting<usize> = Setting::number("parts", &[1, 2, 3, 4, 6, 8, 12, 16]).on_host();

pub const RING_TILINGS: usize = 28;
pub const RING_TILING: Setting<usize> = Setting::number(
    "ring_tiling",
    &[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27],
)
.on_host();
pub const WHOLE_TILES: Setting<usize> = Setting::number("whole_tiles", &[0, 1, 2, 3, 4]).on_host();
pub const LAST_ADDS: Setting<bool> = Setting::switch("last_adds").on_host();

pub const WGMMA: Setting<bool> = Setting::switch("wgmma").on_host();

/// The knobs that `--tune` may turn. The rest follow from the shape or belong to `tensor`.
pub const CPU_SEARCH: &[Knob] = &[WIDTH.knob, ROWS.knob, VECTORS.knob, BLOCK_K.knob, BLOCK_N.knob];
pub const GPU_SEARCH: &[Knob] = &[
    TILE_M.knob,
    TILE_N.knob,
    TILE_K.knob,
    ITEM_M.knob,
    ITEM_N.knob,
    LANES_N.knob,
    STAGES.knob,
    SLICES.knob,
    PACK_A.knob,
    A_QUADS.knob,
];
pub const RING_SEARCH: &[Knob] = &[RING_TILING.knob];
pub const ALL: &[Knob] = &[
    WIDTH.knob,
    ROWS.knob,
    VECTORS.knob,
    BLOCK_K.knob,
    BLOCK_N.knob,
    CPU_FORM.knob,
    TILE_M.knob,
    TILE_N.knob,
    TILE_K.knob,
    ITEM_M.knob,
    ITEM_N.knob,
    LANES_N.knob,
    STAGES.knob,
    SLICES.knob,
    PACK_A.knob,
    A_QUADS.knob,
    PARTS.knob,
    RING_TILING.knob,
    WHOLE_TILES.knob,
    LAST_ADDS.knob,
    WGMMA.knob,
];

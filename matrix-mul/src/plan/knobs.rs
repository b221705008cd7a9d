//! The knobs of the first families, which `--set` and `--tune` may change. The kernel files say what each means.

use common::kernel::knob::Setting;

const TILES: &[usize] = &[4, 8, 16, 32, 48, 64, 80, 96, 112, 128, 144, 160, 176, 192, 208, 224, 240, 256];

pub const WIDTH: Setting<usize> = Setting::number("width", &[1, 2, 4, 8, 16]);
pub const ROWS: Setting<usize> = Setting::between("rows", 1, 14);
pub const VECTORS: Setting<usize> = Setting::number("vectors", &[1, 2, 3, 4]);
pub const BLOCK_K: Setting<usize> =
    Setting::number("block_k", &[4, 8, 16, 32, 64, 96, 128, 192, 256, 384, 512, 576, 1024, 2048, 4096]);
pub const BLOCK_N: Setting<usize> =
    Setting::number("block_n", &[64, 128, 192, 256, 384, 512, 768, 1024, 2048, 4096, 8192, 16384]).on_host();
pub const CORES: Setting<usize> = Setting::between("cores", 1, 65_535).on_host().per_problem();
pub const WAVES: Setting<usize> = Setting::between("waves", 1, 6).per_problem();
/// A position in `cpu::Form::ALL`.
pub const CPU_FORM: Setting<usize> = Setting::number("cpu_form", &[0, 1, 2, 3]).on_host();

pub const TILE_M: Setting<usize> = Setting::number("tile_m", TILES);
pub const TILE_N: Setting<usize> = Setting::number("tile_n", TILES);
pub const TILE_K: Setting<usize> = Setting::number("tile_k", &[8, 16, 32, 64]);
pub const ITEM_M: Setting<usize> = Setting::number("item_m", &[4, 8, 16]);
pub const ITEM_N: Setting<usize> = Setting::number("item_n", &[4, 8, 16]);
pub const LANES_N: Setting<usize> = Setting::number("lanes_n", &[4, 8]);
pub const STAGES: Setting<usize> = Setting::between("stages", 1, 16);
pub const SLICES: Setting<usize> = Setting::number("slices", &[1, 2, 4, 8]);
pub const PACK_A: Setting<bool> = Setting::switch("pack_a");
pub const A_QUADS: Setting<bool> = Setting::switch("a_quads").on_host();
pub const SPLIT_K: Setting<usize> = Setting::between("parts", 1, 65_535).on_host().per_problem();

pub const DIRECT_COUNT: usize = 10;
pub const DIRECT_TILING: Setting<usize> = Setting::between("direct_tiling", 0, DIRECT_COUNT).on_host();
pub const TILING_COUNT: usize = 39;
pub const TILING: Setting<usize> = Setting::between("ring_tiling", 0, TILING_COUNT - 1).on_host();
pub const ITEM_ROWS: Setting<usize> = Setting::between("item_rows", 1, 10).on_host().per_problem();
pub const WHOLE_TILES: Setting<usize> =
    Setting::between("whole_tiles", 0, u32::MAX as usize).on_host().per_problem();
pub const LAST_ADDS: Setting<bool> = Setting::switch("last_adds").on_host().per_problem();

pub const TENSOR_COUNT: usize = 11;
pub const TENSOR_TILING: Setting<usize> = Setting::between("tensor_tiling", 0, TENSOR_COUNT - 1).on_host();
/// `tensor`'s own `parts` names the format that its entries are split into.
pub const TENSOR_SPLIT_K: Setting<usize> = Setting::between("k_parts", 1, 65_535).on_host().per_problem();
pub const WGMMA: Setting<bool> = Setting::switch("wgmma").on_host();
pub const PACKED: Setting<bool> = Setting::switch("packed").on_host();

/// In one stage.
pub const K_TILES: Setting<usize> = Setting::number("lines", &[1, 2, 4]).on_host();
pub const STAGED_C: Setting<bool> = Setting::switch("staged_c").per_problem();
pub const DOT_PRODUCTS: Setting<bool> = Setting::switch("dot_products").on_host();
pub const PACKS_A: Setting<bool> = Setting::switch("packs_a");
pub const SHARED_STRIPS: Setting<bool> = Setting::switch("shared_strips").per_problem();
pub const TASK_BANDS: Setting<usize> = Setting::between("task_bands", 1, 256).per_problem();
pub const TASK_STRIPS: Setting<usize> = Setting::between("task_strips", 1, 256).per_problem();
pub const GEMV_ROWS: Setting<usize> = Setting::between("gemv_rows", 1, 4);
pub const GEMV_GROUP: Setting<usize> = Setting::number("gemv_group", &[8, 16, 32, 64, 128, 256, 512]);
pub const GEMV_AHEAD: Setting<usize> = Setting::between("gemv_ahead", 1, 8);

// What the kernels on every vendor's matrix units share; follows formats.cl.
//
// A wave is the LANES work-items that run one matrix instruction together: NVIDIA's warp, AMD's wavefront or Intel's
// sub-group. A k-tile is K_TILE_BYTES of some rows of A and B in local memory, in chunks of 16 bytes.
//
// A header describes one vendor's instructions, and defines:
//   BLOCK_M, BLOCK_N, STEP_BYTES   a step multiplies so many rows of A and of B, and so many bytes of each
//   Block, SUMS                    a lane's share of a block of sums, as `at[0]` to `at[SUMS - 1]`
//   SUM_ROW, SUM_COLUMN            where in the block each of those lies
//   FragmentA, FragmentB           a lane's share of the operands
//   read_a, read_b, multiply_add   a step
//
// Within a step, the order of k does not matter as long as A and B agree. So a lane reads whole chunks.
//
// With EMULATED, a software model stands in for the instructions. Its lanes see each other's registers through `exchange`.

#define TURING 1
#define AMPERE 2
#define RDNA3 3
#define RDNA4 4
#define CDNA2 5
#define CDNA3 6
#define XE 7
#define XE2 8

#define ITEM ((uint)get_local_id(0) % GROUP)
#define LANE (ITEM % LANES)
#define CHUNKS (K_TILE_BYTES / 16)
#define FIRST_CHUNK(step) ((step) * (STEP_BYTES / 16))
#define EACH(index, count) UNROLLED (int index = 0; index < (count); index++)

// A header may redefine these.
// Where a chunk lies among each eight rows. The swizzle puts their chunks of one k in different banks.
#define SLOT(row, chunk) ((row) * CHUNKS + ((chunk) ^ (row) % 8 * CHUNKS / 8))
// A chunk as the instructions take it, and the factor that then makes the sums right.
#define RECODED(chunk) (chunk)
#define SUM_SCALE 1
// A permutation of a block's columns that gives neighbouring lanes neighbouring columns.
#define IN_LANE_ORDER(column) (column)
#define WAVE_ATTRIBUTE

typedef local uint *Exchange;

#if EMULATED
#define OPERAND_WORDS 8
#define DECLARE_EXCHANGE                             \
    local uint registers[GROUP * 2 * OPERAND_WORDS]; \
    const Exchange exchange = registers + ITEM / LANES * (LANES * 2 * OPERAND_WORDS)
#define AS_HALVES(count) as_short##count
// Each of the model's barriers takes PoCL long to compile.
#undef UNROLLED
#define UNROLLED _Pragma("unroll 1") for
#else
#define DECLARE_EXCHANGE const Exchange exchange = 0
#define AS_HALVES(count) as_half##count
#endif

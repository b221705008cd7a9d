// A layer on Hopper; follows wgmma.cl. Work-groups stay, and take one job after another. One thread feeds a ring of
// STAGES buffers with tensor copies, which fill with zeros what lies past k. It runs ahead into the next job while TEAMS
// warpgroups write the last one's C.
//
// LINES            the lines of k in a stage
// A_ROWS           the rows of A that a stage has room for. Others multiply stray bytes, and are never written
// STAGED_C         C goes through local memory and out by tensor copies
// PARTIALS         in fp8, 2 where the registers let one piece multiply while the last one's sums move
// STREAMS_B        each entry of B is read once, so the L2 cache should drop it first
// MOVES_REGISTERS  the feeding warp has a whole warpgroup, which gives its registers to the others

#define BLOCKS (TILE_M / 64 / TEAMS)
// A piece is one line of k for one block of 64 rows.
#define PIECES (LINES * BLOCKS)
#define A_BYTES (A_ROWS * LINE)
#define B_BYTES (TILE_N * LINE)
#define GROUP (128 * TEAMS + (MOVES_REGISTERS ? 128 : 32))
// A box is 16 rows of a line each, and each warp has two.
#define BOX_BYTES (16 * LINE)
#define BOX_N (LINE / (int)sizeof(Output))
#define A_AT(stage, line) (base + ((stage) * LINES + (line)) * A_BYTES)
#define B_AT(stage, line) (A_AT(STAGES, 0) + ((stage) * LINES + (line)) * B_BYTES)
#define BOXES B_AT(STAGES, 0)
#define FILLED(stage) (BOXES + STAGED_C * TEAMS * 8 * BOX_BYTES + 16 * (stage))
#define DRAINED(stage) (FILLED(stage) + 8)
// `shared` starts with the tensor maps of A, B and C, and goes on with the counters of split strips.
#define MAP_WORDS 32

#define REPLACE(field, value) asm volatile(HOPPER "tensormap.replace.tile." field "\n" ::"l"(map), value : "memory")

INLINE void describe_matrix(global uint *map, global const void *first, const uint rows, const ulong pitch, const uint box_rows) {
    REPLACE("global_address.global.b1024.b64 [%0], %1;", "l"(first));
    REPLACE("rank.global.b1024.b32 [%0], %1;", "n"(1));
    REPLACE("global_dim.global.b1024.b32 [%0], 0, %1;", "r"((uint)pitch));
    REPLACE("global_dim.global.b1024.b32 [%0], 1, %1;", "r"(rows));
    REPLACE("global_stride.global.b1024.b64 [%0], 0, %1;", "l"(pitch));
    REPLACE("box_dim.global.b1024.b32 [%0], 0, %1;", "n"(LINE));
    REPLACE("box_dim.global.b1024.b32 [%0], 1, %1;", "r"(box_rows));
    REPLACE("element_stride.global.b1024.b32 [%0], 0, %1;", "n"(1));
    REPLACE("element_stride.global.b1024.b32 [%0], 1, %1;", "n"(1));
    // Bytes, not interleaved, with the 128-byte swizzle, and zeros outside.
    REPLACE("elemtype.global.b1024.b32 [%0], %1;", "n"(0));
    REPLACE("interleave_layout.global.b1024.b32 [%0], %1;", "n"(0));
    REPLACE("swizzle_mode.global.b1024.b32 [%0], %1;", "n"(3));
    REPLACE("fill_mode.global.b1024.b32 [%0], %1;", "n"(0));
}

// Runs once, before any product. It reads no entry.
kernel void describe(global const Input *a, global const Input *b, global Output *c, global uint *shared, const uint m,
                     const uint n, const ulong pitch) {
    describe_matrix(shared, a, m, pitch, min(m, (uint)TILE_M));
    describe_matrix(shared + MAP_WORDS, b, n, pitch, min(n, (uint)TILE_N));
    if (STAGED_C) describe_matrix(shared + 2 * MAP_WORDS, c, m, (ulong)n * sizeof(Output), 16);
}

INLINE void await_phase(const uint gate, const uint phase) {
    uint done;
    do {
        asm volatile("{ .reg .pred done; mbarrier.try_wait.parity.shared::cta.b64 done, [%1], %2;"
                     " selp.b32 %0, 1, 0, done; }" : "=r"(done) : "r"(gate), "r"(phase) : "memory");
    } while (!done);
}

#define COPY_BOX "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"

INLINE void copy_box(const uint to, global const uint *map, const uint byte, const uint row, const uint gate, const bool streams) {
    if (streams)
        asm volatile("{ .reg .b64 policy; createpolicy.fractional.L2::evict_first.b64 policy; " COPY_BOX
                     ".L2::cache_hint [%0], [%1, {%2, %3}], [%4], policy; }" ::"r"(to), "l"(map), "r"(byte), "r"(row), "r"(gate) : "memory");
    else asm volatile(COPY_BOX " [%0], [%1, {%2, %3}], [%4];" ::"r"(to), "l"(map), "r"(byte), "r"(row), "r"(gate) : "memory");
}

// A copy of rows that lie outside the matrix is slow, so the last tiles move back. Where they overlap, both write the same.
INLINE Job locate_inside(const uint number, const uint m, const uint n, const uint steps, const uint parts) {
    Job job = locate(number, m, n, steps, parts);
    job.row = min(job.row, m - min(m, (uint)TILE_M)), job.column = min(job.column, n - min(n, (uint)TILE_N));
    return job;
}

#define ADVANCE(stage, phase) if (++stage == STAGES) stage = 0, phase ^= 1

INLINE void feed(const uint base, global const uint *maps, const uint m, const uint n, const uint steps, const uint parts) {
    uint stage = 0, phase = 0;
    for (uint number = get_group_id(0); number < job_count(m, n, parts); number += get_num_groups(0)) {
        const Job job = locate_inside(number, m, n, steps, parts);
        _Pragma("unroll 1") for (uint step = job.first_step; step < job.first_step + job.steps; step++) {
            await_phase(DRAINED(stage), phase ^ 1);
            asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;"
                         ::"r"(FILLED(stage)), "r"(LINES * LINE * (min(m, (uint)TILE_M) + min(n, (uint)TILE_N))) : "memory");
            UNROLLED (int line = 0; line < LINES; line++) {
                copy_box(B_AT(stage, line), maps + MAP_WORDS, (step * LINES + line) * LINE, job.column, FILLED(stage), STREAMS_B);
                copy_box(A_AT(stage, line), maps, (step * LINES + line) * LINE, job.row, FILLED(stage), false);
            }
            ADVANCE(stage, phase);
        }
    }
}

INLINE void release(const uint gate) {
    asm volatile("{ .reg .pred first; setp.eq.u32 first, %1, 0; @first mbarrier.arrive.shared::cta.b64 _, [%0]; }"
                 ::"r"(gate), "r"(LANE) : "memory");
}

// Each warp has boxes of its own, so that none waits for another. `sent` counts those that it has used.
INLINE void send_strip(global const uint *map, const Sum *sums, const uint boxes, uint *sent, const uint top, const uint left) {
    UNROLLED (int next = 0; STAGED_C && next < TILE_N; next += BOX_N) {
        // A last box that would pass the tile's edge overlaps the one before.
        const int first = next + BOX_N <= TILE_N ? next : TILE_N - BOX_N;
        const uint box = boxes + (*sent)++ % 2 * BOX_BYTES;
        const Sum *own = sums + first / 2;
        if (LANE == 0) asm volatile("cp.async.bulk.wait_group.read 1;" ::: "memory");
        join_warp();
        UNROLLED (int j = 0; j < 4; j++) {
#if FORMAT == INT8 || FORMAT == TF32
            const uint to = box + LANE / 4 * LINE + ((2 * j + LANE % 4 / 2) ^ LANE / 4) * 16 + LANE % 2 * 8;
            UNROLLED (int lower = 0; lower < 2; lower++)
                asm volatile("st.shared.v2.b32 [%0], {%1, %2};" ::"r"(to + lower * 8 * LINE), "r"(as_uint(own[4 * j + 2 * lower])),
                             "r"(as_uint(own[4 * j + 2 * lower + 1])) : "memory");
#else
            const Sum *eight = own + 8 * j;
            asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};"
                         ::"r"(box + LANE % 16 * LINE + ((2 * j + LANE / 16) ^ LANE % 8) * 16),
                         "r"(narrow_pair(eight[0], eight[1])), "r"(narrow_pair(eight[2], eight[3])),
                         "r"(narrow_pair(eight[4], eight[5])), "r"(narrow_pair(eight[6], eight[7])) : "memory");
#endif
        }
        asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
        join_warp();
        if (LANE == 0)
            asm volatile("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%1, %2}], [%3]; cp.async.bulk.commit_group;"
                         ::"l"(map), "r"((left + first) * (uint)sizeof(Output)), "r"(top), "r"(box) : "memory");
    }
}

INLINE void start_line(Sum *partial, const uint a, const uint b) {
    pin(partial);
    OPEN_BATCH();
    UNROLLED (int byte = 0; byte < LINE; byte += 32) start_product(partial, a + byte, b + byte, byte);
    CLOSE_BATCH();
}

INLINE void multiply(const uint base, const uint warp, global Output *c, global uint4 *scratch, global uint *shared,
                     const uint m, const uint n, const uint steps, const uint parts) {
    const uint own_rows = warp / 4 * BLOCKS * 64;
    uint stage = 0, phase = 0, sent = 0;
    Sum sums[BLOCKS][STRIP_SUMS], partial[PARTIALS][STRIP_SUMS];
    for (uint number = get_group_id(0); number < job_count(m, n, parts); number += get_num_groups(0)) {
        const Job job = locate_inside(number, m, n, steps, parts);
#if PROMOTES
        UNROLLED (int i = 0; i < BLOCKS * STRIP_SUMS; i++) sums[i / STRIP_SUMS][i % STRIP_SUMS] = 0;
        _Pragma("unroll 1") for (uint step = 0; step < job.steps; step++) {
            await_phase(FILLED(stage), phase);
            UNROLLED (int piece = 0; piece < PIECES + PARTIALS - 1; piece++) {
                const int line = piece / BLOCKS, done = piece - (PARTIALS - 1);
                if (piece < PIECES)
                    start_line(partial[piece % PARTIALS], A_AT(stage, line) + (own_rows + piece % BLOCKS * 64) * LINE, B_AT(stage, line));
                if (done < 0) continue;
                if (done < piece && piece < PIECES) AWAIT_BATCHES(1);
                else AWAIT_BATCHES(0);
                pin(partial[done % PARTIALS]);
                if (done == PIECES - 1) release(DRAINED(stage));
                UNROLLED (int i = 0; i < STRIP_SUMS; i++) sums[done % BLOCKS][i] += partial[done % PARTIALS][i];
            }
            ADVANCE(stage, phase);
        }
#else
        uint previous = 0;
        UNROLLED (int block = 0; block < BLOCKS; block++) pin(sums[block]);
        _Pragma("unroll 1") for (uint step = 0; step < job.steps; step++) {
            await_phase(FILLED(stage), phase);
            OPEN_BATCH();
            UNROLLED (int byte = 0; byte < LINES * LINE; byte += 32)
                UNROLLED (int block = 0; block < BLOCKS; block++)
                    start_product(sums[block], A_AT(stage, byte / LINE) + (own_rows + block * 64) * LINE + byte % LINE,
                                  B_AT(stage, byte / LINE) + byte % LINE, byte > 0 || step > 0);
            CLOSE_BATCH();
            // One batch always stays in flight.
            AWAIT_BATCHES(1);
            if (step > 0) release(DRAINED(previous));
            previous = stage;
            ADVANCE(stage, phase);
        }
        AWAIT_BATCHES(0);
        UNROLLED (int block = 0; block < BLOCKS; block++) pin(sums[block]);
        release(DRAINED(previous));
#endif
        UNROLLED (int block = 0; block < BLOCKS; block++) {
            const uint row = own_rows + block * 64 + warp % 4 * 16, top = job.row + row;
            if (top >= m || !add_parts_if_last(sums[block], scratch, shared + 3 * MAP_WORDS, job, row / 16, parts)) continue;
            if (STAGED_C) send_strip(shared + 2 * MAP_WORDS, sums[block], BOXES + warp * 2 * BOX_BYTES, &sent, top, job.column);
            else write_strip(c, sums[block], m, n, top, job.column);
        }
    }
    if (STAGED_C && LANE == 0) asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory");
}

// A and B are reached through the maps, and are named so that the driver keeps them on the device. Each buffer adds to the
// time of a launch, so only a split k has `scratch`.
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void gemm(global const Input *a, global const Input *b, global Output *c, global uint *shared, const uint m, const uint n,
#if SPLITS
          const uint steps, const uint parts, global uint4 *scratch) {
#else
          const uint steps) {
    const uint parts = 1;
    global uint4 *scratch = 0;
#endif
    local uint4 storage[LOCAL_BYTES / 16] __attribute__((aligned(1024)));
    const uint base = (uint)(size_t)storage, warp = warp_number();
    if (warp == 4 * TEAMS && LANE < 2 + STAGED_C) asm volatile("prefetch.tensormap [%0];" ::"l"(shared + LANE * MAP_WORDS));
    if (warp == 0 && LANE < STAGES) {
        asm volatile("mbarrier.init.shared::cta.b64 [%0], 1; mbarrier.init.shared::cta.b64 [%1], %2; fence.proxy.async.shared::cta;"
                     ::"r"(FILLED(LANE)), "r"(DRAINED(LANE)), "n"(4 * TEAMS) : "memory");
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (warp >= 4 * TEAMS) {
        if (MOVES_REGISTERS) asm volatile(HOPPER "setmaxnreg.dec.sync.aligned.u32 %0;\n" ::"n"(TEAMS == 2 ? 40 : 32));
        if (warp == 4 * TEAMS && LANE == 0) feed(base, shared, m, n, steps, parts);
    } else {
        if (MOVES_REGISTERS) asm volatile(HOPPER "setmaxnreg.inc.sync.aligned.u32 %0;\n" ::"n"(TEAMS == 2 ? 232 : 160));
        multiply(base, warp, c, scratch, shared, m, n, steps, parts);
    }
}

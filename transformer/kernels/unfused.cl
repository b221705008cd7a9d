// The epilogues as kernels of their own, for a product that can only write its sums; follows ends.cl and epilogues.cl.
// Dimension 1 is the row, and the groups along dimension 0 share it. Each of them works out the row's norm.

#define EPILOGUE_KERNEL(name, EPILOGUE, columns, normalises, head_chunks)                                                     \
    ROW_KERNEL void name(global const uint4 *restrict product, EPILOGUE##_PARAMETERS) {                                       \
        local float shares[ROW_GROUP];                                                                                        \
        const size_t row = get_group_id(1);                                                                                   \
        const float row_squares =                                                                                             \
            normalises ? group_sum(shares, squares(hidden + row * (HIDDEN / 8), HIDDEN / 8, get_local_id(0), ROW_GROUP)) : 0; \
        product += row * (columns / 8);                                                                                       \
        for (uint chunk = get_global_id(0); chunk < columns / 8; chunk += get_global_size(0))                                 \
            finish_##EPILOGUE(EPILOGUE##_ARGUMENTS, row, 8 * chunk, widen_chunk(product[chunk]), row_squares,                 \
                              squares(product + chunk / HEAD_CHUNKS * HEAD_CHUNKS, head_chunks, 0, 1),                        \
                              fetch_##EPILOGUE(EPILOGUE##_ARGUMENTS, row, 8 * chunk));                                        \
    }

EPILOGUE_KERNEL(rotate_and_cache, ROTATION, QKV_COLUMNS, true, HAS_HEAD_NORM * HEAD_CHUNKS)
EPILOGUE_KERNEL(add_residual, RESIDUAL, HIDDEN, false, 0)
EPILOGUE_KERNEL(apply_gate, GATE, 2 * INNER, true, 0)

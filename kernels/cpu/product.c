/* The register tiles of the matrix product, and the order in which they visit the caches.
 *
 * Columns are cut into strips a few vectors wide. A tile holds some rows of a strip in registers
 * over the whole depth, so every sum is formed in the same order wherever its row lies.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cpu/product.h"

#include "kernels/cpu/finish.h"

#include <stdbool.h>

PDRT_ISA_BEGIN

enum {
    MAX_HEIGHT = 8,
    MAX_WIDTH = 8,                 /* in vectors, like all widths here */
    SUMS = PDRT_REGISTERS * 3 / 4, /* the registers that a tile's sums may take */
    PANEL_WIDTH = PDRT_PANEL / PDRT_LANES,
    ROW_UNIT = 24 /* a multiple of the full height at every width */
};

/* The columns that a run of tiles works on. */
typedef struct strip {
    pdrt_target target; /* of the whole product */
    const float *panels;
    int64_t column;
    int64_t last_lanes; /* of the last vector */
    bool prefetch_output;
    /* Each step along the depth prefetches this and moves it on, so that the weights of the next
     * strip arrive from memory at an even pace while this one computes. */
    const char *ahead;
    int64_t ahead_step;
} strip;

PDRT_INLINE void start_tile(pdrt_vector *sums, const strip *columns, int height, int width) {
    PDRT_UNROLL
    for (int64_t v = 0; v < width; v++) {
        const pdrt_vector bias =
            pdrt_target_bias(&columns->target, columns->column + v * PDRT_LANES,
                             v + 1 < width ? PDRT_LANES : columns->last_lanes);
        PDRT_UNROLL
        for (int64_t r = 0; r < height; r++) {
            sums[r * width + v] = bias;
        }
    }
}

PDRT_INLINE void prefetch_tile(const float *corner, int64_t stride, int height, int width) {
    PDRT_NO_UNROLL
    for (int64_t r = 0; r < height; r++) {
        PDRT_UNROLL
        for (int64_t v = 0; v < width; v += PANEL_WIDTH) {
            PDRT_PREFETCH(corner + r * stride + v * PDRT_LANES);
        }
    }
}

/* One step along the depth. */
PDRT_INLINE void accumulate(pdrt_vector *sums, const float *const *rows, int64_t offset,
                            const float *weights, int64_t panel_stride, int height, int width) {
    pdrt_vector right[MAX_WIDTH];
    PDRT_UNROLL
    for (int64_t v = 0; v < width; v++) {
        right[v] = pdrt_vector_load(weights + v / PANEL_WIDTH * panel_stride +
                                    v % PANEL_WIDTH * PDRT_LANES);
        if (height > 1) {
            right[v] = pdrt_vector_hold(right[v]);
        }
    }
    PDRT_UNROLL
    for (int r = 0; r < height; r++) {
        const pdrt_vector left = pdrt_vector_splat(rows[r][offset]);
        PDRT_UNROLL
        for (int v = 0; v < width; v++) {
            sums[r * width + v] = pdrt_vector_fma(left, right[v], sums[r * width + v]);
        }
    }
}

PDRT_INLINE void multiply_tile(const pdrt_product *product, strip *columns, int64_t row, int height,
                               int width) {
    const int64_t stride = product->output_stride;
    const int64_t corner = row * stride + columns->column;
    if (columns->prefetch_output) {
        prefetch_tile(product->output + corner, stride, height, width);
        if (columns->target.epilogue.residual) {
            prefetch_tile(columns->target.epilogue.residual + corner, stride, height, width);
        }
    }
    const float *rows[MAX_HEIGHT];
    if (product->row_offsets) {
        PDRT_UNROLL
        for (int r = 0; r < height; r++) {
            rows[r] = product->left + product->row_offsets[row + r];
        }
    } else {
        PDRT_UNROLL
        for (int r = 0; r < height; r++) {
            rows[r] = product->left + (row + r) * product->row_stride;
        }
    }
    PDRT_UNROLL
    for (int r = 0; r < height; r++) {
        rows[r] = pdrt_pointer_hold(rows[r]);
    }
    pdrt_vector sums[SUMS];
    start_tile(sums, columns, height, width);

    const int64_t panel_stride = product->depth * PDRT_PANEL;
    const float *weights = columns->panels;
    const float *const end = weights + panel_stride;
    const char *ahead = columns->ahead;
    const int64_t ahead_step = columns->ahead_step;
    if (product->depth_offsets) {
        PDRT_NO_UNROLL
        for (const int64_t *offset = product->depth_offsets; weights != end;
             weights += PDRT_PANEL, offset++, ahead += ahead_step) {
            PDRT_PREFETCH_FAR(ahead);
            accumulate(sums, rows, *offset, weights, panel_stride, height, width);
        }
    } else {
        const int64_t step = product->depth_stride;
        PDRT_NO_UNROLL
        for (int64_t offset = 0; weights != end;
             weights += PDRT_PANEL, offset += step, ahead += ahead_step) {
            PDRT_PREFETCH_FAR(ahead);
            accumulate(sums, rows, offset, weights, panel_stride, height, width);
        }
    }
    columns->ahead = ahead;
    pdrt_target_store(&columns->target, corner, sums, height, width, columns->last_lanes);
}

typedef void tile_function(const pdrt_product *product, strip *columns, int64_t row);

/* The tiles that exist, as X(height, width): for each width, every height that fits SUMS. */
#define UP_TO_3(X, width) X(1, width) X(2, width) X(3, width)
#define UP_TO_4(X, width) UP_TO_3(X, width) X(4, width)
#define UP_TO_6(X, width) UP_TO_4(X, width) X(5, width) X(6, width)
#define UP_TO_8(X, width) UP_TO_6(X, width) X(7, width) X(8, width)
#if PDRT_REGISTERS == 32
#define TILES(X) UP_TO_8(X, 1) UP_TO_8(X, 2) UP_TO_8(X, 3) UP_TO_6(X, 4) X(1, 8)
#else
#define TILES(X) UP_TO_8(X, 1) UP_TO_6(X, 2) UP_TO_4(X, 3) UP_TO_3(X, 4) X(1, 8)
#endif

#define DEFINE_TILE(height, width)                                                                 \
    static void multiply_##height##x##width(const pdrt_product *product, strip *columns,           \
                                            int64_t row) {                                         \
        multiply_tile(product, columns, row, height, width);                                       \
    }
TILES(DEFINE_TILE)

#define LIST_TILE(height, width) [width][height] = multiply_##height##x##width,
static tile_function *const tile_functions[MAX_WIDTH + 1][MAX_HEIGHT + 1] = {TILES(LIST_TILE)};

/* The width of the next strip, when `remaining` vectors of columns are left. All but the last are
 * whole panels. */
static int64_t strip_width(int64_t rows, int64_t depth, int64_t remaining) {
    if (rows == 1 && remaining >= MAX_WIDTH) {
        return MAX_WIDTH;
    }
#if PDRT_LANES == 16
    /* This strip's weights and the next one's share the second-level cache. */
    if (depth * 4 * PDRT_LANES > PDRT_L2_FLOATS && rows > MAX_HEIGHT) {
        return remaining == 3 ? 3 : pdrt_least(remaining, 2);
    }
    return remaining == 5 || remaining == 6 || remaining == 9 ? 3 : pdrt_least(remaining, 4);
#elif PDRT_LANES == 8
    (void)depth;
    return remaining <= 3 ? remaining : rows <= 2 ? 4 : 2;
#else
    (void)depth;
    return pdrt_least(remaining, 4);
#endif
}

/* Runs down a strip in tiles whose heights differ by one at most, as a low tile is slow. */
static void multiply_strip(const pdrt_product *product, strip *columns, int64_t width,
                           pdrt_span rows, int64_t ahead_width) {
    static const uint8_t full_heights[MAX_WIDTH + 1] = {[1] = MAX_HEIGHT,
                                                        [2] = SUMS / 2 < MAX_HEIGHT ? SUMS / 2
                                                                                    : MAX_HEIGHT,
                                                        [3] = SUMS / 3,
                                                        [4] = SUMS / 4,
                                                        [MAX_WIDTH] = 1};
    const uint32_t count = (uint32_t)(rows.end - rows.begin);
    const uint32_t tiles = (count + full_heights[width] - 1) / full_heights[width];
    const uint32_t height = count / tiles;
    const uint32_t higher = count % tiles;
    const uint32_t ahead_bytes = (uint32_t)(ahead_width * PDRT_LANES * sizeof(float));
    columns->ahead_step = pdrt_least(ahead_bytes / tiles, PDRT_LINE_FLOATS * sizeof(float));
    int64_t row = rows.begin;
    for (uint32_t i = 0; i < tiles; i++) {
        const uint32_t tile_height = height + (i < higher);
        tile_functions[width][tile_height](product, columns, row);
        row += tile_height;
    }
}

/* Runs every strip over a block of rows. `cold` says that the weights are not in cache. */
static void multiply_block(const pdrt_product *product, pdrt_span rows, bool cold) {
    const int64_t height = rows.end - rows.begin;
    const int64_t vectors = pdrt_blocks(product->columns, PDRT_LANES);
    strip columns;
    columns.target = pdrt_target_at(product->output, product->output_stride, product->epilogue,
                                    product->first_row, product->first_column);
    columns.prefetch_output = product->rows * product->output_stride > PDRT_L2_FLOATS / 4;
    int64_t unfinished = 0;
    int64_t width = strip_width(height, product->depth, vectors);
    for (int64_t vector = 0; vector < vectors;) {
        const int64_t column = vector * PDRT_LANES;
        const int64_t end = pdrt_least(column + width * PDRT_LANES, product->columns);
        columns.panels = product->panels + column * product->depth;
        columns.column = column;
        columns.last_lanes = end - column - (width - 1) * PDRT_LANES;

        vector += width;
        const bool last = vector == vectors;
        const int64_t next_width =
            strip_width(height, product->depth, last ? vectors : vectors - vector);
        const float *next = last ? product->upcoming : product->panels + end * product->depth;
        const bool prefetch = cold && next;
        columns.ahead = (const char *)(prefetch ? next : columns.panels);
        multiply_strip(product, &columns, width, rows, prefetch ? next_width : 0);
        width = next_width;

        if (last || height * (end - unfinished) >= PDRT_L1_FLOATS / 2) {
            pdrt_target_finish(&columns.target, rows, (pdrt_span){unfinished, end});
            unfinished = end;
        }
    }
}

void pdrt_multiply(const pdrt_product *product) {
    if (product->rows == 0 || product->columns == 0) {
        return;
    }
    /* Weights that stay in the second-level cache pass over low blocks of rows, which stay in the
     * first. Larger ones should pass as seldom as the rows can stay in the second. */
    const bool resident = product->depth * product->columns <= PDRT_L2_FLOATS / 2;
    int64_t block = 2 * ROW_UNIT;
    if (!resident && product->rows > block) {
        const int64_t limit = pdrt_most(PDRT_L2_FLOATS / 2 / product->depth, 8 * ROW_UNIT);
        block = pdrt_round_up(pdrt_even_block(product->rows, limit), ROW_UNIT);
    }
    for (int64_t row = 0; row < product->rows;) {
        const int64_t end = product->rows - row < block + ROW_UNIT ? product->rows : row + block;
        multiply_block(product, (pdrt_span){row, end}, row == 0 || !resident);
        row = end;
    }
}

void pdrt_multiply_add(int64_t rows, int64_t depth, int64_t columns, const float *input,
                       int64_t input_stride, const float *panels, float *output,
                       int64_t output_stride) {
    const pdrt_epilogue add = {.residual = output, .low = -INFINITY, .high = INFINITY};
    pdrt_multiply(&(pdrt_product){.rows = rows,
                                  .depth = depth,
                                  .columns = columns,
                                  .left = input,
                                  .row_stride = input_stride,
                                  .depth_stride = 1,
                                  .panels = panels,
                                  .output = output,
                                  .output_stride = output_stride,
                                  .epilogue = &add});
}

int64_t pdrt_product_cost(int64_t rows, int64_t depth, int64_t columns) {
    /* Two multiply-adds a cycle; fetching the weights costs as much as a few rows more. */
    return (rows + 4) * (depth + 4) * pdrt_blocks(columns, PDRT_LANES) / 2;
}

PDRT_ISA_END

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
    MAX_AHEAD_LINES = 4,
    SHALLOW_DEPTH = 48,
    ROW_UNIT = 24 /* a multiple of the full height at every width */
};

/* A way along the depth, in moves by `*steps`. */
typedef struct walk {
    const float *end; /* in the strip's first panel */
    const int64_t *steps;
    int64_t advance; /* bytes from one step to the next: 0 repeats the same one */
} walk;

/* The columns that some tiles work on. */
typedef struct strip {
    pdrt_target target; /* of the whole product */
    const float *panels;
    int64_t panel_stride;
    int64_t column;
    int64_t last_lanes; /* of the last vector */
    walk runs;
    walk singles; /* what the runs leave */
    bool prefetch_output;
    /* Each run prefetches this many lines from `ahead` on, so that the weights of the next strip
     * arrive from memory at an even pace while this one computes. */
    int64_t ahead_lines;
    const float *ahead;
    int64_t busier_tiles; /* after these, a run prefetches one line fewer */
    pdrt_span rows;       /* those left to the tiles of one height */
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
    PDRT_UNROLL
    for (int64_t r = 0; r < height; r++) {
        corner = r > 0 ? pdrt_pointer_hold(corner + stride) : corner;
        PDRT_UNROLL
        for (int64_t v = 0; v < width; v += PANEL_WIDTH) {
            PDRT_PREFETCH(corner + v * PDRT_LANES);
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
    /* One loop, since clang unrolls a loop of one round too late to keep the sums in registers. */
    pdrt_vector left = pdrt_vector_zero();
    PDRT_UNROLL
    for (int i = 0; i < height * width; i++) {
        left = i % width == 0 ? pdrt_vector_splat(rows[i / width][offset]) : left;
        sums[i] = pdrt_vector_settle(pdrt_vector_fma(left, right[i % width], sums[i]));
        if (PDRT_LANES == 8 && width == 1) {
            /* Otherwise each sum moves into the register of its factor, until one is spilled. */
            left = pdrt_vector_settle(left);
        }
        if (i % width == width - 1) {
            PDRT_KEEP_ORDER();
        }
    }
}

PDRT_INLINE void find_rows(const pdrt_product *product, int64_t row, const float **rows,
                           int height) {
    if (product->row_offsets) {
        PDRT_UNROLL
        for (int r = 0; r < height; r++) {
            rows[r] = pdrt_pointer_hold(product->left + product->row_offsets[row + r]);
        }
        return;
    }
    rows[0] = product->left + row * product->row_stride;
    PDRT_UNROLL
    for (int r = 1; r < height; r++) {
        rows[r] = pdrt_pointer_hold(rows[r - 1] + product->row_stride);
    }
}

PDRT_INLINE void prefetch_weights(volatile strip *columns) {
    if (columns->ahead_lines == 0) {
        return;
    }
    const int64_t lines = columns->ahead_lines;
    const float *ahead = columns->ahead;
    columns->ahead = ahead + lines * PDRT_LINE_FLOATS;
    PDRT_UNROLL
    for (int64_t line = 0; line < MAX_AHEAD_LINES; line++) {
        if (line == 0 || line < lines) {
            PDRT_PREFETCH_FAR(ahead + line * PDRT_LINE_FLOATS);
        }
    }
}

/* A core that shares its front end with another thread is bound by the count of instructions here.
 * The strip is volatile so that its fields stay in memory, and the pointers in registers. */
PDRT_INLINE void walk_depth(pdrt_vector *sums, const float **rows, volatile strip *columns,
                            int height, int width) {
    /* A multiply-add can broadcast its own operand, but at no cost only without an index. */
    const bool moves_rows = PDRT_LANES == 16 && width == 1;
    const int64_t panel_stride = columns->panel_stride;
    const float *weights = columns->panels;
    const int64_t *steps = columns->runs.steps;
    int64_t offset = 0;
    PDRT_NO_UNROLL
    while (weights != columns->runs.end) {
        prefetch_weights(columns);
        PDRT_UNROLL
        for (int64_t k = 0; k < PDRT_RUN; k++) {
            accumulate(sums, rows, offset + k, weights + k * PDRT_PANEL, panel_stride, height,
                       width);
        }
        weights = pdrt_pointer_hold(weights + (int64_t)PDRT_RUN * PDRT_PANEL);
        if (moves_rows) {
            PDRT_UNROLL
            for (int r = 0; r < height; r++) {
                rows[r] = pdrt_pointer_hold(rows[r] + *steps);
            }
        } else {
            offset += *steps;
        }
        steps = (const int64_t *)(const void *)((const char *)steps + columns->runs.advance);
    }
    const float *const end = columns->singles.end;
    if (weights == end) {
        return;
    }
    const int64_t advance = columns->singles.advance;
    steps = columns->singles.steps;
    PDRT_NO_UNROLL
    while (weights != end) {
        accumulate(sums, rows, offset, weights, panel_stride, height, width);
        weights = pdrt_pointer_hold(weights + PDRT_PANEL);
        offset += *steps;
        steps = (const int64_t *)(const void *)((const char *)steps + advance);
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
    find_rows(product, row, rows, height);
    pdrt_vector sums[SUMS];
    start_tile(sums, columns, height, width);
    walk_depth(sums, rows, columns, height, width);
    pdrt_target_store(&columns->target, corner, sums, height, width, columns->last_lanes);
}

/* Each tile starts from memory, since whatever a compiler kept from one to the next would crowd the
 * row pointers out of their registers. */
PDRT_INLINE void multiply_tiles(const pdrt_product *product, strip *columns, int height,
                                int width) {
    PDRT_NO_UNROLL
    while (columns->rows.begin < columns->rows.end) {
        const int64_t row = columns->rows.begin;
        columns->rows.begin = row + height;
        if (columns->busier_tiles-- == 0) {
            columns->ahead_lines--;
        }
        multiply_tile(product, columns, row, height, width);
        PDRT_KEEP_ORDER();
    }
}

typedef void tile_function(const pdrt_product *product, strip *columns);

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
    static void multiply_##height##x##width(const pdrt_product *product, strip *columns) {         \
        multiply_tiles(product, columns, height, width);                                           \
    }
TILES(DEFINE_TILE)

#define LIST_TILE(height, width) [width][height] = multiply_##height##x##width,
static tile_function *const tile_functions[MAX_WIDTH + 1][MAX_HEIGHT + 1] = {TILES(LIST_TILE)};

/* The width of the next strip, when `remaining` vectors of columns are left. All but the last are
 * whole panels. */
static int64_t strip_width(int64_t rows, int64_t depth, int64_t remaining) {
    /* A single row waits for its weights, which come fastest from at most four panels at once. */
    if (rows == 1 && remaining >= MAX_WIDTH && MAX_WIDTH <= 4 * PANEL_WIDTH) {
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
    /* The lines of the next strip that belong to one run, shared among the tiles. */
    const uint32_t lines = (uint32_t)pdrt_blocks(ahead_width, PANEL_WIDTH) * PDRT_RUN;
    const uint32_t fewer_lines = lines < tiles ? 0 : lines / tiles;
    columns->ahead_lines = pdrt_least(fewer_lines + 1, MAX_AHEAD_LINES + 1);
    columns->busier_tiles = fewer_lines < MAX_AHEAD_LINES ? lines - fewer_lines * tiles : 0;
    columns->rows = (pdrt_span){rows.begin, rows.begin + (int64_t)higher * (height + 1)};
    if (higher > 0) {
        tile_functions[width][height + 1](product, columns);
    }
    columns->rows.end = rows.end;
    tile_functions[width][height](product, columns);
}

/* Runs every strip over a block of rows. `cold` says that the weights are not in cache. */
static void multiply_block(const pdrt_product *product, pdrt_span rows, bool cold) {
    const int64_t height = rows.end - rows.begin;
    const int64_t vectors = pdrt_blocks(product->columns, PDRT_LANES);
    strip columns;
    columns.target = pdrt_target_at(product->output, product->output_stride, product->epilogue,
                                    product->first_row, product->first_column);
    columns.prefetch_output = product->rows * product->output_stride > PDRT_L2_FLOATS / 4;
    static const int64_t next_run = PDRT_RUN;
    const int64_t runs = product->depth_stride == 1 ? product->depth / PDRT_RUN : 0;
    const int64_t *table = product->depth_steps;
    const int64_t advance = table ? sizeof *table : 0;
    columns.panel_stride = product->depth * PDRT_PANEL;
    columns.runs = (walk){NULL, table ? table : &next_run, advance};
    columns.singles = (walk){NULL, table ? table : &product->depth_stride, advance};
    /* The epilogue's function is fastest on whole rows, which it can take as one. */
    const bool whole_rows = height * product->columns <= PDRT_L2_FLOATS / 8;
    int64_t unfinished = 0;
    int64_t width = strip_width(height, product->depth, vectors);
    for (int64_t vector = 0; vector < vectors;) {
        const int64_t column = vector * PDRT_LANES;
        const int64_t end = pdrt_least(column + width * PDRT_LANES, product->columns);
        columns.panels = product->panels + column * product->depth;
        columns.column = column;
        columns.runs.end = columns.panels + runs * PDRT_RUN * PDRT_PANEL;
        columns.singles.end = columns.panels + product->depth * PDRT_PANEL;
        columns.last_lanes = end - column - (width - 1) * PDRT_LANES;

        vector += width;
        const bool last = vector == vectors;
        const int64_t next_width =
            strip_width(height, product->depth, last ? vectors : vectors - vector);
        columns.ahead = last ? product->upcoming : product->panels + end * product->depth;
        multiply_strip(product, &columns, width, rows,
                       cold && columns.ahead && height > 1 ? next_width : 0);
        width = next_width;

        if (last || (!whole_rows && height * (end - unfinished) >= PDRT_L1_FLOATS / 2)) {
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
    int64_t block = (int64_t)ROW_UNIT * (product->depth <= SHALLOW_DEPTH ? 4 : 2);
    if (!resident && product->rows > block) {
        const int64_t limit = pdrt_most(PDRT_L2_FLOATS / 2 / product->depth, (int64_t)8 * ROW_UNIT);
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

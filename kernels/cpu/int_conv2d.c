/* An integer convolution as a matrix product, with a row for each output pixel.
 *
 * The quickest byte product of x86 adds neighbouring products in 16 bits, and saturates. So each
 * block of rows is first centred, and the few quads of inputs that could still saturate are taken
 * out of it and listed. Those are multiplied afterwards, in 16 bits. A block with many of them is
 * multiplied in 16 bits altogether. The result is exact either way.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cpu/int_conv2d.h"

#include "kernels/cpu/int_finish.h"

PDRT_ISA_BEGIN

enum {
    TILE_HEIGHT = 4,
    TILE_WIDTH = PDRT_REGISTERS == 32 ? 4 : 2,
    PANEL_STEP = 4 * PDRT_INT_PANEL, /* bytes for each quad */
    COPIED_BYTES = 16,               /* at a time */
    SLACK = 64,                      /* for what vectors store past the end of a block */
    QUADS_PER_WIDE = 16              /* with more wide quads than one in so many, none is listed */
};

typedef struct wide_quad {
    int16_t pairs[2][2];
    int32_t row;
    int32_t quad;
} wide_quad;

typedef struct conv_job {
    const pdrt_int_conv2d_shape *shape;
    const int8_t *input;
    const uint8_t *panels;
    pdrt_int_output output;
    int64_t rows;
    int64_t depth;
    int64_t quads;
    int64_t run;   /* the bytes of a row that lie together in the input */
    int64_t pitch; /* of rows */
    int64_t block_rows;
    int64_t blocks;
    int64_t column_parts;
    bool is_matrix; /* the input already has the rows, in whole quads */
    bool prefers_pairs;
    char *workspace;
    int64_t worker_bytes;
} conv_job;

typedef struct row_block {
    int64_t first;
    int64_t count;
    int64_t quads;
    int64_t pitch;
    bool is_in_pairs;
    int8_t *planes[2]; /* the even pairs and the odd, or else narrow quads in the first */
    int32_t *sums;
    int32_t *offsets; /* what takes PDRT_WEIGHT_OFFSET back out of each row's sums */
    wide_quad *wide;
    int64_t wide_count;
} row_block;

/* The taps of an output pixel, with the input's zero for the padding. */
static void gather_edge(const conv_job *job, const int8_t *image, int64_t y, int64_t x,
                        int8_t *row) {
    const pdrt_window *window = &job->shape->window;
    const int64_t channels = job->shape->channels;
    const int64_t tap_bytes = channels / job->shape->groups;
    const pdrt_span rows = pdrt_window_taps(window, 0, y);
    const pdrt_span columns = pdrt_window_taps(window, 1, x);
    const int64_t joined = job->run > tap_bytes ? columns.end - columns.begin : 1;
    memset(row, job->output.levels[PDRT_LEVEL_INPUT_ZERO], (size_t)job->pitch);
    PDRT_NO_UNROLL
    for (int64_t i = rows.begin; i < rows.end; i++) {
        const int64_t line = pdrt_window_start(window, 0, y) + i * window->dilation[0];
        PDRT_NO_UNROLL
        for (int64_t j = columns.begin; j < columns.end; j += joined) {
            const int64_t column = pdrt_window_start(window, 1, x) + j * window->dilation[1];
            memcpy(row + (i * window->kernel[1] + j) * tap_bytes,
                   image + (line * window->input[1] + column) * channels,
                   (size_t)(joined * tap_bytes));
        }
    }
}

/* Adjacent pixels that are clear of the padding. They copy more than they need, in fixed pieces. */
static void gather_inner(const conv_job *job, const int8_t *corner, int64_t pixels, int8_t *rows) {
    const pdrt_window *window = &job->shape->window;
    const int64_t channels = job->shape->channels;
    const int64_t step = window->stride[1] * channels;
    const int64_t pitch = job->pitch;
    const int64_t run = job->run;
    const int64_t runs = job->depth / window->kernel[0] / run;
    PDRT_NO_UNROLL
    for (int64_t pixel = 1; pixel <= pixels; pixel++) {
        memset(rows + pixel * pitch - 4, 0, 4);
    }
    PDRT_NO_UNROLL
    for (int64_t part = 0; part < window->kernel[0] * runs; part++) {
        const int8_t *source = corner + (part / runs * window->dilation[0] * window->input[1] +
                                         part % runs * window->dilation[1]) *
                                            channels;
        int8_t *target = rows + part * run;
        PDRT_NO_UNROLL
        for (int64_t pixel = 0; pixel < pixels; pixel++) {
            memcpy(target + pixel * pitch, source + pixel * step, COPIED_BYTES);
        }
        PDRT_NO_UNROLL
        for (int64_t pixel = 0; pixel < pixels && run > COPIED_BYTES; pixel++) {
            PDRT_NO_UNROLL
            for (int64_t k = COPIED_BYTES; k < run; k += COPIED_BYTES) {
                memcpy(target + pixel * pitch + k, source + pixel * step + k, COPIED_BYTES);
            }
        }
    }
}

/* The output positions whose taps all lie in the input. */
static pdrt_span inner_positions(const pdrt_window *window, int axis) {
    return pdrt_inside(-window->padding[axis], window->stride[axis], window->output[axis],
                       window->input[axis] - pdrt_window_reach(window, axis, 1) + 1);
}

static void gather_rows(const conv_job *job, int64_t group, const row_block *block, int8_t *row) {
    const pdrt_int_conv2d_shape *shape = job->shape;
    const pdrt_window *window = &shape->window;
    const int64_t line = window->input[1] * shape->channels;
    const int64_t step = window->stride[1] * shape->channels;
    const pdrt_span inner[2] = {inner_positions(window, 0), inner_positions(window, 1)};
    /* From beyond this, fixed pieces could pass the input's end. */
    const int64_t last_corner =
        (shape->batch * window->input[0] - pdrt_window_reach(window, 0, 1) + 1) * line -
        (pdrt_window_reach(window, 1, 1) + 1) * shape->channels - COPIED_BYTES;
    const int8_t *input = job->input + group * (shape->channels / shape->groups);
    int64_t image = block->first / pdrt_area(window->output) * window->input[0] * line;
    int64_t y = block->first / window->output[1] % window->output[0];
    int64_t x = block->first % window->output[1];
    for (int64_t left = block->count, pixels = 0; left > 0; left -= pixels) {
        const int64_t corner = image + pdrt_window_start(window, 0, y) * line +
                               pdrt_window_start(window, 1, x) * shape->channels;
        pixels = pdrt_least(inner[1].end - x, left);
        if (y < inner[0].begin || y >= inner[0].end || x < inner[1].begin || pixels <= 0 ||
            corner > last_corner) {
            pixels = 1;
            gather_edge(job, input + image, y, x, row);
        } else {
            pixels = pdrt_least(pixels, (last_corner - corner) / step + 1);
            gather_inner(job, input + corner, pixels, row);
        }
        row += pixels * job->pitch;
        x = x + pixels < window->output[1] ? x + pixels : 0;
        y = x > 0 ? y : y + 1 < window->output[0] ? y + 1 : 0;
        image += x == 0 && y == 0 ? window->input[0] * line : 0;
    }
}

PDRT_INLINE int64_t lowest_bit(unsigned bits) {
#if defined(__GNUC__)
    return __builtin_ctz(bits);
#else
    int64_t place = 0;
    while (!(bits >> place & 1)) {
        place++;
    }
    return place;
#endif
}

PDRT_INLINE int64_t most_wide_quads(int64_t rows, int64_t quads) {
    return rows * quads / QUADS_PER_WIDE;
}

/* `wide` has a bit for each quad to list, from `first` on. Returns false if the list is full. */
static bool list_quads(row_block *block, const int8_t *source, int32_t centre, int64_t row,
                       int64_t first, unsigned wide) {
    for (; wide != 0; wide &= wide - 1) {
        if (block->wide_count == most_wide_quads(block->count, block->quads)) {
            return false;
        }
        wide_quad *entry = &block->wide[block->wide_count++];
        entry->row = (int32_t)row;
        entry->quad = (int32_t)(first + lowest_bit(wide));
        for (int64_t i = 0; i < 4; i++) {
            entry->pairs[i % 2][i / 2] = (int16_t)(source[INT64_C(4) * entry->quad + i] - centre);
        }
    }
    return true;
}

/* Returns false, part of the way through, if too many quads are wide. */
static bool centre_rows(row_block *block, const int8_t *source, int32_t centre) {
    const int64_t quads = block->quads;
    const int64_t pitch = block->pitch;
    const int64_t whole = quads / PDRT_LANES * PDRT_LANES;
    const int64_t raised = INT64_C(128) * 4 * pdrt_round_up(quads, PDRT_LANES);
    int8_t *target = block->planes[0];
    block->wide_count = 0;
    for (int64_t row = 0; row < block->count; row++, source += pitch, target += pitch) {
        pdrt_words totals = pdrt_words_splat(0);
        PDRT_NO_UNROLL
        for (int64_t first = 0; first < quads; first += PDRT_LANES) {
            const unsigned wide = first < whole
                                      ? pdrt_quads_centre(source + 4 * first, PDRT_LANES, centre,
                                                          target + 4 * first, &totals)
                                      : pdrt_quads_centre(source + 4 * first, quads - whole, centre,
                                                          target + 4 * first, &totals);
            if (wide != 0 && !list_quads(block, source, centre, row, first, wide)) {
                return false;
            }
        }
        block->offsets[row] = (int32_t)(PDRT_WEIGHT_OFFSET * (raised - pdrt_quads_total(totals)));
    }
    return true;
}

static void split_into_pairs(const row_block *block, const int8_t *source, int32_t centre) {
    const int64_t bytes = block->count * block->pitch;
    int8_t *const planes[2] = {block->planes[0], block->planes[1]};
    PDRT_NO_UNROLL
    for (int64_t first = 0; first < bytes; first += PDRT_BYTES) {
        const pdrt_bytes quads =
            pdrt_bytes_load_first(source + first, pdrt_least(bytes - first, PDRT_BYTES));
        PDRT_UNROLL
        for (int odd = 0; odd < 2; odd++) {
            const pdrt_words pairs = pdrt_bytes_pairs(quads, odd, centre);
            memcpy(planes[odd] + first, &pairs, sizeof pairs);
        }
    }
}

/* Adjacent vectors of a strip's columns. */
typedef struct tile_columns {
    const uint8_t *weights[TILE_WIDTH];
    const pdrt_words *bias;
    int32_t *sums;
    int64_t stride; /* of the sums' rows */
} tile_columns;

PDRT_INLINE pdrt_words weight_pairs(pdrt_bytes weights, int odd) {
    return pdrt_bytes_pairs(pdrt_weights_signed(weights), odd, 0);
}

/* The last three are constants. */
PDRT_INLINE void multiply_tile(const row_block *block, const tile_columns *columns, int64_t row,
                               int height, int width, bool is_in_pairs) {
    const int64_t pitch = block->pitch;
    pdrt_words sums[TILE_HEIGHT * TILE_WIDTH];
    PDRT_UNROLL
    for (int i = 0; i < height * width; i++) {
        const int32_t offset = is_in_pairs ? 0 : block->offsets[row + i / width];
        sums[i] = pdrt_words_add(columns->bias[i % width], pdrt_words_splat(offset));
    }
    const int8_t *inputs[2] = {block->planes[0] + row * pitch, block->planes[1] + row * pitch};
    PDRT_NO_UNROLL
    for (int64_t place = 0; place < block->quads * PANEL_STEP; place += PANEL_STEP) {
        pdrt_bytes weights[TILE_WIDTH];
        PDRT_UNROLL
        for (int v = 0; v < width; v++) {
            weights[v] = pdrt_weights_load(columns->weights[v] + place);
        }
        PDRT_UNROLL
        for (int odd = 0; odd <= is_in_pairs; odd++) {
            PDRT_UNROLL
            for (int i = 0; i < height * width; i++) {
                const int8_t *input = inputs[odd] + i / width * pitch;
                sums[i] =
                    is_in_pairs
                        ? pdrt_words_dot_pair(sums[i], weight_pairs(weights[i % width], odd), input)
                        : pdrt_words_dot(sums[i], weights[i % width], input);
            }
            inputs[odd] += 4;
        }
    }
    PDRT_UNROLL
    for (int64_t i = 0; i < (int64_t)height * width; i++) {
        pdrt_words_store(
            columns->sums + (row + i / width) * columns->stride + i % width * PDRT_LANES, sums[i]);
    }
}

PDRT_INLINE void multiply_rows(const row_block *block, const tile_columns *columns, int width,
                               bool is_in_pairs) {
    int64_t row = 0;
    PDRT_NO_UNROLL
    for (; row + TILE_HEIGHT <= block->count; row += TILE_HEIGHT) {
        multiply_tile(block, columns, row, TILE_HEIGHT, width, is_in_pairs);
    }
    PDRT_NO_UNROLL
    for (; row < block->count; row++) {
        multiply_tile(block, columns, row, 1, width, is_in_pairs);
    }
}

/* Both are copies, which the stores of sums cannot be thought to change. */
PDRT_INLINE void multiply_columns(row_block block, tile_columns columns, int width) {
    if (block.is_in_pairs) {
        multiply_rows(&block, &columns, width, true);
        return;
    }
    multiply_rows(&block, &columns, width, false);
    PDRT_NO_UNROLL
    for (const wide_quad *entry = block.wide; entry < block.wide + block.wide_count; entry++) {
        PDRT_UNROLL
        for (int64_t v = 0; v < width; v++) {
            const pdrt_bytes weights =
                pdrt_weights_load(columns.weights[v] + (int64_t)entry->quad * PANEL_STEP);
            int32_t *place = columns.sums + entry->row * columns.stride + v * PDRT_LANES;
            const pdrt_words evens = pdrt_words_dot_pair(pdrt_words_load(place),
                                                         weight_pairs(weights, 0), entry->pairs[0]);
            pdrt_words_store(place,
                             pdrt_words_dot_pair(evens, weight_pairs(weights, 1), entry->pairs[1]));
        }
    }
}

/* `column` counts within the group, whose panels these are. */
static void multiply_strip(const row_block *block, const uint8_t *panels, int64_t column,
                           const pdrt_int_strip *strip) {
    const int64_t vectors = pdrt_blocks(strip->count, PDRT_LANES);
    for (int64_t first = 0, width = 0; first < vectors; first += width) {
        width = vectors - first >= TILE_WIDTH ? TILE_WIDTH : pdrt_least(vectors - first, 2);
        tile_columns columns = {.bias = strip->bias + first,
                                .sums = block->sums + first * PDRT_LANES,
                                .stride = strip->width * PDRT_LANES};
        for (int64_t v = 0; v < TILE_WIDTH; v++) {
            const int64_t own = column + (first + pdrt_least(v, width - 1)) * PDRT_LANES;
            columns.weights[v] = panels + own / PDRT_INT_PANEL * block->quads * PANEL_STEP +
                                 own % PDRT_INT_PANEL * 4;
        }
        if (width == TILE_WIDTH) {
            multiply_columns(*block, columns, TILE_WIDTH);
        } else if (width == 1 || TILE_WIDTH == 2) {
            multiply_columns(*block, columns, 1);
        } else {
            multiply_columns(*block, columns, 2);
        }
    }
}

static void multiply_block(const conv_job *job, const row_block *block, int64_t group,
                           pdrt_span columns) {
    const int64_t filters = job->shape->filters / job->shape->groups;
    const uint8_t *panels =
        job->panels + group * pdrt_blocks(filters, PDRT_INT_PANEL) * job->quads * PANEL_STEP;
    for (int64_t column = columns.begin; column < columns.end; column += PDRT_BYTES) {
        pdrt_int_strip strip;
        pdrt_int_strip_start(&strip, &job->output, group * filters + column,
                             pdrt_least(columns.end - column, PDRT_BYTES));
        multiply_strip(block, panels, column, &strip);
        pdrt_int_finish(&strip, (pdrt_span){block->first, block->first + block->count},
                        block->sums);
    }
}

/* A worker's memory has the sums, the offsets, two planes, the gathered rows and the list. */
#define FIXED_BYTES (PDRT_SUM_VECTORS * (PDRT_BYTES + 4))

PDRT_INLINE int64_t plane_bytes(const conv_job *job) {
    return pdrt_round_up(job->block_rows * job->pitch + SLACK, 64);
}

/* Items run over blocks of rows, then groups, then parts of a group's columns. */
static void convolve_items(const void *arguments, int64_t begin, int64_t end, int worker) {
    const conv_job *job = arguments;
    const int64_t groups = job->shape->groups;
    const int32_t centre = PDRT_INT_CENTRE(job->output.levels[PDRT_LEVEL_INPUT_ZERO]);
    int32_t *sums = (int32_t *)(void *)(job->workspace + worker * job->worker_bytes);
    int8_t *planes = (int8_t *)sums + FIXED_BYTES;
    int8_t *gathered = planes + 2 * plane_bytes(job);
    row_block block = {.quads = job->quads,
                       .pitch = job->pitch,
                       .planes = {planes, planes + plane_bytes(job)},
                       .sums = sums,
                       .offsets = sums + (int64_t)PDRT_SUM_VECTORS * PDRT_LANES,
                       .wide = (wide_quad *)(void *)(gathered + plane_bytes(job))};
    for (int64_t item = begin; item < end;) {
        const int64_t part = item % job->column_parts;
        const int64_t parts = pdrt_least(job->column_parts - part, end - item);
        const int64_t group = item / job->column_parts % groups;
        block.first = item / job->column_parts / groups * job->block_rows;
        block.count = pdrt_least(job->block_rows, job->rows - block.first);
        if (!job->is_matrix) {
            gather_rows(job, group, &block, gathered);
        }
        const int8_t *rows = job->is_matrix ? job->input + block.first * job->pitch : gathered;
        block.is_in_pairs = job->prefers_pairs || !centre_rows(&block, rows, centre);
        if (block.is_in_pairs) {
            split_into_pairs(&block, rows, centre);
        }
        multiply_block(job, &block, group,
                       pdrt_share(job->shape->filters / groups, PDRT_INT_PANEL, job->column_parts,
                                  part, part + parts));
        item += parts;
    }
}

static bool reads_each_pixel_once(const pdrt_window *window) {
    bool is_pointwise = true;
    for (int axis = 0; axis < 2; axis++) {
        is_pointwise &= window->kernel[axis] == 1 && window->stride[axis] == 1 &&
                        window->padding[axis] == 0 && window->input[axis] == window->output[axis];
    }
    return is_pointwise;
}

static void lay_out_rows(conv_job *job) {
    const pdrt_int_conv2d_shape *shape = job->shape;
    const pdrt_window *window = &shape->window;
    const int64_t tap_bytes = shape->channels / shape->groups;
    job->depth = pdrt_area(window->kernel) * tap_bytes;
    job->quads = pdrt_blocks(job->depth, 4);
    job->run =
        shape->groups == 1 && window->dilation[1] == 1 ? window->kernel[1] * tap_bytes : tap_bytes;
    job->is_matrix = shape->groups == 1 && job->depth % 4 == 0 && reads_each_pixel_once(window);
    const int64_t excess = job->is_matrix ? 0 : pdrt_round_up(job->run, COPIED_BYTES) - job->run;
    job->pitch = pdrt_round_up(job->depth + excess, 4);
}

static pdrt_status convolve(pdrt_context *context, conv_job job) {
    enum { FEWEST_ROWS = 16, MOST_STEPS_IN_PAIRS = 24 };
    const pdrt_int_conv2d_shape *shape = job.shape;
    const int64_t workers = pdrt_workers(context);
    const int64_t filters = shape->filters / shape->groups;
    job.rows = shape->batch * pdrt_area(shape->window.output);
    if (job.rows == 0 || filters == 0) {
        return PDRT_OK;
    }
    lay_out_rows(&job);
    /* Finding a row's offset costs more than narrow quads save on a short row. */
    job.prefers_pairs = PDRT_WEIGHT_OFFSET != 0 &&
                        job.quads * pdrt_blocks(filters, PDRT_LANES) <= MOST_STEPS_IN_PAIRS;
    const int64_t most_rows = pdrt_least(PDRT_SUM_VECTORS / pdrt_strip_width(filters),
                                         pdrt_most(PDRT_L2_FLOATS / job.pitch, FEWEST_ROWS));
    job.block_rows = pdrt_round_up(pdrt_even_block(job.rows, most_rows), TILE_HEIGHT);
    job.blocks = pdrt_blocks(job.rows, job.block_rows);
    job.column_parts = job.blocks * shape->groups >= 4 * workers
                           ? 1
                           : pdrt_least(workers, pdrt_blocks(filters, PDRT_INT_PANEL));
    job.worker_bytes =
        FIXED_BYTES + 3 * plane_bytes(&job) +
        pdrt_round_up(most_wide_quads(job.block_rows, job.quads) * (int64_t)sizeof(wide_quad), 64);
    void *workspace = NULL;
    PDRT_TRY(pdrt_workspace(context, workers * job.worker_bytes, &workspace));
    job.workspace = workspace;
    pdrt_account(context, 2 * job.rows * job.depth * shape->filters,
                 shape->batch * pdrt_area(shape->window.input) * shape->channels +
                     (job.depth + job.rows * (job.output.bytes ? 1 : 4)) * shape->filters);
    const int64_t vectors = pdrt_blocks(filters, PDRT_LANES * job.column_parts);
    pdrt_parallel(context, job.blocks * shape->groups * job.column_parts,
                  job.block_rows * (vectors + 1) * (2 * job.quads + 4), convolve_items, &job);
    return PDRT_OK;
}

pdrt_status pdrt_int_conv2d(pdrt_context *context, const pdrt_int_conv2d_shape *shape,
                            const int8_t *input, const uint8_t *panels, const int32_t *bias,
                            const int32_t *levels, const int32_t *multipliers, const int8_t *shifts,
                            int8_t *output) {
    const pdrt_int_output results = {shape->filters, bias,   levels,
                                     multipliers,    shifts, .bytes = output};
    return convolve(context, (conv_job){shape, input, panels, .output = results});
}

pdrt_status pdrt_int_conv2d_real(pdrt_context *context, const pdrt_int_conv2d_shape *shape,
                                 const int8_t *input, const uint8_t *panels, const int32_t *bias,
                                 const int32_t *levels, const float *scales, float *output,
                                 const pdrt_epilogue *epilogue) {
    const pdrt_int_output results = {shape->filters,       bias,           levels, .scales = scales,
                                     .epilogue = epilogue, .reals = output};
    return convolve(context, (conv_job){shape, input, panels, .output = results});
}

pdrt_status pdrt_int_conv2d_real_quantize(pdrt_context *context, const pdrt_int_conv2d_shape *shape,
                                          const int8_t *input, const uint8_t *panels,
                                          const int32_t *bias, const int32_t *levels,
                                          const float *scales, const float *grid_scale,
                                          const int32_t *grid_levels, int8_t *output,
                                          const pdrt_epilogue *epilogue) {
    const pdrt_int_output results = {shape->filters,
                                     bias,
                                     levels,
                                     .scales = scales,
                                     .epilogue = epilogue,
                                     .grid_scale = grid_scale,
                                     .grid_levels = grid_levels,
                                     .bytes = output};
    return convolve(context, (conv_job){shape, input, panels, .output = results});
}

PDRT_ISA_END

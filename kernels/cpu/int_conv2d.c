/* An integer convolution as a matrix product, with a row for each output pixel.
 *
 * The quickest byte product of x86 adds neighbouring products in 16 bits, and saturates. So each
 * block of rows is first centred, and the few quads of inputs that could still saturate are taken
 * out of it and listed. Those are multiplied in wider arithmetic. The result is exact for any
 * input, and only the time depends on how many there are.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cpu/int_conv2d.h"

#include "kernels/cpu/int_finish.h"

PDRT_ISA_BEGIN

enum {
    TILE_HEIGHT = 4,
    TILE_WIDTH = PDRT_REGISTERS == 32 ? 4 : 2,
    BLOCK_ROWS = 64,
    PANEL_STEP = 4 * PDRT_INT_PANEL, /* bytes for each quad */
    COPIED_BYTES = 16,               /* at a time */
    SLACK = 128                      /* for what vectors store past the end of a row */
};

typedef struct wide_quad {
    int16_t inputs[4];
    int64_t place; /* in a panel */
} wide_quad;

typedef struct conv_job {
    const pdrt_int_conv2d_shape *shape;
    const int8_t *input;
    const uint8_t *panels;
    pdrt_int_output output;
    int64_t rows;
    int64_t depth;
    int64_t quads;
    int64_t block_rows;
    int64_t blocks;
    int64_t column_parts;
    bool is_matrix; /* the input already has the rows, in whole quads */
    char *workspace;
    int64_t worker_bytes;
} conv_job;

typedef struct row_block {
    int64_t first;
    int64_t count;
    int64_t quads;
    int8_t *narrow;
    wide_quad *wide;
    int32_t starts[BLOCK_ROWS + 1]; /* of each row's wide quads */
    int32_t offsets[BLOCK_ROWS];    /* what takes PDRT_WEIGHT_OFFSET back out of each row's sums */
} row_block;

/* The taps of an output pixel, with the input's zero for the padding. */
static void gather_edge(const conv_job *job, const int8_t *image, int64_t y, int64_t x,
                        int8_t *row) {
    const pdrt_window *window = &job->shape->window;
    const int64_t channels = job->shape->channels;
    const int64_t run = channels / job->shape->groups;
    const pdrt_span rows = pdrt_window_taps(window, 0, y);
    const pdrt_span columns = pdrt_window_taps(window, 1, x);
    memset(row, job->output.levels[PDRT_LEVEL_INPUT_ZERO], (size_t)job->depth);
    for (int64_t i = rows.begin; i < rows.end; i++) {
        const int64_t line = pdrt_window_start(window, 0, y) + i * window->dilation[0];
        for (int64_t j = columns.begin; j < columns.end; j++) {
            const int64_t column = pdrt_window_start(window, 1, x) + j * window->dilation[1];
            memcpy(row + (i * window->kernel[1] + j) * run,
                   image + (line * window->input[1] + column) * channels, (size_t)run);
        }
    }
}

/* Pixels clear of the padding and of the input's end copy more than they need, in fixed pieces. */
static void gather_rows(const conv_job *job, int64_t group, const row_block *block, int8_t *row) {
    const pdrt_int_conv2d_shape shape = *job->shape;
    const pdrt_window *window = &shape.window;
    const bool joins_taps = shape.groups == 1 && window->dilation[1] == 1;
    const int64_t runs = joins_taps ? 1 : window->kernel[1];
    const int64_t run = job->depth / window->kernel[0] / runs;
    const int64_t line = window->input[1] * shape.channels;
    const int64_t reach[2] = {pdrt_window_reach(window, 0, 1), pdrt_window_reach(window, 1, 1)};
    const int64_t last_corner = (shape.batch * window->input[0] - reach[0] + 1) * line -
                                (reach[1] + 1) * shape.channels - COPIED_BYTES;
    const int8_t *input = job->input + group * (shape.channels / shape.groups);
    int64_t image = block->first / pdrt_area(window->output) * window->input[0] * line;
    int64_t y = block->first / window->output[1] % window->output[0];
    int64_t x = block->first % window->output[1];
    for (int64_t left_rows = block->count; left_rows > 0; left_rows--, row += 4 * block->quads) {
        const int64_t top = pdrt_window_start(window, 0, y);
        const int64_t left = pdrt_window_start(window, 1, x);
        const int64_t corner = image + top * line + left * shape.channels;
        if (top < 0 || left < 0 || top + reach[0] > window->input[0] ||
            left + reach[1] > window->input[1] || corner > last_corner) {
            gather_edge(job, input + image, y, x, row);
        } else {
            int8_t *target = row;
            for (int64_t i = 0; i < window->kernel[0]; i++) {
                const int8_t *source = input + corner + i * window->dilation[0] * line;
                for (int64_t j = 0; j < runs; j++, target += run) {
                    PDRT_NO_UNROLL
                    for (int64_t k = 0; k < run; k += COPIED_BYTES) {
                        memcpy(target + k, source + j * window->dilation[1] * shape.channels + k,
                               COPIED_BYTES);
                    }
                }
            }
        }
        memset(row + job->depth, 0, 4);
        x = x + 1 < window->output[1] ? x + 1 : 0;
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

static void centre_rows(row_block *block, const int8_t *source, int32_t centre) {
    const int64_t quads = block->quads;
    const int64_t rows = block->count;
    int8_t *target = block->narrow;
    wide_quad *list = block->wide;
    int32_t listed = 0;
    for (int64_t row = 0; row < rows; row++, source += 4 * quads, target += 4 * quads) {
        pdrt_words totals = pdrt_words_splat(0);
        block->starts[row] = listed;
        for (int64_t first = 0; first < quads; first += PDRT_LANES) {
            unsigned wide = pdrt_quads_centre(source + 4 * first, pdrt_vector_count(quads - first),
                                              centre, target + 4 * first, &totals);
            for (; wide != 0; wide &= wide - 1, listed++) {
                const int64_t quad = first + lowest_bit(wide);
                list[listed].place = quad * PANEL_STEP;
                for (int64_t i = 0; i < 4; i++) {
                    list[listed].inputs[i] = (int16_t)(source[4 * quad + i] - centre);
                }
            }
        }
        block->offsets[row] =
            (int32_t)(PDRT_WEIGHT_OFFSET * (4 * quads * (centre + 128) - pdrt_quads_total(totals)));
    }
    block->starts[rows] = listed;
}

/* `weights` has a pointer for each vector of columns. The height and the width are constants. */
PDRT_INLINE void multiply_tile(const row_block *block, int64_t row, const uint8_t *const *weights,
                               const pdrt_int_strip *strip, int height, int width) {
    const int64_t pitch = 4 * block->quads;
    pdrt_words sums[TILE_HEIGHT * TILE_WIDTH];
    PDRT_UNROLL
    for (int i = 0; i < height * width; i++) {
        sums[i] = pdrt_words_add(strip->bias[i % width],
                                 pdrt_words_splat(block->offsets[row + i / width]));
    }
    const int8_t *inputs = block->narrow + row * pitch;
    PDRT_NO_UNROLL
    for (int64_t place = 0; place < pitch * PDRT_INT_PANEL; place += PANEL_STEP, inputs += 4) {
        pdrt_bytes loaded[TILE_WIDTH];
        PDRT_UNROLL
        for (int v = 0; v < width; v++) {
            loaded[v] = pdrt_weights_load(weights[v] + place);
        }
        PDRT_UNROLL
        for (int i = 0; i < height * width; i++) {
            sums[i] = pdrt_words_dot(sums[i], loaded[i % width], inputs + i / width * pitch);
        }
    }
    if (block->starts[row] < block->starts[row + height]) {
        PDRT_UNROLL
        for (int y = 0; y < height; y++) {
            PDRT_NO_UNROLL
            for (int64_t k = block->starts[row + y]; k < block->starts[row + y + 1]; k++) {
                const wide_quad *quad = &block->wide[k];
                PDRT_UNROLL
                for (int v = 0; v < width; v++) {
                    sums[y * width + v] = pdrt_words_dot_wide(
                        sums[y * width + v], pdrt_weights_load(weights[v] + quad->place),
                        quad->inputs);
                }
            }
        }
    }
    pdrt_int_store(strip, block->first + row, height, sums, height, width);
}

PDRT_INLINE void multiply_strip(const row_block *block, const uint8_t *panels, int64_t column,
                                const pdrt_int_strip *strip, int width) {
    const uint8_t *weights[TILE_WIDTH];
    PDRT_UNROLL
    for (int64_t v = 0; v < width; v++) {
        const int64_t own = column + v * PDRT_LANES;
        weights[v] =
            panels + own / PDRT_INT_PANEL * block->quads * PANEL_STEP + own % PDRT_INT_PANEL * 4;
    }
    int64_t row = 0;
    for (; row + TILE_HEIGHT <= block->count; row += TILE_HEIGHT) {
        multiply_tile(block, row, weights, strip, TILE_HEIGHT, width);
    }
    PDRT_NO_UNROLL
    for (; row < block->count; row++) {
        multiply_tile(block, row, weights, strip, 1, width);
    }
}

static void multiply_block(const conv_job *job, const row_block *block, int64_t group,
                           pdrt_span columns) {
    const int64_t filters = job->shape->filters / job->shape->groups;
    const uint8_t *panels =
        job->panels + group * pdrt_blocks(filters, PDRT_INT_PANEL) * job->quads * PANEL_STEP;
    for (int64_t column = columns.begin; column < columns.end;) {
        const int64_t vectors = pdrt_blocks(columns.end - column, PDRT_LANES);
        const int width = vectors >= TILE_WIDTH ? TILE_WIDTH : vectors >= 2 ? 2 : 1;
        const int64_t count = pdrt_least(columns.end - column, (int64_t)width * PDRT_LANES);
        pdrt_int_strip strip;
        pdrt_int_strip_start(&strip, &job->output, group * filters + column, count);
        if (width == TILE_WIDTH) {
            multiply_strip(block, panels, column, &strip, TILE_WIDTH);
        } else if (width == 1) {
            multiply_strip(block, panels, column, &strip, 1);
        } else {
            multiply_strip(block, panels, column, &strip, 2);
        }
        column += count;
    }
}

PDRT_INLINE int64_t block_bytes(const conv_job *job) {
    return pdrt_round_up(job->block_rows * 4 * job->quads + SLACK, 64);
}

/* Items run over blocks of rows, then groups, then parts of a group's columns. */
static void convolve_items(const void *arguments, int64_t begin, int64_t end, int worker) {
    const conv_job *job = arguments;
    const int64_t groups = job->shape->groups;
    const int32_t zero = job->output.levels[PDRT_LEVEL_INPUT_ZERO];
    int8_t *gathered = (int8_t *)job->workspace + worker * job->worker_bytes;
    row_block block = {.quads = job->quads,
                       .narrow = gathered + block_bytes(job),
                       .wide = (wide_quad *)(void *)(gathered + 2 * block_bytes(job))};
    for (int64_t item = begin; item < end;) {
        const int64_t part = item % job->column_parts;
        const int64_t parts = pdrt_least(job->column_parts - part, end - item);
        const int64_t group = item / job->column_parts % groups;
        block.first = item / job->column_parts / groups * job->block_rows;
        block.count = pdrt_least(job->block_rows, job->rows - block.first);
        if (!job->is_matrix) {
            gather_rows(job, group, &block, gathered);
        }
        centre_rows(&block, job->is_matrix ? job->input + block.first * job->depth : gathered,
                    PDRT_INT_CENTRE(zero));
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

static pdrt_status convolve(pdrt_context *context, conv_job job) {
    const pdrt_int_conv2d_shape *shape = job.shape;
    const int64_t workers = pdrt_workers(context);
    const int64_t filters = shape->filters / shape->groups;
    job.rows = shape->batch * pdrt_area(shape->window.output);
    if (job.rows == 0 || filters == 0) {
        return PDRT_OK;
    }
    job.depth = pdrt_area(shape->window.kernel) * (shape->channels / shape->groups);
    job.quads = pdrt_blocks(job.depth, 4);
    job.is_matrix =
        shape->groups == 1 && job.depth % 4 == 0 && reads_each_pixel_once(&shape->window);
    job.block_rows = pdrt_round_up(pdrt_even_block(job.rows, BLOCK_ROWS), TILE_HEIGHT);
    job.blocks = pdrt_blocks(job.rows, job.block_rows);
    job.column_parts = job.blocks * shape->groups >= 4 * workers
                           ? 1
                           : pdrt_least(workers, pdrt_blocks(filters, PDRT_INT_PANEL));
    job.worker_bytes = 2 * block_bytes(&job) +
                       pdrt_round_up(job.block_rows * job.quads * (int64_t)sizeof(wide_quad), 64);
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
    return convolve(context,
                    (conv_job){.shape = shape,
                               .input = input,
                               .panels = panels,
                               .output = {shape->filters, bias, levels, .multipliers = multipliers,
                                          .shifts = shifts, .bytes = output}});
}

pdrt_status pdrt_int_conv2d_real(pdrt_context *context, const pdrt_int_conv2d_shape *shape,
                                 const int8_t *input, const uint8_t *panels, const int32_t *bias,
                                 const int32_t *levels, const float *scales, float *output,
                                 const pdrt_epilogue *epilogue) {
    return convolve(context, (conv_job){.shape = shape,
                                        .input = input,
                                        .panels = panels,
                                        .output = {shape->filters, bias, levels, .scales = scales,
                                                   .reals = output, .epilogue = epilogue}});
}

PDRT_ISA_END

/* Chooses the kernels of convolutions and pools over one or two axes, and arranges the filters as
 * each kernel reads them. */
#include "passes/kernels.h"

#include "kernels/cpu/winograd.h"

#include <math.h>

Plane plane_of(const Op *op) {
    Plane plane = {op->operands.items[0], op_window(op), op_result(op)->shape};
    if (plane.window.rank == 1) {
        const Dim *one = dim_constant(op->module, 1);
        const Window row = plane.window;
        plane.window = (Window){.rank = 2,
                                .output = {one, row.output[0]},
                                .kernel = {one, row.kernel[0]},
                                .stride = {one, row.stride[0]},
                                .dilation = {one, row.dilation[0]},
                                .padding = {dim_plus(one, -1), row.padding[0]}};
        plane.input = ir_unsqueeze(plane.input, 1);
        plane.output = shape_insert(plane.output, 1, one);
    }
    return plane;
}

Op *start_window_call(const char *kernel, const Plane *plane, Value *input) {
    const Shape *shape = &plane->input->shape;
    Op *call = ir_call(input->module, kernel);
    op_add_argument(call, input);
    op_set_dim(call, "batch", shape->dims[0]);
    op_set_dim(call, "channels", shape->dims[3]);
    op_set_dims(call, "window.input", 2, shape->dims + 1);
    op_set_dims(call, "window.output", 2, plane->window.output);
    op_set_dims(call, "window.kernel", 2, plane->window.kernel);
    op_set_dims(call, "window.stride", 2, plane->window.stride);
    op_set_dims(call, "window.dilation", 2, plane->window.dilation);
    op_set_dims(call, "window.padding", 2, plane->window.padding);
    return call;
}

void set_counted_margins(Op *call, const Op *pool) {
    const int rank = op_window(pool).rank;
    const Dim *const *margins = op_dim_list(pool, "counted_margins", 2 * rank);
    const Dim *none = dim_constant(pool->module, 0);
    op_set_dims(call, "counted_margins", 4,
                rank == 2 ? margins : (const Dim *[]){none, margins[0], none, margins[1]});
}

Value *select_pool(const Op *op) {
    if (op_window(op).rank > 2) {
        return NULL;
    }
    const Plane plane = plane_of(op);
    Op *call = start_window_call("pool2d", &plane, plane.input);
    if (op_find_attribute(op, "counted_margins")) {
        op_set_integer(call, "average", 1);
        set_counted_margins(call, op);
    }
    op_add_result(call, ELEMENT_F32, op_result(op)->shape);
    return op_finish(call);
}

static bool both_are(const Dim *const pair[2], int64_t value) {
    return dim_is(pair[0], value) && dim_is(pair[1], value);
}

static bool is_pointwise(const Plane *plane) {
    const Window *window = &plane->window;
    return both_are(window->kernel, 1) && both_are(window->stride, 1) &&
           both_are(window->padding, 0) && window->output[0] == plane->input->shape.dims[1] &&
           window->output[1] == plane->input->shape.dims[2];
}

/* The time of a 3x3 layer, counted in multiply-adds, with a Winograd tile or with 0 for none. */
static double winograd_cost(const Plane *plane, double channels, double filters, int tile) {
    enum {
        TRANSFORM_COST = 10,         /* for each point of each channel or filter */
        CACHED_WEIGHTS = 256 * 1024, /* more than these are taken to come from memory */
        ROWS_TO_FILL_A_TILE = 4,
        ROWS_TO_HIDE_MEMORY = 16
    };
    const Dim *const *extents = plane->output.dims;
    const double side = tile > 0 ? tile : 1;
    const double points = tile > 0 ? (side + 2) * (side + 2) : 9;
    const double squares = fmax((double)extents[0]->least, 1) *
                           ceil(dim_estimate(extents[1]) / side) *
                           ceil(dim_estimate(extents[2]) / side);
    const double weights = points * channels * ceil(filters / PANEL_WIDTH) * PANEL_WIDTH;
    const double rows = weights > CACHED_WEIGHTS ? ROWS_TO_HIDE_MEMORY : ROWS_TO_FILL_A_TILE;
    const double transforms = tile > 0 ? points * squares * (channels + filters) : 0;
    return weights * fmax(squares, rows) + TRANSFORM_COST * transforms;
}

/* The side of the Winograd tile that suits a layer, or 0 if direct convolution does. A larger tile
 * saves more products, but it has more weights and rounds more, so it must win clearly. */
static int winograd_tile(const Plane *plane, const Value *filter) {
    enum { FEWEST_CHANNELS = 12 };
    const Window *window = &plane->window;
    if (!both_are(window->kernel, 3) || !both_are(window->stride, 1) ||
        !both_are(window->dilation, 1) || !value_data(filter) ||
        filter->shape.dims[1]->constant < FEWEST_CHANNELS) {
        return 0;
    }
    const double filters = (double)filter->shape.dims[0]->constant;
    const double channels = (double)filter->shape.dims[1]->constant;
    int best = 0;
    for (int tile = 2; tile <= 4; tile += 2) {
        if (winograd_cost(plane, channels, filters, tile) <
            0.85 * winograd_cost(plane, channels, filters, best)) {
            best = tile;
        }
    }
    return best;
}

/* G g G^T of each 3x3 kernel g, already in panels: the evaluator would take seconds over it. */
static Value *winograd_panels(const Value *filter, int tile) {
    static const double small[4][3] = PDRT_WINOGRAD_G2;
    static const double large[6][3] = PDRT_WINOGRAD_G4;
    const double(*matrix)[3] = tile == 2 ? small : large;
    const int64_t side = tile + 2;
    const int64_t filters = filter->shape.dims[0]->constant;
    const int64_t channels = filter->shape.dims[1]->constant;
    const int64_t panel_count = (filters + PANEL_WIDTH - 1) / PANEL_WIDTH;
    const int64_t stride = panel_count * channels * PANEL_WIDTH;
    float *panels = NEW_ARRAY(filter->module->context, float, side *side *stride);
    for (int64_t place = 0; place < stride; place++) {
        const int64_t row = place / PANEL_WIDTH;
        const int64_t own_filter = row / channels * PANEL_WIDTH + place % PANEL_WIDTH;
        for (int64_t y = 0; y < side && own_filter < filters; y++) {
            const float *kernel =
                (const float *)value_data(filter) + (own_filter * channels + row % channels) * 9;
            double mixed[3];
            for (int x = 0; x < 3; x++) {
                mixed[x] = matrix[y][0] * kernel[x] + matrix[y][1] * kernel[3 + x] +
                           matrix[y][2] * kernel[6 + x];
            }
            for (int64_t x = 0; x < side; x++) {
                panels[(y * side + x) * stride + place] =
                    (float)(mixed[0] * matrix[x][0] + mixed[1] * matrix[x][1] +
                            mixed[2] * matrix[x][2]);
            }
        }
    }
    const Shape shape =
        shape_fixed(filter->module, 5, (int64_t[]){side, side, panel_count, channels, PANEL_WIDTH});
    return value_is_weight(filter)
               ? ir_weight(filter->module, filter->name, ELEMENT_F32, shape, panels)
               : ir_constant(filter->module, ELEMENT_F32, shape, panels);
}

/* [filters, channels, height, width] -> [groups, height * width * channels, filters / groups] */
static Value *filter_matrices(Value *filter, int64_t groups) {
    const Dim *const *dims = filter->shape.dims;
    const Dim *group_count = dim_constant(filter->module, groups);
    const Dim *columns = dim_over(dims[0], groups);
    const Dim *taps = dim_multiply(dims[2], dims[3]);
    Value *grouped = ir_reshape(filter, SHAPE(group_count, columns, dims[1], taps));
    return ir_reshape(ir_transpose(grouped, (int[]){0, 3, 2, 1}),
                      SHAPE(group_count, dim_multiply(taps, dims[1]), columns));
}

/* The channels-first tensor that an image of a few channels was transposed from, or NULL. */
static Value *planar_source(const Value *input) {
    enum { MOST_PLANES = 4 };
    const Op *transpose = value_defined_by(input, &op_transpose);
    if (!transpose || input->shape.dims[3]->most > MOST_PLANES) {
        return NULL;
    }
    const Permutation permutation = op_permutation(transpose);
    return permutation.axes[0] == 0 && permutation.axes[1] == 2 && permutation.axes[2] == 3
               ? transpose->operands.items[0]
               : NULL;
}

Value *repeat_channels(Value *input, const Dim *filters, int64_t groups) {
    if (dim_is(filters, groups)) {
        return input;
    }
    const Shape repeated = shape_append(input->shape, dim_over(filters, groups));
    return ir_reshape(ir_broadcast(ir_unsqueeze(input, 4), repeated),
                      shape_with(input->shape, 3, filters));
}

static bool has_few_filters(const Plane *plane, const Value *filter) {
    enum { MOST_FILTERS = 4, CHANNELS_PER_FILTER = 8 };
    return both_are(plane->window.stride, 1) && value_data(filter) &&
           filter->shape.dims[0]->constant <= MOST_FILTERS &&
           filter->shape.dims[1]->constant >= CHANNELS_PER_FILTER * filter->shape.dims[0]->constant;
}

/* So few filters would leave most lanes idle. Instead, one product gives each tap of each filter a
 * column, and a loop adds the columns up, each shifted by its tap. */
static Value *sum_of_taps(const Plane *plane, Value *filter) {
    const Window *window = &plane->window;
    const Shape input = plane->input->shape;
    const Shape taps = SHAPE(window->kernel[0], window->kernel[1], filter->shape.dims[0]);
    Value *matrix = ir_reshape(ir_transpose(filter, (int[]){1, 2, 3, 0}),
                               SHAPE(input.dims[3], shape_count(filter->module, taps)));
    Value *products =
        ir_reshape(call_gemm(plane->input, matrix), shape_join(shape_part(input, 0, 3), taps));
    const Index output = index_of(plane->output);
    Index index = index_with(output, 5, output.at[3]);
    const Expr *bounds[2][2];
    for (int axis = 0; axis < 2; axis++) {
        const Dim *step = window->dilation[axis];
        const Dim *first = dim_subtract(expr_as_dim(output.at[axis + 1]), window->padding[axis]);
        const Dim *begin = dim_ceil_divide(dim_times(first, -1), step);
        const Dim *end = dim_ceil_divide(dim_subtract(input.dims[axis + 1], first), step);
        bounds[axis][0] = expr_dim(dim_max(begin, dim_constant(filter->module, 0)));
        bounds[axis][1] = expr_dim(dim_min(end, window->kernel[axis]));
        index.at[axis + 3] = expr_open_counter(filter->module);
        index.at[axis + 1] =
            expr_add(expr_dim(first), expr_multiply(index.at[axis + 3], expr_dim(step)));
    }
    const Expr *sum = expr_load(products, index);
    for (int axis = 1; axis >= 0; axis--) {
        sum = expr_reduce_between(FUNCTION_ADD, index.at[axis + 3], bounds[axis][0],
                                  bounds[axis][1], sum);
    }
    return ir_generate(plane->output, sum);
}

int64_t groups_in_panel(int64_t filters, int64_t groups) {
    int64_t count = filters >= groups ? PANEL_WIDTH / (filters / groups) : 1;
    while (count > 1 && groups % count != 0) {
        count--;
    }
    return count > 1 ? count : 1;
}

/* The filter of `count` groups taken as one, with zeros between different groups. */
static Value *join_groups(Value *filter, int64_t groups, int64_t count) {
    const Expr *filters = expr_dim(dim_over(filter->shape.dims[0], groups));
    const Expr *channels = expr_dim(filter->shape.dims[1]);
    const Shape shape = shape_with(filter->shape, 1, dim_times(filter->shape.dims[1], count));
    const Index index = index_of(shape);
    const Expr *own =
        expr_modulo(expr_floor_divide(index.at[0], filters), expr_integer(filter->module, count));
    const Expr *weight =
        expr_load(filter, index_with(index, 1, expr_modulo(index.at[1], channels)));
    return ir_generate(shape, expr_select(expr_equal(expr_floor_divide(index.at[1], channels), own),
                                          weight, expr_like(weight, 0)));
}

static Value *call_conv(const Plane *plane, Value *filter, int64_t groups) {
    enum { MOST_REPEATS = 8 };
    const Dim *filters = filter->shape.dims[0];
    if (groups == 1 && is_pointwise(plane)) {
        Value *matrices = filter_matrices(filter, 1);
        return call_gemm(plane->input, ir_reshape(matrices, shape_remove(matrices->shape, 0)));
    }
    if (groups == 1 && has_few_filters(plane, filter)) {
        return sum_of_taps(plane, filter);
    }
    const int tile = groups == 1 ? winograd_tile(plane, filter) : 0;
    Op *call = NULL;
    if (tile > 0) {
        call = start_window_call("winograd", plane, plane->input);
        op_add_argument(call, winograd_panels(filter, tile));
        op_set_dim(call, "filters", filters);
        op_set_integer(call, "tile", tile);
    } else if (groups > 1 && dim_over(filters, groups)->most <= MOST_REPEATS &&
               dim_is(filter->shape.dims[1], 1)) {
        const Plane repeated = {repeat_channels(plane->input, filters, groups), plane->window,
                                plane->output};
        call = start_window_call("depthwise", &repeated, repeated.input);
        op_add_argument(call, ir_pack(filter_matrices(filter, 1)));
    } else {
        Value *planes = groups == 1 ? planar_source(plane->input) : NULL;
        call = start_window_call("conv2d", plane, planes ? planes : plane->input);
        op_add_argument(call, ir_pack(filter_matrices(filter, groups)));
        op_set_dim(call, "filters", filters);
        op_set_integer(call, "groups", groups);
        op_set_integer(call, "planar", planes != NULL);
    }
    return finish_with_epilogue(call, plane->output);
}

Value *select_conv(const Op *op) {
    const int rank = op_window(op).rank;
    if (rank > 2) {
        return NULL;
    }
    const Plane plane = plane_of(op);
    Value *filter = op->operands.items[1];
    filter = rank == 1 ? ir_unsqueeze(filter, 2) : filter;
    const int64_t groups = op_integer(op, "groups");
    const int64_t joined = value_data(filter) && filter->shape.dims[1]->constant > 1
                               ? groups_in_panel(filter->shape.dims[0]->constant, groups)
                               : 1;
    filter = joined > 1 ? join_groups(filter, groups, joined) : filter;
    return ir_reshape(call_conv(&plane, filter, groups / joined), op_result(op)->shape);
}

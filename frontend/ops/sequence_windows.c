/* Ops that look at each row's position or neighbours in its sequence, or cut images into rows. */
#include "frontend/maths.h"
#include "frontend/operands.h"
#include "frontend/rows.h"
#include "frontend/window.h"

/* [rows, width] -> [rows, contextLength * width]: each row's neighbours, side by side. */
static Value *context_rows(Import *import, Value *x) {
    Module *module = import->module;
    if (attribute_integer(import, "contextStride", 1) != 1) {
        import_fail(import, "contextStride is supported only as 1, as in Paddle");
    }
    const int64_t start = attribute_at_least(import, "contextStart", 0, -MAX_EXTENT);
    const int64_t count = attribute_count(import, "contextLength", 0);
    Value *offsets = input_offsets(import, "X");
    const Shape shape = shape_insert(x->shape, 1, dim_constant(module, count));
    const Index i = index_of(shape);
    const Place place = place_of_rows(offsets, shape.dims[0]);
    const Expr *shift = expr_plus(i.at[1], (double)start);
    const Expr *position = expr_add(place.position, shift);
    const Expr *length = offsets_length(offsets, place.sequence);
    const Expr *is_before = expr_less(position, expr_like(position, 0));
    const Expr *is_outside = expr_or(is_before, expr_less_equal(length, position));
    const Expr *value = expr_load_if(expr_unary(FUNCTION_NOT, is_outside), x,
                                     (Index){{expr_add(i.at[0], shift), i.at[2]}});
    if (attribute_bool(import, "paddingTrainable", false)) {
        const int64_t before = start < 0 ? -start : 0;
        const int64_t after = start + count > 1 ? start + count - 1 : 0;
        Value *padding = input_as(import, "PaddingData", x->element,
                                  SHAPE(dim_constant(module, before + after), shape.dims[2]));
        const Expr *row = expr_plus(
            expr_select(is_before, position, expr_subtract(position, length)), (double)before);
        value = expr_select(is_outside, expr_load_if(is_outside, padding, (Index){{row, i.at[2]}}),
                            value);
    }
    return merge_axes(ir_generate(shape, value), 1, 3);
}

static Value *convolve_sequences(Import *import) {
    return ir_matmul(context_rows(import, input_of_rank(import, "X", 2)),
                     input_of_rank(import, "Filter", 2));
}

static void import_sequence_conv(Import *import) {
    output(import, "Out", convolve_sequences(import));
}

static void import_seqconv_eltadd_relu(Import *import) {
    Value *sum = convolve_sequences(import);
    sum = ir_add(sum, input_as(import, "Bias", sum->element, SHAPE(sum->shape.dims[1])));
    output(import, "Out", activate(sum, ACTIVATION_RELU));
}

/* X as a matrix, and where its rows lie. It is [rows, width] with LoD, or [count, steps, width]. */
typedef struct Steps {
    Value *rows;
    const Expr *position;
    const Expr *length;
} Steps;

static Steps input_steps(Import *import) {
    Value *x = real_input(import, "X", 2);
    const bool is_dense = x->shape.rank == 3;
    Value *rows = is_dense ? merge_axes(x, 0, 2) : input_of_rank(import, "X", 2);
    Value *offsets =
        is_dense ? offsets_uniform(x->shape.dims[0], x->shape.dims[1]) : input_offsets(import, "X");
    const Place place = place_of_rows(offsets, rows->shape.dims[0]);
    return (Steps){rows, place.position, offsets_length(offsets, place.sequence)};
}

static void output_steps(Import *import, Steps steps, const Expr *value) {
    output(import, "Out",
           ir_reshape(ir_generate(steps.rows->shape, value), input(import, "X")->shape));
}

static void import_row_conv(Import *import) {
    const Steps steps = input_steps(import);
    Value *filter =
        ir_assume_dim(input_of_rank(import, "Filter", 2), 1, steps.rows->shape.dims[1], "Filter");
    const Index i = index_of(steps.rows->shape);
    const Expr *tap = expr_open_counter(import->module);
    const Expr *taps =
        expr_min(expr_dim(filter->shape.dims[0]), expr_subtract(steps.length, steps.position));
    const Expr *term = expr_multiply(LOAD(steps.rows, expr_add(i.at[0], tap), i.at[1]),
                                     LOAD(ir_cast(filter, steps.rows->element), tap, i.at[1]));
    output_steps(import, steps,
                 expr_reduce_between(FUNCTION_ADD, tap, expr_like(taps, 0), taps, term));
}

/* The first half of the columns gets sines, and the second cosines. */
static void import_add_position_encoding(Import *import) {
    const Steps steps = input_steps(import);
    const Dim *half = dim_over(steps.rows->shape.dims[1], 2);
    ir_require_equal(dim_times(half, 2), steps.rows->shape.dims[1],
                     "the columns of the sines and cosines, and those of X");
    const Index i = index_of(steps.rows->shape);
    const Expr *last = expr_cast(expr_dim(dim_plus(half, -1)), ELEMENT_F64);
    const Expr *column = expr_cast(expr_modulo(i.at[1], expr_dim(half)), ELEMENT_F64);
    const Expr *exponent = expr_select(expr_less(expr_like(last, 0), last),
                                       expr_divide(column, last), expr_like(last, 1));
    const Expr *angle = expr_divide(expr_cast(steps.position, ELEMENT_F64),
                                    expr_binary(FUNCTION_POWER, expr_like(last, 10000), exponent));
    const Expr *wave =
        expr_select(expr_less(i.at[1], expr_dim(half)), expr_unary(FUNCTION_SIN, angle),
                    expr_unary(FUNCTION_COS, angle));
    output_steps(import, steps,
                 expr_add(expr_times(expr_load(steps.rows, i), attribute_real(import, "alpha", 1)),
                          expr_times(expr_cast(wave, steps.rows->element),
                                     attribute_real(import, "beta", 1))));
}

/* `at` holds the image, the window's row and column, the channel, and the tap's row and column. */
static const Expr *patch_element(Value *x, const Window *window, const Expr *const *at) {
    const Expr *y = window_source(window, 0, at[1], at[4]);
    const Expr *column = window_source(window, 1, at[2], at[5]);
    const Expr *is_real =
        expr_and(expr_within(y, x->shape.dims[2]), expr_within(column, x->shape.dims[3]));
    return expr_load_if(is_real, x, (Index){{at[0], at[3], y, column}});
}

/* For each image, the places that the window takes along an axis of the part that Y calls real. As
 * in Paddle, a batch of one is taken whole. */
static Value *real_places(Import *import, const PaddedWindow *padded, const Dim *batch, int axis) {
    const Window *window = &padded->window;
    Value *sizes = ir_flatten(input(import, "Y"));
    const Expr *is_batch = expr_less(expr_integer(import->module, 1), expr_dim(batch));
    ir_require_at_most(dim_times(batch, 2), sizes->shape.dims[0], "Y needs {} sizes, but has {}");
    const Expr *entry = expr_plus(expr_times(index_of(SHAPE(batch)).at[0], 2), axis);
    const Expr *size = expr_cast(expr_cast(LOAD(sizes, entry), ELEMENT_I32), ELEMENT_I64);
    const Expr *shrink = expr_dim(attribute_per_axis(import, "out_stride", 2, 1).dims[axis]);
    size = expr_floor_divide(expr_add(size, expr_plus(shrink, -1)), shrink);
    const Dim *margin = dim_subtract(dim_add(window->padding[axis], padded->padding_after[axis]),
                                     window->kernel[axis]);
    const Expr *places =
        expr_plus(expr_divide(expr_add(size, expr_dim(margin)), expr_dim(window->stride[axis])), 1);
    Value *result =
        ir_generate(SHAPE(batch), expr_select(is_batch, places, expr_dim(window->output[axis])));
    ir_check_range(result, dim_constant(import->module, 0), dim_plus(window->output[axis], 1),
                   "the number of windows that Y implies");
    return result;
}

static void import_im2sequence(Import *import) {
    Value *x = input_of_rank(import, "X", 4);
    const Dim *batch = x->shape.dims[0];
    const Shape image = shape_part(x->shape, 2, 4);
    const Shape kernel = attribute_per_axis(import, "kernels", 2, 1);
    const Shape paddings = attribute_per_axis(import, "paddings", 4, 0);
    PaddedWindow padded = window_read(import, image, kernel);
    for (int axis = 0; axis < 2; axis++) {
        padded.window.padding[axis] = paddings.dims[axis];
        padded.padding_after[axis] = paddings.dims[2 + axis];
    }
    window_slide(&padded, image, false);
    const Shape places = window_output(&padded.window);
    const Dim *area = shape_count(import->module, places);
    const Shape patch = shape_insert(kernel, 0, x->shape.dims[1]);
    if (!has_input(import, "Y")) {
        const Shape shape = shape_join(shape_insert(places, 0, batch), patch);
        Value *patches = ir_generate(shape, patch_element(x, &padded.window, index_of(shape).at));
        output_with_lod(import, "Out", 0, merge_axes(merge_axes(patches, 3, 6), 0, 3),
                        lod_of(offsets_uniform(batch, area)));
        return;
    }
    Value *widths = real_places(import, &padded, batch, 1);
    Value *offsets =
        offsets_from_lengths(ir_multiply(real_places(import, &padded, batch, 0), widths));
    const Shape shape = shape_insert(patch, 0, offsets_total(offsets, dim_multiply(batch, area)));
    const Index i = index_of(shape);
    const Place place = place_of_rows(offsets, shape.dims[0]);
    const Expr *width = LOAD(widths, place.sequence);
    const Expr *at[] = {place.sequence,
                        expr_floor_divide(place.position, width),
                        expr_modulo(place.position, width),
                        i.at[1],
                        i.at[2],
                        i.at[3]};
    Value *patches = ir_generate(shape, patch_element(x, &padded.window, at));
    output_with_lod(import, "Out", 0, merge_axes(patches, 1, 4), lod_of(offsets));
}

IMPORTERS(sequence_windows) = {
    {"add_position_encoding", import_add_position_encoding, .lod_from = "X"},
    {"fusion_seqconv_eltadd_relu", import_seqconv_eltadd_relu, .lod_from = "X"},
    {"im2sequence", .import = import_im2sequence},
    {"row_conv", import_row_conv, .lod_from = "X"},
    {"sequence_conv", import_sequence_conv, .lod_from = "X"},
    {0},
};

/* The random ops. All are continuous, so that a difference in rounding stays small. */
#include "tests/random_graphs/rules.h"

#include <math.h>

typedef struct Step {
    Random *random;
    Tensors tensors;
    int world;
    Module *module;
    Shape symbolic; /* of the operand */
} Step;

/* Knuth's linear congruential generator, of which only the high bits are good. */
int random_between(Random *random, int least, int most) {
    random->state = random->state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return least + (int)((random->state >> 33) % (uint64_t)(most - least + 1));
}

Value *random_tensor(Random *random, Module *module, Shape shape, double scale) {
    const int64_t count = shape_count(module, shape)->constant;
    float *data = NEW_ARRAY(module->context, float, count);
    for (int64_t i = 0; i < count; i++) {
        data[i] = (float)(scale * random_between(random, -1000, 1000) / 1000);
    }
    return ir_weight(module, NULL, ELEMENT_F32, shape, data);
}

static int pick(const Step *step, int least, int most) {
    return random_between(step->random, least, most);
}

static const Dim *pick_dim(const Step *step, int least, int most) {
    return dim_constant(step->module, pick(step, least, most));
}

static int pick_axis(const Step *step) {
    return pick(step, 0, step->symbolic.rank - 1);
}

static bool is_fixed(const Step *step, int axis) {
    return dim_is_constant(step->symbolic.dims[axis]);
}

static Value *pick_weight(const Step *step, Shape shape, const Dim *summed) {
    return random_tensor(step->random, step->module, shape,
                         1.5 / sqrt(1.0 + (double)summed->constant));
}

static Value *activate(const Step *step, Value *x) {
    switch (pick(step, 0, 7)) {
    case 0:
        return ir_clamp(x, 0, INFINITY);
    case 1:
        return ir_clamp(x, -0.5, 0.75);
    case 2:
        return ir_unary(FUNCTION_TANH, x);
    case 3:
        return ir_multiply(x, ir_unary(FUNCTION_SIGMOID, x));
    case 4:
        return ir_times(ir_multiply(x, ir_clamp(ir_plus(x, 3), 0, 6)), 1.0 / 6);
    case 5:
        return ir_select(ir_less(x, ir_like(x, 0)), ir_times(x, 0.25), x);
    case 6:
        return ir_cast(ir_unary(FUNCTION_ABS, ir_cast(x, ELEMENT_F64)), ELEMENT_F32);
    default:
        return ir_plus(ir_times(x, -1.25), 0.5);
    }
}

static Value *combine(const Step *step, Value *left, Value *right) {
    static const Function functions[] = {FUNCTION_ADD,      FUNCTION_ADD,      FUNCTION_SUBTRACT,
                                         FUNCTION_MULTIPLY, FUNCTION_MULTIPLY, FUNCTION_MAX};
    const Function function = functions[pick(step, 0, (int)COUNT_OF(functions) - 1)];
    return pick(step, 0, 3) ? ir_binary(function, left, right) : ir_binary(function, right, left);
}

/* An earlier tensor with the operand's extents, except along `free_axis`; without one, except where
 * either has 1. The operand itself always suits. */
static Value *pick_partner(const Step *step, int free_axis) {
    for (int i = pick(step, 0, step->tensors.count - 1);; i = (i + 1) % step->tensors.count) {
        const Shape other = step->tensors.items[i].in[SYMBOLIC]->shape;
        bool suits = other.rank == step->symbolic.rank;
        for (int axis = 0; suits && axis < other.rank; axis++) {
            const Dim *dim = step->symbolic.dims[axis];
            suits = dim == other.dims[axis] || axis == free_axis ||
                    (free_axis < 0 && (dim_is(dim, 1) || dim_is(other.dims[axis], 1)));
        }
        if (suits) {
            return step->tensors.items[i].in[step->world];
        }
    }
}

static Value *with_partner(const Step *step, Value *x) {
    return combine(step, x, pick_partner(step, -1));
}

static Value *with_vector(const Step *step, Value *x) {
    const int along = pick(step, 0, 1) ? pick_axis(step) : x->shape.rank - 1;
    Shape shape = x->shape;
    for (int axis = 0; axis < shape.rank; axis++) {
        if (axis != along || !is_fixed(step, axis)) {
            shape.dims[axis] = dim_constant(step->module, 1);
        }
    }
    return combine(step, x, random_tensor(step->random, step->module, shape, 1));
}

static Value *repeat(const Step *step, Value *x) {
    const int axis = pick(step, 0, x->shape.rank);
    x = ir_unsqueeze(x, axis);
    return ir_broadcast(x, shape_with(x->shape, axis, pick_dim(step, 1, 3)));
}

static Value *merge_axes(const Step *step, Value *x) {
    const int axis = pick_axis(step);
    if (axis + 1 == x->shape.rank) {
        return NULL;
    }
    const Dim *both = dim_multiply(x->shape.dims[axis], x->shape.dims[axis + 1]);
    return ir_reshape(x, shape_with(shape_remove(x->shape, axis), axis, both));
}

static Value *split_axis(const Step *step, Value *x) {
    const int axis = pick_axis(step);
    const int factor = pick(step, 1, 4);
    const Dim *whole = step->symbolic.dims[axis];
    if (dim_times(dim_over(whole, factor), factor) != whole) {
        return NULL;
    }
    const Shape shape = shape_with(x->shape, axis, dim_over(x->shape.dims[axis], factor));
    return ir_reshape(
        x, shape_insert(shape, axis + pick(step, 0, 1), dim_constant(step->module, factor)));
}

static Value *transpose(const Step *step, Value *x) {
    const int from = pick_axis(step);
    return ir_move_axis(x, from, pick_axis(step));
}

static Value *slice(const Step *step, Value *x) {
    const int axis = pick_axis(step);
    const int stride = pick(step, 1, 2);
    const Dim *start = dim_min(pick_dim(step, 0, 2), x->shape.dims[axis]);
    const Dim *count = dim_over(dim_subtract(x->shape.dims[axis], start), stride);
    if (pick(step, 0, 3) == 0) {
        return ir_slice(x, axis, dim_plus(x->shape.dims[axis], -1), count, -stride);
    }
    return ir_slice(x, axis, start, count, stride);
}

static Value *concatenate(const Step *step, Value *x) {
    const int axis = pick_axis(step);
    Value *operands[] = {x, NULL, x};
    operands[1] = pick_partner(step, axis);
    operands[2] = activate(step, x);
    return ir_concat(operands, pick(step, 2, 3), axis);
}

static Value *pad(const Step *step, Value *x) {
    const Dim *margins[2][MAX_RANK];
    for (int axis = 0; axis < x->shape.rank; axis++) {
        const int most = 2 * pick(step, 0, 1);
        margins[0][axis] = pick_dim(step, 0, most);
        margins[1][axis] = pick_dim(step, 0, most);
    }
    return ir_pad(x, margins[0], margins[1], ir_like(x, 0.5 * pick(step, 0, 1)));
}

static Value *gather(const Step *step, Value *x) {
    const int axis = pick_axis(step);
    const Dim *extent = x->shape.dims[axis];
    const Shape shape = SHAPE(dim_min(dim_times(extent, 2), pick_dim(step, 1, 9)));
    const Expr *position = expr_plus(expr_times(index_of(shape).at[0], 5), 1);
    return ir_gather(x, axis, ir_generate(shape, expr_modulo(position, expr_dim(extent))), "a row");
}

/* The maximum of nothing is infinite, hence the clamp. */
static Value *reduce(const Step *step, Value *x) {
    unsigned axes = 1U << pick_axis(step);
    axes |= 1U << pick_axis(step);
    Value *reduced = pick(step, 0, 2) ? ir_times(ir_reduce(FUNCTION_ADD, x, axes), 0.25)
                                      : ir_clamp(ir_reduce(FUNCTION_MAX, x, axes), -8, 8);
    switch (pick(step, 0, 2)) {
    case 0:
        return ir_squeeze(reduced, axes);
    case 1:
        return combine(step, x, reduced);
    default:
        return reduced;
    }
}

/* A bias and an activation, as usually follow a layer. */
static Value *finish_layer(const Step *step, Value *x) {
    const Shape channels = SHAPE(x->shape.dims[x->shape.rank - 1]);
    for (int i = pick(step, 0, 2); i > 0; i--) {
        x = combine(step, x, random_tensor(step->random, step->module, channels, 1));
    }
    return pick(step, 0, 1) ? activate(step, x) : x;
}

static Value *project(const Step *step, Value *x) {
    const int last = x->shape.rank - 1;
    if (last < 1 || !is_fixed(step, last)) {
        return NULL;
    }
    const Dim *depth = x->shape.dims[last];
    const Shape shape = SHAPE(depth, pick(step, 0, 2) ? pick_dim(step, 1, 35) : depth);
    return finish_layer(step, ir_matmul(x, pick_weight(step, shape, depth)));
}

static Value *attend(const Step *step, Value *x) {
    const int last = x->shape.rank - 1;
    if (last < 1) {
        return NULL;
    }
    Value *keys = pick_partner(step, last - 1);
    Value *scores = ir_times(ir_matmul(x, ir_move_axis(keys, last, last - 1)), 0.25);
    return pick(step, 0, 1) ? scores : ir_matmul(ir_softmax(scores), keys);
}

/* With this padding each window holds a real position, and an empty axis stays empty. */
static Window pick_window(const Step *step, const Value *x, int most_dilation) {
    Window window = {.rank = x->shape.rank - 2};
    const int kernel = pick(step, 0, 2) ? 1 + 2 * pick(step, 0, 1) : pick(step, 1, 5);
    const int stride = pick(step, 0, 2) ? 1 : 2;
    const int dilation = pick(step, 0, 3) ? 1 : most_dilation;
    const int span = (kernel - 1) * dilation + 1;
    const int padding = pick(step, 0, 3) ? (span - 1) / 2 : 0;
    for (int axis = 0; axis < window.rank; axis++) {
        const Dim *room = dim_plus(x->shape.dims[axis + 1], 2 * padding - span + stride);
        window.output[axis] = dim_max(dim_over(room, stride), dim_constant(step->module, 0));
        window.kernel[axis] = dim_constant(step->module, kernel);
        window.stride[axis] = dim_constant(step->module, stride);
        window.dilation[axis] = dim_constant(step->module, dilation);
        window.padding[axis] = dim_constant(step->module, padding);
    }
    return window;
}

static Value *convolve(const Step *step, Value *x) {
    const int last = x->shape.rank - 1;
    const int channel_axis = pick(step, 0, 3) ? last : 1;
    if (last < 2 || last > 3 || !is_fixed(step, channel_axis) ||
        dim_is(x->shape.dims[channel_axis], 0)) {
        return NULL;
    }
    x = ir_move_axis(x, channel_axis, last);
    const int channels = (int)x->shape.dims[last]->constant;
    const int choices[] = {1, 1, channels, 2 - channels % 2};
    const int groups = choices[pick(step, 0, 3)];
    const Dim *filters = groups == channels || pick(step, 0, 2) == 0
                             ? x->shape.dims[last]
                             : dim_times(pick_dim(step, 1, 20), groups);
    const Window window = pick_window(step, x, 2);
    Shape shape = SHAPE(filters, dim_constant(step->module, channels / groups));
    for (int axis = 0; axis < window.rank; axis++) {
        shape = shape_append(shape, window.kernel[axis]);
    }
    Value *filter = pick_weight(step, shape, shape_count(step->module, shape_remove(shape, 0)));
    return ir_move_axis(finish_layer(step, ir_conv(x, filter, &window, groups)), last,
                        channel_axis);
}

static Value *pool(const Step *step, Value *x) {
    if (x->shape.rank < 3 || x->shape.rank > 4) {
        return NULL;
    }
    const Window window = pick_window(step, x, 1);
    const Dim *margin = pick(step, 0, 1) ? window.padding[0] : dim_constant(step->module, 0);
    return pick(step, 0, 1)
               ? ir_max_pool(x, &window)
               : ir_average_pool(x, &window, (const Dim *[]){margin, margin, margin, margin});
}

static Value *softmax(const Step *step, Value *x) {
    const int axis = pick_axis(step);
    const int last = x->shape.rank - 1;
    return ir_times(ir_move_axis(ir_softmax(ir_move_axis(x, axis, last)), last, axis), 3);
}

static Value *normalise(const Step *step, Value *x) {
    const int last = x->shape.rank - 1;
    if (!is_fixed(step, last)) {
        return NULL;
    }
    Value *scale = random_tensor(step->random, step->module, SHAPE(x->shape.dims[last]), 1);
    return ir_layer_norm(x, scale, random_tensor(step->random, step->module, scale->shape, 1), 0.1);
}

Value *random_step(Random *random, Tensors tensors, int operand, int world) {
    static Value *(*const rules[])(const Step *, Value *) = {
        activate,   activate,   with_partner, with_partner, with_partner, with_vector, repeat,
        merge_axes, split_axis, transpose,    transpose,    slice,        concatenate, pad,
        gather,     reduce,     project,      project,      attend,       convolve,    convolve,
        convolve,   pool,       softmax,      normalise,
    };
    Value *x = tensors.items[operand].in[world];
    const Step step = {random, tensors, world, x->module,
                       tensors.items[operand].in[SYMBOLIC]->shape};
    return x->shape.rank > 0 ? rules[pick(&step, 0, (int)COUNT_OF(rules) - 1)](&step, x) : NULL;
}

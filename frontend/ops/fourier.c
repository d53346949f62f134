/* Discrete Fourier transforms, as products with a table of sines and cosines.
 *
 * Models use them on short frames of a signal, where the matrix kernel makes up for the extra
 * arithmetic. Every tensor here has a last axis of parts: one if it is real, and two if not. */
#include "frontend/complex.h"
#include "frontend/maths.h"

static const double FULL_TURN = 6.283185307179586476925;

typedef struct Transform {
    const Dim *length; /* of the whole signal */
    const Dim *kept;   /* how many results are wanted */
    bool gives_real;   /* the input is then the first half of a Hermitian sequence */
    bool is_forward;
    double power; /* of the length, which scales the result */
} Transform;

static Transform stated_transform(Import *import, const Dim *length) {
    enum { BACKWARD, FORWARD, ORTHO };
    static const char *const choices[] = {"backward", "forward", "ortho", NULL};
    const int scaled = attribute_choice(import, "normalization", choices);
    const bool is_forward = attribute_bool(import, "forward", true);
    Transform transform = {.length = length, .kept = length, .is_forward = is_forward};
    if (scaled == ORTHO) {
        transform.power = -0.5;
    } else if (scaled == (is_forward ? FORWARD : BACKWARD)) {
        transform.power = -1;
    }
    return transform;
}

/* [2, length]: the scaled cosine and sine of each multiple of the least angle. */
static Value *roots_of_unity(const Transform *transform, Element element) {
    Module *module = transform->length->module;
    const Shape shape = SHAPE(dim_constant(module, 2), transform->length);
    const Index i = index_of(shape);
    const Expr *length = expr_cast(expr_dim(transform->length), ELEMENT_F64);
    const Expr *angle = expr_times(expr_divide(expr_cast(i.at[1], ELEMENT_F64), length),
                                   transform->is_forward ? -FULL_TURN : FULL_TURN);
    const Expr *root =
        expr_select(expr_equal(i.at[0], expr_integer(module, 0)), expr_unary(FUNCTION_COS, angle),
                    expr_unary(FUNCTION_SIN, angle));
    const Expr *scale = expr_binary(FUNCTION_POWER, length, expr_like(length, transform->power));
    return ir_generate(shape, expr_cast(expr_multiply(root, scale), element));
}

/* [inputs, their parts, results, their parts]: what each number adds to each result. */
static Value *coefficients(const Transform *transform, Shape shape, Element element) {
    Module *module = transform->length->module;
    const Index i = index_of(shape);
    const Expr *length = expr_dim(transform->length);
    const Expr *turns = expr_modulo(expr_multiply(i.at[0], i.at[2]), length);
    const Expr *is_sine = expr_modulo(expr_add(i.at[1], i.at[3]), expr_integer(module, 2));
    const Expr *value = LOAD(roots_of_unity(transform, element), is_sine, turns);
    value = expr_select(expr_less(i.at[3], i.at[1]), expr_unary(FUNCTION_NEGATE, value), value);
    if (transform->gives_real) {
        /* An input that is not its own mirror image stands for that too. */
        const Expr *is_mirrored = expr_and(expr_less(expr_integer(module, 0), i.at[0]),
                                           expr_less(expr_times(i.at[0], 2), length));
        value = expr_select(is_mirrored, expr_times(value, 2), value);
    }
    return ir_generate(shape, value);
}

static Value *transform_along(Value *x, int axis, const Transform *transform) {
    const int last = x->shape.rank - 2;
    x = ir_move_axis(x, axis, last);
    const Shape from = shape_part(x->shape, last, last + 2);
    const Shape to = SHAPE(transform->kept, dim_constant(x->module, transform->gives_real ? 1 : 2));
    Value *table = coefficients(transform, shape_join(from, to), x->element);
    Value *rows = merge_axes(merge_axes(x, last, last + 2), 0, last);
    Value *results = ir_matmul(rows, merge_axes(merge_axes(table, 2, 4), 0, 2));
    results = ir_reshape(results, shape_join(shape_part(x->shape, 0, last), to));
    return ir_move_axis(results, last, axis);
}

/* The operand with its axis of parts, and the axes to transform. */
typedef struct Signal {
    Value *x;
    Integers axes;
    int last_axis;
} Signal;

static Signal input_signal(Import *import) {
    Value *x = real_input(import, "X", 1);
    Signal signal = {.x = input_is_complex(import, "X") ? x : ir_unsqueeze(x, x->shape.rank)};
    const Integers axes = attribute_integers(import, "axes");
    if (axes.count == 0 || signal.x->shape.rank < 2) {
        import_fail(import, "there is no axis to transform");
    }
    EACH(i, axes) {
        signal.last_axis = import_axis(import, axes.items[i], signal.x->shape.rank - 1);
        PUSH(import->context, &signal.axes, signal.last_axis);
    }
    return signal;
}

/* Transforms along the first `count` of the axes. */
static Value *transform_whole(Import *import, Value *x, Integers axes, int count) {
    for (int i = 0; i < count; i++) {
        const Transform transform = stated_transform(import, x->shape.dims[axes.items[i]]);
        x = transform_along(x, (int)axes.items[i], &transform);
    }
    return x;
}

static const Dim *half_spectrum(const Dim *length) {
    return dim_plus(dim_over(length, 2), 1);
}

static void require_signal(const Dim *length) {
    ir_require_at_most(dim_constant(length->module, 1), length,
                       "a signal must be at least {} long, but it is {}");
}

static void import_complex_to_complex(Import *import) {
    const Signal signal = input_signal(import);
    output(import, "Out", transform_whole(import, signal.x, signal.axes, signal.axes.count));
}

static void import_real_to_complex(Import *import) {
    const Signal signal = input_signal(import);
    Transform transform = stated_transform(import, signal.x->shape.dims[signal.last_axis]);
    require_signal(transform.length);
    if (attribute_bool(import, "onesided", true)) {
        transform.kept = half_spectrum(transform.length);
    }
    Value *x = transform_along(signal.x, signal.last_axis, &transform);
    output(import, "Out", transform_whole(import, x, signal.axes, signal.axes.count - 1));
}

static void import_complex_to_real(Import *import) {
    const Signal signal = input_signal(import);
    const Dim *given = signal.x->shape.dims[signal.last_axis];
    const Dim *length =
        attribute_integer(import, "last_dim_size", 0) == 0
            ? dim_times(dim_plus(given, -1), 2)
            : dim_constant(import->module, attribute_count(import, "last_dim_size", 0));
    require_signal(length);
    length = dim_max(length, dim_constant(import->module, 1));
    ir_require_equal(given, half_spectrum(length), "the frequencies given and those needed");
    Transform transform = stated_transform(import, length);
    transform.gives_real = true;
    Value *x = transform_whole(import, signal.x, signal.axes, signal.axes.count - 1);
    x = transform_along(x, signal.last_axis, &transform);
    output(import, "Out", ir_squeeze(x, 1U << (x->shape.rank - 1)));
}

#define QUADRATIC "Time and memory grow with the square of the length."

IMPORTERS(fourier) = {
    {"fft_c2c[complex]", import_complex_to_complex, .limits = QUADRATIC},
    {"fft_r2c[complex]", import_real_to_complex, .limits = QUADRATIC},
    {"fft_c2r[complex]", import_complex_to_real, .limits = QUADRATIC},
    {0},
};

/* Loss functions. */
#include "frontend/indices.h"
#include "frontend/maths.h"
#include "frontend/slopes.h"

#include <math.h>

static Value *negated(Value *value) {
    return ir_unary(FUNCTION_NEGATE, value);
}

static Value *logarithm(Value *value) {
    return ir_unary(FUNCTION_LOG, value);
}

/* A tensor that is paired, element by element, with `model`. */
static Value *paired_input(Import *import, const char *slot, const Value *model) {
    Value *value = ir_cast(input(import, slot), model->element);
    return value->shape.rank == model->shape.rank ? ir_assume(value, model->shape, slot)
                                                  : ir_reshape(value, model->shape);
}

/* Labels that each name one position along an axis. They have extent 1 there. */
typedef struct Classes {
    int axis;
    Value *counts;    /* false where the label is to be ignored */
    Value *positions; /* in range; 0 where ignored */
} Classes;

static Classes read_classes(Import *import, const Value *scores, int axis) {
    Shape shape = shape_with(scores->shape, axis, dim_constant(import->module, 1));
    Value *labels = ir_reshape(input_indices(import, "Label"), shape);
    Value *ignored = attribute_scalar(import, "ignore_index", NULL, ELEMENT_I64, -100);
    Classes classes = {.axis = axis, .counts = ir_binary(FUNCTION_NOT_EQUAL, labels, ignored)};
    classes.positions = ir_select(classes.counts, labels, ir_like(labels, 0));
    ir_check_range(classes.positions, dim_constant(import->module, 0), scores->shape.dims[axis],
                   "a label");
    return classes;
}

static Value *pick(Value *scores, Classes classes) {
    return ir_generate(classes.positions->shape,
                       expr_load(scores, index_along(classes.positions, classes.axis)));
}

static Value *where_counted(Classes classes, Value *values) {
    return ir_select(classes.counts, values, ir_like(values, 0));
}

/* Paddle's cross-entropies replace an infinite logarithm by a large one. */
static Value *finite_logarithm(Value *probabilities) {
    return ir_clamp(logarithm(probabilities), -1e20, 1e20);
}

/* The scores are probabilities, or their logarithms. The result has extent 1 along `axis`. */
static Value *cross_entropy(Import *import, Value *scores, bool are_logarithms, int axis) {
    if (attribute_bool(import, "soft_label", false)) {
        Value *terms = ir_multiply(paired_input(import, "Label", scores),
                                   are_logarithms ? scores : finite_logarithm(scores));
        return negated(ir_reduce(FUNCTION_ADD, terms, 1U << axis));
    }
    Classes classes = read_classes(import, scores, axis);
    Value *picked = pick(scores, classes);
    return where_counted(classes, negated(are_logarithms ? picked : finite_logarithm(picked)));
}

static void import_cross_entropy(Import *import) {
    Value *x = real_input(import, "X", 1);
    int last = x->shape.rank - 1;
    Value *loss = cross_entropy(import, x, false, last);
    bool keeps_axis = input(import, "Label")->shape.rank == x->shape.rank;
    output(import, "Y", keeps_axis ? loss : ir_squeeze(loss, 1U << last));
    if (needs_output(import, "MatchX")) {
        Classes classes = read_classes(import, x, last);
        output(import, "MatchX", where_counted(classes, pick(x, classes)));
    }
}

static void import_softmax_with_cross_entropy(Import *import) {
    Value *logits = real_input(import, "Logits", 1);
    int axis = attribute_axis(import, "axis", -1, logits->shape.rank);
    bool normalizes = attribute_bool(import, "use_softmax", true);
    Value *scores = normalizes ? log_softmax_along(logits, axis) : logits;
    Value *shares = normalizes ? softmax_along(logits, axis) : logits;
    Value *loss = cross_entropy(import, scores, normalizes, axis);
    if (normalizes && attribute_bool(import, "soft_label", false)) {
        /* Paddle's gradient takes the labels to add up to 1, even where they do not. */
        Value *slopes = ir_subtract(shares, paired_input(import, "Label", logits));
        loss = ir_with_gradient_of(
            loss, ir_reduce(FUNCTION_ADD, with_slope(logits, logits, slopes), 1U << axis));
    }
    output(import, "Loss", loss);
    output(import, "Softmax", shares);
}

typedef enum Reduction { REDUCE_MEAN, REDUCE_SUM, REDUCE_NONE, REDUCE_BATCH_MEAN } Reduction;

static Reduction read_reduction(Import *import) {
    static const char *const names[] = {"mean", "sum", "none", "batchmean", NULL};
    return (Reduction)attribute_choice(import, "reduction", names);
}

static void import_nll_loss(Import *import) {
    Value *x = real_input(import, "X", 2);
    Classes classes = read_classes(import, x, 1);
    Value *weights = ir_like(x, 1);
    if (has_input(import, "Weight")) {
        weights = ir_gather(vector_input(import, "Weight", x->element, x->shape.dims[1], 1), 0,
                            classes.positions, "a label");
    }
    Value *losses = where_counted(classes, negated(ir_multiply(pick(x, classes), weights)));
    Reduction reduction = read_reduction(import);
    if (reduction == REDUCE_NONE) {
        output(import, "Out", ir_squeeze(losses, 1U << 1));
        output_reduced(import, "Total_weight", ir_like(x, 0));
        return;
    }
    Value *weight = reduce_whole(FUNCTION_ADD, where_counted(classes, weights));
    Value *total = reduce_whole(FUNCTION_ADD, losses);
    if (reduction != REDUCE_SUM) {
        total = ir_select(ir_equal(weight, ir_like(x, 0)), total, ir_divide(total, weight));
    }
    output_reduced(import, "Out", total);
    output_reduced(import, "Total_weight", weight);
}

/* The mean, over the other classes, of how far each is from being outscored by the label. */
static void import_bpr_loss(Import *import) {
    Value *x = real_input(import, "X", 2);
    int last = x->shape.rank - 1;
    Classes classes = read_classes(import, x, last);
    Value *is_label = ir_equal(positions_below(x->shape.dims[last]), classes.positions);
    Value *terms =
        ir_select(is_label, ir_like(x, 0), softplus_of(ir_subtract(x, pick(x, classes))));
    Value *others = ir_dim(x->element, dim_plus(x->shape.dims[last], -1));
    output(import, "Y", ir_divide(ir_reduce(FUNCTION_ADD, terms, 1U << last), others));
}

static void import_sigmoid_cross_entropy(Import *import) {
    Value *x = real_input(import, "X", 0);
    Value *labels = paired_input(import, "Label", x);
    Value *loss = ir_subtract(softplus_of(x), ir_multiply(x, labels));
    if (has_input(import, "pos_weight")) {
        /* The term that the weight multiplies changed in 3.0. */
        Value *negative = negated(saved_before(import, 3, 0) ? ir_unary(FUNCTION_ABS, x) : x);
        Value *excess = ir_plus(paired_input(import, "pos_weight", x), -1);
        loss = ir_add(loss, ir_multiply(excess, softplus_of(negative)));
    }
    Value *ignored = ir_like(x, attribute_real(import, "ignore_index", -100));
    loss = ir_select(ir_equal(ir_unary(FUNCTION_TRUNC, labels), ignored), ir_like(x, 0), loss);
    if (attribute_bool(import, "normalize", false)) {
        Value *counts = ir_cast(ir_binary(FUNCTION_NOT_EQUAL, labels, ignored), x->element);
        loss = ir_divide(loss, ir_clamp(reduce_whole(FUNCTION_ADD, counts), 1e-5, INFINITY));
    }
    output(import, "Out", loss);
}

/* A label is -2 or -1 for a miss or a click alone, or else the click plus the teacher's score. */
/* The bounds stop the gradient, and do not change the loss. */
static void import_teacher_student_loss(Import *import) {
    Value *x = real_input(import, "X", 0);
    x = ir_with_gradient_of(x, ir_clamp(x, attribute_real(import, "soft_max_lower_bound", -15),
                                        attribute_real(import, "soft_max_up_bound", 15)));
    Value *labels = paired_input(import, "Label", x);
    Value *is_click = ir_binary(FUNCTION_LESS_EQUAL, ir_like(x, -1), labels);
    Value *alone = ir_subtract(softplus_of(x), ir_select(is_click, x, ir_like(x, 0)));
    Value *taught = ir_subtract(ir_times(softplus_of(x), 2), ir_multiply(x, labels));
    output(import, "Y", ir_select(ir_less(labels, ir_like(x, 0)), alone, taught));
}

/* Classes count from 1. A label of 0 is the background, and one of -1 is ignored. */
static void import_focal_loss(Import *import) {
    input_of_rank(import, "X", 2);
    Value *x = real_input(import, "X", 2);
    Value *labels =
        ir_unsqueeze(vector_input(import, "Label", ELEMENT_I64, x->shape.dims[0], 0), 1);
    Value *is_label = ir_equal(labels, ir_plus(positions_below(x->shape.dims[1]), 1));
    Value *error = ir_select(is_label, negated(x), x);
    double alpha = attribute_real(import, "alpha", 0.25);
    Value *weight = ir_multiply(
        ir_select(is_label, ir_like(x, alpha), ir_like(x, 1 - alpha)),
        power_of(ir_unary(FUNCTION_SIGMOID, error), attribute_real(import, "gamma", 2)));
    Value *objects = ir_cast(ir_reshape(input(import, "FgNum"), (Shape){0}), x->element);
    Value *loss =
        ir_divide(ir_multiply(weight, softplus_of(error)), ir_clamp(objects, 1, INFINITY));
    output(import, "Out", ir_select(ir_equal(labels, ir_like(labels, -1)), ir_like(x, 0), loss));
}

static Value *binary_cross_entropy(Value *labels, Value *log_positive, Value *log_negative) {
    return ir_subtract(ir_multiply(ir_plus(labels, -1), log_negative),
                       ir_multiply(labels, log_positive));
}

static void import_bce_loss(Import *import) {
    Value *x = real_input(import, "X", 0);
    Value *labels = paired_input(import, "Label", x);
    Value *loss = binary_cross_entropy(labels, ir_clamp(logarithm(x), -100, INFINITY),
                                       ir_clamp(logarithm(one_minus(x)), -100, INFINITY));
    Value *variance = ir_clamp(ir_multiply(x, one_minus(x)), 1e-12, INFINITY);
    output(import, "Out", with_slope(loss, x, ir_divide(ir_subtract(x, labels), variance)));
}

static void import_log_loss(Import *import) {
    Value *x = real_input(import, "Predicted", 0);
    double epsilon = attribute_real(import, "epsilon", 1e-4);
    output(import, "Loss",
           binary_cross_entropy(paired_input(import, "Labels", x), logarithm(ir_plus(x, epsilon)),
                                logarithm(ir_plus(one_minus(x), epsilon))));
}

static void import_kldiv_loss(Import *import) {
    Value *x = real_input(import, "X", 0);
    Value *target = paired_input(import, "Target", x);
    Value *losses = NULL;
    if (attribute_bool(import, "log_target", false)) {
        losses = ir_multiply(ir_unary(FUNCTION_EXP, target), ir_subtract(target, x));
    } else {
        Value *zero = ir_like(x, 0);
        losses = ir_select(ir_binary(FUNCTION_LESS_EQUAL, target, zero), zero,
                           ir_multiply(target, ir_subtract(logarithm(target), x)));
    }
    Reduction reduction = read_reduction(import);
    if (reduction == REDUCE_NONE) {
        output(import, "Loss", losses);
        return;
    }
    Value *total = reduce_whole(FUNCTION_ADD, losses);
    if (reduction == REDUCE_MEAN) {
        total = ir_divide(total, ir_dim(x->element, value_count(x)));
    } else if (reduction == REDUCE_BATCH_MEAN && x->shape.rank > 0) {
        const Dim *batch = dim_max(x->shape.dims[0], dim_constant(import->module, 1));
        total = ir_divide(total, ir_dim(x->element, batch));
    }
    output_reduced(import, "Loss", total);
}

/* Half the square up to `knee`, and the tangent beyond. */
static Value *huber(Value *error, double knee) {
    Value *size = ir_unary(FUNCTION_ABS, error);
    return ir_select(ir_binary(FUNCTION_LESS_EQUAL, size, ir_like(size, knee)),
                     ir_times(square_of(error), 0.5), ir_times(ir_plus(size, -knee / 2), knee));
}

static void import_huber_loss(Import *import) {
    Value *x = real_input(import, "X", 0);
    Value *residual = ir_subtract(paired_input(import, "Y", x), x);
    output(import, "Out", huber(residual, attribute_real(import, "delta", 1)));
    output(import, "Residual", residual);
}

static Value *weighted(Import *import, Value *value, const char *slot) {
    return has_input(import, slot) ? ir_multiply(value, paired_input(import, slot, value)) : value;
}

static Value *as_rows(Value *value) {
    return merge_axes(value, 1, value->shape.rank);
}

static void import_smooth_l1_loss(Import *import) {
    Value *x = real_input(import, "X", 1);
    double sharpness = pow(attribute_real(import, "sigma", 1), 2);
    Value *error = weighted(import, ir_subtract(x, paired_input(import, "Y", x)), "InsideWeight");
    Value *losses =
        weighted(import, ir_times(huber(error, 1 / sharpness), sharpness), "OutsideWeight");
    output(import, "Out", ir_reduce(FUNCTION_ADD, as_rows(losses), 1U << 1));
    output(import, "Diff", error);
}

static void import_squared_l2_distance(Import *import) {
    Value *error =
        ir_subtract(as_rows(real_input(import, "X", 2)), as_rows(real_input(import, "Y", 2)));
    output(import, "Out", ir_reduce(FUNCTION_ADD, square_of(error), 1U << 1));
    output(import, "sub_result", error);
}

static void import_margin_rank_loss(Import *import) {
    Value *first = real_input(import, "X1", 0);
    Value *lag = ir_subtract(paired_input(import, "X2", first), first);
    Value *shortfall = ir_plus(ir_multiply(paired_input(import, "Label", first), lag),
                               attribute_real(import, "margin", 0));
    output(import, "Out", ir_clamp(shortfall, 0, INFINITY));
    output(import, "Activated", ir_cast(ir_less(ir_like(first, 0), shortfall), first->element));
}

static void import_rank_loss(Import *import) {
    Value *left = real_input(import, "Left", 0);
    Value *lead = ir_subtract(left, paired_input(import, "Right", left));
    output(import, "Out",
           ir_subtract(softplus_of(lead), ir_multiply(paired_input(import, "Label", left), lead)));
}

static void import_hinge_loss(Import *import) {
    Value *logits = real_input(import, "Logits", 0);
    Value *signs = ir_plus(ir_times(paired_input(import, "Labels", logits), 2), -1);
    output(import, "Loss", ir_clamp(one_minus(ir_multiply(logits, signs)), 0, INFINITY));
}

static void import_label_smooth(Import *import) {
    Value *x = real_input(import, "X", 1);
    const Dim *classes = x->shape.dims[x->shape.rank - 1];
    double epsilon = attribute_real(import, "epsilon", 0);
    Value *prior = has_input(import, "PriorDist")
                       ? vector_input(import, "PriorDist", x->element, classes, 0)
                       : reciprocal_of(ir_dim(x->element, classes));
    output(import, "Out", ir_add(ir_times(x, 1 - epsilon), ir_times(prior, epsilon)));
}

IMPORTERS(loss) = {
    {"cross_entropy", import_cross_entropy, .lod_from = "X"},
    {"cross_entropy2", import_cross_entropy, .lod_from = "X"},
    {"softmax_with_cross_entropy", import_softmax_with_cross_entropy, .lod_from = "Logits"},
    {"nll_loss", import_nll_loss, .lod_from = NULL},
    {"bpr_loss", import_bpr_loss, .lod_from = "X"},
    {"sigmoid_cross_entropy_with_logits", import_sigmoid_cross_entropy, .lod_from = "X"},
    {"teacher_student_sigmoid_loss", import_teacher_student_loss, .lod_from = "X"},
    {"sigmoid_focal_loss", import_focal_loss, .lod_from = "X"},
    {"bce_loss", import_bce_loss, .lod_from = "X"},
    {"log_loss", import_log_loss, .lod_from = "Predicted"},
    {"kldiv_loss", import_kldiv_loss, .lod_from = NULL},
    {"huber_loss", import_huber_loss, .lod_from = "X"},
    {"smooth_l1_loss", import_smooth_l1_loss, .lod_from = NULL},
    {"squared_l2_distance", import_squared_l2_distance, .lod_from = "X"},
    {"margin_rank_loss", import_margin_rank_loss, .lod_from = NULL},
    {"rank_loss", import_rank_loss, .lod_from = NULL},
    {"hinge_loss", import_hinge_loss, .lod_from = "Logits"},
    {"label_smooth", import_label_smooth, .lod_from = "X"},
    {0},
};

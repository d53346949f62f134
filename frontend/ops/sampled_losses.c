/* Losses over many classes that score only a few rows of a table for each example. */
#include "frontend/draws.h"
#include "frontend/indices.h"
#include "frontend/maths.h"
#include "frontend/operands.h"
#include "ir/gradient.h"

#include <math.h>

static Value *examples_input(Import *import, const char *slot) {
    input_of_rank(import, slot, 2);
    return real_input(import, slot, 2);
}

/* x [examples, width] times the rows that `ids` [examples, count] names, plus their biases. */
static Value *scores_of(Import *import, Value *x, const char *table_slot, Value *ids) {
    Value *table = ir_assume_dim(input_of_rank(import, table_slot, 2), 1, x->shape.dims[1],
                                 "the table of classes");
    Value *products = ir_multiply(ir_gather(table, 0, ids, "a class"), ir_unsqueeze(x, 1));
    Value *scores = ir_squeeze(ir_reduce(FUNCTION_ADD, products, 1U << 2), 1U << 2);
    if (!has_input(import, "Bias")) {
        return scores;
    }
    return ir_add(scores, ir_gather(ir_flatten(input(import, "Bias")), 0, ids, "a class"));
}

/* An integer matrix with a row for each example. */
static Value *rows_input(Import *import, const char *slot, const Value *x) {
    Value *rows = input_indices(import, slot);
    rows = rows->shape.rank == 1 ? ir_unsqueeze(rows, 1) : rows;
    if (rows->shape.rank != 2) {
        import_fail(import, "%s must have a row for each example", slot);
    }
    return ir_assume_dim(rows, 0, x->shape.dims[0], slot);
}

/* The inner nodes between each label and the root of a tree, and the turn taken at each. A path
 * that is short is filled up with negative nodes. */
typedef struct Paths {
    Value *nodes;
    Value *turns;
} Paths;

/* In a complete tree, counted from 1 at the root, node k has the children 2k and 2k + 1. */
static Paths complete_paths(Import *import, const Value *x) {
    Module *module = import->module;
    const int64_t classes = attribute_at_least(import, "num_classes", 2, 2);
    Value *labels =
        input_as(import, "Label", ELEMENT_I64, SHAPE(x->shape.dims[0], dim_constant(module, 1)));
    ir_check_range(labels, dim_constant(module, 0), dim_constant(module, classes), "a label");
    Integers powers = {0};
    for (int64_t power = 1; power < classes; power *= 2) {
        PUSH(import->context, &powers, power);
    }
    Value *children = ir_binary(FUNCTION_FLOOR_DIVIDE, ir_plus(labels, (double)classes),
                                ir_integers(module, ELEMENT_I64, powers.count, powers.items));
    Value *two = ir_like(children, 2);
    return (Paths){ir_plus(ir_binary(FUNCTION_FLOOR_DIVIDE, children, two), -1),
                   ir_binary(FUNCTION_MODULO, children, two)};
}

static Paths given_paths(Import *import, const Value *x) {
    Value *nodes = rows_input(import, "PathTable", x);
    return (Paths){nodes, input_as(import, "PathCode", ELEMENT_I64, nodes->shape)};
}

/* As in Paddle, each place beyond the end of a path adds log(2). */
static void import_hierarchical_sigmoid(Import *import) {
    const double limit = 40;
    Value *x = examples_input(import, "X");
    const Paths paths =
        has_input(import, "PathTable") ? given_paths(import, x) : complete_paths(import, x);
    Value *zero = ir_like(paths.nodes, 0);
    Value *has_ended = ir_less(scan_along(FUNCTION_MIN, paths.nodes, 1, 0), zero);
    /* Such places repeat a node, so that a sparse gradient gains no row. */
    Value *repeated = ir_reduce(FUNCTION_MAX, ir_select(has_ended, zero, paths.nodes), 1U << 1);
    Value *scores = scores_of(import, x, "W", ir_select(has_ended, repeated, paths.nodes));
    scores = ir_select(has_ended, ir_like(scores, 0), scores);
    scores = ir_with_gradient_of(ir_clamp(scores, -limit, limit), scores);
    Value *losses = softplus_of(
        ir_select(ir_cast(paths.turns, ELEMENT_BOOL), ir_unary(FUNCTION_NEGATE, scores), scores));
    output(import, "Out", ir_reduce(FUNCTION_ADD, losses, 1U << 1));
}

typedef enum Sampler { SAMPLER_UNIFORM, SAMPLER_LOG_UNIFORM, SAMPLER_GIVEN } Sampler;

typedef struct Noise {
    Sampler sampler;
    int64_t classes;
} Noise;

static Value *per_class(Import *import, Noise noise, const char *slot, Element element,
                        Value *ids) {
    const Shape shape = SHAPE(dim_constant(import->module, noise.classes));
    return ir_gather(input_as(import, slot, element, shape), 0, ids, "a class");
}

static Value *draw_classes(Import *import, Noise noise, Shape shape) {
    const double classes = (double)noise.classes;
    Value *shares = draw(import, shape, 0);
    Value *ids = ir_cast(noise.sampler == SAMPLER_LOG_UNIFORM
                             ? ir_unary(FUNCTION_EXPM1, ir_times(shares, log(classes)))
                             : ir_times(shares, classes),
                         ELEMENT_I64);
    if (noise.sampler != SAMPLER_GIVEN) {
        return ids;
    }
    /* Walker's alias method. */
    Value *aliases = per_class(import, noise, "CustomDistAlias", ELEMENT_I64, ids);
    Value *stays = ir_less(draw(import, shape, 1),
                           per_class(import, noise, "CustomDistAliasProbs", ELEMENT_F64, ids));
    return ir_select(ir_binary(FUNCTION_OR, stays, ir_less(aliases, ir_like(ids, 0))), ids,
                     aliases);
}

static Value *chances_of(Import *import, Noise noise, Value *ids) {
    const double classes = (double)noise.classes;
    if (noise.sampler == SAMPLER_UNIFORM) {
        return ir_number(import->module, ELEMENT_F64, 1 / classes);
    }
    if (noise.sampler == SAMPLER_GIVEN) {
        return per_class(import, noise, "CustomDistProbs", ELEMENT_F64, ids);
    }
    Value *ranks = ir_plus(ir_cast(ids, ELEMENT_F64), 1);
    return ir_times(ir_unary(FUNCTION_LOG1P, reciprocal_of(ranks)), 1 / log(classes));
}

/* Noise-contrastive estimation. Paddle sets the sigmoid of a score, not its exponential, against
 * the expected count of its class among the noise. */
static void import_nce(Import *import) {
    Module *module = import->module;
    const int64_t sampler = attribute_integer(import, "sampler", SAMPLER_UNIFORM);
    if (sampler < SAMPLER_UNIFORM || sampler > SAMPLER_GIVEN) {
        import_fail(import, "sampler must be 0 (uniform), 1 (log uniform) or 2 (custom)");
    }
    const Noise noise = {(Sampler)sampler, attribute_at_least(import, "num_total_classes", 2, 2)};
    const int64_t count = attribute_at_least(import, "num_neg_samples", 10, 1);
    Value *x = examples_input(import, "Input");
    Value *labels = rows_input(import, "Label", x);
    const Shape drawn = SHAPE(x->shape.dims[0], dim_constant(module, count));
    const Integers listed = attribute_integers(import, "custom_neg_classes");
    Value *negatives =
        listed.count > 0
            ? ir_broadcast(ir_integers(module, ELEMENT_I64, listed.count, listed.items), drawn)
            : draw_classes(import, noise, drawn);
    Value *ids = ir_concat((Value *[]){labels, negatives}, 2, 1);
    Value *scores = scores_of(import, x, "Weight", ids);
    Value *expected =
        ir_unary(FUNCTION_LOG, ir_times(chances_of(import, noise, ids), (double)count));
    Value *noise_logits =
        ir_add(softplus_of(ir_unary(FUNCTION_NEGATE, scores)), ir_cast(expected, x->element));
    Value *is_true =
        ir_less(positions_below(ids->shape.dims[1]), ir_dim(ELEMENT_I64, labels->shape.dims[1]));
    Value *losses =
        softplus_of(ir_select(is_true, noise_logits, ir_unary(FUNCTION_NEGATE, noise_logits)));
    Value *weights = vector_input(import, "SampleWeight", x->element, x->shape.dims[0], 1);
    output(import, "Cost",
           ir_multiply(ir_reduce(FUNCTION_ADD, losses, 1U << 1), ir_unsqueeze(weights, 1)));
    output(import, "SampleLogits", ir_unary(FUNCTION_SIGMOID, scores));
    output(import, "SampleLabels", ids);
}

IMPORTERS(sampled_losses) = {
    {"hierarchical_sigmoid", import_hierarchical_sigmoid, .lod_from = "X"},
    {"nce", import_nce,
     .limits = "The noise has Paddle's distribution but not its values. It changes from run to run "
               "only under --train."},
    {0},
};

/* Measures of a classifier, and the click statistics that recommenders feed to theirs. */
#include "frontend/indices.h"
#include "frontend/maths.h"
#include "frontend/shards.h"

#include <math.h>

static void import_accuracy(Import *import) {
    input_of_rank(import, "Indices", 2);
    Value *guesses = input_indices(import, "Indices");
    const Dim *rows = guesses->shape.dims[0];
    Value *labels = ir_unsqueeze(vector_input(import, "Label", ELEMENT_I64, rows, 0), 1);
    Value *hits = ir_reduce(FUNCTION_OR, ir_equal(guesses, labels), 1U << 1);
    Value *correct = sum_over_ranks(import, reduce_whole(FUNCTION_ADD, ir_cast(hits, ELEMENT_I32)));
    Value *total = sum_over_ranks(import, ir_dim(ELEMENT_I32, rows));
    Value *divisor = ir_cast(ir_max(total, ir_like(total, 1)), ELEMENT_F32);
    output_reduced(import, "Accuracy", ir_divide(ir_cast(correct, ELEMENT_F32), divisor));
    output_reduced(import, "Correct", correct);
    output_reduced(import, "Total", total);
}

/* How many of the rows that are members fall in each bucket. */
static Value *histogram(Value *buckets, Value *members, const Dim *bucket_count) {
    Module *module = buckets->module;
    Index row = index_of(buckets->shape);
    Nest tally = {.extents = buckets->shape, .rank = 1};
    tally.index.at[0] = expr_clamp_index(expr_load(buckets, row), bucket_count);
    tally.value = expr_add(expr_self(module, ELEMENT_I64, 1, tally.index),
                           expr_cast(expr_load(members, row), ELEMENT_I64));
    Nest nests[] = {nest_map(SHAPE(bucket_count), expr_integer(module, 0)), tally};
    return ir_loop(ELEMENT_I64, SHAPE(bucket_count), nests, COUNT_OF(nests));
}

static Value *plus_inputs(Import *import, Value *total, const char *slot) {
    Values terms = inputs(import, slot);
    EACH(index, terms) {
        total = ir_add(total, ir_cast(terms.items[index], total->element));
    }
    return total;
}

/* The intersection over the union of each class's pixels, averaged over the classes that occur. */
static void import_mean_iou(Import *import) {
    const Dim *classes = dim_constant(import->module, attribute_count(import, "num_classes", 0));
    Value *guesses = ir_flatten(input_indices(import, "Predictions"));
    Value *labels = ir_reshape(input_indices(import, "Labels"), guesses->shape);
    ir_check_range(guesses, dim_constant(import->module, 0), classes, "a prediction");
    ir_check_range(labels, dim_constant(import->module, 0), classes, "a label");
    Value *hits = ir_equal(guesses, labels);
    Value *misses = ir_unary(FUNCTION_NOT, hits);
    Value *correct = sum_over_ranks(import, histogram(labels, hits, classes));
    correct = plus_inputs(import, correct, "InCorrects");
    Value *wrong = ir_add(histogram(labels, misses, classes), histogram(guesses, misses, classes));
    wrong = plus_inputs(import, sum_over_ranks(import, wrong), "InWrongs");
    Value *either = ir_cast(ir_add(correct, wrong), ELEMENT_F32);
    Value *ratios = ir_divide(ir_cast(correct, ELEMENT_F32), ir_clamp(either, 1, INFINITY));
    Value *mean = ir_divide(ir_reduce(FUNCTION_ADD, ratios, 1U),
                            ir_reduce(FUNCTION_ADD, ir_clamp(either, -INFINITY, 1), 1U));
    output(import, "OutMeanIou", plus_inputs(import, mean, "InMeanIou"));
    output(import, "OutCorrect", ir_cast(correct, ELEMENT_I32));
    output(import, "OutWrong", ir_cast(wrong, ELEMENT_I32));
}

/* The counts of one class: what is kept for the next step, and the histogram to measure now. */
typedef struct Counts {
    Value *state;
    Value *histogram;
} Counts;

static Value *part_of(Value *vector, const Dim *start, const Dim *count) {
    return ir_slice(vector, 0, start, count, 1);
}

/* Through Paddle 1.6, the state is the histograms of the latest steps, oldest first. */
static Counts shift_counts(Value *state, Value *batch, const Dim *steps) {
    const Dim *width = batch->shape.dims[0];
    Value *parts[] = {part_of(state, width, dim_subtract(state->shape.dims[0], width)), batch};
    Value *next = ir_reshape(ir_concat(parts, COUNT_OF(parts), 0), SHAPE(steps, width));
    return (Counts){next, ir_flatten(ir_reduce(FUNCTION_ADD, next, 1U << 0))};
}

/* Later, it is a ring of those histograms, their sum, and the number of steps so far. */
static Counts rotate_counts(Value *state, Value *batch, Value *counted, const Dim *steps) {
    Module *module = state->module;
    const Dim *width = batch->shape.dims[0];
    const Dim *ring_size = dim_multiply(steps, width);
    const Dim *end = dim_add(ring_size, width);
    Value *ring =
        ir_reshape(part_of(state, dim_constant(module, 0), ring_size), SHAPE(steps, width));
    Value *clock = part_of(state, end, dim_constant(module, 1));
    Value *slot = ir_binary(FUNCTION_MODULO, clock, ir_dim(ELEMENT_I64, steps));
    Value *expired = ir_flatten(ir_gather(ring, 0, slot, "a step"));
    Value *sum = ir_add(ir_subtract(part_of(state, ring_size, width), expired), counted);
    Value *is_current = ir_unsqueeze(ir_equal(positions_below(steps), slot), 1);
    Value *parts[] = {ir_flatten(ir_select(is_current, batch, ring)), sum, ir_plus(clock, 1)};
    return (Counts){ir_concat(parts, COUNT_OF(parts), 0), sum};
}

static Counts update_counts(Import *import, const char *slot, Value *batch) {
    Value *state = ir_flatten(input_indices(import, slot));
    const Dim *width = batch->shape.dims[0];
    Value *counted = batch;
    if (has_input(import, "InsTagWeight")) {
        /* A weight of zero marks a batch that only stands in for an empty one. */
        Value *first = ir_number(import->module, ELEMENT_I64, 0);
        Value *weight = ir_gather(ir_flatten(input(import, "InsTagWeight")), 0, first, "a row");
        counted = ir_select(ir_cast(weight, ELEMENT_BOOL), batch, ir_like(batch, 0));
    }
    const bool counts_all = counted == batch;
    counted = sum_over_ranks(import, counted);
    batch = counts_all ? counted : sum_over_ranks(import, batch);
    const char *too_small = "the statistics need {} counts, but have {}";
    if (attribute_integer(import, "slide_steps", 0) == 0) {
        ir_require_at_most(width, state->shape.dims[0], too_small);
        Value *sum = ir_add(part_of(state, dim_constant(import->module, 0), width), counted);
        return (Counts){ir_unsqueeze(sum, 0), sum};
    }
    const Dim *steps = dim_constant(import->module, attribute_count(import, "slide_steps", 1));
    if (state->shape.dims[0] == dim_multiply(steps, width)) {
        return shift_counts(state, counted, steps);
    }
    ir_require_at_most(dim_plus(dim_multiply(dim_plus(steps, 1), width), 1), state->shape.dims[0],
                       too_small);
    return rotate_counts(state, batch, counted, steps);
}

/* The chance that a positive outranks a negative, with ties counting half. */
static Value *area_under_curve(Value *positives, Value *negatives) {
    positives = ir_cast(positives, ELEMENT_F64);
    negatives = ir_cast(negatives, ELEMENT_F64);
    Value *above = scan_along(FUNCTION_ADD, positives, 0, SCAN_EXCLUSIVE | SCAN_REVERSED);
    Value *wins = ir_multiply(negatives, ir_add(above, ir_times(positives, 0.5)));
    Value *pairs =
        ir_multiply(reduce_whole(FUNCTION_ADD, positives), reduce_whole(FUNCTION_ADD, negatives));
    return ir_divide(reduce_whole(FUNCTION_ADD, wins), ir_max(pairs, ir_like(pairs, 1)));
}

static void import_auc(Import *import) {
    input_of_rank(import, "Predict", 2);
    Value *predictions = real_input(import, "Predict", 2);
    Value *last = ir_dim(ELEMENT_I64, dim_plus(predictions->shape.dims[1], -1));
    Value *scores = ir_gather(predictions, 1, last, "the column of the scores");
    Value *outside = ir_binary(FUNCTION_OR, ir_less(scores, ir_like(scores, 0)),
                               ir_less(ir_like(scores, 1), scores));
    ir_check(ir_unary(FUNCTION_NOT, outside), "each prediction must lie between 0 and 1");
    int64_t thresholds = attribute_count(import, "num_thresholds", 4095);
    const Dim *width = dim_constant(import->module, thresholds + 1);
    Value *buckets = ir_cast(ir_times(scores, (double)thresholds), ELEMENT_I64);
    Value *labels = ir_reshape(input_indices(import, "Label"), scores->shape);
    Value *zero = ir_like(labels, 0);
    Counts positive =
        update_counts(import, "StatPos", histogram(buckets, ir_less(zero, labels), width));
    Counts negative =
        update_counts(import, "StatNeg", histogram(buckets, ir_equal(zero, labels), width));
    output_reduced(import, "AUC", area_under_curve(positive.histogram, negative.histogram));
    output(import, "StatPosOut", positive.state);
    output(import, "StatNegOut", negative.state);
}

/* The first two columns count shows and clicks. They become logarithms, or are dropped. */
IMPORTERS(metric) = {
    {"accuracy", import_accuracy, .lod_from = NULL},
    {"auc", import_auc, .lod_from = NULL},
    {"mean_iou", import_mean_iou, .lod_from = NULL},
    {0},
};

/* Precision, recall and F1 of a classifier, for the batch and for all batches so far. */
#include "frontend/indices.h"
#include "frontend/maths.h"
#include "frontend/shards.h"

/* The columns of the table of counts, which has a row for each class. */
enum { TRUE_POSITIVES, FALSE_POSITIVES, TRUE_NEGATIVES, FALSE_NEGATIVES, COLUMNS };

/* i64[rows, classes]: whether each row's class is that one. */
static Value *mark_classes(Value *ids, const Dim *classes, const char *what) {
    ir_check_range(ids, dim_constant(ids->module, 0), classes, what);
    Value *all = ir_unsqueeze(positions_below(classes), 0);
    return ir_cast(ir_equal(ir_unsqueeze(ids, 1), all), ELEMENT_I64);
}

static Value *count_both(Value *left, Value *right) {
    return transposed(ir_reduce(FUNCTION_ADD, ir_multiply(left, right), 1U << 0));
}

static Value *column_of(Value *table, int column) {
    Module *module = table->module;
    return ir_slice(table, 1, dim_constant(module, column), dim_constant(module, 1), 1);
}

static Value *ratio_or(Value *part, Value *whole, double otherwise) {
    return ir_select(ir_less(ir_like(whole, 0), whole), ir_divide(part, whole),
                     ir_like(whole, otherwise));
}

/* The mean over the table's rows of the share of true positives among them and these errors. */
static Value *mean_share(Value *table, int errors) {
    Value *hits = column_of(table, TRUE_POSITIVES);
    return ir_mean(ratio_or(hits, ir_add(hits, column_of(table, errors)), 1), 1U << 0);
}

/* Precision, recall and F1: first averaged over the classes, then of their totals. */
static Value *measures(Value *table) {
    Value *tables[] = {table, ir_reduce(FUNCTION_ADD, table, 1U << 0)};
    Value *figures[3 * COUNT_OF(tables)];
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        Value *precision = figures[3 * i] = mean_share(tables[i], FALSE_POSITIVES);
        Value *recall = figures[3 * i + 1] = mean_share(tables[i], FALSE_NEGATIVES);
        figures[3 * i + 2] =
            ratio_or(ir_multiply(ir_times(precision, 2), recall), ir_add(precision, recall), 0);
    }
    return ir_cast(ir_flatten(ir_concat(figures, COUNT_OF(figures), 0)), ELEMENT_F64);
}

static void import_precision_recall(Import *import) {
    if (has_input(import, "Weights")) {
        import_fail(import, "Weights is not supported");
    }
    const Dim *classes = dim_constant(import->module, attribute_count(import, "class_number", 0));
    Value *guesses = ir_flatten(input_indices(import, "Indices"));
    Value *labels = ir_reshape(input_indices(import, "Labels"), guesses->shape);
    Value *guessed = mark_classes(guesses, classes, "a prediction");
    Value *actual = mark_classes(labels, classes, "a label");
    Value *columns[COLUMNS] = {
        [TRUE_POSITIVES] = count_both(guessed, actual),
        [FALSE_POSITIVES] = count_both(guessed, one_minus(actual)),
        [TRUE_NEGATIVES] = count_both(one_minus(guessed), one_minus(actual)),
        [FALSE_NEGATIVES] = count_both(one_minus(guessed), actual),
    };
    Value *table = ir_cast(sum_over_ranks(import, ir_concat(columns, COLUMNS, 1)), ELEMENT_F32);
    output(import, "BatchMetrics", measures(table));
    if (has_input(import, "StatesInfo")) {
        table = ir_add(table,
                       ir_reshape(ir_cast(input(import, "StatesInfo"), ELEMENT_F32), table->shape));
    }
    output(import, "AccumMetrics", measures(table));
    output(import, "AccumStatesInfo", table);
}

IMPORTERS(precision_recall) = {
    {"precision_recall", import_precision_recall, .limits = "Weights is refused."},
    {0},
};

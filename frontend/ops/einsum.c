/* Einstein summation, as a chain of batched matrix products. */
#include "frontend/maths.h"

#include <string.h>

/* Labels below MAX_RANK are the axes of the ellipsis, aligned at the right. Letters follow. */
enum { LETTERS = 26, LABEL_COUNT = MAX_RANK + 2 * LETTERS };

typedef uint64_t LabelSet;

typedef struct Labels {
    int count;
    int items[MAX_RANK];
} Labels;

typedef struct Operand {
    Value *value;
    Labels labels;
} Operand;

typedef struct Summation {
    Import *import;
    const char *equation;
    const Dim *extents[LABEL_COUNT];
    int uses[LABEL_COUNT];
} Summation;

static LabelSet label_bit(int label) {
    return (LabelSet)1 << label;
}

static LabelSet set_of(Labels labels) {
    LabelSet set = 0;
    EACH(axis, labels) {
        set |= label_bit(labels.items[axis]);
    }
    return set;
}

static _Noreturn void refuse(const Summation *summation, const char *reason) {
    import_fail(summation->import, "the equation \"%s\" %s", summation->equation, reason);
}

static void append_label(const Summation *summation, Labels *labels, int label) {
    if (labels->count == MAX_RANK) {
        refuse(summation, "needs too many axes");
    }
    labels->items[labels->count++] = label;
}

static int letter_label(char character) {
    if (character >= 'A' && character <= 'Z') {
        return MAX_RANK + character - 'A';
    }
    return character >= 'a' && character <= 'z' ? MAX_RANK + LETTERS + character - 'a' : -1;
}

/* Parses `length` characters, in which an ellipsis stands for `hidden` axes. */
static Labels parse_labels(const Summation *summation, const char *text, size_t length,
                           int hidden) {
    Labels labels = {0};
    for (size_t at = 0; at < length; at++) {
        if (letter_label(text[at]) >= 0) {
            append_label(summation, &labels, letter_label(text[at]));
        } else if (string_starts_with(text + at, "...")) {
            for (int label = MAX_RANK - hidden; label < MAX_RANK; label++) {
                append_label(summation, &labels, label);
            }
            at += 2;
        } else if (text[at] != ' ') {
            refuse(summation, "holds a character that is not a label");
        }
    }
    return labels;
}

static Operand parse_operand(Summation *summation, const char *text, size_t length, Value *value) {
    int hidden = value->shape.rank - parse_labels(summation, text, length, 0).count;
    Labels labels = parse_labels(summation, text, length, hidden);
    if (labels.count != value->shape.rank) {
        refuse(summation, "does not have a label for each axis of an operand");
    }
    EACH(axis, labels) {
        const Dim **extent = &summation->extents[labels.items[axis]];
        const Dim *own = value->shape.dims[axis];
        if (!*extent || dim_is(*extent, 1)) {
            *extent = own;
        } else if (!dim_is(own, 1)) {
            *extent = ir_require_equal(*extent, own, "the extents of two axes with one label");
        }
        summation->uses[labels.items[axis]]++;
    }
    return (Operand){value, labels};
}

/* Without an arrow, the result has the ellipsis and then, in order, the letters used once. */
static Labels parse_result(const Summation *summation, const char *text) {
    Labels labels = {0};
    int hidden = 0;
    for (int label = 0; label < LABEL_COUNT; label++) {
        hidden += label < MAX_RANK && summation->uses[label] > 0;
        if (!*text && summation->uses[label] > 0 &&
            (label < MAX_RANK || summation->uses[label] == 1)) {
            append_label(summation, &labels, label);
        }
    }
    if (string_starts_with(text, "->")) {
        labels = parse_labels(summation, text + 2, strlen(text + 2), hidden);
    } else if (*text) {
        refuse(summation, "does not have one term for each operand");
    }
    LabelSet seen = 0;
    EACH(axis, labels) {
        if (summation->uses[labels.items[axis]] == 0 || (seen & label_bit(labels.items[axis]))) {
            refuse(summation, "gives its result a label that is repeated or that no operand has");
        }
        seen |= label_bit(labels.items[axis]);
    }
    return labels;
}

static Shape shape_of(const Summation *summation, Labels labels) {
    Shape shape = {.rank = labels.count};
    EACH(axis, labels) {
        shape.dims[axis] = summation->extents[labels.items[axis]];
    }
    return shape;
}

static int axis_of(Labels labels, int label) {
    EACH(axis, labels) {
        if (labels.items[axis] == label) {
            return axis;
        }
    }
    return -1;
}

/* `start`, then those of `labels` that are in `wanted`, each once. */
static Labels extend(const Summation *summation, Labels start, Labels labels, LabelSet wanted) {
    EACH(axis, labels) {
        if (wanted & ~set_of(start) & label_bit(labels.items[axis])) {
            append_label(summation, &start, labels.items[axis]);
        }
    }
    return start;
}

/* Gives each label one axis of its full extent, by broadcasting and by taking diagonals. */
static Operand regularize(const Summation *summation, Operand operand) {
    Labels labels = extend(summation, (Labels){0}, operand.labels, ~(LabelSet)0);
    Shape shape = shape_of(summation, labels);
    if (shape_equals(shape, operand.value->shape)) {
        return operand;
    }
    Index position = index_of(shape);
    Index source = {0};
    EACH(axis, operand.labels) {
        source.at[axis] = position.at[axis_of(labels, operand.labels.items[axis])];
    }
    return (Operand){ir_generate(shape, expr_load_broadcast(operand.value, source)), labels};
}

static Operand sum_except(const Summation *summation, Operand operand, LabelSet kept) {
    unsigned axes = 0;
    EACH(axis, operand.labels) {
        axes |= kept & label_bit(operand.labels.items[axis]) ? 0 : 1U << axis;
    }
    return (Operand){ir_squeeze(ir_reduce(FUNCTION_ADD, operand.value, axes), axes),
                     extend(summation, (Labels){0}, operand.labels, kept)};
}

static Value *arrange(Operand operand, Labels order) {
    int permutation[MAX_RANK] = {0};
    EACH(axis, order) {
        permutation[axis] = axis_of(operand.labels, order.items[axis]);
    }
    return ir_transpose(operand.value, permutation);
}

static Value *as_matrices(const Summation *summation, Operand operand, Labels batch, Labels rows,
                          Labels columns) {
    Labels order =
        extend(summation, extend(summation, batch, rows, set_of(rows)), columns, set_of(columns));
    Value *arranged = merge_axes(arrange(operand, order), batch.count + rows.count, order.count);
    return merge_axes(arranged, batch.count, batch.count + rows.count);
}

/* The product of two operands, summed over every label that is not in `kept`. */
static Operand contract(const Summation *summation, Operand left, Operand right, LabelSet kept) {
    left = sum_except(summation, left, kept | set_of(right.labels));
    right = sum_except(summation, right, kept | set_of(left.labels));
    LabelSet shared = set_of(left.labels) & set_of(right.labels);
    const Labels none = {0};
    Labels batch = extend(summation, none, left.labels, shared & kept);
    Labels depth = extend(summation, none, left.labels, shared & ~kept);
    Labels rows = extend(summation, none, left.labels, ~shared);
    Labels columns = extend(summation, none, right.labels, ~shared);
    Value *first = as_matrices(summation, left, batch, rows, depth);
    Value *second = as_matrices(summation, right, batch, depth, columns);
    Value *product = depth.count == 0 ? ir_multiply(first, second) : ir_matmul(first, second);
    Labels labels = extend(summation, extend(summation, batch, rows, ~shared), columns, ~shared);
    return (Operand){ir_reshape(product, shape_of(summation, labels)), labels};
}

static void import_einsum(Import *import) {
    Summation summation = {.import = import, .equation = attribute_string(import, "equation", "")};
    input(import, "Operands");
    Values values = inputs(import, "Operands");
    Operand *operands = NEW_ARRAY(import->context, Operand, values.count);
    const char *text = summation.equation;
    EACH(index, values) {
        if (index > 0 && *text++ != ',') {
            refuse(&summation, "does not have one term for each operand");
        }
        size_t length = strcspn(text, ",-");
        operands[index] = parse_operand(&summation, text, length, values.items[index]);
        text += length;
    }
    Labels result = parse_result(&summation, text);
    Operand total = regularize(&summation, operands[0]);
    for (int index = 1; index < values.count; index++) {
        LabelSet kept = set_of(result);
        for (int later = index + 1; later < values.count; later++) {
            kept |= set_of(operands[later].labels);
        }
        total = contract(&summation, total, regularize(&summation, operands[index]), kept);
    }
    output_reduced(import, "Out", arrange(sum_except(&summation, total, set_of(result)), result));
}

IMPORTERS(einsum) = {
    {"einsum", import_einsum, .lod_from = NULL},
    {0},
};

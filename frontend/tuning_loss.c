/* Finds what a loss compares with the label, and appends Paddle's own ops for it. */
#include "frontend/tuning_loss.h"

#include "support/text.h"

#include <string.h>

enum { CODE_INT32 = 2, CODE_INT64 = 3, ROLE_LOSS = 256 }; /* Paddle's numbers */

typedef struct Kind Kind;

typedef struct Request {
    const Tuner *tuner;
    const Kind *kind;
    const char *flag;
    const char *label;
    Strings compared;
} Request;

struct Kind {
    const char *name;
    const char *(*append)(Request *request); /* returns the terms, whose mean is the loss */
    /* For append_plain. */
    const char *type; /* of the op, whose slots follow */
    const char *prediction;
    const char *label;
    const char *result;
    const char *then; /* an activation to apply to the result, or NULL */
    bool has_classes; /* the label is the number of one, along the last axis */
};

static const char *first_of(const SourceSlots *slots, const char *slot) {
    const Strings variables = source_slot(slots, slot);
    return variables.count > 0 ? variables.items[0] : NULL;
}

static double number_of(const SourceOp *op, const char *name, double otherwise) {
    const SourceAttribute *attribute = source_find_attribute(op, name);
    return attribute && attribute->reals.count > 0 ? attribute->reals.items[0] : otherwise;
}

/* The variable that the flag names, or the model's only output. NULL if there is neither. */
static const char *named_variable(const Request *request) {
    const SourceProgram *program = request->tuner->program;
    const char *name = strchr(request->flag, '=') ? strchr(request->flag, '=') + 1 : NULL;
    EACH(k, program->fetches) {
        if (name ? string_equals(name, program->fetches.items[k].name)
                 : program->fetches.count == 1) {
            return program->fetches.items[k].variable;
        }
    }
    return name;
}

static const SourceVariable *compare(Request *request, const char *name) {
    const Tuner *tuner = request->tuner;
    const SourceVariable *variable = name ? source_find_variable(tuner->block, name) : NULL;
    if (!variable || variable->kind != SOURCE_TENSOR || !element_is_float(variable->element)) {
        Text outputs = {.context = tuner->context};
        EACH(k, tuner->program->fetches) {
            text_printf(&outputs, "%s%s", k > 0 ? ", " : "", tuner->program->fetches.items[k].name);
        }
        context_fail(tuner->context,
                     "--loss %s: name a tensor of reals to compare with the label, as KIND=VAR; "
                     "the outputs are: %s",
                     request->flag, text_string(&outputs));
    }
    PUSH(tuner->context, &request->compared, variable->name);
    return variable;
}

/* A label that is a variable already, such as an autoencoder's input, is used as it is. */
static void declare_label(const Request *request, Element element, Integers shape, int lod_levels) {
    const Tuner *tuner = request->tuner;
    if (source_find_variable(tuner->block, request->label)) {
        return;
    }
    SourceVariable *label = tuner_declare(tuner, request->label, element);
    label->shape = shape;
    label->lod_levels = lod_levels;
    if (tuner->program->feeds.count > 0) {
        PUSH(tuner->context, &tuner->program->feeds, request->label);
    }
}

/* Sequences of classes: a row for each if they are padded, or else a column. */
static void declare_sequences(const Request *request, bool is_padded) {
    Integers shape = {0};
    PUSH(request->tuner->context, &shape, -1);
    PUSH(request->tuner->context, &shape, is_padded ? -1 : 1);
    declare_label(request, ELEMENT_I64, shape, is_padded ? 0 : 1);
}

static SourceOp *apply(const Tuner *tuner, const char *type, const char *slot,
                       const char *operand) {
    SourceOp *op = tuner_append(tuner, type);
    tuner_connect(tuner, &op->inputs, slot, operand);
    return op;
}

static const char *append_plain(Request *request) {
    const Tuner *tuner = request->tuner;
    const Kind *kind = request->kind;
    const SourceVariable *prediction = compare(request, named_variable(request));
    Integers shape = {0};
    EACH(axis, prediction->shape) {
        const bool is_class = kind->has_classes && axis == prediction->shape.count - 1;
        const bool is_single = axis > 0 && prediction->shape.items[axis] == 1;
        PUSH(tuner->context, &shape, is_class || is_single ? 1 : -1);
    }
    const Element real = prediction->element;
    declare_label(request, kind->has_classes ? ELEMENT_I64 : real, shape, prediction->lod_levels);
    SourceOp *op = apply(tuner, kind->type, kind->prediction, prediction->name);
    tuner_connect(tuner, &op->inputs, kind->label, request->label);
    const char *errors = tuner_result(tuner, op, kind->result, "tuning.errors", real);
    return kind->then ? tuner_result(tuner, apply(tuner, kind->then, "X", errors), "Out",
                                     "tuning.losses", real)
                      : errors;
}

static const char *emission_of(const SourceOp *op) {
    return string_equals(op->type, "crf_decoding")     ? first_of(&op->inputs, "Emission")
           : string_equals(op->type, "viterbi_decode") ? first_of(&op->inputs, "Input")
                                                       : NULL;
}

static const SourceOp *find_decoder(const Request *request) {
    const Tuner *tuner = request->tuner;
    const char *wanted = strchr(request->flag, '=') ? named_variable(request) : NULL;
    const SourceOp *found = NULL;
    int count = 0;
    Text all = {.context = tuner->context};
    EACH(k, tuner->block->ops) {
        const char *emission = emission_of(tuner->block->ops.items[k]);
        if (emission) {
            text_printf(&all, "%s%s", all.length > 0 ? ", " : "", emission);
        }
        if (emission && (!wanted || string_equals(wanted, emission))) {
            found = tuner->block->ops.items[k];
            count++;
        }
    }
    if (all.length == 0) {
        context_fail(tuner->context,
                     "--loss %s: the model has no crf_decoding or viterbi_decode to take the "
                     "transitions from",
                     request->flag);
    }
    if (!found || (count > 1 && !wanted)) {
        context_fail(tuner->context, "--loss %s: name the scores that a CRF decodes, one of: %s",
                     request->flag, text_string(&all));
    }
    return found;
}

/* Row `row` of a matrix, counted from the end. */
static const char *append_row(const Tuner *tuner, const SourceVariable *matrix, int row,
                              const char *name) {
    SourceOp *op = apply(tuner, "slice", "Input", matrix->name);
    tuner_set(tuner, op, "axes", 0);
    tuner_set(tuner, op, "starts", row);
    tuner_set(tuner, op, "ends", row == -1 ? INT32_MAX : row + 1);
    return tuner_result(tuner, op, "Out", name, matrix->element);
}

/* linear_chain_crf takes the scores of starting and of ending as two rows above the moves.
 * viterbi_decode takes them from the last two rows of the moves, or has none. */
static const char *append_ends(const Tuner *tuner, const SourceOp *decoder,
                               const SourceVariable *moves) {
    SourceOp *op = NULL;
    if (number_of(decoder, "include_bos_eos_tag", 1) != 0) {
        const char *first = append_row(tuner, moves, -1, "tuning.first");
        const char *last = append_row(tuner, moves, -2, "tuning.last");
        op = apply(tuner, "concat", "X", first);
        tuner_connect(tuner, &op->inputs, "X", last);
        tuner_connect(tuner, &op->inputs, "X", moves->name);
    } else {
        op = apply(tuner, "pad", "X", moves->name);
        for (int side = 0; side < 4; side++) {
            tuner_set(tuner, op, "paddings", side == 0 ? 2 : 0);
        }
    }
    return tuner_result(tuner, op, "Out", "tuning.transitions", moves->element);
}

static const char *append_crf(Request *request) {
    const Tuner *tuner = request->tuner;
    const SourceOp *decoder = find_decoder(request);
    const SourceVariable *emission = compare(request, emission_of(decoder));
    const SourceVariable *moves = compare(request, first_of(&decoder->inputs, "Transition"));
    const char *transitions = string_equals(decoder->type, "viterbi_decode")
                                  ? append_ends(tuner, decoder, moves)
                                  : moves->name;
    const char *lengths = first_of(&decoder->inputs, "Length");
    declare_sequences(request, lengths != NULL);
    SourceOp *op = apply(tuner, "linear_chain_crf", "Emission", emission->name);
    tuner_connect(tuner, &op->inputs, "Transition", transitions);
    tuner_connect(tuner, &op->inputs, "Label", request->label);
    if (lengths) {
        tuner_connect(tuner, &op->inputs, "Length", lengths);
    }
    return tuner_result(tuner, op, "LogLikelihood", "tuning.errors", emission->element);
}

/* What a softmax along the last axis made `name` from, looking through copies. NULL if none did. */
static const char *before_softmax(const Tuner *tuner, const SourceVariable *probabilities) {
    const char *name = probabilities->name;
    for (int k = tuner->block->ops.count - 1; k >= 0 && name; k--) {
        const SourceOp *op = tuner->block->ops.items[k];
        const char *result = first_of(&op->outputs, "Out");
        if (!result || !string_equals(result, name)) {
            continue;
        }
        name = first_of(&op->inputs, "X");
        if (string_equals(op->type, "softmax")) {
            const double axis = number_of(op, "axis", -1);
            return axis == -1 || axis == probabilities->shape.count - 1 ? name : NULL;
        }
        const bool copies = string_equals(op->type, "assign") ||
                            (string_equals(op->type, "scale") && number_of(op, "scale", 0) == 1 &&
                             number_of(op, "bias", 0) == 0);
        name = copies ? name : NULL;
    }
    return NULL;
}

/* PaddleOCR's blank is class 0. A model that decodes for itself says which its own is. */
static double find_blank(const Tuner *tuner) {
    EACH(k, tuner->block->ops) {
        if (string_equals(tuner->block->ops.items[k]->type, "ctc_align")) {
            return number_of(tuner->block->ops.items[k], "blank", 0);
        }
    }
    return 0;
}

/* For each row of [batch, steps, classes], the number of steps. */
static const char *append_steps(const Tuner *tuner, const char *logits) {
    SourceOp *op = apply(tuner, "shape", "Input", logits);
    op =
        apply(tuner, "slice", "Input", tuner_result(tuner, op, "Out", "tuning.shape", ELEMENT_I32));
    tuner_set(tuner, op, "axes", 0);
    tuner_set(tuner, op, "starts", 1);
    tuner_set(tuner, op, "ends", 2);
    const char *steps = tuner_result(tuner, op, "Out", "tuning.step_count", ELEMENT_I32);
    op = apply(tuner, "fill_constant_batch_size_like", "Input", logits);
    tuner_set(tuner, op, "shape", -1);
    tuner_set(tuner, op, "dtype", CODE_INT32);
    op = apply(tuner, "elementwise_add", "X",
               tuner_result(tuner, op, "Out", "tuning.zeros", ELEMENT_I32));
    tuner_connect(tuner, &op->inputs, "Y", steps);
    return tuner_result(tuner, op, "Out", "tuning.steps", ELEMENT_I32);
}

/* For each row of the labels, how many are not the blank that pads it. */
static const char *append_label_lengths(const Tuner *tuner, const char *label, double blank) {
    SourceOp *op = apply(tuner, "fill_any_like", "X", label);
    tuner_set(tuner, op, "value", blank);
    op = apply(tuner, "not_equal", "X",
               tuner_result(tuner, op, "Out", "tuning.blanks", ELEMENT_I64));
    tuner_connect(tuner, &op->inputs, "Y", label);
    op = apply(tuner, "cast", "X", tuner_result(tuner, op, "Out", "tuning.is_label", ELEMENT_BOOL));
    tuner_set(tuner, op, "out_dtype", CODE_INT64);
    op =
        apply(tuner, "reduce_sum", "X", tuner_result(tuner, op, "Out", "tuning.ones", ELEMENT_I64));
    tuner_set(tuner, op, "dim", 1);
    return tuner_result(tuner, op, "Out", "tuning.label_lengths", ELEMENT_I64);
}

static const char *append_warpctc(const Request *request, const SourceVariable *logits) {
    const Tuner *tuner = request->tuner;
    const bool is_padded = logits->shape.count == 3;
    if (!is_padded && (logits->shape.count != 2 || logits->lod_levels == 0)) {
        context_fail(
            tuner->context, "--loss %s: %s is %s, expected [batch,steps,classes], or rows with LoD",
            request->flag, logits->name, source_print_shape(tuner->context, logits->shape));
    }
    const double blank = find_blank(tuner);
    declare_sequences(request, is_padded);
    SourceSlots inputs = {0};
    const char *scores = logits->name;
    if (is_padded) {
        tuner_connect(tuner, &inputs, "LogitsLength", append_steps(tuner, scores));
        tuner_connect(tuner, &inputs, "LabelLength",
                      append_label_lengths(tuner, request->label, blank));
        SourceOp *turn = apply(tuner, "transpose", "X", scores);
        tuner_set(tuner, turn, "axis", 1);
        tuner_set(tuner, turn, "axis", 0);
        tuner_set(tuner, turn, "axis", 2);
        scores = tuner_result(tuner, turn, "Out", "tuning.logits", logits->element);
    }
    tuner_connect(tuner, &inputs, "Logits", scores);
    tuner_connect(tuner, &inputs, "Label", request->label);
    SourceOp *op = tuner_append(tuner, "warpctc");
    op->inputs = inputs;
    tuner_set(tuner, op, "blank", blank);
    return tuner_result(tuner, op, "Loss", "tuning.errors", logits->element);
}

static const char *append_softmax_ctc(Request *request) {
    return append_warpctc(request, compare(request, named_variable(request)));
}

/* Small probabilities round to 0, so their logarithms would not do for the logits. */
static const char *append_ctc(Request *request) {
    const SourceVariable *probabilities = compare(request, named_variable(request));
    const char *logits = before_softmax(request->tuner, probabilities);
    if (!logits) {
        context_fail(request->tuner->context,
                     "--loss %s: %s does not come from a softmax along its last axis; if it holds "
                     "logits, use softmax_ctc",
                     request->flag, probabilities->name);
    }
    return append_warpctc(request, compare(request, logits));
}

static const Kind kinds[] = {
    {"cross_entropy", append_plain, "cross_entropy", "X", "Label", "Y", NULL, true},
    {"softmax_cross_entropy", append_plain, "softmax_with_cross_entropy", "Logits", "Label", "Loss",
     NULL, true},
    {"binary_cross_entropy", append_plain, "bce_loss", "X", "Label", "Out", NULL, false},
    {"sigmoid_cross_entropy", append_plain, "sigmoid_cross_entropy_with_logits", "X", "Label",
     "Out", NULL, false},
    {"mse", append_plain, "elementwise_sub", "X", "Y", "Out", "square", false},
    {"l1", append_plain, "elementwise_sub", "X", "Y", "Out", "abs", false},
    {"crf", .append = append_crf},
    {"ctc", .append = append_ctc},
    {"softmax_ctc", .append = append_softmax_ctc},
};

static const Kind *find_kind(Context *context, const char *flag) {
    Text names = {.context = context};
    for (size_t k = 0; k < COUNT_OF(kinds); k++) {
        if (string_equals(kinds[k].name, string_copy(context, flag, strcspn(flag, "=")))) {
            return &kinds[k];
        }
        text_printf(&names, "%s%s", k > 0 ? ", " : "", kinds[k].name);
    }
    context_fail(context, "--loss %s: expected KIND or KIND=VAR, where KIND is one of %s", flag,
                 text_string(&names));
}

void tuning_loss_check(Context *context, const char *flag) {
    find_kind(context, flag);
}

TuningLoss tuning_loss_append(const Tuner *tuner, const char *flag, const char *label) {
    Request request = {tuner, find_kind(tuner->context, flag), flag, label, {0}};
    const char *terms = request.kind->append(&request);
    SourceOp *mean = apply(tuner, "mean", "X", terms);
    tuner_set(tuner, mean, "op_role", ROLE_LOSS);
    const Element real = source_find_variable(tuner->block, terms)->element;
    return (TuningLoss){tuner_result(tuner, mean, "Out", "tuning.loss", real), request.compared};
}

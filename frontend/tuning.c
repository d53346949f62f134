/* Appends to a saved program the ops that Paddle's own `minimize` would have, as source ops. */
#include "frontend/tuning.h"

#include "frontend/read/assemble.h"
#include "frontend/tuning_parameters.h"
#include "support/text.h"

#include <string.h>

typedef struct Loss {
    const char *name;
    const char *type; /* of the op, whose slots follow */
    const char *prediction;
    const char *label;
    const char *result;
    const char *then; /* an activation to apply to the result, or NULL */
    bool has_classes; /* the label is the number of one, along the last axis */
} Loss;

static const Loss losses[] = {
    {"cross_entropy", "cross_entropy", "X", "Label", "Y", NULL, true},
    {"softmax_cross_entropy", "softmax_with_cross_entropy", "Logits", "Label", "Loss", NULL, true},
    {"binary_cross_entropy", "bce_loss", "X", "Label", "Out", NULL, false},
    {"sigmoid_cross_entropy", "sigmoid_cross_entropy_with_logits", "X", "Label", "Out", NULL,
     false},
    {"mse", "elementwise_sub", "X", "Y", "Out", "square", false},
    {"l1", "elementwise_sub", "X", "Y", "Out", "abs", false},
};

/* What an optimizer keeps for each parameter: zeros like it, or else one number. */
typedef struct Accumulator {
    const char *slot;
    double number;
} Accumulator;

typedef struct Optimizer {
    const char *type;
    double learning_rate;
    Accumulator accumulators[4];
    const char *setting; /* an attribute whose default does not serve, or NULL */
    double value;
} Optimizer;

#define ADAM_ACCUMULATORS                                                                          \
    {                                                                                              \
        {"Moment1", 0}, {"Moment2", 0}, {"Beta1Pow", 0.9}, {                                       \
            "Beta2Pow", 0.999                                                                      \
        }                                                                                          \
    }

static const Optimizer optimizers[] = {
    {"adam", 0.001, ADAM_ACCUMULATORS, NULL, 0},
    {"adamw", 0.001, ADAM_ACCUMULATORS, "with_decay", 1},
    {"sgd", 0.01, {{0}}, NULL, 0},
    {"momentum", 0.01, {{"Velocity", 0}}, "mu", 0.9},
    {"adagrad", 0.01, {{"Moment", 0}}, NULL, 0},
};

static const Loss *find_loss(Context *context, const char *flag) {
    Text names = {.context = context};
    for (size_t k = 0; k < COUNT_OF(losses); k++) {
        if (string_equals(losses[k].name, string_copy(context, flag, strcspn(flag, "=")))) {
            return &losses[k];
        }
        text_printf(&names, "%s%s", k > 0 ? ", " : "", losses[k].name);
    }
    context_fail(context, "--loss %s: expected KIND or KIND=VAR, where KIND is one of %s", flag,
                 text_string(&names));
}

void tuning_check_options(Context *context, const TuningOptions *options) {
    if (options->loss) {
        find_loss(context, options->loss);
    } else if (options->label || options->optimizer || options->learning_rate > 0 ||
               options->frozen.count > 0) {
        context_fail(context, "--label, --optimizer, --learning-rate and --freeze need --loss");
    }
}

typedef struct Tuner {
    Context *context;
    SourceProgram *program;
    SourceBlock *block;
} Tuner;

static SourceVariable *declare(const Tuner *tuner, const char *name, Element element) {
    if (source_find_variable(tuner->block, name)) {
        context_fail(tuner->context, "fine-tuning needs the name %s, which the program uses", name);
    }
    SourceVariable *variable = assemble_variable(tuner->context, tuner->block, name);
    variable->kind = SOURCE_TENSOR;
    variable->element = element;
    return variable;
}

/* A persistable of that shape, or of one element without one. */
static const char *declare_state(const Tuner *tuner, const char *name, Element element,
                                 const Integers *shape, double number) {
    SourceVariable *variable = declare(tuner, name, element);
    variable->is_persistable = true;
    size_t count = 1;
    for (int axis = 0; axis < (shape ? shape->count : 1); axis++) {
        PUSH(tuner->context, &variable->shape, shape ? shape->items[axis] : 1);
        count *= (size_t)variable->shape.items[axis];
    }
    void *data = context_allocate(tuner->context, count, element_size(element));
    if (!shape) {
        element_write(element, data, 0, (Scalar){.real = number});
    }
    variable->data = data;
    return name;
}

static SourceOp *append_op(const Tuner *tuner, const char *type) {
    SourceOp *op = NEW(tuner->context, SourceOp);
    op->type = op->saved_type = type;
    PUSH(tuner->context, &tuner->block->ops, op);
    return op;
}

/* Adds a variable to a slot, which is the last one or else new. */
static void connect(const Tuner *tuner, SourceSlots *slots, const char *slot,
                    const char *variable) {
    if (slots->count == 0 || !string_equals(slots->items[slots->count - 1].name, slot)) {
        PUSH(tuner->context, slots, (SourceSlot){.name = slot});
    }
    Strings *variables = &slots->items[slots->count - 1].variables;
    PUSH(tuner->context, variables, variable);
}

static void set_number(const Tuner *tuner, SourceOp *op, const char *name, double number) {
    SourceAttribute attribute = {.name = name};
    assemble_real(tuner->context, &attribute, number);
    PUSH(tuner->context, &op->attributes, attribute);
}

static const SourceVariable *find_prediction(const Tuner *tuner, const char *flag) {
    const char *name = strchr(flag, '=') ? strchr(flag, '=') + 1 : NULL;
    Text outputs = {.context = tuner->context};
    EACH(k, tuner->program->fetches) {
        const SourceFetch fetch = tuner->program->fetches.items[k];
        text_printf(&outputs, "%s%s", k > 0 ? ", " : "", fetch.name);
        if (name ? string_equals(name, fetch.name) : tuner->program->fetches.count == 1) {
            name = fetch.variable;
            break;
        }
    }
    const SourceVariable *variable = name ? source_find_variable(tuner->block, name) : NULL;
    if (!variable || variable->kind != SOURCE_TENSOR || !element_is_float(variable->element)) {
        context_fail(tuner->context,
                     "--loss %s: name a tensor of reals to compare with the label, as KIND=VAR; "
                     "the outputs are: %s",
                     flag, text_string(&outputs));
    }
    return variable;
}

/* A label that is a variable already, such as an autoencoder's input, is used as it is. */
static void declare_label(const Tuner *tuner, const char *name, const Loss *loss,
                          const SourceVariable *prediction) {
    if (source_find_variable(tuner->block, name)) {
        return;
    }
    SourceVariable *label =
        declare(tuner, name, loss->has_classes ? ELEMENT_I64 : prediction->element);
    EACH(axis, prediction->shape) {
        const bool is_class = loss->has_classes && axis == prediction->shape.count - 1;
        const bool is_single = axis > 0 && prediction->shape.items[axis] == 1;
        PUSH(tuner->context, &label->shape, is_class || is_single ? 1 : -1);
    }
    label->lod_levels = prediction->lod_levels;
    if (tuner->program->feeds.count > 0) {
        PUSH(tuner->context, &tuner->program->feeds, name);
    }
}

static const char *append_unary(const Tuner *tuner, const char *type, const char *operand,
                                const char *result, Element element) {
    SourceOp *op = append_op(tuner, type);
    connect(tuner, &op->inputs, "X", operand);
    connect(tuner, &op->outputs, "Out", declare(tuner, result, element)->name);
    return result;
}

static const char *append_loss(const Tuner *tuner, const TuningOptions *options,
                               const SourceVariable *prediction) {
    enum { ROLE_LOSS = 256 };
    const Loss *loss = find_loss(tuner->context, options->loss);
    const char *label = options->label ? options->label : "label";
    declare_label(tuner, label, loss, prediction);
    const char *terms = declare(tuner, "tuning.errors", prediction->element)->name;
    SourceOp *op = append_op(tuner, loss->type);
    connect(tuner, &op->inputs, loss->prediction, prediction->name);
    connect(tuner, &op->inputs, loss->label, label);
    connect(tuner, &op->outputs, loss->result, terms);
    if (loss->then) {
        terms = append_unary(tuner, loss->then, terms, "tuning.losses", prediction->element);
    }
    const char *mean = append_unary(tuner, "mean", terms, "tuning.loss", prediction->element);
    set_number(tuner, tuner->block->ops.items[tuner->block->ops.count - 1], "op_role", ROLE_LOSS);
    return mean;
}

static void append_update(const Tuner *tuner, const Optimizer *optimizer,
                          const SourceVariable *parameter, const char *gradient, const char *rate) {
    Context *context = tuner->context;
    SourceOp *op = append_op(tuner, optimizer->type);
    connect(tuner, &op->inputs, "Param", parameter->name);
    connect(tuner, &op->inputs, "Grad", gradient);
    connect(tuner, &op->inputs, "LearningRate", rate);
    connect(tuner, &op->outputs, "ParamOut", parameter->name);
    for (size_t k = 0; k < COUNT_OF(optimizer->accumulators) && optimizer->accumulators[k].slot;
         k++) {
        const Accumulator *kept = &optimizer->accumulators[k];
        const char *name = declare_state(
            tuner, string_printf(context, "tuning.%s.%s", kept->slot, parameter->name),
            parameter->element, kept->number == 0 ? &parameter->shape : NULL, kept->number);
        connect(tuner, &op->inputs, kept->slot, name);
        connect(tuner, &op->outputs, string_printf(context, "%sOut", kept->slot), name);
    }
    if (optimizer->setting) {
        set_number(tuner, op, optimizer->setting, optimizer->value);
    }
}

Strings tuning_extend(Context *context, SourceProgram *program, const TuningOptions *options) {
    const char *place = context_set_place(context, program->path);
    const Tuner tuner = {context, program, program->blocks.items[0]};
    const SourceVariable *prediction = find_prediction(&tuner, options->loss);
    const TunedParameters tuned = tuning_parameters(context, program, prediction, options->frozen);
    const char *loss = append_loss(&tuner, options, prediction);

    SourceOp *backward = append_op(&tuner, "gradients");
    connect(&tuner, &backward->inputs, "Loss", loss);
    const Optimizer *optimizer = optimizers;
    while (options->optimizer && !string_equals(optimizer->type, options->optimizer)) {
        optimizer++;
    }
    const char *rate = declare_state(&tuner, "tuning.learning_rate", ELEMENT_F32, NULL,
                                     options->learning_rate > 0 ? options->learning_rate
                                                                : optimizer->learning_rate);
    EACH(k, tuned.parameters) {
        const SourceVariable *parameter = tuned.parameters.items[k];
        const char *gradient =
            declare(&tuner, string_printf(context, "%s@GRAD", parameter->name), parameter->element)
                ->name;
        connect(&tuner, &backward->inputs, "X", parameter->name);
        connect(&tuner, &backward->outputs, "X@GRAD", gradient);
        append_update(&tuner, optimizer, parameter, gradient, rate);
    }
    program->fetches.count = 0;
    PUSH(context, &program->fetches, (SourceFetch){"loss", loss});
    context_set_place(context, place);
    return tuned.warnings;
}

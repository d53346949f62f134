/* Appends to a saved program the ops that Paddle's own `minimize` would have, as source ops. */
#include "frontend/tuning.h"

#include "frontend/tuning_loss.h"
#include "frontend/tuning_parameters.h"
#include "support/text.h"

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

void tuning_check_options(Context *context, const TuningOptions *options) {
    if (options->loss) {
        tuning_loss_check(context, options->loss);
    } else if (options->label || options->optimizer || options->learning_rate > 0 ||
               options->frozen.count > 0) {
        context_fail(context, "--label, --optimizer, --learning-rate and --freeze need --loss");
    }
}

/* A persistable of that shape, or of one element without one. */
static const char *declare_state(const Tuner *tuner, const char *name, Element element,
                                 const Integers *shape, double number) {
    SourceVariable *variable = tuner_declare(tuner, name, element);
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

static void append_update(const Tuner *tuner, const Optimizer *optimizer,
                          const SourceVariable *parameter, const char *gradient, const char *rate) {
    Context *context = tuner->context;
    SourceOp *op = tuner_append(tuner, optimizer->type);
    tuner_connect(tuner, &op->inputs, "Param", parameter->name);
    tuner_connect(tuner, &op->inputs, "Grad", gradient);
    tuner_connect(tuner, &op->inputs, "LearningRate", rate);
    tuner_connect(tuner, &op->outputs, "ParamOut", parameter->name);
    for (size_t k = 0; k < COUNT_OF(optimizer->accumulators) && optimizer->accumulators[k].slot;
         k++) {
        const Accumulator *kept = &optimizer->accumulators[k];
        const char *name = declare_state(
            tuner, string_printf(context, "tuning.%s.%s", kept->slot, parameter->name),
            parameter->element, kept->number == 0 ? &parameter->shape : NULL, kept->number);
        tuner_connect(tuner, &op->inputs, kept->slot, name);
        tuner_connect(tuner, &op->outputs, string_printf(context, "%sOut", kept->slot), name);
    }
    if (optimizer->setting) {
        tuner_set(tuner, op, optimizer->setting, optimizer->value);
    }
}

Strings tuning_extend(Context *context, SourceProgram *program, const TuningOptions *options) {
    const char *place = context_set_place(context, program->path);
    const Tuner tuner = {context, program, program->blocks.items[0]};
    const TuningLoss loss =
        tuning_loss_append(&tuner, options->loss, options->label ? options->label : "label");
    const TunedParameters tuned =
        tuning_parameters(context, program, loss.compared, options->frozen);

    SourceOp *backward = tuner_append(&tuner, "gradients");
    tuner_connect(&tuner, &backward->inputs, "Loss", loss.mean);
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
            tuner_result(&tuner, backward, "X@GRAD",
                         string_printf(context, "%s@GRAD", parameter->name), parameter->element);
        tuner_connect(&tuner, &backward->inputs, "X", parameter->name);
        append_update(&tuner, optimizer, parameter, gradient, rate);
    }
    program->fetches.count = 0;
    PUSH(context, &program->fetches, (SourceFetch){"loss", loss.mean});
    context_set_place(context, place);
    return tuned.warnings;
}

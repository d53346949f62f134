/* Adapts one compiled model to Network. It is compiled for each, with MODEL defined as its prefix,
 * MODEL_MACROS as that in capitals, and MODEL_NAME and MODEL_HEADER as strings. */
#include "network.h"

#include MODEL_HEADER

#define PASTE(prefix, name) prefix##_##name
#define PREFIXED(prefix, name) PASTE(prefix, name)
#define API(name) PREFIXED(MODEL, name)
#define MACRO(name) PREFIXED(MODEL_MACROS, name)

enum { MOST_OUTPUTS = 16 };

static bool succeeded(const API(error) * error, Failure *failure) {
    return error->status == MACRO(OK) || FAIL(failure, "the " MODEL_NAME ": %s", error->message);
}

static int height(void) {
    return (int)API(get_signature)()->inputs[0].shape[2].least;
}

static int width(void) {
    return (int)API(get_signature)()->inputs[0].shape[3].least;
}

static void *open_model(Failure *failure) {
    API(model) *model = NULL;
    API(error) error = {0};
    API(model_open_embedded)(&model, &error);
    return succeeded(&error, failure) ? model : NULL;
}

static void close_model(void *model) {
    API(model_close)(model);
}

static void *create_context(const void *model, int threads, Failure *failure) {
    API(context) *context = NULL;
    API(error) error = {0};
    API(context_create)(model, &(API(options)){.threads = threads}, &context, &error);
    return succeeded(&error, failure) ? context : NULL;
}

static void destroy_context(void *context) {
    API(context_destroy)(context);
}

static bool run(void *context, const float *values, int columns, int rows, int rank, Output *output,
                Failure *failure) {
    const API(signature) *signature = API(get_signature)();
    if (signature->output_count < 1 || signature->output_count > MOST_OUTPUTS ||
        signature->outputs[0].element != MACRO(FLOAT32) || signature->outputs[0].rank != rank) {
        return FAIL(failure, "the " MODEL_NAME " should give float32 of rank %d; check its folder",
                    rank);
    }
    const API(tensor) input = {
        .data = values, .element = MACRO(FLOAT32), .rank = 4, .shape = {1, 3, rows, columns}};
    API(tensor) outputs[MOST_OUTPUTS];
    API(error) error = {0};
    API(run_tensors)(context, &input, outputs, &error);
    if (!succeeded(&error, failure)) {
        return false;
    }
    output->values = outputs[0].data;
    for (int axis = 0; axis < rank; axis++) {
        output->shape[axis] = (int)outputs[0].shape[axis];
        if (output->shape[axis] == 0) {
            return FAIL(failure, "the " MODEL_NAME " gave an empty result; check its folder");
        }
    }
    return true;
}

const Network API(network) = {height,         width,           open_model, close_model,
                              create_context, destroy_context, run};

/* Prints the status of runs that pass a memory limit or are cancelled, and of those after them. */
#include "model.h"

#include <stdio.h>

static int is_requested(void *state) {
    return ++*(int *)state == 1000;
}

static void run(model_context *context, int64_t size, int64_t turns) {
    const model_inputs inputs = {
        .size = {.data = &size, .element = MODEL_INT64, .rank = 1, .shape = {1}},
        .turns = {.data = &turns, .element = MODEL_INT64, .rank = 1, .shape = {1}}};
    model_outputs outputs;
    printf("%d\n", model_run(context, &inputs, &outputs, NULL));
}

int main(void) {
    int polls = 0;
    const model_options options = {
        .threads = 2, .memory_limit = 1 << 20, .cancellation = {is_requested, &polls}};
    model_model *model = NULL;
    model_context *context = NULL;
    if (model_model_open("model/model.weights", &model, NULL) != MODEL_OK ||
        model_context_create(model, &options, &context, NULL) != MODEL_OK) {
        return 1;
    }
    run(context, 200000, 3);
    run(context, 300000, 3);
    run(context, 250000, 3);
    run(context, 1, -1);
    run(context, 1, 3);
    model_context_destroy(context);
    model_model_close(model);
    return 0;
}

/* A context on the sample program, with an allocator that counts, misaligns and fails to order. */
#include "tests/runtime/harness.h"

#include <stdlib.h>

Harness harness;

static void *allocate(void *state, size_t bytes) {
    Harness *self = state;
    if (++self->requests == self->failing_request || bytes > 1 << 28) {
        return NULL;
    }
    char *memory = malloc(bytes + 1);
    assert_non_null(memory);
    self->live++;
    self->largest = bytes > self->largest ? bytes : self->largest;
    return memset(memory + 1, 0xA5, bytes);
}

static void release(void *state, void *memory) {
    ((Harness *)state)->live--;
    free((char *)memory - 1);
}

pdrt_status harness_create(pdrt_options options) {
    pdrt_context_destroy(harness.context);
    options.allocator = (pdrt_allocator){allocate, release, &harness};
    return pdrt_context_create(harness.model, &options, &harness.context, &harness.error);
}

pdrt_status harness_run(void) {
    return pdrt_run_tensors(harness.context, harness.inputs, harness.outputs, &harness.error);
}

pdrt_status harness_run_step(pdrt_status (*prologue)(pdrt_context *context)) {
    sample_prologue = prologue;
    const pdrt_status status = harness_run();
    sample_prologue = NULL;
    return status;
}

int harness_set_up(void **state) {
    (void)state;
    harness = (Harness){0};
    sample_prologue = NULL;
    sample_inputs(harness.inputs);
    return pdrt_model_open_embedded(&harness.model, NULL) != PDRT_OK ||
           harness_create((pdrt_options){0}) != PDRT_OK;
}

int harness_tear_down(void **state) {
    (void)state;
    pdrt_context_destroy(harness.context);
    pdrt_model_close(harness.model);
    return harness.live;
}

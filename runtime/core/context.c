/* Creating and destroying contexts.
 *
 * SPDX-License-Identifier: 0BSD */
#include "runtime/core/context.h"

#include "runtime/core/describe.h"
#include "runtime/core/memory.h"
#include "runtime/core/message.h"

#include <string.h>

/* Where each table of a context lies in its one allocation, after the struct. */
typedef struct table_layout {
    int64_t shares;
    int64_t inputs;
    int64_t chunks;
    int64_t chunks_by_address;
    int64_t arrays;
    int64_t profile;
    int64_t bytes;
} table_layout;

static int64_t place(table_layout *layout, int count, size_t item_bytes) {
    const int64_t start = layout->bytes;
    layout->bytes += pdrt_block_round(count * (int64_t)item_bytes);
    return start;
}

static pdrt_context *allocate_with_tables(const pdrt_allocator *allocator, int workers,
                                          bool profile) {
    const pdrt_program *program = &pdrt_the_program;
    const int chunk_count = program->chunk_count + PDRT_STAGING_CHUNKS;
    table_layout layout = {0};
    place(&layout, 1, sizeof(pdrt_context));
    layout.shares = place(&layout, workers, sizeof(pdrt_share));
    layout.inputs = place(&layout, program->signature.input_count, sizeof(pdrt_tensor));
    layout.chunks = place(&layout, chunk_count, sizeof(pdrt_block));
    layout.chunks_by_address = place(&layout, chunk_count, sizeof(int));
    layout.arrays = place(&layout, program->array_count, sizeof(pdrt_array));
    layout.profile = place(&layout, profile ? program->step_count : 0, sizeof(pdrt_step_profile));

    pdrt_block self = {0};
    pdrt_context *context = pdrt_block_create(&self, allocator, 1, (size_t)layout.bytes);
    if (!context) {
        return NULL;
    }
    context->self = self;
    context->allocator = *allocator;
    context->team.workers = workers;
    context->team.shares = (void *)(self.data + layout.shares);
    context->inputs = (void *)(self.data + layout.inputs);
    context->chunk_count = chunk_count;
    context->chunks = (void *)(self.data + layout.chunks);
    context->chunks_by_address = (void *)(self.data + layout.chunks_by_address);
    for (int chunk = 0; chunk < chunk_count; chunk++) {
        context->chunks_by_address[chunk] = chunk;
    }
    context->arrays = (void *)(self.data + layout.arrays);
    if (profile) {
        context->profile = (void *)(self.data + layout.profile);
        for (int step = 0; step < program->step_count; step++) {
            context->profile[step].label = program->step_labels[step];
        }
    }
    return context;
}

/* Gives each variable that training changes its initial value. */
static pdrt_status create_state(pdrt_context *context, pdrt_error *error) {
    const pdrt_program *program = &pdrt_the_program;
    if (program->state_bytes > 0 &&
        !pdrt_block_grow(&context->state, &context->allocator, program->state_bytes, 0)) {
        return pdrt_error_set(error, PDRT_OUT_OF_MEMORY, "cannot allocate {} bytes of variables",
                              &program->state_bytes);
    }
    for (int index = 0; index < program->variable_count; index++) {
        const pdrt_variable *variable = &program->variables[index];
        const pdrt_tensor type = pdrt_variable_type(variable);
        if (variable->offset >= 0) {
            memcpy(
                context->state.data + variable->offset,
                (const char *)context->model->weights + variable->initial,
                (size_t)(pdrt_product(type.rank, type.shape) * pdrt_element_bytes(type.element)));
        }
    }
    return PDRT_OK;
}

static pdrt_status check_choices(const pdrt_options *options, pdrt_error *error) {
    if (options->threads < 0 || options->threads > PDRT_MAX_THREADS) {
        return pdrt_error_set(error, PDRT_INVALID_ARGUMENT,
                              "options.threads is {}, expected 0 to {}",
                              PDRT_NUMBERS(options->threads, PDRT_MAX_THREADS));
    }
    if (options->memory_limit < 0 || options->time_limit < 0) {
        return pdrt_error_set(error, PDRT_INVALID_ARGUMENT, "a limit in the options is negative",
                              NULL);
    }
    if (!options->allocator.allocate != !options->allocator.release) {
        return pdrt_error_set(error, PDRT_INVALID_ARGUMENT,
                              "options.allocator needs both allocate and release", NULL);
    }
    return PDRT_OK;
}

pdrt_status pdrt_context_create(const pdrt_model *model, const pdrt_options *options,
                                pdrt_context **context, pdrt_error *error) {
    if (context) {
        *context = NULL;
    }
    if (!model || !context) {
        return pdrt_error_set(error, PDRT_INVALID_ARGUMENT,
                              model ? "the place for the context is NULL" : "the model is NULL",
                              NULL);
    }
    const pdrt_options chosen = options ? *options : (pdrt_options){0};
    PDRT_TRY(check_choices(&chosen, error));
    const pdrt_allocator allocator =
        chosen.allocator.allocate ? chosen.allocator : pdrt_host_allocator();
    const int workers = chosen.threads > 0 ? chosen.threads : 1;

    pdrt_context *created = allocate_with_tables(&allocator, workers, chosen.profile != 0);
    if (!created) {
        return pdrt_error_set(error, PDRT_OUT_OF_MEMORY, "cannot allocate a context", NULL);
    }
    created->model = model;
    created->parallel_for = chosen.parallel_for;
    created->ceiling =
        (pdrt_ceiling){allocator, chosen.memory_limit, created->self.capacity, false};
    if (chosen.memory_limit > 0) {
        created->allocator = pdrt_ceiling_allocator(&created->ceiling);
    }
    created->time_limit = chosen.time_limit;
    created->cancellation = chosen.cancellation;
    created->step = -1;
    atomic_flag_clear(&created->running);
    pdrt_status status = create_state(created, error);
    if (status == PDRT_OK && pdrt_the_program.device) {
        status = pdrt_the_program.device->create_context(created, error);
    }
    if (status == PDRT_OK && workers > 1 && !chosen.parallel_for.run) {
        status =
            pdrt_thread_pool_create(&created->team, &created->allocator, &created->pool, error);
    }
    if (status != PDRT_OK) {
        pdrt_context_destroy(created);
        return status;
    }
    *context = created;
    return pdrt_error_clear(error);
}

void pdrt_context_destroy(pdrt_context *context) {
    if (!context) {
        return;
    }
    const pdrt_allocator *allocator = &context->allocator;
    if (context->device) {
        pdrt_the_program.device->destroy_context(context);
    }
    pdrt_thread_pool_destroy(context->pool);
    for (int chunk = 0; chunk < context->chunk_count; chunk++) {
        pdrt_block_release(context->chunks[chunk], allocator);
    }
    for (int array = 0; array < pdrt_the_program.array_count; array++) {
        pdrt_block_release(context->arrays[array].slots, allocator);
        pdrt_block_release(context->arrays[array].store, allocator);
    }
    pdrt_block_release(context->workspace, allocator);
    pdrt_block_release(context->state, allocator);
    pdrt_block_release(context->group, allocator);
    pdrt_block_release(context->lent_batch, allocator);
    pdrt_block_release(context->self, &context->ceiling.below);
}

const pdrt_step_profile *pdrt_context_profile(const pdrt_context *context, int *count) {
    const pdrt_step_profile *profile = context ? context->profile : NULL;
    if (count) {
        *count = profile ? pdrt_the_program.step_count : 0;
    }
    return profile;
}

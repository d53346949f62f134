/* A training step, the explanation of one that is not finite, and access to the variables.
 *
 * SPDX-License-Identifier: 0BSD */
#include "runtime/train/train.h"

#include "runtime/core/describe.h"
#include "runtime/core/memory.h"
#include "runtime/core/message.h"
#include "runtime/core/step.h"
#include "runtime/train/group.h"
#include "runtime/train/shard.h"
#include "runtime/train/state.h"

#include <string.h>

static void name_culprit(pdrt_error *error, const char *kind, int step) {
    if (step >= 0) {
        pdrt_error_add(error, "; the first ", NULL);
        pdrt_error_add(error, kind, NULL);
        pdrt_error_add(error, " is in ", NULL);
        pdrt_error_add_name(error, pdrt_the_program.step_labels[step]);
    }
}

/* Each rank draws its own random numbers. */
static pdrt_status run(pdrt_context *context, const pdrt_tensor *inputs, pdrt_tensor *outputs,
                       pdrt_error *error) {
    const uint64_t seed = context->seed;
    context->seed += (uint64_t)pdrt_rank(context) << 32;
    const pdrt_status status = pdrt_run_tensors(context, inputs, outputs, error);
    context->seed = seed;
    return status;
}

/* Runs the step again, looking at every result. */
static pdrt_culprits replay(pdrt_context *context, const pdrt_tensor *inputs) {
    pdrt_culprits culprits = {-1, -1};
    pdrt_block block = {0};
    pdrt_tensor *outputs = pdrt_block_create(
        &block, &context->allocator, pdrt_the_program.signature.output_count + 1, sizeof *outputs);
    if (outputs) {
        context->culprits = &culprits;
        (void)run(context, inputs, outputs, NULL);
        context->culprits = NULL;
    }
    pdrt_block_release(block, &context->allocator);
    return culprits;
}

/* An infinity may be meant, as in a mask, so the first NaN is named too. Of several ranks, the
 * first that finds a NaN in its shard speaks for all, or else the first that finds an infinity. */
static void explain(pdrt_context *context, const pdrt_tensor *inputs, pdrt_error *error) {
    const pdrt_group *group = pdrt_group_of(context);
    const bool has_shard = !group || group->members[pdrt_rank(context)].examples > 0;
    const pdrt_culprits culprits = has_shard ? replay(context, inputs) : (pdrt_culprits){-1, -1};
    const pdrt_error cause = *error;
    pdrt_error_set(error, PDRT_NOT_FINITE, "step {} was not applied: ", &context->training_step);
    pdrt_error_add(error, cause.message, NULL);
    name_culprit(error, "infinity", culprits.of_infinity);
    name_culprit(error, "NaN", culprits.of_nan);
    const int findings[] = {culprits.of_nan, culprits.of_infinity};
    for (int kind = 0; group && kind < 2; kind++) {
        const pdrt_vote vote = {.status = findings[kind] >= 0 ? PDRT_NOT_FINITE : PDRT_OK};
        if (pdrt_group_vote(context, vote, error) != PDRT_OK) {
            break;
        }
    }
}

static void take_step(pdrt_context *context, const pdrt_tensor *inputs, pdrt_tensor *outputs,
                      bool explains, pdrt_error *error) {
    const pdrt_group *group = pdrt_group_of(context);
    if (group && pdrt_shard_open(context, &inputs, error) != PDRT_OK) {
        return;
    }
    pdrt_status status = run(context, inputs, outputs, error);
    if (status != PDRT_OK && group && !group->has_settled) {
        status = pdrt_group_vote(context, (pdrt_vote){.status = status}, error);
    }
    if (status == PDRT_OK) {
        context->training_step++;
    } else if (status == PDRT_NOT_FINITE && (explains || group)) {
        explain(context, inputs, error);
    }
}

pdrt_status pdrt_train_tensors(pdrt_context *context, const pdrt_tensor *inputs,
                               pdrt_tensor *outputs, pdrt_error *error) {
    PDRT_TRY(pdrt_claim(context, error));
    pdrt_error outcome;
    pdrt_error_clear(&outcome);
    take_step(context, inputs, outputs, error != NULL, &outcome);
    return pdrt_release(context, &outcome, error);
}

pdrt_progress pdrt_get_progress(const pdrt_context *context) {
    return context ? (pdrt_progress){context->seed, context->training_step} : (pdrt_progress){0};
}

void pdrt_set_progress(pdrt_context *context, pdrt_progress progress) {
    if (context) {
        context->seed = progress.seed;
        context->training_step = progress.step;
    }
}

int pdrt_variable_count(void) {
    return pdrt_the_program.variable_count;
}

const char *pdrt_variable_name(int index) {
    return index >= 0 && index < pdrt_variable_count() ? pdrt_the_program.variables[index].port.name
                                                       : NULL;
}

pdrt_role pdrt_variable_role(int index) {
    return pdrt_variable_name(index) ? (pdrt_role)pdrt_the_program.variables[index].role
                                     : PDRT_OTHER_STATE;
}

static pdrt_status refuse(pdrt_error *error, pdrt_status status, const char *name,
                          const char *problem) {
    pdrt_error_set(error, status, "the variable '", NULL);
    pdrt_error_add_name(error, name);
    pdrt_error_add(error, "' ", NULL);
    pdrt_error_add(error, problem, NULL);
    return status;
}

/* NULL, with the failure recorded, if an argument is missing or the name is unknown. */
static const pdrt_variable *find(const pdrt_context *context, const char *name,
                                 const pdrt_tensor *tensor, pdrt_error *error) {
    if (!context || !name || !tensor) {
        pdrt_error_set(error, PDRT_INVALID_ARGUMENT, "the context, the name or the tensor is NULL",
                       NULL);
        return NULL;
    }
    for (int index = 0; index < pdrt_variable_count(); index++) {
        if (strcmp(pdrt_variable_name(index), name) == 0) {
            return &pdrt_the_program.variables[index];
        }
    }
    refuse(error, PDRT_INVALID_ARGUMENT, name, "does not exist");
    return NULL;
}

pdrt_status pdrt_get_variable(const pdrt_context *context, const char *name, pdrt_tensor *tensor,
                              pdrt_error *error) {
    const pdrt_variable *variable = find(context, name, tensor, error);
    if (!variable) {
        return PDRT_INVALID_ARGUMENT;
    }
    const int index = (int)(variable - pdrt_the_program.variables);
    PDRT_TRY(pdrt_variables_fetch(context, index, 1, error));
    *tensor = pdrt_variable_at(context, index);
    return pdrt_error_clear(error);
}

static pdrt_status set_variable(pdrt_context *context, const char *name, const pdrt_tensor *tensor,
                                pdrt_error *error) {
    const pdrt_variable *variable = find(context, name, tensor, error);
    if (!variable) {
        return PDRT_INVALID_ARGUMENT;
    }
    if (variable->offset < 0) {
        return refuse(error, PDRT_INVALID_ARGUMENT, name, "is fixed; give it with pdcc pack");
    }
    const pdrt_tensor type = pdrt_variable_type(variable);
    const int64_t bytes = pdrt_product(type.rank, type.shape) * pdrt_element_bytes(type.element);
    if (tensor->element != type.element || tensor->rank != type.rank ||
        memcmp(tensor->shape, type.shape, (size_t)type.rank * sizeof *type.shape) != 0 ||
        (bytes > 0 && !tensor->data)) {
        refuse(error, PDRT_BAD_INPUT, name, "needs the data of a tensor of ");
        pdrt_error_add(error, pdrt_element_name(type.element), NULL);
        pdrt_error_add_shape(error, type.rank, type.shape);
        return PDRT_BAD_INPUT;
    }
    PDRT_TRY(pdrt_variable_put(context, (int)(variable - pdrt_the_program.variables), tensor->data,
                               error));
    return pdrt_error_clear(error);
}

pdrt_status pdrt_set_variable(pdrt_context *context, const char *name, const pdrt_tensor *tensor,
                              pdrt_error *error) {
    PDRT_TRY(pdrt_claim(context, error));
    pdrt_error outcome;
    set_variable(context, name, tensor, &outcome);
    return pdrt_release(context, &outcome, error);
}

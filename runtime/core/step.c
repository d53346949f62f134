/* What steps ask of their context: failures, the profile and threads.
 *
 * SPDX-License-Identifier: 0BSD */
#include "runtime/core/step.h"

#include "runtime/core/context.h"
#include "runtime/core/float_mode.h"
#include "runtime/core/message.h"

void pdrt_context_charge(pdrt_context *context) {
    const int64_t now = pdrt_host_nanoseconds();
    if (context->step >= 0) {
        context->profile[context->step].calls++;
        context->profile[context->step].nanoseconds += now - context->step_started;
    }
    context->step_started = now;
}

void pdrt_step(pdrt_context *context, int step) {
    if (context->profile) {
        pdrt_context_charge(context);
    }
    context->step = step;
}

void pdrt_account(pdrt_context *context, int64_t operations, int64_t bytes) {
    if (context->profile && context->step >= 0) {
        pdrt_step_profile *profile = &context->profile[context->step];
        profile->operations = pdrt_size_add(profile->operations, operations > 0 ? operations : 0);
        profile->bytes = pdrt_size_add(profile->bytes, bytes > 0 ? bytes : 0);
    }
}

pdrt_status pdrt_fail(pdrt_context *context, pdrt_status status, const char *message,
                      const int64_t *values) {
    pdrt_error_set(context->error, status, "", NULL);
    if (context->step >= 0) {
        pdrt_error_add_name(context->error, pdrt_the_program.step_labels[context->step]);
        pdrt_error_add(context->error, ": ", NULL);
    }
    pdrt_error_add(context->error, message, values);
    return status;
}

pdrt_status pdrt_poll(pdrt_context *context) {
    enum { NANOSECONDS_PER_MILLISECOND = 1000000 };
    const pdrt_cancellation *cancellation = &context->cancellation;
    if (cancellation->is_requested && cancellation->is_requested(cancellation->state)) {
        return pdrt_fail(context, PDRT_CANCELLED, "the run was cancelled", NULL);
    }
    if (context->time_limit > 0 &&
        (pdrt_host_nanoseconds() - context->started) / NANOSECONDS_PER_MILLISECOND >=
            context->time_limit) {
        return pdrt_fail(context, PDRT_CANCELLED,
                         "the loop has not ended within the time limit of {} ms",
                         &context->time_limit);
    }
    return PDRT_OK;
}

uint64_t pdrt_random_round(const pdrt_context *context) {
    /* The factor is odd and irregular, so that near seeds share no round in any real run. */
    return context->seed * UINT64_C(0xD1342543DE82EF95) + (uint64_t)context->training_step;
}

int pdrt_workers(const pdrt_context *context) {
    return context->team.workers;
}

/* A task for the caller's parallel-for, whose threads get their own mode back. */
static void work_as_guest(void *team, int worker) {
    const pdrt_float_mode mode = pdrt_float_mode_enter();
    pdrt_team_work(team, worker);
    pdrt_float_mode_set(mode);
}

void pdrt_parallel(pdrt_context *context, int64_t count, int64_t cost,
                   pdrt_range_function *function, const void *arguments) {
    pdrt_team *team = &context->team;
    if (count <= 0) {
        return;
    }
    if (team->workers == 1 || !pdrt_team_assign(team, count, cost, function, arguments)) {
        function(arguments, 0, count, 0);
    } else if (context->pool) {
        pdrt_thread_pool_run(context->pool);
    } else {
        const int members = atomic_load_explicit(&team->members, memory_order_relaxed);
        context->parallel_for.run(context->parallel_for.state, members, work_as_guest, team);
    }
}

/* The program that `pdcc build` makes of a model: read arrays, run, write arrays.
 *
 * SPDX-License-Identifier: 0BSD */
#include "runtime/core/host.h"
#include "runtime/driver/feeds.h"
#include "runtime/driver/launch.h"
#include "runtime/driver/npz.h"
#include "runtime/driver/npz_writer.h"
#include "runtime/driver/report.h"

#include <stdlib.h>
#include <string.h>

typedef struct invocation {
    const pdrt_command_line *command;
    const pdrt_signature *signature;
    int runs;
    pdrt_context *context;
    pdrt_tensor *inputs;
    pdrt_tensor *outputs;
    int64_t *nanoseconds;     /* of each run */
    pdrt_step_profile *steps; /* as the first run left them, if others follow */
} invocation;

static bool prepare(invocation *job, pdrt_error *error) {
    const pdrt_command_line *command = job->command;
    int step_count = 0;
    pdrt_context_profile(job->context, &step_count);
    job->runs = command->repeat > 0 ? command->repeat : 1;
    job->inputs = pdrt_allocate_zeroed(job->signature->input_count, sizeof *job->inputs, error);
    job->outputs = pdrt_allocate_zeroed(job->signature->output_count, sizeof *job->outputs, error);
    job->nanoseconds = pdrt_allocate_zeroed(job->runs, sizeof *job->nanoseconds, error);
    job->steps = pdrt_allocate_zeroed(step_count, sizeof *job->steps, error);
    return job->inputs && job->outputs && job->nanoseconds && job->steps &&
           pdrt_feeds_load(job->signature, command->input_count, command->inputs, job->inputs,
                           error);
}

static bool run_all(invocation *job, pdrt_error *error) {
    const pdrt_command_line *command = job->command;
    for (int run = 0; run < job->runs; run++) {
        if (run == 1 && command->profile) {
            int count = 0;
            const pdrt_step_profile *steps = pdrt_context_profile(job->context, &count);
            memcpy(job->steps, steps, (size_t)count * sizeof *steps);
        }
        const int64_t start = pdrt_host_nanoseconds();
        const pdrt_status status = pdrt_run_tensors(job->context, job->inputs, job->outputs, error);
        job->nanoseconds[run] = pdrt_host_nanoseconds() - start;
        if (status != PDRT_OK) {
            pdrt_explain_in_files(command->input_count == 1 ? command->inputs[0] : NULL, error);
            return false;
        }
    }
    return true;
}

/* The first of several runs is left out, as it pays for allocations and page faults. */
static void report_profile(invocation *job) {
    int count = 0;
    const pdrt_step_profile *all = pdrt_context_profile(job->context, &count);
    for (int index = 0; index < count; index++) {
        pdrt_step_profile *step = &job->steps[index];
        step->label = all[index].label;
        step->calls = all[index].calls - step->calls;
        step->nanoseconds = all[index].nanoseconds - step->nanoseconds;
        step->operations = all[index].operations - step->operations;
        step->bytes = all[index].bytes - step->bytes;
    }
    pdrt_report_profile(job->steps, count, job->runs > 1 ? job->runs - 1 : 1);
}

static bool deliver(invocation *job, pdrt_error *error) {
    const pdrt_command_line *command = job->command;
    const pdrt_signature *signature = job->signature;
    if (!command->output) {
        for (int index = 0; index < signature->output_count; index++) {
            pdrt_report_tensor(signature->outputs[index].name, &job->outputs[index]);
        }
    } else if (!pdrt_npz_write(command->output, signature->output_count, signature->outputs,
                               job->outputs, error)) {
        return false;
    }
    if (command->profile) {
        report_profile(job);
    }
    if (command->repeat > 0) {
        pdrt_report_times(job->nanoseconds, job->runs, command->threads);
    }
    return true;
}

static bool infer(const pdrt_command_line *command, pdrt_context *context, pdrt_error *error) {
    invocation job = {.command = command, .signature = pdrt_get_signature(), .context = context};
    const bool is_done = prepare(&job, error) && run_all(&job, error) && deliver(&job, error);
    for (int index = 0; job.inputs && index < job.signature->input_count; index++) {
        pdrt_tensor_free(&job.inputs[index]);
    }
    free(job.inputs);
    free(job.outputs);
    free(job.nanoseconds);
    free(job.steps);
    return is_done;
}

int main(int count, char **words) {
    return pdrt_launch(count, words, infer);
}

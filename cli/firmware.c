/* Records the self-test on this machine, measures the firmware, and holds it to the budgets. */
#include "cli/firmware.h"

#include <inttypes.h>
#include <stdio.h>

#include "cli/footprint.h"
#include "cli/model.h"
#include "cli/process.h"
#include "cli/progress.h"
#include "cli/toolchain.h"
#include "codegen/bare/firmware.h"

typedef struct Job {
    const Firmware *firmware;
    const Package *package;
    Bytes recording;
    Footprint footprint;
} Job;

static void record(void *argument) {
    Job *job = argument;
    Context *context = job->firmware->context;
    const Toolchain toolchain = toolchain_for_host(context);
    const char *path = path_join(context, toolchain.scratch, "recording");
    Strings command = {0};
    PUSH(context, &command, toolchain_build_cached(&toolchain, firmware_recorder(job->firmware)));
    PUSH(context, &command, path);
    const int status = process_run(context, command);
    if (status != 0) {
        context_fail(context, status == 1 ? "the model refuses the input that pdcc made up"
                                          : "its outputs could not be recorded");
    }
    job->recording = file_read(context, path);
}

static void measure(void *argument) {
    Job *job = argument;
    job->footprint = footprint_measure(job->package);
}

/* Does without what the work would give, if it fails. */
static bool attempt(Job *job, void (*work)(void *), const char *consequence) {
    Context *context = job->firmware->context;
    const bool is_done = context_try(context, work, job);
    progress_clear();
    if (!is_done) {
        fprintf(stderr, "pdcc: warning: %s: %s\n", consequence, context_message(context));
    }
    return is_done;
}

/* `part` says what has been counted, if not all. */
static void check_budget(const Firmware *firmware, bool is_flash, int64_t needed, const char *part,
                         int64_t budget) {
    if (budget >= 0 && needed > budget) {
        context_fail(firmware->context,
                     "the firmware needs %" PRId64 " B of %s%s, and %s allows %" PRId64
                     "; the largest tensors:%s",
                     needed, is_flash ? "flash" : "RAM", part, is_flash ? "--flash" : "--ram",
                     budget, firmware_largest_tensors(firmware, is_flash));
    }
}

static void report(const Job *job, bool is_measured) {
    const Firmware *firmware = job->firmware;
    const int64_t library = job->footprint.library_ram;
    printf("RAM   %9" PRId64 " B  the arena", firmware->arena_bytes + library);
    if (library > 0) {
        printf(", and %" PRId64 " of the C library's variables", library);
    }
    printf("; the inputs take %" PRId64 " B more\n",
           firmware->input_offsets.items[firmware->module->inputs.count]);
    if (!is_measured) {
        printf("flash %9" PRId64 " B  of weights, and the code\n", firmware->weight_bytes);
        return;
    }
    printf("flash %9" PRId64 " B  %" PRId64 " of weights, and %" PRId64 " of code and tables\n",
           job->footprint.flash, firmware->weight_bytes,
           job->footprint.flash - firmware->weight_bytes);
    printf("stack %9" PRId64 " B  at most\n", job->footprint.stack);
    printf("Code and stack are as compiled by %s\n", job->footprint.compiler);
}

void firmware_emit(Context *context, const Options *options) {
    Module *module = model_load(context, options);
    model_run_passes(module, options);
    const char *place = context_set_place(context, options->model);
    Job job = {.firmware = firmware_create(module, options->name)};
    context_set_place(context, place);
    check_budget(job.firmware, false, job.firmware->arena_bytes, "", options->ram_budget);
    check_budget(job.firmware, true, job.firmware->weight_bytes, " for its weights alone",
                 options->flash_budget);
    const bool is_recorded = attempt(&job, record, "there is no self-test");
    job.package = firmware_package(job.firmware, is_recorded ? &job.recording : NULL);
    const bool is_measured = attempt(&job, measure, "the code and the stack are not counted");
    check_budget(job.firmware, false, job.firmware->arena_bytes + job.footprint.library_ram,
                 " with the C library's variables", options->ram_budget);
    check_budget(job.firmware, true, job.footprint.flash, "", options->flash_budget);
    package_write(job.package, options->output);
    report(&job, is_measured);
}

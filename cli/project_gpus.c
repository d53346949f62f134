/* Every rank sees all the selected GPUs, as NCCL needs, and its model takes the one of its rank. */
#include "cli/project_gpus.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/process.h"
#include "cli/progress.h"
#include "runner/section.h"
#include "support/text.h"

#define VISIBLE "CUDA_VISIBLE_DEVICES"

/* 0 unless mpirun started this process. */
static long count_ranks(void) {
    const char *count = environment_get("OMPI_COMM_WORLD_SIZE");
    return count ? strtol(count, NULL, 10) : 0;
}

bool project_needs_ranks(const Config *config) {
    return config->gpus.count > 1 && count_ranks() == 0;
}

static const char *find_this_program(Context *context) {
    char *resolved = realpath("/proc/self/exe", NULL);
    if (!resolved) {
        context_fail(context, "cannot find pdcc's own program: %s; start it with mpirun",
                     strerror(errno));
    }
    const char *path = string_printf(context, "%s", resolved);
    free(resolved);
    return path;
}

void project_start_ranks(Context *context, const Options *options, const Config *config) {
    const char *mpirun = process_find_program(context, "mpirun");
    if (!mpirun) {
        context_fail(context, "%s: %d GPUs need Open MPI, and there is no mpirun on the PATH",
                     config->gpus_place, config->gpus.count);
    }
    Strings words = {0};
    PUSH(context, &words, mpirun);
    /* The ranks are this very command, for the user who gave it, with every core for its threads.
     */
    words_append(context, &words, "--allow-run-as-root --oversubscribe --bind-to none --quiet -n");
    PUSH(context, &words, string_printf(context, "%d", config->gpus.count));
    PUSH(context, &words, find_this_program(context));
    PUSH(context, &words, options->command->name);
    EACH(i, options->words) {
        PUSH(context, &words, options->words.items[i]);
    }
    PUSH(context, &words, NULL);
    progress_clear();
    execv(mpirun, (char *const *)words.items);
    context_fail(context, "cannot run '%s': %s", mpirun, strerror(errno));
}

/* As in Paddle, the numbers count among the GPUs that are visible already. */
static const char *list_selected(Context *context, const Config *config) {
    const char *limit = getenv(VISIBLE);
    const Strings visible = split_words(context, limit, ", ");
    Text list = {.context = context};
    EACH(i, config->gpus) {
        const int64_t gpu = config->gpus.items[i];
        if (limit && gpu >= visible.count) {
            context_fail(context, "%s: there is no GPU %" PRId64 ", since $" VISIBLE " lists %d",
                         config->gpus_place, gpu, visible.count);
        }
        text_printf(&list, "%s%s", i > 0 ? "," : "",
                    limit ? visible.items[gpu] : string_printf(context, "%" PRId64, gpu));
    }
    return text_string(&list);
}

/* Several ranks cannot share one GPU, so they then keep them all. */
void project_select_gpus(Context *context, const Config *config) {
    if (config->gpus.count == 0 || (config->gpus.count == 1 && count_ranks() > 1)) {
        return;
    }
    const char *selected = list_selected(context, config);
    if (!project_needs_ranks(config) && setenv(VISIBLE, selected, 1) != 0) {
        context_fail(context, "cannot set $" VISIBLE ": %s", strerror(errno));
    }
}

/* pdcc run: builds into the cache, then runs. */
#include "cli/run.h"

#include "cli/cache.h"
#include "cli/memo.h"
#include "cli/model.h"
#include "cli/process.h"
#include "cli/toolchain.h"

typedef struct Built {
    const char *program;
    const char *weights;
} Built;

static Built build(const Toolchain *toolchain, const Options *options, const Package *package) {
    Context *context = toolchain->context;
    Built built = {toolchain_build_cached(toolchain, package), options->weights};
    if (!built.weights) {
        built.weights = path_join(context, toolchain->scratch, package->weights_name);
        file_write(context, built.weights, package->weights.data, package->weights.size);
    }
    return built;
}

static int launch(Context *context, Built built, Strings arguments) {
    Strings command = environment_command(context, "PDCC_RUNNER");
    PUSH(context, &command, built.program);
    PUSH(context, &command, "--weights");
    PUSH(context, &command, built.weights);
    EACH(i, arguments) {
        PUSH(context, &command, arguments.items[i]);
    }
    return process_run(context, command);
}

int run_model(Context *context, const Options *options, Strings arguments) {
    /* This may be a step of another compilation, which does not depend on the cache's files. */
    const FileWatcher watcher = file_watch((FileWatcher){0});
    const Toolchain toolchain = toolchain_find(context, options);
    file_watch(watcher);
    const Package *package = model_compile(context, options, toolchain.isa, true);
    file_watch((FileWatcher){0});
    const int status = launch(context, build(&toolchain, options, package), arguments);
    file_watch(watcher);
    return status;
}

/* Unless its files have changed, a model that was run before is not even read. */
static int run(Context *context, const Options *options) {
    const Toolchain toolchain = toolchain_find(context, options);
    Memo *memo = memo_create(context, options->model_words, toolchain_digest(&toolchain));
    Digest key = memo_recall(memo);
    Built built = {cache_find(context, key, ".run"),
                   options->weights ? options->weights : cache_find(context, key, ".weights")};
    if (!built.program || !built.weights) {
        memo_begin(memo);
        const Package *package = model_compile(context, options, toolchain.isa, true);
        const bool has_key = memo_end(memo, &key);
        built = build(&toolchain, options, package);
        if (has_key) {
            cache_write(context, key, ".weights", package->weights);
            cache_store(context, key, ".run", built.program);
        }
    }
    return launch(context, built, options->program_arguments);
}

const Command command_run = {
    .name = "run",
    .arguments = "MODEL --input IN.npz",
    .summary = "Builds the model into a cache, and runs it",
    .example = "pdcc run my_model/ --input in.npz --output out.npz --threads 2",
    .flag_groups = FLAGS_MODEL | FLAGS_LEVEL | FLAGS_INT8 | FLAGS_TARGET | FLAGS_INPUT | FLAGS_RUN,
    .run = run,
};
